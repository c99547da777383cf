"""The `update` job: add tonight's run to a store."""

from textsim.errors import InputError, UsageError
from textsim.pipeline.job import Context, Job
from textsim.pipeline.night import Night
from textsim.pipeline.run import Run
from textsim.pipeline.workspace import Workspace, open_workspace, work_folder
from textsim.results.store import Store
from textsim.storage import Location
from textsim.storage.lease import Lease
from textsim.views.result import Result


def _add_run(
    job: Job, store: Store, workspace: Workspace, context: Context
) -> tuple[Location, list[str]]:
    store.tidy()
    runs, name = store.runs(), job.settings.run_id
    if name and any(run.name == name for run in runs):
        return store.run_folder(name), [f"Run {name} is finished already; nothing was changed."]
    if name and store.run_folder(name).children():
        raise UsageError(f"{store.run_folder(name)} holds files that textsim did not write there.")
    place, before = store.place_for(name, runs)
    identity = [before and [before.name, before.facts["finished"]], job.settings.min_change]
    previous = Result(before.folder) if before else None
    draft = Night(Run(job, context, workspace, identity), previous).compute()
    name = name or store.new_name()
    draft.facts["update"] |= {"run_id": name, "place": place, "previous": before and before.name}
    workspace.lease.check()
    workspace.forget()
    draft.deliver(store.begin(name), before_commit=workspace.lease.check)
    store.tidy(job.settings.keep, spared=name)
    latest = store.latest_name()
    return store.run_folder(name), [f"This is a backfill: LATEST stays {latest}."] * (
        latest != name
    )


def run_update(job: Job, folder: Location, context: Context) -> tuple[Location, list[str]]:
    """The run's folder, and notes for the summary."""
    for corpus in job.inputs:
        if not all(reader.has_real_ids for reader in corpus.readers):
            raise InputError(
                f"{', '.join(corpus.paths)} has no ids, and row numbers shift from night to night. "
                "Add an id column, or name it with --id-column."
            )
    store = Store(folder)
    store.refuse_foreign()
    work_dir = job.settings.work_dir
    scratch = (
        work_folder(folder, work_dir, context.locate) if work_dir else folder / ".textsim-work"
    )
    with open_workspace(scratch, Lease(folder / "locks", folder)) as workspace:
        return _add_run(job, store, workspace, context)

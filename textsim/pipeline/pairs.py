"""The `pairs` job: a corpus in, a result folder out."""

from collections.abc import Sequence

from textsim.pipeline.job import Context, Job
from textsim.pipeline.join import Join
from textsim.pipeline.run import Run, well_sized
from textsim.pipeline.size_guard import check_size
from textsim.pipeline.stash import Kept, Stash, Step
from textsim.pipeline.vectors import weigh_corpora
from textsim.pipeline.workspace import open_workspace, work_folder
from textsim.results import publishing
from textsim.settings import Settings
from textsim.storage import Location
from textsim.storage.lease import Lease


def keep_pairs(stash: Stash, join: Join, settings: Settings) -> Sequence[Kept]:
    if not settings.top_k:
        return well_sized(stash, join.pairs())
    pairs = join.ranked_pairs()
    return [stash.keep(Step("pairs", "Writing pairs"), lambda: pairs)]


def run_pairs(job: Job, output: Location, context: Context) -> None:
    settings, k = job.settings, job.settings.top_k or 0
    folder = work_folder(output, settings.work_dir, context.locate)
    with open_workspace(folder, Lease(folder / "locks", output)) as workspace:
        publishing.prepare(output, settings.overwrite)
        run = Run(job, context, workspace)
        sides = [run.count(side, k) for side in range(len(job.inputs))]
        corpora = weigh_corpora(run.stash, sides, settings)
        check_size(corpora)
        join = Join(run.stash, corpora, k, run.cores)
        run.folders["pairs"] = keep_pairs(run.stash, join, settings)
        draft = run.draft(run.findings(corpora, join.facts))
        workspace.lease.check()
        publishing.prepare(output, settings.overwrite)
        workspace.forget()
        publishing.publish(draft, output)

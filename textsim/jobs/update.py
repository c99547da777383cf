"""The `update` job: add a whole result to a store, from the last run and what has changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from textsim.engines.base import Engine
from textsim.engines.steps import Output
from textsim.errors import DamagedFile, UsageError
from textsim.jobs import carrying, changes
from textsim.jobs.corpora import Corpora, check_size, count_terms, list_documents, weigh
from textsim.jobs.delta import Delta, refusal, refuse_backfill, refuse_lost_night, with_stored_ids
from textsim.jobs.draft import Draft
from textsim.jobs.input_rows import with_kept_columns
from textsim.jobs.job import Job
from textsim.jobs.joining import Join, compacted
from textsim.jobs.last_run import LastRun, StartOver
from textsim.jobs.lifecycle import Workspace, locked
from textsim.jobs.within import regroup
from textsim.model.lists import BlockLists
from textsim.model.pairs import DOCUMENT_CHANGES, PAIR_CHANGES
from textsim.results.manifest import RunManifest, Update
from textsim.results.store import Store, place_for
from textsim.results.stored import StoredResult
from textsim.settings import Settings
from textsim.stages.drift import with_spare_scores
from textsim.storage import Location


class Updated(NamedTuple):
    folder: Location
    notes: list[str]  # for the summary


def _compute(
    engine: Engine,
    job: Job,
    delta: Delta | None,
    last: LastRun | None,
    draft: Draft,
    update: Update,
) -> RunManifest:
    settings, k = job.settings, carrying.list_length(job.settings)
    reused = None if update.full_run_reason else last

    read = []
    for number, corpus in enumerate(job.corpora):
        known = changes.known_documents(engine, reused, number) if reused else np.zeros(0)
        read.append(count_terms(engine, number, corpus, job.rules, settings, k, known))
        if last and (number or not delta):
            last.refuse_shrunk(read[-1], read[-1].documents, settings)
    deleted = [delta.deleted if delta else None, None]
    differences = [changes.document_changes(engine, last, s, deleted[s.number]) for s in read]

    old = carrying.reusable(engine, reused, read, differences, settings, k) if reused else None
    sides = [carrying.carry_chunks(engine, old, s, settings, k) for s in read] if old else read

    def list_all() -> list[Output[Any, int]]:
        earlier = reused.result.files("documents") if reused and delta else []
        listed = [list_documents(engine, side) for side in sides]
        return with_kept_columns(engine, sides, listed, settings, earlier)

    def weigh_all() -> tuple[Corpora, Join, Output[BlockLists]]:
        corpora = weigh(engine, regroup(engine, sides, settings, k), settings)
        check_size(engine, corpora)
        join = Join(engine, replace(corpora, weighting=with_spare_scores(corpora.weighting)), k)
        return corpora, join, carrying.carry_lists(engine, old if k else None, sides[0], join)

    listed, (corpora, join, carried) = engine.together(list_all, weigh_all)
    for side, documents, found in zip(sides, listed, differences, strict=True):
        draft.add("documents", documents, side.number)
        draft.add("changes/documents", found, side.number)
    if k:
        draft.add("neighbours", lists := join.lists(carried))
        pairs = join.pairs_of(lists, settings)
    else:
        pairs = join.pairs()
    stale = old.stale if old and old.again and not k else None  # if `pairs` has only the changed
    moved = changes.changed_pairs(engine, last, pairs, stale, settings)
    draft.add("changes/pairs", moved)
    if reused and stale:
        pairs = carrying.carry_pairs(engine, reused, stale, pairs)

    tallies = [changes.tally(found, DOCUMENT_CHANGES) for found in differences]
    update.documents, update.pairs = tallies[0], changes.tally(moved, PAIR_CHANGES)
    update.against_documents = tallies[1] if tallies[1:] and last else None
    return draft.finish(read, corpora, compacted(engine, pairs), join.work, update)


def _add_run(
    workspace: Workspace, job: Job, delta: Delta | None, last: LastRun | None, update: Update
) -> None:
    """When the last run proves unfit midway, the work starts over without what is unfit."""
    engine, store = workspace.engine, Store(workspace.root)
    while True:
        try:
            if last and not update.full_run_reason:
                job = with_stored_ids(job, last) if delta else job
                update.full_run_reason = last.reason_to_start_over(job)
            if delta and update.full_run_reason:
                workspace.discard()
                raise refusal(update.full_run_reason)
            manifest = _compute(engine, job, delta, last, draft := Draft(job, workspace), update)
            break
        except StartOver as reason:
            update.full_run_reason = str(reason)
        except DamagedFile as error:
            if not last or not last.note_damage(error):
                raise
            update.full_run_reason = f"the last run is damaged: cannot read {error.path}"
        engine.attempt += "again-"
    if delta and last:
        delta.complete(manifest, last.result.manifest)
    update.run_id = update.run_id or store.new_name()
    draft.commit(store.run_folder(update.run_id), manifest)


def run_update(
    engine: Engine, paths: Sequence[str], settings: Settings, folder: Location
) -> Updated:
    store, name = Store(folder), settings.run_id
    store.refuse_foreign()
    # A delta is no sample of the corpus, so its language is never told from its text.
    language = store.language() or ("en" if settings.delta else None)
    job = Job.of(paths, settings, engine, folder, True, language)
    delta = Delta.of(settings, engine) if settings.delta else None
    with locked(engine, folder, settings, store.locks) as workspace:
        if delta:
            refuse_lost_night(store)
        damaged = store.damaged_latest()
        store.tidy()
        runs = store.runs()
        if name and any(run.name == name for run in runs):
            note = f"Run {name} is finished already; nothing was changed."
            return Updated(store.run_folder(name), [note])
        if name and store.run_folder(name).children():
            raise UsageError(f"{store.run_folder(name)} is in use. Choose another --run-id.")
        place, before = place_for(name, runs)
        if delta:
            refuse_backfill(name, before, runs)
        last = LastRun(StoredResult(before.folder)) if before else None
        reason = None if last else "the store has no earlier run"
        if damaged:
            reason = f"the last run is damaged: cannot read {damaged}"
        if last and not settings.allow_shrink:
            last.refuse_emptied_parts(job)
        deleted = delta and delta.deleted.to_pylist()
        workspace.resume([job.identity(), deleted, before and before.manifest, settings.min_change])
        update = Update(name or "", place, before.name if before else None, reason, {}, None, {})
        _add_run(workspace, job, delta, last, update)
        store.tidy(settings.keep, spared=update.run_id)
        latest = store.latest_name()
    notes = [f"This is a backfill: LATEST stays {latest}."] * (latest != update.run_id)
    return Updated(store.run_folder(update.run_id), notes)

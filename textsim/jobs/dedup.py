"""The `dedup` job: a corpus in; its rows without near copies out, and the others with a reason."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
from msgspec.structs import asdict

from textsim import plan
from textsim.engines.base import Engine
from textsim.engines.steps import Exchange, Output, Routed, Step
from textsim.errors import UsageError
from textsim.jobs.buckets import By, meeting
from textsim.jobs.candidates import candidates, is_worth_sifting
from textsim.jobs.corpora import Corpora, Side, check_size, count_terms, list_documents, weigh
from textsim.jobs.draft import Draft
from textsim.jobs.groups import find_groups
from textsim.jobs.input_rows import BYTES_PER_TASK, Rows, read_rows
from textsim.jobs.job import Job
from textsim.jobs.joining import Join, PairRows, compacted
from textsim.jobs.lifecycle import locked
from textsim.jobs.pairs import find_pairs
from textsim.jobs.within import regroup
from textsim.model.cells import beside
from textsim.model.pairs import DocumentRows
from textsim.model.tables import row_table
from textsim.results.manifest import RUN_FILE, DedupManifest
from textsim.results.publishing import refuse_foreign
from textsim.settings import EVERY_COLUMN, Settings
from textsim.sources.corpus import Corpus
from textsim.stages import dedup
from textsim.stages.buckets import TASK
from textsim.stages.input_rows import ROW_IDS, table_of
from textsim.storage import Location

_COPIES, _CHOOSING, _NUMBER = "Finding exact copies", "Choosing what to keep", pa.int64()
_CHUNKS_PER_TASK = 4


def _set_copies_aside(
    engine: Engine, corpora: Corpora
) -> tuple[Corpora, Output[dedup.Copies, int]]:
    """Else n identical documents would make n² pairs."""
    (side,), settings = corpora.sides, corpora.weighting.settings
    id_type, tasks = side.corpus.id_type, len(side.chunks.notes) // _CHUNKS_PER_TASK + 1
    counted, frequencies = corpora.spread(side, tasks)
    chunks = Routed(side.chunks, counted.routes)
    work = Exchange(partial(dedup.signatures, corpora.weighting), tasks, [chunks, frequencies])
    numbers = dict.fromkeys(("words", TASK, "high", "low"), _NUMBER)
    signed = engine.run(
        Step("signatures", _COPIES), work, row_table(dedup.Signatures, id=id_type, **numbers)
    )
    buckets = plan.document_buckets(side.documents)
    work = meeting(partial(dedup.copies, settings), buckets, By("high", signed))
    table = row_table(dedup.Copies, id=id_type, first=id_type, task=_NUMBER)
    if sum((copies := engine.run(Step("copies", _COPIES), work, table)).notes):
        work = meeting(dedup.without_copies, tasks, chunks, By(TASK, copies))
        distinct = engine.run(Step("distinct", _COPIES), work, side.chunks.table)
        corpora = replace(corpora, sides=[replace(side, chunks=distinct)])
    return corpora, copies


def _to_join(
    engine: Engine, side: Side, settings: Settings, size: int
) -> tuple[Corpora, Output[dedup.Copies, int]]:
    """With a `size` above 1, the side has the words in order."""
    joined = candidates(engine, side, size, settings.least_score) if size > 1 else side
    corpora = weigh(engine, regroup(engine, [joined], settings, 0), settings)
    corpora, copies = _set_copies_aside(engine, corpora)
    corpora = replace(corpora, weighting=replace(corpora.weighting, shingle=size))
    check_size(engine, corpora)
    return corpora, copies


def _removed(
    engine: Engine,
    corpora: Corpora,
    copies: Output[dedup.Copies, int],
    documents: Output[DocumentRows, int],
) -> PairRows:
    settings, id_type = corpora.weighting.settings, corpora.sides[0].corpus.id_type
    pairs = compacted(engine, Join(engine, corpora, 0).pairs())

    members = find_groups(engine, pairs, settings, None)[1]
    buckets = max(
        plan.document_buckets(sum(documents.notes)), plan.bucket_count(sum(pairs.notes), 1)
    )
    work = meeting(dedup.graph, buckets, By("id", members), By("id", documents), By("id_a", pairs))
    ends = {"group": id_type, "id": id_type, "words": _NUMBER, "other": id_type}
    graph = engine.run(
        Step("graph", _CHOOSING), work, row_table(dedup.Graph, **ends, score=pa.float64())
    )
    work = meeting(partial(dedup.removed, settings), buckets, By("group", graph))
    removed = engine.run(Step("chosen", _CHOOSING), work, pairs.table)
    if sum(copies.notes):
        stage = partial(dedup.removed_copies, settings)
        work = meeting(stage, buckets, By("first", copies), By("id_a", removed))
        removed += engine.run(Step("chosen_copies", _CHOOSING), work, pairs.table)
    return removed


def _rows(engine: Engine, job: Job, side: Side) -> tuple[Rows, pa.Schema]:
    settings = replace(job.settings, keep_column=(EVERY_COLUMN,))
    corpus = Corpus.listed(job.corpora[0].name, job.corpora[0].listing, settings)
    return read_rows(engine, side, corpus, [EVERY_COLUMN])


def _write_rows(
    engine: Engine, side: Side, rows: Rows, schema: pa.Schema, removed: PairRows, draft: Draft
) -> None:
    sizes = [(note.number, note.size) for note in sorted(rows.notes)]
    shares = plan.shares_of(sizes, 1, max(sum(s for _, s in sizes) // BYTES_PER_TASK + 1, 2))
    task_of = {number: task for task, share in enumerate(shares) for number in share}

    left, right, score = removed.table.schema.types[:3]
    places = row_table(dedup.Places, id=left, task=_NUMBER)
    inputs = (
        By("id_a", removed),
        By("id", rows.only(ROW_IDS), partial(dedup.places_of, task_of), places),
    )
    work = meeting(dedup.placed, plan.document_buckets(side.documents), *inputs)
    table = row_table(dedup.Removals, id=left, original=right, score=score, task=_NUMBER)
    removals = engine.run(Step("removals", _CHOOSING), work, table)

    reasons = pa.schema({"duplicate_of": right, removed.table.schema.names[2]: score})
    routed = Routed(rows, {number: [task] for number, task in task_of.items()})

    def write(folder: str, fields: Sequence[pa.Field]) -> Output[Any]:
        stage = partial(dedup.split_rows, schema, folder == "removed")
        work = meeting(stage, len(shares), routed, By(TASK, removals))
        return engine.run(Step(folder, f"Writing {folder} rows"), work, table_of(fields))

    folders = {"kept": schema, "removed": [*beside(schema, reasons.names), *reasons]}
    written = engine.together(*(partial(write, *given) for given in folders.items()))
    for folder, output in zip(folders, written, strict=True):
        draft.add(folder, output)


def run_dedup(
    engine: Engine, paths: Sequence[str], settings: Settings, output: Location
) -> DedupManifest:
    if settings.threshold is None:
        raise UsageError(f"dedup needs {settings.threshold_flag} X.")
    settings = replace(settings, top_k=1 if settings.against else None)
    job = Job.of(paths, settings, engine, output)
    with locked(engine, output, settings) as workspace:
        refuse_foreign(output, RUN_FILE, settings.overwrite)
        workspace.resume(["dedup", settings.prefer, job.identity()])
        if settings.against:
            found = find_pairs(engine, job.corpora, job.rules, settings)
            sides, removed, rows = found.read, found.pairs, _rows(engine, job, found.read[0])
        else:
            size = job.rules.ngrams[0] if is_worth_sifting(settings) else 1
            side = count_terms(
                engine, 0, job.corpora[0], job.rules, settings, 0, keeps_order=size > 1
            )
            documents, (corpora, copies) = engine.together(
                partial(list_documents, engine, side),
                partial(_to_join, engine, side, settings, size),
            )
            removed, rows = engine.together(
                partial(_removed, engine, corpora, copies, documents),
                partial(_rows, engine, job, side),
            )
            sides = [side]
        _write_rows(engine, sides[0], *rows, removed, draft := Draft(job, workspace))
        count = sum(removed.notes)
        manifest = DedupManifest(
            **asdict(draft.described("textsim dedup", sides, sides)),
            prefer=settings.prefer,
            kept=sides[0].documents - count,
            removed=count,
        )
        refuse_foreign(output, RUN_FILE, settings.overwrite)
        draft.commit(output, manifest)
    return manifest

"""The steps that every join needs first: count terms, list documents, weigh, and check the size."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from textsim import plan
from textsim.arrays import Array
from textsim.engines.base import Engine
from textsim.engines.steps import Dealt, Exchange, Map, Output, Read, Routed, Step
from textsim.errors import InputError, UsageError
from textsim.kernel.weights import Weighting
from textsim.model.chunks import (
    CHUNK_DOCUMENTS,
    COUNTED,
    FREQUENCIES,
    LISTING,
    Chunk,
    ChunkNote,
    Frequencies,
    chunk_table,
)
from textsim.model.pairs import DocumentRows, document_table
from textsim.model.tables import Table
from textsim.results.manifest import side_folder
from textsim.settings import Settings
from textsim.sources.corpus import Corpus, Readable
from textsim.sources.records import MALFORMED, too_many_malformed
from textsim.stages import documents, frequencies, size
from textsim.stages.count import Count
from textsim.text.rules import TextRules

type Chunks = Output[Chunk, ChunkNote]

_SAMPLE_ENTRIES = 2_000_000
_NOTHING_KNOWN = np.zeros(0, np.uint64)


@dataclass(frozen=True)
class Side:
    """A corpus as chunks. Side 1 is the one to compare against."""

    number: int
    corpus: Readable
    chunks: Chunks
    unchanged: frozenset[int] = frozenset()  # the chunks whose pairs an earlier run has found
    buckets: Mapping[int, int] = field(default_factory=dict)  # by chunk; 0 without --within

    def step(self, name: str, label: str) -> Step:
        return Step(side_folder(name, self.number), label + " (against)" * self.number)

    @property
    def documents(self) -> int:
        return sum(note.documents for note in self.chunks.notes)

    @property
    def skipped(self) -> dict[str, int]:
        return dict(sorted(sum((Counter(n.skipped) for n in self.chunks.notes), Counter()).items()))

    def by_id(self, id_type: pa.DataType, buckets: int) -> Dealt:
        deal = Map(partial(documents.by_id, id_type, buckets), self.chunks.only(LISTING))
        return Dealt(deal, documents.BUCKETS)


def chunk_documents(settings: Settings, k: int) -> int:
    return min(plan.most_documents(settings, k), CHUNK_DOCUMENTS)


def read[Value, Note](
    engine: Engine, step: Step, work: Read, table: Table[Value, Note]
) -> Output[Value, Note]:
    try:
        output = engine.run(step, work, table)
    except InputError:  # A file that changes may well look corrupt.
        work.corpus.check_unchanged()
        raise
    work.corpus.check_unchanged()
    return output


def count_terms(
    engine: Engine,
    number: int,
    corpus: Readable,
    rules: TextRules,
    settings: Settings,
    k: int,
    known: Array = _NOTHING_KNOWN,
    keeps_order: bool = False,
) -> Side:
    most_faults, table = (
        settings.max_bad_records,
        chunk_table(corpus.id_type, None if keeps_order else engine.codec),
    )
    most = chunk_documents(settings, k)
    count = Count(rules, settings, corpus.id_type, most, number, known, keeps_order)
    step = Side(number, corpus, Output(table, [])).step("vectors", "Counting terms")
    is_delta = settings.delta and not number
    if is_delta and isinstance(corpus, Corpus) and not corpus.sources:
        return Side(number, corpus, Output(table, []))
    side = Side(number, corpus, read(engine, step, Read(count, corpus), table))
    if side.skipped.get(MALFORMED, 0) > most_faults:
        faults = (note.first_fault for note in side.chunks.notes)
        raise too_many_malformed(min(filter(None, faults)), most_faults)
    if not side.documents and not is_delta:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in side.skipped.items())
        why = f": all its records were skipped ({reasons})" if reasons else ""
        raise InputError(f"There are no documents in {corpus.name}{why}.")
    return side


def list_documents(engine: Engine, side: Side) -> Output[DocumentRows, int]:
    """This also refuses a repeated id."""
    buckets, id_type = plan.document_buckets(side.documents), side.corpus.id_type
    listed = partial(documents.listed, side.corpus.name)
    work = Exchange(listed, buckets, [side.by_id(id_type, buckets)])
    return engine.run(side.step("documents", "Listing documents"), work, document_table(id_type))


@dataclass(frozen=True)
class Corpora:
    """The counted sides, with what their weights need to know of the whole."""

    sides: Sequence[Side]
    weighting: Weighting
    frequencies: Output[Frequencies]  # It has no parts where weights need none.

    def spread(self, side: Side, tasks: int) -> list[Routed]:
        """A side's counts and their frequencies, over so many tasks."""
        routes = {note.number: [place % tasks] for place, note in enumerate(side.chunks.notes)}
        return [Routed(side.chunks.only(COUNTED), routes), Routed(self.frequencies, routes)]


def weigh(engine: Engine, sides: Sequence[Side], settings: Settings) -> Corpora:
    notes = [note for side in sides for note in side.chunks.notes]
    totals = sum(note.documents for note in notes), sum(note.occurrences for note in notes)
    found: Output[Frequencies] = Output(FREQUENCIES, [])
    if settings.needs_frequencies:
        buckets = plan.bucket_count(sum(note.terms for note in notes), engine.cores_now())
        task_of = {note.number: place % buckets for place, note in enumerate(notes)}
        deal = partial(frequencies.by_term, buckets)
        terms = [Dealt(Map(deal, side.chunks.only(COUNTED)), frequencies.TERMS) for side in sides]
        summed = Exchange(partial(frequencies.totals, task_of), buckets, terms)
        work = Exchange(frequencies.by_chunk, buckets, [Dealt(summed, frequencies.TOTALS)])
        found = engine.run(Step("frequencies", "Counting frequencies"), work, FREQUENCIES)
    return Corpora(sides, Weighting(settings, *totals), found)


def check_size(engine: Engine, corpora: Corpora) -> None:
    """Refuse, from a sample, a result that would be too large."""
    settings, sizes = corpora.weighting.settings, [side.documents for side in corpora.sides]
    if size.most_pairs(sizes, settings) <= settings.max_pairs:
        return
    samples = []
    for side in corpora.sides:
        entries = sum(note.entries for note in side.chunks.notes)
        wanted = min(size.SAMPLE_DOCUMENTS, _SAMPLE_ENTRIES * side.documents / (entries + 1))
        draw = partial(size.sampled, max(wanted, 100) / side.documents)
        tasks = plan.bucket_count(entries // 10, engine.cores_now())
        work = Exchange(draw, tasks, corpora.spread(side, tasks))
        drawn = engine.run(side.step("sample", "Estimating size"), work, size.DRAWN)
        samples.append(size.gathered(engine.collect(drawn)))
    if (pairs := size.estimate_pairs(samples, sizes, corpora.weighting)) > settings.max_pairs:
        from rich.filesize import decimal

        raise UsageError(
            f"The result would hold about {pairs:,} pairs "
            f"({decimal(pairs * size.BYTES_PER_PAIR)}), and --max-pairs is "
            f"{settings.max_pairs:,}.\n"
            f"Keep fewer with --top-k K or {settings.threshold_flag} X, or raise --max-pairs."
        )

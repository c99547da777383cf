"""`--dry-run`: the size and cost of a job, from a sample that is read and joined without Spark."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import mul
from typing import Any

import numpy as np
import pyarrow.compute as pc
from msgspec import Struct

from textsim import plan
from textsim.arrays import pack, strings_of, to_arrow
from textsim.errors import InputError
from textsim.jobs.job import Job
from textsim.kernel.blocks import Block, passing_pairs, top_neighbours
from textsim.kernel.neighbours import Floors
from textsim.kernel.weights import Weighting
from textsim.sources.corpus import Corpus
from textsim.sources.sample import sample_of
from textsim.stages.size import BYTES_PER_PAIR, SAMPLE_DOCUMENTS, estimate_pairs
from textsim.text.counts import TermCounts, concatenate_counts

_SAMPLE_CHARACTERS = 32 << 20
_JOINED_DOCUMENTS = 24_000
_COSTLIEST_TERMS = 10
_LEAST_PAIR_SHARE = 0.2  # of the sampled join, so that one slow timing cannot hide the square


class _Overheads(Struct):
    """What an engine adds to the sampled work, in core-seconds."""

    start: float
    character: float
    entry_moved: float
    pair_written: float
    task: float


_OVERHEADS = {
    "spark": _Overheads(9.0, 12e-9, 25e-9, 0.25e-6, 0.15),
    "embedded": _Overheads(0.8, 2e-9, 10e-9, 0.15e-6, 0.01),
}
# A task's memory in bytes: its Python worker, and its share of the JVM.
_WORKER_BYTES, _WORKER_BYTES_PER_ENTRY, _WORKER_BYTES_PER_NEIGHBOUR = 350e6, 50, 60
_HEAP_MIB_PER_CORE = 768
_EXECUTOR_CORES = 4
_LEAST_CORE_SECONDS = 300  # With less work for each core, a cluster mostly waits for its driver.


class Costly(Struct):
    term: str
    share: float  # of the join's products


class Estimate(Struct):
    sampled_documents: int
    documents: list[int]
    pairs: int
    output_bytes: int
    scratch_bytes: int
    memory_per_executor_bytes: int
    core_hours: float
    cores: int
    seconds: float
    costliest_terms: list[Costly]
    spark_submit: str


@dataclass(frozen=True)
class _Side:
    counts: TermCounts
    scale: float  # from the sample to the corpus
    core_seconds: float  # to read and count the whole corpus
    stored_bytes: float

    @property
    def documents(self) -> int:
        return round(len(self.counts) * self.scale)

    @property
    def entries(self) -> int:
        return round(len(self.counts.terms) * self.scale)


def _timed(work: Callable[[Any], Any], argument: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(argument), time.perf_counter() - started


def _sample(corpus: Corpus, job: Job, overheads: _Overheads) -> _Side:
    job.rules.count(strings_of(["Compiled before it is timed."]))
    sample_of(corpus.sources, 1 << 16, 1)
    draw = partial(sample_of, corpus.sources, is_thinned=True)
    (texts, share, share_read), reading = _timed(draw, _SAMPLE_CHARACTERS)
    if not len(texts):
        raise InputError(f"The sample of {corpus.name} holds no documents.")
    (counts, _), counting = _timed(job.rules.count, pc.coalesce(texts, strings_of([""])[0]))
    seconds = reading * share / share_read + counting + overheads.character * texts.nbytes
    stored = 1.5 * len(pack(counts.columns(), "zstd"))
    return _Side(counts, 1 / share, seconds / share, stored / share)


def _with_frequencies(sides: Sequence[_Side]) -> tuple[list[_Side], TermCounts]:
    """Frequencies scaled up to the corpora; a term that was seen once is taken to stay rare."""
    whole = concatenate_counts([side.counts for side in sides])
    seen = whole.own_frequencies()
    scale = sum(side.documents for side in sides) / len(whole)
    whole = whole.with_frequencies(np.where(seen > 1, np.rint(seen * scale), seen).astype(np.int64))
    rows = np.split(np.arange(len(whole)), [len(sides[0].counts)])
    return [
        replace(side, counts=whole.take(own)) for side, own in zip(sides, rows, strict=False)
    ], whole


def _drawn(counts: TermCounts, documents: int) -> TermCounts:
    return counts.take(np.random.default_rng(0).permutation(len(counts))[:documents])


def _first_quarter(block: Block) -> Block:
    rows, floors = np.arange(len(block.ids) // 4 + 1), block.floors
    own = floors and Floors(floors.scores[rows], floors.ids[: len(rows)])
    return replace(block.take(rows), floors=own)


def _join_seconds(sides: Sequence[_Side], weighting: Weighting, meetings: int) -> float:
    """A rate for each pair, a cost for each of the `meetings` of a document with a block, and for
    top k a cost for each document to find its floor."""
    settings, k = weighting.settings, weighting.settings.top_k
    size = _JOINED_DOCUMENTS if k or settings.threshold else SAMPLE_DOCUMENTS
    drawn = [_drawn(side.counts, size // len(sides)) for side in sides]
    if len(sides) == 1:
        drawn = [drawn[0].take(rows) for rows in np.array_split(np.arange(len(drawn[0])), 2)]
    blocks = [Block(to_arrow(np.arange(len(c)) * 2 + side), c) for side, c in enumerate(drawn)]
    sampled_pairs, is_mutual = len(drawn[0]) * len(drawn[1]), len(sides) == 1
    pairs = sides[0].documents * sides[-1].documents / (1 + is_mutual)
    if not sampled_pairs:
        return 0.0

    def join(blocks: list[Block]) -> Any:
        if k:
            return top_neighbours(blocks, weighting, min(k, len(drawn[1])), is_mutual)
        return sum(1 for _ in passing_pairs(blocks, weighting, is_mutual))

    def scaled_up(seconds: float) -> float:
        """A quarter of the documents have a sixteenth of the pairs, which tells the costs apart."""
        quarter = _timed(join, [_first_quarter(block) for block in blocks])[1]
        of_pairs = min(max((seconds - 4 * quarter) * 4 / 3, _LEAST_PAIR_SHARE * seconds), seconds)
        of_meetings = (seconds - of_pairs) * meetings / sum(map(len, drawn))
        return float(of_pairs * pairs / sampled_pairs + of_meetings)

    join([_first_quarter(block) for block in blocks])
    join(blocks)
    found, cold = _timed(join, blocks)
    if not k:
        return scaled_up(cold)
    for side, best in enumerate(found):
        floors = best.raise_floors(
            Floors.at(settings.least_score, len(drawn[side])), min(k, len(drawn[1]))
        )
        blocks[side] = replace(blocks[side], floors=floors)
    warm = _timed(join, blocks)[1]
    per_document = max(cold - warm, 0) / sum(map(len, drawn[: len(found)]))
    rises = 1 + math.log(max(sides[-1].documents / len(drawn[1]), 1))
    return scaled_up(warm) + per_document * rises * sides[0].documents


def _costliest_terms(whole: TermCounts, weighting: Weighting) -> list[Costly]:
    assert whole.frequencies is not None
    seen = whole.own_frequencies()
    products = seen * (seen - 1.0) * (weighting.term_factors(whole.frequencies) > 0)
    return [
        Costly(whole.vocabulary[int(term)].as_py(), float(products[term] / products.sum()))
        for term in np.argsort(-products)[:_COSTLIEST_TERMS]
        if products[term]
    ]


def estimate(job: Job, cores: int, engine: str) -> Estimate:
    settings, k, overheads = job.settings, job.settings.top_k or 0, _OVERHEADS[engine]
    sides, whole = _with_frequencies([_sample(corpus, job, overheads) for corpus in job.corpora])
    documents, entries = [side.documents for side in sides], sum(side.entries for side in sides)
    occurrences = sum(int(side.counts.counts.sum()) * side.scale for side in sides)
    weighting = Weighting(settings, sum(documents), round(occurrences))
    size = SAMPLE_DOCUMENTS * (4 if (settings.min_similarity or 0) >= 0.3 else 1)
    pairs = estimate_pairs([_drawn(side.counts, size) for side in sides], documents, weighting)

    blocks = [plan.block_count(side.documents, side.entries, settings, k, cores) for side in sides]
    tasks = blocks[0] * blocks[-1] / (3 - len(sides))
    meetings = sum(map(mul, documents, reversed(blocks), strict=True))
    task_entries = min(2 * entries / sum(blocks), entries)
    core_seconds = (
        sum(side.core_seconds for side in sides)
        + _join_seconds(sides, weighting, meetings)
        + tasks * (overheads.task + overheads.entry_moved * task_entries)
        + overheads.entry_moved * entries * (3 + 3 * settings.needs_frequencies)
        + overheads.pair_written * pairs * (2 if k else 1)
    )
    output = pairs * BYTES_PER_PAIR + sum(side.stored_bytes for side in sides)
    task_neighbours = 2 * min(k, documents[-1]) * sum(documents) / sum(blocks)
    worker = (
        _WORKER_BYTES
        + _WORKER_BYTES_PER_ENTRY * task_entries
        + _WORKER_BYTES_PER_NEIGHBOUR * task_neighbours
    )
    heap, overhead = (
        _EXECUTOR_CORES * _HEAP_MIB_PER_CORE,
        math.ceil(_EXECUTOR_CORES * worker / 2**28 + 2) * 256,
    )
    executors = max(1, round(min(tasks / 4, core_seconds / _LEAST_CORE_SECONDS) / _EXECUTOR_CORES))
    return Estimate(
        sampled_documents=len(whole),
        documents=documents,
        pairs=pairs,
        output_bytes=round(output),
        # The blocks' shuffle, and the neighbours found between merges.
        scratch_bytes=round(output + 3 * 6 * entries + (5 * 16 * pairs if k else 0)),
        memory_per_executor_bytes=(heap + overhead) << 20,
        core_hours=core_seconds / 3600,
        cores=cores,
        seconds=overheads.start + core_seconds / min(cores, max(tasks, 1)),
        costliest_terms=_costliest_terms(whole, weighting),
        spark_submit=f"--executor-cores {_EXECUTOR_CORES} --executor-memory {heap}m "
        f"--driver-memory 2g --conf spark.executor.memoryOverhead={overhead}m "
        # YARN and Kubernetes heed the first, and a standalone master the second.
        f"--num-executors {executors} --total-executor-cores {executors * _EXECUTOR_CORES}",
    )

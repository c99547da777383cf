"""Join a block of documents with itself or with another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from textsim.arrays import Array, to_arrow
from textsim.kernel import tied_rows
from textsim.kernel.keeping import score_shortlists
from textsim.kernel.meeting import Meeting, Members
from textsim.kernel.neighbours import Floors, Neighbours, merge_neighbours
from textsim.kernel.scores import Vectors
from textsim.kernel.shared_terms import keep_shared_terms
from textsim.kernel.weights import Weighting
from textsim.text.counts import TermCounts
from textsim.threads import MOST_THREADS, in_threads, task_cores

LEAST_THREAD_ENTRIES = 400_000


@dataclass(frozen=True)
class Block:
    ids: pa.Array
    counts: TermCounts
    floors: Floors | None = None

    def take(self, rows: Array) -> Block:
        return Block(self.ids.take(to_arrow(rows)), self.counts.take(rows))


def _weighed(blocks: Sequence[Block], weighting: Weighting) -> tuple[list[Members], Vectors, Array]:
    members = [Members(block.ids, block.floors) for block in blocks]
    return members, *keep_shared_terms([block.counts for block in blocks], weighting)


def _meet_in_tiles(join: Meeting, first_rare: int, k: int, is_mutual: bool) -> None:
    vectors, ranks = join.search.vectors, join.search.ranks
    splits = (tied_rows.split_tied(vectors, rows, ranks, k, first_rare) for rows in join.sides)
    indexed, tied = zip(*splits, strict=True)
    next(join.meet_all(indexed, tied), None)
    for side in range(len(tied) if is_mutual else 1):
        join.seek(join.sides[side], tied[-1 - side], first_rare)
    score_shortlists(join.search)


def top_neighbours(
    blocks: Sequence[Block], weighting: Weighting, k: int, is_mutual: bool = True
) -> list[Neighbours]:
    """For each block, its rows' best k above their floors in the other block, or in itself.

    Unless `is_mutual`, only the first of two blocks gets neighbours.
    """
    members, vectors, pairs = _weighed(blocks, weighting)
    del blocks  # The search can have the memory of their counts.
    least = weighting.settings.least_score
    first_rare = int(np.count_nonzero(pairs > tied_rows.RARE_PAIRS))
    ends = np.cumsum([0, *(len(side.ids) for side in members)])
    cores = min(task_cores.get(), MOST_THREADS, len(vectors.terms) // LEAST_THREAD_ENTRIES + 1)

    def search(thread: int) -> list[Neighbours]:
        join = Meeting(members, vectors, pairs, least, k, is_mutual, np.s_[thread::cores])
        if join.is_short:
            next(join.meet_all(join.sides), None)
        else:
            _meet_in_tiles(join, first_rare, k, is_mutual)
        return [
            Neighbours.from_heaps(join.search.heaps, slice(ends[side], ends[side + 1]), join.order)
            for side in range(len(members) if is_mutual else 1)
        ]

    found = in_threads(search, range(cores), cores)
    return [merge_neighbours(parts, k) for parts in zip(*found, strict=True)]


def passing_pairs(
    blocks: Sequence[Block], weighting: Weighting, is_mutual: bool = True
) -> Iterator[tuple[pa.Array, pa.Array, Array]]:
    """Every pair that passes the threshold, once, in bounded batches of (id, id, score).

    The smaller id comes first, or unless `is_mutual`, the first block's. With a directed measure,
    mutual pairs come each way round that passes.
    """
    join = Meeting(*_weighed(blocks, weighting), weighting.settings.least_score, 0, is_mutual)
    search = join.search
    first_ids, second_ids = blocks[0].ids, blocks[-1].ids
    is_directed = weighting.settings.scoring.is_directed
    if is_mutual:
        first_ids = second_ids = pa.concat_arrays([block.ids for block in blocks])

    def take_listed() -> tuple[pa.Array, pa.Array, Array]:
        count, search.listed[0] = search.listed[0], 0
        first, second = search.listed_rows[:count].T
        if not is_mutual:
            second = second - len(first_ids)
        elif not is_directed:
            in_order = search.ranks[first] < search.ranks[second]
            first, second = np.where(in_order, first, second), np.where(in_order, second, first)
        scores = search.listed_scores[:count].copy()
        return first_ids.take(to_arrow(first)), second_ids.take(to_arrow(second)), scores

    for _ in join.meet_all(join.sides):
        yield take_listed()
    if search.listed[0]:
        yield take_listed()

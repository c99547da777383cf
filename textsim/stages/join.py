"""Join pairs of blocks, and merge the neighbours that they find.

A block is never stored. Each task gets the chunks of the blocks that it needs, and puts them
together in order of number.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import to_arrow, to_numpy
from textsim.kernel.blocks import Block, passing_pairs, top_neighbours
from textsim.kernel.neighbours import Floors, Neighbours, merge_neighbours
from textsim.kernel.weights import Weighting
from textsim.model.chunks import Counted, Frequencies, with_frequencies
from textsim.model.lists import BlockFloors, BlockLists, ChunkLists, NeighbourLists
from textsim.model.pairs import Pairs
from textsim.model.tables import packed_table
from textsim.plan import BlockPair
from textsim.text.counts import concatenate_counts

_NEIGHBOURS_PER_BATCH = 1 << 19


class Found(NamedTuple):
    """More neighbours for a block's documents."""

    block: int
    best: Neighbours


def _entries(found: Found) -> int:
    return len(found.best.scores)


FOUND = packed_table(Found).noting(_entries, int)


@dataclass(frozen=True)
class Joiner:
    weighting: Weighting
    k: int  # the length of a list, or 0 if all pairs that pass are kept
    is_mutual: bool  # as when a corpus is compared with itself
    block_of: Mapping[int, int]  # each chunk's

    def _blocks(
        self, left: Iterable[Counted], right: Iterable[Counted], known: Iterable[Frequencies]
    ) -> dict[int, Block]:
        parts = defaultdict(list)
        for chunk in with_frequencies((c for side in (left, right) for c in side), known):
            parts[self.block_of[chunk.number]].append(chunk)
        blocks = {}
        while parts:
            number, chunks = parts.popitem()
            ids = pa.concat_arrays([chunk.ids for chunk in chunks])
            blocks[number] = Block(ids, concatenate_counts([chunk.counts for chunk in chunks]))
        return blocks

    def first_lists(
        self,
        _tasks: Sequence[Sequence[BlockPair]],
        _task: int,
        left: Iterable[Counted],
        right: Iterable[Counted],
        known: Iterable[Frequencies],
    ) -> Iterator[BlockLists]:
        """A block is joined with itself first, which gives its documents floors to beat."""
        ((number, block),) = self._blocks(left, right, known).items()
        floors = Floors.at(self.weighting.settings.least_score, len(block.ids))
        best = Neighbours(np.zeros(len(block.ids) + 1, np.int64), np.zeros(0), pa.nulls(0))
        if self.is_mutual:
            (best,) = top_neighbours([block], self.weighting, self.k)
        yield BlockLists(number, block.ids, best, best.raise_floors(floors, self.k))

    def neighbours(
        self,
        tasks: Sequence[Sequence[BlockPair]],
        task: int,
        left: Iterable[Counted],
        right: Iterable[Counted],
        known: Iterable[Frequencies],
        starts: Iterable[BlockFloors],
    ) -> Iterator[Found]:
        blocks, found = self._blocks(left, right, known), dict[int, Neighbours]()
        for number, floors in starts:
            blocks[number] = replace(blocks[number], floors=floors)
        for pair in tasks[task]:
            gains = top_neighbours(
                [blocks[n] for n in pair], self.weighting, self.k, self.is_mutual
            )
            for number, best in zip(pair, gains, strict=False):
                found[number] = merge_neighbours([found.get(number), best], self.k)
                if (old := blocks[number].floors) and len(tasks[task]) > 1:
                    raised = found[number].raise_floors(old, self.k)
                    blocks[number] = replace(blocks[number], floors=raised)
        return (Found(number, best) for number, best in found.items())

    def pairs(
        self,
        tasks: Sequence[Sequence[BlockPair]],
        task: int,
        left: Iterable[Counted],
        right: Iterable[Counted],
        known: Iterable[Frequencies],
    ) -> Iterator[Pairs]:
        blocks = self._blocks(left, right, known)
        for pair in tasks[task]:
            joined = [blocks[number] for number in dict.fromkeys(pair)]
            for first, second, scores in passing_pairs(joined, self.weighting, self.is_mutual):
                yield Pairs(first, second, to_arrow(np.abs(scores)))


def merged(
    k: int, block: int, starts: Iterable[BlockLists], found: Iterable[Found]
) -> Iterator[BlockLists]:
    ((_, ids, first, floors),) = starts
    best = merge_neighbours([first, *(part.best for part in found)], k)
    yield BlockLists(block, ids, best, best.raise_floors(floors, k))


def _ranked(top_k: int, lists: NeighbourLists) -> Iterator[Pairs]:
    """A row for each of a document's first k neighbours, in order of id."""
    k = min(top_k, int(lists.lengths.max(initial=0)))
    order, step = to_numpy(pc.sort_indices(lists.ids)), max(_NEIGHBOURS_PER_BATCH // max(k, 1), 1)
    for start in range(0, len(order), step):
        yield lists.take(order[start : start + step], k).pairs()


def merged_pairs(
    k: int, block: int, starts: Iterable[BlockLists], found: Iterable[Found]
) -> Iterator[Pairs]:
    (whole,) = merged(k, block, starts, found)
    return _ranked(k, NeighbourLists(*whole[1:]))


def merged_by_chunk(
    k: int,
    chunks: Sequence[Mapping[int, int]],
    block: int,
    starts: Iterable[BlockLists],
    found: Iterable[Found],
) -> Iterator[ChunkLists]:
    """`chunks` has, for each block, the number of documents in each of its chunks."""
    (whole,) = merged(k, block, starts, found)
    lists, spans = NeighbourLists(*whole[1:]), pairwise([0, *accumulate(chunks[block].values())])
    for chunk, span in zip(chunks[block], spans, strict=True):
        yield ChunkLists(chunk, lists.take(np.arange(*span)))


def same[Value](_task: int, values: Iterable[Value]) -> Iterable[Value]:
    return values


def ranked_pairs(top_k: int, _task: int, chunks: Iterable[ChunkLists]) -> Iterator[Pairs]:
    if parts := [chunk.lists for chunk in chunks]:
        yield from _ranked(top_k, NeighbourLists.concatenate(parts))

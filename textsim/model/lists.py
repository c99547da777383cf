"""Documents with their lists of neighbours, during a join and from one run to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textsim.arrays import Array, is_among, offsets_of, pack, spans_of, to_arrow, to_numpy, unpack
from textsim.kernel.neighbours import Floors, Neighbours, merge_neighbours
from textsim.model.pairs import Pairs
from textsim.model.tables import Cell, Table, packed_table


@dataclass(frozen=True)
class NeighbourLists:
    """A document's list holds every other document that ranks above its floor."""

    ids: pa.Array
    best: Neighbours
    floors: Floors

    @property
    def lengths(self) -> Array:
        return np.diff(self.best.starts)

    def take(self, rows: Array, most: int | None = None) -> NeighbourLists:
        """With `most`, each list is cut to that length, and no longer reaches its floor."""
        lengths = self.lengths[rows] if most is None else np.minimum(self.lengths[rows], most)
        entries = spans_of(self.best.starts[rows], lengths)
        neighbours = self.best.ids.take(to_arrow(entries))
        return NeighbourLists(
            self.ids.take(to_arrow(rows)),
            Neighbours(offsets_of(lengths), self.best.scores[entries], neighbours),
            Floors(self.floors.scores[rows], self.floors.ids.take(to_arrow(rows))),
        )

    def with_found(self, found: Sequence[Neighbours], k: int) -> NeighbourLists:
        best = merge_neighbours([self.best, *found], k)
        return NeighbourLists(self.ids, best, best.raise_floors(self.floors, k))

    def pairs(self) -> Pairs:
        """A row for each neighbour."""
        lengths = self.lengths
        return Pairs(
            self.ids.take(to_arrow(np.repeat(np.arange(len(lengths)), lengths))),
            self.best.ids,
            to_arrow(np.abs(self.best.scores)),
            to_arrow(spans_of(np.ones(len(lengths), np.int64), lengths)),
        )

    def is_exhausted(self, k: int, least_score: float) -> Array:
        """Which lists have too few neighbours left, and may have more below their floor."""
        is_tie_cut = to_numpy(self.floors.ids.is_valid()) & (self.floors.scores == least_score)
        return (self.lengths < k) & ((self.floors.scores > least_score) | is_tie_cut)

    def without_neighbours(self, ids: pa.Array) -> NeighbourLists:
        is_kept = ~is_among(self.best.ids, ids)
        starts, kept = offsets_of(is_kept)[self.best.starts], np.flatnonzero(is_kept)
        best = Neighbours(starts, self.best.scores[kept], self.best.ids.take(to_arrow(kept)))
        return replace(self, best=best)

    @classmethod
    def concatenate(cls, parts: Sequence[NeighbourLists]) -> NeighbourLists:
        return cls(
            pa.concat_arrays([part.ids for part in parts]),
            Neighbours(
                offsets_of(np.concatenate([part.lengths for part in parts])),
                np.concatenate([part.best.scores for part in parts]),
                pa.concat_arrays([part.best.ids for part in parts]),
            ),
            Floors(
                np.concatenate([part.floors.scores for part in parts]),
                pa.concat_arrays([part.floors.ids for part in parts]),
            ),
        )


class BlockLists(NamedTuple):
    block: int
    ids: pa.Array
    best: Neighbours
    floors: Floors


class BlockFloors(NamedTuple):
    block: int
    floors: Floors


class ChunkLists(NamedTuple):
    number: int
    lists: NeighbourLists


def _cells(chunk: ChunkLists) -> list[Cell]:
    ids, best, floors = chunk.lists.ids, chunk.lists.best, chunk.lists.floors
    columns = {"ids": ids, "starts": best.starts, "scores": best.scores, "neighbours": best.ids}
    return [chunk.number, pack(columns | {"floors": floors.scores, "floor_ids": floors.ids}, "lz4")]


def _chunk_lists(row: pa.RecordBatch) -> ChunkLists:
    found = unpack(row["lists"][0].as_buffer())
    best = Neighbours(to_numpy(found["starts"]), to_numpy(found["scores"]), found["neighbours"])
    floors = Floors(to_numpy(found["floors"]), found["floor_ids"])
    return ChunkLists(row["chunk"][0].as_py(), NeighbourLists(found["ids"], best, floors))


BLOCK_LISTS, BLOCK_FLOORS = packed_table(BlockLists), packed_table(BlockFloors)
NEIGHBOURS: Table[ChunkLists] = Table(
    pa.schema({"chunk": pa.int64(), "lists": pa.binary()}), _cells, _chunk_lists, "chunk"
)

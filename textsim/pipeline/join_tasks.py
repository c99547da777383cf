"""What the join's tasks do with their rows.

A *block row* has `block` (its number), `ids` (with its chunks' numbers and sizes), `counts`, and
for top k also `floors` and `best`.
A *found row* has only `block` and `best`: more neighbours for that block's documents.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import pack, to_numpy, unpack
from textsim.frames import Batches
from textsim.join.blocks import Block, passing_pairs, top_neighbours
from textsim.join.chunks import counts_in, rows_of
from textsim.join.neighbours import Floors, Neighbours, merge_neighbours
from textsim.join.rankings import Rankings
from textsim.join.weights import Weighting
from textsim.pipeline.arrow_parquet import NamedRows
from textsim.pipeline.earlier import Recall, lists_in
from textsim.settings import Settings
from textsim.text.counts import TermCounts, concatenate_counts

_NEIGHBOURS_PER_BATCH = 1 << 19


def _ids_in(packed: pa.Scalar) -> pa.Array:
    return unpack(packed.as_buffer())["ids"]


def _blocks_in(row: dict[str, Any]) -> list[Block]:
    """The one or two blocks of a meeting. The row lets go of their packed counts."""
    return [
        Block(
            _ids_in(row[f"ids{side}"]),
            TermCounts.from_columns(unpack(row.pop(f"counts{side}").as_buffer())),
            Floors.unpack(floors.as_buffer())
            if (floors := row[f"floors{side}"]).is_valid
            else None,
        )
        for side in ("_a", "_b")
        if row[f"ids{side}"].is_valid
    ]


def _block_state(best: Neighbours, floors: Floors, k: int) -> dict[str, Any]:
    return {"best": [best.pack()], "floors": [best.raise_floors(floors, k).pack()]}


def _ranked(lists: Rankings, settings: Settings) -> Iterator[dict[str, Any]]:
    """A row for each of a document's first k neighbours, in order of id."""
    k = min(settings.top_k or 0, int(lists.lengths.max(initial=0)))
    order, step = to_numpy(pc.sort_indices(lists.ids)), max(_NEIGHBOURS_PER_BATCH // max(k, 1), 1)
    for start in range(0, len(order), step):
        yield lists.take(order[start : start + step], k).pairs(settings.score_column)


def stored_lists(lists: Rankings, sizes: Mapping[int, int], settings: Settings) -> NamedRows:
    """`neighbours` and `pairs` of the documents of some chunks, which have these sizes."""
    for chunk, (first, end) in zip(sizes, pairwise([0, *accumulate(sizes.values())]), strict=True):
        yield "neighbours", {"chunk": [chunk], "lists": [lists.take(np.arange(first, end)).pack()]}
    for rows in _ranked(lists, settings):
        yield "pairs", rows


@dataclass(frozen=True)
class JoinTasks:
    weighting: Weighting
    k: int
    is_mutual: bool
    fresh_blocks: frozenset[int]  # The others bring their neighbours from an earlier run.
    recall: Recall | None = None

    def build(self, batches: Batches) -> Iterator[dict[str, Any]]:
        """A block from its chunks, and from any rows of an earlier run's `lists`.

        For top k it also meets itself, which gives it floors.
        """
        received = list(rows_of(batches))
        if not (rows := [row for row in received if row["counts"].is_valid]):
            return
        number = rows[0]["block"].as_py()
        id_column = "ids_0" if rows[0]["ids_0"].is_valid else "ids_1"
        ids = pa.concat_arrays([row[id_column].values for row in rows])
        chunks = np.array([(row["chunk"].as_py(), len(row[id_column])) for row in rows])
        counts = concatenate_counts([counts_in(row) for row in rows])
        state: dict[str, Any] = {}
        if self.k:
            best, floors = None, Floors.at(self.weighting.settings.least_score, len(ids))
            lists = [row for row in received if not row["counts"].is_valid]
            if self.recall and lists:
                best, floors = self.recall.start_of(ids, lists_in(lists))
            if self.is_mutual and number in self.fresh_blocks:
                (best,) = top_neighbours([Block(ids, counts, floors)], self.weighting, self.k)
            state = _block_state(best, floors, self.k) if best else {"floors": [floors.pack()]}
        yield {
            "block": [number],
            "ids": [pack({"ids": ids, "chunks": chunks[:, 0], "sizes": chunks[:, 1]})],
            "counts": [pack(counts.columns(), compress=True)],
            **state,
        }

    def find_neighbours(self, batches: Batches) -> Iterator[dict[str, Any]]:
        for row in rows_of(batches):
            found = top_neighbours(_blocks_in(row), self.weighting, self.k, self.is_mutual)
            yield {
                "block": [row["block_a"].as_py(), row["block_b"].as_py()][: len(found)],
                "best": [best.pack() for best in found],
                "entries": [len(best.scores) for best in found],
            }

    def find_pairs(self, batches: Batches) -> Iterator[dict[str, Any]]:
        score_column = self.weighting.settings.score_column
        for row in rows_of(batches):
            for first, second, scores in passing_pairs(
                _blocks_in(row), self.weighting, self.is_mutual
            ):
                yield {"id_a": first, "id_b": second, score_column: np.abs(scores)}

    def _merged(
        self, rows: list[dict[str, Any]]
    ) -> tuple[dict[str, Any], Neighbours | None, Floors]:
        """The block row among a partition's, with the best of all their neighbours."""
        block_row = next(row for row in rows if row["ids"].is_valid)
        parts = [Neighbours.unpack(row["best"].as_buffer()) for row in rows if row["best"].is_valid]
        best = merge_neighbours(parts, self.k) if parts else None
        return block_row, best, Floors.unpack(block_row["floors"].as_buffer())

    def settle(self, batches: Batches) -> Iterator[dict[str, Any]]:
        """A block row anew, with its found rows merged in and its floors raised."""
        if rows := list(rows_of(batches)):
            block_row, best, floors = self._merged(rows)
            same = {
                name: pa.array([block_row[name]]) for name in ("block", "ids", "counts", "floors")
            }
            yield same | (_block_state(best, floors, self.k) if best else {})

    def _finished(self, batches: Batches) -> Iterator[tuple[Rankings, dict[str, pa.Array]]]:
        if rows := list(rows_of(batches)):
            block_row, best, floors = self._merged(rows)
            assert best is not None
            members = unpack(block_row["ids"].as_buffer())
            yield Rankings(members["ids"], best, best.raise_floors(floors, self.k)), members

    def finish_pairs(self, batches: Batches) -> Iterator[dict[str, Any]]:
        for lists, _ in self._finished(batches):
            yield from _ranked(lists, self.weighting.settings)

    def finish_lists(self, batches: Batches) -> NamedRows:
        for lists, members in self._finished(batches):
            sizes = zip(members["chunks"].to_pylist(), members["sizes"].to_pylist(), strict=True)
            yield from stored_lists(lists, dict(sizes), self.weighting.settings)

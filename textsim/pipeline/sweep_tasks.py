"""What the tasks of a sweep do with their rows.

A *found row* has `best`, the fresh documents' neighbours in one block, and `lists`, last night's
lists of those fresh documents that were in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import is_among, to_numpy
from textsim.frames import Batches
from textsim.join.blocks import Block, top_neighbours
from textsim.join.chunks import Chunk, rows_of
from textsim.join.neighbours import Floors, Neighbours
from textsim.join.rankings import Rankings
from textsim.join.weights import Weighting
from textsim.pipeline.arrow_parquet import NamedRows
from textsim.pipeline.carrying import Carry
from textsim.pipeline.counting import chunk_number
from textsim.pipeline.earlier import Recall, lists_in
from textsim.pipeline.join_tasks import stored_lists
from textsim.pipeline.pair_changes import changed_pairs

_DOCUMENT_COLUMNS = {"id": "ids", "title": "titles", "words": "words"}


@dataclass(frozen=True)
class _Documents:
    whole: Chunk
    sizes: dict[int, int]  # of the chunks that hold them, in order

    @classmethod
    def of(cls, chunks: dict[int, Chunk]) -> "_Documents | None":
        sizes = {number: len(chunk.counts) for number, chunk in chunks.items()}
        return cls(Chunk.concatenate(list(chunks.values())), sizes) if chunks else None

    @property
    def ids(self) -> pa.Array:
        return self.whole.lists["ids"]

    def block(self, floors: Floors | None = None) -> Block:
        return Block(self.ids, self.whole.counts, floors)


def _fresh_and_other(batches: Batches) -> tuple[_Documents | None, list[dict[str, Any]]]:
    """The fresh documents are in the same order in every task."""
    rows = list(rows_of(batches))
    fresh = {row["chunk"].as_py(): row for row in rows if row["is_fresh"].as_py()}
    documents = _Documents.of({number: Chunk.from_row(fresh[number]) for number in sorted(fresh)})
    return documents, [row for row in rows if not row["is_fresh"].as_py()]


@dataclass(frozen=True)
class SweepTasks:
    weighting: Weighting
    k: int
    carry: Carry
    recall: Recall

    def _tables(self, documents: _Documents, lists: Rankings) -> NamedRows:
        order, own = pc.sort_indices(documents.ids), documents.whole.lists
        yield "documents", {name: own[part].take(order) for name, part in _DOCUMENT_COLUMNS.items()}
        yield from stored_lists(lists, documents.sizes, self.weighting.settings)

    def _changes(self, before: Sequence[Rankings], after: Sequence[Rankings]) -> NamedRows:
        settings = self.weighting.settings

        def pairs(lists: Rankings) -> pa.Table:
            first = lists.take(np.arange(len(lists.ids)), settings.top_k)
            return pa.table(first.pairs("score")).drop_columns("rank")

        old, new = (list(map(pairs, night)) for night in (before, after))
        return (("changes/pairs", rows) for rows in changed_pairs(old, new, settings.min_change))

    def settled(self, batches: Batches) -> NamedRows:
        """One block of old chunks, with their lists and all the fresh chunks."""
        fresh, rows = _fresh_and_other(batches)
        if not rows:
            return
        old = lists_in([row for row in rows if row["lists"].is_valid])
        first_serial, chunks = rows[0]["block"].as_py() << 32, {}
        for serial, carried in enumerate(
            self.carry.chunks(row for row in rows if row["counts"].is_valid), first_serial
        ):
            chunks[number := chunk_number(serial, 0, True)] = carried.chunk
            yield "vectors", carried.to_row() | {"chunk": [number], "is_fresh": [False]}
        settled, found, after = _Documents.of(chunks), {}, []
        del rows, chunks
        is_compared = np.ones(len(old.ids), np.bool_)
        if settled:
            lists = self.recall.lists_of(settled.ids, old)
            places = to_numpy(pc.index_in(settled.ids, old.ids))
            is_touched = lists.lengths < old.lengths[places]
            if fresh:
                blocks = [settled.block(lists.floors), fresh.block()]
                gained, best = top_neighbours(blocks, self.weighting, self.k)
                lists, found["best"] = lists.with_found([gained], self.k), [best.pack()]
                is_touched |= np.diff(gained.starts) > 0
            yield from self._tables(settled, lists)
            is_compared[places] = is_touched
            after.append(lists.take(np.flatnonzero(is_touched)))
        if fresh:
            is_fresh = is_among(old.ids, fresh.ids)
            is_compared &= ~is_fresh
            yield "found", found | {"lists": [old.take(np.flatnonzero(is_fresh)).pack()]}
        yield from self._changes([old.take(np.flatnonzero(is_compared))], after)

    def fresh(self, batches: Batches) -> NamedRows:
        """All the fresh chunks, with all the found rows."""
        fresh, rows = _fresh_and_other(batches)
        assert fresh is not None
        floors = Floors.at(self.weighting.settings.least_score, len(fresh.ids))
        (best,) = top_neighbours([fresh.block()], self.weighting, self.k)
        found = [Neighbours.unpack(row["best"].as_buffer()) for row in rows if row["best"].is_valid]
        lists = Rankings(fresh.ids, best, floors).with_found(found, self.k)
        yield from self._tables(fresh, lists)
        yield from self._changes([lists_in(rows)], [lists])

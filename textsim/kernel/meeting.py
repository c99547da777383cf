"""Which rows of one or two blocks meet which tiles, and in what order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textsim.arrays import Array, read_only, to_arrow
from textsim.kernel import short_rows, tiles
from textsim.kernel.heaps import new_heaps
from textsim.kernel.keeping import Search, set_floors
from textsim.kernel.neighbours import Floors, IdOrder
from textsim.kernel.routes import join_tile
from textsim.kernel.scores import Vectors
from textsim.kernel.screen import new_screen
from textsim.kernel.shortlists import new_shortlists
from textsim.kernel.tiles import MOST_DENSE_PREFIXES, PREFIXES, Tile, new_tile, prefix_levels
from textsim.kernel.walking import Pass
from textsim.measures import only_first_weighs, overlap_needed

PAIRS_PER_BATCH = 1 << 19
# A row skips its costliest terms while their length stays under this share of the overlap that
# the threshold needs. Skip more, and so many rows survive that scoring them costs more.
SKIPPED_SHARE = 0.92
LEAST_OVERLAP_TO_SKIP = 0.25
SPARSE_PRODUCTS = 0.01  # for each pair. With fewer, hardly a row is screened.
_HUGE = 100  # times the mean length
_LOPSIDED = 4  # times the rows of the other side
_SAMPLED_ROWS, _LONG_PREFIX = 512, 0.97


class Members(NamedTuple):
    ids: pa.Array
    floors: Floors | None


class Meeting:
    """The rows of one or two blocks, reduced to shared terms and ready for the kernel."""

    def __init__(
        self,
        blocks: Sequence[Members],
        vectors: Vectors,
        pairs: Array,
        least_score: float,
        k: int,
        is_mutual: bool,
        share: slice = np.s_[:],
    ) -> None:
        """Only this `share` of the rows seeks."""
        self._share = share
        self._is_mutual, self._is_directed = is_mutual, only_first_weighs(vectors.measure)
        products = pairs.sum() / max(len(blocks[0].ids) * len(blocks[-1].ids), 1)
        self._is_sparse = products < SPARSE_PRODUCTS
        overlap = overlap_needed(vectors.measure, least_score)
        has_floors = 0 < k <= short_rows.MOST_NEIGHBOURS or overlap >= short_rows.LEAST_OVERLAP
        self.is_short = has_floors and short_rows.are_short(vectors, products)
        self._tile_rows = tiles.tile_rows(products, len(vectors.terms) / max(len(vectors.sizes), 1))
        floors = [block.floors or Floors.at(least_score, len(block.ids)) for block in blocks]
        # One-way, the first block's ids are never compared, and may be of another type.
        first_ids = (
            blocks[0].ids if is_mutual else pa.nulls(len(blocks[0].ids), blocks[-1].ids.type)
        )
        self.order = IdOrder([first_ids, *(b.ids for b in blocks[1:]), *(f.ids for f in floors)])
        heaps = new_heaps(
            np.concatenate([floor.scores for floor in floors]),
            np.concatenate(self.order.ranks[len(blocks) :]),
            k,
        )
        room = max(self._tile_rows, short_rows.SHEET) + (0 if k else PAIRS_PER_BATCH)
        self.search = Search(
            vectors,
            np.concatenate(self.order.ranks[: len(blocks)]),
            heaps,
            new_shortlists(len(vectors.sizes), k),
            *(
                _none_skipped(vectors, 0)
                if self.is_short
                else _choose_skipped(vectors, overlap, self._is_sparse)
            ),
            np.empty((room, 2), np.int64),
            np.empty(room),
            np.zeros(1, np.int64),
            np.zeros(vectors.term_count),
        )
        set_floors(vectors.measure, heaps.floor_scores, self.search.shortlists.floors)
        with_terms = np.flatnonzero(np.diff(vectors.starts))
        boundary = np.searchsorted(with_terms, len(blocks[0].ids))
        self.sides = np.split(with_terms, [boundary])[: len(blocks)]

    def _tiles(self, rows: Array) -> Iterator[Tile]:
        """Where rows are by length, the shortest come first: they raise floors at least cost."""
        parts = np.array_split(rows, -(-len(rows) // self._tile_rows)) if len(rows) else []
        return (new_tile(self.search.vectors, p) for p in parts[:: 1 if self._is_sparse else -1])

    def _meet(
        self, tile: Tile, rows: Array, widths: Array, offers_back: bool, first_rare: int = -1
    ) -> Iterator[None]:
        sample = tile.rows[:: len(tile.rows) // _SAMPLED_ROWS + 1]
        levels = np.sort(self.search.prefix_levels[sample, : tile.dense_prefixes], axis=0)
        lengths = np.maximum(levels[int(len(sample) * _LONG_PREFIX)] / 255, self._is_directed)
        totals, low_floor = np.zeros(len(tile.rows), np.int64), np.array([0.1])
        starts, screen = self.search.vectors.starts, new_screen(tile)
        mean_terms = len(tile.weights) / len(tile.rows)
        is_huge = (starts[tile.rows + 1] - starts[tile.rows]).max() > _HUGE * mean_terms
        work = Pass(
            tile, screen, totals, offers_back, first_rare, bool(is_huge), lengths, low_floor
        )
        rows, widths = rows[self._share].copy(), widths[self._share].copy()
        while (done := join_tile(self.search, work, rows, widths)) < len(rows):
            rows, widths = rows[done:], widths[done:]
            yield

    def _turns(self, sides: Sequence[Array]) -> Iterator[tuple[int, Array | None]]:
        """A side that seeks in the other, and any order in which a row meets only earlier rows.

        A screen's cost follows the terms of the row that seeks, so the longer row comes earlier.
        """
        lengths = np.diff(self.search.vectors.starts) * (not self._is_sparse)
        places = -lengths * len(lengths)
        rows = np.concatenate(sides)
        places[rows] += np.arange(len(rows))
        if len(sides) == 1:
            yield from [(0, places), (0, -places)][: 1 + self._is_directed]
        elif self._is_mutual and not self._is_directed and _is_lopsided(sides):
            yield int(len(sides[1]) > len(sides[0])), None
        elif self._is_mutual and (self._is_directed or not self._is_sparse):
            yield from ((side, None if self._is_directed else places) for side in (0, 1))
        else:
            yield 0, None

    def meet_all(self, sides: Sequence[Array], onlookers: Sequence[Array] = ()) -> Iterator[None]:
        """Yields whenever the lists of pairs are full, which never happens with heaps.

        Each side's `onlookers` seek too, but are not found.
        """
        if self.is_short:
            yield from short_rows.join_short(self.search, sides, self._is_mutual, self._share)
            return
        waiting = dict(enumerate(onlookers[: 1 + self._is_mutual]))
        offers_back = bool(onlookers) and self._is_mutual and not self._is_directed
        for side, places in self._turns(sides):
            rows, indexed, late = sides[side], sides[-1 - side], waiting.pop(side, None)
            if places is not None:
                rows, indexed = (some[np.argsort(places[some])] for some in (rows, indexed))
            for tile in self._tiles(indexed):
                widths = np.full(len(rows), len(tile.rows))
                if places is not None:
                    widths = np.searchsorted(places[tile.rows], places[rows])
                yield from self._meet(tile, rows[widths > 0], widths[widths > 0], offers_back)
                if late is not None and len(late):
                    yield from self._meet(tile, late, np.full(len(late), len(tile.rows)), False)
        for side, late in waiting.items():
            self.seek(late, sides[-1 - side])

    def seek(self, rows: Array, indexed: Array, first_rare: int = -1) -> None:
        """Top k, one way only."""
        for tile in self._tiles(indexed) if len(rows) else ():
            widths = np.full(len(rows), len(tile.rows))
            next(self._meet(tile, rows, widths, False, first_rare), None)


def _is_lopsided(sides: Sequence[Array]) -> bool:
    """As in an update. Indexing the larger side would then cost more than it saves."""
    return max(map(len, sides)) > _LOPSIDED * min(map(len, sides))


def _none_skipped(vectors: Vectors, prefixes: int) -> tuple[Array, Array]:
    return prefix_levels(vectors, prefixes), np.full(len(vectors.sizes), -1, np.int8)


def _choose_skipped(vectors: Vectors, overlap: float, is_sparse: bool) -> tuple[Array, Array]:
    if overlap < LEAST_OVERLAP_TO_SKIP:
        return _none_skipped(vectors, 0 if is_sparse else MOST_DENSE_PREFIXES)
    levels = prefix_levels(vectors, PREFIXES)
    skipped = np.einsum("rp->r", (levels <= int(SKIPPED_SHARE * overlap * 255)).view(np.int8)) - 1
    return levels, skipped


def compile_routes() -> None:
    """The slowest code to compile, which one worker can start on while others count terms."""
    starts, terms = read_only(np.arange(3)), read_only(np.zeros(2, np.uint32))
    vectors = Vectors(starts, terms, np.ones(2), np.ones(2, np.int64), 1, 0)
    meeting = Meeting([Members(to_arrow(np.arange(2)), None)], vectors, np.ones(1), 0.0, 1, True)
    meeting.seek(meeting.sides[0], meeting.sides[0])

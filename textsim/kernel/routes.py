"""Join rows with one tile.

Each row takes the cheapest of three exact routes, which give the same integer totals.
*Screening* bounds all overlaps in 16 bits and scores the few rows that survive. *Accumulating*
sums exact contributions along the postings, at a cost that follows the pairs which share a term.
*Probing* scores the rows that share one of its rarer terms, if it cannot pass without one.
"""

import numpy as np

from textsim.arrays import Array
from textsim.compiled import compiled, compiled_step, signed
from textsim.intrinsics import prefetch
from textsim.kernel.keeping import Search, prefetch_row
from textsim.kernel.screen import MOST_SCREENED_TERMS
from textsim.kernel.screening import try_screening
from textsim.kernel.tiles import PREFIX_ENDS, Tile, take_in_row
from textsim.kernel.walking import Pass, accumulate, count_products, probe, survivor_cost

SCREEN_COST = 0.03  # of one position, in accumulated products


@compiled_step
def _join_row(search: Search, work: Pass, row: int, width: int) -> None:
    """With the tile's first `width` rows."""
    vectors, tile, screen_cost = search.vectors, work.tile, SCREEN_COST * width
    products = count_products(vectors, row, tile, signed(0), screen_cost)
    if not products:
        return
    prefix, first_rare = search.skipped_prefixes[row], work.first_rare
    if prefix >= 0 and first_rare < 0:
        affordable = min(products, screen_cost) / survivor_cost(tile)
        if count_products(vectors, row, tile, PREFIX_ENDS[prefix], affordable) <= affordable:
            first_rare = PREFIX_ENDS[prefix]
    if first_rare >= 0 and probe(search, work, row, first_rare):
        return
    can_screen = vectors.starts[row + 1] - vectors.starts[row] <= MOST_SCREENED_TERMS
    if not (can_screen and products > screen_cost and try_screening(search, work, row, width)):
        accumulate(search, work, row)


@compiled_step
def _look_ahead(search: Search, tile: Tile, rows: Array) -> None:
    """Each fetch needs what the one below it has fetched."""
    vectors = search.vectors
    if len(rows) > 2:
        for entry in range(vectors.starts[rows[0]], vectors.starts[rows[0] + 1]):
            prefetch(tile.spans, 2 * signed(vectors.terms[np.uint64(entry)]))
        prefetch_row(search, rows[1])
        prefetch(vectors.starts, rows[2])


@compiled
def join_tile(search: Search, work: Pass, rows: Array, widths: Array) -> int:
    """Join each row with so many of the tile's, until the lists are full. Return how many are done.

    The widths never fall.
    """
    tile, floors = work.tile, search.shortlists.floors
    for done, row in enumerate(rows):
        if search.listed[0] + len(tile.rows) > len(search.listed_scores):
            return done
        for position in range(tile.width[0], widths[done]):
            prefetch_row(search, tile.rows[min(position + 2, len(tile.rows) - 1)])
            take_in_row(search.vectors, tile, search.prefix_levels)
            if work.is_mutual:
                work.screen.floors[position] = floors[tile.rows[position]]
        _look_ahead(search, tile, rows[done + 1 :])
        _join_row(search, work, row, widths[done])
    return len(rows)

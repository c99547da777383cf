"""Score listed neighbours again, to the very numbers that a join would give."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import Array, offsets_of, places_in, read_only, to_numpy
from textsim.compiled import compiled
from textsim.intrinsics import prefetch
from textsim.kernel.heaps import Heaps, new_heaps, offer
from textsim.kernel.neighbours import Floors, IdOrder, Neighbours
from textsim.kernel.scores import Vectors, score_of, spread_row, total_with

_AHEAD = 3  # rows fetched before they are scored


@compiled
def _offer_listed(
    vectors: Vectors,
    first_row: int,
    starts: Array,
    others: Array,
    ranks: Array,
    spread: Array,
    heaps: Heaps,
) -> None:
    """Row `first_row + n` has heap n, and the rows `others[starts[n]:starts[n + 1]]` to score."""
    for place in range(len(starts) - 1):
        if starts[place] == starts[place + 1]:
            continue
        row = first_row + place
        spread_row(vectors, row, spread, 1.0)
        for entry in range(starts[place], starts[place + 1]):
            prefetch(vectors.starts, others[min(entry + 3 * _AHEAD, len(others) - 1)])
            coming = others[min(entry + _AHEAD, len(others) - 1)]
            for at in range(vectors.starts[coming], vectors.starts[coming + 1], 8):
                prefetch(vectors.terms, at)
                prefetch(vectors.weights, at)
            prefetch(vectors.sizes, coming)
            other = others[entry]
            total = total_with(vectors, other, spread)
            if total:
                score = score_of(vectors.measure, total, vectors.sizes[row], vectors.sizes[other])
                offer(heaps, place, score, ranks[entry])
        spread_row(vectors, row, spread, 0.0)


def _listed_among(listed: Neighbours, ids: pa.Array) -> tuple[Array, Array]:
    """Each row's span of the neighbours that are among the ids, and their places there."""
    places = places_in(listed.ids, ids)
    starts = offsets_of(to_numpy(pc.is_valid(places)))[listed.starts]
    return starts, to_numpy(places.drop_null()).astype(np.int64)


def rescored(
    vectors: Vectors, blocks: Sequence[pa.Array], lists: Sequence[tuple[Neighbours, Floors]]
) -> Iterator[Neighbours]:
    """For each block of ids that has lists: those of its neighbours that are in the other block,
    or in itself if it is alone, and still beat their row's floor."""
    firsts, spread = [0, len(blocks[0])][: len(blocks)], np.zeros(vectors.term_count)
    for side, (listed, floors) in enumerate(lists):
        starts, places = _listed_among(listed, other := blocks[-1 - side])
        order = IdOrder([other, floors.ids])
        longest = int(np.diff(starts).max(initial=1))
        heaps = new_heaps(floors.scores.copy(), order.ranks[1].copy(), longest)
        rows, ranks = places + firsts[-1 - side], read_only(order.ranks[0][places])
        _offer_listed(vectors, firsts[side], starts, rows, ranks, spread, heaps)
        yield Neighbours.from_heaps(heaps, slice(0, len(starts) - 1), order)

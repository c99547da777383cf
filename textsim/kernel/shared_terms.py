"""Weigh one or two sets of documents, and keep only the terms that a pair can share."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from textsim.arrays import Array, read_only
from textsim.compiled import compiled
from textsim.kernel.scores import Vectors
from textsim.kernel.weights import Weighting
from textsim.text.counts import TermCounts
from textsim.text.interning import intern_strings
from textsim.text.ngrams import shingles_of


@compiled
def _copy_kept(source: Vectors, numbers: Array, target: Vectors, first_row: int) -> None:
    end = np.uint64(target.starts[first_row])
    for row in range(len(source.sizes)):
        for entry in range(np.uint64(source.starts[row]), np.uint64(source.starts[row + 1])):
            number = numbers[source.terms[entry]]
            target.terms[end] = number
            target.weights[end] = source.weights[entry]
            end += np.uint64(number >= 0)
        target.starts[first_row + row + 1] = end
        target.sizes[first_row + row] = source.sizes[row]


def keep_shared_terms(sides: Sequence[TermCounts], weighting: Weighting) -> tuple[Vectors, Array]:
    """The rows of all sides in order, and the pairs that share each term, which fall by number."""
    if weighting.shingle > 1:
        sides = shingles_of(sides, weighting.shingle)
    term_count = len(sides[0].vocabulary)
    numbers = [np.arange(term_count, dtype=np.uint32)] * len(sides)
    if sides[0].vocabulary is not sides[-1].vocabulary:
        both, vocabulary = intern_strings(pa.concat_arrays([side.vocabulary for side in sides]))
        numbers, term_count = np.split(both, [term_count]), len(vocabulary)
    factors = [weighting.factors_of(side) for side in sides]
    frequencies = np.zeros((len(sides), term_count), np.int32)
    for place, (side, side_factors) in enumerate(zip(sides, factors, strict=True)):
        own = side.own_frequencies()
        if side_factors is not None:
            own *= side_factors > 0
        frequencies[place, numbers[place]] = own
    products = frequencies[0].astype(np.int64) * (frequencies[-1] - (len(sides) == 1))
    shared = np.flatnonzero(products)
    shared = shared[np.argsort(-products[shared])]
    renumbered = np.full(term_count, -1, np.int32)
    renumbered[shared] = np.arange(len(shared))

    rows = sum(map(len, sides))
    room = frequencies[:, shared].sum() + 1  # The copy writes ahead, to spare itself a branch.
    kept = Vectors(
        np.zeros(rows + 1, np.int64),
        np.empty(room, np.uint32),
        np.empty(room),
        np.empty(rows, np.int64),
        len(shared),
        weighting.settings.scoring.code,
    )
    first_row = 0
    for side, side_numbers, side_factors in zip(sides, numbers, factors, strict=True):
        new_numbers = renumbered[side_numbers]
        for part in side.slices():
            _copy_kept(weighting.weigh(part, side_factors), new_numbers, kept, first_row)
            first_row += len(part)
    vectors = kept._replace(starts=read_only(kept.starts), terms=read_only(kept.terms))
    return vectors, products[shared] // (2 if len(sides) == 1 else 1)

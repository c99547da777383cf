"""An index of short rows by their *tails*: a term of the row, and all its commoner ones.

A pair's overlap is that of the two tails which start at its rarest shared term.
"""

from typing import NamedTuple

import numpy as np

from textsim.arrays import Array, read_only
from textsim.compiled import compiled, compiled_part, compiled_step, signed
from textsim.kernel.scores import Vectors

LEVELS = 255  # Weights and lengths are in 255ths, rounded up.
MOST_NUMBERS = 1 << 24  # of terms, and of rows
_MIX = np.uint64(0x9E3779B97F4A7C15)
_ONE, _BYTE = np.uint64(1), np.uint64(8)


class Tails(NamedTuple):
    """Term t has the tails from `starts[t]` to `starts[t + 1]`, longest first.

    *Twins* have the same terms and weights, in rows of the same size. They stand in order of id.
    """

    starts: Array  # int64
    rows: Array  # uint32
    lengths: Array  # uint8
    twins_ends: Array  # uint32; 0 until needed


@compiled
def _sort_rows(vectors: Vectors, terms: Array, weights: Array) -> None:
    for row in range(len(vectors.sizes)):
        first, end = vectors.starts[row], vectors.starts[row + 1]
        own = vectors.terms[first:end]
        for entry in range(len(own)):
            rarer = np.uint32(0)
            for other in range(len(own)):
                rarer = np.uint32(rarer + (own[other] > own[entry]))
            terms[first + rarer] = own[entry]
            weights[first + rarer] = vectors.weights[first + entry]


def rarest_first(vectors: Vectors) -> Vectors:
    terms, weights = np.empty_like(vectors.terms), np.empty_like(vectors.weights)
    _sort_rows(vectors, terms, weights)
    return vectors._replace(terms=read_only(terms), weights=weights)


@compiled_step
def level_of(value: float) -> int:
    return min(int(value * LEVELS) + 1, LEVELS)


@compiled
def _list_keys(vectors: Vectors, rows: Array, place_bits: np.uint64, keys: Array) -> None:
    """From the high bits: 24 of term, 8 of length, a hash of the tail, and the row's place."""
    count, bits = 0, vectors.weights.view(np.uint64)
    for place, row in enumerate(rows):
        squares, mixed = 0.0, np.uint64(vectors.sizes[row])
        for entry in range(vectors.starts[row + 1] - 1, vectors.starts[row] - 1, -1):
            term = np.uint64(vectors.terms[entry])
            squares += vectors.weights[entry] * vectors.weights[entry]
            mixed = (mixed ^ mixed >> np.uint64(29)) * _MIX + (bits[entry] + term) * _MIX
            key = (term << _BYTE | np.uint64(LEVELS - level_of(np.sqrt(squares)))) << np.uint64(32)
            keys[count] = (
                key | mixed >> (np.uint64(32) + place_bits) << place_bits | np.uint64(place)
            )
            count += 1


def tails_of(vectors: Vectors, rows: Array, ranks: Array) -> Tails:
    """Of vectors that have their rarest terms first."""
    rows, bits = rows[np.argsort(ranks[rows], kind="stable")], len(rows).bit_length()
    keys = np.empty(np.diff(vectors.starts)[rows].sum(), np.uint64)
    _list_keys(vectors, rows, np.uint64(bits), keys)
    keys.sort()
    return Tails(
        np.searchsorted(keys, np.arange(vectors.term_count + 1, dtype=np.uint64) << 40),
        rows.astype(np.uint32).take(keys.astype(np.uint32) & (1 << bits) - 1),
        ~(keys >> 32).astype(np.uint8),
        np.zeros(len(keys), np.uint32),
    )


@compiled_step
def tail_of(vectors: Vectors, row: int, term: int) -> tuple[np.uint64, np.uint64]:
    """Its first entry and its end."""
    first, end = np.uint64(vectors.starts[row]), np.uint64(vectors.starts[row + 1])
    while vectors.terms[first] > term:
        first += _ONE
    return first, end


@compiled_step
def _are_twins(vectors: Vectors, row: int, other: int, term: int) -> bool:
    (own, end), (its, its_end) = tail_of(vectors, row, term), tail_of(vectors, other, term)
    is_same = end - own == its_end - its and vectors.sizes[row] == vectors.sizes[other]
    while is_same and own < end:
        is_same = vectors.terms[own] == vectors.terms[its]
        is_same &= vectors.weights[own] == vectors.weights[its]
        own, its = own + _ONE, its + _ONE
    return is_same


@compiled_part
def end_of_twins(vectors: Vectors, tails: Tails, term: int, place: int) -> int:
    """The place after the twins that follow a tail."""
    rows, ends, last = tails.rows, tails.twins_ends, place
    while (
        not ends[last]
        and last + 1 < tails.starts[term + 1]
        and _are_twins(vectors, signed(rows[last]), signed(rows[last + 1]), term)
    ):
        last += 1
    end = signed(ends[last]) if ends[last] else last + 1
    for twin in range(place, last + 1):
        ends[twin] = end
    return end

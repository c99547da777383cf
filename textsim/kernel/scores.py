"""Weighted rows, and their exact scores."""

from typing import NamedTuple

import numpy as np

from textsim import measures
from textsim.arrays import Array
from textsim.compiled import compiled, compiled_step, signed
from textsim.intrinsics import load_alone
from textsim.measures import COSINE

is_linear = compiled_step(measures.is_linear)
only_first_weighs = compiled_step(measures.only_first_weighs)
size_part = compiled_step(measures.size_part)
contribution = compiled_step(measures.contribution)
score_of = compiled_step(measures.score_of)
overlap_needed = compiled_step(measures.overlap_needed)
share_that_counts = compiled_step(measures.share_that_counts)


class Vectors(NamedTuple):
    """Row r has `terms[starts[r]:starts[r + 1]]`, distinct, with positive `weights`.

    Given the `sizes`, the terms that no pair shares may be left out of the rows.
    """

    starts: Array  # int64
    terms: Array  # uint32
    weights: Array  # float64
    sizes: Array  # int64
    term_count: int
    measure: int


@compiled_step
def spread_row(vectors: Vectors, row: int, spread: Array, scale: float) -> None:
    """Write a row into an array by term; scale 0 wipes it again."""
    for entry in range(np.uint64(vectors.starts[row]), np.uint64(vectors.starts[row + 1])):
        spread[vectors.terms[entry]] = vectors.weights[entry] * scale


@compiled_step
def _total_by(measure: int, vectors: Vectors, row: int, spread: Array) -> int:
    total = 0
    for entry in range(np.uint64(vectors.starts[row]), np.uint64(vectors.starts[row + 1])):
        weight = load_alone(spread, vectors.terms[entry])
        total += contribution(measure, weight, vectors.weights[entry])
    return total


@compiled_step
def total_with(vectors: Vectors, row: int, spread: Array) -> int:
    if vectors.measure == COSINE:  # Its own copy of the loop has no choice to make for each term.
        return _total_by(signed(COSINE), vectors, row, spread)
    return _total_by(vectors.measure, vectors, row, spread)


@compiled
def _score_rows(vectors: Vectors, spread: Array, size: int, scores: Array, shares: Array) -> None:
    for row in range(len(scores)):
        total = total_with(vectors, row, spread)
        shares[row] = total > 0
        scores[row] = score_of(vectors.measure, total, size, vectors.sizes[row])


def score_against(vectors: Vectors, spread: Array, size: int) -> tuple[Array, Array]:
    """Every row's score against one vector, given by term, and whether they share a term."""
    scores = np.empty(len(vectors.sizes))
    shares = np.empty(len(vectors.sizes), np.bool_)
    _score_rows(vectors, spread, int(size), scores, shares)
    return scores, shares

"""The four measures, each as a sum over shared terms.

Each term's contribution is cut to a fixed-point integer, so a sum is exact and the same in any
order. A *score* is a rounded similarity or a negated rounded distance: higher is always closer.
"""

from typing import NamedTuple

import numpy as np

from textsim.arrays import Array
from textsim.compiled import compiled, compiled_step
from textsim.join.instructions import load_alone

COSINE, JACCARD, EUCLIDEAN, MANHATTAN = range(4)
MEASURES = {"cosine": COSINE, "jaccard": JACCARD, "euclidean": EUCLIDEAN, "manhattan": MANHATTAN}

FIXED_ONE = float(2**61)
DECIMALS = 1e12


class Vectors(NamedTuple):
    """Row r has `terms[starts[r]:starts[r + 1]]`, distinct, with positive `weights`.

    Weights sum to 1 for Manhattan, and their squares do otherwise. `sizes` holds what a measure
    needs of the terms that a pair does not share, so those terms may be left out of the rows.
    """

    starts: Array  # int64
    terms: Array  # uint32
    weights: Array  # float64
    sizes: Array  # int64
    term_count: int
    measure: int


@compiled_step
def fixed(value: float) -> np.int64:
    return np.int64(value * FIXED_ONE)


@compiled_step
def size_part(measure: int, weight: float) -> np.int64:
    if measure == EUCLIDEAN:
        return fixed(weight * weight)
    return np.int64(measure == JACCARD)


@compiled_step
def contribution(measure: int, weight_a: float, weight_b: float) -> np.int64:
    """What a term adds to a pair's total; 0 if either weight is 0."""
    if measure == COSINE:
        return fixed(weight_a * weight_b)
    if measure == JACCARD:
        return np.int64(weight_a * weight_b > 0)
    if measure == MANHATTAN:
        return fixed(min(weight_a, weight_b))
    # Unlike 2 - 2 cos, this leaves no rounding error for a square root to magnify near 0.
    gap = weight_a - weight_b
    squares = fixed(weight_a * weight_a) + fixed(weight_b * weight_b)
    return squares - fixed(gap * gap)


@compiled_step
def score_of(measure: int, total: int, size_a: int, size_b: int) -> float:
    if measure == COSINE:
        score = total / FIXED_ONE
    elif measure == JACCARD:
        score = total / max(size_a + size_b - total, 1)
    elif measure == MANHATTAN:
        score = 2 * (total / FIXED_ONE) - 2
    elif total == 0:
        score = -np.sqrt(2.0)
    else:
        score = -np.sqrt((size_a + size_b - total) / FIXED_ONE)
    return np.rint(score * DECIMALS) / DECIMALS


@compiled_step
def overlap_needed(measure: int, score: float) -> float:
    """The least overlap of a pair that reaches a score.

    Overlap is the sum of the smaller weights for Manhattan, and the dot product otherwise.
    """
    if measure == COSINE:
        return score
    if measure == JACCARD:
        # Shared terms >= score / (1 + score) * (a + b), and a + b >= 2 * sqrt(a * b).
        return 2 * score / (1 + score)
    if measure == MANHATTAN:
        return 1 + score / 2
    return 1 - score * score / 2


@compiled_step
def share_that_counts(vectors: Vectors, row: int, other: int) -> float:
    """Times a pair's overlap, this is exactly the `overlap_needed` for its score."""
    if vectors.measure != JACCARD:
        return 1.0
    size_a, size_b = float(vectors.sizes[row]), float(vectors.sizes[other])
    return float(2 * np.sqrt(size_a * size_b) / (size_a + size_b))


@compiled_step
def spread_row(vectors: Vectors, row: int, spread: Array, scale: float) -> None:
    """Write a row into an array by term; scale 0 wipes it again."""
    for entry in range(np.uint64(vectors.starts[row]), np.uint64(vectors.starts[row + 1])):
        spread[vectors.terms[entry]] = vectors.weights[entry] * scale


@compiled_step
def total_with(vectors: Vectors, row: int, spread: Array) -> int:
    total = 0
    for entry in range(np.uint64(vectors.starts[row]), np.uint64(vectors.starts[row + 1])):
        weight = load_alone(spread, vectors.terms[entry])
        total += contribution(vectors.measure, weight, vectors.weights[entry])
    return total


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

"""From term counts to normalised weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from textsim.arrays import Array, read_only
from textsim.compiled import compiled, compiled_step, signed
from textsim.intrinsics import load_alone
from textsim.kernel.scores import Vectors, is_linear, size_part
from textsim.settings import Settings
from textsim.text.counts import TermCounts

BM25_K1 = 1.2
BM25_B = 0.75
_LIMB = float(2**30)
_UNITS = np.float64(2**52)  # From here on, the last bit of a double is worth 1.
_UNITS_BITS = _UNITS.view(np.int64)


@dataclass(frozen=True)
class Weighting:
    """The settings, with the totals of the corpus that they are applied to."""

    settings: Settings
    documents: int
    occurrences: int
    shingle: int = 1  # Above 1, chunks hold words in order, and a term is so many in a row.

    def _limit(self, limit: float) -> float:
        return limit if isinstance(limit, int) else limit * self.documents

    def term_factors(self, frequencies: Array) -> Array:
        """Each term's idf, or 0 where a limit on its document frequency drops it."""
        settings = self.settings
        frequencies = frequencies.astype(np.float64)
        if settings.weighting == "tfidf":
            factors = np.log((1 + self.documents) / (1 + frequencies)) + 1
        elif settings.weighting in ("plain-idf", "bm25"):
            factors = np.log1p((self.documents - frequencies + 0.5) / (frequencies + 0.5))
        else:
            factors = np.ones(len(frequencies))
        if settings.min_df is not None:
            # A term that the corpus lacks still counts in the length of a text searched for.
            factors[(frequencies > 0) & (frequencies < self._limit(settings.min_df))] = 0
        if settings.max_df is not None:
            factors[frequencies > self._limit(settings.max_df)] = 0
        return factors

    def factors_of(self, counts: TermCounts) -> Array | None:
        """None where all are 1."""
        if not self.settings.needs_frequencies:
            return None
        assert counts.frequencies is not None
        return self.term_factors(counts.frequencies)

    def weigh(self, counts: TermCounts, factors: Array | None = None) -> Vectors:
        """Vectors aligned with `counts`, in which a dropped term has weight 0.

        Slices of one set of counts can share its `factors`.
        """
        settings = self.settings
        weights: Array = counts.counts.astype(np.float64)
        if settings.tf == "binary" or settings.scoring.ignores_counts:
            weights[:] = 1
        elif settings.tf == "log":
            np.log(weights, out=weights)
            weights += 1
        elif settings.tf == "power":
            np.square(np.cbrt(weights, out=weights), out=weights)
        elif settings.tf == "sqrt":
            np.sqrt(weights, out=weights)
        if settings.weighting == "bm25":
            relative_length = counts.lengths() * (self.documents / max(self.occurrences, 1))
            damping = BM25_K1 * (1 - BM25_B + BM25_B * relative_length)
            weights /= weights + np.repeat(damping, np.diff(counts.starts))
        factors = self.factors_of(counts) if factors is None else factors
        vectors = Vectors(
            read_only(counts.starts),
            read_only(counts.terms),
            weights,
            np.zeros(len(counts), np.int64),
            len(counts.vocabulary),
            settings.scoring.code,
        )
        _normalise(vectors, np.zeros(0) if factors is None else factors)
        return vectors


@compiled_step
def _as_integer(whole: float) -> int:
    """Of a whole number below 2^52. Unlike a cast, processors do this for many at once."""
    return signed(np.float64(whole + _UNITS).view(np.int64) - _UNITS_BITS)


@compiled_step
def _length(weights: Array, measure: int) -> Any:
    """A row's length, summed in two integer limbs so that the order of terms cannot matter."""
    bits, highest = weights.view(np.int64), 0  # Those of positive numbers order as the numbers do.
    for entry in range(len(bits)):
        highest = max(highest, bits[entry])
    if highest == 0:
        return 1.0
    largest, high, low = np.int64(highest).view(np.float64), 0, 0
    for entry in range(len(weights)):
        part = weights[entry] / largest
        part = (part if is_linear(measure) else part * part) * _LIMB
        whole = np.floor(part)
        high += _as_integer(whole)
        low += _as_integer(np.floor((part - whole) * 4 * _LIMB))
    total = (high + low / (4 * _LIMB)) / _LIMB
    return largest * (total if is_linear(measure) else np.sqrt(total))


@compiled
def _normalise(vectors: Vectors, factors: Array) -> None:
    """After the terms' factors, if there are any."""
    for row in range(len(vectors.sizes)):
        first, end = vectors.starts[row], vectors.starts[row + 1]
        terms, weights = vectors.terms[first:end], vectors.weights[first:end]
        for entry in range(len(weights) * (len(factors) > 0)):
            weights[entry] *= load_alone(factors, terms[entry])
        length, size = _length(weights, vectors.measure), 0
        for entry in range(len(weights)):
            weights[entry] /= length
        for entry in range(len(weights) * (size_part(vectors.measure, 1.0) > 0)):
            size += size_part(vectors.measure, weights[entry]) * (weights[entry] > 0)
        vectors.sizes[row] = size

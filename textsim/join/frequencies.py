"""Document frequencies over a whole corpus, a bucket of terms at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from textsim.arrays import narrowed, pack, places_by_bucket, to_arrow, to_numpy, unpack
from textsim.text.counts import TermCounts
from textsim.text.interning import hash_strings, intern_strings


def split_vocabulary(counts: TermCounts, buckets: int) -> Iterator[tuple[int, bytes]]:
    """Each bucket's share of a chunk's terms, with their places and their frequencies in it."""
    frequencies = narrowed(counts.own_frequencies())
    for bucket, places in places_by_bucket(hash_strings(counts.vocabulary), buckets):
        terms = counts.vocabulary.take(to_arrow(places)).cast(pa.string())
        yield bucket, pack({"places": places, "terms": terms, "frequencies": frequencies[places]})


def total_frequencies(shares: Sequence[pa.Buffer]) -> Iterator[bytes]:
    """For each share of one bucket, a piece with its terms' frequencies over all the shares."""
    parts = [unpack(share) for share in shares]
    numbers, _ = intern_strings(pa.concat_arrays([part["terms"] for part in parts]))
    own = np.concatenate([to_numpy(part["frequencies"]) for part in parts])
    totals = np.bincount(numbers, own).astype(np.int64)[numbers]
    ends = np.cumsum([len(part["terms"]) for part in parts])
    for part, frequencies in zip(parts, np.split(totals, ends[:-1]), strict=True):
        yield pack({"places": part["places"], "frequencies": narrowed(frequencies)}, compress=True)


def attach_frequencies(counts: TermCounts, pieces: Sequence[bytes]) -> TermCounts:
    frequencies = np.zeros(len(counts.vocabulary), np.int64)
    for piece in map(unpack, pieces):
        frequencies[to_numpy(piece["places"])] = to_numpy(piece["frequencies"])
    return counts.with_frequencies(frequencies)

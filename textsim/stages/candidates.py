"""Find the documents that have too many shingles of their own to reach a Jaccard threshold.

Equal shingles have equal hashes, so a hash that the corpus has once is a shingle that no other
document has. With u of those among its n shingles, a document scores at most (n - u) / n with
any other. A collision can only keep a document in the join, which compares the terms themselves.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from textsim.arrays import Array, narrowed, spans_of
from textsim.compiled import compiled, signed
from textsim.model.chunks import Chunk, Counted
from textsim.model.tables import packed_table
from textsim.text.counts import TermCounts
from textsim.text.ngrams import hashed_ngrams, ngram_counts
from textsim.text.words import Words

_ROUNDING = 1e-9  # more than a score is rounded up by


class Shingles(NamedTuple):
    bucket: int
    keys: Array  # a hash in the high bits, and in the low ones its document's place in the corpus


class Unshared(NamedTuple):
    task: int
    places: Array
    counts: Array


SHINGLES, UNSHARED = packed_table(Shingles), packed_table(Unshared)


@compiled
def _keep_keys(hashes: Array, sizes: Array, limit: np.uint64, first: int, nobody: np.uint64) -> int:
    """Turn the hashes up to the limit into keys, at the front, and count them."""
    kept, start = np.uint64(0), 0
    for document, size in enumerate(sizes):
        for own in hashes[start : start + size]:
            hashes[kept] = own & ~nobody | np.uint64(first + document)
            kept += np.uint64(own <= limit)
        start += size
    return signed(kept)


@compiled
def _merge_repeats(keys: Array, nobody: np.uint64) -> int:
    """A repeated hash stays once, as nobody's, so that a common one does not flood its bucket."""
    last = np.uint64(0)
    for key in keys[1:]:
        is_new = key ^ keys[last] > nobody
        last += np.uint64(is_new)
        keys[last] = key if is_new else key | nobody
    return min(signed(last) + 1, len(keys))


def _words(counts: TermCounts) -> Words:
    return Words(counts.starts, counts.terms, counts.vocabulary)


@dataclass(frozen=True)
class Sieve:
    """A shingle is so many entries of a chunk in a row."""

    size: int
    threshold: float
    share: float  # of all hashes, that it looks at. Any share is exact, since u can only fall.
    first_places: Mapping[int, int]  # by chunk
    task_places: Sequence[int]  # the first of each task, and last the number of documents
    buckets: int

    @property
    def _nobody(self) -> np.uint64:
        """All the bits of a place."""
        return np.uint64((1 << self.task_places[-1].bit_length()) - 1)

    def _once_each(self, keys: Array) -> Array:
        keys.sort()
        return keys[: _merge_repeats(keys, self._nobody)]

    def by_hash(self, _task: int, chunks: Iterable[Counted]) -> Iterator[Shingles]:
        limit = min(int(self.share * 2**64), 2**64 - 1)
        edges = np.arange(1, self.buckets, dtype=np.uint64) * np.uint64(limit // self.buckets)
        for number, _, counts in chunks:
            sizes, keys = hashed_ngrams(_words(counts), self.size)
            first = self.first_places[number]
            keys = self._once_each(
                keys[: _keep_keys(keys, sizes, np.uint64(limit), first, self._nobody)]
            )
            parts = np.split(keys, np.searchsorted(keys, edges & ~self._nobody))
            yield from (Shingles(bucket, own) for bucket, own in enumerate(parts) if len(own))

    def unshared(self, _bucket: int, parts: Iterable[Shingles]) -> Iterator[Unshared]:
        owners = self._once_each(np.concatenate([part.keys for part in parts]))
        owners &= self._nobody
        counts = np.bincount(owners.view(np.int64))
        for task, (first, end) in enumerate(pairwise(self.task_places)):
            if len(places := np.flatnonzero(own := counts[first:end])):
                yield Unshared(task, narrowed(places), narrowed(own[places]))

    def sifted(
        self, task: int, chunks: Iterable[Chunk], found: Iterable[Unshared]
    ) -> Iterator[Chunk]:
        """The documents that may pass."""
        first, end = self.task_places[task : task + 2]
        unshared = np.zeros(end - first, np.int64)
        for part in found:
            unshared[part.places] += part.counts
        for chunk in chunks:
            sizes = ngram_counts(chunk.counts.starts, self.size)
            own = unshared[self.first_places[chunk.number] - first :][: len(sizes)]
            if len(rows := np.flatnonzero(own < sizes * (1 - self.threshold + _ROUNDING))):
                yield _with_positions(chunk.take(rows))


def _with_positions(chunk: Chunk) -> Chunk:
    """In place of counts, so that only the same words in the same order pass for exact copies."""
    sizes = np.diff(chunk.counts.starts)
    positions = spans_of(np.ones_like(sizes), sizes)
    return replace(chunk, counts=replace(chunk.counts, counts=positions))

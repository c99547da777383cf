"""Bags of terms for a run of documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import (
    Array,
    narrowed,
    offsets_of,
    read_only,
    spans_of,
    strings_of,
    to_arrow,
    to_numpy,
)
from textsim.compiled import compiled
from textsim.text.interning import intern_strings

_SLICE_ENTRIES = 1 << 16


@compiled
def _count(terms: Array, frequencies: Array) -> None:
    for term in terms:
        frequencies[term] += 1


@compiled
def _look_up(terms: Array, numbers: Array, found: Array) -> None:
    for entry in range(len(terms)):
        found[entry] = numbers[terms[entry]]


@compiled
def _copy_spans(source: Array, starts: Array, offsets: Array, target: Array) -> None:
    for span in range(len(starts)):
        own, copy = source[starts[span] :], target[offsets[span] : offsets[span + 1]]
        for byte in range(len(copy)):
            copy[byte] = own[byte]


def rows_of(entries: Array, starts: Array, rows: Array) -> Array:
    """The entries of some rows, where row r has those from `starts[r]` to `starts[r + 1]`."""
    offsets, width = offsets_of(np.diff(starts)[rows]), entries.itemsize
    source, taken = read_only(entries.view(np.uint8)), np.empty(offsets[-1], entries.dtype)
    _copy_spans(source, starts[rows] * width, offsets * width, taken.view(np.uint8))
    return taken


def _renumbered(parts: Sequence[Array], numbers: Sequence[Array]) -> Array:
    """Of uint32, one part after another. NumPy would widen every index first."""
    ends = np.cumsum([len(part) for part in parts])
    whole = np.empty(ends[-1], np.uint32)
    for terms, own, found in zip(parts, numbers, np.split(whole, ends[:-1]), strict=True):
        _look_up(read_only(terms), own, found)
    return whole


@dataclass(frozen=True)
class TermCounts:
    """Document d has `terms[starts[d]:starts[d + 1]]`, which index its own `vocabulary`.

    No numbering of terms spans the corpus, so no process ever holds the whole vocabulary.
    """

    starts: Array  # int64
    terms: Array  # uint32
    counts: Array  # unsigned, or the weights of a user's own vectors
    vocabulary: pa.Array
    frequencies: Array | None = None  # by term: its documents in the whole corpus
    groups: pa.Array | None = None  # by document: with --within, the values that it must share

    def __len__(self) -> int:
        return len(self.starts) - 1

    def lengths(self) -> Array:
        """Each document's occurrences of terms."""
        return np.diff(offsets_of(self.counts)[self.starts])

    def own_frequencies(self) -> Array:
        _count(read_only(self.terms), frequencies := np.zeros(len(self.vocabulary), np.int64))
        return frequencies

    def take(self, documents: Array) -> TermCounts:
        """Some of the documents, with only the vocabulary that they use."""
        sizes = np.diff(self.starts)[documents]
        terms = rows_of(self.terms, self.starts, documents)
        _count(read_only(terms), frequencies := np.zeros(len(self.vocabulary), np.int64))
        used = np.flatnonzero(is_used := frequencies > 0)
        return TermCounts(
            offsets_of(sizes),
            _renumbered([terms], [np.cumsum(is_used, dtype=np.uint32) - np.uint32(1)]),
            rows_of(self.counts, self.starts, documents),
            self.vocabulary.take(to_arrow(used)),
            None if self.frequencies is None else self.frequencies[used],
            None if self.groups is None else self.groups.take(to_arrow(documents)),
        )

    def kept_apart(self) -> TermCounts:
        """Each group gets terms of its own, so it shares none with another. A null gets none."""
        if self.groups is None:
            return self
        groups, sizes = self.groups.dictionary_encode(), np.diff(self.starts)
        rows = np.flatnonzero(has_group := to_numpy(groups.is_valid()))
        entries = spans_of(self.starts[rows], sizes[rows])
        owners = np.repeat(to_numpy(groups.indices.drop_null()).astype(np.int64), sizes[rows])
        pairs = to_arrow(owners << 32 | self.terms[entries]).dictionary_encode()
        owners, terms = np.divmod(to_numpy(pairs.dictionary), 1 << 32)
        parts = groups.dictionary.take(to_arrow(owners)), self.vocabulary.take(to_arrow(terms))
        return TermCounts(
            offsets_of(sizes * has_group),
            to_numpy(pairs.indices).astype(np.uint32),
            self.counts[entries],
            pc.binary_join_element_wise(*parts, strings_of([""])[0]),
            None if self.frequencies is None else self.frequencies[terms],
        )

    def slices(self) -> Iterator[TermCounts]:
        """Views of consecutive documents, small enough for work on one to stay in the cache."""
        cuts = np.searchsorted(self.starts, np.arange(0, len(self.terms), _SLICE_ENTRIES))
        for first, end in pairwise(sorted({0, *cuts.tolist(), len(self)})):
            starts = self.starts[first : end + 1]
            entries = slice(starts[0], starts[-1])
            yield replace(
                self,
                starts=starts - starts[0],
                terms=self.terms[entries],
                counts=self.counts[entries],
            )

    def with_frequencies(self, frequencies: Array | None) -> TermCounts:
        return replace(self, frequencies=frequencies)

    def columns(self) -> dict[str, Array | pa.Array]:
        columns = {
            "starts": self.starts,
            "terms": narrowed(self.terms),
            "counts": narrowed(self.counts),
            "vocabulary": self.vocabulary.cast(pa.string()),
        }
        if self.frequencies is not None:
            columns["frequencies"] = narrowed(self.frequencies)
        return columns if self.groups is None else columns | {"groups": self.groups}

    @classmethod
    def from_columns(cls, columns: dict[str, pa.Array]) -> TermCounts:
        return cls(
            to_numpy(columns["starts"]),
            to_numpy(columns["terms"]).astype(np.uint32, copy=False),
            to_numpy(columns["counts"]),
            columns["vocabulary"].cast(pa.large_string()),
            to_numpy(columns["frequencies"]) if "frequencies" in columns else None,
            columns.get("groups"),
        )


def concatenate_counts(parts: Sequence[TermCounts]) -> TermCounts:
    if len(parts) == 1:
        return parts[0]
    numbers, vocabulary = intern_strings(pa.concat_arrays([part.vocabulary for part in parts]))
    part_numbers = np.split(numbers, np.cumsum([len(part.vocabulary) for part in parts])[:-1])
    known = [part.frequencies for part in parts if part.frequencies is not None]
    frequencies = None
    if known:
        frequencies = np.zeros(len(vocabulary), np.int64)
        frequencies[numbers] = np.concatenate(known)
    return TermCounts(
        offsets_of(np.concatenate([np.diff(part.starts) for part in parts])),
        _renumbered([part.terms for part in parts], part_numbers),
        np.concatenate([part.counts for part in parts]),
        vocabulary,
        frequencies,
        None if parts[0].groups is None else pa.concat_arrays([part.groups for part in parts]),
    )

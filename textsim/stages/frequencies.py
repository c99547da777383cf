"""Document frequencies over a whole corpus, a bucket of terms at a time."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textsim.arrays import Array, narrowed, pack, places_by_bucket, to_arrow
from textsim.kernel.weights import Weighting
from textsim.model.chunks import Counted, Frequencies, with_frequencies
from textsim.model.tables import Table, packed_table, row_table
from textsim.settings import Settings
from textsim.text.interning import hash_strings, intern_strings


class Terms(NamedTuple):
    """The terms of a chunk that fall in one bucket."""

    bucket: int
    chunk: int
    places: Array  # in the chunk's vocabulary
    terms: pa.Array
    frequencies: Array


class Totals(NamedTuple):
    """The same terms' frequencies in the whole corpus, on their way to the task for their chunk."""

    task: int
    chunk: int
    places: Array
    frequencies: Array


class TermRows(NamedTuple):
    ids: pa.Array
    terms: pa.Array
    counts: pa.Array
    weights: pa.Array


TERMS, TOTALS = packed_table(Terms), packed_table(Totals)


def term_table(id_type: pa.DataType, settings: Settings) -> Table[TermRows, int]:
    count = pa.float64() if settings.vector_column else pa.int64()
    return row_table(TermRows, id=id_type, term=pa.string(), count=count, weight=pa.float64())


def by_term(buckets: int, _task: int, chunks: Iterable[Counted]) -> Iterator[Terms]:
    for number, _, counts in chunks:
        frequencies = narrowed(counts.own_frequencies())
        shares = list(places_by_bucket(hash_strings(counts.vocabulary), buckets))
        for bucket, places in shares or [(0, np.arange(0, dtype=np.uint8))]:
            terms = counts.vocabulary.take(to_arrow(places)).cast(pa.string())
            yield Terms(bucket, number, places, terms, frequencies[places])


def totals(task_of: dict[int, int], _bucket: int, *sides: Iterable[Terms]) -> Iterator[Totals]:
    parts = [part for side in sides for part in side]
    numbers, _ = intern_strings(pa.concat_arrays([part.terms for part in parts]))
    own = np.concatenate([part.frequencies for part in parts])
    whole = np.bincount(numbers, own).astype(np.int64)[numbers]
    ends = np.cumsum([len(part.terms) for part in parts])
    for part, frequencies in zip(parts, np.split(whole, ends[:-1]), strict=True):
        yield Totals(task_of[part.chunk], part.chunk, part.places, narrowed(frequencies))


def by_chunk(_task: int, parts: Iterable[Totals]) -> Iterator[Frequencies]:
    for chunk, own in groupby(sorted(parts, key=lambda part: part.chunk), lambda part: part.chunk):
        pieces = ({"places": part.places, "frequencies": part.frequencies} for part in own)
        yield Frequencies(chunk, [pack(piece, "zstd") for piece in pieces])


def term_rows(
    weighting: Weighting, _task: int, chunks: Iterable[Counted], known: Iterable[Frequencies]
) -> Iterator[TermRows]:
    for _, ids, counts in with_frequencies(chunks, known):
        weights = weighting.weigh(counts).weights
        kept = np.flatnonzero(weights)
        documents = np.repeat(np.arange(len(counts)), np.diff(counts.starts))
        yield TermRows(
            ids.take(to_arrow(documents[kept])),
            counts.vocabulary.take(to_arrow(counts.terms[kept])),
            to_arrow(counts.counts[kept]),
            to_arrow(weights[kept]),
        )

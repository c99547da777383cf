"""Carry an earlier run's term counts over, less the documents that changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import BooleanType

from textsim import frames
from textsim.arrays import to_numpy
from textsim.join.chunks import CHUNK_DOCUMENTS, Chunk, rows_of
from textsim.pipeline.counting import chunk_schema

# Chunks under this size are merged, so that a store does not crumble from night to night.
_SMALL_CHUNK_ENTRIES = 120_000


@dataclass(frozen=True)
class _Carry:
    dropped: pa.Array
    searched: pa.Array
    most_documents: int

    def _parts(self, row: dict[str, Any]) -> Iterator[tuple[bool, Chunk]]:
        chunk, ids = Chunk.from_row(row), row["ids"].values
        is_dropped, is_searched = (
            to_numpy(pc.is_in(ids, listed.cast(ids.type)))
            for listed in (self.dropped, self.searched)
        )
        for is_fresh, is_taken in (
            ("pieces" in row, ~is_dropped & ~is_searched),
            (True, is_searched),
        ):
            documents = np.flatnonzero(is_taken)
            for start in range(0, len(documents), self.most_documents):
                yield is_fresh, chunk.take(documents[start : start + self.most_documents])

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[dict[str, Any]]:
        waiting: dict[bool, list[tuple[int, Chunk]]] = {True: [], False: []}

        def flush(is_fresh: bool) -> Iterator[dict[str, Any]]:
            if parts := waiting[is_fresh]:
                sources, chunks = zip(*parts, strict=True)
                origin = {"is_fresh": [is_fresh], "sources": [sorted(set(sources))]}
                yield Chunk.concatenate(chunks).to_row() | origin
                parts.clear()

        for row in rows_of(batches):
            for is_fresh, chunk in self._parts(row):
                held = [other.counts for _, other in waiting[is_fresh]]
                entries = sum(len(counts.terms) for counts in held)
                is_small = min(entries, len(chunk.counts.terms)) < _SMALL_CHUNK_ENTRIES
                fits = sum(map(len, held)) + len(chunk.counts) <= self.most_documents
                if not (is_small and fits and entries < 4 * _SMALL_CHUNK_ENTRIES):
                    yield from flush(is_fresh)
                waiting[is_fresh].append((row["chunk"].as_py(), chunk))
        yield from flush(True)
        yield from flush(False)


def carry_chunks(
    chunks: DataFrame, dropped: pa.Array, searched: pa.Array, most_documents: int
) -> DataFrame:
    """The `searched` documents are put in fresh chunks, to be joined with all.

    Chunks that come with frequency pieces keep those frequencies, and are all fresh.
    """
    schema = chunk_schema(chunks.schema["ids"].dataType.elementType).add("is_fresh", BooleanType())  # type: ignore[attr-defined]
    carry = _Carry(dropped, searched, min(most_documents, CHUNK_DOCUMENTS))
    return frames.map_batches(chunks, carry, schema)

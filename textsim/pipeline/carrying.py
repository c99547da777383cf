"""Carry an earlier run's term counts over, less the documents that changed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from textsim import frames
from textsim.arrays import is_among
from textsim.join.chunks import CHUNK_DOCUMENTS, Chunk, rows_of
from textsim.pipeline.counting import chunk_schema

# Chunks under this size are merged, so that a store does not crumble from night to night.
_SMALL_CHUNK_ENTRIES = 120_000


class Carried(NamedTuple):
    chunk: Chunk
    sources: list[int]  # the earlier run's chunks that it came from

    def to_row(self) -> dict[str, Any]:
        return self.chunk.to_row() | {"sources": [self.sources]}


@dataclass(frozen=True)
class Carry:
    """Takes all documents but the `listed`, or with `only_listed` just those."""

    listed: pa.Array
    most_documents: int
    only_listed: bool = False

    @property
    def _limit(self) -> int:
        return min(self.most_documents, CHUNK_DOCUMENTS)

    def _parts(self, row: dict[str, Any]) -> Iterator[Carried]:
        is_listed = is_among(row["ids"].values, self.listed)
        if len(documents := np.flatnonzero(is_listed == self.only_listed)):
            chunk = Chunk.from_row(row)
            for start in range(0, len(documents), self._limit):
                part = chunk.take(documents[start : start + self._limit])
                yield Carried(part, [row["chunk"].as_py()])

    def _may_join(self, waiting: list[Carried], part: Carried) -> bool:
        held, counts = [other.chunk.counts for other in waiting], part.chunk.counts
        entries = sum(len(other.terms) for other in held)
        is_small = min(entries, len(counts.terms)) < _SMALL_CHUNK_ENTRIES
        fits = sum(map(len, held)) + len(counts) <= self._limit
        return is_small and fits and entries < 4 * _SMALL_CHUNK_ENTRIES

    def chunks(self, rows: Iterable[dict[str, Any]]) -> Iterator[Carried]:
        waiting: list[Carried] = []
        for part in (part for row in rows for part in self._parts(row)):
            if waiting and not self._may_join(waiting, part):
                yield _merged(waiting)
                waiting = []
            waiting.append(part)
        if waiting:
            yield _merged(waiting)

    def _rows(self, batches: frames.Batches) -> Iterator[dict[str, Any]]:
        return (carried.to_row() for carried in self.chunks(rows_of(batches)))

    def frame(self, chunks: DataFrame, is_fresh: bool) -> DataFrame:
        """Chunks that come with frequency pieces keep those frequencies."""
        schema = chunk_schema(chunks.schema["ids"].dataType.elementType)  # type: ignore[attr-defined]
        carried = frames.map_batches(chunks, self._rows, schema)
        return carried.withColumn("is_fresh", F.lit(is_fresh))


def _merged(parts: list[Carried]) -> Carried:
    sources = {source for part in parts for source in part.sources}
    return Carried(Chunk.concatenate([part.chunk for part in parts]), sorted(sources))

"""The term counts that a result keeps, read a chunk at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import Array, is_among, places_in, to_numpy, unpack
from textsim.join.chunks import counts_in, rows_of
from textsim.results.reading import parquet_files
from textsim.storage import Location
from textsim.text.counts import TermCounts, concatenate_counts


class Place(NamedTuple):
    file: Location
    group: int
    row: int

    def read(self, columns: Sequence[str]) -> pa.Table:
        (group,) = (file.read_row_group(self.group, columns) for file in parquet_files([self.file]))
        return group.slice(self.row, 1)


def chunk_places(files: Sequence[Location]) -> dict[int, Place]:
    """Of files with a row for each chunk."""
    return {
        chunk: Place(file, group, row)
        for file, table in zip(files, parquet_files(files), strict=True)
        for group in range(table.num_row_groups)
        for row, chunk in enumerate(table.read_row_group(group, ["chunk"])["chunk"].to_pylist())
    }


class StoredVectors:
    def __init__(self, files: Sequence[Location], frequency_files: Sequence[Location]) -> None:
        self._files, self._frequency_files = files, frequency_files

    def rows(self, holding: pa.Array | None = None) -> Iterator[dict[str, Any]]:
        """Chunk rows: all, or those that hold one of some ids."""
        places = chunk_places(self._frequency_files)
        for table in parquet_files(self._files):
            for group in range(table.num_row_groups):
                if holding is not None:
                    ids = pc.list_flatten(table.read_row_group(group, ["ids"])["ids"])
                    if not is_among(ids.combine_chunks(), holding).any():
                        continue
                batches = table.read_row_group(group, ["chunk", "ids", "counts"]).to_batches()
                for row in rows_of(batches):
                    if not row["counts"].is_valid:
                        continue
                    if self._frequency_files:
                        row["pieces"] = _pieces(places.get(row["chunk"].as_py()))
                    yield row

    def counts_of(self, ids: pa.Array) -> TermCounts:
        """Of one or more documents, in the order given."""
        parts, found = [], []
        for row in self.rows(ids):
            places = np.flatnonzero(is_among(row["ids"].values, ids))
            parts.append(counts_in(row).take(places))
            found.append(row["ids"].values.take(places).cast(ids.type))
        return concatenate_counts(parts).take(to_numpy(places_in(ids, pa.concat_arrays(found))))

    def look_up_frequencies(self, terms: pa.Array, frequencies: Array) -> None:
        """Fill in those that are still 0, as far as this corpus has the terms."""
        for row in self.rows():
            if frequencies.all():
                return
            missing = np.flatnonzero(frequencies == 0)
            vocabulary = unpack(row["counts"].as_buffer(), only="vocabulary")["vocabulary"]
            places = pc.index_in(vocabulary, terms.take(missing).cast(vocabulary.type))
            if places.null_count < len(places):
                known = counts_in(row).frequencies
                assert known is not None
                frequencies[missing[to_numpy(places.drop_null())]] = known[
                    to_numpy(places.is_valid())
                ]


def _pieces(place: Place | None) -> pa.Scalar:
    return pa.scalar(None) if place is None else place.read(["pieces"])["pieces"][0]

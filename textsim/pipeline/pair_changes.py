"""Which pairs differ between two runs.

Tasks get the files of pairs whole and decode them with Arrow, as Spark is slow by the row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import (
    BinaryType,
    BooleanType,
    DoubleType,
    IntegerType,
    StringType,
)

from textsim import frames
from textsim.arrays import Array, narrowed, pack, to_arrow, to_numpy, unpack
from textsim.join.chunks import rows_of
from textsim.pipeline.changes import comparable_type, tallies
from textsim.pipeline.stash import PLAIN_ROWS, Kept, Stash, Step
from textsim.storage import Location
from textsim.text.interning import hash_strings

PAIR_CHANGES = ("new", "gone", "rescored")
_PAIRS_PER_TASK = 3_000_000
_PAIRS_PER_BATCH = 1 << 20
_COLUMNS = ("id_a", "id_b", "score")


class StoredPairs(NamedTuple):
    files: Sequence[Location]
    rows: int


def _hashes(ids: pa.Array) -> Array:
    if pa.types.is_integer(ids.type):
        return to_numpy(ids).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
    is_bytes = "binary" in str(ids.type)
    text = ids.cast(pa.large_binary()).view(pa.large_string()) if is_bytes else ids
    return hash_strings(text).astype(np.uint64)


@dataclass(frozen=True)
class _Comparison:
    id_types: Sequence[pa.DataType]
    buckets: int
    least: float

    def split(self, batches: frames.Batches) -> Iterator[dict[str, Any]]:
        """Each file's pairs by bucket, which both ids decide, as one may have very many pairs."""
        for row in rows_of(batches):
            file = pq.ParquetFile(pa.BufferReader(row["content"].as_buffer()))
            names = file.schema_arrow.names[:3]
            for batch in file.iter_batches(_PAIRS_PER_BATCH, columns=names, use_threads=False):
                first, second = (batch[n].cast(kind) for n, kind in enumerate(self.id_types))
                bucket_of = narrowed((_hashes(first) * 3 + _hashes(second)) % self.buckets)
                order = np.argsort(bucket_of, kind="stable")
                for rows in np.split(order, np.flatnonzero(np.diff(bucket_of[order])) + 1):
                    piece = (column.take(to_arrow(rows)) for column in (first, second, batch[2]))
                    yield {
                        "bucket": [int(bucket_of[rows[0]])],
                        "is_new": [row["is_new"].as_py()],
                        "piece": [pack(dict(zip(_COLUMNS, piece, strict=True)))],
                    }

    def compare(self, batches: frames.Batches) -> Iterator[dict[str, Any]]:
        pieces: tuple[list[pa.Table], ...] = [], []
        for row in rows_of(batches):
            pieces[row["is_new"].as_py()].append(pa.table(unpack(row["piece"].as_buffer())))
        if not any(pieces):
            return
        both = pa.concat_tables(pieces[0] + pieces[1]).combine_chunks().to_batches()[0]
        first, second = (to_numpy(both[n].dictionary_encode().indices) for n in range(2))
        keys, olds = to_arrow(first.astype(np.int64) << 32 | second), sum(map(len, pieces[0]))
        places = pc.index_in(keys[olds:], keys[:olds])
        old = both[:olds].rename_columns({"score": "old"})
        new = (
            both[olds:]
            .rename_columns({"score": "new"})
            .append_column("old", old["old"].take(places))
        )
        is_gone = np.ones(olds, np.bool_)
        is_gone[to_numpy(places.drop_null())] = False
        moved = pc.abs(pc.subtract(new["new"], new["old"]))
        changed = (
            new.filter(places.is_null()),
            old.take(to_arrow(np.flatnonzero(is_gone))),
            new.filter(pc.greater(moved, max(self.least - 1e-13, 0))),  # Scores have 12 decimals.
        )
        for change, rows in zip(PAIR_CHANGES, changed, strict=True):
            columns = dict(zip(rows.schema.names, rows.columns, strict=True))
            yield columns | {"change": pa.repeat(change, len(rows))}


def _contents(spark: SparkSession, pairs: StoredPairs, is_new: bool) -> DataFrame:
    files = frames.file_reader(spark).format("binaryFile").load([f.uri for f in pairs.files])
    return files.select("content", F.lit(is_new).alias("is_new"))


def keep_pair_changes(stash: Stash, old: StoredPairs, new: StoredPairs, least: float) -> Kept:
    def build() -> DataFrame:
        before, after = (frames.stored_schema(pairs.files) for pairs in (old, new))
        ids = {n: comparable_type(before[n].dataType, after[n].dataType) for n in _COLUMNS[:2]}
        schema = frames.schema_of(**ids, change=StringType(), old=DoubleType(), new=DoubleType())
        if old is new:
            return frames.no_rows(stash.spark, schema)
        rows = old.rows + new.rows
        buckets = max(-(-rows // _PAIRS_PER_TASK), min(stash.cores, rows // 200_000 + 1))
        task = _Comparison(frames.arrow_schema(stash.spark, schema).types[:2], buckets, least)
        pieces = frames.map_batches(
            _contents(stash.spark, old, False).union(_contents(stash.spark, new, True)),
            task.split,
            frames.schema_of(bucket=IntegerType(), is_new=BooleanType(), piece=BinaryType()),
        )
        by_bucket = pieces.repartitionById(buckets, F.col("bucket"))
        return frames.map_batches(by_bucket, task.compare, schema)

    step = Step("changed_pairs", "Comparing pairs")
    return stash.keep(step, build, tallies(PAIR_CHANGES), PLAIN_ROWS)

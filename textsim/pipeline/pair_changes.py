"""Which pairs differ between two runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F
from pyspark.sql.types import (
    BinaryType,
    BooleanType,
    DataType,
    DoubleType,
    IntegerType,
    StringType,
)

from textsim import frames
from textsim.arrays import Array, pack, places_by_bucket, to_arrow, to_numpy, unpack
from textsim.join import schedule
from textsim.join.chunks import rows_of
from textsim.pipeline.arrow_parquet import Table, Tables
from textsim.pipeline.changes import comparable_type, tallies
from textsim.pipeline.stash import FolderStash, Kept, Step
from textsim.pipeline.stored_pairs import StoredPairs, pairs_in
from textsim.text.interning import hash_strings

PAIR_CHANGES = ("new", "gone", "rescored")
_COLUMNS = ("id_a", "id_b", "score")
_PIECES = frames.schema_of(bucket=IntegerType(), is_new=BooleanType(), piece=BinaryType())


def changes_table(first: DataType, second: DataType) -> Table:
    """`changes/pairs`, for these types of id."""
    schema = frames.schema_of(
        id_a=first, id_b=second, change=StringType(), old=DoubleType(), new=DoubleType()
    )
    return Table(schema, partial(tallies, PAIR_CHANGES))


def changed_pairs(
    before: Sequence[pa.Table], after: Sequence[pa.Table], least: float
) -> Iterator[dict[str, Any]]:
    """The tables have id_a, id_b and score."""
    olds, parts = sum(map(len, before)), [part for part in (*before, *after) if len(part)]
    if not parts:
        return
    schema = parts[-1].schema  # Two nights' timestamps may differ in their zone.
    both = pa.concat_batches([rows for part in parts for rows in part.cast(schema).to_batches()])
    first, second = (to_numpy(both[n].dictionary_encode().indices) for n in range(2))
    keys = to_arrow(first.astype(np.int64) << 32 | second)
    places = pc.index_in(keys[olds:], keys[:olds])
    old = both[:olds].rename_columns({"score": "old"})
    new = both[olds:].rename_columns({"score": "new"}).append_column("old", old["old"].take(places))
    is_gone = np.ones(olds, np.bool_)
    is_gone[to_numpy(places.drop_null())] = False
    moved = pc.abs(pc.subtract(new["new"], new["old"]))
    changed = (
        new.filter(places.is_null()),
        old.take(to_arrow(np.flatnonzero(is_gone))),
        new.filter(pc.greater(moved, max(least - 1e-13, 0))),  # Scores have 12 decimals.
    )
    for change, rows in zip(PAIR_CHANGES, changed, strict=True):
        yield frames.columns_of(rows) | {"change": pa.repeat(change, len(rows))}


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
            for batch in pairs_in(row):
                first, second = (batch[n].cast(kind) for n, kind in enumerate(self.id_types))
                hashes = _hashes(first) * 3 + _hashes(second)
                for bucket, rows in places_by_bucket(hashes, self.buckets):
                    piece = (column.take(to_arrow(rows)) for column in (first, second, batch[2]))
                    yield {
                        "bucket": [bucket],
                        "is_new": [row["is_new"].as_py()],
                        "piece": [pack(dict(zip(_COLUMNS, piece, strict=True)))],
                    }

    def compare(self, batches: frames.Batches) -> Iterator[dict[str, Any]]:
        pieces: tuple[list[pa.Table], ...] = [], []
        for row in rows_of(batches):
            pieces[row["is_new"].as_py()].append(pa.table(unpack(row["piece"].as_buffer())))
        yield from changed_pairs(pieces[0], pieces[1], self.least)


def keep_pair_changes(stash: FolderStash, old: StoredPairs, new: StoredPairs, least: float) -> Kept:
    """No rows if `old` is `new`. One of the two may have no files."""

    def build() -> Tables:
        nights = [pairs for pairs in (old, new) if pairs.files]
        before, after = (frames.stored_schema(nights[end].files) for end in (0, -1))
        schema, totals = changes_table(
            *(comparable_type(before[n].dataType, after[n].dataType) for n in _COLUMNS[:2])
        )
        rows = old.rows + new.rows
        buckets = schedule.bucket_count(rows, stash.cores)
        task = _Comparison(frames.arrow_schema(stash.spark, schema).types[:2], buckets, least)
        if old is new:
            pieces = frames.no_rows(stash.spark, _PIECES)
        else:
            files = frames.union_of(
                [
                    pairs.contents(stash.spark).withColumn("is_new", F.lit(pairs is new))
                    for pairs in nights
                ]
            )
            pieces = frames.map_batches(files, task.split, _PIECES)
            pieces = pieces.repartitionById(buckets, F.col("bucket"))
        return Tables.of("changes", frames.Mapped(pieces, task.compare, schema), totals)

    return stash.keep_tables(Step("changed_pairs", "Comparing pairs"), build)["changes"]

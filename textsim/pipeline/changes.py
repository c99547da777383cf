"""Which documents differ between two runs, by their content."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType, StructType

from textsim import frames
from textsim.pipeline.counting import DOCUMENTS_PER_TASK, by_id, refuse_repeated
from textsim.pipeline.stash import Kept
from textsim.results import reading
from textsim.storage import Location, are_on_disk

DOCUMENT_CHANGES = ("added", "edited", "deleted")
_LISTS, _LISTING = ("ids", "titles", "digests"), ("id", "title", "digest")


def listed_documents(chunks: DataFrame) -> DataFrame:
    return chunks.select(F.inline(F.arrays_zip(*_LISTS)).alias(*_LISTING))


def comparable_type(old: DataType, new: DataType) -> DataType:
    """Ids whose type has changed are compared as strings."""
    return new if old == new else StringType()


def tallies(kinds: Sequence[str], changes: pa.RecordBatch) -> dict[str, int]:
    return {kind: pc.equal(changes["change"], kind).true_count for kind in kinds}


def tally(parts: Sequence[Kept], kinds: Sequence[str]) -> dict[str, int]:
    return {kind: sum(part.facts[kind] for part in parts) for kind in kinds}


def _differences(name: str, old: pa.RecordBatch, new: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    refuse_repeated(new["id"].sort(), name)
    old_digests = old["digest"].take(pc.index_in(new["id"], old["id"]))
    changed = (
        new.filter(old_digests.is_null()),
        new.filter(pc.not_equal(old_digests, new["digest"])),
        old.filter(pc.invert(pc.is_in(old["id"], new["id"]))),
    )
    for change, rows in zip(DOCUMENT_CHANGES, changed, strict=True):
        yield {"id": rows["id"], "title": rows["title"], "change": pa.repeat(change, len(rows))}


def _in_rows(name: str, batches: frames.Batches) -> Iterator[dict[str, Any]]:
    if parts := list(batches):
        both = pa.concat_batches(parts)
        is_new = both["is_new"]
        yield from _differences(name, both.filter(pc.invert(is_new)), both.filter(is_new))


def _in_files(
    name: str,
    vectors: Sequence[Location],
    records: Sequence[Location],
    listing: pa.Schema,
    _number: frames.Batches,
) -> Iterator[dict[str, Any]]:
    def gathered(parts: Iterable[Iterable[pa.ChunkedArray]]) -> pa.RecordBatch:
        tables = [pa.table(list(part), listing.names).cast(listing) for part in parts]
        columns = pa.concat_tables([listing.empty_table(), *tables]).columns
        return pa.record_batch([column.combine_chunks() for column in columns], listing)

    chunks = reading.row_groups(vectors, _LISTS)
    rows = reading.row_groups(records, [*listing.names, "skipped"])
    yield from _differences(
        name,
        gathered(map(pc.list_flatten, part.columns) for part in chunks),
        gathered(part.filter(part["skipped"].is_null()).columns[:-1] for part in rows),
    )


def _changes_schema(id_type: DataType) -> StructType:
    return frames.schema_of(id=id_type, title=StringType(), change=StringType())


def between_frames(old: DataFrame, new: DataFrame, documents: int, name: str) -> frames.Mapped:
    """Both have id, title, digest and up to `documents` rows. Refuses a repeated id in `new`."""
    kind = comparable_type(old.schema["id"].dataType, new.schema["id"].dataType)
    before, after = (
        rows.select(F.col("id").cast(kind), "title", "digest", F.lit(is_new).alias("is_new"))
        for rows, is_new in ((old, False), (new, True))
    )
    rows = by_id(before.union(after), documents)
    return frames.Mapped(rows, partial(_in_rows, name), _changes_schema(kind))


def since_vectors(
    vectors: Sequence[Location], documents: int, records: Kept, name: str
) -> frames.Mapped:
    """From an earlier run's vectors, of so many `documents`, to records with digests."""
    spark, documents = records.spark, max(documents, records.facts["rows"])
    if documents >= DOCUMENTS_PER_TASK or not are_on_disk([*vectors, *records.files]):
        old = listed_documents(frames.read_stored(spark, vectors))
        return between_frames(old, records.frame.where("skipped is null"), documents, name)
    # Spark would spend several times as long on handing the one task its rows.
    listing = frames.arrow_schema(spark, StructType([records.schema[n] for n in _LISTING]))
    task = partial(_in_files, name, vectors, records.files, listing)
    return frames.Mapped(
        frames.tasks(spark, 1), task, _changes_schema(records.schema["id"].dataType)
    )

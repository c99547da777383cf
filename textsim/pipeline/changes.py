"""Which documents differ between two runs, by their content."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType

from textsim import frames
from textsim.pipeline.arrow_parquet import Tables
from textsim.pipeline.counting import by_id, refuse_repeated, suffix
from textsim.pipeline.stash import FolderStash, Kept, Step

DOCUMENT_CHANGES = ("added", "edited", "deleted")


def listed_documents(chunks: DataFrame) -> DataFrame:
    lists = F.arrays_zip("ids", "titles", "digests")
    return chunks.select(F.inline(lists).alias("id", "title", "digest"))


def comparable_type(old: DataType, new: DataType) -> DataType:
    """Ids whose type has changed are compared as strings."""
    return new if old == new else StringType()


def tallies(kinds: Sequence[str], changes: pa.RecordBatch) -> dict[str, int]:
    return {kind: pc.equal(changes["change"], kind).true_count for kind in kinds}


def tally(parts: Sequence[Kept], kinds: Sequence[str]) -> dict[str, int]:
    return {kind: sum(part.facts[kind] for part in parts) for kind in kinds}


def _differences(name: str, batches: frames.Batches) -> Iterator[dict[str, Any]]:
    if not (parts := list(batches)):
        return
    both = pa.concat_batches(parts)
    old, new = both.filter(pc.invert(both["is_new"])), both.filter(both["is_new"])
    refuse_repeated(new["id"].sort(), name)
    old_digests = old["digest"].take(pc.index_in(new["id"], old["id"]))
    changed = (
        new.filter(old_digests.is_null()),
        new.filter(pc.not_equal(old_digests, new["digest"])),
        old.filter(pc.invert(pc.is_in(old["id"], new["id"]))),
    )
    for change, rows in zip(DOCUMENT_CHANGES, changed, strict=True):
        yield {"id": rows["id"], "title": rows["title"], "change": pa.repeat(change, len(rows))}


def keep_document_changes(
    stash: FolderStash, old: DataFrame, new: DataFrame, documents: int, side: int, name: str
) -> Kept:
    """Both have id, title, digest and up to `documents` rows. Refuses a repeated id in `new`."""

    def build() -> Tables:
        kind = comparable_type(old.schema["id"].dataType, new.schema["id"].dataType)
        before, after = (
            rows.select(F.col("id").cast(kind), "title", "digest", F.lit(is_new).alias("is_new"))
            for rows, is_new in ((old, False), (new, True))
        )
        schema = frames.schema_of(id=kind, title=StringType(), change=StringType())
        rows = frames.Mapped(
            by_id(before.union(after), documents), partial(_differences, name), schema
        )
        return Tables.of("changes", rows, partial(tallies, DOCUMENT_CHANGES))

    step = Step(f"changed_documents{suffix(side)}", "Finding changes")
    return stash.keep_tables(step, build)["changes"]

"""How tonight's job and corpus differ from last night's."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from textsim import frames
from textsim.errors import InputError
from textsim.pipeline import changes, counting
from textsim.pipeline.arrow_parquet import Tables
from textsim.pipeline.counting import Counted
from textsim.pipeline.earlier import Recall, drifted
from textsim.pipeline.job import Job
from textsim.pipeline.run import Run
from textsim.pipeline.stash import PLAIN_ROWS, Kept, Step
from textsim.pipeline.vectors import Corpora
from textsim.results import reading
from textsim.results.layout import FORMAT_VERSION
from textsim.settings import CUTS, SCORES, flag_of, option_names
from textsim.storage import Location
from textsim.views.result import Result

# The ids of changed documents pass through the driver to every task, so their number is bounded.
MOST_LISTED_IDS = 1_000_000
_MOST_BROADCAST_BYTES, _BYTES_PER_KEY = 100 << 20, 60
_RULE_NAMES = {"stop_words": "stop words", "synonyms": "synonyms", "version": "text rules"}


class TooManyIds(Exception):
    """Its text says what happened to the documents."""

    def __init__(self, event: str) -> None:
        super().__init__(f"over {MOST_LISTED_IDS:,} documents {event}")


def _changed_settings(job: Job, previous: Result) -> list[str]:
    names = [name for name in option_names(CUTS, SCORES) if name != "max_pairs"]
    # By their spelling, since --max-df 1 is a count and 1.0 a share.
    found = [
        flag_of(n)
        for n in names
        if repr(getattr(job.settings, n)) != repr(getattr(previous.settings, n))
    ]
    old_rules, new_rules = previous.rules.to_json(), job.rules.to_json()
    found += [_RULE_NAMES.get(n, flag_of(n)) for n in new_rules if old_rules[n] != new_rules[n]]
    found += ["--against"] * (previous.has_against != bool(job.settings.against))
    return found + ["the stored format"] * (previous.facts["format_version"] != FORMAT_VERSION)


def _ids_in(kept: Kept, event: str) -> pa.Array:
    """Less any whose `change` is that they were added."""
    if kept.facts["rows"] - kept.facts.get("added", 0) > MOST_LISTED_IDS:
        raise TooManyIds(event)
    tables = reading.row_groups(kept.files, ["id", "change"])
    if "change" in kept.schema.names:
        tables = (table.filter(pc.field("change") != "added") for table in tables)
    ids = reading.gathered(kept.files, tables)["id"].combine_chunks()
    return ids.cast(frames.arrow_schema(kept.spark, kept.schema).field("id").type)


def _broadcast_bytes(documents: Sequence[Location]) -> int:
    """Of the ids and their digests. Spark guesses too high, and would shuffle all the text."""
    footers = [file.metadata for file in reading.parquet_files(documents)]
    groups = [footer.row_group(n) for footer in footers for n in range(footer.num_row_groups)]
    return sum(g.column(0).total_uncompressed_size + _BYTES_PER_KEY * g.num_rows for g in groups)


class Differences:
    def __init__(self, run: Run, previous: Result | None) -> None:
        self.run, self.previous, self.stash = run, previous, run.stash
        self.settings, self.sides = run.job.settings, range(len(run.job.inputs))
        self.documents: dict[int, Kept] = {}  # `changes/documents` of each side that is read

    def old(self, folder: str, side: int = 0) -> DataFrame:
        assert self.previous is not None
        return frames.read_stored(self.run.spark, self.previous.files(folder, side))

    def reason_for_full_run(self) -> str | None:
        if self.previous is None:
            return "the store has no earlier run"
        changed = _changed_settings(self.run.job, self.previous)
        id_types = (
            (self.old("documents", s).dtypes[0], self.run.records(s).dtypes[0]) for s in self.sides
        )
        if not changed and any(old != new for old, new in id_types):
            changed = ["the type of the ids"]
        return f"changed since the last run: {', '.join(changed)}" if changed else None

    def _count_before(self, side: int) -> int:
        """0 where there is no earlier corpus."""
        counts = self.previous and self.previous.facts.get(f"counts{counting.suffix(side)}")
        return counts["kept"] if counts else 0

    def count(self, side: int) -> int:
        """Of tonight's documents, where there is an earlier corpus."""
        found = self.documents[side].facts
        return int(self._count_before(side) + found["added"] - found["deleted"])

    def compare(self, counted: Counted) -> None:
        """For a corpus that is counted in full. Without an earlier one, nothing has changed."""
        side, new = counted.side, changes.listed_documents(counted.chunks)
        if before := self._count_before(side):
            old = changes.listed_documents(self.old("vectors", side))
            documents = max(before, counted.total("documents"))
        else:
            old = new = new.limit(0)
            documents = 0
        name = self.run.input_name(side)
        self._keep(side, changes.between_frames(old, new, documents, name))

    def _keep(self, side: int, rows: frames.Mapped) -> None:
        ending, before = counting.suffix(side), self._count_before(side)
        tables = Tables.of("changes", rows, partial(changes.tallies, changes.DOCUMENT_CHANGES))
        step = Step(f"changed_documents{ending}", "Finding changes")
        found = self.stash.keep_tables(step, lambda: tables)["changes"]
        self.documents[side] = found
        self.run.folders[f"changes/documents{ending}"] = [found]
        now = self.count(side)
        if 2 * now < before and not self.settings.allow_shrink:
            raise InputError(
                f"{self.run.input_name(side)} has {now:,} documents, and the last run had "
                f"{before:,}. Check that the input is whole, or pass --allow-shrink."
            )

    def read(self, side: int) -> DataFrame:
        """Tonight's records, read in one pass, with the content only of those that differ."""
        assert self.previous is not None
        vectors, documents = (self.previous.files(name, side) for name in ("vectors", "documents"))

        def build() -> DataFrame:
            old = changes.listed_documents(self.old("vectors", side)).select(
                "id", F.col("digest").alias("old")
            )
            if _broadcast_bytes(documents) <= _MOST_BROADCAST_BYTES:
                old = F.broadcast(old)
            records = self.run.records(side).withColumn("digest", counting.digest())
            is_same = F.col("skipped").isNull() & F.col("digest").eqNullSafe(F.col("old"))
            return records.join(old, "id", "left").select(
                "id",
                *(F.when(~is_same, F.col(name)).alias(name) for name in ("title", "text")),
                "skipped",
                "digest",
                is_same.alias("is_same"),
            )

        step = Step(f"records{counting.suffix(side)}", "Reading")
        records = self.stash.keep(step, build, layout=PLAIN_ROWS)
        before, name = self._count_before(side), self.run.input_name(side)
        self._keep(side, changes.since_vectors(vectors, before, records, name))
        return records.frame

    def stale_ids(self) -> list[pa.Array]:
        """For each side, those whose stored scores say nothing tonight."""
        return [_ids_in(self.documents[side], "were edited or deleted") for side in self.sides]

    def exhausted_ids(self, recall: Recall) -> pa.Array:
        ids = frames.schema_of(id=self.documents[0].schema["id"].dataType)
        found = self.stash.keep(
            Step("exhausted", "Finding changes"),
            lambda: frames.Mapped(self.old("neighbours"), recall.exhausted, ids),
        )
        return _ids_in(found, "lost their neighbours")

    def drifted_ids(self, corpora: Corpora, side: int) -> pa.Array:
        assert self.previous is not None
        step = Step(f"drifted{counting.suffix(side)}", "Finding changes")
        found = self.stash.keep(step, partial(drifted, corpora, side, self.previous.weighting))
        return _ids_in(found, "drifted")

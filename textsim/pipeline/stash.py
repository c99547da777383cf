"""Where a stage's rows wait for the next: in a work folder, or in the session's own storage."""

import json
import re
import time
import uuid
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from pyspark.sql import Column, DataFrame, Observation, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from textsim import frames
from textsim.pipeline import arrow_parquet
from textsim.pipeline.failures import explained
from textsim.pipeline.progress import Progress
from textsim.storage import Entry, Location

Build: TypeAlias = Callable[[], DataFrame | frames.Mapped]

# One row group for each row, and nothing spent on values that are packed already.
PACKED_ROWS = {
    "compression": "none",
    "parquet.block.size": "1",
    "parquet.page.size.row.check.min": "1",
    "parquet.page.size.row.check.max": "1",
    "parquet.enable.dictionary": "false",
    "parquet.column.statistics.enabled": "false",
    "parquet.page.write-checksum.enabled": "false",
}
# Row groups small enough for a reader to skip most, in files of about 200 MB at most.
PLAIN_ROWS = {"parquet.block.size": str(8 << 20), "maxRecordsPerFile": "16000000"}
# With these, Spark neither splits a file nor packs two into one task.
ONE_TASK_A_FILE = {
    "spark.sql.files.maxPartitionBytes": 1 << 40,
    "spark.sql.files.openCostInBytes": 1 << 40,
    "spark.sql.sources.parallelPartitionDiscovery.threshold": 1 << 20,
}


class Step(NamedTuple):
    name: str  # unique in the run
    label: str  # the stage that the user sees
    start: float = 0.0
    end: float = 1.0


@dataclass(frozen=True)
class Kept:
    """A finished step: its rows, and aggregates over them."""

    spark: SparkSession
    facts: dict[str, Any]
    schema: StructType
    files: Sequence[Location] = ()
    size: int = 0
    checkpoint: DataFrame | None = None

    def _read(self, files: Sequence[Location]) -> DataFrame:
        return frames.read_stored(self.spark, files, self.schema)

    @property
    def frame(self) -> DataFrame:
        return self._read(self.files) if self.checkpoint is None else self.checkpoint

    def blocks(self, numbers: Sequence[int]) -> DataFrame:
        """Of a step that had block n in partition n: these blocks, each in a partition."""
        if self.checkpoint is None:
            by_partition = {int(re.findall(r"\d+", file.name)[0]): file for file in self.files}
            return self._read([by_partition[number] for number in numbers])
        place = F.array_position(F.lit(list(numbers)), F.col("block")).cast("int")
        return self.checkpoint.where(place > 0).repartitionById(len(numbers), place - 1)


def _summary(facts: Mapping[str, Column]) -> Column:
    aggregates = F.struct(*(c.alias(n) for n, c in {"rows": F.count("*"), **facts}.items()))
    return F.to_json(aggregates, {"ignoreNullFields": "false"}).alias("facts")


class Stash(ABC):
    def __init__(self, spark: SparkSession, progress: Progress) -> None:
        self.spark, self.progress = spark, progress
        self.cores = frames.core_count(spark)
        self.seconds: dict[str, float] = defaultdict(float)  # by label

    @property
    def in_small_tasks(self) -> dict[str, int]:
        """With one task for each core, files of unequal size would leave cores idle."""
        return {"spark.sql.files.minPartitionNum": 4 * self.cores}

    def keep(
        self,
        step: Step,
        build: Build,
        facts: Mapping[str, Column] | None = None,
        layout: Mapping[str, str] = PACKED_ROWS,
        reading: Mapping[str, object] | None = None,
    ) -> Kept:
        """Run a step, unless an earlier attempt finished it. Its facts always include `rows`.

        `reading` holds SQL settings for how files are split into tasks.
        Rows that come as `Mapped` are encoded by their task, and take no `facts` or `layout`.
        """
        started = time.monotonic()
        with (
            explained(),
            self.progress.step(step.label, step.start, step.end),
            frames.configured(self.spark, reading or {}),
        ):
            kept = self._keep(step.name, build, facts or {}, layout)
        self.seconds[step.label] += time.monotonic() - started
        return kept

    @abstractmethod
    def _keep(
        self, name: str, build: Build, facts: Mapping[str, Column], layout: Mapping[str, str]
    ) -> Kept: ...

    def discard(self, kept: Kept) -> None:
        for file in kept.files:
            file.delete()


class SessionStash(Stash):
    """Needs no shared folder, but a lost executor takes its rows with it."""

    def _keep(
        self, name: str, build: Build, facts: Mapping[str, Column], layout: Mapping[str, str]
    ) -> Kept:
        from pyspark import StorageLevel

        frame = rows.frame() if isinstance(rows := build(), frames.Mapped) else rows
        frame = frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)
        found = json.loads(frame.agg(_summary(facts)).collect()[0][0])
        return Kept(self.spark, found, frame.schema, checkpoint=frame)


def _parts_in(folder: Location) -> list[Entry]:
    return [e for e in folder.children() if e.location.name.startswith("part-") and e.size]


def _write(
    rows: DataFrame | frames.Mapped,
    folder: Location,
    facts: Mapping[str, Column],
    layout: Mapping[str, str],
) -> tuple[dict[str, Any], list[Entry]]:
    """The step's facts and files."""
    observation = Observation()
    if not isinstance(rows, frames.Mapped):
        rows.observe(observation, _summary(facts)).write.options(**layout).parquet(folder.uri)
        return json.loads(observation.get["facts"]), _parts_in(folder)
    totals = _summary({name: F.coalesce(F.sum(name), F.lit(0)) for name in ("rows", "size")})
    arrow_parquet.deliver(
        arrow_parquet.encoded_files(rows).observe(observation, totals), folder.uri
    )
    found = dict(json.loads(observation.get["facts"]))
    size = found["size"]
    if not found["rows"]:
        (folder / "part-empty").write(empty := arrow_parquet.empty_file(rows))
        size += len(empty)
    parts = _parts_in(folder)
    if sum(part.size for part in parts) != size:
        raise RuntimeError(f"Spark did not write the files in {folder} byte for byte.")
    return found, parts


class FolderStash(Stash):
    """Steps go to Parquet, each followed by a marker from which a rerun resumes."""

    def __init__(
        self,
        spark: SparkSession,
        progress: Progress,
        folder: Location,
        check_lease: Callable[[], None],
    ) -> None:
        super().__init__(spark, progress)
        self._folder, self._check_lease = folder, check_lease
        self.resumed: list[str] = []

    def _keep(
        self, name: str, build: Build, facts: Mapping[str, Column], layout: Mapping[str, str]
    ) -> Kept:
        marker = self._folder / f"{name}.json"
        if marker.exists():
            self.resumed.append(name)
        else:
            (self._folder / name).delete()
            # A killed run's tasks may linger for a moment, so no folder is written twice.
            attempt, rows = f"{name}/{uuid.uuid4().hex[:8]}", build()
            found, files = _write(rows, self._folder / attempt, facts, layout)
            self._check_lease()
            marker.write_json(
                {
                    "facts": found,
                    "schema": rows.schema.jsonValue(),
                    "files": sorted(f"{attempt}/{file.location.name}" for file in files),
                    "size": sum(file.size for file in files),
                }
            )
        done = marker.read_json()
        paths = [self._folder / file for file in done["files"]]
        return Kept(
            self.spark, done["facts"], StructType.fromJson(done["schema"]), paths, done["size"]
        )

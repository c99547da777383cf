"""The Spark engine: a step is one Spark job, whose tasks call a stage on batches of Arrow.

Every byte that a task reads or writes passes through Spark, so all file systems take one route.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property, partial
from types import GenericAlias
from typing import Any
from urllib.parse import urlsplit

import msgspec
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, Observation, SparkSession
from pyspark.sql import functions as F

from textsim.engines.base import Engine, Progress
from textsim.engines.spark import frames
from textsim.engines.spark.failures import explained
from textsim.engines.spark.frames import Feed
from textsim.engines.spark.hadoop import hadoop_location, is_local_by_default
from textsim.engines.spark.reading import scans_of
from textsim.engines.spark.tables import FrameCorpus, frame_records
from textsim.engines.spark.tasks import NOTES, exchanged, run_stage, share
from textsim.engines.steps import Exchange, Map, Output, Read, Routed, Step, Work
from textsim.errors import DamagedFile, UsageError
from textsim.model.tables import Table
from textsim.sources.corpus import Corpus
from textsim.storage import Location, is_remote, locate

# One row group for each row, and nothing spent on values that are packed already.
_PACKED_ROWS = {
    "compression": "none",
    "parquet.block.row.count.limit": "1",
    "parquet.enable.dictionary": "false",
    "parquet.column.statistics.enabled": "false",
}
# Row groups small enough for a reader to skip most, in files of about 200 MB at most.
_PLAIN_ROWS = {
    "parquet.block.size": str(8 << 20),
    "maxRecordsPerFile": "16000000",
}
_STEP_SETTINGS = {
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",  # Arrow then knows them as UTC.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": 256,  # Fewer are not worth a job.
    # Else every round's copies of the blocks would stay on the executors' disks.
    "spark.sql.classic.shuffleDependency.fileCleanup.enabled": "true",
    # Rows are few and large, so planning takes longer than what it could save.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.execution.arrow.maxBytesPerBatch": "8m",
    "spark.sql.files.openCostInBytes": "256k",
}


def route_tables(routes: Mapping[int, Sequence[int]]) -> tuple[str, str]:
    """As JSON: each key's place among the routes, and those. A block's chunks share one."""
    places: dict[tuple[int, ...], int] = {}
    place_of = {n: places.setdefault(tuple(route), len(places)) for n, route in routes.items()}
    return json.dumps(place_of), json.dumps(list(places))


def _tasks_for(key: Column, routes: Mapping[int, Sequence[int]]) -> Column:
    places, distinct = map(F.lit, route_tables(routes))
    place = F.from_json(places, "map<string,int>")[key.cast("string")]
    return F.explode(F.from_json(distinct, "array<array<int>>")[place])


def _contents(folder: Location) -> set[Location]:
    """All that Spark would read in it."""
    seen = (entry for entry in folder.children() if entry.size or entry.is_folder)
    return {entry.location for entry in seen if not entry.location.name.startswith(("_", "."))}


class SparkEngine(Engine):
    name = "spark"
    codec = "zstd"  # A join shuffles each chunk many times.

    def __init__(self, progress: Progress, session: Callable[[], SparkSession]) -> None:
        """`session` is called once Spark is needed."""
        super().__init__(progress)
        self._session, self._contents = session, cache(_contents)

    @cached_property
    def spark(self) -> SparkSession:
        with explained():
            return self._session()

    @property
    def _is_classic(self) -> bool:
        return "connect" not in type(self.spark).__module__

    def locate(self, uri: str) -> Location:
        """A path without a scheme belongs to Hadoop's default file system."""
        if uri.startswith("file:") or not self._is_classic:
            return locate(uri)
        if not is_remote(uri) and is_local_by_default(self.spark):
            return locate(uri)
        with explained():
            return hadoop_location(uri, self.spark)

    def writable(self, kind: pa.DataType) -> pa.DataType:
        return frames.nearest_type(kind)

    def cores_now(self) -> int:
        if self._is_classic:
            return self.spark.sparkContext.defaultParallelism
        return self.spark.range(1 << 16).select(F.spark_partition_id()).distinct().count()

    def _paths_of(self, files: Sequence[Location]) -> Iterator[Location]:
        """Whole folders where that is the same: Spark sends requests for each path that it gets."""
        by_folder = defaultdict(set)
        for file in files:
            by_folder[file.parent].add(file)
        for folder, own in by_folder.items():
            if lost := own - self._contents(folder):
                raise DamagedFile(str(min(lost, key=str)), "it is missing or empty")
            yield from [folder] if own == self._contents(folder) else sorted(own, key=str)

    def frame(self, output: Output[Any]) -> DataFrame:
        schema = frames.spark_schema(output.table.schema)
        if not output.parts:
            nothing = (F.lit(None).cast(field.dataType).alias(field.name) for field in schema)
            return self.spark.range(0).select(*nothing)
        if not isinstance(output.parts[0], Location):
            return frames.union_of(output.parts).select(schema.names)
        scans, paths = [], list(self._paths_of(output.parts))
        for root in {urlsplit(path.uri)[:2] for path in paths}:
            files = [path for path in paths if urlsplit(path.uri)[:2] == root]
            reader = frames.file_reader(self.spark, files[0]).schema(schema)
            scans.append(reader.parquet(*(file.uri for file in files)))
        return frames.union_of(scans)

    def collect[Value](self, output: Output[Value]) -> Iterator[Value]:
        with explained(reads_input=False):
            return output.table.decode(self.frame(output).toArrow().to_batches())

    def _exchange_feed(self, work: Exchange) -> Feed:
        tables, inputs = [], [self.spark.range(0).select(F.col("id").cast("int").alias("task"))]
        for number, given in enumerate(work.inputs):
            tables.append(table := given.source.table if isinstance(given, Routed) else given.table)
            task = key = F.col(table.key or "")
            if not isinstance(given, Routed):
                rows = without_notes(self.lazy_rows(*given))
            elif not given.source.parts or given.routes == {}:
                continue
            else:
                rows = self.frame(given.source)
                if given.routes is not None:  # The filter lets Spark skip row groups.
                    is_wanted = F.expr(f"{table.key} in ({', '.join(map(str, given.routes))})")
                    rows, task = rows.where(is_wanted), _tasks_for(key, given.routes)
            rows = rows.select(task.alias("task"), F.struct("*").alias(f"input{number}"))
            inputs.append(rows.withColumn("task", F.col("task").cast("int")))
        rows = frames.union_of(inputs).repartitionById(work.tasks, F.col("task"))
        return Feed(rows, partial(exchanged, tables))

    def _feeds(self, work: Work) -> list[Feed]:
        match work:
            case Read(_, Corpus() as corpus):
                scans = scans_of(self.spark, corpus)
                return [Feed(rows, partial(share, records)) for rows, records in scans]
            case Read(_, FrameCorpus() as corpus):
                return [Feed(corpus.rows, partial(share, frame_records))]
            case Map(_, source, most_tasks):
                rows = self.frame(source).coalesce(most_tasks) if most_tasks else self.frame(source)
                return [Feed(rows, partial(share, source.table.decode))]
        assert isinstance(work, Exchange)
        return [self._exchange_feed(work)]

    def lazy_rows(self, work: Work, table: Table[Any]) -> DataFrame:
        schema = table.schema.append(pa.field(NOTES, pa.string()))
        return frames.union_of(
            [
                frames.mapped(rows, partial(run_stage, work.stage, arguments, table), schema)
                for rows, arguments in self._feeds(work)
            ]
        )

    def _write(self, rows: DataFrame, table: Table[Any], folder: Location) -> tuple[Any, Any]:
        seen = Observation()
        rows = rows.observe(seen, F.collect_list(NOTES).alias("notes"))
        layout = _PLAIN_ROWS | {f"parquet.enable.dictionary#{n}": "false" for n in table.wide_names}
        if table.key:
            layout = _PACKED_ROWS | {f"parquet.column.statistics.enabled#{table.key}": "true"}
        writer = without_notes(rows).write.options(**layout, **frames.file_options(folder))
        writer.parquet(folder.uri)
        if not (files := sorted(self._contents(folder), key=str)):
            raise UsageError(
                f"{folder} lacks what the tasks wrote there. "
                "Pass a --work-dir that the driver and every executor share."
            )
        return files, seen.get["notes"]

    def _running(self, step: Step) -> AbstractContextManager[None]:
        """The Python functions leave the caller's job groups alone."""
        return nullcontext()

    def _execute[Value, Note](
        self, step: Step, work: Work, table: Table[Value, Note], folder: Location | None
    ) -> Output[Value, Note]:
        is_read, cores = isinstance(work, Read), self.cores_now()
        settings = _STEP_SETTINGS | {
            "spark.sql.adaptive.enabled": is_read,  # Other steps place their rows themselves.
            "spark.sql.sources.parallelPartitionDiscovery.parallelism": cores,
            # With one task for each core, files of unequal size would leave cores idle.
            "spark.sql.files.minPartitionNum": cores * (4 if is_read else 1),
            "spark.sql.parquet.columnarReaderBatchSize": 512 if is_read else 4096,
        }
        with explained(reads_input=is_read), frames.configured(self.spark, settings):
            rows = self.lazy_rows(work, table)
            with self._running(step):
                parts, notes = self._write(rows, table, folder) if folder else _keep(rows, table)
        kind = GenericAlias(list, table.note_type or Any)
        return Output(
            table,
            parts,
            [n for text in sorted(notes) for n in msgspec.json.decode(text, type=kind)],
        )


def without_notes(rows: DataFrame) -> DataFrame:
    return rows.where(F.col(NOTES).isNull()).drop(NOTES)


def _keep(rows: DataFrame, table: Table[Any]) -> tuple[Any, Any]:
    """This needs no shared folder, but a lost executor takes its rows with it."""
    rows = rows.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)
    found = rows.select(NOTES).dropna().collect() if table.note_type else []
    return [without_notes(rows)], [row[0] for row in found]

"""A small update of top k, in one pass over last night's chunks.

When few documents are fresh, storing every block for its one meeting would cost more than the
meetings do. So each task takes a block's worth of old chunks, their lists and all the fresh
chunks, and writes those documents' share of every table. A last task does so for the fresh ones.
"""

from collections.abc import Sequence
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType, LongType, StringType

from textsim import frames
from textsim.join import schedule
from textsim.join.chunks import LISTS
from textsim.join.schedule import ChunkSize
from textsim.join.weights import Weighting
from textsim.pipeline.arrow_parquet import Table, Tables, sums
from textsim.pipeline.carrying import Carry
from textsim.pipeline.counting import Counted
from textsim.pipeline.earlier import Recall
from textsim.pipeline.join import LABEL, by_block, list_tables, looked_up
from textsim.pipeline.pair_changes import changes_table
from textsim.pipeline.run import Run
from textsim.pipeline.stash import Kept, Step
from textsim.pipeline.sweep_tasks import SweepTasks
from textsim.results import reading
from textsim.views.result import Result

_FOUND = Table(frames.schema_of(best=BinaryType(), lists=BinaryType()))


def _chunk_rows(chunks: DataFrame, is_fresh: bool) -> DataFrame:
    return chunks.select("chunk", *LISTS, "counts", F.lit(is_fresh).alias("is_fresh"))


class Sweep:
    def __init__(self, run: Run, previous: Result, fresh: Counted, k: int) -> None:
        self._run, self._previous, self._fresh, self._k = run, previous, fresh, k
        self._settings = run.job.settings
        stored = reading.row_groups(previous.files("vectors"), ChunkSize._fields)
        sizes = [
            ChunkSize(**row) for part in stored for row in part.to_pylist() if row["documents"]
        ]
        self._blocks = schedule.assign_blocks(sizes, self._settings, k, run.cores)
        self._fresh_cost = sum(size.cost for size in fresh.sizes())
        costs = [self._fresh_cost, sum(size.cost for size in sizes)]
        self._work = schedule.work_of(costs, [(0, 0), (0, 1)])

    @property
    def is_small(self) -> bool:
        """A sweep cannot resume, and one task holds what all blocks found."""
        documents = self._fresh.total("documents")
        return (
            self._work <= schedule.MOST_SWEEP_WORK
            and self._fresh_cost <= schedule.LEAST_BLOCK_COST
            and documents <= schedule.most_documents(self._settings, self._k)
            and documents * self._k * len(self._blocks) <= schedule.BLOCK_NEIGHBOURS
        )

    @property
    def facts(self) -> dict[str, int]:
        rounds = int(self._work > 0)
        return {"blocks": len(self._blocks) + rounds, "rounds": rounds, "work": self._work}

    def _settled_rows(self) -> DataFrame:
        chunks, lists = (
            frames.read_stored(self._run.spark, self._previous.files(folder))
            for folder in ("vectors", "neighbours")
        )
        block_of = {chunk: block for block, chunks in enumerate(self._blocks) for chunk in chunks}
        old = frames.union_of([_chunk_rows(chunks.where("documents > 0"), False), lists])
        every_block = F.explode(F.sequence(F.lit(0), F.lit(len(self._blocks) - 1)))
        rows = [
            old.withColumn("block", looked_up(block_of, "int")),
            _chunk_rows(self._fresh.chunks, True).withColumn("block", every_block),
        ]
        return by_block(frames.union_of(rows), len(self._blocks))

    def keep(self, carry: Carry, recall: Recall) -> dict[str, Sequence[Kept]]:
        """The result's folders, but for `changes/documents`, and with only the carried vectors."""
        fresh, stash = self._fresh, self._run.stash
        # Fixed weights depend on no figure of the corpus.
        tasks = SweepTasks(Weighting(self._settings, 0, 0), self._k, carry, recall)
        documents = frames.schema_of(id=fresh.id_type, title=StringType(), words=LongType())
        tables = list_tables([fresh], self._settings) | {
            "documents": Table(documents),
            "changes/pairs": changes_table(fresh.id_type, fresh.id_type),
        }
        more = {
            "vectors": Table(fresh.kept.schema, partial(sums, ["occurrences"])),
            "found": _FOUND,
        }
        settled = stash.keep_tables(
            Step("settled", LABEL, 0, 0.9),
            lambda: Tables(self._settled_rows(), tasks.settled, tables | more),
        )
        found, parts = settled.pop("found"), [settled]

        def finish() -> Tables:
            rows = frames.union_of([_chunk_rows(fresh.chunks, True), found.frame])
            return Tables(rows.coalesce(1), tasks.fresh, tables)

        if self._work:
            parts.append(stash.keep_tables(Step("newcomers", LABEL, 0.9), finish))
        return {name: [part[name] for part in parts if name in part] for name in settled}

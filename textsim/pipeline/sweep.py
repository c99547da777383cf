"""A small update of top k, in one pass over last night's chunks.

When few documents are fresh, storing every block for its one meeting would cost more than the
meetings do. So each task reads a block's worth of old chunks, their lists and all the fresh
chunks from the disk, and writes those documents' share of every table. A last task does so for the
fresh ones.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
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
from textsim.pipeline.join import LABEL, list_tables
from textsim.pipeline.pair_changes import changes_table
from textsim.pipeline.run import Run
from textsim.pipeline.stash import Kept, Step
from textsim.pipeline.sweep_tasks import LastNight, StoredChunks, SweepTasks
from textsim.results import reading
from textsim.storage import Location, are_on_disk
from textsim.views.result import Result

_FOUND = Table(frames.schema_of(best=BinaryType(), lists=BinaryType()))


def _sizes_in(files: Sequence[Location]) -> Iterator[ChunkSize]:
    for group in reading.row_groups(files, ChunkSize._fields):
        yield from (ChunkSize(**row) for row in group.to_pylist() if row["documents"])


class Sweep:
    def __init__(self, run: Run, previous: Result, fresh: Counted, k: int) -> None:
        self._run, self._previous, self._fresh, self._k = run, previous, fresh, k
        self._settings = run.job.settings
        sizes = list(_sizes_in(previous.files("vectors")))
        self._blocks = schedule.assign_blocks(sizes, self._settings, k, run.cores)
        self._fresh_cost = sum(size.cost for size in fresh.sizes())
        costs = [self._fresh_cost, sum(size.cost for size in sizes)]
        self._work = schedule.work_of(costs, [(0, 0), (0, 1)])

    @classmethod
    def if_suitable(cls, run: Run, previous: Result, fresh: Counted, k: int) -> "Sweep | None":
        """A sweep cannot resume, and one task holds what all blocks found."""
        if not are_on_disk([previous.folder, *fresh.kept.files]):
            return None
        sweep, documents = cls(run, previous, fresh, k), fresh.total("documents")
        is_small = (
            sweep._work <= schedule.MOST_SWEEP_WORK
            and sweep._fresh_cost <= schedule.LEAST_BLOCK_COST
            and documents <= schedule.most_documents(run.job.settings, k)
            and documents * k * len(sweep._blocks) <= schedule.BLOCK_NEIGHBOURS
        )
        return sweep if is_small else None

    @property
    def facts(self) -> dict[str, int]:
        rounds = int(self._work > 0)
        return {"blocks": len(self._blocks) + rounds, "rounds": rounds, "work": self._work}

    def keep(self, carry: Carry, recall: Recall) -> dict[str, Sequence[Kept]]:
        """The result's folders, but for `changes/documents`, and with only the carried vectors."""
        fresh, stash, spark = self._fresh, self._run.stash, self._run.spark
        stored = frames.arrow_schema(spark, fresh.kept.schema)
        schema = pa.schema(stored.field(name) for name in ("chunk", *LISTS, "counts"))
        fresh_chunks = StoredChunks.of(fresh.kept.files, schema)
        tasks = SweepTasks(
            Weighting(self._settings, 0, 0),  # Fixed weights need no figure of the corpus.
            self._k,
            partial(fresh_chunks.rows, [size.chunk for size in fresh.sizes()]),
        )
        documents = frames.schema_of(id=fresh.id_type, title=StringType(), words=LongType())
        tables = list_tables([fresh], self._settings) | {
            "documents": Table(documents),
            "changes/pairs": changes_table(fresh.id_type, fresh.id_type),
        }
        more = {
            "vectors": Table(fresh.kept.schema, partial(sums, ["occurrences"])),
            "found": _FOUND,
        }
        last_night = LastNight(
            StoredChunks.of(self._previous.files("vectors"), schema),
            StoredChunks.of(
                self._previous.files("neighbours"),
                frames.arrow_schema(spark, tables["neighbours"].schema),
            ),
            self._blocks,
            carry,
            recall,
        )
        numbers = frames.tasks(spark, len(self._blocks))
        step = Step("settled", LABEL, 0, 0.9 if self._work else 1)
        settled = stash.keep_tables(
            step, lambda: Tables(numbers, partial(tasks.settled, last_night), tables | more)
        )
        found, parts = settled.pop("found"), [settled]
        if self._work:
            last = Tables(frames.tasks(spark, 1), partial(tasks.fresh, found.files), tables)
            parts.append(stash.keep_tables(Step("newcomers", LABEL, 0.9), lambda: last))
        return {name: [part[name] for part in parts if name in part] for name in settled}

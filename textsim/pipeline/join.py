"""The join on Spark: build blocks, let every two meet, and merge what they find.

Blocks are stored once, and a round reads them as Cartesian products of files, so no block is
shuffled to its partners.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType, DoubleType, IntegerType, LongType, StructType

from textsim import frames
from textsim.join import schedule
from textsim.pipeline.arrow_parquet import Table, Tables
from textsim.pipeline.counting import Counted
from textsim.pipeline.earlier import Earlier
from textsim.pipeline.join_tasks import JoinTasks
from textsim.pipeline.stash import ONE_TASK_A_FILE, Kept, Stash, Step
from textsim.pipeline.vectors import Corpora
from textsim.settings import Settings

LABEL = "Joining"
# Found neighbours are merged into their blocks once they are this many times the output.
_FOUND_PER_KEPT = 3
_MEETING_COLUMNS = ("block", "ids", "counts", "floors")
_BLOCK = frames.schema_of(
    block=IntegerType(), **dict.fromkeys(("ids", "counts", "floors", "best"), BinaryType())
)
_FOUND = frames.schema_of(block=IntegerType(), best=BinaryType(), entries=LongType())
_LISTS = frames.schema_of(chunk=LongType(), lists=BinaryType())


def pair_schema(sides: Sequence[Counted], settings: Settings) -> StructType:
    score = {settings.score_column: DoubleType()}
    schema = frames.schema_of(id_a=sides[0].id_type, id_b=sides[-1].id_type, **score)
    return schema.add("rank", IntegerType()) if settings.top_k else schema


def list_tables(sides: Sequence[Counted], settings: Settings) -> dict[str, Table]:
    return {"neighbours": Table(_LISTS), "pairs": Table(pair_schema(sides, settings))}


def _meeting_rows(blocks: Kept, meetings: Sequence[schedule.Meeting]) -> DataFrame:
    def side(numbers: Sequence[int], ending: str) -> DataFrame:
        return blocks.blocks(numbers).select(
            *(F.col(c).alias(c + ending) for c in _MEETING_COLUMNS)
        )

    parts = [
        side(lefts, "_a").crossJoin(side(rights, "_b").hint("shuffle_replicate_nl"))
        for lefts, rights in schedule.rectangles_of([m for m in meetings if m[0] != m[1]])
    ]
    if alone := [left for left, right in meetings if left == right]:
        nobody = {c + "_b": F.lit(None).cast(_BLOCK[c].dataType) for c in _MEETING_COLUMNS}
        parts.append(side(alone, "_a").withColumns(nobody))
    return frames.union_of(parts)


def _by_block(rows: DataFrame, blocks: int) -> DataFrame:
    return rows.repartitionById(blocks, F.col("block")) if blocks > 1 else rows.coalesce(1)


def _looked_up(table: Mapping[int, object], kind: str) -> Column:
    """Each row's entry, by its chunk."""
    entries = F.from_json(F.lit(json.dumps(table)), f"map<string,{kind}>")
    return entries[F.col("chunk").cast("string")]


class Join:
    """Only meetings with a fresh block are held: other blocks met in an earlier run."""

    def __init__(self, stash: Stash, corpora: Corpora, k: int, cores: int) -> None:
        self._stash, self._corpora = stash, corpora
        self._k = min(k, corpora.sides[-1].total("documents"))
        self._block_of: dict[int, int] = {}
        self._costs: list[int] = []
        groups: list[list[int]] = []
        for side in corpora.sides:
            for is_fresh in True, False:
                sizes = side.sizes(is_fresh)
                cost_of, first = {size.chunk: size.cost for size in sizes}, len(self._costs)
                for chunks in schedule.assign_blocks(sizes, corpora.settings, self._k, cores):
                    self._block_of |= dict.fromkeys(chunks, len(self._costs))
                    self._costs.append(sum(cost_of[chunk] for chunk in chunks))
                groups.append(list(range(first, len(self._costs))))
        fresh, settled, *against = groups
        self._receivers = fresh + settled
        self._alone = [] if against else [(block, block) for block in fresh]
        if against:
            meetings = schedule.meetings_between(fresh, against[0] + against[1])
            meetings += schedule.meetings_between(settled, against[0])
        else:
            meetings = schedule.meetings_within(fresh) + schedule.meetings_between(fresh, settled)
        self.work = schedule.work_of(self._costs, self._alone + meetings)
        self.block_count = len(self._costs)
        held = meetings if k else self._alone + meetings
        is_quick = bool(settled) and self.work < schedule.QUICK_WORK
        self._rounds = list(schedule.rounds_of(held, cores, len(fresh), is_quick))
        self._tasks = JoinTasks(corpora.weighting, self._k, corpora.is_mutual, frozenset(fresh))
        self._done = 0.0

    @property
    def facts(self) -> dict[str, int]:
        return {"blocks": self.block_count, "rounds": len(self._rounds), "work": self.work}

    def _step(self, name: str, meetings: Sequence[schedule.Meeting]) -> Step:
        start = self._done
        self._done += schedule.work_of(self._costs, meetings) / max(self.work, 1)
        return Step(name, LABEL, start, min(self._done, 1.0))

    def _routed(self, lists: DataFrame) -> DataFrame:
        """An earlier run's lists, to each block that has some of their documents."""
        blocks: dict[int, set[int]] = defaultdict(set)
        are_only_bounds = self._corpora.settings.needs_frequencies
        for chunk, sources in self._corpora.sides[0].sources(fresh=are_only_bounds).items():
            for source in sources:
                blocks[source].add(self._block_of[chunk])
        routes = _looked_up({chunk: sorted(found) for chunk, found in blocks.items()}, "array<int>")
        return lists.select("lists", F.explode(routes).alias("block"))

    def _build(self, earlier: Earlier | None) -> frames.Mapped:
        parts = [
            # The two sides' ids may differ in type, so they get a column each.
            self._corpora.chunks(side.side)
            .withColumn("block", _looked_up(self._block_of, "int"))
            .withColumnRenamed("ids", f"ids_{side.side}")
            for side in self._corpora.sides
        ]
        parts += [self._routed(earlier.lists)] if earlier else []
        tasks = replace(self._tasks, recall=earlier.recall if earlier else None)
        rows = _by_block(frames.union_of(parts), self.block_count)
        return frames.Mapped(rows, tasks.build, _BLOCK)

    def _meet(self, blocks: Kept, meetings: Sequence[schedule.Meeting]) -> frames.Mapped:
        rows = _meeting_rows(blocks, meetings)
        return frames.Mapped(rows, self._tasks.find_neighbours, _FOUND, ["entries"])

    def _settle(self, blocks: Kept, found: Sequence[Kept]) -> frames.Mapped:
        rows = frames.union_of([blocks.frame, *(part.frame for part in found)])
        return frames.Mapped(_by_block(rows, self.block_count), self._tasks.settle, _BLOCK)

    def _meet_all(self, earlier: Earlier | None) -> DataFrame:
        """Top k: each block's row and found rows, in a partition."""
        stash, sides = self._stash, self._corpora.sides
        blocks = stash.keep(self._step("blocks", self._alone), partial(self._build, earlier))
        most_found = _FOUND_PER_KEPT * self._k * sum(side.total("documents") for side in sides)
        found: list[Kept] = []
        for number, meetings in enumerate(self._rounds):
            if sum(part.facts["entries"] for part in found) > most_found:
                spent = [blocks, *found]
                settle = partial(self._settle, blocks, found)
                blocks, found = stash.keep(self._step(f"blocks-{number}", []), settle), []
                for part in spent:
                    stash.discard(part)
            step = self._step(f"round-{number}", meetings)
            meet = partial(self._meet, blocks, meetings)
            found.append(stash.keep(step, meet, reading=ONE_TASK_A_FILE))
        receivers = blocks.frame.where(F.col("block") < len(self._receivers)).drop("counts")
        rows = frames.union_of([receivers, *(part.frame for part in found)])
        return _by_block(rows, len(self._receivers))

    def ranked_pairs(self) -> frames.Mapped:
        """Top k: the rows of `pairs/`."""
        schema = pair_schema(self._corpora.sides, self._corpora.settings)
        return frames.Mapped(self._meet_all(None), self._tasks.finish_pairs, schema)

    def lists_and_pairs(self, earlier: Earlier | None) -> Tables:
        """Top k: the rows of `neighbours/` and `pairs/`."""
        tables = list_tables(self._corpora.sides, self._corpora.settings)
        return Tables(self._meet_all(earlier), self._tasks.finish_lists, tables)

    def pairs(self) -> list[Kept]:
        """No top k: each round's pairs, which are final as they are."""
        if not self._rounds:
            return []
        schema = pair_schema(self._corpora.sides, self._corpora.settings)
        blocks = self._stash.keep(self._step("blocks", []), partial(self._build, None))

        def meet(meetings: Sequence[schedule.Meeting]) -> frames.Mapped:
            return frames.Mapped(_meeting_rows(blocks, meetings), self._tasks.find_pairs, schema)

        return [
            self._stash.keep(
                self._step(f"round-{number}", meetings),
                partial(meet, meetings),
                reading=ONE_TASK_A_FILE,
            )
            for number, meetings in enumerate(self._rounds)
        ]

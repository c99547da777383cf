"""The join's steps: deal chunks into blocks, join every two blocks in rounds, and merge."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

from textsim import plan
from textsim.engines.base import Engine
from textsim.engines.steps import Exchange, Map, Output, Routed, Step
from textsim.jobs.corpora import Corpora, Side
from textsim.model.chunks import COUNTED, ChunkNote
from textsim.model.lists import BLOCK_FLOORS, BLOCK_LISTS, NEIGHBOURS, BlockLists, ChunkLists
from textsim.model.pairs import Pairs, pair_table
from textsim.plan import BlockPair
from textsim.results.manifest import JoinWork
from textsim.settings import Settings
from textsim.stages import carry, join

type PairRows = Output[Pairs, int]

_LABEL = "Joining"
_FOUND_PER_KEPT = 3  # Found neighbours are merged once they are this many times the output.
_PAIRS_PER_FILE, _FEW_FILES = 12_000_000, 32


def compacted(engine: Engine, pairs: PairRows) -> PairRows:
    """A join of many blocks with a high threshold leaves thousands of tiny files."""
    if not pairs.parts:  # No two blocks met, and a result needs a file for its schema.
        return engine.run(
            Step("compacted", "Writing pairs"), Exchange(join.same, 1, []), pairs.table
        )
    wanted = sum(pairs.notes) // _PAIRS_PER_FILE + 1
    if engine.folder is None or len(pairs.parts) <= max(_FEW_FILES, 8 * wanted):
        return pairs
    return engine.run(
        Step("compacted", "Writing pairs"), Map(join.same, pairs, wanted), pairs.table
    )


class Join:
    """Two unchanged blocks are not joined: an earlier run has found their pairs."""

    def __init__(self, engine: Engine, corpora: Corpora, k: int) -> None:
        self._engine, self._corpora = engine, corpora
        sides, self._settings = corpora.sides, corpora.weighting.settings
        # A list that holds the whole corpus is not full: a later night may add a farther document.
        self._k = min(k, sides[-1].documents + 1)
        self.blocks: list[list[ChunkNote]] = []
        self._buckets, self._cores, self._left_blocks = list[int](), engine.cores_for("blocks"), 0
        self._changed, self.unchanged, *against = (
            self._add_blocks(side, is_unchanged, k)
            for side in sides
            for is_unchanged in (False, True)
        )
        self._pairs: list[BlockPair] = []
        for bucket in self._by_bucket(self._changed, self.unchanged, *against):
            changed, unchanged, *others = bucket
            if others:
                self._pairs += plan.pairs_between(changed, [*others[0], *others[1]])
                self._pairs += plan.pairs_between(unchanged, others[0])
            else:
                self._pairs += plan.pairs_within(changed) + plan.pairs_between(changed, unchanged)
        self._own_pairs = [] if against else [(block, block) for block in self._changed]
        self._costs = [sum(map(plan.cost_of, block)) for block in self.blocks]
        self.work = JoinWork(len(self.blocks), 0, self._work_of(self._own_pairs + self._pairs))
        block_of = {note.number: n for n, block in enumerate(self.blocks) for note in block}
        self._joiner = join.Joiner(corpora.weighting, self._k, not against, block_of)
        self._table = pair_table(sides[0].corpus.id_type, sides[-1].corpus.id_type, self._settings)
        self._done = 0.0

    def _add_blocks(self, side: Side, is_unchanged: bool, k: int) -> range:
        first, buckets = len(self.blocks), defaultdict(list)
        for note in side.chunks.notes:
            if note.documents and (note.number in side.unchanged) == is_unchanged:
                buckets[side.buckets.get(note.number, 0)].append(note)
        # Each block to compare against meets every block of the corpus, so fewer fill the cores.
        cores = -(-self._cores // max(self._left_blocks, 1)) if side.number else self._cores
        for bucket, notes in sorted(buckets.items()):
            found = plan.assign_blocks(
                notes, self._settings, k, cores, self._corpora.weighting.shingle > 1
            )
            self.blocks += found
            self._buckets += [bucket] * len(found)
        self._left_blocks += (len(self.blocks) - first) * (not side.number)
        return range(first, len(self.blocks))

    def _by_bucket(self, *kinds: range) -> Iterable[list[list[int]]]:
        """Each bucket's blocks of each kind."""
        found: dict[int, list[list[int]]] = defaultdict(lambda: [[] for _ in kinds])
        for kind, blocks in enumerate(kinds):
            for block in blocks:
                found[self._buckets[block]][kind].append(block)
        return found.values()

    def _work_of(self, pairs: Sequence[BlockPair]) -> int:
        return plan.work_of(self._costs, pairs)

    def _step(self, name: str, pairs: Sequence[BlockPair] = ()) -> Step:
        start, self._done = self._done, self._done + self._work_of(pairs) / max(self.work.work, 1)
        return Step(name, _LABEL, start, min(self._done, 1.0))

    def _rounds(self, pairs: Sequence[BlockPair]) -> Iterator[tuple[Step, list[list[BlockPair]]]]:
        """Each is planned for the cores that are there when it starts."""
        done, is_quick = 0, bool(self.unchanged) and self.work.work < plan.QUICK_WORK
        for name in (f"round-{number}" for number in count()):
            if done >= len(pairs):
                return
            cores = self._engine.cores_for(name)
            size = plan.round_size(len(pairs), done, cores, len(self._changed))
            own = pairs[done:] if is_quick else pairs[done : done + size]
            done, self.work.rounds = done + len(own), self.work.rounds + 1
            yield self._step(name, own), plan.tasks_of(own, cores)

    def _exchange(
        self,
        stage: Callable[..., Any],
        tasks: Sequence[Sequence[BlockPair]],
        *by_block: Output[Any],
    ) -> Exchange:
        """Each task gets its blocks' chunks on both sides, their frequencies, and `by_block`."""
        users = defaultdict(list)
        for task, pairs in enumerate(tasks):
            for block in {block for pair in pairs for block in pair}:
                users[block].append(task)
        routes = {note.number: users[block] for block in users for note in self.blocks[block]}
        counts = [side.chunks.only(COUNTED) for side in self._corpora.sides]
        by_chunk = [*counts, Output(counts[0].table, [])][:2] + [self._corpora.frequencies]
        inputs = [Routed(o, routes) for o in by_chunk] + [Routed(o, users) for o in by_block]
        return Exchange(partial(stage, tasks), len(tasks), inputs)

    def _merging(
        self, stage: Callable[..., Any], lists: Output[Any], found: Output[Any]
    ) -> Exchange:
        receivers = len(self._changed) + len(self.unchanged)
        return Exchange(stage, receivers, [Routed(lists), Routed(found)])

    def _search(self, lists: Output[BlockLists]) -> tuple[Output[BlockLists], Output[join.Found]]:
        """Each block's lists, and the neighbours found that are yet to be merged into them."""
        engine, found = self._engine, Output(join.FOUND, [])
        if self._changed:
            work = self._exchange(self._joiner.first_lists, [[(b, b)] for b in self._changed])
            lists += engine.run(self._step("lists", self._own_pairs), work, BLOCK_LISTS)
        most_found = _FOUND_PER_KEPT * self._k * self._corpora.weighting.documents
        for step, tasks in self._rounds(self._pairs):
            if sum(found.notes) > most_found:
                work = self._merging(partial(join.merged, self._k), lists, found)
                merge = step._replace(name=f"lists-before-{step.name}", end=step.start)
                spent, lists = lists, engine.run(merge, work, BLOCK_LISTS)
                engine.discard(spent + found)  # type: ignore[operator]
                found = Output(join.FOUND, [])
            floors = Output(BLOCK_FLOORS, lists.parts)
            work = self._exchange(self._joiner.neighbours, tasks, floors)
            found += engine.run(step, work, join.FOUND)
        return lists, found

    def lists(self, of_unchanged: Output[BlockLists]) -> Output[ChunkLists]:
        """Top k: the rows of `neighbours/`."""
        sizes = [{note.number: note.documents for note in block} for block in self.blocks]
        stage = partial(join.merged_by_chunk, self._k, sizes)
        work = self._merging(stage, *self._search(of_unchanged))
        return self._engine.run(Step("neighbours", "Writing neighbours"), work, NEIGHBOURS)

    def pairs_of(self, lists: Output[ChunkLists], cuts: Settings) -> PairRows:
        work = Map(partial(carry.passing_ranked_pairs, cuts), lists)
        return self._engine.run(Step("pairs", "Writing pairs"), work, self._table)

    def pairs(self) -> PairRows:
        """The rows of `pairs/`; without top k, only those of the changed documents."""
        if self._k:
            stage = partial(join.merged_pairs, self._k)
            work = self._merging(stage, *self._search(Output(BLOCK_LISTS, [])))
            return self._engine.run(Step("pairs", "Writing pairs"), work, self._table)
        pairs: PairRows = Output(self._table, [])
        for step, tasks in self._rounds(self._own_pairs + self._pairs):
            pairs += self._engine.run(step, self._exchange(self._joiner.pairs, tasks), self._table)
        return pairs

"""The steps that bring the last run's lists up to tonight's weights. stages/drift.py says why."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import batched, chain

import numpy as np

from textsim import plan
from textsim.engines.base import Engine
from textsim.engines.steps import Exchange, Map, Output, Routed, Step
from textsim.jobs.corpora import Corpora, Side
from textsim.jobs.last_run import LastRun
from textsim.kernel.weights import Weighting
from textsim.model.chunks import COUNTED, FREQUENCIES, GAINS, ChunkNote, chunk_table
from textsim.model.lists import ChunkLists
from textsim.settings import Settings
from textsim.stages import drift, rescore
from textsim.stages.carry import ChangeSet, Ids, id_table

_LABEL = "Rescoring"
_BYTES_PER_ENTRY = 16  # in a task's memory


def _tasks_by_chunk(sizes: Sequence[tuple[int, int]], cores: int) -> dict[int, list[int]]:
    """From chunks with their entries."""
    shares = plan.shares_of([(n, entries * _BYTES_PER_ENTRY) for n, entries in sizes], cores)
    return {number: [task] for task, share in enumerate(shares) for number in share}


def reweigh(
    engine: Engine,
    last: LastRun,
    read: Sequence[Side],
    stale: ChangeSet,
    documents: int,
    settings: Settings,
) -> Corpora:
    """The last run's chunks, each with tonight's frequencies and gains within it."""
    leaving, arriving = [], []
    for side in read:
        work = Map(
            partial(drift.shifts, stale[side.number]), last.chunks(side.number).only(COUNTED)
        )
        leaving.append(engine.run(side.step("leaving", _LABEL), work, drift.SHIFTS))
        work = Map(partial(drift.shifts, None), side.chunks.only(COUNTED))
        arriving.append(engine.run(side.step("arriving", _LABEL), work, drift.SHIFTS))
    shifts, old = sum(leaving + arriving, Output(drift.SHIFTS, [])), last.result.weighting
    occurrences = old.occurrences + sum(note.occurrences for note in shifts.notes)
    weighting, sides = Weighting(settings, documents, occurrences), []
    for side, own in zip(read, leaving, strict=True):
        routes = _tasks_by_chunk([note[:2] for note in own.notes], engine.cores_now())
        tasks, chunks = max(routes.values())[0] + 1, last.chunks(side.number)
        inputs = [Routed(o, routes) for o in (chunks, last.output("frequencies", FREQUENCIES))]
        inputs.append(Routed(shifts, {0: sorted({task for (task,) in routes.values()})}))
        exchange = Exchange(partial(drift.reweighed, old, weighting), tasks, inputs)
        table = chunk_table(side.corpus.id_type, codec=None)
        made = engine.run(side.step("reweighed", _LABEL), exchange, table)
        sides.append(replace(side, chunks=made))
    return Corpora(sides, weighting, Output(FREQUENCIES, []))


def _double_blocks(side: Side, settings: Settings, k: int, cores: int) -> list[list[ChunkNote]]:
    """Loading is most of the cost, and a task that holds just two has room for larger ones."""
    blocks = plan.assign_blocks([n for n in side.chunks.notes if n.documents], settings, k, cores)
    return [list(chain(*two)) for two in batched(blocks, 2, strict=False)]


def rescore_lists(
    engine: Engine, corpora: Corpora, stored: Output[ChunkLists], stale: ChangeSet, k: int
) -> Output[ChunkLists]:
    cores, settings = engine.cores_for("rescoring"), corpora.weighting.settings
    left, *against = (_double_blocks(side, settings, k, cores) for side in corpora.sides)
    blocks, owners = sum(against, left), range(len(left))
    if against:
        pairs = plan.pairs_between(owners, range(len(left), len(blocks)))
    else:
        pairs = plan.pairs_within(owners) + [(block, block) for block in owners]
    users = defaultdict(list)
    for task, pair in enumerate(pairs):
        for block in set(pair):
            users[block].append(task)
    block_of = {note.number: block for block, notes in enumerate(blocks) for note in notes}
    routes = {number: users[block] for number, block in block_of.items()}
    counts = [side.chunks.only(COUNTED) for side in corpora.sides]
    inputs = [*counts, Output(counts[0].table, [])][:2] + [stored]
    stage = partial(rescore.of_block_pair, corpora.weighting, block_of)
    work = Exchange(stage, len(pairs), [Routed(o, routes) for o in inputs])
    found = engine.run(Step("rescored", _LABEL), work, rescore.RESCORED)
    routes = {number: [block] for number, block in block_of.items() if block in owners}
    gather = partial(rescore.gathered, stale.right, k)
    work = Exchange(gather, len(left), [Routed(stored, routes), Routed(found)])
    return engine.run(Step("rescored_lists", _LABEL), work, rescore.RESCORED_LISTS)


def drifted_ids(
    engine: Engine, corpora: Corpora, lists: Output[ChunkLists], stale: ChangeSet
) -> list[Output[Ids, int]]:
    """Each side's documents to join again, under the limit on drift that leaves the fewest."""
    leeways, staying = [], np.zeros(len(drift.LIMITS))
    for side in corpora.sides:
        sizes = [(note.number, note.entries) for note in side.chunks.notes if note.documents]
        routes = _tasks_by_chunk(sizes, engine.cores_now())
        stage = partial(drift.leeways, corpora.weighting.settings, stale[side.number])
        inputs = [Routed(side.chunks.only(GAINS), routes), Routed(lists, routes)]
        work = Exchange(stage, max(routes.values())[0] + 1, inputs)
        leeways.append(engine.run(side.step("leeways", _LABEL), work, drift.LEEWAYS))
        staying += np.sum(leeways[-1].notes, axis=0) / side.documents
    beyond = partial(drift.beyond, drift.LIMITS[staying.argmax()])
    return [
        engine.run(side.step("drifted", _LABEL), Map(beyond, own), id_table(side.corpus.id_type))
        for side, own in zip(corpora.sides, leeways, strict=True)
    ]

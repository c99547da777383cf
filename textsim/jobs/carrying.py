"""An update's steps that carry over from the last run what is still right."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from textsim.engines.base import Engine
from textsim.engines.steps import Exchange, Map, Output, Routed, Step
from textsim.jobs import changes, reweighing
from textsim.jobs.changes import Changes
from textsim.jobs.corpora import Chunks, Side, chunk_documents
from textsim.jobs.joining import Join, PairRows
from textsim.jobs.last_run import LastRun, StartOver
from textsim.model.chunks import LISTING
from textsim.model.lists import BLOCK_LISTS, NEIGHBOURS, BlockLists, ChunkLists
from textsim.model.pairs import DOCUMENT_CHANGES, DocumentChanges
from textsim.settings import Settings
from textsim.stages import carry
from textsim.stages.carry import ChangeSet

_LABEL = "Carrying over"
_MOST_CHANGED_SHARE = 0.3  # With more, rescoring costs more than it saves.


@dataclass(frozen=True)
class Reusable:
    """What the last run gives to this one. Each sequence is by side."""

    stale: ChangeSet
    sizes: Sequence[int]  # tonight's documents
    chunks: Sequence[Chunks]
    lists: Output[ChunkLists]
    again: Sequence[pa.Array] | None  # unchanged ids that need joining all the same; None for all


def list_length(settings: Settings) -> int:
    """With spare neighbours, a document needs no new search when it loses a few, or when weights
    move a little. BM25's scores lie closer together, so it needs more."""
    if not (k := settings.top_k):
        return 0
    if settings.weighting == "tf" or settings.within:
        return k + max(4, k // 4)
    return k + max(k, 8) * (2 if settings.weighting == "bm25" else 1)


def _listed(engine: Engine, found: Sequence[Output[carry.Ids, int]]) -> list[pa.Array] | None:
    if sum(sum(own.notes) for own in found) > changes.MOST_LISTED_IDS:
        return None
    return [
        pa.concat_arrays(
            [pa.nulls(0, own.table.schema.types[0])]
            + [rows.ids for rows in (engine.collect(own) if sum(own.notes) else ())]
        )
        for own in found
    ]


def reusable(
    engine: Engine,
    last: LastRun,
    read: Sequence[Side],
    differences: Sequence[Changes[DocumentChanges]],
    settings: Settings,
    k: int,
) -> Reusable:
    stale = changes.change_set(engine, differences)
    tallies = [changes.tally(found, DOCUMENT_CHANGES) for found in differences]
    sizes = [last.documents(n) + own["added"] - own["deleted"] for n, own in enumerate(tallies)]
    for side in read:
        last.refuse_shrunk(side, sizes[side.number], settings)
    chunks, lists = (
        [last.chunks(side.number) for side in read],
        last.output("neighbours", NEIGHBOURS),
    )
    found = [Output(carry.id_table(ids.type), []) for ids in stale[: len(read)]]
    if settings.within:  # Its chunks are sorted anew, and lose their lists.
        return Reusable(stale, sizes, chunks, lists, None)
    if settings.needs_frequencies and (changed := sum(sum(own.values()) for own in tallies)):
        if not k or changed > min(_MOST_CHANGED_SHARE * sum(sizes), changes.MOST_LISTED_IDS):
            return Reusable(stale, sizes, chunks, lists, None)
        corpora = reweighing.reweigh(engine, last, read, stale, sum(sizes), settings)
        chunks = [side.chunks for side in corpora.sides]
        lists = reweighing.rescore_lists(engine, corpora, lists, stale, k)
        found = reweighing.drifted_ids(engine, corpora, lists, stale)
    elif k and len(stale.right):
        work = Map(partial(carry.exhausted, settings, stale), lists)
        found[0] = engine.run(Step("exhausted", _LABEL), work, found[0].table)
    return Reusable(stale, sizes, chunks, lists, _listed(engine, found))


def carry_chunks(engine: Engine, old: Reusable, read: Side, settings: Settings, k: int) -> Side:
    """The whole corpus: what was read and counted, and the last run's chunks without the stale
    documents. Those to be joined again go into changed chunks."""
    number = read.number
    stale, chunks = old.stale[number], old.chunks[number]
    again = old.again[number] if old.again else stale[:0]

    def repacked(name: str, kind: int, source: Chunks, listed: pa.Array, is_kept: bool) -> Chunks:
        most, keeps_gains = chunk_documents(settings, k), bool(old.again) and not is_kept
        stage = carry.Repack(listed, not is_kept, most, 2 * kind + number, keeps_gains)
        return engine.run(read.step(name, _LABEL), Map(stage, source), read.chunks.table)

    changed = repacked("changed", 1, read.chunks, stale[:0], False)
    if len(again):
        changed += repacked("again", 2, chunks, again, True)
    rest = repacked("unchanged", 3, chunks, pa.concat_arrays([stale, again]), False)
    unchanged = frozenset(note.number for note in rest.notes if old.again)
    side = replace(read, chunks=changed + rest, unchanged=unchanged)
    if side.documents != old.sizes[number]:
        raise StartOver("two documents have the same fingerprint")
    return side


def carry_lists(engine: Engine, old: Reusable | None, side: Side, join: Join) -> Output[BlockLists]:
    if not (old and join.unchanged):
        return Output(BLOCK_LISTS, [])
    new, sources = {}, defaultdict(set)
    for block in join.unchanged:
        for note in join.blocks[block]:
            new[note.number] = [block]
            for source in note.sources:
                sources[source].add(block)
    inputs = [
        Routed(side.chunks.only(LISTING), new),
        Routed(old.lists, {number: sorted(blocks) for number, blocks in sources.items()}),
    ]
    work = Exchange(partial(carry.starting_lists, old.stale), len(join.blocks), inputs)
    return engine.run(Step("carried_lists", _LABEL), work, BLOCK_LISTS)


def carry_pairs(engine: Engine, last: LastRun, stale: ChangeSet, new: PairRows) -> PairRows:
    work = Map(partial(carry.pairs_without, stale), last.pairs())
    return new + engine.run(Step("carried_pairs", _LABEL), work, new.table)

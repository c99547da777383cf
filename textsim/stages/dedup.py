"""Which documents to remove, and for which kept one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import Array, is_among, places_in, to_arrow, to_numpy
from textsim.kernel.weights import Weighting
from textsim.model.cells import conformed
from textsim.model.chunks import Chunk, Counted, Frequencies, with_frequencies
from textsim.model.pairs import DocumentRows, Pairs
from textsim.settings import Settings
from textsim.stages.groups import Members
from textsim.stages.input_rows import Columns, InputRows, RowIds
from textsim.text.counts import rows_of
from textsim.text.interning import wide_hashes

MOST_JOINED_COPIES = 30  # More documents with the same terms are set aside before the join.
_MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class Signatures(NamedTuple):
    """128 bits of the terms and counts of each document that has some."""

    ids: pa.Array
    words: pa.Array
    tasks: pa.Array  # that has the document's chunk
    high: pa.Array
    low: pa.Array


class Copies(NamedTuple):
    ids: pa.Array
    firsts: pa.Array  # the one of its kind that is joined
    tasks: pa.Array


class Graph(NamedTuple):
    """A row for each pair, and one without `others` for each document in a pair."""

    groups: pa.Array
    ids: pa.Array
    words: pa.Array
    others: pa.Array
    scores: pa.Array


class Places(NamedTuple):
    ids: pa.Array
    tasks: pa.Array  # that writes the document's row


class Removals(NamedTuple):
    ids: pa.Array
    originals: pa.Array
    scores: pa.Array
    tasks: pa.Array


def _order(settings: Settings, ids: pa.Array, words: pa.Array) -> Array:
    keys = [("words", "descending")] * (settings.prefer == "longest") + [("id", "ascending")]
    return to_numpy(pc.sort_indices(pa.table({"id": ids, "words": words}), keys)).astype(np.int64)


def signatures(
    weighting: Weighting, task: int, chunks: Iterable[Chunk], known: Iterable[Frequencies]
) -> Iterator[Signatures]:
    by_chunk = {found.number: [found] for found in known}
    for chunk in chunks:
        documents, own = chunk.documents, by_chunk.get(chunk.number, [])
        ((_, _, counts),) = with_frequencies(
            [Counted(chunk.number, documents.ids, chunk.counts)], own
        )
        terms = wide_hashes(counts.vocabulary)[counts.terms]
        amounts, halves = counts.counts.astype(np.float64).view(np.uint64), []
        rows = np.flatnonzero(np.diff(counts.starts))
        for mixer in _MIXERS:
            mixed = (terms ^ amounts >> np.uint64(31)) * mixer + amounts
            mixed = (mixed ^ mixed >> np.uint64(29)) * mixer
            halves.append(np.add.reduceat(mixed ^ mixed >> np.uint64(32), counts.starts[rows]))
        if (factors := weighting.factors_of(counts)) is not None:  # All its terms may be dropped.
            has_weight = np.add.reduceat(factors[counts.terms], counts.starts[rows]) > 0
            rows, halves = rows[has_weight], [half[has_weight] for half in halves]
        listed, (high, low) = documents.take(rows), (to_arrow(h.view(np.int64)) for h in halves)
        yield Signatures(listed.ids, listed.words, to_arrow(np.full(len(rows), task)), high, low)


def copies(settings: Settings, signed: Signatures) -> Copies:
    high, low = to_numpy(signed.high), to_numpy(signed.low)
    _, kinds, sizes = np.unique(high, return_inverse=True, return_counts=True)
    common = np.flatnonzero(sizes[kinds] > MOST_JOINED_COPIES)
    rows = common[_order(settings, *(column.take(to_arrow(common)) for column in signed[:2]))]
    _, firsts, kinds = np.unique(high[rows], return_index=True, return_inverse=True)
    originals = rows[firsts[kinds]]
    is_copy = (rows != originals) & (low[rows] == low[originals])
    at, first_at = to_arrow(rows[is_copy]), to_arrow(originals[is_copy])
    return Copies(signed.ids.take(at), signed.ids.take(first_at), signed.tasks.take(at))


def without_copies(chunks: Iterable[Chunk], found: Copies) -> Iterator[Chunk]:
    """A chunk keeps its number and vocabulary, and so its frequencies."""
    for chunk in chunks:
        rows, counts = np.flatnonzero(~is_among(chunk.documents.ids, found.ids)), chunk.counts
        part, terms = chunk.take(rows), rows_of(counts.terms, counts.starts, rows)
        yield replace(part, counts=replace(part.counts, terms=terms, vocabulary=counts.vocabulary))


def graph(members: Members, documents: DocumentRows, pairs: Pairs) -> Iterator[Graph]:
    words = documents.words.take(places_in(members.ids, documents.ids))
    yield Graph(members.groups, members.ids, words, pa.nulls(len(words)), pa.nulls(len(words)))
    groups = members.groups.take(places_in(pairs.left, members.ids))
    yield Graph(groups, pairs.left, pa.nulls(len(groups)), pairs.right, pairs.scores)


def removed(settings: Settings, whole: Graph) -> Pairs:
    """Each removed document, the most similar kept one, and their score."""
    is_pair = whole.others.is_valid()
    ids, words = (column.filter(pc.invert(is_pair)) for column in (whole.ids, whole.words))
    ids = ids.take(to_arrow(_order(settings, ids, words)))
    own, other = (to_numpy(places_in(c.filter(is_pair), ids)) for c in (whole.ids, whole.others))
    scores = to_numpy(whole.scores.filter(is_pair))
    if not settings.scoring.is_directed:
        own, other, scores = np.r_[own, other], np.r_[other, own], np.r_[scores, scores]
    back = np.flatnonzero(other < own)
    back, kept = back[np.argsort(own[back])], [True] * len(ids)
    for later, earlier in zip(own[back].tolist(), other[back].tolist(), strict=True):
        if kept[earlier]:
            kept[later] = False
    is_kept = np.array(kept, np.bool_)
    rows = np.flatnonzero(~is_kept[own] & is_kept[other])
    id_ranks = to_numpy(pc.rank(ids))
    gaps = scores[rows] if settings.is_distance else -scores[rows]
    rows = rows[np.lexsort((id_ranks[other[rows]], gaps, own[rows]))]
    best = rows[np.unique(own[rows], return_index=True)[1]]
    return Pairs(
        ids.take(to_arrow(own[best])), ids.take(to_arrow(other[best])), to_arrow(scores[best])
    )


def removed_copies(settings: Settings, found: Copies, gone: Pairs) -> Pairs:
    """A copy goes for its first, or for the document that its first went for."""
    at = places_in(found.firsts, gone.left)
    same = to_arrow(np.array([0.0 if settings.is_distance else 1.0]))[0]
    originals = pc.coalesce(gone.right.take(at), found.firsts)
    return Pairs(found.ids, originals, pc.coalesce(gone.scores.take(at), same))


def places_of(task_of: dict[int, int], batch: RowIds) -> Places:
    return Places(batch.ids, to_arrow(np.full(len(batch.ids), task_of[batch.number])))


def placed(gone: Pairs, places: Places) -> Removals:
    return Removals(*gone[:3], places.tasks.take(places_in(gone.left, places.ids)))


def split_rows(
    schema: pa.Schema, wants_removed: bool, batches: Iterable[InputRows], gone: Removals
) -> Iterator[Columns]:
    for _, ids, rows in batches:
        at = places_in(ids, gone.ids)
        is_wanted = at.is_valid() if wants_removed else at.is_null()
        columns = conformed(rows.filter(is_wanted), is_wanted.true_count, schema)
        reasons = (gone.originals, gone.scores) if wants_removed else ()
        yield *columns, *(column.take(at.drop_null()) for column in reasons)

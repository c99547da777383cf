"""Score pairs exactly, and keep those that count."""

from typing import NamedTuple

from textsim.arrays import Array
from textsim.compiled import compiled, compiled_part, compiled_step
from textsim.intrinsics import prefetch
from textsim.kernel.heaps import Heaps, offer
from textsim.kernel.scores import Vectors, score_of, spread_row, total_with
from textsim.kernel.screen import bound_needed
from textsim.kernel.shortlists import (
    Shortlists,
    append,
    prune,
    put_best_first,
    row_of,
    upper_bound_of,
)

_AHEAD = 3  # rows fetched before they are scored


class Search(NamedTuple):
    """What to find and where to keep it: in `heaps`, or if they have width 0, in the lists."""

    vectors: Vectors
    ranks: Array  # int64: orders the rows as their ids do
    heaps: Heaps
    shortlists: Shortlists
    prefix_levels: Array  # uint8, rows x the prefixes that may be left out
    skipped_prefixes: Array  # int8: the prefix that the threshold lets each row skip, or -1
    listed_rows: Array  # int64, capacity x 2
    listed_scores: Array
    listed: Array  # one number: the pairs in the lists
    spread: Array  # float64, by term; all 0 between rows


@compiled_step
def _follow_heap(search: Search, row: int) -> None:
    needed = bound_needed(search.vectors.measure, search.heaps.floor_scores[row])
    search.shortlists.floors[row] = max(search.shortlists.floors[row], needed)


@compiled
def set_floors(measure: int, scores: Array, floors: Array) -> None:
    for row in range(len(floors)):
        floors[row] = bound_needed(measure, scores[row])


@compiled_step
def keep(search: Search, row: int, other: int, total: int, is_mutual: bool) -> None:
    vectors = search.vectors
    score = score_of(vectors.measure, total, vectors.sizes[row], vectors.sizes[other])
    keep_score(search, row, other, score, is_mutual)


@compiled_step
def keep_score(search: Search, row: int, other: int, score: float, is_mutual: bool) -> None:
    heaps = search.heaps
    if heaps.scores.shape[1] == 0:
        if score >= heaps.floor_scores[row]:
            end = search.listed[0]
            search.listed_rows[end, 0], search.listed_rows[end, 1] = row, other
            search.listed_scores[end] = score
            search.listed[0] += 1
        return
    if offer(heaps, row, score, search.ranks[other]):
        _follow_heap(search, row)
    if is_mutual and offer(heaps, other, score, search.ranks[row]):
        _follow_heap(search, other)


@compiled_step
def prefetch_row(search: Search, row: int) -> None:
    vectors = search.vectors
    first = vectors.starts[row]
    for entry in range(first, min(vectors.starts[row + 1], first + 192), 16):
        prefetch(vectors.terms, entry)
        prefetch(vectors.weights, entry)
        prefetch(vectors.weights, entry + 8)
    prefetch(vectors.sizes, row)
    prefetch(search.ranks, row)


@compiled_part
def _score_shortlist(search: Search, row: int) -> None:
    vectors, lists, k = search.vectors, search.shortlists, search.heaps.scores.shape[1]
    if lists.sizes[row] > k:
        put_best_first(lists, row, k)
    entries = lists.entries[row, : lists.sizes[row]]
    for entry in entries:
        prefetch(vectors.starts, row_of(entry))
    spread_row(vectors, row, search.spread, 1.0)
    for place in range(-_AHEAD, len(entries)):
        ahead = place + _AHEAD
        if ahead < len(entries) and upper_bound_of(entries[ahead]) >= lists.floors[row]:
            prefetch_row(search, row_of(entries[ahead]))
        if place >= 0 and upper_bound_of(entries[place]) >= lists.floors[row]:
            other = row_of(entries[place])
            total = total_with(vectors, other, search.spread)
            if total:
                keep(search, row, other, total, False)
    spread_row(vectors, row, search.spread, 0.0)
    lists.sizes[row] = 0


@compiled_step
def shortlist(search: Search, row: int, other: int, upper: int, lower: int) -> None:
    lists, k = search.shortlists, search.heaps.scores.shape[1]
    if upper >= lists.floors[row] and append(lists, row, other, upper, lower):
        prune(lists, row, k)
        if 8 * lists.sizes[row] > 7 * lists.entries.shape[1]:  # Bounds cannot tell them apart.
            _score_shortlist(search, row)


@compiled
def score_shortlists(search: Search) -> None:
    for row in range(len(search.ranks)):
        if search.shortlists.sizes[row]:
            _score_shortlist(search, row)

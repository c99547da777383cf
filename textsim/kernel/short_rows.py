"""Join rows of a few terms, such as names, a term at a time, from the rarest.

A row's best neighbours mostly share a rare term with it. Its floor is then so high that it meets
only the longest few tails of each common term.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from textsim.arrays import Array, aligned_zeros
from textsim.compiled import compiled, compiled_part, compiled_step, signed
from textsim.intrinsics import lowest_bit, prefetch
from textsim.kernel.heaps import beats
from textsim.kernel.instructions import LINE, reaching, sum_line
from textsim.kernel.keeping import Search, keep_score
from textsim.kernel.scores import Vectors, contribution, score_of, spread_row
from textsim.kernel.screen import LEVEL_STEP, SCALE
from textsim.kernel.tails import (
    LEVELS,
    MOST_NUMBERS,
    Tails,
    end_of_twins,
    level_of,
    rarest_first,
    tail_of,
    tails_of,
)
from textsim.measures import COSINE, is_linear

MOST_TERMS, MOST_MEAN_TERMS, MOST_NEIGHBOURS = 256, 32, 32
LEAST_OVERLAP = 0.6  # With less, so many pairs may pass that tiles would score them sooner.
MOST_STEPS = 10  # for each pair, if no floor helped. With more, a screen costs less.
# A row's weights sum to at most the root of MOST_TERMS, so bounds this much coarser fit 16 bits.
_COARSER = 16
SLOTS = 512  # dense rows, each shared by all terms with the same remainder
SHEET = 8 * LINE  # tails at a time
_CELLS = (SHEET + LINE) // 2  # A line more than it needs, so that rows do not crowd the cache.
_AHEAD = 6  # rows fetched before they are needed


class Sheet(NamedTuple):
    """Some tails of one term, laid out as a tile's dense rows are."""

    levels: Array  # uint8, flat
    cells: Array  # the same as uint16
    written: Array  # uint32: the levels to wipe
    counts: Array  # int64: of the tails laid out, and of `written`
    steps: Array
    bounds: Array
    no_floors: Array


class Course(NamedTuple):
    seeking: Tails
    found: Tails
    is_once: bool  # whether a pair is left to its earlier row
    passed: Array  # uint32, by seeking tail: the found ones before this are done with
    seekers: Array  # uint32: room for the seeking tails of one term
    stop: Array  # int64: the term and the found tail to go on from


@compiled_step
def _ahead(items: Array, place: int) -> tuple[int, int]:
    last = len(items) - 1
    return signed(items[min(place + _AHEAD, last)]), signed(items[min(place + 2 * _AHEAD, last)])


@compiled_step
def _fetch(search: Search, row: int, later: int) -> None:
    """A row, and where a later one starts."""
    vectors = search.vectors
    first, last = vectors.starts[row], vectors.starts[row + 1] - 1
    prefetch(vectors.terms, first)
    prefetch(vectors.terms, last)
    prefetch(vectors.weights, first)
    prefetch(vectors.weights, min(first + 8, last))
    prefetch(vectors.weights, last)
    prefetch(vectors.sizes, row)
    prefetch(search.ranks, row)
    prefetch(vectors.starts, later)


@compiled_step
def _fetch_heap(search: Search, row: int) -> None:
    heaps, k = search.heaps, search.heaps.scores.shape[1]
    prefetch(heaps.floor_scores, row)
    prefetch(heaps.floor_ranks, row)
    prefetch(heaps.found, row)
    for entry in range(row * k, row * k + min(k, 16), 8):
        prefetch(heaps.scores, entry)
        prefetch(heaps.ranks, entry)


@compiled_part
def _lay_out(search: Search, found: Tails, term: int, first: int, end: int, sheet: Sheet) -> None:
    vectors, written = search.vectors, np.uint64(sheet.counts[1])
    for at in range(sheet.counts[0], end - first):
        row, later = _ahead(found.rows, first + at)
        _fetch(search, row, later)
        start, stop = tail_of(vectors, signed(found.rows[first + at]), term)
        byte = at // LINE * LINE + at % (LINE // 2) * 2 + (at % LINE < LINE // 2)
        for entry in range(start, stop):
            place = np.uint32(vectors.terms[entry] % SLOTS * (2 * _CELLS) + byte)
            sheet.levels[place] = max(sheet.levels[place], level_of(vectors.weights[entry]))
            sheet.written[written] = place
            written += np.uint64(1)
    sheet.counts[0], sheet.counts[1] = end - first, written


@compiled_step
def _wipe(sheet: Sheet) -> None:
    for place in sheet.written[: sheet.counts[1]]:
        sheet.levels[place] = 0
    sheet.counts[0] = sheet.counts[1] = 0


@compiled_step
def _tail_total(measure: int, search: Search, row: int, term: int) -> tuple[int, bool]:
    """With the spread row; and whether the two have met at a rarer term."""
    vectors, total, rarer = search.vectors, 0, 0.0
    for entry in range(np.uint64(vectors.starts[row]), np.uint64(vectors.starts[row + 1])):
        weight, is_rarer = search.spread[vectors.terms[entry]], vectors.terms[entry] > term
        total += contribution(measure, weight, vectors.weights[entry]) * (not is_rarer)
        rarer = max(rarer, weight * is_rarer)
    return total, rarer > 0


@compiled_step
def _score(search: Search, course: Course, row: int, term: int, place: int) -> int:
    """Return the next tail that may count. A tail that does not is as good as its twins."""
    vectors, heaps, other = search.vectors, search.heaps, signed(course.found.rows[place])
    if other == row or (course.is_once and other < row):
        return place + 1
    if vectors.measure == COSINE:  # Its own copy of the loop has no choice to make for each term.
        total, has_met = _tail_total(signed(COSINE), search, other, term)
    else:
        total, has_met = _tail_total(vectors.measure, search, other, term)
    score = score_of(vectors.measure, total, vectors.sizes[row], vectors.sizes[other])
    if not beats(score, search.ranks[other], heaps.floor_scores[row], heaps.floor_ranks[row]):
        return end_of_twins(vectors, course.found, term, place)
    if total and not has_met:
        keep_score(search, row, other, score, False)
    return place + 1


@compiled_step
def _may_count(search: Search, course: Course, seeker: int, place: int) -> bool:
    most = signed(course.seeking.lengths[seeker]) * signed(course.found.lengths[place]) * SCALE
    return bool(most >= signed(search.shortlists.floors[course.seeking.rows[seeker]]) * LEVELS**2)


@compiled_step
def _seek(
    search: Search, course: Course, sheet: Sheet, term: int, seeker: int, first: int, end: int
) -> int:
    """Meet the sheet's tails, and return the next one that may count."""
    vectors, floors, bounds = search.vectors, search.shortlists.floors, sheet.bounds
    row, place = signed(course.seeking.rows[seeker]), max(signed(course.passed[seeker]), first)
    (start, stop), is_spread = tail_of(vectors, row, term), False
    steps = sheet.steps[: stop - start]
    for step in range(len(steps)):
        steps[step, 0] = vectors.terms[start + np.uint64(step)] % SLOTS * _CELLS
        weight = vectors.weights[start + np.uint64(step)]
        steps[step, 1] = int(weight * (LEVEL_STEP * SCALE / _COARSER)) + 1
    while place < end and _may_count(search, course, seeker, place):
        line = (place - first) // LINE * LINE
        line_end = min(first + line + LINE, end)
        if first + sheet.counts[0] < line_end:
            _lay_out(search, course.found, term, first, line_end, sheet)
        for at in range(LINE):
            bounds[np.uint64(line + at)] = len(steps)  # Each step may drop 1.
        sum_line(sheet.cells, steps, line, line + LINE, bounds, 1)
        while place < line_end:
            mask = reaching(bounds, sheet.no_floors, line, floors[row] // _COARSER)
            place = min(place + lowest_bit(mask >> np.uint64(place - first - line)), line_end)
            if place < line_end:
                if not is_spread:
                    spread_row(vectors, row, search.spread, 1.0)
                place, is_spread = _score(search, course, row, term, place), True
    if is_spread:
        spread_row(vectors, row, search.spread, 0.0)
    return place


@compiled_step
def _list_seekers(search: Search, course: Course, term: int, first: int, end: int) -> int:
    """Those that may find something on the sheet. Return their number."""
    seeking, count = course.seeking, np.uint64(0)
    for seeker in range(np.uint64(seeking.starts[term]), np.uint64(seeking.starts[term + 1])):
        course.seekers[count] = seeker
        count += np.uint64(
            (course.passed[seeker] < end) & _may_count(search, course, seeker, first)
        )
    return signed(count)


@compiled
def _join_terms(search: Search, course: Course, sheet: Sheet) -> bool:
    """Return whether it has stopped because the lists are full."""
    rows, found, stop = course.seeking.rows, course.found, course.stop
    for term in range(stop[0], -1, -1):
        last = found.starts[term + 1]
        for first in range(max(found.starts[term], stop[1]), last, SHEET):
            end = min(first + SHEET, last)
            seekers = course.seekers[: _list_seekers(search, course, term, first, end)]
            for place, seeker in enumerate(seekers):
                if search.listed[0] + SHEET > len(search.listed_scores):
                    stop[0], stop[1] = term, first
                    return True
                coming, later = _ahead(seekers, place)
                _fetch(search, signed(rows[coming]), signed(rows[later]))
                _fetch_heap(search, signed(rows[coming]))
                passed = _seek(search, course, sheet, term, signed(seeker), first, end)
                course.passed[seeker] = max(passed, end)
            _wipe(sheet)
            stop[1] = 0
    return False


def _join_tails(search: Search, seeking: Tails, found: Tails, is_once: bool) -> Iterator[None]:
    cells, no_floors = aligned_zeros(SLOTS * _CELLS, np.uint16), np.full(SHEET, 65535, np.uint16)
    sheet = Sheet(
        cells.view(np.uint8),
        cells,
        np.empty(SHEET * MOST_TERMS, np.uint32),
        np.zeros(2, np.int64),
        np.zeros((MOST_TERMS, 3), np.int64),
        aligned_zeros(SHEET, np.uint16),
        no_floors,
    )
    passed, seekers = np.zeros((2, len(seeking.rows)), np.uint32)
    stop = np.array([search.vectors.term_count - 1, 0])
    course = Course(seeking, found, is_once, passed, seekers, stop)
    while _join_terms(search, course, sheet):
        yield


def are_short(vectors: Vectors, products_per_pair: float) -> bool:
    """Whether this route can serve, and is likely to be the quickest."""
    lengths = np.diff(vectors.starts)
    mean = len(vectors.terms) / max(len(lengths), 1)
    fits = lengths.max(initial=0) <= MOST_TERMS and not is_linear(vectors.measure)
    fits &= max(len(lengths), vectors.term_count) < MOST_NUMBERS
    return bool(fits and mean <= MOST_MEAN_TERMS and products_per_pair * mean <= MOST_STEPS)


def join_short(
    search: Search, sides: Sequence[Array], is_mutual: bool, share: slice
) -> Iterator[None]:
    """Yields whenever the lists of pairs are full, which never happens with heaps."""
    search = search._replace(vectors=rarest_first(search.vectors))
    tails = [tails_of(search.vectors, rows, search.ranks) for rows in sides]
    has_heaps = search.heaps.scores.shape[1] > 0
    for side in range(len(sides) if is_mutual and has_heaps else 1):
        rows, seeking = sides[side][share], tails[side]
        if len(rows) < len(sides[side]):
            seeking = tails_of(search.vectors, rows, search.ranks)
        yield from _join_tails(search, seeking, tails[-1 - side], len(sides) == 1 and not has_heaps)

"""Bounds, in 16 bits, on one row's overlap with every row of a tile.

Every rounding here is upward, but for one truncation a dense row, which 1 more for each makes good.
So bound >= overlap * SCALE, and is at least 1 if a term is shared. The *excess* is the most that
all roundings can add, and 2 more: bound - excess is a floor that the pair itself would give.
"""

from typing import NamedTuple

import numpy as np

from textsim.arrays import Array, aligned_zeros
from textsim.compiled import compiled_part, compiled_step, signed
from textsim.intrinsics import lowest_bit, prefetch
from textsim.kernel.instructions import (
    LINE,
    STRIP,
    reaching,
    sum_capped_line,
    sum_capped_strip,
    sum_line,
    sum_strip,
)
from textsim.kernel.scores import Vectors, is_linear, overlap_needed
from textsim.kernel.tiles import MOST_DENSE_TERMS, PREFIX_ENDS, Tile, dense_row

SCALE = 40_000
# Above the true overlap, a bound gains under 4 a term, and under 1/255 of a dense term's weight.
# The weights of 1024 terms sum to at most 32, so the total stays under
# 40,000 + 4 * 3,500 + 5,020 + 500 for a prefix + 256 from the cell's other byte, which fits.
MOST_SCREENED_TERMS = 3_500
LEVEL_STEP = 65536 / (255 * 256)  # Level 255 of a cell stands for the whole peak.
_LEAST_PUT_OFF = 3  # Fewer terms do not repay the step for their prefix.
_AHEAD = np.uint64(4)  # lists fetched before they are walked


class Screen(NamedTuple):
    """Working space for one tile."""

    bounds: Array  # uint16, by position; 0 past the tile's width
    floors: Array  # uint16: the bound that each position's own row needs
    no_floors: Array  # uint16: more than any bound
    lines: Array  # int64: the first position of each line that may have a survivor
    survivors: Array  # uint16 positions
    steps: Array  # int64: the (first cell, factor, cap) of each dense row; a prefix's comes first
    dense_entries: Array  # uint64: the row's entries that have dense rows
    spans: Array  # uint32: the (start, end, cap) of each list of postings to walk


class Plan(NamedTuple):
    marked: int  # the lines in which a bound reaches either floor
    excess: int
    put_off: int  # the last so many of `steps` are for `complete_lines`


def new_screen(tile: Tile) -> Screen:
    width = 2 * tile.dense.shape[1]
    floors = aligned_zeros((2, width), np.uint16)
    floors[:] = 65535
    return Screen(
        aligned_zeros(width, np.uint16),
        floors[0],
        floors[1],
        np.zeros(width // LINE + 2, np.int64),
        np.zeros(width + 1, np.uint16),
        np.zeros((MOST_DENSE_TERMS + 2, 3), np.int64),
        np.zeros(MOST_DENSE_TERMS + 1, np.uint64),
        np.zeros((MOST_SCREENED_TERMS + int(_AHEAD), 3), np.uint32),
    )


@compiled_step
def bound_needed(measure: int, score: float) -> int:
    """Rounded down by a whole unit more, far above any rounding error in doubles."""
    return max(int(overlap_needed(measure, score) * SCALE) - 1, 1)


@compiled_step
def _plan_step(tile: Tile, number: int, weight: float, is_capped: bool, step: Array) -> float:
    """Return the most that the step can add too much: one level, and some roundings."""
    factor = tile.dense_peaks[number] * (1.0 if is_capped else weight) * SCALE * LEVEL_STEP
    step[0] = number * tile.dense.shape[1]
    step[1] = int(factor) + 1
    step[2] = int(weight * SCALE) + 1
    return float(min(factor / 256, step[2]) + 1)


@compiled_step
def _scaled(word: np.uint32, factor: int) -> int:
    """Rounded up, as a shift rounds a negative number down."""
    return -(signed(word) * -signed(factor) >> 32)


@compiled_part
def _add_postings(vectors: Vectors, tile: Tile, screen: Screen, count: np.uint64) -> None:
    """A posting is scaled whole: its position adds less than a level to its weight."""
    spans, postings, bounds = screen.spans, tile.postings, screen.bounds
    for place in range(count):
        for line in range(16, 64, 16):
            prefetch(postings, spans[place + _AHEAD, 0] + line)
        walk, cap = range(np.uint64(spans[place, 0]), np.uint64(spans[place, 1])), spans[place, 2]
        if is_linear(vectors.measure):
            for posting in walk:
                word = postings[posting]
                bounds[np.uint16(word)] += min(_scaled(word, SCALE + 1), cap)
        else:
            for posting in walk:
                word = postings[posting]
                bounds[np.uint16(word)] += _scaled(word, cap + 1)


@compiled_part
def _add_dense(tile: Tile, screen: Screen, planned: int, own_floor: int, is_capped: bool) -> int:
    """List the lines in which a bound then reaches either floor, and return their number."""
    steps, bounds, marked = screen.steps[:planned], screen.bounds, np.uint64(0)
    for first in range(0, tile.width[0], STRIP):
        if is_capped:
            sum_capped_strip(tile.dense, steps, first, first + 2 * STRIP, bounds, 1)
        else:
            sum_strip(tile.dense, steps, first, first + 2 * STRIP, bounds, 1)
        for line in range(0, STRIP, LINE):
            screen.lines[marked] = first + line
            marked += np.uint64(reaching(bounds, screen.floors, first + line, own_floor) != 0)
    return signed(marked)


@compiled_part
def fill_bounds(
    vectors: Vectors,
    row: int,
    prefix: int,
    prefix_length: float,
    tile: Tile,
    screen: Screen,
    own_floor: int,
) -> Plan:
    """Bound the overlaps with the tile's rows.

    The terms of `prefix`, if it is not -1, are left out: they add at most the product (for a
    linear measure the smaller) of the two rows' lengths within it. If all have dense rows, they are
    only put off, and the excess holds once a line is completed.
    """
    steps, spans, is_capped = screen.steps, screen.spans, is_linear(vectors.measure)
    prefix_end, spare = PREFIX_ENDS[prefix] * (prefix >= 0), np.uint64(len(tile.dense) - 1)
    is_final = prefix >= tile.dense_prefixes
    first_term = np.uint32(prefix_end * is_final)
    # Rows are in no order of terms, so the kinds are sorted out without a branch.
    dense, sparse, in_prefix = np.uint64(0), np.uint64(0), 0
    for entry in range(np.uint64(vectors.starts[row]), np.uint64(vectors.starts[row + 1])):
        term = vectors.terms[entry]
        start, end = tile.spans[term, 0], tile.spans[term, 1]
        prefetch(tile.postings, start)
        screen.dense_entries[dense] = entry
        spans[sparse, 0], spans[sparse, 1] = start, end
        spans[sparse, 2] = int(vectors.weights[entry] * SCALE) + 1
        is_dense, counts = dense_row(tile, term) < spare, (term >= first_term) & (start < end)
        dense += np.uint64(counts & is_dense)
        sparse += np.uint64(counts & (not is_dense))
    for place in range(dense):
        in_prefix += vectors.terms[screen.dense_entries[place]] < prefix_end
    # A posting gains 1, and under 4 times the weights, whose squares sum to 1 at most.
    excess = 4 + 256 * (not is_capped) + (2.3 if is_capped else 1) * sparse + 4 * np.sqrt(sparse)
    planned = put_off = 0
    if is_final or in_prefix >= _LEAST_PUT_OFF:
        gain = _plan_step(tile, prefix, prefix_length, is_capped, steps[0]) + steps[0, 2]
        planned, excess = 1, excess + gain * is_final
    else:
        prefix_end = 0
    for place in range(dense):
        entry = screen.dense_entries[place]
        term, weight = vectors.terms[entry], vectors.weights[entry]
        is_put_off = term < prefix_end
        step = steps[len(steps) - 1 - put_off if is_put_off else planned]
        excess += _plan_step(tile, signed(dense_row(tile, term)), weight, is_capped, step)
        planned, put_off = planned + (not is_put_off), put_off + is_put_off
    slack, bounds = planned + put_off, screen.bounds
    for position in range(tile.width[0]):
        bounds[position] = slack
    _add_postings(vectors, tile, screen, sparse)
    marked = _add_dense(tile, screen, planned, own_floor, is_capped)
    return Plan(marked, slack + int(excess), put_off)


@compiled_part
def complete_lines(tile: Tile, screen: Screen, marked: int, put_off: int, is_capped: bool) -> None:
    """In the marked lines, the terms that were put off take the place of their prefix."""
    for way in range(-1, 2, 2):
        steps = screen.steps[:1] if way < 0 else screen.steps[len(screen.steps) - put_off :]
        for place in range(marked):
            first, ahead = screen.lines[place], screen.lines[place + 2]
            if is_capped:
                sum_capped_line(tile.dense, steps, first, ahead, screen.bounds, way)
            else:
                sum_line(tile.dense, steps, first, ahead, screen.bounds, way)


@compiled_part
def bound_reached_by(bounds: Array, count: int) -> int:
    """A bound that `count` of the bounds reach, and few more; 0 if there is none."""
    reached, step = 0, 1 << 15
    while step >= 16:
        trial, rows = np.uint16(reached + step), np.uint16(0)
        for place in range(len(bounds)):
            rows = np.uint16(rows + (bounds[place] >= trial))
        if rows >= count:
            reached += step
            if rows <= count + count // 16:
                break
        step >>= 1
    return reached


@compiled_part
def find_survivors(screen: Screen, marked: int, own_floor: int, floors: Array, most: int) -> int:
    """List the positions of marked lines whose bound reaches either floor, and return their number.

    The list is cut short soon after it has more than `most`.
    """
    count = np.uint64(0)
    for line in range(marked):
        first = screen.lines[line]
        mask = reaching(screen.bounds, floors, first, own_floor)
        while mask:
            screen.survivors[count] = first + lowest_bit(mask)
            count += np.uint64(1)
            mask &= mask - np.uint64(1)
        if signed(count) > most:
            break
    return signed(count)

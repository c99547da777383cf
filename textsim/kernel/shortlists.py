"""Each row's possible neighbours, known only by bounds on their overlap.

Most rows that beat a floor are later beaten in turn. So they wait here, at the cost of one store,
and only those that are left at the end are scored.
"""

from typing import NamedTuple

import numpy as np

from textsim.arrays import Array
from textsim.compiled import compiled_part, compiled_step
from textsim.intrinsics import prefetch
from textsim.kernel.screen import bound_reached_by

_UPPER, _LOWER = np.uint64(48), np.uint64(32)


class Shortlists(NamedTuple):
    entries: Array  # uint64, rows x capacity: an upper bound, a lower bound, and 32 bits of row
    sizes: Array  # int32
    floors: Array  # uint16: the upper bound that a further neighbour needs
    keys: Array  # uint16: room for one list's bounds


def new_shortlists(rows: int, k: int) -> Shortlists:
    capacity = 2 * k + 32 if k else 0
    return Shortlists(
        np.empty((rows, capacity), np.uint64),
        np.zeros(rows, np.int32),
        np.zeros(rows, np.uint16),
        np.zeros(capacity, np.uint16),
    )


@compiled_step
def upper_bound_of(entry: np.uint64) -> np.uint16:
    return np.uint16(entry >> _UPPER)


@compiled_step
def row_of(entry: np.uint64) -> np.int64:
    return np.int64(np.uint32(entry))


@compiled_step
def prefetch_end(lists: Shortlists, row: int) -> None:
    prefetch(lists.entries, row * lists.entries.shape[1] + lists.sizes[row])


@compiled_step
def append(lists: Shortlists, row: int, other: int, upper: int, lower: int) -> bool:
    """Return whether the list is now full."""
    size = lists.sizes[row]
    bounds = np.uint64(upper) << _UPPER | np.uint64(lower) << _LOWER
    lists.entries[row, size], lists.sizes[row] = bounds | np.uint64(other), size + 1
    return bool(size + 1 == lists.entries.shape[1])


@compiled_step
def _reached_by(lists: Shortlists, row: int, count: int, shift: np.uint64) -> int:
    entries, keys = lists.entries[row], lists.keys[: lists.sizes[row]]
    for place in range(len(keys)):
        keys[place] = entries[place] >> shift
    return bound_reached_by(keys, count)


@compiled_part
def prune(lists: Shortlists, row: int, k: int) -> None:
    """Raise the floor to a bound that k entries surely reach, and drop those that cannot."""
    floor = max(lists.floors[row], _reached_by(lists, row, k, _LOWER))
    entries, kept = lists.entries[row], np.uint64(0)
    for place in range(lists.sizes[row]):
        entry = entries[kept] = entries[place]
        kept += np.uint64(upper_bound_of(entry) >= floor)
    lists.sizes[row], lists.floors[row] = kept, floor


@compiled_part
def put_best_first(lists: Shortlists, row: int, k: int) -> None:
    """Scored first, about k of the highest bounds raise the floor for the rest."""
    cut = _reached_by(lists, row, k, _UPPER)
    entries, front = lists.entries[row], np.uint64(0)
    for place in range(lists.sizes[row]):
        entry = entries[place]
        entries[place], entries[front] = entries[front], entry
        front += np.uint64(upper_bound_of(entry) >= cut)

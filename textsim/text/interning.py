"""Number equal spans of bytes alike. Spans are compared in full, so terms never collide."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textsim.arrays import Array, read_only, string_buffers, strings_from
from textsim.compiled import compiled, compiled_part, compiled_step, signed
from textsim.intrinsics import load_eight, prefetch, store_eight

_MIX = np.uint64(0x9E3779B97F4A7C15)
_FIRST_SLOTS = 1 << 18
_BATCH = 128
_KEY_BYTES = 16
_LONG = np.uint64(0xFF << 56)
_LOW_BYTES = np.array([(1 << 8 * min(count, 8)) - 1 for count in range(_KEY_BYTES)], np.uint64)
_HIGH_BYTES = np.array([(1 << 8 * max(count - 8, 0)) - 1 for count in range(_KEY_BYTES)], np.uint64)


class _Table(NamedTuple):
    slots: Array  # uint32: a span's number plus 1
    keys: Array  # uint64, by what a slot has. Common spans come early, and so lie close together.
    kept: Array  # the distinct spans' bytes
    offsets: Array
    coming: Array  # uint64: the keys and first slots of a batch


@compiled_step
def mixed(key: np.uint64) -> np.uint64:
    """One to one, with its high bits the most random."""
    return (key ^ (key >> np.uint64(32))) * _MIX


@compiled_part
def _unusual_key(text: Array, start: int, length: int) -> tuple[np.uint64, np.uint64]:
    low = high = np.uint64(0)
    if length >= _KEY_BYTES:
        for offset in range(0, length - 8, 8):
            low = mixed(low) + load_eight(text, start + offset)
        return mixed(low) + load_eight(text, start + length - 8), _LONG | np.uint64(length)
    for offset in range(length):  # So near the end, a wide load would leave the text.
        byte = np.uint64(text[start + offset]) << np.uint64(offset % 8 * 8)
        low, high = (low | byte, high) if offset < 8 else (low, high | byte)
    return low, high | np.uint64(length) << np.uint64(56)


@compiled_step
def _key(text: Array, start: int, length: int) -> tuple[np.uint64, np.uint64]:
    """A short span's bytes with its length, or a longer one's hash, marked as such."""
    if length >= _KEY_BYTES or start + _KEY_BYTES > len(text):
        return _unusual_key(text, start, length)
    size = np.uint64(length)
    high = load_eight(text, start + 8) & _HIGH_BYTES[size] | size << np.uint64(56)
    return load_eight(text, start) & _LOW_BYTES[size], high


@compiled_step
def _hash(low: np.uint64, high: np.uint64) -> np.uint64:
    return mixed(mixed(low) + high)


@compiled_step
def _slot(low: np.uint64, high: np.uint64, slots: Array) -> np.uint64:
    return _hash(low, high) >> np.uint64(32) & np.uint64(len(slots) - 1)


@compiled_step
def _same_bytes(text: Array, start: int, kept: Array, first: int, length: int) -> bool:
    if length < 8:
        return _key(text, start, length) == _key(kept, first, length)
    differs = load_eight(text, start + length - 8) ^ load_eight(kept, first + length - 8)
    for offset in range(0, length - 8, 8):
        differs |= load_eight(text, start + offset) ^ load_eight(kept, first + offset)
    return not differs


@compiled_step
def _look_ahead(text: Array, starts: Array, ends: Array, table: _Table) -> None:
    """Fetch what some spans will need all together, so that the waits for memory overlap."""
    coming, slots = table.coming, table.slots
    for span in range(len(starts)):
        low, high = _key(text, starts[span], ends[span] - starts[span])
        coming[span, 0], coming[span, 1], coming[span, 2] = low, high, _slot(low, high, slots)
        prefetch(slots, coming[span, 2])
    for span in range(len(starts)):
        prefetch(table.keys, 2 * signed(slots[coming[span, 2]]))


@compiled_step
def _keep(text: Array, start: int, length: int, kept: Array, first: int) -> None:
    if start + length + _KEY_BYTES > len(text):
        for offset in range(length):
            kept[first + offset] = text[start + offset]
        return
    for offset in range(0, length, _KEY_BYTES):
        store_eight(kept, first + offset, load_eight(text, start + offset))
        store_eight(kept, first + offset + 8, load_eight(text, start + offset + 8))


@compiled
def _intern(text: Array, starts: Array, ends: Array, table: _Table, numbers: Array) -> int:
    """Return the number of distinct spans, or -1 if the table is too small."""
    slots, keys, kept, offsets, coming = table
    one, distinct = np.uint64(1), np.uint64(0)
    offsets[0] = 0
    for first in range(0, len(starts), _BATCH):
        own_starts, own_ends, own_numbers = starts[first:][:_BATCH], ends[first:], numbers[first:]
        _look_ahead(text, own_starts, own_ends, table)
        for span in range(len(own_starts)):
            low, high, slot = coming[span, 0], coming[span, 1], coming[span, 2]
            start, length = own_starts[span], own_ends[span] - own_starts[span]
            found = np.uint64(slots[slot])
            while found:
                if (keys[found, 0] ^ low | keys[found, 1] ^ high) == 0 and (
                    high < _LONG or _same_bytes(text, start, kept, offsets[found - one], length)
                ):
                    break
                slot = (slot + one) & np.uint64(len(slots) - 1)
                found = np.uint64(slots[slot])
            if not found:
                found = distinct + one
                if signed(found) == len(keys):
                    return -1
                slots[slot], keys[found, 0], keys[found, 1] = found, low, high
                _keep(text, start, length, kept, offsets[distinct])
                offsets[found], distinct = offsets[distinct] + length, found
            own_numbers[span] = found - one
    return signed(distinct)


@compiled
def _hash_spans(text: Array, offsets: Array, hashes: Array) -> None:
    for span in range(len(hashes)):
        low, high = _key(text, offsets[span], offsets[span + 1] - offsets[span])
        hashes[span] = _hash(low, high)


@compiled
def _extend(
    text: Array, bounds: Array, slots: Array, kept: Array, offsets: Array, size: int, numbers: Array
) -> int:
    """Add strings to the `size` kept ones, and return the new size. A slot has a number plus 1."""
    for span in range(len(bounds) - 1):
        start, length = bounds[span], bounds[span + 1] - bounds[span]
        low, high = _key(text, start, length)
        slot = signed(_slot(low, high, slots))
        while slots[slot]:
            first, end = offsets[signed(slots[slot]) - 1], offsets[slots[slot]]
            if end - first == length and _same_bytes(text, start, kept, first, length):
                break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            for offset in range(length):
                kept[offsets[size] + offset] = text[start + offset]
            offsets[size + 1] = offsets[size] + length
            size += 1
            slots[slot] = size
        numbers[span] = signed(slots[slot]) - 1
    return size


def wide_hashes(strings: pa.Array) -> Array:
    _hash_spans(*string_buffers(strings), hashes := np.empty(len(strings), np.uint64))
    return hashes


def hash_strings(strings: pa.Array) -> Array:
    """Of 32 bits."""
    return (wide_hashes(strings) >> np.uint64(32)).view(np.int64)


def intern_spans(
    text: Array, starts: Array, ends: Array, expected: int = 0
) -> tuple[Array, pa.Array]:
    """Each span's number, and the distinct spans in order of first appearance."""
    kept = np.empty(int(ends.sum() - starts.sum()) + _KEY_BYTES, np.uint8)
    numbers, offsets = np.empty(len(starts), np.uint32), np.empty(len(starts) + 1, np.int64)
    spans, coming = list(map(read_only, (text, starts, ends))), np.empty((_BATCH, 3), np.uint64)
    size, distinct = 2 << (expected or min(len(starts), _FIRST_SLOTS // 2 - 1)).bit_length(), -1
    while distinct < 0:
        slots, keys = np.zeros(size, np.uint32), np.empty((size // 2 + 1, 2), np.uint64)
        distinct = _intern(*spans, _Table(slots, keys, kept, offsets, coming), numbers)
        size *= 4
    kept.resize(offsets[distinct], refcheck=False)
    offsets.resize(distinct + 1, refcheck=False)
    return numbers, strings_from(kept, offsets)


def intern_strings(strings: pa.Array) -> tuple[Array, pa.Array]:
    text, offsets = string_buffers(strings)
    return intern_spans(text, offsets[:-1], offsets[1:], expected=len(strings))


class GrowingVocabulary:
    """Numbers strings that come in many parts. Slower than `intern_strings`, but never copied."""

    def __init__(self) -> None:
        self.size = 0
        self._kept, self._offsets = np.zeros(0, np.uint8), np.zeros(1, np.int64)
        self._slots = np.zeros(1, np.uint32)

    def add(self, strings: pa.Array) -> Array:
        text, bounds = string_buffers(strings)
        most = self.size + len(strings)
        self._kept.resize(self._offsets[self.size] + len(text), refcheck=False)
        self._offsets.resize(most + 1, refcheck=False)
        if 2 * most >= len(self._slots):
            self._slots = np.zeros(2 << most.bit_length(), np.uint32)
            known, self.size = read_only(self._offsets[: self.size + 1]), 0
            self._number(read_only(self._kept), known)  # Each string is written over itself.
        return self._number(text, bounds)

    def _number(self, text: Array, bounds: Array) -> Array:
        numbers = np.empty(len(bounds) - 1, np.uint32)
        self.size = _extend(
            text, bounds, self._slots, self._kept, self._offsets, self.size, numbers
        )
        return numbers

    def strings(self) -> pa.Array:
        """A view, so nothing may be added afterwards."""
        return strings_from(self._kept[: self._offsets[self.size]], self._offsets[: self.size + 1])

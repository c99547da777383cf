"""Normalise text to words and ASCII punctuation, by a table of code points.

The table is filled from Python's Unicode data as code points turn up. Only a passage with phonetic
letters, or with marks whose reading depends on their neighbours, goes through Python.
"""

import re
import threading
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import Array, offsets_of, string_buffers, strings_from, strings_of, to_arrow
from textsim.compiled import compiled, compiled_step, signed
from textsim.intrinsics import MASK_BYTES, bytes_between, lowest_bit
from textsim.text.spelling import ACCENTS, INVISIBLE, SPACE, Alphabet, compose

_KNOWN, _COMBINES, _PHONETIC = 1, 2, 4
# A mark that _JOINS may become one letter with a character that _TAKES it, across other marks.
_JOINS, _TAKES, _VANISHES = 8, 16, 32
_FIRST_ORDER, _LAST_ORDER = 8, 16  # A trait's further bytes: the combining classes at its ends.
_CODE_POINTS = 0x110000
_OWN_MARKS = range(0x600, 0x20000)  # the scripts that compose letters from marks of their own
_A, _DELETE, _BACKTICK, _APOSTROPHE = b"a\x7f`'"
_SENTENCE_END = ". "

CITATION = r"\[(?:\d+|(?:[Nn]ote|nb) \d+|citation needed)\]"
# A terminal's control sequences, and colours whose escape character a logger has spelled out.
_ESCAPED = r"(?:\\(?:e|0?33|x1[bB]|u001[bB])|#033|\^\[|␛)"
_COLOUR = rf"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B)|{_ESCAPED}\[[0-9;:]+m"
_SIGNS_OF_COLOUR = r"\x1b", r"\[[0-9;:]+m"  # Each starts with one byte, so is quick to look for.
_IPA = "\u0250-\u02af\u02c8\u02cc\u02d0\u02d1"
_IPA_LETTER = re.compile(f"[{_IPA}]")
_PHONETIC_SPELLING = re.compile(
    rf"/(?<![^\W{_IPA}]/)(?<!//)(?=[^/\n]{{0,79}}?[{_IPA}])[^/\s][^/\n]{{0,79}}(?<!\s)/(?![A-Za-z0-9])"
)


@cache
def _composing() -> tuple[frozenset[str], frozenset[str]]:
    """The characters that take a mark other than an accent, and those marks."""
    composed = filter(unicodedata.decomposition, map(chr, _OWN_MARKS))
    parts = [
        unicodedata.normalize("NFD", c) for c in composed if unicodedata.is_normalized("NFC", c)
    ]
    parts = [own for own in parts if own[1:] and not re.search(ACCENTS, own)]
    takers, marks = "".join(own[:-1] for own in parts), "".join(own[1:] for own in parts)
    return frozenset(takers), frozenset(marks)


def _traits(character: str) -> int:
    parts = unicodedata.normalize("NFKD", character)
    combines = bool(re.match(ACCENTS, parts)) or "\u1160" <= parts[0] <= "\u11ff"
    combines |= character in "·ŀĿ"  # Catalan's l·l
    traits = _KNOWN | _COMBINES * combines | _PHONETIC * bool(_IPA_LETTER.match(character))
    if ord(max(parts)) in _OWN_MARKS:
        takers, marks = _composing()
        traits |= _JOINS * (parts[0] in marks) | _TAKES * (not takers.isdisjoint(parts))
    first, last = unicodedata.combining(parts[0]), unicodedata.combining(parts[-1])
    traits |= _VANISHES * bool(first and INVISIBLE.match(character))
    return traits | first << _FIRST_ORDER | last << _LAST_ORDER


@compiled_step
def _after(before: int, traits: int) -> int:
    """What the next character has before it, with _COMBINES if this one needs its neighbours."""
    order = traits >> _FIRST_ORDER & 0xFF
    combines = bool(traits & _JOINS) and bool(before & _TAKES)
    if traits & _VANISHES:  # Its place among other marks cannot matter.
        return before | _COMBINES * combines
    combines |= 0 < order < before >> _LAST_ORDER
    return traits | (before & _TAKES) * (order > 0) | _COMBINES * combines


@compiled_step
def _decode(text: Array, at: int) -> tuple[int, int]:
    """The code point of several bytes at an offset of valid UTF-8, and the offset after it."""
    lead = np.int64(text[at])
    width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> width)
    for following in range(at + 1, at + width):
        code = code << 6 | (text[following] & 0x3F)
    return code, at + width  # type: ignore[return-value]


@compiled_step
def _after_ascii(text: Array, at: int, end: int) -> int:
    while at < end and at + MASK_BYTES <= len(text):
        others = bytes_between(text, at, 0x80, 0xFF)
        if others:
            return min(at + signed(lowest_bit(others)), end)
        at += MASK_BYTES
    at = min(at, end)
    while at < end and text[np.uint64(at)] < 0x80:
        at += 1
    return at


@compiled
def _survey(
    text: Array, offsets: Array, traits: Array, sizes: Array, found: Array, unknown: Array
) -> tuple[int, int]:
    """Collect each text's traits and list unknown code points; return their and the folded size."""
    unknown_count, size = 0, len(text)
    for document in range(len(found)):
        at, end, seen, before = offsets[document], offsets[document + 1], 0, 0
        while at < end:
            if text[np.uint64(at)] < 0x80:
                at, before = _after_ascii(text, at, end), 0
                continue
            code, after = _decode(text, at)
            if not traits[code]:
                traits[code] = _KNOWN
                unknown[unknown_count] = code
                unknown_count += 1
            before = _after(before, signed(traits[code]))
            seen |= before
            size += sizes[code] - (after - at)
            at = after
        found[document] = seen
    return unknown_count, size


@compiled
def _fold(
    text: Array,
    offsets: Array,
    places: Array,
    sizes: Array,
    pool: Array,
    first_sign: int,
    folded: Array,
    ends: Array,
) -> None:
    """ASCII before `first_sign` that is no letter becomes a space."""
    size = np.uint64(0)
    for document in range(len(offsets) - 1):
        at, end = offsets[document], offsets[document + 1]
        while at < end:
            if text[np.uint64(at)] < 0x80:
                length = np.uint64(_after_ascii(text, at, end) - at)
                # Arithmetic, unlike a table, is done for many bytes at once.
                for offset in range(length):
                    byte = text[np.uint64(at) + offset]
                    lower = np.uint8(byte | 0x20)
                    sign = np.uint8(_APOSTROPHE) if byte == _BACKTICK else byte
                    other = sign if first_sign <= byte < _DELETE else np.uint8(SPACE)
                    folded[size + offset] = lower if np.uint8(lower - _A) < 26 else other
                at, size = at + signed(length), size + length
                continue
            code, at = _decode(text, at)
            for place in range(places[code], places[code] + sizes[code]):
                folded[size] = pool[place]
                size += np.uint64(1)
        folded[size] = SPACE
        size += np.uint64(1)
        ends[document + 1] = size


class _Table:
    """Beyond ASCII, code point c folds to `sizes[c]` bytes at `places[c]` of the pool."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.lock = threading.Lock()
        self.traits = np.zeros(_CODE_POINTS, np.int32)
        self.sizes = np.zeros(_CODE_POINTS, np.uint8)
        self.places = np.zeros(_CODE_POINTS, np.int32)
        self.pool = b""

    def survey(self, text: Array, offsets: Array) -> tuple[Array, int]:
        found = np.empty(len(offsets) - 1, np.uint8)
        unknown = np.empty(_CODE_POINTS, np.int32)
        count, size = _survey(text, offsets, self.traits, self.sizes, found, unknown)
        if not count:
            return found, size
        codes = unknown[:count]
        characters = [chr(code) for code in codes]
        folded = [self.alphabet.fold(character) for character in characters]
        self.traits[codes] = [_traits(character) for character in characters]
        self.sizes[codes] = [len(spelling) for spelling in folded]
        self.places[codes] = len(self.pool) + offsets_of(self.sizes[codes])[:-1]
        self.pool += b"".join(folded)
        return self.survey(text, offsets)


_table_of = cache(_Table)


def replaced(texts: pa.Array, places: Array, others: pa.Array) -> pa.Array:
    """The texts, with others at some ascending places."""
    is_new = np.zeros(len(texts), np.uint8)
    is_new[places] = 1
    return pc.replace_with_mask(texts, to_arrow(is_new).cast(pa.bool_()), others.cast(texts.type))


def _composed(table: _Table, texts: pa.Array) -> pa.Array:
    """Sentence by sentence, since often one name has all the marks."""
    sentences = pc.split_pattern(texts, _SENTENCE_END)
    parts = sentences.flatten()
    places = np.flatnonzero(table.survey(*string_buffers(parts))[0] & _COMBINES)
    composed = strings_of(map(compose, parts.take(to_arrow(places)).to_pylist()))
    sentences = pa.ListArray.from_arrays(sentences.offsets, replaced(parts, places, composed))
    return pc.binary_join(sentences, strings_of([_SENTENCE_END])[0])


def _settle_context(table: _Table, texts: pa.Array, found: Array) -> pa.Array:
    if len(places := np.flatnonzero(found & _PHONETIC)):
        phonetic = texts.take(to_arrow(places)).to_pylist()
        texts = replaced(
            texts, places, strings_of(_PHONETIC_SPELLING.sub(" ", t) for t in phonetic)
        )
    if len(places := np.flatnonzero(found & _COMBINES)):
        texts = replaced(texts, places, _composed(table, texts.take(to_arrow(places))))
    return texts


def _may_have_colours(texts: pa.Array) -> bool:
    text, _ = string_buffers(texts)
    whole = strings_from(text, np.array([0, len(text)]))  # one search, however many texts
    return any(pc.match_substring_regex(whole, sign).true_count for sign in _SIGNS_OF_COLOUR)


def fold_texts(texts: pa.Array, alphabet: Alphabet) -> tuple[Array, Array]:
    """The folded bytes of texts without nulls, each ending in a space, and their offsets."""
    texts = texts.cast(pa.large_string())
    if _may_have_colours(texts):
        texts = pc.replace_substring_regex(texts, _COLOUR, "")
    texts = pc.replace_substring_regex(texts, CITATION, " ")
    table = _table_of(alphabet)
    with table.lock:
        found, size = table.survey(*string_buffers(texts))
        needs_context = (found & (_COMBINES | _PHONETIC)).any()
        if needs_context:
            texts = _settle_context(table, texts, found)
        if alphabet.has_dotless_i:  # ı takes two bytes, and `_fold` gives ASCII one.
            texts = pc.replace_substring(texts, "I", alphabet.spell("I"))
        text, offsets = string_buffers(texts)
        if needs_context or alphabet.has_dotless_i:
            _, size = table.survey(text, offsets)
        folded, ends = np.empty(size + len(texts), np.uint8), np.zeros(len(offsets), np.int64)
        _fold(
            text,
            offsets,
            table.places,
            table.sizes,
            np.frombuffer(table.pool, np.uint8),
            _DELETE if alphabet.letters_only else SPACE,
            folded,
            ends,
        )
    return folded, ends

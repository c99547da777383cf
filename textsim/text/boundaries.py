"""Find the words of folded text, where a number, a URL and an e-mail address are each one word.

Every text ends in a space, which stops each scan.
"""

import numpy as np

from textsim.arrays import Array
from textsim.compiled import compiled, compiled_part, compiled_step, signed
from textsim.intrinsics import MASK_BYTES, bytes_between, lowest_bit
from textsim.text.spelling import SPACE, UNSPACED

_LONGEST_WORD, _LONGEST_PATH = 255, 2048  # in bytes; the rest starts a new word
LOOK_AHEAD = 4096  # No word depends on a byte further from its start.

_APOSTROPHE, _QUOTE, _DOT, _COMMA, _COLON, _SLASH, _AT, _S = b"'\".,:/@s"
_A, _Z, _ZERO, _NINE = b"az09"
_ONE = np.uint64(1)
_HEBREW = 0xD7  # the first byte of each letter

_WORD, _DIGIT, _IN_NAME, _IN_PATH, _JOINS = 1, 2, 4, 8, 16
_KINDS = np.zeros(256, np.uint8)
_KINDS[SPACE + 1 :] = _IN_PATH
_KINDS[list(b'"<>[]{}|\\^')] = 0
_KINDS[[*b"abcdefghijklmnopqrstuvwxyz0123456789", *range(128, 256)]] |= _WORD
_KINDS[list(b"0123456789")] |= _DIGIT
_KINDS[list(b".-_+%")] |= _IN_NAME
_KINDS[list(b".-_+%'\",:@")] |= _JOINS

_WWW = int.from_bytes(b"www.")
_DOMAINS = tuple(map(int.from_bytes, (b".com", b".org", b".net", b".edu", b".gov")))
_BEFORE_COUNTRY = (*_DOMAINS, *map(int.from_bytes, (b".co", b".ac")))


@compiled_step
def _is(kind: int, text: Array, at: int) -> bool:
    return _KINDS[text[np.uint64(at)]] & kind != 0


@compiled_step
def _run_end(kind: int, text: Array, at: int, stop: int) -> int:
    while _is(kind, text, at) and at < stop:
        at += 1
    while at >= stop and text[at] & 0xC0 == 0x80:  # the rest of a character
        at += 1
    return at


@compiled_step
def _joins(text: Array, at: int) -> bool:
    """Whether the mark after a word's letters is inside the word."""
    if text[at] == _APOSTROPHE:
        return _is(_WORD, text, at + 1)
    if text[at] == _QUOTE:  # Hebrew acronyms
        return at > 1 and text[at - 2] == _HEBREW and text[at + 1] == _HEBREW
    is_separator = text[at] == _DOT or text[at] == _COMMA
    return is_separator and _is(_DIGIT, text, at - 1) and _is(_DIGIT, text, at + 1)


@compiled_step
def _is_possessive(text: Array, at: int) -> bool:
    return text[at] == _APOSTROPHE and text[at + 1] == _S and not _is(_WORD, text, at + 2)


@compiled_part
def _packed(text: Array, start: int, end: int) -> int:
    """Up to four bytes as a number."""
    packed = 0
    for at in range(start, end if end - start <= 4 else start):
        packed = packed << 8 | signed(text[at])
    return packed


@compiled_part
def _name_end(text: Array, at: int, stop: int) -> tuple[int, int, int]:
    """The end of words with single marks between them, and their last two dots or else -1."""
    earlier_dot = dot = -1
    while at < stop and _is(_IN_NAME, text, at) and _is(_WORD, text, at + 1):
        if text[at] == _DOT:
            earlier_dot, dot = dot, at
        at = _run_end(_WORD, text, at + 1, stop + 1)
    return at, earlier_dot, dot


@compiled_part
def _path_end(text: Array, at: int) -> int:
    """Punctuation at the end belongs to the sentence."""
    end = _run_end(_IN_PATH, text, at, at + _LONGEST_PATH)
    while end > at and not _is(_WORD, text, end - 1):
        end -= 1
    return end


@compiled_part
def _link_end(text: Array, start: int, at: int) -> tuple[int, int]:
    """The end of the link that a word opens, or else of the word; and how far none can start."""
    if text[at] == _COLON:
        has_scheme = text[at + 1] == _SLASH and text[at + 2] == _SLASH
        return (_path_end(text, at) if has_scheme else at), at
    end, earlier_dot, dot = _name_end(text, at, start + _LONGEST_WORD)
    if text[end] == _AT and _is(_WORD, text, end + 1):
        stop = end + _LONGEST_WORD
        host_end, _, host_dot = _name_end(text, _run_end(_WORD, text, end + 1, stop), stop)
        if host_dot >= 0 and not _is(_DIGIT, text, host_dot + 1):
            return host_end, host_end
    if dot < 0 or _is(_DIGIT, text, dot + 1):
        return at, end
    has_path = text[end] == _SLASH or (text[end] == _COLON and _is(_DIGIT, text, end + 1))
    has_country = end - dot == 3 and text[dot + 1] < 0x80
    if (
        _packed(text, start, at + 1) == _WWW
        or _packed(text, dot, end) in _DOMAINS
        or (has_country and text[end] == _SLASH)
        or (has_country and earlier_dot >= 0 and _packed(text, earlier_dot, dot) in _BEFORE_COUNTRY)
    ):
        return (_path_end(text, end) if has_path else end), end
    return at, end


@compiled_step
def _width(lead: int) -> int:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@compiled_part
def _pairs(
    text: Array, at: int, stop: int, starts: Array, ends: Array, count: int
) -> tuple[int, int]:
    """Pairs of characters without spaces, closed up in place; return the offset and the count.

    Past `stop` it returns the offset of the last character read, which opens the next pair.
    """
    first = start = end = at
    while text[at] == UNSPACED:
        width, previous, start = _width(text[at + 1]), start, end
        for offset in range(width):
            text[end + offset] = text[at + 1 + offset]
        last, at, end = at, at + 1 + width, end + width
        if last > first or text[at] != UNSPACED:
            starts[count], ends[count] = previous, end
            count += 1
        if last >= stop and text[at] == UNSPACED:
            return last, count
    return at, count


@compiled_step
def _plain_words(
    text: Array, at: int, end: int, starts: Array, ends: Array, count: int
) -> tuple[int, int]:
    """Take words by the dozen, up to one that needs a closer look; return the offset and count."""
    while at + MASK_BYTES < len(text):
        letters = bytes_between(text, at, _A, _Z) | bytes_between(text, at, _ZERO, _NINE)
        letters |= bytes_between(text, at, 0x80, 0xFF)
        firsts, afters = letters & ~(letters << _ONE), ~letters & letters << _ONE
        closes = bytes_between(text, at, SPACE, SPACE) | bytes_between(text, at + 1, SPACE, SPACE)
        doubts = afters & ~closes | bytes_between(text, at, UNSPACED, UNSPACED)
        doubts |= _ONE << np.uint64(min(end - at, MASK_BYTES - 1))
        afters &= (doubts - _ONE) & ~doubts
        if not afters:
            break
        after = at
        while afters:
            after = at + lowest_bit(afters)
            starts[np.uint64(count)], ends[np.uint64(count)] = at + lowest_bit(firsts), after
            firsts, afters, count = firsts & (firsts - _ONE), afters & (afters - _ONE), count + 1
        at = after
    return at, count


@compiled
def find_words(
    text: Array,
    offsets: Array,
    stop: int,
    drops_possessive: bool,
    starts: Array,
    ends: Array,
    first_words: Array,
) -> int:
    """Find the words that start before `stop`, and return the offset from which to go on."""
    count = at = no_link_before = signed(0)  # For a plain 0, Numba compiles each callee twice.
    for document in range(len(offsets) - 1):
        end = min(offsets[document + 1], stop)
        while at < end or at < no_link_before:
            if at < end and _is(_WORD, text, at):
                at, count = _plain_words(text, at, end, starts, ends, count)
            if not _is(_WORD, text, at):
                if text[np.uint64(at)] == UNSPACED:
                    at, count = _pairs(text, at, stop, starts, ends, count)
                else:
                    at += 1
                continue
            start, longest = at, at + _LONGEST_WORD
            at = _run_end(_WORD, text, at, longest)
            word_end = at
            if _is(_JOINS, text, at) and text[np.uint64(at + 1)] != SPACE:
                while at + 1 < longest and _joins(text, at):
                    at = _run_end(_WORD, text, at + 1, longest)
                if start >= no_link_before or text[at] == _COLON:
                    at, no_link_before = _link_end(text, start, at)
                word_end = at
                if drops_possessive and _is_possessive(text, at):  # after a link
                    at += 2
                elif drops_possessive and at - start > 2 and _is_possessive(text, at - 2):
                    word_end -= 2
            starts[np.uint64(count)], ends[np.uint64(count)] = start, word_end
            count += 1
            at += text[np.uint64(at)] == SPACE
        first_words[document + 1] = count
    return at

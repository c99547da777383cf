"""Terms of several words, or of several characters."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import pyarrow.compute as pc

from textsim.arrays import (
    Array,
    offsets_of,
    read_only,
    spans_of,
    string_buffers,
    strings_of,
    to_arrow,
)
from textsim.compiled import compiled
from textsim.text.counts import TermCounts, concatenate_counts
from textsim.text.interning import intern_spans, mixed, wide_hashes
from textsim.text.words import Words

_BASE = np.uint64(0xD1342543DE82EF95)


def _windows(
    starts: Array, sizes: tuple[int, int], keep_short: bool = True, unread: int = 0
) -> tuple[Array, Array, Array]:
    """Runs of items within each group: each group's offset, and each run's first item and end."""
    lengths = np.diff(starts)[:, None]
    widths = np.arange(sizes[0], sizes[1] + 1) + np.zeros_like(lengths)
    if keep_short:
        widths[:, :1] = np.clip(lengths, 1, sizes[0])
    counts = np.maximum(lengths - np.maximum(widths - 1, unread), 0)
    firsts = spans_of(np.repeat(starts[:-1], widths.shape[1]), counts.ravel())
    ends = firsts + np.repeat(widths.ravel(), counts.ravel())
    return offsets_of(counts.sum(axis=1)), firsts, ends


def word_ngrams(
    words: Words, sizes: tuple[int, int], keep_short: bool = True, unread: int = 0
) -> Words:
    """A text shorter than a gram is one term. No gram starts in the last `unread` words."""
    empty, space = strings_of(["", " "])
    spaced = pc.binary_join_element_wise(words.vocabulary, empty, space)
    text, offsets = string_buffers(spaced.take(to_arrow(words.words)))
    starts, firsts, ends = _windows(words.starts, sizes, keep_short, unread)
    return Words(starts, *intern_spans(text, offsets[firsts], offsets[ends] - 1, len(firsts) // 2))


def ngram_counts(starts: Array, size: int) -> Array:
    """How many grams of one size `word_ngrams` gives each text."""
    lengths = np.diff(starts)
    return np.maximum(lengths - (size - 1), lengths > 0)


def shingles_of(sides: Sequence[TermCounts], size: int) -> list[TermCounts]:
    """Of chunks that hold words in order. All get one vocabulary, which spells words as numbers."""
    whole = concatenate_counts(sides)
    starts, firsts, ends = _windows(whole.starts, (size, size))
    text, width = np.ascontiguousarray(whole.terms).view(np.uint8), whole.terms.itemsize
    grams, vocabulary = intern_spans(text, firsts * width, ends * width, len(firsts) // 2)
    spans = pairwise(accumulate(map(len, sides), initial=0))
    return [
        Words(starts[a : b + 1] - starts[a], grams[starts[a] : starts[b]], vocabulary).count()
        for a, b in spans
    ]


@compiled
def _hash_windows(
    starts: Array, words: Array, word_hashes: Array, size: int, power: np.uint64, hashes: Array
) -> None:
    """A polynomial of each window's word hashes. `power` is the base to the window's size."""
    done = np.uint64(0)
    for text in range(len(starts) - 1):
        own, total = words[starts[text] : starts[text + 1]], np.uint64(0)
        for word in own[:size]:
            total = total * _BASE + word_hashes[word]
        later = own[size:]
        for place in range(len(later)):
            hashes[done], done = mixed(total), done + np.uint64(1)
            total = total * _BASE + (word_hashes[later[place]] - word_hashes[own[place]] * power)
        if len(own):
            hashes[done], done = mixed(total), done + np.uint64(1)


def hashed_ngrams(words: Words, size: int) -> tuple[Array, Array]:
    """Each text's number of grams, and their hashes, without the cost of spelling them."""
    counts, power = ngram_counts(words.starts, size), np.uint64(pow(int(_BASE), size, 1 << 64))
    hashes, own = np.empty(counts.sum(), np.uint64), wide_hashes(words.vocabulary)
    _hash_windows(read_only(words.starts), read_only(words.words), own, size, power, hashes)
    return counts, hashes


def character_ngrams(words: Words, sizes: tuple[int, int]) -> Words:
    """As scikit-learn's `char_wb`: a padded word shorter than a gram counts once, whole."""
    empty, space = strings_of(["", " "])
    text, offsets = string_buffers(
        pc.binary_join_element_wise(empty, words.vocabulary, empty, space)
    )
    characters = np.append(np.flatnonzero(text & 0xC0 != 0x80), len(text))
    starts, firsts, ends = _windows(np.searchsorted(characters, offsets), sizes)
    grams, vocabulary = intern_spans(text, characters[firsts], characters[ends])
    lengths = np.diff(starts)[words.words]
    return Words(
        offsets_of(lengths)[words.starts], grams[spans_of(starts[words.words], lengths)], vocabulary
    )

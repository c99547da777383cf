"""Join only the documents that may have a near copy: most share few shingles with any other."""

from dataclasses import replace
from itertools import accumulate

from textsim import plan
from textsim.engines.base import Engine
from textsim.engines.steps import Dealt, Exchange, Map, Routed, Step
from textsim.jobs.corpora import Side
from textsim.model.chunks import COUNTED
from textsim.settings import Settings
from textsim.stages.candidates import SHINGLES, UNSHARED, Sieve

_LEAST_SHINGLE = 3  # Of shorter ones, nearly all are in some other document too.
# A first look takes this many times the hashes that just rule out a document which shares nothing.
_SPARE, _LEAST_SHARE = 1.4, 0.05


def is_worth_sifting(settings: Settings) -> bool:
    least, most = settings.ngrams or (1, 1)
    has_shingles = least == most >= _LEAST_SHINGLE and settings.analyzer != "char"
    is_plain = not (settings.needs_frequencies or settings.vector_column)
    return has_shingles and is_plain and settings.measure == "jaccard" and bool(settings.threshold)


def _sifted(
    engine: Engine, name: str, words: Side, size: int, threshold: float, share: float
) -> Side:
    notes, cores = sorted(words.chunks.notes, key=lambda n: n.number), engine.cores_now()
    if not notes:
        return words
    shares = plan.shares_of([(note, note.entries * 8) for note in notes], cores)
    places = accumulate((note.documents for note in notes), initial=0)
    sieve = Sieve(
        size,
        threshold,
        share,
        {note.number: place for note, place in zip(notes, places, strict=False)},
        list(accumulate((sum(note.documents for note in own) for own in shares), initial=0)),
        plan.bucket_count(int(sum(note.entries for note in notes) * share), cores),
    )
    shingles = Dealt(Map(sieve.by_hash, words.chunks.only(COUNTED)), SHINGLES)
    unshared = Dealt(Exchange(sieve.unshared, sieve.buckets, [shingles]), UNSHARED)
    routes = {note.number: [task] for task, own in enumerate(shares) for note in own}
    work = Exchange(sieve.sifted, len(shares), [Routed(words.chunks, routes), unshared])
    return replace(
        words, chunks=engine.run(Step(name, "Finding candidates"), work, words.chunks.table)
    )


def candidates(engine: Engine, words: Side, size: int, threshold: float) -> Side:
    """Of a side whose chunks have the words in order, or, with a `size` of 1, the shingles.

    A few of the hashes rule out most documents, and the rest then have fewer to share with.
    """
    if (share := _SPARE * (1 - threshold) + _LEAST_SHARE) < 1:
        words = _sifted(engine, "likely", words, size, threshold, share)
    return _sifted(engine, "candidates", words, size, threshold, 1.0)

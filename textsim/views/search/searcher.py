"""A result's index is kept if it fits. Otherwise each search reads the corpus for its own terms."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from textsim.arrays import Array, places_in, strings_of, to_arrow, to_numpy
from textsim.engines.machine import local_cores, memory
from textsim.results import reading
from textsim.results.vectors import StoredVectors
from textsim.settings import Settings
from textsim.text.counts import TermCounts
from textsim.text.rules import rules_version
from textsim.threads import in_threads
from textsim.views.search.index import Index, Part, Queries

if TYPE_CHECKING:
    from textsim.views.result import Result

KEPT_SHARE = 0.25  # of the machine's memory
PASSING_BYTES = 256 << 20  # of an index that serves one search
_QUERIES_PER_TASK = 256


def places_by_query(hits: pa.Table) -> Array:
    """Each hit's place in its query's list."""
    queries = to_numpy(hits["query"].combine_chunks())
    return np.arange(len(queries)) - np.searchsorted(queries, queries)


class Searcher:
    def __init__(self, result: Result) -> None:
        self._result, self._lock = result, threading.Lock()
        self._sides = [
            StoredVectors(result.files("vectors", side), result.files("frequencies"))
            for side in range(1 + result.has_against)
        ]
        if result.rules.version != rules_version(result.rules.stem):
            warnings.warn(
                f"The text rules have changed since {result.folder} was made, so some words of the "
                "text may miss their documents. Run `pairs` or `update` again.",
                stacklevel=5,
            )

    def _parts(self, terms: pa.Array | None, side: int = -1) -> Iterator[Part]:
        corpus, weighting = self._sides[side], self._result.weighting
        return in_threads(
            lambda r: Part.of(corpus.chunk_in(r), weighting, terms), corpus.rows(), local_cores()
        )

    @cached_property
    def _kept(self) -> tuple[Index, pa.Array] | None:
        """With the title of each of its ids."""
        result, room = self._result, memory() * KEPT_SHARE
        needs_first = result.has_against and result.settings.needs_frequencies
        sides: list[list[Part]] = [[], []]
        for side in (0, -1) if needs_first else (-1,):
            for part in self._parts(None, side):
                sides[side].append(part)
                if (room := room - part.index_bytes) < 0:
                    return None
        index = Index(sides[1], [part.counts for part in sides[0]])
        return index, _titles(result.names("documents", 1), index.ids)

    def _best(self, index: Index, counts: TermCounts, cuts: Settings) -> pa.Table:
        """Frequencies that `counts` lack are those that the index knows."""
        numbers = index.vocabulary.find(counts.vocabulary)
        if counts.frequencies is None:
            counts = counts.with_frequencies(index.vocabulary.frequencies[numbers])
        vectors = self._result.weighting.weigh(counts)
        return index.best(Queries(counts, vectors, numbers), cuts.top_k or 1, cuts.least_score)

    def _best_of_all(self, index: Index, tasks: Sequence[TermCounts], cuts: Settings) -> pa.Table:
        def work(task: int) -> pa.Table:
            hits = self._best(index, tasks[task], cuts)
            queries = to_numpy(hits["query"].combine_chunks()) + task * _QUERIES_PER_TASK
            return hits.set_column(0, "query", to_arrow(queries))

        tables = in_threads(work, range(len(tasks)), local_cores() if tasks[1:] else 1)
        hits = pa.concat_tables(tables)
        return hits.append_column("id", index.ids.take(hits["place"]))

    def _groups(self, terms: pa.Array) -> Iterator[tuple[list[Part], bool]]:
        """Each with whether it is the last."""
        parts: list[Part] = []
        size = 0
        for part in self._parts(terms):
            if size > PASSING_BYTES:
                yield parts, False
                parts, size = [], 0
            parts.append(part)
            size += part.index_bytes
        yield parts, True

    def _scan(self, counts: TermCounts, cuts: Settings) -> pa.Table:
        result, tasks, found = self._result, list[TermCounts](), list[pa.Table]()
        for parts, is_last in self._groups(counts.vocabulary):
            # An index of the whole corpus knows the frequencies itself.
            if (
                not tasks
                and result.settings.needs_frequencies
                and (result.has_against or not is_last)
            ):
                frequencies = np.zeros(len(counts.vocabulary), np.int64)
                for side in self._sides:
                    side.look_up_frequencies(counts.vocabulary, frequencies)
                counts = counts.with_frequencies(frequencies)
            tasks = tasks or _tasks(counts)
            hits = pa.concat_tables([*found, self._best_of_all(Index(parts), tasks, cuts)])
            hits = hits.sort_by(
                [("query", "ascending"), ("score", "descending"), ("id", "ascending")]
            )
            found = [hits.filter(to_arrow(places_by_query(hits) < (cuts.top_k or 1)))]
        ids = found[0]["id"].combine_chunks()
        documents = reading.rows_with(result.files("documents", 1), ["id"], ids.unique())
        return found[0].append_column("title", _titles(documents, ids))

    def hits(self, texts: Sequence[str], cuts: Settings, keeps_index: bool = True) -> pa.Table:
        """Each text's best in order: query (its place), id, title, the score, and terms."""
        counts, _ = self._result.rules.count(strings_of(texts))
        with self._lock:
            kept = self._kept if keeps_index else None
        if kept:
            hits = self._best_of_all(kept[0], _tasks(counts), cuts)
            hits = hits.append_column("title", kept[1].take(hits["place"]))
        else:
            hits = self._scan(counts, cuts)
        scores = to_arrow(np.abs(to_numpy(hits["score"].combine_chunks())))
        hits = hits.append_column(cuts.score_column, scores)
        return hits.select(["query", "id", "title", cuts.score_column, "terms"])

    def rankings(
        self, texts: Sequence[str], cuts: Settings, keeps_index: bool = True
    ) -> list[list[dict[str, Any]]]:
        """The hits as a list for each text."""
        found: list[list[dict[str, Any]]] = [[] for _ in texts]
        hits, score = self.hits(texts, cuts, keeps_index), cuts.score_column
        columns = (column.to_pylist() for column in hits.columns)
        for query, identifier, title, value, terms in zip(*columns, strict=True):
            found[query].append({"id": identifier, "title": title, score: value, "terms": terms})
        return found


def _tasks(counts: TermCounts) -> list[TermCounts]:
    places = np.arange(len(counts))
    groups = np.split(places, places[_QUERIES_PER_TASK::_QUERIES_PER_TASK])
    return list(map(counts.take, groups)) if groups[1:] else [counts]


def _titles(documents: pa.Table, ids: pa.Array) -> pa.Array:
    places = places_in(ids, documents["id"].combine_chunks())
    return documents["title"].combine_chunks().take(places)

"""A finished result, and the questions that it answers."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import strings_of, to_arrow, to_numpy
from textsim.errors import UsageError
from textsim.model.pairs import passes
from textsim.results import reading
from textsim.results.manifest import RUN_FILE
from textsim.results.stored import StoredResult
from textsim.results.vectors import StoredVectors
from textsim.settings import Settings
from textsim.storage import locate
from textsim.text.counts import TermCounts, concatenate_counts
from textsim.views.compare import named_texts
from textsim.views.facts import repeats_pairs, rows_name
from textsim.views.ids import id_text
from textsim.views.lookup import find_document
from textsim.views.scoring import main_terms, score_matrix, shared_terms

if TYPE_CHECKING:
    import pandas
    import scipy.sparse

    from textsim.views.search.searcher import Searcher

type Ranking = list[dict[str, Any]]


def label_of(row: dict[str, Any], ending: str = "") -> str:
    return row[f"title{ending}"] or id_text(row[f"id{ending}"])


class Result(StoredResult):
    def __repr__(self) -> str:
        rows = rows_name(self.manifest.settings)
        return f"<textsim result {self.folder}: {self.manifest.pairs:,} {rows}>"

    @property
    def repeats_pairs(self) -> bool:
        return repeats_pairs(self.manifest.settings)

    @cached_property
    def facts(self) -> Any:
        """run.json, as it was written."""
        return msgspec.json.decode((self.folder / RUN_FILE).read())

    def read(self, folder: str, side: int = 0) -> pa.Table:
        files = self.files(folder, side)
        return reading.gathered(files, reading.row_groups(files))

    def names(self, folder: str, side: int) -> pa.Table:
        """The ids and titles of a folder of documents, without the columns that the user kept."""
        files, columns = self.files(folder, side), ["id", "title"]
        return reading.gathered(files, reading.row_groups(files, columns)).select(columns)

    def ids(self, values: Sequence[Any], side: int) -> pa.Array:
        kind = reading.schema_of(self.files("documents", side)).field("id").type
        if pa.types.is_integer(kind) or kind == pa.string():  # These need no pandas.
            return strings_of(map(str, values)).cast(kind)
        return pa.array(values, kind)

    def titles(self, ids: Sequence[Any], side: int) -> list[str | None]:
        found = reading.rows_with(self.files("documents", side), ["id"], self.ids(ids, side))
        title_of = dict(zip(found["id"].to_pylist(), found["title"].to_pylist(), strict=True))
        return [title_of.get(identifier) for identifier in ids]

    def _vectors(self, side: int) -> StoredVectors:
        return StoredVectors(self.files("vectors", side), self.files("frequencies"))

    def counts_of(self, first: Sequence[Any], second: Sequence[Any]) -> TermCounts:
        """Of some documents of side 0, followed by some of side 1."""
        asked = [first, second] if self.has_against else [[*first, *second]]
        parts = [
            self._vectors(side).counts_of(self.ids(ids, side))
            for side, ids in enumerate(asked)
            if ids
        ]
        return concatenate_counts(parts)

    def find(self, document: object, side: int = 0) -> dict[str, Any]:
        """The id, title and words of the document with this id or title."""
        return find_document(self.files("documents", side), document)

    def passing(self, pairs: pa.Table, cuts: Settings) -> pa.Table:
        if cuts.top_k and "rank" in pairs.column_names:
            pairs = pairs.filter(pc.less_equal(pairs["rank"], cuts.top_k))
        if cuts.threshold is None:
            return pairs
        return pairs.filter(passes(pairs[cuts.score_column], cuts))

    def best_first(self, pairs: pa.Table) -> pa.Table:
        direction = "ascending" if self.settings.is_distance else "descending"
        return pairs.sort_by(
            [(self.settings.score_column, direction), ("id_a", "ascending"), ("id_b", "ascending")]
        )

    def links_of(self, ids: Sequence[Any]) -> pa.Table:
        """The pairs of some documents, turned so that each document is `id_a`, best first."""
        sought, is_directed = self.ids(ids, 0), self.repeats_pairs or self.has_against
        pairs = reading.rows_with(
            self.files("pairs"), ["id_a"] if is_directed else ["id_a", "id_b"], sought
        )
        if not is_directed:
            turned = pairs.rename_columns({"id_a": "id_b", "id_b": "id_a"}).select(
                pairs.column_names
            )
            pairs = pa.concat_tables([pairs, turned], promote_options="default")
        return self.best_first(pairs.filter(pc.is_in(pairs["id_a"], sought)))

    def neighbours(self, document: object, **cuts: Any) -> Ranking:
        """A document's stored neighbours, best first: id, title, score and main shared terms."""
        identifier, narrowed = self.find(document)["id"], self.narrowed(**cuts)
        pairs = self.passing(self.links_of([identifier]), narrowed)[: narrowed.top_k]
        ids, score = pairs["id_b"].to_pylist(), self.settings.score_column
        vectors = self.weighting.weigh(counts := self.counts_of([identifier], ids))
        rows = zip(ids, self.titles(ids, 1), pairs[score].to_pylist(), strict=True)
        return [
            {"id": other, "title": title, score: value, "terms": main_terms(counts, vectors, 0, at)}
            for at, (other, title, value) in enumerate(rows, 1)
        ]

    def explain(self, first: object, second: object) -> dict[str, Any]:
        """Any two documents' score, and each shared term's contribution to it."""
        documents = [self.find(first, 0), self.find(second, 1)]
        counts = self.counts_of([documents[0]["id"]], [documents[1]["id"]])
        vectors = self.weighting.weigh(counts)
        return {
            "documents": documents,
            self.settings.score_column: float(score_matrix(vectors)[0, 1]),
            "terms": shared_terms(counts, vectors, 0, 1),
        }

    def _require_texts(self, job: str) -> None:
        if self.manifest.settings.get("vector_column"):
            raise UsageError(
                f"{self.folder} was made of your own vectors, so it has no words for {job}. "
                "To rank it against new vectors, use `pairs` with --against."
            )

    def passages(self, first: object, second: object) -> dict[str, Any]:
        """The runs of words that two documents share, read from the input as it is now.

        `changed` has the ids of those whose title or text is no longer what was scored.
        """
        from textsim.views.originals import read_originals
        from textsim.views.passages import shared_passages

        self._require_texts("passages")
        ids = [self.find(first, 0)["id"], self.find(second, 1)["id"]]
        asked = [ids[:1], ids[1:]] if self.has_against else [ids]
        a, b = (one for side, own in enumerate(asked) for one in read_originals(self, own, side))
        return {
            "passages": shared_passages(a.text, b.text, self.rules),
            "changed": [own for own, read in zip(ids, (a, b), strict=True) if read.has_changed],
        }

    @cached_property
    def searcher(self) -> Searcher:
        from textsim.views.search.searcher import Searcher

        self._require_texts("search")
        return Searcher(self)

    @overload
    def search(self, text: str, top_k: int = 10, **cuts: Any) -> Ranking: ...

    @overload
    def search(self, text: Iterable[str], top_k: int = 10, **cuts: Any) -> list[Ranking]: ...

    def search(self, text: Any, top_k: int = 10, **cuts: Any) -> Any:
        """The documents most similar to a new text, as `neighbours` lists them; for several texts,
        such a list for each. The first call builds an index, which is kept if it fits."""
        is_one = isinstance(text, str)
        queries = [text] if is_one else [query for _, query in named_texts(text, "search")]
        found = self.searcher.rankings(queries, self.narrowed(top_k=top_k, **cuts))
        return found[0] if is_one else found

    def closest_pairs(self, count: int) -> list[dict[str, Any]]:
        """The best pairs, each once, with their titles."""
        score, is_distance = self.settings.score_column, self.settings.is_distance
        best, needed = None, count * (1 + self.repeats_pairs)

        def may_improve(ranges: dict[str, tuple[Any, Any]]) -> bool:
            if best is None or len(best) < needed or score not in ranges:
                return True
            worst = best[score][-1].as_py()
            return bool(ranges[score][0] < worst if is_distance else ranges[score][1] > worst)

        for table in reading.row_groups(self.files("pairs"), ["id_a", "id_b", score], may_improve):
            values = to_numpy(table[score].combine_chunks()) * (1 if is_distance else -1)
            if len(values) > needed:
                table = table.filter(to_arrow(values <= np.partition(values, needed)[needed]))
            best = self.best_first(
                pa.concat_tables(
                    [table] if best is None else [best, table], promote_options="default"
                )
            )[:needed]
        distinct: dict[Any, dict[str, Any]] = {}
        for pair in [] if best is None else best.to_pylist():
            ends = pair["id_a"], pair["id_b"]
            is_directed = self.has_against or self.settings.scoring.is_directed
            distinct.setdefault(ends if is_directed else frozenset(ends), pair)
        return self.with_titles(list(distinct.values())[:count])

    def with_titles(self, pairs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for side, endings in enumerate(["a", "b"] if self.has_against else ["ab"]):
            ends = [(pair, ending) for pair in pairs for ending in endings]
            titles = self.titles([pair[f"id_{ending}"] for pair, ending in ends], side)
            for (pair, ending), title in zip(ends, titles, strict=True):
                pair[f"title_{ending}"] = title
        return pairs

    def documents(self, side: int = 0) -> pandas.DataFrame:
        """`documents/`, in order of id."""
        return self.read("documents", side).sort_by("id").to_pandas()

    def to_pandas(self) -> pandas.DataFrame:
        """All of `pairs/`."""
        return self.read("pairs").to_pandas()

    def to_scipy(self) -> tuple[scipy.sparse.csr_array, Any]:
        """The matrix and its ids in order; with `--against`, the ids are (rows, columns).

        It is symmetric unless rows are directed. A distance of 0 is stored; a missing one is not 0.
        """
        from scipy.sparse import csr_array

        ids = [self.read("documents", side)["id"].combine_chunks().sort() for side in (0, 1)]
        pairs = self.read("pairs")
        rows, columns = (
            pc.index_in(pairs[name], ids[side]).to_numpy()
            for side, name in enumerate(("id_a", "id_b"))
        )
        scores = pairs[self.settings.score_column].to_numpy()
        if not self.repeats_pairs and not self.has_against:
            rows, columns, scores = (
                np.r_[rows, columns],
                np.r_[columns, rows],
                np.r_[scores, scores],
            )
        matrix = csr_array((scores, (rows, columns)), shape=(len(ids[0]), len(ids[1])))
        row_ids, column_ids = (side.to_pylist() for side in ids)
        return matrix, (row_ids, column_ids) if self.has_against else row_ids


def open_result(path: str | os.PathLike[str]) -> Result:
    """Open a result folder, or a store's latest run, without Spark."""
    return Result(locate(path))

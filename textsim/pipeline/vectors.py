"""The counted corpora, with what their weights need to know of the whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType, DoubleType, IntegerType, LongType, StringType

from textsim import frames
from textsim.arrays import to_arrow
from textsim.join.chunks import counts_in, rows_of
from textsim.join.frequencies import split_vocabulary, total_frequencies
from textsim.join.schedule import bucket_count
from textsim.join.weights import Weighting
from textsim.pipeline.counting import Counted
from textsim.pipeline.stash import Kept, Stash, Step
from textsim.settings import Settings


@dataclass(frozen=True)
class Corpora:
    sides: Sequence[Counted]
    weighting: Weighting
    frequencies: Kept | None

    @property
    def settings(self) -> Settings:
        return self.weighting.settings

    @property
    def is_mutual(self) -> bool:
        return len(self.sides) == 1

    def chunks(self, side: int) -> DataFrame:
        """With the column `pieces` where weights need frequencies."""
        chunks = self.sides[side].chunks.select("chunk", "ids", "counts")
        if self.frequencies is None:
            return chunks
        return chunks.join(self.frequencies.frame, "chunk", "left")


def _split(buckets: int, batches: frames.Batches) -> Iterator[dict[str, Any]]:
    for row in rows_of(batches):
        if shares := dict(split_vocabulary(counts_in(row), buckets)):
            chunk = [row["chunk"].as_py()] * len(shares)
            yield {"chunk": chunk, "bucket": list(shares), "share": list(shares.values())}


def _total(batches: frames.Batches) -> Iterator[dict[str, Any]]:
    if rows := list(rows_of(batches)):
        pieces = list(total_frequencies([row["share"].as_buffer() for row in rows]))
        yield {"chunk": [row["chunk"].as_py() for row in rows], "piece": pieces}


def weigh_corpora(stash: Stash, sides: Sequence[Counted], settings: Settings) -> Corpora:
    documents, occurrences, terms = (
        sum(side.total(what) for side in sides) for what in ("documents", "occurrences", "terms")
    )

    def count_frequencies() -> DataFrame:
        buckets = bucket_count(terms, stash.cores)
        chunks = frames.union_of([side.chunks.select("chunk", "counts") for side in sides])
        shares = frames.map_batches(
            chunks,
            partial(_split, buckets),
            frames.schema_of(chunk=LongType(), bucket=IntegerType(), share=BinaryType()),
        )
        pieces = frames.map_batches(
            shares.repartitionById(buckets, F.col("bucket")),
            _total,
            frames.schema_of(chunk=LongType(), piece=BinaryType()),
        )
        by_chunk = pieces.repartition(buckets, "chunk").groupBy("chunk")
        return by_chunk.agg(F.collect_list("piece").alias("pieces"))

    frequencies = None
    if settings.needs_frequencies:
        frequencies = stash.keep(Step("frequencies", "Counting frequencies"), count_frequencies)
    return Corpora(sides, Weighting(settings, documents, occurrences), frequencies)


def _list_terms(weighting: Weighting, batches: frames.Batches) -> Iterator[dict[str, Any]]:
    for row in rows_of(batches):
        counts = counts_in(row)
        weights = weighting.weigh(counts).weights
        kept = np.flatnonzero(weights)
        documents = np.repeat(np.arange(len(counts)), np.diff(counts.starts))
        yield {
            "id": row["ids"].values.take(to_arrow(documents[kept])),
            "term": counts.vocabulary.take(to_arrow(counts.terms[kept])),
            "count": to_arrow(counts.counts[kept]),
            "weight": weights[kept],
        }


def term_rows(corpora: Corpora) -> DataFrame:
    schema = frames.schema_of(
        id=corpora.sides[0].id_type, term=StringType(), count=LongType(), weight=DoubleType()
    )
    return frames.map_batches(corpora.chunks(0), partial(_list_terms, corpora.weighting), schema)

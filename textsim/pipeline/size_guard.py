"""Refuse a result that would be too large, before the join."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql.types import BinaryType
from rich.filesize import decimal

from textsim import frames
from textsim.arrays import pack, unpack
from textsim.errors import UsageError
from textsim.join.chunks import counts_in, rows_of
from textsim.join.estimate import BYTES_PER_PAIR, SAMPLE_DOCUMENTS, estimate_pairs, most_pairs
from textsim.pipeline.vectors import Corpora
from textsim.settings import Settings
from textsim.text.counts import TermCounts, concatenate_counts

_SAMPLE_ENTRIES = 2_000_000


def _sample(share: float, batches: frames.Batches) -> Iterator[dict[str, Any]]:
    for row in rows_of(batches):
        counts = counts_in(row)
        draws = np.random.default_rng(row["chunk"].as_py()).random(len(counts))
        yield {"counts": [pack(counts.take(np.flatnonzero(draws < share)).columns())]}


def needs_estimate(documents: Sequence[int], settings: Settings) -> bool:
    return most_pairs(documents, settings) > settings.max_pairs


def check_size(corpora: Corpora) -> None:
    settings = corpora.settings
    documents = [side.total("documents") for side in corpora.sides]
    if not needs_estimate(documents, settings):
        return
    samples = []
    for side in corpora.sides:
        share = min(
            SAMPLE_DOCUMENTS / documents[side.side], _SAMPLE_ENTRIES / (side.total("entries") + 1)
        )
        task = partial(_sample, max(share, 100 / documents[side.side]))
        rows = frames.map_batches(
            corpora.chunks(side.side), task, frames.schema_of(counts=BinaryType())
        )
        parts = [TermCounts.from_columns(unpack(bytes(row[0]))) for row in rows.collect()]
        samples.append(concatenate_counts(parts))
    pairs = estimate_pairs(samples, documents, corpora.weighting)
    if pairs > settings.max_pairs:
        raise UsageError(
            f"The result would hold about {pairs:,} pairs ({decimal(pairs * BYTES_PER_PAIR)}), "
            f"and --max-pairs is {settings.max_pairs:,}.\n"
            f"Keep fewer with --top-k K or {settings.threshold_flag} X, or raise --max-pairs."
        )

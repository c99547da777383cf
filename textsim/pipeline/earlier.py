"""What an earlier run's neighbours still say about tonight's.

While weights stay as they are, a stored list is still right about the unchanged documents. Where
weights move, it gives a lower bound.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from textsim import frames
from textsim.arrays import Array, is_among, places_in, to_arrow, to_numpy, unpack
from textsim.join.chunks import counts_in, rows_of
from textsim.join.neighbours import Floors, Neighbours
from textsim.join.rankings import Rankings
from textsim.join.weights import Weighting
from textsim.pipeline.vectors import Corpora
from textsim.settings import Settings
from textsim.text.counts import TermCounts

# A document has *drifted* if one of its terms keeps less than this share of last night's weight.
RETAINED = 0.98
_MARGIN = 1e-9  # Far above the rounding of a score.


def _least_scores(scores: Array, measure: str) -> Array:
    """Tonight's, for pairs in which neither document has drifted."""
    retained = RETAINED**2
    if measure == "euclidean":
        return -np.sqrt(2 - (2 - scores * scores) * retained + _MARGIN)
    if measure == "manhattan":
        return (2 + scores) * retained - 2 - _MARGIN
    # Jaccard's weights are 1 / sqrt(size), so the union grows by 1 / retained ** 2 at most.
    return scores * retained ** (2 if measure == "jaccard" else 1) - _MARGIN


def lists_in(rows: Sequence[dict[str, Any]]) -> Rankings:
    """Of one or more rows of `neighbours/`."""
    return Rankings.concatenate([Rankings.unpack(row["lists"].as_buffer()) for row in rows])


@dataclass(frozen=True)
class Recall:
    """Reads stored lists inside a task."""

    settings: Settings
    stale: Sequence[pa.Array]  # for each side, the ids whose stored scores say nothing tonight

    def _remaining(self, lists: Rankings) -> Rankings:
        rows = np.flatnonzero(~is_among(lists.ids, self.stale[0]))
        return lists.take(rows).without_neighbours(self.stale[-1])

    def lists_of(self, ids: pa.Array, stored: Rankings) -> Rankings:
        """Of unchanged documents, while weights stay as they are."""
        rows = to_numpy(places_in(ids, stored.ids))
        return stored.take(rows).without_neighbours(self.stale[-1])

    def exhausted(self, batches: frames.Batches) -> Iterator[dict[str, Any]]:
        """The documents that have too few neighbours left, and may have more below their floor."""
        for row in rows_of(batches):
            lists = self._remaining(lists_in([row]))
            is_cut = to_numpy(lists.floors.ids.is_valid())
            is_cut = is_cut | (lists.floors.scores > self.settings.least_score)
            rows = np.flatnonzero(is_cut & (lists.lengths < self.settings.top_k))
            yield {"id": lists.ids.take(to_arrow(rows))}

    def start_of(self, ids: pa.Array, stored: Rankings) -> tuple[Neighbours | None, Floors]:
        """What a block starts from, given the lists of the chunks that its documents were in."""
        if not self.settings.needs_frequencies:
            lists = self.lists_of(ids, stored)
            return lists.best, lists.floors
        lists, least_score = self._remaining(stored), self.settings.least_score
        rows = np.flatnonzero(lists.lengths >= self.settings.top_k)
        last = lists.best.scores[lists.best.starts[rows + 1] - 1]
        bounds = np.append(_least_scores(last, self.settings.measure), least_score)
        places = places_in(ids, lists.ids.take(to_arrow(rows))).fill_null(len(rows))
        return None, Floors(bounds[to_numpy(places)].clip(least_score), pa.nulls(len(ids)))


class Earlier(NamedTuple):
    lists: DataFrame  # the last run's `neighbours/`
    recall: Recall


def _list_drifted(old: Weighting, new: Weighting, batches: frames.Batches) -> Iterator[Any]:
    for row in rows_of(batches):
        before = TermCounts.from_columns(unpack(row["counts"].as_buffer()))
        if before.frequencies is not None:  # Only a carried chunk has last night's.
            has_fallen = new.weigh(counts_in(row)).weights < RETAINED * old.weigh(before).weights
            rows = np.unique(np.searchsorted(before.starts, np.flatnonzero(has_fallen), "right"))
            yield {"id": row["ids"].values.take(to_arrow(rows - 1))}


def drifted(corpora: Corpora, side: int, old: Weighting) -> frames.Mapped:
    task = partial(_list_drifted, old, corpora.weighting)
    return frames.Mapped(
        corpora.chunks(side), task, frames.schema_of(id=corpora.sides[side].id_type)
    )

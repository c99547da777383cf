"""Give the last run's neighbours their scores under tonight's weights."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from textsim.kernel.neighbours import Neighbours, merge_neighbours
from textsim.kernel.rescoring import rescored
from textsim.kernel.scores import Vectors
from textsim.kernel.weights import Weighting
from textsim.model.chunks import Counted
from textsim.model.lists import ChunkLists, NeighbourLists
from textsim.model.tables import packed_table
from textsim.stages.join import Found
from textsim.text.counts import concatenate_counts

RESCORED, RESCORED_LISTS = packed_table(Found), packed_table(ChunkLists)


def _weighed(
    chunks: dict[int, list[Counted]], weighting: Weighting
) -> tuple[Vectors, list[pa.Array]]:
    """Of all blocks in order, with each one's ids."""
    blocks = [chunks.pop(number) for number in sorted(chunks)]
    counts = concatenate_counts([chunk.counts for block in blocks for chunk in block])
    return weighting.weigh(counts), [pa.concat_arrays([c.ids for c in block]) for block in blocks]


def of_block_pair(
    weighting: Weighting,
    block_of: Mapping[int, int],
    _task: int,
    left: Iterable[Counted],
    right: Iterable[Counted],
    stored: Iterable[ChunkLists],
) -> Iterator[Found]:
    """A task has the chunks of two blocks or of one, and the lists of those that have any."""
    chunks, lists = defaultdict(list), defaultdict(list)
    for chunk in chain(left, right):
        chunks[block_of[chunk.number]].append(chunk)
    for number, own in stored:
        lists[block_of[number]].append(own)
    (vectors, ids), owners = _weighed(chunks, weighting), sorted(lists)
    whole = [NeighbourLists.concatenate(lists.pop(number)) for number in owners]
    found = rescored(vectors, ids, [(own.best, own.floors) for own in whole])
    return map(Found, owners, found, strict=True)


def gathered(
    stale: pa.Array, k: int, _block: int, stored: Iterable[ChunkLists], found: Iterable[Found]
) -> Iterator[ChunkLists]:
    """A block's lists with their old floors and new scores, chunk by chunk."""
    best, first = merge_neighbours([part.best for part in found], k), 0
    for number, lists in stored:
        starts = best.starts[first : (first := first + len(lists.ids)) + 1]
        entries = np.s_[starts[0] : starts[-1]]
        own = Neighbours(starts - starts[0], best.scores[entries], best.ids[entries])
        yield ChunkLists(number, replace(lists, best=own).without_neighbours(stale))

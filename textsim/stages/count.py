"""From records to chunks of term counts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textsim.arrays import Array, strings_of, to_arrow, to_numpy, with_nulls
from textsim.model.chunks import CHUNK_BYTES, Chunk, chunk_number
from textsim.model.documents import Documents, digests_of, fingerprints_of, same_ids_as
from textsim.settings import Settings
from textsim.sources.records import LARGEST_DOCUMENT, Account, Records, too_large
from textsim.stages import own_vectors
from textsim.stages.within import digests_in_groups, group_keys
from textsim.text.rules import TextRules
from textsim.threads import in_threads, task_cores

_NO_TEXT = strings_of([""])[0]


class _Listed(NamedTuple):
    documents: Documents  # with 0 words, or with null if they are known
    texts: pa.Array  # empty where they are known
    groups: pa.Array


@dataclass(frozen=True)
class Count:
    rules: TextRules
    settings: Settings
    id_type: pa.DataType
    most_documents: int  # in a chunk
    origin: int
    known: Array  # sorted fingerprints of the documents that need no counting
    keeps_order: bool = False  # whether a chunk's entries are the words as they stand

    def _listed(self, records: Records) -> _Listed:
        ids, titles = same_ids_as(records.ids, self.id_type), records.titles.cast(pa.large_string())
        texts = records.texts.cast(pa.large_string())
        if column := self.settings.vector_column:
            texts = own_vectors.as_texts(records.other(column), ids)
        texts = pc.coalesce(texts, _NO_TEXT) if texts.null_count else texts
        if (sizes := to_numpy(pc.binary_length(texts))).max() > LARGEST_DOCUMENT:
            raise too_large(str(ids[int(sizes.argmax())]))
        digests, words = digests_of(titles, texts), to_arrow(np.zeros(len(ids), np.int64))
        groups = pa.nulls(len(ids), pa.large_string())
        if self.settings.within:
            groups = group_keys({name: records.other(name) for name in self.settings.within})
            digests = digests_in_groups(digests, groups)
        if len(self.known):
            prints = fingerprints_of(ids, digests)
            is_known = self.known.take(np.searchsorted(self.known, prints), mode="clip") == prints
            texts = pc.if_else(to_arrow(is_known), _NO_TEXT, texts)
            words = with_nulls(words, is_known)
        return _Listed(Documents(ids, titles, words, digests), texts, groups)

    def _shares(self, batches: Iterable[Records]) -> Iterator[list[_Listed]]:
        """Each is a chunk's worth."""
        waiting, room, places = [], CHUNK_BYTES, self.most_documents
        for documents, texts, groups in map(self._listed, batches):
            ends, first = np.cumsum(to_numpy(pc.binary_length(texts))), 0
            while first < len(texts):
                before = ends[first - 1] if first else 0
                end = min(int(np.searchsorted(ends, before + room)) + 1, first + places, len(texts))
                own = documents.take(np.arange(first, end))
                waiting.append(_Listed(own, texts[first:end], groups[first:end]))
                room, places, first = room - (ends[end - 1] - before), places - (end - first), end
                if room <= 0 or not places:
                    yield waiting
                    waiting, room, places = [], CHUNK_BYTES, self.most_documents
        yield waiting

    def _chunk(self, given: tuple[int, Sequence[_Listed], tuple[Any, ...]]) -> Chunk:
        number, share, account = given
        no_numbers, no_strings = pa.nulls(0, pa.int64()), strings_of([])
        nothing = Documents(pa.nulls(0, self.id_type), no_strings, no_numbers, no_numbers)
        parts, texts, groups = zip(
            *share or [_Listed(nothing, no_strings, no_strings)], strict=True
        )
        listed = Documents.concatenate(parts)
        of_texts = self.rules.in_order if self.keeps_order else self.rules.count
        count = own_vectors.count_vectors if self.settings.vector_column else of_texts
        counts, words = count(pa.concat_arrays(texts) if texts[1:] else texts[0])
        if self.settings.within:
            counts = replace(counts, groups=pa.concat_arrays(groups))
        documents = replace(listed, words=pc.add(listed.words, to_arrow(words)))
        return Chunk(number, documents, counts, *account)

    def __call__(self, task: int, batches: Iterable[Records]) -> Iterator[Chunk]:
        """A chunk without documents may bring the last of the account."""
        account = Account(self.settings.max_bad_records)

        def accounted() -> Iterator[Records]:
            for records in batches:
                account.add(records)
                if len(records.ids):
                    yield records

        shares = (
            (chunk_number(task, serial, self.origin), share, account.take())
            for serial, share in enumerate(self._shares(accounted()))
        )
        for chunk in in_threads(self._chunk, shares, task_cores.get()):
            if len(chunk.documents) or chunk.skipped:
                yield chunk

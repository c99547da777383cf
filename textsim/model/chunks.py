"""A chunk: a few thousand documents as term counts, the unit that is stored and moved."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from textsim.arrays import Array, one_list, pack, strings_of, to_numpy, unpack
from textsim.model.documents import Documents
from textsim.model.tables import Cell, Table, View, as_array
from textsim.text.counts import TermCounts, concatenate_counts, rows_of

CHUNK_BYTES = 4 << 20  # of text
CHUNK_DOCUMENTS = 16_384


def chunk_number(task: int, serial: int, origin: int) -> int:
    """Unique in a run, where each step that makes chunks has an `origin` of its own, below 8."""
    return (task << 24 | serial) << 3 | origin


def task_of(chunk: int) -> int:
    return chunk >> 27


@dataclass(frozen=True)
class Chunk:
    number: int
    documents: Documents
    counts: TermCounts
    # What else was read on the way to these documents:
    skipped: dict[str, int] = field(default_factory=dict)  # by reason
    faults: Sequence[str] = ()
    encodings: Sequence[str] = ()
    sources: Sequence[int] = ()  # in an update: the earlier chunks that it was made from
    gains: Array | None = None  # in a store: by entry of the counts; see stages/drift.py

    def gains_or_zeros(self) -> Array:
        return np.zeros(len(self.counts.terms), np.uint16) if self.gains is None else self.gains

    def take(self, rows: Array) -> Chunk:
        gains = None if self.gains is None else rows_of(self.gains, self.counts.starts, rows)
        return Chunk(self.number, self.documents.take(rows), self.counts.take(rows), gains=gains)

    @classmethod
    def concatenate(cls, number: int, chunks: Sequence[Chunk]) -> Chunk:
        documents = Documents.concatenate([chunk.documents for chunk in chunks])
        counts = concatenate_counts([chunk.counts for chunk in chunks])
        sources, gains = sorted({chunk.number for chunk in chunks}), None
        if any(chunk.gains is not None for chunk in chunks):
            gains = np.concatenate([chunk.gains_or_zeros() for chunk in chunks])
        return cls(number, documents, counts, sources=sources, gains=gains)


class ChunkNote(NamedTuple):
    number: int
    documents: int
    entries: int  # pairs of a document and one of its terms
    terms: int
    occurrences: int
    without_terms: int
    skipped: dict[str, int]
    first_fault: str | None
    encodings: list[str]
    sources: list[int]


class Listing(NamedTuple):
    """A chunk without its counts."""

    number: int
    documents: Documents


class Counted(NamedTuple):
    """A chunk as the join needs it."""

    number: int
    ids: pa.Array
    counts: TermCounts


class Gains(NamedTuple):
    number: int
    ids: pa.Array
    starts: Array
    gains: Array


class Faults(NamedTuple):
    records: pa.Array


class Frequencies(NamedTuple):
    """In how many documents of the whole corpus each of a chunk's terms stands."""

    number: int
    pieces: Sequence[pa.Buffer]  # each with `places` in the vocabulary, and their `frequencies`

    def attached_to(self, counts: TermCounts) -> TermCounts:
        frequencies = np.zeros(len(counts.vocabulary), np.int64)
        for piece in map(unpack, self.pieces):
            frequencies[to_numpy(piece["places"])] = to_numpy(piece["frequencies"])
        return counts.with_frequencies(frequencies)


def with_frequencies(chunks: Iterable[Counted], known: Iterable[Frequencies]) -> Iterator[Counted]:
    """As the join needs them. `known` is empty where weights need no frequencies."""
    by_chunk = {found.number: found for found in known}
    for chunk in chunks:
        found = by_chunk.get(chunk.number)
        counts = found.attached_to(chunk.counts) if found else chunk.counts
        yield chunk._replace(counts=counts.kept_apart())


def _note(chunk: Chunk) -> ChunkNote:
    counts = chunk.counts
    sizes = (
        len(counts),
        len(counts.terms),
        len(counts.vocabulary),
        int(min(counts.counts.sum(), 1 << 48)),
    )
    empty, fault = int((np.diff(counts.starts) == 0).sum()), min(chunk.faults, default=None)
    read = chunk.skipped, fault, list(chunk.encodings), list(chunk.sources)
    return ChunkNote(chunk.number, *sizes, empty, *read)


def _cells(codec: str | None, chunk: Chunk) -> list[Cell]:
    lists = [*vars(chunk.documents).values(), strings_of(chunk.faults)]
    counts, gains = pack(chunk.counts.columns(), codec), pa.py_buffer(b"")
    if chunk.gains is not None:
        gains = pack({"starts": chunk.counts.starts, "gains": chunk.gains})
    return [chunk.number, *map(one_list, lists), counts, gains]


def _listing(row: pa.RecordBatch) -> Listing:
    """Results of formats 1 and 2 also have rows that are all null but for a tally."""
    return Listing(row[0][0].as_py(), Documents(*(row[at].flatten() for at in range(1, 5))))


def _counts(row: pa.RecordBatch) -> TermCounts:
    return TermCounts.from_columns(unpack(row["counts"][0].as_buffer()))


def _gains(row: pa.RecordBatch) -> Gains:
    arrays = map(to_numpy, unpack(row["gains"][0].as_buffer()).values())
    return Gains(row[0][0].as_py(), row["ids"].flatten(), *arrays)


def _chunk(row: pa.RecordBatch) -> Chunk:
    gains = _gains(row).gains if row["gains"][0].as_buffer().size else None
    return Chunk(*_listing(row), _counts(row), gains=gains)


def _counted(row: pa.RecordBatch) -> Counted:
    return Counted(row[0][0].as_py(), row["ids"].flatten(), _counts(row))


def _faults(row: pa.RecordBatch) -> Faults:
    return Faults(row["malformed"].flatten())


def chunk_table(id_type: pa.DataType, codec: str | None = "zstd") -> Table[Chunk, ChunkNote]:
    """`vectors/`, or without a codec, scratch. A reader need not know which codec it was."""
    lists = {"ids": id_type, "titles": pa.string(), "words": pa.int64(), "digests": pa.int64()}
    columns = {name: pa.list_(kind) for name, kind in (lists | {"malformed": pa.string()}).items()}
    schema = pa.schema(
        {"chunk": pa.int64(), **columns, "counts": pa.binary(), "gains": pa.binary()}
    )
    cells = partial(_cells, codec)
    return Table(schema, cells, _chunk, "chunk", _note, ChunkNote, is_scratch=not codec)


LISTING = View(("chunk", "ids", "titles", "words", "digests"), _listing)
COUNTED = View(("chunk", "ids", "counts"), _counted)
GAINS = View(("chunk", "ids", "gains"), _gains)
FAULTS = View(("chunk", "malformed"), _faults)


def _frequency_cells(found: Frequencies) -> list[Cell]:
    pieces = pa.concat_arrays([as_array(piece) for piece in found.pieces])
    return [found.number, one_list(pieces)]


def _frequencies(row: pa.RecordBatch) -> Frequencies:
    return Frequencies(row[0][0].as_py(), [piece.as_buffer() for piece in row[1].flatten()])


FREQUENCIES: Table[Frequencies] = Table(
    pa.schema({"chunk": pa.int64(), "pieces": pa.list_(pa.binary())}),
    _frequency_cells,
    _frequencies,
    "chunk",
)

"""The embedded engine's files. Results are Parquet; what only tasks read is mapped into memory."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_64_hexdigest

from textsim.errors import DamagedFile
from textsim.model.tables import Table
from textsim.results import reading
from textsim.results.reading import RowGroup
from textsim.storage import Location

_ROWS_PER_GROUP = 1 << 17  # Few enough for a reader to skip most of a file.
_BYTES_PER_GROUP, _BYTES_PER_FILE = 16 << 20, 48 << 20


def _mapped(file: Location) -> pa.Buffer:
    with pa.memory_map(os.fsencode(file.path)) as source:
        return source.read_buffer()


def _scratch_rows(file: Location) -> pa.RecordBatchFileReader:
    try:
        return pa.ipc.open_file(_mapped(file))
    except (OSError, pa.ArrowInvalid) as error:
        raise DamagedFile(str(file), str(error)) from None


def _ending(file: Location) -> str:
    return f"-{xxh3_64_hexdigest(_mapped(file))}.arrow"


def check_whole(table: Table[Any], files: Sequence[Location]) -> None:
    """A power cut can leave holes. Parquet has checksums; a scratch file's is in its name."""
    for file in files if table.is_scratch else ():
        with suppress(FileNotFoundError):  # A later step may have discarded it.
            if not file.name.endswith(_ending(file)):
                raise DamagedFile(str(file), "it is not as it was written")


def _row_groups(table: Table[Any], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, rows, size = list[pa.RecordBatch](), 0, 0
    for batch in batches:
        waiting.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if table.key or rows >= _ROWS_PER_GROUP or size >= _BYTES_PER_GROUP:
            yield pa.Table.from_batches(waiting)
            waiting, rows, size = [], 0, 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _writer(table: Table[Any], sink: pa.OSFile) -> Any:
    if table.is_scratch:
        return pa.ipc.new_file(sink, table.schema)
    how: dict[str, Any] = {"use_dictionary": list({*table.schema.names} - {*table.wide_names})}
    if table.key:  # Its values are packed already.
        how = {"use_dictionary": False, "compression": "none", "write_statistics": [table.key]}
    return pq.ParquetWriter(sink, table.schema, write_page_checksum=True, **how)


def write_file(table: Table[Any], groups: Iterable[pa.Table], stem: Location) -> Location:
    """Take groups until the file is full."""
    with pa.OSFile(os.fsencode(stem.path), "wb") as sink, _writer(table, sink) as writer:
        for group in groups:
            writer.write_table(group, 2 * _ROWS_PER_GROUP)
            if sink.tell() >= _BYTES_PER_FILE:
                break
    file = stem.parent / (stem.name + (_ending(stem) if table.is_scratch else ".parquet"))
    os.rename(stem.path, file.path)
    return file


def write(
    table: Table[Any], batches: Iterable[pa.RecordBatch], folder: Location, task: int
) -> list[Location]:
    groups = _row_groups(table, batches)
    return [
        write_file(table, chain([first], groups), folder / f"part-{task:05}-{serial:03}")
        for serial, first in enumerate(groups)
    ]


def _scratch_groups(files: Sequence[Location]) -> Iterator[tuple[RowGroup, pa.RecordBatch]]:
    for file in files:
        rows = _scratch_rows(file)
        yield from ((RowGroup(file, n), rows.get_batch(n)) for n in range(rows.num_record_batches))


def sized_groups(table: Table[Any], files: Sequence[Location]) -> list[tuple[RowGroup, int]]:
    if not table.is_scratch:
        return reading.sized_groups(files)
    return [(group, row.get_total_buffer_size()) for group, row in _scratch_groups(files)]


def groups_by_key(table: Table[Any], files: Sequence[Location]) -> dict[int, list[RowGroup]]:
    if not table.is_scratch:
        return reading.groups_by_key(files, table.key or "")
    found = defaultdict(list)
    for group, row in _scratch_groups(files):
        found[row[table.key][0].as_py()].append(group)
    return found


def read(table: Table[Any], groups: Iterable[RowGroup]) -> Iterator[pa.RecordBatch]:
    if not table.is_scratch:
        yield from reading.read_groups(groups, table.schema.names)
        return
    for file, own in groupby(groups, lambda group: group.file):
        rows = _scratch_rows(file)
        yield from (rows.get_batch(number).select(table.schema.names) for _, number in own)

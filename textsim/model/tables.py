"""How the values of one type are stored as rows of Parquet."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache, partial
from typing import Any, get_type_hints

import numpy as np
import pyarrow as pa

from textsim.arrays import Array, pack, strings_from, to_arrow, to_numpy, unpack

_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)

type Cell = int | pa.Buffer | pa.Array


def _no_note(_value: object) -> Any:
    return None


@dataclass(frozen=True)
class View[Value]:
    """A way to read only some of a table's columns."""

    columns: tuple[str, ...]
    value_of: Callable[[pa.RecordBatch], Value]


@dataclass(frozen=True)
class Table[Value, Note = Any]:
    """With a `key`, each value is one row, which that column finds. Without, it is many rows.

    A *note* is the little that the driver learns of each value, such as its size.
    """

    schema: pa.Schema
    columns_of: Callable[[Value], Iterable[Cell]]  # in the schema's order
    value_of: Callable[[pa.RecordBatch], Value]
    key: str | None = None
    note_of: Callable[[Value], Note] = _no_note
    note_type: Any = None
    is_scratch: bool = False  # It has a key, and is never part of a result.

    @property
    def wide_names(self) -> list[str]:
        """The columns for which a dictionary would triple the time to write, and save little."""
        return [field.name for field in self.schema if field.type in (pa.int64(), pa.float64())]

    def noting[New](self, note_of: Callable[[Value], New], note_type: Any) -> Table[Value, New]:
        return replace(self, note_of=note_of, note_type=note_type)  # type: ignore[arg-type,return-value]

    def only[Part](self, view: View[Part]) -> Table[Part]:
        schema = pa.schema(self.schema.field(name) for name in view.columns)
        return Table(schema, _no_note, view.value_of, self.key, is_scratch=self.is_scratch)

    def encode(self, value: Value) -> pa.RecordBatch:
        columns = zip(self.columns_of(value), self.schema.types, strict=False)
        arrays = [as_array(cell).cast(kind) for cell, kind in columns]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)

    def decode(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Value]:
        for batch in batches:
            rows = batch if batch.schema == self.schema else batch.cast(self.schema)
            for part in (rows[row : row + 1] for row in range(len(rows))) if self.key else [rows]:
                yield self.value_of(part)


def as_array(cell: Cell) -> pa.Array:
    if isinstance(cell, pa.Buffer):
        return strings_from(cell, np.array([0, len(cell)])).view(pa.large_binary())
    return to_arrow(np.array([cell])) if isinstance(cell, int) else cell


def _from_columns[Rows](kind: Callable[..., Rows], rows: pa.RecordBatch) -> Rows:
    return kind(*rows.columns)


def _row_count(columns: tuple[pa.Array, ...]) -> int:
    return len(columns[0])


def row_table[Rows: tuple[Any, ...]](kind: type[Rows], **types: pa.DataType) -> Table[Rows, int]:
    """For a named tuple of columns. Its note is the number of rows."""
    return Table(pa.schema(types), tuple, partial(_from_columns, kind), None, _row_count, int)


def _flattened(value: Any, path: str) -> dict[str, Array | pa.Array]:
    if not is_dataclass(value):
        return {} if value is None else {path: value}
    parts = (_flattened(getattr(value, f.name), f"{path}.{f.name}") for f in fields(value))
    return {name: array for part in parts for name, array in part.items()}


def _rebuilt(kind: Any, arrays: Mapping[str, pa.Array], path: str) -> Any:
    if not is_dataclass(kind):
        found = arrays.get(path)
        return found if kind is pa.Array or found is None else to_numpy(found)
    hints = _hints(kind).items()
    return kind(*(_rebuilt(part, arrays, f"{path}.{name}") for name, part in hints))  # type: ignore[operator]


def _packed_cells(value: tuple[Any, ...]) -> list[Cell]:
    return [f if isinstance(f, int) else pack(_flattened(f, "")) for f in value]


def _unpacked[Value](kind: Callable[..., Value], row: pa.RecordBatch) -> Value:
    cells = zip(_hints(kind).values(), (column[0] for column in row.columns), strict=True)
    return kind(
        *(c.as_py() if f is int else _rebuilt(f, unpack(c.as_buffer()), "") for f, c in cells)
    )


def packed_table[Value: tuple[Any, ...]](kind: type[Value]) -> Table[Value]:
    """For a named tuple whose first field is its key. Each field is a column of its own, and holds
    a number, an array, or a dataclass of arrays."""
    types = {n: pa.int64() if f is int else pa.binary() for n, f in _hints(kind).items()}
    value = partial(_unpacked, kind)
    return Table(pa.schema(types), _packed_cells, value, next(iter(types)), is_scratch=True)

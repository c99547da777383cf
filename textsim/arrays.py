"""Moving flat arrays between NumPy, Arrow and bytes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

type Array = npt.NDArray[Any]


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans_of(starts: Array, lengths: Array) -> Array:
    """The positions of all the spans, one span after another."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def aligned_zeros(shape: int | tuple[int, int], kind: type) -> Array:
    """Starts on a line of the cache, where NumPy's own would make each wide load touch two."""
    size = int(np.prod(shape)) * np.dtype(kind).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(kind).reshape(shape)


def read_only(array: Array) -> Array:
    """Numba compiles anew for a writable array, so inputs are always passed read-only."""
    view = array.view()
    view.flags.writeable = False
    return view


def string_buffers(strings: pa.Array) -> tuple[Array, Array]:
    """The UTF-8 bytes of Arrow strings without nulls, and each string's offset in them."""
    strings = strings.cast(pa.large_string())
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(strings) + 1, strings.offset * 8)
    text = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return read_only(text), read_only(offsets - offsets[0])


def strings_from(text: Array | bytes | pa.Buffer, offsets: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


# `pa.array` and `to_numpy` import pandas, which takes longer than all of `textsim compare`'s work.
def strings_of(strings: Iterable[str]) -> pa.Array:
    encoded = [string.encode(errors="replace") for string in strings]
    return strings_from(b"".join(encoded), offsets_of(np.array([len(e) for e in encoded], int)))


def strings_or_nulls(values: Sequence[str | None]) -> pa.Array:
    strings = strings_of(value or "" for value in values)
    return with_nulls(strings, np.array([v is None for v in values])) if None in values else strings


def with_nulls(values: pa.Array, is_null: Array) -> pa.Array:
    return pc.if_else(to_arrow(is_null), pa.nulls(1, values.type)[0], values)


def one_list(values: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(to_arrow(np.array([0, len(values)])), values)


def to_arrow(numbers: Array) -> pa.Array:
    if numbers.dtype == np.bool_:
        return to_arrow(numbers.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numpy(numbers: pa.Array) -> Array:
    if pa.types.is_boolean(numbers.type):
        return to_numpy(numbers.cast(pa.uint8())).view(np.bool_)
    return read_only(np.asarray(numbers.to_tensor()))


def is_among(values: pa.Array, others: pa.Array) -> Array:
    return to_numpy(pc.is_in(values, others.cast(values.type)))


def places_in(values: pa.Array, others: pa.Array) -> pa.Array:
    """Each value's place among the others, or null."""
    return pc.index_in(values, others.cast(values.type))


def narrowed(numbers: Array) -> Array:
    """Non-negative integers in the smallest type that holds them. Fractions stay."""
    if numbers.dtype.kind == "f":
        return numbers
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def places_by_bucket(hashes: Array, buckets: int) -> Iterator[tuple[int, Array]]:
    """Each bucket that some hashes fall in, with their places."""
    bucket_of = narrowed(hashes % buckets)
    ends = np.cumsum(np.bincount(bucket_of, minlength=buckets))
    parts = np.split(narrowed(np.argsort(bucket_of, kind="stable")), ends[:-1])
    return ((bucket, places) for bucket, places in enumerate(parts) if len(places))


def pack(columns: Mapping[str, Array | pa.Array], codec: str | None = None) -> pa.Buffer:
    """Named arrays of any lengths as one Arrow IPC stream, which is stored as one value."""
    lists = {
        name: one_list(to_arrow(column) if isinstance(column, np.ndarray) else column)
        for name, column in columns.items()
    }
    batch = pa.RecordBatch.from_arrays(list(lists.values()), list(lists))
    options = pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def unpack(packed: bytes | pa.Buffer, only: str | None = None) -> dict[str, pa.Array]:
    fields = [pa.ipc.open_stream(packed).schema.get_field_index(only)] if only else None
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
    batch = pa.ipc.open_stream(packed, options=options).read_next_batch()
    return {name: batch[name].values for name in batch.schema.names}

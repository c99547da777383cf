"""Lists of documents without their text, and the hashes that tell them apart."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh64_intdigest

from textsim.arrays import Array, string_buffers, to_arrow, to_numpy
from textsim.errors import InputError
from textsim.text.interning import wide_hashes

_DIGEST_SEED = 42  # Stored digests depend on it.
_MIX = np.uint64(0x9E3779B97F4A7C15)
_WIDER = {"uint8": pa.int16(), "uint16": pa.int32(), "uint32": pa.int64()}
_WIDER |= {"uint64": pa.decimal128(20), "halffloat": pa.float32(), "date64[ms]": pa.date32()}


@dataclass(frozen=True)
class Documents:
    ids: pa.Array
    titles: pa.Array
    words: pa.Array  # null for a document that an update has read, but had no need to count
    digests: pa.Array  # of the title and the text

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Array) -> Documents:
        return Documents(*(column.take(to_arrow(rows)) for column in vars(self).values()))

    @classmethod
    def concatenate(cls, parts: Sequence[Documents]) -> Documents:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(pa.concat_arrays(list(column)) for column in columns))


def _hashes(strings: pa.Array, seeds: Array) -> Array:
    """A null is hashed as the empty string."""
    text, offsets = string_buffers(strings)
    bounds = offsets.tolist()
    parts = map(memoryview(text).__getitem__, map(slice, bounds[:-1], bounds[1:], strict=True))
    hashes = map(xxh64_intdigest, parts, seeds.tolist(), strict=True)
    return np.fromiter(hashes, np.uint64, len(strings))


def digests_of(titles: pa.Array, texts: pa.Array) -> pa.Array:
    of_titles = _hashes(titles, np.full(len(titles), _DIGEST_SEED))
    return to_arrow(_hashes(texts, of_titles).view(np.int64))


def id_hashes(ids: pa.Array) -> Array:
    if pa.types.is_integer(ids.type):
        mixed = to_numpy(ids).astype(np.uint64) * _MIX
    else:
        mixed = wide_hashes(ids_as(ids, pa.large_binary()).view(pa.large_string()))
    return mixed ^ mixed >> np.uint64(32)


def fingerprints_of(ids: pa.Array, digests: pa.Array) -> Array:
    """Equal only for the same content under the same id."""
    return id_hashes(ids) ^ to_numpy(digests).view(np.uint64)


def id_type_of(kind: pa.DataType) -> pa.DataType:
    """The nearest that both engines have."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    if pa.types.is_decimal(kind) and kind.precision <= 38:
        return pa.decimal128(kind.precision, kind.scale)
    if "binary" in str(kind) or "uuid" in str(kind):
        return pa.binary()
    is_kept = pa.types.is_primitive(kind) and not pa.types.is_time(kind) and kind != pa.null()
    return _WIDER.get(str(kind), kind if is_kept else pa.string())


def comparable_type(old: pa.DataType, new: pa.DataType) -> pa.DataType:
    """Ids whose type has changed between two runs are compared as they are spelled."""
    if old == new or (pa.types.is_integer(old) and pa.types.is_integer(new)):
        return new if old == new else pa.int64()
    return pa.binary() if pa.binary() in (old, new) else pa.string()


def ids_as(ids: pa.Array, kind: pa.DataType) -> pa.Array:
    is_spelled_first = "binary" in str(kind) and "binary" not in str(ids.type)
    return (ids.cast(pa.large_string()) if is_spelled_first else ids).cast(kind)


def same_ids_as(ids: pa.Array, kind: pa.DataType) -> pa.Array:
    """Only a delta's ids can fail to fit, since they take the type that the store has."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        converted = ids_as(ids, kind)
        is_parsed = pa.types.is_integer(kind) and "string" in str(ids.type)
        if not is_parsed or converted.cast(ids.type).equals(ids):  # 007 is not 7.
            return converted
    raise InputError(
        f"Some ids of the input are not {kind}, as those of the store are. Mend them, or run once "
        "with the whole corpus as INPUT and without --delta."
    )


def refuse_repeated(sorted_ids: pa.Array, corpus_name: str) -> None:
    later = sorted_ids[1:]
    if len(repeated := later.filter(pc.equal(later, sorted_ids[:-1]))):
        raise InputError(
            f"The id {repeated[0]} is repeated in {corpus_name}. Each document needs an id of its "
            "own: mend the input, or choose another --id-column."
        )

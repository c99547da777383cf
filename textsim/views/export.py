"""CSV for spreadsheets."""

import codecs
import io
import mmap
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from textsim.arrays import strings_of, to_arrow, to_numpy
from textsim.errors import UsageError
from textsim.escapes import escaped
from textsim.model.cells import as_text
from textsim.results import reading
from textsim.views.changes import changes_at, moved_pairs
from textsim.views.ids import labels_of, readable_ids
from textsim.views.output import Output
from textsim.views.result import Result

SPREADSHEET_ROWS = 1_048_576
MOST_MATRIX_DOCUMENTS = 5_000
_ROWS_PER_WRITE = 1 << 17
# What a spreadsheet would run as a formula.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_TEXT, _SCORE = rb'(?:"[^"]*+")++', rb"[012](?:\.\d++)?+|\d(?:\.\d++)?+e-\d++"
_PAIRS_HEADER = re.compile(
    rb'\xef\xbb\xbf("id_a","title_a",(?:%b,)*?"id_b","title_b",(?:%b,)*?'
    rb'"(?:similarity|distance)"(?:,"rank")?)\n' % (_TEXT, _TEXT)
)
_CHANGES = rb'"change","id_a","title_a","id_b","title_b","old","new"'
_MATRIX = re.compile(
    rb'\xef\xbb\xbf"document"((?:,%b)*+)\n(?:%b(?:,(?:(?:%b)(?=[,\n]))?)*+\n)*+'
    % (_TEXT, _TEXT, _SCORE)
)


def is_table(content: mmap.mmap, header: bytes, width: int) -> bool:
    """Whether `write_csv` wrote it: a spreadsheet would leave the header without its quotes."""
    cell = rb"(?:%b|[-+:. \dZefalstruni]*+)" % _TEXT  # text, a number, a date or a truth value
    row = b",".join([cell] * width)
    return bool(re.fullmatch(rb"\xef\xbb\xbf%b\n(?:%b\n)*+" % (header, row), content))


def _is_export(has_against: bool, content: mmap.mmap) -> bool:
    """To the last byte, since a spreadsheet or a user's notes make the file the user's own."""
    if header := _PAIRS_HEADER.match(content):
        return is_table(content, re.escape(header[1]), len(re.findall(_TEXT, header[1])))
    if not (matrix := _MATRIX.fullmatch(content)):
        return is_table(content, _CHANGES, 7)
    rows = re.compile(_TEXT).findall(content, matrix.end(1))
    return has_against or rows == re.findall(_TEXT, matrix[1])


def _as_text(column: Any) -> Any:
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    return pc.replace_substring_regex(column, _FORMULA, r"'\1") if is_text else column


def _open(result: Result, output: Output) -> AbstractContextManager[IO[bytes]]:
    return output.open("export", partial(_is_export, result.has_against))


def write_csv(table: pa.Table, file: IO[bytes], is_first: bool = True) -> None:
    """With ids that can be read, and no text that a spreadsheet would run."""
    columns = list(map(_cells, table.columns))
    _write(pa.table(columns, table.column_names), file, is_first)


def _write(table: pa.Table, file: IO[bytes], is_first: bool = True) -> None:
    if is_first:
        file.write(codecs.BOM_UTF8)  # Without it, Excel reads the local code page.
    sink = io.BytesIO() if file.isatty() else file
    csv.write_csv(table, sink, csv.WriteOptions(include_header=is_first))
    if isinstance(sink, io.BytesIO):
        file.write(escaped(sink.getvalue().decode()).encode())


def _pair_tables(result: Result, cuts: dict[str, Any]) -> Iterator[pa.Table]:
    narrowed = result.narrowed(**cuts)
    if narrowed.top_k and not result.settings.top_k:
        raise UsageError(
            f"This result has no ranks for --top-k. Cut it with {narrowed.threshold_flag}."
        )
    files = result.files("pairs")
    yield pa.Table.from_batches([], reading.schema_of(files))
    for table in reading.row_groups(files):
        yield result.passing(table, narrowed)


def _placed(tables: Iterator[pa.Table], ids: list[Any]) -> Iterator[pa.Table]:
    """With places among the ids for ids. Each search builds a table, so they are few and large."""
    waiting, rows = list[pa.Table](), 0
    for table in chain(tables, [None]):
        if table is not None:
            waiting, rows = [*waiting, table], rows + len(table)
        if waiting and (table is None or rows > max(map(len, ids))):
            pairs = pa.concat_tables(waiting, promote_options="default")
            places = [pc.index_in(pairs[side], ids[side]) for side in (0, 1)]
            yield pa.table([*places, *pairs.columns[2:]], pairs.column_names)
            waiting, rows = [], 0


def _with_unmatched(tables: Iterator[pa.Table], documents: int) -> Iterator[pa.Table]:
    is_matched = np.zeros(documents, np.bool_)
    for pairs in tables:
        for places in pairs[0].chunks:
            is_matched[to_numpy(places)] = True
        yield pairs
    unmatched = to_arrow(np.flatnonzero(~is_matched))
    blanks = (pa.nulls(len(unmatched), kind) for kind in pairs.schema.types[1:])
    yield pa.table([unmatched, *blanks], pairs.column_names)


def _cells(column: Any) -> Any:
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        column = as_text(column.to_pylist())
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return _as_text(readable_ids(column))


def export_pairs(result: Result, output: Output, **cuts: Any) -> int:
    """Return the number of rows."""
    rows = 0
    with _open(result, output) as file:
        documents = [result.read("documents", side).drop_columns("words") for side in (0, 1)]
        cells = [list(map(_cells, side.columns)) for side in documents]
        names = [
            f"{name}_{end}" for s, end in enumerate("ab") for name in documents[s].column_names
        ]
        tables = _placed(_pair_tables(result, cuts), [side["id"] for side in documents])
        if result.has_against and result.settings.top_k:  # A table's rows with their best matches.
            tables = _with_unmatched(tables, len(documents[0]))
        parts = (
            t[at:][:_ROWS_PER_WRITE]
            for t in tables
            for at in range(0, len(t) or 1, _ROWS_PER_WRITE)
        )
        for number, pairs in enumerate(parts):
            columns = [column.take(pairs[side]) for side in (0, 1) for column in cells[side]]
            header = _as_text(strings_of([*names, *pairs.column_names[2:]])).to_pylist()
            _write(pa.table([*columns, *pairs.columns[2:]], header), file, is_first=number == 0)
            rows += len(pairs)
    return rows


def export_changes(result: Result, output: Output, **cuts: Any) -> dict[str, int]:
    """Return the number of pairs by change."""
    if (cut := result.narrowed(**cuts)).top_k:
        raise UsageError(f"--changes has no ranks for --top-k. Cut it with {cut.threshold_flag}.")
    with _open(result, output) as file:
        changes = changes_at(moved_pairs(result), cut)
        for number, (kind, pairs) in enumerate(changes.items()):
            write_csv(pairs.add_column(0, "change", pa.repeat(kind, len(pairs))), file, number == 0)
    return {kind: len(pairs) for kind, pairs in changes.items()}


def export_matrix(result: Result, output: Output, **cuts: Any) -> int:
    with _open(result, output) as file:
        _write(matrix := _matrix(result, cuts), file)
    return len(matrix)


def _matrix(result: Result, cuts: dict[str, Any]) -> pa.Table:
    """A pair that a cut may have removed is an empty cell, never 0."""
    sizes = [side.kept for side in result.manifest.sides]
    if max(sizes) > MOST_MATRIX_DOCUMENTS:
        raise UsageError(
            f"--matrix takes up to {MOST_MATRIX_DOCUMENTS:,} documents, and this result has "
            f"{max(sizes):,}. Without it, export writes one row for each pair."
        )
    settings = result.settings
    documents = [result.read("documents", side).sort_by("id") for side in (0, 1)]
    is_cut = any(
        cut is not None
        for cut in (settings.top_k, settings.threshold, settings.within, *cuts.values())
    )
    farthest = settings.scoring.farthest
    matrix = np.full((len(documents[0]), len(documents[1])), np.nan if is_cut else farthest)
    if not result.has_against:
        has_words = np.flatnonzero(documents[0]["words"].to_numpy())
        matrix[has_words, has_words] = 0.0 if settings.is_distance else 1.0
    for pairs in _pair_tables(result, cuts):
        rows, columns = (
            pc.index_in(pairs[f"id_{end}"], side["id"]).to_numpy()
            for end, side in zip("ab", documents, strict=True)
        )
        matrix[rows, columns] = pairs[settings.score_column].to_numpy()
        if not result.repeats_pairs and not result.has_against:
            matrix[columns, rows] = matrix[rows, columns]
    labels = [_as_text(labels_of(side)) for side in documents]
    cells = [pa.array(column, from_pandas=True) for column in matrix.T]
    return pa.table([labels[0], *cells], ["document", *labels[1].to_pylist()])

"""Steps that bring the input's own columns into a result."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from textsim import plan
from textsim.engines.base import Engine
from textsim.engines.steps import Output, Read
from textsim.errors import InputError
from textsim.jobs.buckets import By, meeting
from textsim.jobs.corpora import Side, read
from textsim.model.cells import beside, common_schema
from textsim.model.pairs import DocumentRows
from textsim.results import reading
from textsim.settings import EVERY_COLUMN, Settings
from textsim.sources.corpus import Corpus, Readable
from textsim.stages import input_rows
from textsim.stages.input_rows import INPUT_ROWS, InputRows, RowsNote, table_of
from textsim.storage import Location

type Rows = Output[InputRows, RowsNote]

BYTES_PER_TASK = 32 << 20


def read_rows(
    engine: Engine, side: Side, corpus: Readable, wanted: Sequence[str]
) -> tuple[Rows, pa.Schema]:
    """With the columns that they have, in types that this engine can write."""
    if isinstance(corpus, Corpus) and not corpus.sources:  # A delta that only deletes.
        return Output(INPUT_ROWS, []), pa.schema([])
    work = Read(partial(input_rows.stored, corpus.id_type, wanted), corpus)
    rows = read(engine, side.step("rows", "Reading columns"), work, INPUT_ROWS)
    side.corpus.check_unchanged()
    schemas = dict.fromkeys(note.schema for note in sorted(rows.notes))
    schema = common_schema(pa.ipc.read_schema(pa.py_buffer(own)) for own in schemas)
    return rows, pa.schema((field.name, engine.writable(field.type)) for field in schema)


def _widened(
    engine: Engine,
    side: Side,
    documents: Output[DocumentRows, int],
    settings: Settings,
    earlier: Sequence[Location],
) -> tuple[Output[Any, int], list[str]]:
    """With the names of the wanted columns that the input has."""
    rows, found = read_rows(engine, side, side.corpus, settings.keep_column or ())
    own, names = documents.table.schema, settings.of_side(side.number)
    roles = {"id": names.id_column, "title": names.title_column}
    is_listed = [name for name in roles if (roles[name] or name).lower() == name]
    schema = pa.schema(beside([f for f in found if f.name.lower() not in is_listed], own.names))
    inputs: list[tuple[Output[Any], Callable[[Any], Any]]] = []
    if earlier:
        old = Output(table_of(reading.schema_of(earlier)), earlier)
        schema = common_schema([pa.schema([*old.table.schema][3:]), schema])
        inputs = [(old, partial(input_rows.of_earlier, old.table.schema.names, schema))]
    inputs.insert(0, (rows, partial(input_rows.with_ids, own.names, schema)))
    kept = (By("id", source, make, table_of([own[0], *schema])) for source, make in inputs)
    size = sum(note.size for note in rows.notes)
    count = max(plan.document_buckets(side.documents), size // BYTES_PER_TASK + 1)
    work = meeting(input_rows.widened, count, By("id", documents), *kept)
    step = side.step("kept_columns", "Listing documents")
    return engine.run(step, work, table_of([*own, *schema])), found.names


def with_kept_columns(
    engine: Engine,
    sides: Sequence[Side],
    listed: Sequence[Output[DocumentRows, int]],
    settings: Settings,
    earlier: Sequence[Location] = (),
) -> list[Output[Any, int]]:
    """Each side's `documents/`. After a delta, the `earlier` one has the unchanged documents."""
    if not (wanted := settings.keep_column):
        return list(listed)
    calls = [
        partial(_widened, engine, side, documents, settings, () if side.number else earlier)
        for side, documents in zip(sides, listed, strict=True)
    ]
    wide, names = zip(*engine.together(*calls), strict=True)
    if not earlier and (missing := set(wanted).difference([EVERY_COLUMN], *names)):
        raise InputError(f"No input has the column {missing.pop()!r}. Check --keep-column.")
    return list(wide)

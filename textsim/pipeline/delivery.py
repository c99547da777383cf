"""How the files that tasks encode reach a step's folder.

On a disk, a task writes its own. Elsewhere Spark's text writer stores each as one "line", with its
usual commit. Either way only the files that successful tasks report are used.
"""

import json
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pyspark import TaskContext
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructType

from textsim import frames
from textsim.arrays import strings_from
from textsim.errors import UsageError
from textsim.pipeline.arrow_parquet import EncodedFile, Encoder, Tables
from textsim.storage import Entry, Location, are_on_disk

_MAGIC = "PAR1"  # Ends every Parquet file, so it serves as the line's ending.


class Written(NamedTuple):
    """One table, as files in a step's folder."""

    facts: dict[str, Any]
    schema: dict[str, Any]
    names: list[str]
    size: int


class _Receipt(NamedTuple):
    table: str
    size: int
    facts: dict[str, int]
    name: str


def parts_in(folder: Location) -> list[Entry]:
    """What Spark has written."""
    return [e for e in folder.children() if e.location.name.startswith("part-") and e.size]


def _place_of(name: str) -> tuple[int, ...]:
    """A file's partition, and its number among that partition's."""
    return tuple(map(int, re.findall(r"^part-(\d+)-.*c(\d+)\.", name)[0]))


def _receipt(file: EncodedFile, number: int) -> _Receipt:
    context = TaskContext.get()
    partition = context.partitionId() if context else 0
    name = f"part-{partition:05}-{uuid.uuid4().hex}-c{number:03}.parquet"
    return _Receipt(file.table, len(file.content), file.facts, name)


def _save(encoder: Encoder, folder: Path, batches: frames.Batches) -> Iterator[dict[str, Any]]:
    for number, file in enumerate(encoder.files(batches)):
        receipt = _receipt(file, number)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / receipt.name).write_bytes(file.content)
        yield {"receipt": [json.dumps(receipt)]}


def _as_lines(encoder: Encoder, batches: frames.Batches) -> Iterator[dict[str, Any]]:
    for number, file in enumerate(encoder.files(batches)):
        line = strings_from(file.content, np.array([0, len(file.content) - len(_MAGIC)]))
        yield {"line": line, "receipt": [json.dumps(_receipt(file, number))]}


def _by_tasks(source: DataFrame, encoder: Encoder, folder: Location) -> list[_Receipt]:
    task = partial(_save, encoder, Path(folder.path))
    rows = frames.map_batches(source, task, frames.schema_of(receipt=StringType())).collect()
    return [_Receipt(*json.loads(row[0])) for row in rows]


def _by_spark(source: DataFrame, encoder: Encoder, folder: Location) -> list[_Receipt]:
    schema, seen = frames.schema_of(line=StringType(), receipt=StringType()), Observation()
    files = frames.map_batches(source, partial(_as_lines, encoder), schema)
    lines = files.observe(seen, F.to_json(F.collect_list("receipt")).alias("all")).select("line")
    lines.write.option("maxRecordsPerFile", 1).text(folder.uri, "none", _MAGIC)
    receipts = [_Receipt(*json.loads(receipt)) for receipt in json.loads(seen.get["all"])]
    names = {_place_of(part.location.name): part.location.name for part in parts_in(folder)}
    by_place = {_place_of(receipt.name): receipt for receipt in receipts}
    return [by_place[place]._replace(name=names.get(place, "")) for place in sorted(by_place)]


def deliver(rows: Tables, folder: Location) -> dict[str, Written]:
    """A table without rows gets one file, which holds its schema."""
    encoder = Encoder(rows)
    write = _by_tasks if are_on_disk([folder]) else _by_spark
    receipts = write(rows.source, encoder, folder)
    for table in rows.tables.keys() - {receipt.table for receipt in receipts}:
        receipts.append(_receipt(file := encoder.empty_file(table), 0))
        (folder / receipts[-1].name).write(bytes(file.content))
    sizes = {entry.location.name: entry.size for entry in folder.children()}
    if any(sizes.get(receipt.name) != receipt.size for receipt in receipts):
        raise UsageError(
            f"{folder} lacks what the tasks wrote there. "
            "Pass a --work-dir that the driver and every executor share."
        )
    return {
        name: _total(table.schema, [receipt for receipt in receipts if receipt.table == name])
        for name, table in rows.tables.items()
    }


def _total(schema: StructType, receipts: list[_Receipt]) -> Written:
    facts: Counter[str] = Counter()
    for receipt in receipts:
        facts.update(receipt.facts)
    names, size = [r.name for r in receipts], sum(r.size for r in receipts)
    return Written(dict(facts), schema.jsonValue(), names, size)

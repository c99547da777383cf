"""Find a document by the id or title that someone typed."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import fuzz, process, utils

from textsim.errors import UsageError
from textsim.results.reading import row_groups
from textsim.storage import Location

_SUGGESTIONS = 5


def _loose(titles: Any) -> Any:
    return pc.utf8_trim_whitespace(pc.utf8_lower(pc.replace_substring(titles, "_", " ")))


def _suggest(files: Sequence[Location], name: str) -> list[str]:
    close = []
    for table in row_groups(files, ["id", "title"]):
        labels = pc.coalesce(table["title"], table["id"].cast(pa.string())).to_pylist()
        for scorer, least in (fuzz.ratio, 60), (fuzz.token_set_ratio, 100):
            found = process.extract(
                name, labels, scorer=scorer, processor=utils.default_process, score_cutoff=least
            )
            close += [(-fuzz.ratio(name.lower(), label.lower()), label) for label, _, _ in found]
    return list(dict.fromkeys(label for _, label in sorted(close)))[:_SUGGESTIONS]


def find_document(files: Sequence[Location], document: object) -> dict[str, Any]:
    """An id wins over a title, and an exact title over one in other letter case."""
    name = str(document)
    if isinstance(document, datetime):  # Spelled as Arrow spells the stored ids, which are in UTC.
        name = pa.scalar(document.astimezone(UTC)).cast(pa.string()).as_py()
    by_title: list[dict[str, Any]] = []
    for table in row_groups(files):
        if found := table.filter(pc.equal(table["id"].cast(pa.string()), name)).to_pylist():
            return found[0]
        by_title += table.filter(pc.equal(_loose(table["title"]), _loose(name))).to_pylist()
    matches = [row for row in by_title if row["title"] == name] or by_title
    if len(matches) > 1:
        ids = ", ".join(str(row["id"]) for row in matches[:10])
        raise UsageError(f"{len(matches)} documents have the title {name!r}. Give an id: {ids}.")
    if not matches:
        hint = f" Did you mean: {'; '.join(close)}?" if (close := _suggest(files, name)) else ""
        raise UsageError(f"No document has the id or title {name!r}.{hint}")
    return matches[0]

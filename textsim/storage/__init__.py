"""Files on the local disk, behind Spark's Hadoop layer, or behind pyarrow.fs."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from textsim.storage.base import Entry, Location
from textsim.storage.local import LocalLocation

__all__ = ["Entry", "Locate", "Location", "are_on_disk", "locate"]

Locate = Callable[[str], Location]


def are_on_disk(locations: Iterable[Location]) -> bool:
    """If so, a task can read and write them itself."""
    return all(isinstance(location, LocalLocation) for location in locations)


def locate(uri: str | os.PathLike[str], hadoop: Callable[[], Any] | None = None) -> Location:
    """`hadoop` gives a classic Spark session, and is called only if the URI needs one."""
    uri = os.fspath(uri)
    if uri.startswith("file:"):
        return LocalLocation(os.path.abspath(re.sub(r"^file:(//(localhost)?(?=/))?", "", uri)))
    has_scheme = re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", uri)
    if not has_scheme and hadoop is None:
        return LocalLocation(os.path.abspath(os.path.expanduser(uri)))
    if hadoop is None:
        from textsim.storage.arrow import ArrowLocation

        return ArrowLocation.of(uri)
    from textsim.storage.hadoop import HadoopLocation, is_local_by_default

    if not has_scheme and is_local_by_default(hadoop()):
        return locate(uri)
    return HadoopLocation.of(uri, hadoop())

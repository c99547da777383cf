"""The local disk."""

import os
import shutil
import stat
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from textsim.storage.base import Entry, Location


def _flush(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flush_ahead(files: Sequence[Location]) -> None:
    """A commit must wait for the disk, which can do its part while the next steps run."""

    def flush_all() -> None:
        with suppress(OSError):  # The commit meets the error again, if it needs the file.
            for file in files:
                if isinstance(file, LocalLocation):
                    _flush(file.path)

    threading.Thread(target=flush_all, daemon=True).start()


class LocalLocation(Location):
    @property
    def uri(self) -> str:
        return "file://" + self.path

    def real_path(self) -> str:
        return os.path.realpath(self.path)

    def entry(self) -> Entry | None:
        try:
            status = os.stat(self.path)
        except FileNotFoundError, NotADirectoryError:
            return None
        # A program can set a file's time of modification back, but not its time of change.
        version = f"{status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
        return Entry(self, stat.S_ISDIR(status.st_mode), status.st_size, version)

    def children(self) -> list[Entry]:
        try:
            locations = [self / name for name in os.listdir(self.path)]
        except FileNotFoundError, NotADirectoryError:
            return []
        # A dangling link is listed, so that reading it fails by name.
        return [location.entry() or Entry(location, False, 0) for location in locations]

    def open(self) -> IO[bytes]:
        return open(self.path, "rb")

    def write(self, content: bytes) -> None:
        os.makedirs(self.parent.path, exist_ok=True)
        partial = self.parent / f".{self.name}.partial"  # A rerun writes over a killed run's.
        try:
            with open(partial.path, "wb") as file:
                file.write(content)
            partial.move_to(self)
        finally:
            partial.delete()

    def delete(self) -> None:
        if os.path.isdir(self.path) and not os.path.islink(self.path):
            shutil.rmtree(self.path)
        else:
            with suppress(FileNotFoundError):
                os.unlink(self.path)

    def delete_if_empty(self) -> None:
        with suppress(OSError):
            os.rmdir(self.path)

    def move_to(self, target: Location) -> None:
        if not isinstance(target, LocalLocation):
            super().move_to(target)
            return
        os.makedirs(target.parent.path, exist_ok=True)
        _flush(self.path)  # After a power cut, run.json must not outlive the data.
        shutil.move(self.path, target.path)

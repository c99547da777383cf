"""The engines' interface, and what they share: each finished step is kept for a rerun."""

import time
import uuid
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa

from textsim.engines.steps import Output, Step, Work
from textsim.model.tables import Table
from textsim.storage import Location, concurrently, locate


class Progress:
    """How a job tells what it is doing. The Python functions use this silent base."""

    def show(self, step: Step, share: float) -> None:
        pass

    def say(self, message: str) -> None:
        pass

    def close(self) -> None:
        pass


class _Finished[Note](msgspec.Struct):
    files: list[str]  # below the folder of steps
    notes: list[Note]


class Engine(ABC):
    name: str
    codec: str  # of term counts

    def __init__(self, progress: Progress) -> None:
        self.progress, self.started = progress, time.monotonic()
        self.seconds: dict[str, float] = defaultdict(float)  # by stage
        self.resumed: list[str] = []
        self.attempt = ""  # A job that starts over gives its new steps other names.
        self.folder: Location | None = None  # of steps
        self.before_keeping: Callable[[], None] = lambda: None
        self.for_publishing: Callable[[Sequence[Location]], None] = lambda _: None

    def locate(self, uri: str) -> Location:
        return locate(uri)

    def start(self) -> None:  # noqa: B027
        """Before the run's first thread starts. Whatever is slow to start may wait until needed."""

    def halt(self) -> None:  # noqa: B027
        """After a failure: no task goes on writing."""

    def stop(self) -> None:
        self.halt()

    def writable(self, kind: pa.DataType) -> pa.DataType:
        """The nearest type that this engine's Parquet has."""
        return kind

    @abstractmethod
    def cores_now(self) -> int: ...

    @abstractmethod
    def collect[Value](self, output: Output[Value]) -> Iterator[Value]:
        """Bring a small output to the driver."""

    @abstractmethod
    def _execute[Value, Note](
        self, step: Step, work: Work, table: Table[Value, Note], folder: Location | None
    ) -> Output[Value, Note]:
        """With at least one part."""

    def _check_resumed(self, output: Output[Any]) -> None:  # noqa: B027
        """For files that are not checked as they are read."""

    def _once[Kept](self, name: str, kind: Any, make: Callable[[], Kept]) -> tuple[Kept, bool]:
        """What an earlier try at this run made under the name, if any; and whether that is so."""
        if self.folder is None:
            return make(), False
        marker = self.folder / f"{self.attempt}{name}.json"
        with suppress(FileNotFoundError):
            return msgspec.json.decode(marker.read(), type=kind), True
        made = make()
        self.before_keeping()
        marker.write(msgspec.json.encode(made))
        return made, False

    def cores_for(self, decision: str) -> int:
        """A cluster may grow during a run, but a rerun must decide as the first try did."""
        return self._once(f"cores-{decision}", int, self.cores_now)[0]

    def run[Value, Note](
        self, step: Step, work: Work, table: Table[Value, Note]
    ) -> Output[Value, Note]:
        started = time.monotonic()
        self.seconds.setdefault("Starting", started - self.started)
        self.progress.show(step, 0.0)
        if (steps := self.folder) is None:
            output = self._execute(step, work, table, None)
        else:

            def execute() -> _Finished[Note]:
                # A killed run's tasks may linger for a moment, so no folder is written twice.
                (folder := steps / f"{self.attempt}{step.name}").delete()
                made = self._execute(step, work, table, folder / uuid.uuid4().hex[:8])
                return _Finished([steps.relative(file) for file in made.parts], list(made.notes))

            done, is_resumed = self._once(step.name, _Finished[table.note_type or Any], execute)  # type: ignore[misc]
            output = Output(table, [steps / name for name in done.files], done.notes)
            if is_resumed:
                self.resumed.append(step.name)
                self._check_resumed(output)
            if not table.is_scratch:
                self.for_publishing(output.parts)
        self.progress.show(step, 1.0)
        self.seconds[step.label] += time.monotonic() - started
        return output

    def together(self, *calls: Callable[[], Any]) -> list[Any]:
        """Calls whose steps may overlap, to fill idle cores."""
        return [call() for call in calls]

    def discard(self, output: Output[Any]) -> None:
        """All that some steps have made."""
        if self.folder:
            concurrently(lambda folder: folder.delete(), {file.parent for file in output.parts})

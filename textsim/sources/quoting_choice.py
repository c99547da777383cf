"""Tell how a CSV or TSV file quotes, by trying each reading where they first disagree."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from textsim.sources.bounded import OverLimitError, Window
from textsim.sources.quoting import Cells, Unquoted, is_blank

_LOOK_AHEAD = ((256 << 10, 1000), (16 << 20, None))  # in bytes, and in rows


class AmbiguousError(Exception):
    """Its arguments are two readings that fit equally and give different documents."""


class _Trial(NamedTuple):
    broken_rows: int
    misfit: tuple[float, bool]  # Faults count first, and oddities break ties.
    digests: list[int]

    def differs(self, other: _Trial) -> bool:
        return any(one != two for one, two in zip(self.digests, other.digests, strict=False))


class Quoting:
    """A reading is ruled out by rows that it breaks. Lesser signs only choose among the rest."""

    def __init__(
        self, readings: list[Unquoted], width: int, used: list[int], fits: Callable[[Cells], bool]
    ) -> None:
        self._possible = self._likely = readings
        self.reading = readings[0]
        self._width, self._used, self._fits = width, used, fits
        self._bytes_tried = 0

    def row(self, window: Window) -> tuple[Cells | None, int]:
        """The window's first row as `reading` has it. The caller then deletes it."""
        if len(self._possible) > 1 and self._bytes_tried <= 0:
            if undisputed := self._undisputed(window):
                return undisputed
            self._choose(window)
        row = self.reading.row(window, 0)
        self._bytes_tried -= row[1]
        return row

    def pass_over(self, size: int) -> None:
        """Rows that all readings agree on, and that the caller has read itself."""
        self._bytes_tried -= size

    def _undisputed(self, window: Window) -> tuple[Cells, int] | None:
        try:
            cells, end = self.reading.row(window, 0)
        except OverLimitError:
            return None
        if cells is None:
            return None
        if window.data.find(b'"', 0, end) < 0:
            return cells, end
        if len(self._likely) == 1:
            is_sure = self._fits(cells) and not self._faults(self.reading, cells)
        else:
            is_sure = (
                type(self._likely[-1]) is not Unquoted
                and window.data.find(b"\\", 0, end) < 0
                and not any(cell.find(b'""', 1) > 0 for cell in cells)
            )
        return (cells, end) if is_sure else None

    def _choose(self, window: Window) -> None:
        for size, rows in _LOOK_AHEAD:
            horizon = size if rows is None else _end_of_rows(self.reading, window, size, rows)
            trials = {reading: self._trial(reading, window, horizon) for reading in self._possible}
            best = min(trial.misfit for trial in trials.values())
            likely = [reading for reading, trial in trials.items() if trial.misfit == best]
            if self.reading not in likely:
                self.reading = likely[0]
            chosen = trials[self.reading]
            rivals = [reading for reading in likely if trials[reading].differs(chosen)]
            # Earlier rows have already spoken against a rival that was not likely.
            rivals = [rival for rival in rivals if rival in self._likely]
            if not rivals:
                self._likely = [each for each in likely if not trials[each].differs(chosen)]
                self._possible = [
                    reading
                    for reading, trial in trials.items()
                    if trial.broken_rows <= chosen.broken_rows
                ]
                self._bytes_tried = horizon
                return
        raise AmbiguousError(self.reading, rivals[0])

    def _faults(self, reading: Unquoted, cells: Cells) -> float:
        return sum(reading.faults(cell, self._width) for cell in cells if b'"' in cell)

    def _trial(self, reading: Unquoted, window: Window, horizon: int) -> _Trial:
        broken_rows, faults, is_odd, digests = 0, 0.0, False, []
        for cells in _rows_ahead(reading, window, horizon):
            if cells is not None and is_blank(cells):
                continue
            if cells is None or not self._fits(cells):
                broken_rows += 1
                digests.append(0)
                continue
            faults += self._faults(reading, cells)
            is_odd = is_odd or len(cells) < self._width or any(map(reading.is_odd, cells))
            # Quotes around a whole cell are in no term, whether they are text or not.
            texts = (reading.text(cells[at], "replace").strip('"') for at in self._used)
            digests.append(hash(tuple(texts)))
        return _Trial(broken_rows, (broken_rows + faults, is_odd), digests)


def _end_of_rows(reading: Unquoted, window: Window, horizon: int, rows: int) -> int:
    """Or the horizon, if that comes first."""
    end = 0
    with suppress(OverLimitError):
        while rows and end < horizon and window.fill(end + 1):
            end, rows = reading.row(window, end)[1], rows - 1
    return horizon if rows else min(end, horizon)


def _rows_ahead(reading: Unquoted, window: Window, horizon: int) -> Iterator[Cells | None]:
    start = 0
    try:
        while start < horizon and window.fill(start + 1):
            cells, start = reading.row(window, start)
            yield cells
    except OverLimitError:
        yield None

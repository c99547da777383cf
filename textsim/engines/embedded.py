"""The embedded engine: tasks are calls in this machine's processes, and outputs are local files."""

import ctypes
import multiprocessing
import os
import signal
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from functools import partial
from itertools import islice
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any

from textsim import plan
from textsim.engines import part_files
from textsim.engines.base import Engine, Progress
from textsim.engines.machine import GIB, local_cores
from textsim.engines.steps import Exchange, Map, Output, Read, Routed, Step, Work, encoded, in_order
from textsim.errors import WORKER_DIED, DamagedFile, UsageError
from textsim.model.tables import Table
from textsim.results.reading import RowGroup
from textsim.sources.corpus import Corpus
from textsim.sources.source import read_splits
from textsim.storage import Location
from textsim.threads import task_cores

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h

type _Input = Callable[[], Iterable[Any]]  # called in the task


def _run_task(
    stage: Callable[..., Any],
    table: Table[Any],
    at: Location,
    cores: int,
    task: int,
    inputs: Sequence[_Input],
) -> tuple[list[Location], list[Any]]:
    task_cores.set(cores)
    notes: list[Any] = []
    batches = encoded(table, stage(task, *(read() for read in inputs)), notes)
    return part_files.write(table, batches, at, task), notes


def _values(table: Table[Any], groups: Sequence[RowGroup]) -> Iterator[Any]:
    return table.decode(part_files.read(table, groups))


def _routed_values(table: Table[Any], groups: Sequence[RowGroup], keys: set[int]) -> Iterator[Any]:
    batches = part_files.read(table, groups)
    rows = (batch[row : row + 1] for batch in batches for row in range(len(batch)))
    return in_order(table, (row for row in rows if row[table.key][0].as_py() in keys))


def _keep_freed_memory() -> None:
    """glibc would return each large array's memory, and then fault it in again for the next."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_M_MMAP_MAX, 0)
        set_option(_M_TRIM_THRESHOLD, GIB)


def _begin_worker() -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    _keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    threading.Thread(target=end_with_parent, daemon=True).start()


class EmbeddedEngine(Engine):
    name = "embedded"
    codec = "lz4"  # It unpacks six times as fast as zstd, for 30% more bytes.

    def __init__(self, progress: Progress, pool: Executor | None = None) -> None:
        super().__init__(progress)
        self._cores = local_cores()
        # A forked worker has the modules already, which take as long to load as a small job.
        fork = multiprocessing.get_context("fork")
        self._pool = pool or ProcessPoolExecutor(self._cores, fork, _begin_worker)
        self._workers: set[BaseProcess] = set()

    def start(self) -> None:
        others = set(multiprocessing.active_children())
        self._pool.submit(int)  # The first call forks every worker.
        self._workers = set(multiprocessing.active_children()) - others

    def halt(self) -> None:
        for worker in self._workers:
            worker.kill()
        self._pool.shutdown(cancel_futures=True)

    def together(self, *calls: Callable[[], Any]) -> list[Any]:
        if len(calls) == 1:
            return [calls[0]()]
        with ThreadPoolExecutor(len(calls)) as threads:
            try:
                return [future.result() for future in list(map(threads.submit, calls))]
            except BaseException as error:
                if not isinstance(error, DamagedFile):  # The job may go on without that file.
                    self.halt()  # Else the others would run to their ends.
                raise

    def cores_now(self) -> int:
        return self._cores

    def collect[Value](self, output: Output[Value]) -> Iterator[Value]:
        groups = part_files.sized_groups(output.table, output.parts)
        return _values(output.table, [group for group, _ in groups])

    def _check_resumed(self, output: Output[Any]) -> None:
        part_files.check_whole(output.table, output.parts)

    def _exchanged(self, step: Step, work: Exchange, folder: Location) -> dict[int, list[_Input]]:
        inputs: dict[int, list[_Input]] = defaultdict(list)
        receivers: set[int] = set()
        for number, given in enumerate(work.inputs):
            if not isinstance(given, Routed):
                part = step._replace(end=step.start)
                dealt = self._execute(part, *given, folder / "dealt" / str(number))
                given = Routed(dealt)
            table, keys = given.source.table, defaultdict(set)
            groups = part_files.groups_by_key(table, given.source.parts)
            for key in groups:
                for task in [key] if given.routes is None else given.routes.get(key, ()):
                    keys[task].add(key)
            receivers |= keys.keys()
            for task in range(work.tasks):
                own = list(dict.fromkeys(g for key in sorted(keys[task]) for g in groups[key]))
                inputs[task].append(partial(_routed_values, table, own, keys[task]))
        return {task: inputs[task] for task in sorted(receivers)}

    def _tasks(self, step: Step, work: Work, folder: Location) -> dict[int, list[_Input]]:
        match work:
            case Read(_, Corpus() as corpus):
                shares = plan.shares_of(corpus.sized_splits(self._cores), self._cores)
                return {task: [partial(read_splits, share)] for task, share in enumerate(shares)}
            case Map(_, source, most_tasks):
                sized = part_files.sized_groups(source.table, source.parts)
                groups = plan.shares_of(sized, self._cores, most_tasks)
                return {task: [partial(_values, source.table, g)] for task, g in enumerate(groups)}
        assert isinstance(work, Exchange)
        return self._exchanged(step, work, folder)

    def _results[Made](self, calls: Iterable[Callable[[], Made]]) -> Iterator[tuple[int, Made]]:
        """As they end. None waits in the pool, where it would hold up a step that runs beside."""
        waiting, ended = enumerate(calls), SimpleQueue[Future[Made]]()
        running: dict[Future[Made], int] = {}
        while True:
            for number, call in islice(waiting, self._cores - len(running)):
                running[future := self._pool.submit(call)] = number
                future.add_done_callback(ended.put)  # `wait` would miss one that `halt` cancels.
            if not running:
                return
            if isinstance((future := ended.get()).exception(), DamagedFile):
                wait(running)  # The job may go on without that file.
            yield running.pop(future), future.result()

    def _execute[Value, Note](
        self, step: Step, work: Work, table: Table[Value, Note], folder: Location | None
    ) -> Output[Value, Note]:
        assert folder is not None
        os.makedirs(folder.path)
        try:
            tasks, made = self._tasks(step, work, folder), dict[int, Any]()
            cores = max(self._cores // max(len(tasks), 1), 1)
            call = partial(_run_task, work.stage, table, folder, cores)
            for number, result in self._results(partial(call, *task) for task in tasks.items()):
                self.progress.show(step, len(made) / len(tasks))
                made[number] = result
        except BrokenExecutor, MemoryError:
            raise UsageError(WORKER_DIED) from None
        (folder / "dealt").delete()
        results = [made[number] for number in sorted(made)]
        files = [file for own, _ in results for file in own]
        files = files or [part_files.write_file(table, [], folder / "part-00000")]
        return Output(table, files, [note for _, notes in results for note in notes])

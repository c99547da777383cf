"""Work on several cores within one process. Compiled code and Arrow let threads run together."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar

MOST_THREADS = 8
# An engine raises this for a step that has fewer tasks than there are cores.
task_cores = ContextVar("task_cores", default=1)


def in_threads[Given, Made](
    work: Callable[[Given], Made], items: Iterable[Given], cores: int
) -> Iterator[Made]:
    """In order. Only a few items are in memory at a time."""
    if (threads := min(cores, MOST_THREADS)) == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Made]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)

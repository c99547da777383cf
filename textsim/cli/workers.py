"""Spark's Python workers in local mode: as a script, the daemon that forks them."""

import gc
import sys
from collections.abc import Iterable
from importlib import import_module


def start(rows: Iterable[object]) -> None:
    """A task whose only effect is that the daemon starts, while the driver is still planning."""
    list(rows)  # Spark discards a worker that leaves its input unread.


def _load_once_for_all_workers() -> None:
    gc.disable()
    for module in "pandas", "textsim.pipeline.counting", "textsim.pipeline.join":
        import_module(module)
    import_module("numba.core.registry").cpu_target.target_context.refresh()
    gc.freeze()  # A worker collects after every task, and would walk all these modules each time.
    gc.enable()


if __name__ == "__main__":
    # Spark puts its own zip first, whose modules would be compiled anew by every worker.
    sys.path[:] = [path for path in sys.path if not path.endswith(".jar")]
    sys.path.sort(key=lambda path: path.endswith(".zip"))
    daemon = import_module("pyspark.daemon")
    _load_once_for_all_workers()
    daemon.manager()

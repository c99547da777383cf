"""Numba compilation, with a cache that also works from a zip and with a read-only home."""

import fcntl
import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import resources
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from textsim.cache import folder_in_use
from textsim.linking import OnceCompiler

# In compiled code `int` keeps an unsigned type, and Numba makes a float of signed with unsigned.
signed = cast(Callable[[Any], int], np.int64)


def _target() -> str:
    """Numba numbers its files without a lock, so machines that shared a folder could swap code."""
    chosen = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    host = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features()
    return repr((chosen, host, sys.implementation.cache_tag))


@cache
def _sources_digest(package: str) -> str:
    files = sorted(resources.files(package).iterdir(), key=lambda file: file.name)
    shared = "measures.py", "intrinsics.py", "linking.py"  # These shape compiled code too.
    files += [resources.files("textsim") / name for name in shared]
    if package == "textsim.views.search":  # It compiles the kernel's heaps and scores.
        files += sorted(resources.files("textsim.kernel").iterdir(), key=lambda file: file.name)
    sources = [file.read_bytes() for file in files if file.name.endswith(".py")]
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    digest.update(b"".join([_target().encode(), *sources]))
    return digest.hexdigest()[:16]


class CacheLocator:
    """Keys machine code on a whole package: Numba's own key misses changes in called files."""

    def __init__(self, module: str) -> None:
        self._digest = _sources_digest(module.rpartition(".")[0])

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> CacheLocator:
        return cls(function.__module__)

    def get_cache_path(self) -> str:
        return str(folder_in_use(f"numba-{numba.__version__}-{self._digest}"))

    def ensure_cache_path(self) -> None:
        os.makedirs(self.get_cache_path(), exist_ok=True)

    def get_source_stamp(self) -> str:
        return self._digest

    def get_disambiguator(self) -> str:
        return "0"


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    # Without Numba's runtime a function cannot allocate, and passing arrays costs no atomic
    # reference counts. So callers allocate, and compiled code fills.
    compile_function: Any = numba.njit
    return compile_function(
        function,
        _nrt=False,
        nogil=True,
        error_model="numpy",
        no_cfunc_wrapper=True,
        pipeline_class=OnceCompiler,
        **options,
    )


def _mark_of(dispatcher: Any) -> Path:
    """A file to lock while the function compiles. It is empty until that is done."""
    function = dispatcher.py_func
    folder = CacheLocator(function.__module__).get_cache_path()
    return Path(folder, f"{function.__module__}.{function.__name__}.lock")


def is_compiled(dispatcher: Any) -> bool:
    with suppress(OSError):
        return _mark_of(dispatcher).stat().st_size > 0
    return False


def _compile_in_turn(dispatcher: Any, compile_now: Callable[[Any], Any], signature: Any) -> Any:
    """One process compiles. The others wait for it, and then load its machine code."""
    if is_compiled(dispatcher):
        return compile_now(signature)
    (path := _mark_of(dispatcher)).parent.mkdir(parents=True, exist_ok=True)
    with global_compiler_lock, path.open("ab") as mark:
        with suppress(OSError):  # Some shared file systems have no locks.
            fcntl.flock(mark, fcntl.LOCK_EX)
        made = compile_now(signature)
        mark.write(b"1")
    return made


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    config: Any = numba.config
    others = config.CACHE_LOCATOR_CLASSES
    config.CACHE_LOCATOR_CLASSES = f"{__name__}.{CacheLocator.__name__}"
    try:
        dispatcher: Any = _compile(function, cache=True)
    finally:
        config.CACHE_LOCATOR_CLASSES = others
    # Else Numba would first load all that only compiling needs, which takes a third of a small job.
    dispatcher._cache.load_overload = dispatcher._cache._load_overload
    dispatcher.compile = partial(_compile_in_turn, dispatcher, dispatcher.compile)
    return dispatcher


def compiled_step(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small function into its compiled callers."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def compiled_part(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a larger function that only compiled code calls."""
    return _compile(function, no_cpython_wrapper=True, forceinline=False)

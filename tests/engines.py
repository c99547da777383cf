"""Jobs in the tests' own process, so that a test can patch any part of them."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import pytest

from textsim.engines.base import Engine, Progress
from textsim.engines.embedded import EmbeddedEngine
from textsim.jobs.dedup import run_dedup
from textsim.jobs.groups import run_groups
from textsim.jobs.pairs import run_pairs
from textsim.jobs.update import run_update
from textsim.results.stored import StoredResult
from textsim.settings import Settings
from textsim.storage.local import LocalLocation

# For a test that would take Spark minutes: `make test-slow` runs that half.
SLOW_ON_SPARK = pytest.mark.parametrize(
    "run_job", ["embedded", pytest.param("spark", marks=pytest.mark.slow)], indirect=True
)


class Killed(BaseException):
    pass


@contextmanager
def killed_at(step):
    """As after SIGKILL, no change to the disk from the given one on happens, not even a cleanup.

    Yields a list that is not empty if the job came that far.
    """
    calls, was_killed = itertools.count(), []

    def guarded(method):
        def call(location, *arguments):
            if "locks" in location.path.split("/"):  # A dead process's lock lapses.
                return method(location, *arguments)
            if next(calls) >= step:
                was_killed.append(True)
                raise Killed
            return method(location, *arguments)

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for name in "write", "delete", "move_to":
            patch.setattr(LocalLocation, name, guarded(getattr(LocalLocation, name)))
        yield was_killed


@contextmanager
def interrupted_at(name):
    """The job within is stopped, as by Ctrl-C, when it comes to the step of that name."""
    run = Engine.run

    def guarded(engine, step, *rest):
        if step.name == name:
            raise KeyboardInterrupt
        return run(engine, step, *rest)

    with mock.patch.object(Engine, "run", guarded), pytest.raises(KeyboardInterrupt):
        yield


def new_engine(spark=None):
    if spark is None:
        return EmbeddedEngine(Progress(), ThreadPoolExecutor(1))
    from textsim.engines.spark.engine import SparkEngine

    return SparkEngine(Progress(), lambda: spark)


def runner(spark=None):
    def run(command, inputs, destination, **options):
        """Returns the result's folder."""
        paths = [str(path) for path in (inputs if isinstance(inputs, list) else [inputs])]
        engine, settings = new_engine(spark), Settings.of(options)
        target = engine.locate(str(destination))
        if command == "update":
            return Path(run_update(engine, paths, settings, target).folder.path)
        if command == "groups":
            run_groups(engine, StoredResult(engine.locate(paths[0])), settings, target)
        elif command == "dedup":
            run_dedup(engine, paths, settings, target)
        else:
            run_pairs(engine, paths, settings, target)
        return destination

    return run

"""The Spark session of a command: its own on the local cores, or the one of spark-submit."""

import os
import re
import sys
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

from textsim.cli import workers
from textsim.cli.java import ClassArchive, find_java
from textsim.errors import UsageError
from textsim.pipeline.executors import check_executors, is_local

_GIB = 1 << 30
_MEMORY_PER_CORE = 1.25 * _GIB  # A task's Python worker, and its share of the JVM.
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_MASTER = re.compile(
    r"local(\[(\*|[1-9]\d*)(, *\d+)?\])?|local-cluster\[.*\]|yarn|(spark|k8s)://.+"
)

# Settings that suit the job anywhere. Those given to spark-submit win.
_JOB_DEFAULTS = {
    "spark.log.level": "OFF",
    "spark.ui.showConsoleProgress": "false",
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "spark.sql.execution.arrow.maxBytesPerBatch": "8m",
    "spark.sql.parquet.columnarReaderBatchSize": "512",
    "spark.sql.files.openCostInBytes": "256k",
    "spark.python.sql.dataFrameDebugging.enabled": "false",  # Calls the JVM for each expression.
    "spark.buffer.size": str(1 << 20),
    # With these two, SQL tasks get the workers that were warmed up, and not new ones.
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.executorEnv.SPARK_SIMPLIFIED_TRACEBACK": "1",
    # A worker reuses its large arrays' memory, where glibc would return it and fault it in again.
    "spark.executorEnv.MALLOC_MMAP_MAX_": "0",
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(_GIB),
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
}
# In local mode the JVM mostly moves large values. Its optimising compiler and parallel collector
# would take more of the cores than they give back, and copying those values as they age is waste.
_LOCAL_JAVA_OPTIONS = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m -XX:+UseSerialGC -Xmn96m "
    "-XX:PretenureSizeThreshold=4m -XX:MinHeapFreeRatio=20 -XX:MetaspaceSize=256m"
)


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def _memory() -> int:
    """Of the machine, or of the container."""
    limits = [psutil.virtual_memory().total]
    for file in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return int(min(limits))


def local_cores() -> int:
    """All that this process may use, and that its memory can feed."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, -(-quota // period))
    return max(1, min(cores, int((_memory() - _GIB) // _MEMORY_PER_CORE)))


def _own_settings(master: str, archive: ClassArchive) -> dict[str, str]:
    cores = local_cores()
    heap = max(min((3 + cores) * _GIB // 2, _memory() * 2 // 5), _GIB // 2)
    settings = {
        "spark.master": master,
        "spark.driver.memory": f"{heap >> 20}m",
        "spark.driver.defaultJavaOptions": archive.java_option(),
    }
    if master.startswith("local"):
        settings["spark.driver.defaultJavaOptions"] += (
            f" {_LOCAL_JAVA_OPTIONS} -Xms{min(heap >> 20, 512)}m"
        )
        settings |= {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": str(cores),
            "spark.python.daemon.module": workers.__name__,
        }
    return settings


def _set_log_level(jvm: Any, level: str) -> None:
    """A context logs its first lines before it reads its own level."""
    utilities = getattr(getattr(jvm.org.apache.spark.util, "Utils$"), "MODULE$")
    utilities.log()  # The first use of a logger loads Spark's defaults, and would undo the level.
    utilities.setLogLevelIfNeeded(level)


def _launch(settings: dict[str, str]) -> Any:
    """Start the JVM, with its output kept from the user's."""
    from pyspark import SparkConf
    from pyspark.java_gateway import launch_gateway

    configuration = SparkConf(loadDefaults=False).setAll(list(settings.items()))
    with tempfile.TemporaryFile() as log:
        try:
            return launch_gateway(configuration, {"stdout": log, "stderr": log})
        except RuntimeError:
            log.seek(0)
            lines = log.read().decode(errors="replace").strip().splitlines()
            said = [line for line in lines if not line.startswith(("\t", "WARNING"))]
            raise UsageError("Spark did not start: " + " ".join(said[-3:])) from None


def _warm_up_workers(context: Any) -> None:
    with suppress(Exception):  # The job's own tasks will report whatever is wrong.
        context.parallelize([], 1).foreachPartition(workers.start)


class Session:
    """Calling it gives the SparkSession, which starts on the first call."""

    def __init__(self, name: str, master: str | None) -> None:
        if master and not _MASTER.fullmatch(master):
            raise UsageError(
                f"--master takes local[N], spark://HOST:PORT, yarn or k8s://…, not {master}."
            )
        self._name, self._master = name, master or f"local[{local_cores()}]"
        self._archive: ClassArchive | None = None
        self._gateway: Future[Any] | None = None
        self._spark: Any = None

    def launch(self) -> None:
        """Let the JVM start in the background."""
        if self._gateway or is_submitted():
            return
        java, pyspark = find_java(), import_module("pyspark")
        self._archive = ClassArchive.of(java, Path(pyspark.__path__[0], "__init__.py"))
        os.environ["PYSPARK_DRIVER_PYTHON"] = sys.executable
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        if self._master.startswith("local"):
            os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
        # Under cron's locale, the JVM cannot name files outside ASCII.
        os.environ["LC_ALL"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        settings = _own_settings(self._master, self._archive)
        self._gateway = ThreadPoolExecutor(1).submit(_launch, settings)

    def __call__(self) -> Any:
        if self._spark is None:
            self.launch()
            from pyspark import SparkConf, SparkContext
            from pyspark.sql import SparkSession

            SparkContext._ensure_initialized(gateway=self._gateway and self._gateway.result())
            configuration = SparkConf().setAppName(self._name)
            for key, value in _JOB_DEFAULTS.items():
                configuration.setIfMissing(key, value)
            _set_log_level(SparkContext._jvm, configuration.get("spark.log.level", "OFF"))
            context = SparkContext.getOrCreate(configuration)
            if is_local(context.master):
                threading.Thread(target=_warm_up_workers, args=[context], daemon=True).start()
            self._spark = SparkSession.builder.getOrCreate()
            check_executors(self._spark)
        return self._spark

    def close(self, has_succeeded: bool) -> None:
        with suppress(Exception):  # The JVM may have died, which is then the error to show.
            if self._spark is None:
                if self._gateway:
                    self._gateway.result().proc.kill()
            # A local JVM stops by itself when this process ends, and nobody has to wait for it.
            elif not (has_succeeded and self._gateway and is_local(self._master)):
                self._spark.stop()
        if has_succeeded and self._spark and self._archive:
            self._archive.approve()

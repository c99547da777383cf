"""Large packed values that travel through Spark as the place where they are stored.

Spark copies a value half a dozen times on its way to a task, and again at each shuffle. Where the
file is on a disk, the task can read it there itself.
"""

from bisect import bisect_right
from itertools import accumulate
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

COLUMNS = ("counts", "best", "lists")
SCHEME = "file:"  # A reference is a URI, "#" and a row. No packed value starts like one.


def resolved(column: str, value: pa.Scalar) -> pa.Scalar:
    """`column` may have a suffix, as in `counts_a`."""
    name = column.partition("_")[0]
    if name not in COLUMNS or not value.is_valid:
        return value
    if value.as_buffer()[: len(SCHEME)].to_pybytes() != SCHEME.encode():
        return value
    uri = urlsplit(value.as_py().decode())
    with pq.ParquetFile(unquote(uri.path), pre_buffer=False) as file:
        sizes = (file.metadata.row_group(group).num_rows for group in range(file.num_row_groups))
        starts, row = [0, *accumulate(sizes)], int(uri.fragment)
        group = bisect_right(starts, row) - 1
        return file.read_row_group(group, [name], use_threads=False)[name][row - starts[group]]

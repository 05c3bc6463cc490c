"""Reads a lake through Flight and with pyarrow, in turns. usage: ADDRESS TABLE FOLDER WARM_UP_SECONDS RUNS"""

import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset

import firth


def measure(read: Callable[[], Iterable[pa.RecordBatch]]) -> str:
    """Rows a second, and the answer."""
    rows, total, start = 0, 0, time.perf_counter()
    for batch in read():
        rows += batch.num_rows
        total += batch["user_id"].sum(min_count=0).as_py()
    return f"{rows / (time.perf_counter() - start)} {rows}/{total}"


def main(address: str, name: str, folder: str, warm_up: str, runs: str) -> None:
    files = [str(file) for file in Path(folder).rglob("*.parquet")]
    with firth.connect(address) as connection:
        readers = {
            "pyarrow": lambda: pyarrow.dataset.dataset(files).to_batches(),
            "Firth": lambda: connection.table(name).scan(lake_only=True).to_batches(),
        }
        warm = time.monotonic() + float(warm_up)
        while time.monotonic() < warm:
            for read in readers.values():
                measure(read)
        for _ in range(int(runs)):
            for system, read in readers.items():
                print("sample", system, measure(read))


if __name__ == "__main__":
    main(*sys.argv[1:])

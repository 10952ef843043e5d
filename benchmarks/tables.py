"""The time and the memory that reading a large CSV file takes."""

import csv
import multiprocessing
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.loading import memory
from benchmarks.reporting import print_table
from functional.data.tables import read_table

_BYTES = 67_000_000
_KINDS = {
    "20 measurements": lambda rng: [f"{value:.4f}" for value in rng.normal(size=20)],
    "784 pixels": lambda rng: list(map(str, rng.integers(256, size=784) * (rng.random(784) < 0.2))),
}


def report():
    rows = []
    for kind, make in _KINDS.items():
        rng = np.random.default_rng(0)
        lines = [[*make(rng), "cat" if index % 2 else "dog"] for index in range(1000)]
        header = ",".join(f"x{index}" for index in range(len(lines[0]))) + "\n"
        body = "".join(",".join(cells) + "\n" for cells in lines)
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                (small := Path(folder, "small.csv")).write_text(header + body[: body.index("\n", 5000)])
                with (path := Path(folder, "large.csv")).open("w") as stream:
                    stream.writelines([header, *[body] * round(scale * _BYTES / len(body))])
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    seconds, extra, result, plain = pool.apply(_measure, (small, path))
                size = path.stat().st_size
            row = {"A label and": kind, "File, MB": f"{size / 1e6:.1f}", "CPU seconds": f"{seconds:.2f}"}
            row |= {"Over `csv.reader` into an array": f"{seconds / plain:.2f}"}
            rows.append(row | {"Memory per byte": f"{extra / size:.1f}", "Of that, the result": f"{result / size:.1f}"})
    print_table("From a CSV file to its float64 numbers and its labels. The limit is 4 bytes for each byte.", rows)


def _measure(small, path):
    def read(path):
        table = read_table(path)
        return table.numbers(range(table.width - 1)), table.texts(table.width - 1)

    read(small)  # start-up
    before, start = memory("VmRSS"), time.process_time()
    numbers, _ = read(path)
    seconds, extra, start = time.process_time() - start, memory("VmHWM") - before, time.process_time()
    with path.open() as stream:  # a tenth of the rows is enough to time the yardstick
        for index, cells in enumerate(islice(csv.reader(stream), 1, len(numbers) // 10)):
            numbers[index] = cells[:-1]
    return seconds, extra, numbers.nbytes, 10 * (time.process_time() - start)

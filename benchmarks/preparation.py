"""What raw data costs: the time to fit from strings, and the memory to fit from a folder of images."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import functional
import zoo
from benchmarks.loading import memory
from benchmarks.reporting import print_table

_TEXTS, _WORDS, _ROUNDS = 5000, 9000, 3
_IMAGES, _SIDE = 400, 96


def strings():
    """As many questions as TREC has, of about its lengths, with Zipf's frequencies."""
    rng = np.random.default_rng(0)
    lengths = np.clip(rng.lognormal(2.2, 0.4, _TEXTS), 3, 37).astype(int)
    texts = [" ".join(f"word{rank % _WORDS}" for rank in rng.zipf(1.3, length)) for length in lengths]
    labels, model = rng.integers(6, size=_TEXTS), zoo.init(6, 0)
    data = {"ids": (zoo.encode(texts), labels), "strings": (texts, [f"class {label}" for label in labels])}
    seconds = {name: [] for name in data}
    for _ in range(1 + _ROUNDS):
        for name, pair in data.items():
            start = time.perf_counter()
            functional.fit(model, pair, batch_size=50, progress=False)
            seconds[name].append(time.perf_counter() - start)
    ids, raw = (statistics.median(each[1:]) for each in seconds.values())
    row = {"From ids, s": f"{ids:.2f}", "From strings, s": f"{raw:.2f}", "Ratio": f"{raw / ids:.2f}"}
    print_table(f"One epoch of the text CNN on {_TEXTS:,} sentences, once compiled. The limit is 1.15.", [row])


def images():
    rng, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        made = 0
        for count in (_IMAGES, 10 * _IMAGES):
            for number in range(made, count):
                (kind := Path(folder, f"class {number % 4}")).mkdir(exist_ok=True)
                Image.fromarray(rng.integers(256, size=(_SIDE, _SIDE, 3), dtype="uint8")).save(kind / f"{number}.jpg")
            made, command = count, [sys.executable, "-m", __spec__.name, folder]
            peak = int(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)
            whole = count * _SIDE**2 * 3 * 4
            rows.append({"Images": f"{count:,}", "As one array, MiB": whole >> 20, "Peak memory, MiB": peak >> 20})
    print_table(f"One epoch on a folder of {_SIDE} by {_SIDE} JPEGs, in a process of its own.", rows)


def _peak_memory(folder):
    layers = {"conv": functional.layers.Conv(8, (3, 3), stride=(2, 2)), "pool": functional.layers.GlobalPool()}
    head = functional.activations.Softmax(), functional.losses.CrossEntropy()
    graph = functional.Graph.sequential(
        functional.Input("image", (_SIDE, _SIDE, 3)), layers | {"output": functional.layers.Dense(4)}, *head
    )
    functional.fit(functional.init(graph), folder, batch_size=16, progress=False)
    return memory("VmHWM")


if __name__ == "__main__":
    print(_peak_memory(Path(sys.argv[1])))

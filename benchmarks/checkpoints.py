"""What saving in the background costs a run: ``python -m benchmarks.checkpoints``.

Within one run, stretches of batches that begin with a save alternate with stretches that do not, so that a drift in
the machine's speed meets both. A second run counts how often the default settings save.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import functional
from functional import Callback, Checkpoints, Graph, Input
from functional.activations import ReLU, Softmax
from functional.layers import Dense
from functional.losses import CrossEntropy

WIDTH, BATCH_SIZE, STRETCH, PAIRS = 512, 128, 100, 5


def network(width, depth):
    layers = {f"hidden{i}": Dense(width, ReLU()) for i in range(depth)} | {"out": Dense(8)}
    return functional.init(Graph.sequential(Input("x", (width,)), layers, Softmax(), CrossEntropy()))


def examples(count, width):
    rng = np.random.default_rng(0)
    return rng.normal(size=(count, width)).astype("float32"), rng.integers(0, 8, count)


class Stopwatch(Callback):
    every = STRETCH

    def __init__(self):
        self.readings = []

    def on_batches(self, run):
        self.readings.append((time.perf_counter(), time.process_time()))


def train(model, folder, **settings):
    """The wall and CPU time of each stretch."""
    data, stopwatch = examples(STRETCH * BATCH_SIZE, WIDTH), Stopwatch()
    options = {"epochs": 2 * PAIRS + 2, "batch_size": BATCH_SIZE, "progress": False}
    functional.fit(model, data, **options, callbacks=[stopwatch], checkpoint=Checkpoints(folder, **settings))
    return np.diff(stopwatch.readings, axis=0)


def main():
    model = network(WIDTH, 2)
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        alternating, usual = train(model, first, every=2 * STRETCH)[1:], train(model, second)
        saves = int(max(Path(second).glob("dl4jax-*")).name.removeprefix("dl4jax-")) - 1  # the last is at the end
    print(f"{model.num_params:,} parameters with Adam; a save writes the latest and the best model")
    for column, clock in enumerate(("wall", "CPU")):
        extra = statistics.median(alternating[::2, column] - alternating[1::2, column])
        total = usual[:, column].sum()
        print(f"{clock} time: {extra:.2f} s a save, {saves} saves in {total:.0f} s: {saves * extra / total:.1%}")


if __name__ == "__main__":
    main()

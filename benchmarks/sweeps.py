"""What 16 learning rates cost beside one, compilation included. Each way runs in a process of its own."""

import os
import subprocess
import sys
import time

import numpy as np

import functional
from benchmarks.reporting import print_table
from functional import Graph, Input, activations, layers, losses
from functional.optimizers import Adam

_RATES = np.geomspace(1e-4, 1e-1, 16).tolist()
_WAYS = {"one": "One rate", "loop": "16, one after another", "stack": "16, stacked"}


def seconds(way):
    x = np.random.default_rng(0).normal(size=(1024, 20)).astype("float32")
    data, network = (x, x[:, :3].argmax(1)), {"hidden": layers.Dense(64, activations.ReLU()), "out": layers.Dense(3)}
    graph = Graph.sequential(Input("x", (20,)), network, activations.Softmax(), losses.CrossEntropy())
    start = functional.init(graph)
    began = time.perf_counter()
    models = [start.with_optimizer(Adam(rate)) for rate in _RATES[: 1 if way == "one" else None]]
    for model in [functional.stack(models)] if way == "stack" else models:
        functional.evaluate(functional.fit(model, data, epochs=10, progress=False)[0], data)
    return time.perf_counter() - began


def report():
    command, environment = [sys.executable, "-m", __name__], os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "0"}
    times = {way: float(subprocess.check_output([*command, way], env=environment)) for way in _WAYS}
    rows = [{"": _WAYS[way], "Seconds": f"{t:.2f}", "Over one": f"{t / times['one']:.2f}"} for way, t in times.items()]
    print_table("Ten epochs of a 20-64-3 network on 1,024 examples, and an evaluation. The limit is 3.", rows)


if __name__ == "__main__":
    print(seconds(sys.argv[1]))

"""The small models and data that the tests of whole runs share, and so compile once."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import jax
import numpy as np

import functional
from functional import Batch, Graph, Input
from functional.activations import Softmax, Tanh
from functional.layers import LSTM, BatchNorm, Dense, Dropout
from functional.losses import CrossEntropy
from functional.optimizers import SGD


def classifier(seed=0, optimizer=SGD(0.05, momentum=0.9)):
    """It has parameters, statistics, optimiser state and random draws: all that a resumed run must get right."""
    layers = {"hidden": Dense(8, Tanh()), "norm": BatchNorm(), "drop": Dropout(0.2), "out": Dense(3)}
    return functional.init(
        Graph.sequential(Input("x", (4,)), layers, Softmax(), CrossEntropy()), seed, optimizer=optimizer
    )


def points(count=48, seed=0):
    x = np.random.default_rng(seed).normal(size=(count, 4)).astype("float32")
    return x, x[:, :3].argmax(1)


def tagger():
    layers = {"lstm": LSTM(4), "norm": BatchNorm(), "out": Dense(3)}
    graph = Graph.sequential(Input("x", (None, 4)), layers, Softmax(), CrossEntropy())
    return functional.init(graph, optimizer=SGD(0.02, momentum=0.9))


def sequences(count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 5, 4)).astype("float32")
    mask = (np.arange(5) < rng.integers(1, 6, (count, 1))).astype("float32")
    return Batch(x, x[..., :3].argmax(-1), mask, mask)


def in_batches(data, size):
    return [jax.tree.map(lambda x, at=at: x[at : at + size], data) for at in range(0, len(data[0]), size)]


def assert_identical(model, other):
    """The same description, and the same bits in every array."""
    assert jax.tree.structure(model) == jax.tree.structure(other)
    for (path, a), b in zip(jax.tree.leaves_with_path(model), jax.tree.leaves(other), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), path
        if jax.dtypes.issubdtype(a.dtype, jax.dtypes.prng_key):
            a, b = jax.random.key_data(a), jax.random.key_data(b)
        assert np.asarray(a).tobytes() == np.asarray(b).tobytes(), path


def start_python(*arguments, devices=1):
    """A fresh interpreter in the repository's root, with so many virtual CPU devices."""
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    command, root = [sys.executable, *map(str, arguments)], Path(__file__).parents[2]
    return subprocess.Popen(command, cwd=root, env=environment, stdout=subprocess.PIPE, text=True)


def run_python(*arguments, devices=1):
    with start_python(*arguments, devices=devices) as process:
        output = process.stdout.read()
    assert process.returncode == 0, output
    return output


@contextmanager
def compilations():
    """The names of the programs that are compiled within."""
    names = []

    def listen(event, seconds, fun_name="", **details):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            names.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield names
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)

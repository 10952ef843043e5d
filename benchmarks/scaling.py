"""How time and memory grow with the data, the batch and the length of the sequences."""

import statistics
import time
import tracemalloc
from dataclasses import replace

import jax

import functional
from benchmarks import networks, workloads
from benchmarks.reporting import print_table
from functional.data.batch import split_batch
from functional.model.step import check_batch
from functional.training.truncation import Truncated

BASE = workloads.CharRNN(classes=30, hidden=64, length=40, batch=16, batches=10)
WINDOW = 10


def report():
    model = networks.build(BASE)
    truncated = model.replace(procedure=Truncated(WINDOW))
    cases = {
        "Data": (model, replace(BASE, batches=10 * BASE.batches)),
        "Batch": (model, replace(BASE, batch=10 * BASE.batch)),
        "Length": (model, replace(BASE, length=10 * BASE.length)),
        f"Length, truncated to {WINDOW}": (truncated, replace(BASE, length=10 * BASE.length)),
    }
    rows = []
    for name, (trained, larger) in cases.items():
        small, large = _epoch_seconds(trained, BASE, larger)
        scratch = " → ".join(f"{_scratch_bytes(trained, w) / 2**20:.2f}" for w in (BASE, larger))
        rows.append({"Ten times the": name, "Time of an epoch": f"{large / small:.1f} times", "Scratch, MiB": scratch})
    title = f"Two LSTMs of {BASE.hidden}, from {BASE.batches} batches of {BASE.batch} sequences of {BASE.length} steps."
    print_table(f"{title} Scratch is the device memory of a step besides the model and the batch.", rows)
    print_table("The same network, fed by a generator.", [_streaming(model, count) for count in (100, 1000)])


def _epoch_seconds(model, *sizes):
    """The median time of an epoch at each size, in turns. The first turn compiles, and is not the median."""
    data, samples = [networks.examples(w) for w in sizes], [[] for _ in sizes]
    for _ in range(5):
        for w, examples, times in zip(sizes, data, samples, strict=True):
            times.append(_seconds(functional.fit, model, examples, batch_size=w.batch, progress=False))
    return [statistics.median(times) for times in samples]


def _scratch_bytes(model, w):
    batch = next(split_batch(check_batch(model, networks.examples(w)), w.batch))
    return jax.jit(functional.train_step).lower(model, batch).compile().memory_analysis().temp_size_in_bytes


def _streaming(model, count, delay=0.002):
    batch = networks.examples(replace(BASE, batches=1))

    def batches(delay):
        for _ in range(count):
            time.sleep(delay)
            yield jax.tree.map(lambda array: array.copy(), batch)

    reading = _seconds(lambda: sum(1 for _ in batches(delay)))
    training, both = (_seconds(functional.fit, model, batches(wait), progress=False) for wait in (0, delay))
    tracemalloc.start()
    functional.fit(model, batches(0), progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times = {"Reading alone, s": reading, "Training alone, s": training, "Both, s": both}
    return {"Batches": count} | {name: f"{t:.2f}" for name, t in times.items()} | {"Host arrays, MiB": peak >> 20}


def _seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start

"""The figures beside the main table: compilations, latency, raw data, scaling, memory, sweeps. Run it when idle."""

import argparse
import statistics
import time

import jax
import numpy as np

import functional
import zoo
from benchmarks import long_lived, networks, preparation, scaling, sweeps, tables, workloads
from benchmarks.reporting import print_heading, print_table
from compat import dl4j

_LONGEST = 100


def compilations():
    compiled = []

    def listen(event, seconds, fun_name="", **details):
        if event.endswith("backend_compile_duration") and "train" in fun_name:
            compiled.append(seconds)

    jax.monitoring.register_event_duration_secs_listener(listen)
    rng, rows = np.random.default_rng(0), []
    lengths = rng.permutation(_LONGEST) + 1
    data = [(rng.integers(1, 1000, (8, length)), rng.integers(2, size=8)) for length in lengths]
    for architecture in ("text_cnn", "bilstm"):
        compiled.clear()
        functional.fit(zoo.init(2, architecture=architecture, vocab_size=1000, embedding_size=32), data, progress=False)
        rows.append({"": architecture, "Compilations": len(compiled), "Their seconds": f"{sum(compiled):.1f}"})
    print_table(f"An epoch with one batch of each length from 1 to {_LONGEST}.", rows)


def latency():
    mlp, row = networks.build(workloads.MAIN["tiny-mlp"]), np.ones((1, 4), "float32")
    small = workloads.CharRNN(classes=20, hidden=32, length=1, batch=1)
    lstm, step = networks.build(small), np.ones((1, small.classes, 1), "float32")
    carry, shell = functional.stream(lstm, step)[1], dl4j.MultiLayerNetwork(networks.char_rnn_configuration(small))
    shell.init()
    calls = {
        "`predict`, tiny-mlp": lambda: mlp.predict(row),
        "`stream`, two LSTMs of 32": lambda: functional.stream(lstm, step, carry),
        "`rnnTimeStep`, the same": lambda: shell.rnnTimeStep(step),
    }
    rows = [{"": name, "Median, µs": f"{1e6 * _median_seconds(call):.0f}"} for name, call in calls.items()]
    print_table("One example, from NumPy to NumPy.", rows)


def _median_seconds(call):
    moments = []
    for _ in range(2000):
        call()
        moments.append(time.perf_counter())
    return statistics.median(np.diff(moments))


PARTS = {
    "compilations": compilations,
    "latency": latency,
    "strings": preparation.strings,
    "images": preparation.images,
    "tables": tables.report,
    "scaling": scaling.report,
    "memory": long_lived.report,
    "sweep": sweeps.report,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {' '.join(PARTS)}; all unless given")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    print_heading("benchmarks.limits")
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    main()

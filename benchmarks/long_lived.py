"""The memory of one process that meets 2,000 shapes. It reads Linux's ``/proc``."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import functional
import zoo
from benchmarks.reporting import print_table


@dataclass(frozen=True)
class Unknown(functional.Layer):
    """Nothing says that padding leaves it alone, so every shape is compiled."""

    def apply(self, params, x):
        return 2 * x


def report():
    if not Path("/proc/self/maps").exists():
        return
    graph = functional.Graph.sequential(functional.Input("x", (None,)), {"own": Unknown()})
    models = {
        "`text_cnn`": zoo.init(2, vocab_size=100, embedding_size=16, filters=8),
        "A layer of the user's own": functional.init(graph),
    }
    shapes = np.random.default_rng(0).permutation([(size, length) for size in range(1, 9) for length in range(1, 251)])
    rows = []
    for name, model in models.items():
        rows.append({"": name, "Before": _state()})
        for count, shape in enumerate(shapes, 1):
            model.predict(np.ones(shape, int))
            if count % 500 == 0:
                rows[-1][f"{count:,} shapes"] = _state()
    print_table("Resident MiB, and memory mappings, as `predict` meets new batch sizes and lengths.", rows)


def _state():
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return f"{resident / 2**20:.0f}, {len(Path('/proc/self/maps').read_text().splitlines()):,}"

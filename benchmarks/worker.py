"""One framework training one workload in a process of its own, and resting whenever it is not being timed.

The protocol is lines of text. The worker builds its network and says ``ready``. From then on it reads a number of
seconds, trains for at least that long and at least one step, and says the seconds per step. So does the Java peer.
"""

import importlib
import sys
import time

from benchmarks.workloads import WORKLOADS, Setting

_GLANCE, _MOST_GLANCES = 0.02, 50  # seconds; a thread that never rests is not waited for


class Pacer:
    """The ``pause`` of a peer: ``pause(0)`` just before the first step, and then ``pause(steps just finished)``."""

    def __init__(self):
        self._resume(0.0)

    def __call__(self, steps):
        self._steps += steps
        elapsed = time.perf_counter() - self._start
        if elapsed >= self._seconds:
            self._resume(float(_exchange(elapsed / self._steps if steps else "ready")))

    def _resume(self, seconds):
        self._seconds, self._steps, self._start = seconds, 0, time.perf_counter()


def _come_to_rest():
    """OpenMP's idle threads spin for 0.2 s, which would take a core from whoever is timed next."""
    for _ in range(_MOST_GLANCES):
        used = time.process_time()
        time.sleep(_GLANCE)
        if time.process_time() - used < _GLANCE / 10:
            return


def _exchange(answer):
    _come_to_rest()
    print(answer, flush=True)
    return sys.stdin.readline() or sys.exit()


if __name__ == "__main__":
    module, function, workload, *setting = sys.argv[1:]
    train = getattr(importlib.import_module(f"benchmarks.peers.{module}"), function)
    train(WORKLOADS[workload], Pacer(), Setting(*setting))

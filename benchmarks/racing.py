"""Times several frameworks on one workload, in turns, so that a drift in the machine's speed meets them all."""

import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import installation

_FEWEST_TURNS, _SLOW = 3, 2  # a peer that takes over twice the best time is no contender, and gets no more turns
_JVM_WARM_UP = 3.0  # seconds; a light step spends its time in Java, whose own compiler then gets three such turns
_LIGHT_STEP = 0.02


@dataclass
class Result:
    """Seconds for the first step, compilation included; seconds per step in each turn; the peak resident bytes."""

    first_step: float
    samples: list[float] = field(default_factory=list)
    memory: int | None = None

    @property
    def median(self):
        return statistics.median(self.samples)

    def __str__(self):
        """The median in milliseconds, with half the interquartile range."""
        low, _, high = statistics.quantiles(self.samples, method="inclusive")
        return f"{three_digits(1e3 * self.median)} ±{(high - low) / 2 / self.median:.0%}"


class Worker:
    """The driver's end of the protocol in worker.py."""

    def __init__(self, peer, workload, setting, endings):
        self._label, self._errors = f"{peer} on {workload}", endings.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors, "text": True}
        command, variables = installation.command(peer, workload, setting), installation.environment(peer, setting)
        self._process = endings.enter_context(subprocess.Popen(command, env=variables, **pipes))
        endings.callback(self._process.kill)

    def wait_until_ready(self):
        while self._read() != "ready":
            pass

    def train(self, seconds):
        """The seconds per step, after training for about ``seconds``."""
        print(seconds, file=self._process.stdin, flush=True)
        while True:
            with suppress(ValueError):  # a line that some library printed
                return float(self._read())

    def peak_memory(self):
        status = Path(f"/proc/{self._process.pid}/status")
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) if status.exists() else None

    def _read(self):
        if line := self._process.stdout.readline():
            return line.strip()
        self._errors.seek(0)
        raise RuntimeError(f"{self._label} stopped:\n{self._errors.read()[-3000:]}")


def race(workload, peers, setting, rounds, seconds):
    """Each peer's `Result`. Only one of them runs at any moment that is timed."""
    with ExitStack() as endings:
        workers = {peer: Worker(peer, workload, setting, endings) for peer in peers}
        for worker in workers.values():
            worker.wait_until_ready()
        results = {}
        for peer, worker in workers.items():
            results[peer] = Result(worker.train(0))
            if peer != "DL4J":
                worker.train(seconds)
            elif worker.train(_JVM_WARM_UP) < _LIGHT_STEP:
                worker.train(2 * _JVM_WARM_UP)
        for turn in range(rounds):
            for peer, worker in workers.items():
                if turn < _FEWEST_TURNS or results[peer].median < _SLOW * min(r.median for r in results.values()):
                    results[peer].samples.append(worker.train(seconds))
        for peer, worker in workers.items():
            results[peer].memory = worker.peak_memory()
    print(workload, *(f"{peer} {result}" for peer, result in results.items()), sep=" | ", file=sys.stderr)
    return results


def installed(peers, setting):
    """Those of ``peers`` that are, or can now be, installed. The others are reported."""
    found = []
    for peer in peers:
        try:
            installation.launcher(peer, setting.on_gpu)
            found.append(peer)
        except installation.NotInstalledError as error:
            print(f"{peer} is left out, because it could not be installed: {error}\n")
    return found


def three_digits(number):
    return f"{number:.0f}" if number >= 100 else f"{number:#.3g}"

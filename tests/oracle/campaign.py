"""Random networks against a release of real DL4J: ``python -m tests.oracle.campaign RELEASE COUNT``."""

import argparse
import os
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import jax

from tests.oracle import driver, judge
from tests.oracle.networks import draw_networks, write_catalogue
from tests.oracle.recordings import Recording
from tests.oracle.sequences import pairs_never_met

AT_A_TIME = 300
QUICK_COMPILATION = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
TUNED_EVERY = 7
"""The tuned kernels take longer to compile, and have tests of their own."""


@dataclass
class Outcome:
    """How many networks got as far as each stage, what differed, and the plans that DL4J could run."""

    counts: Counter = field(default_factory=Counter)
    disagreements: dict = field(default_factory=dict)
    plans: list = field(default_factory=list)


def run(release, count, directory, seed=0, train_every=1):
    """Compare ``count`` networks. Their recordings and their source are left in ``directory``."""
    outcome, drawn = Outcome(), draw_networks(release, seed, train_every)
    for first in range(0, count, AT_A_TIME):
        networks, folder = list(islice(drawn, min(AT_A_TIME, count - first))), directory / f"{release}-{seed}-{first}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "Catalogue.java").write_text(write_catalogue(release, networks))
        driver.run_cases(release, [folder / "Catalogue.java"], folder)
        for index, network in enumerate(networks):
            case = Recording(folder / f"{network.name}.npz")
            outcome.counts["drawn"] += 1
            if index % 100 == 99:
                jax.clear_caches()  # thousands of compiled programs exhaust the process's memory maps
            if "output_0" in case:
                outcome.plans += filter(None, [network.plan])
                try:
                    outcome.counts.update(judge.judge_briefly(case, tuned=index % TUNED_EVERY == 0))
                except (AssertionError, ValueError) as error:
                    outcome.disagreements[str(case)] = str(error)
                    print(f"{case}: {error}", flush=True)
        print(f"{release}: {dict(outcome.counts)}, {len(outcome.disagreements)} differ", flush=True)
    return outcome


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.oracle.campaign", description=__doc__)
    parser.add_argument("release", choices=driver.VERSIONS)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--train-every", type=int, default=1, help="the others only predict, at a third of the cost")
    parser.add_argument("--keep", type=Path, help="a folder for the recordings and their source")
    options = parser.parse_args()
    os.environ["XLA_FLAGS"] = QUICK_COMPILATION
    jax.config.update("jax_disable_most_optimizations", True)
    with tempfile.TemporaryDirectory() as scratch:
        outcome = run(options.release, options.count, options.keep or Path(scratch), options.seed, options.train_every)
    for pair in sorted(missed := pairs_never_met(outcome.plans, options.release), key=str):
        print("never met:", dict(pair))
    raise SystemExit(bool(outcome.disagreements or missed))


if __name__ == "__main__":
    main()

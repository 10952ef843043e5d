"""Times dl4jax beside its plain kernels, PyTorch, Keras, Flax and DL4J. Run it on an idle machine."""

import argparse

from benchmarks import workloads
from benchmarks.installation import PEERS, PLAIN
from benchmarks.racing import installed, race
from benchmarks.reporting import NONE, cost, lead, print_heading, print_table


def entrants(name, peers):
    """Keras and Flax have no peepholes. Nor has PyTorch, whose ordinary LSTM stands in as the bar to reach."""
    workload = workloads.WORKLOADS[name]
    absent = {"Keras", "Flax"} if getattr(workload, "peepholes", False) else set()
    absent |= {"Keras", "Flax", "DL4J"} if isinstance(workload, workloads.ResNet) else set()
    return [peer for peer in peers if peer not in absent]


def compare(names, peers, rounds, seconds):
    """Race the peers on each workload, and print the tables."""
    peers, times, costs = installed(peers), [], []
    for name in names:
        results = race(name, entrants(name, peers), rounds, seconds)
        ratios = {
            "Fastest peer ÷ ours": lead(results, "PyTorch", "Keras", "Flax", "DL4J"),
            "Target": workloads.TARGETS.get(name, NONE if name == "resnet" else 1.0),
            "DL4J ÷ ours": lead(results, "DL4J"),
            "Plain ÷ ours": lead(results, PLAIN),
        }
        times.append({"": name, **results} | {column: ratio for column, ratio in ratios.items() if ratio != NONE})
        costs.append({"": name} | {peer: cost(result) for peer, result in results.items()})
    print_table("Milliseconds per step: the median of the turns, and half their interquartile range.", times)
    print_table("The first step, which includes compiling, and the peak memory of the process.", costs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {' '.join(workloads.WORKLOADS)}; W1 to W7 unless given")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--rounds", type=int, default=7, help="how many turns a contender has, at least 2")
    parser.add_argument("--seconds", type=float, default=0.25, help="the least length of a turn")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(workloads.WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()}")
    if options.rounds < 2:
        parser.error("--rounds must be at least 2")

    print_heading("benchmarks.speed")
    compare(options.workloads or workloads.MAIN, options.peers, options.rounds, options.seconds)


if __name__ == "__main__":
    main()

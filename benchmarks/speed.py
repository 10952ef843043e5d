"""Times dl4jax beside its plain layers, PyTorch, Keras, Flax and DL4J. Run it on an idle machine."""

import argparse
import os
import statistics

import jax

from benchmarks import workloads
from benchmarks.installation import GRAPHS, OURS, PEERS, PLAIN
from benchmarks.racing import installed, race
from benchmarks.reporting import cost, lead, print_heading, print_table

SETS = {"main": workloads.MAIN, "shapes": workloads.OTHER_SHAPES, "large": workloads.LARGE}
RIVALS = {
    "Fastest peer ÷ ours": ("PyTorch", "Keras", "Flax", "DL4J"),
    "CUDA graphs ÷ ours": (GRAPHS,),
    "DL4J ÷ ours": ("DL4J",),
    "Plain ÷ ours": (PLAIN,),
}


def entrants(workload, peers):
    """Keras and Flax have no peepholes. Nor has PyTorch, whose ordinary LSTM stands in as the bar to reach."""
    cell = getattr(workload, "cell", None)
    absent = {"Keras", "Flax"} if cell == "peephole" or isinstance(workload, workloads.ResNet) else set()
    absent |= {"DL4J"} if cell == "gru" or isinstance(workload, workloads.ResNet | workloads.Transformer) else set()
    return [peer for peer in peers if peer not in absent]


def compare(names, peers, setting, rounds, seconds):
    """Race the peers on each workload, and print the tables."""
    peers, times, costs, leads = installed(peers, setting), [], [], {column: [] for column in RIVALS}
    for name in names:
        results = race(name, entrants(workloads.WORKLOADS[name], peers), setting, rounds, seconds)
        times.append({"": name, **results})
        for column, rivals in RIVALS.items():
            if ratio := lead(results, *rivals):
                leads[column].append(ratio)
                times[-1][column] = f"{ratio:.2f}"
        costs.append({"": name} | {peer: cost(result) for peer, result in results.items()})
        if not setting.on_gpu and all(peer in results and results[peer].memory for peer in (OURS, "PyTorch")):
            costs[-1]["Our memory ÷ PyTorch's"] = f"{results[OURS].memory / results['PyTorch'].memory:.2f}"
    means = {column: f"{statistics.geometric_mean(ratios):.2f}" for column, ratios in leads.items() if ratios}
    times.append({"": "Geometric mean"} | dict.fromkeys(peers, "") | means)
    print_table("Milliseconds per step: the median of the turns, and half their interquartile range.", times)
    print_table("The first step, which includes compiling, and the peak memory of the process.", costs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    listed = "; ".join(f"{name} ({' '.join(members)})" for name, members in SETS.items())
    parser.add_argument("workloads", nargs="*", help=f"workloads or sets of them: {listed}")
    parser.add_argument("--peers", nargs="+", help=f"any of {PEERS}; all of the device's unless given")
    parser.add_argument("--device", choices=PEERS, default="cpu")
    parser.add_argument("--precision", choices=("float32", "tensorfloat32", "bfloat16"), default="float32")
    parser.add_argument("--rounds", type=int, default=7, help="how many turns a contender has, at least 2")
    parser.add_argument("--seconds", type=float, default=0.25, help="the least length of a turn")
    options = parser.parse_args()
    setting, peers = workloads.Setting(options.device, options.precision), options.peers or PEERS[options.device]
    chosen = options.workloads or ("main", "large" if setting.on_gpu else "shapes")
    names = [name for given in chosen for name in SETS.get(given, [given])]
    if unknown := set(names) - set(workloads.WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()}")
    if unknown := set(peers) - set(PEERS[setting.device]):
        parser.error(f"there is no peer {unknown.pop()} on a {setting.device.upper()}")
    if options.rounds < 2:
        parser.error("--rounds must be at least 2")
    if not setting.on_gpu and setting.precision != "float32":
        parser.error("--precision is for a GPU")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the contenders share the GPU
    if setting.on_gpu and jax.default_backend() != "gpu":
        parser.error("JAX finds no GPU")

    print_heading("benchmarks.speed")
    compare(names, peers, setting, options.rounds, options.seconds)


if __name__ == "__main__":
    main()

"""Reads from the gradient nodes what was differentiated. That is all they are used for, since JAX differentiates."""

import re
from typing import NamedTuple

from compat.common.errors import ConversionError
from compat.tensorflow.dataflow import VARIABLES, Dataflow
from compat.tensorflow.tensors import Tensor

_SEED = re.compile(r"(.+/)(?:Fill|grad_ys_0)")
_SUMS = ("Add", "AddV2", "AddN", "Identity")


class Backward(NamedTuple):
    """One call of ``tf.gradients``: the prefix of its nodes' names, and the array of ones that it starts from."""

    scope: str
    seed: str


def backward_passes(flow: Dataflow) -> list[Backward]:
    """Every backward pass in the graph."""
    seeds = (Backward(found[1], name) for name in flow.having(("Fill",)) if (found := _SEED.fullmatch(name)))
    return [backward for backward in seeds if _differentiated(flow, backward)]


def loss_of(flow: Dataflow, backward: Backward) -> str:
    """The node that was differentiated.

    No edge leads to it, but the gradient of a node ``a`` is named ``a_grad``. A sum can hand the seed to its terms
    without leaving any node, so the loss is the last node before the seed that would reach just those gradients.
    """
    inputs = flow[backward.seed].inputs
    one = flow[inputs[-1]].get("value") if inputs else None
    if not isinstance(one, Tensor) or one.values != (1,):
        raise ConversionError(f"the gradients under {backward.scope!r} do not start from 1")
    seeded, varying = _differentiated(flow, backward), flow.descendants(flow.having(VARIABLES))

    def reached(name: str) -> set[str]:
        def is_end(name: str) -> bool:
            return name in seeded or flow[name].op not in _SUMS

        return {name for name in flow.ancestors([name], stop=is_end) if is_end(name) and name in varying}

    # The terms of a difference may be seeded along with it.
    last = {name for name in seeded if len(flow.descendants([name]) & seeded) == 1}
    names, after = list(flow.steps), flow.descendants(last)
    earlier = [name for name in names[: names.index(backward.seed)] if name in after]
    for name in [*reversed(earlier), *sorted(last)]:
        if last <= reached(name) <= seeded:
            return name
    raise ConversionError(f"cannot tell what the gradients under {backward.scope!r} are of: name it with `loss=`")


def _differentiated(flow: Dataflow, backward: Backward) -> set[str]:
    """The forward nodes whose gradients read the seed."""
    parts = backward.scope.split("/")
    prefixes = ["".join(f"{part}/" for part in parts[:count]) for count in range(len(parts) - 1)]  # imported graphs
    found = set()
    for reader in flow.readers[backward.seed]:
        inner = reader.removeprefix(backward.scope)
        ends = [suffix.start() for suffix in re.finditer(r"_grad(_\d+)?/", inner)] if inner != reader else []
        names = [prefix + inner[:end] for prefix in prefixes for end in ends]
        found.update([name for name in names if name in flow.steps][:1])
    return found

"""Finds embedding tables, which an optimiser updates row by row with a group of plain operations."""

import re
from collections.abc import Callable

from compat.tensorflow.dataflow import ASSIGNMENTS, VARIABLES, Dataflow

WRITES = re.compile(r"(Resource)?((Sparse)?Apply|Scatter(?!Nd$))[A-Z]\w*")
"""The operations with which optimisers change variables."""

# For each rule whose sparse form gives what its dense form would, the writes that this form consists of.
_SPARSE_FORMS = {
    "ApplyGradientDescent": ({"ScatterSub"}, {"ScatterAdd"}),
    "ApplyAdam": ({"ScatterAdd", "Assign", "AssignSub"},),
    "ApplyAdagrad": ({"SparseApplyAdagrad"},),
}


def sparse_updates(flow: Dataflow, steps: list[str], is_gradient: Callable[[str], bool]) -> dict[str, list[str]]:
    """The steps of each table that is trained exactly as a dense variable beside it is, with an unadjusted gradient."""
    forms = {
        name.rpartition("/update_")[0]: _SPARSE_FORMS[_plain(flow[name].op)]
        for name in steps
        if _plain(flow[name].op) in _SPARSE_FORMS
    }
    found = {}
    for optimizer, expected in forms.items():
        for variable in flow.having(VARIABLES):
            own = [name for name in steps if name.startswith(f"{optimizer}/update_{variable}/")]
            writes = {
                _plain(flow[name].op) for name in own if WRITES.fullmatch(flow[name].op) or flow[name].op in ASSIGNMENTS
            }
            outside = (source for name in own for source in flow[name].inputs if not source.startswith(f"{optimizer}/"))
            adjusted = any(
                not is_gradient(source) and any(map(is_gradient, flow.ancestors([source]))) for source in outside
            )
            if writes in expected and not adjusted:
                found[variable] = own
    return found


def _plain(op: str) -> str:
    return op.removeprefix("Resource").removesuffix("VariableOp")

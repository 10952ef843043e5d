"""Wide sparse inputs, in memory and time that follow the values given and not the width."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from compat.paddle.parts.optimizer import PaddleOptimizer
from functional import Input, Model, Node, Params, Signal, Standard
from functional.data.batch import Feed
from functional.layers import Dense

WIDE = range(2**16, 2**24 + 1)
"""The widths that travel as pairs. Below them a dense row is cheap; above them a float32 cannot hold a column."""


def as_pairs(rows: np.ndarray, columns: np.ndarray, values: np.ndarray | int, count: int) -> np.ndarray:
    """Entries, sorted by their ``rows``, as ``[count, k, 2]``. ``k`` is a power of two, so few shapes are compiled."""
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    pairs = np.zeros((count, max(8, 1 << int(places.max(initial=0)).bit_length()), 2), "float32")
    pairs[rows, places, 0], pairs[rows, places, 1] = columns, values
    return pairs


@dataclass(frozen=True)
class SparseInput(Input):
    """Rows of ``width`` columns, each given as ``[k, 2]`` pairs of a column and its value, or as a dense row."""

    _: KW_ONLY
    width: int

    def conform(self, x: Any) -> Any:
        if x.shape[-1:] != (self.width,):
            return x
        if isinstance(x, jax.core.Tracer):
            return jnp.stack(jnp.broadcast_arrays(jnp.arange(self.width, dtype="float32"), x), -1)
        flat = np.asarray(x).reshape(-1, self.width)
        rows, columns = flat.nonzero()
        return as_pairs(rows, columns, flat[rows, columns], len(flat)).reshape(*x.shape[:-1], -1, 2)


@dataclass(frozen=True)
class SparseDense(Dense):
    """`Dense` of a `SparseInput`: ``[..., k, 2] -> [..., features]``. A column that ``w`` lacks gives NaN."""

    _: KW_ONLY
    width: int

    multiplies_matrices = False  # a narrow type would round the columns

    def init(self, key: Array, x: object) -> Params:
        return self.init_affine(key, (self.width, self.features))

    def apply(self, params: Params, x: Array) -> Array:
        if x.dtype.itemsize < 4:
            raise ValueError(f"{x.dtype} cannot number the columns of a sparse input")
        rows = params["w"].at[x[..., 0].astype("int32")].get(mode="fill", wrap_negative_indices=False)
        return self.finish(params, jnp.einsum("...k,...kf->...f", x[..., 1], rows))


def touched_rows(
    model: Model, inputs: Mapping[str, Signal]
) -> tuple[Model, dict[str, Signal], Callable[[Model], Model]]:
    """A model of only the matrices' rows that ``inputs`` name, the inputs renumbered, and what puts an update back.

    A matrix stays whole if a row without a gradient would move all the same, by decay or momentum.
    """
    inputs, chosen = dict(inputs), dict[str, Array]()
    for port in model.graph.inputs:
        readers = [node for node in model.graph.nodes if port.name in node.inputs]
        if isinstance(port, SparseInput) and port.name in inputs and all(_rests(model, node) for node in readers):
            x, mask = inputs[port.name]
            columns = x[..., 0].astype("int32")
            rows, places = jnp.unique(columns, return_inverse=True, size=columns.size, fill_value=port.width)
            places = jnp.where((columns < 0) | (columns >= port.width), -1, places)
            inputs[port.name] = Signal(jnp.stack([places.astype(x.dtype), x[..., 1]], -1), mask)
            chosen |= dict.fromkeys((node.name for node in readers), rows)

    def mapped(change: Callable[..., Array], *models: Model) -> Model:
        """The first of ``models``, with each chosen matrix and its accumulators changed."""

        def visit(path: tuple[object, ...], *leaves: Array) -> Array:
            names = [key.key for key in path if isinstance(key, jax.tree_util.DictKey)]
            return change(chosen[names[0]], *leaves) if names[1:2] == ["w"] and names[0] in chosen else leaves[0]

        changed: Model = jax.tree.map_with_path(visit, *models)
        return changed

    def put_back(part: Model) -> Model:
        return mapped(lambda rows, new, whole: whole.at[rows].set(new, mode="drop"), part, model)

    return mapped(lambda rows, whole: whole.at[rows].get(mode="clip"), model), inputs, put_back


def _rests(model: Model, node: Node) -> bool:
    """Whether a row of ``node``'s matrix stays as it is in an update that gives it no gradient."""
    optimizer, shared = model.optimizer, any(s.owner == node.name for n in model.graph.nodes for s in n.shares)
    if type(optimizer) is not PaddleOptimizer or optimizer.averaging or shared or node.shares or node.constraints:
        return False
    rule = next((rule for rule in optimizer.rules if (rule.node, rule.key) == (node.name, "w")), optimizer.default_rule)
    decays = any("w" in penalty.names for penalty in node.penalties)
    return optimizer.method in ("momentum", "adagrad") and not decays and (rule.sparse or not rule.momentum)


@dataclass(frozen=True)
class RowByRow(Standard):
    """The standard update, made on `touched_rows` alone."""

    def __call__(self, model: Model, feed: Feed) -> tuple[Model, Array]:
        part, inputs, put_back = touched_rows(model, feed.inputs)
        part, losses = super().__call__(part, feed._replace(inputs=inputs))
        return put_back(part), losses

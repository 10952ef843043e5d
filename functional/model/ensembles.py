"""Several models as one, whose arrays have a first axis more."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from functional.core.layer import Variables
from functional.model.settings import of_all, of_member

if TYPE_CHECKING:
    from functional.model.model import Model

Result = TypeVar("Result")


def stack(models: Iterable["Model"]) -> "Model":
    """An ensemble, which `fit`, `predict` and `evaluate` run as one program. Their results gain a first axis.

    The models may differ in their arrays, and so in their seeds, and in learning rates, dropout rates and penalties.

    >>> from functional import Graph, Input, init, layers
    >>> graph = Graph.sequential(Input("x", (4,)), {"out": layers.Dense(2)})
    >>> stack(init(graph, seed) for seed in range(3)).params["out"]["w"].shape
    (3, 4, 2)
    """
    models = list(models)
    if not models or not all(hasattr(model, "graph") and not count_members(model) for model in models):
        raise ValueError("stack takes one or more models, none of them an ensemble")
    if any(model.origin != models[0].origin for model in models):
        models = [model.replace(origin=None) for model in models]
    if any(model.optimizer_counts for model in models):
        models = [model.replace(optimizer_counts=model.optimizer_counts or _own_counts(model)) for model in models]
    names = [field.name for field in fields(models[0]) if not field.metadata.get("pytree_node", True)]
    shared = {name: of_all([getattr(model, name) for model in models], name) for name in names}
    with models[0].numerics.scope():
        ensemble: Model = jax.tree.map_with_path(_stacked, *(model.replace(**shared) for model in models))
    return ensemble


def unstack(ensemble: "Model") -> list["Model"]:
    """The members of an ensemble, as ordinary models."""
    if not count_members(ensemble):
        raise ValueError("this is a single model; functional.stack makes an ensemble")
    return [member(ensemble, index) for index in range(count_members(ensemble))]


def member(ensemble: "Model", index: int) -> "Model":
    """One model of an ensemble."""
    with ensemble.numerics.scope():
        model: Model = jax.tree.map(lambda leaf: leaf[index], ensemble)
    return model.replace(graph=of_member(model.graph, index), optimizer=of_member(model.optimizer, index))


def outline(model: "Model") -> tuple[Variables, Variables]:
    """A single model's parameters and statistics. For an ensemble, zeros in the shapes of one member's, at no cost."""
    variables = model.params, model.statistics
    if count_members(model):
        variables = jax.tree.map(lambda leaf: np.broadcast_to(np.zeros((), leaf.dtype), leaf.shape[1:]), variables)
    return variables


def count_members(model: "Model") -> int:
    """The size of an ensemble, or 0 for a single model."""
    shape: tuple[int, ...] = getattr(model.step, "shape", ())
    return shape[0] if shape else 0


def each_member(function: Callable[..., Result], model: "Model", *shared: Any) -> Result:
    """``function(model, *shared)``, or its results for all the members of an ensemble, along a first axis."""
    return jax.vmap(lambda one: function(one, *shared))(model) if count_members(model) else function(model, *shared)


def require_single(model: "Model", what: str) -> None:
    """Refuse an ensemble."""
    if count_members(model):
        raise ValueError(f"{what} takes one model, not an ensemble: functional.unstack gives the members")


def _own_counts(model: "Model") -> dict[str, jax.Array]:
    return {"step": model.step, "first_epoch": jnp.zeros_like(model.epoch), "examples": model.examples}


def _stacked(path: Any, *leaves: jax.Array) -> jax.Array:
    if len(shapes := {jnp.shape(leaf) for leaf in leaves}) > 1:
        raise ValueError(f"the models differ in the shape of {jax.tree_util.keystr(path)}: {sorted(shapes)}")
    return jnp.stack(leaves)

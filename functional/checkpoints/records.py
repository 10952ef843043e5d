"""A model as a JSON record and a list of arrays, and back."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax

from functional.checkpoints.arrays import describe_array
from functional.checkpoints.codec import NotDescribedError, decode, encode
from functional.graph import Graph
from functional.model import Model
from functional.model.update import trainable
from functional.optimizers import Optimizer, Transformation

_STATIC = tuple(field.name for field in dataclasses.fields(Model) if not field.metadata.get("pytree_node", True))
_DYNAMIC = tuple(field.name for field in dataclasses.fields(Model) if field.name not in _STATIC)


@dataclass(frozen=True)
class AbsentOptimizer(Optimizer):
    """Stands for an optimiser that a file could not describe. The model keeps its state, as arrays by path."""

    def transformation(self, graph: Graph) -> Transformation:
        raise ValueError(
            "this model was saved with an optimiser of your own, whose state a file can hold but whose code it cannot. "
            "Go on with functional.load(folder, optimizer=the_same_one), or afresh with model.with_optimizer(...)"
        )


def describe_model(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """The static fields as JSON, and by place the values in them that JSON cannot hold."""
    left_out: dict[str, Any] = {}
    return {name: encode(getattr(model, name), name, left_out) for name in _STATIC}, left_out


def to_record(model: Model) -> tuple[dict[str, Any], list[Any]]:
    """The record, in which each array is its index in the list."""
    arrays: list[Any] = []

    def number(array: Any) -> int:
        arrays.append(array)
        return len(arrays) - 1

    state = model.opt_state if isinstance(model.optimizer, AbsentOptimizer) else _by_path(model.opt_state)
    trees = {name: getattr(model, name) for name in _DYNAMIC} | {"opt_state": state}
    record = {"static": describe_model(model)[0], "trees": _map_dicts(number, trees)}
    return record | {"arrays": [describe_array(array) for array in arrays]}, arrays


def from_record(
    record: Mapping[str, Any], arrays: Sequence[Any], like: Model | None, optimizer: Optimizer | None
) -> Model:
    """The inverse of `to_record`. ``like`` supplies what JSON could not hold; ``optimizer`` replaces the saved one."""
    supplied = {} if like is None else describe_model(like)[1]
    static = {name: decode(data, name, supplied) for name, data in record["static"].items() if name != "optimizer"}
    model = Model(**_map_dicts(arrays.__getitem__, record["trees"]), **static, optimizer=AbsentOptimizer())
    if optimizer is not None:
        return _with_saved_state(model, optimizer)
    try:
        saved = decode(record["static"]["optimizer"], "optimizer", supplied)
        return model if isinstance(saved, AbsentOptimizer) else _with_saved_state(model, saved)
    except NotDescribedError:
        return model
    except ValueError as error:  # the parameters are still worth having
        warnings.warn(f"the model can predict, but its optimiser could not be rebuilt: {error}", stacklevel=2)
        return model


def _with_saved_state(model: Model, optimizer: Optimizer) -> Model:
    """Puts the arrays that ``model.opt_state`` holds by path into the structure that ``optimizer`` has."""
    saved: Any = model.opt_state
    model = model.replace(optimizer=optimizer)
    init = optimizer.transformation(model.graph).init
    for size in reversed(model.step.shape):  # an ensemble
        init = jax.vmap(init, axis_size=size)
    with model.numerics.scope():
        fresh = jax.eval_shape(init, trainable(model))
    needed, found = ({path: leaf.shape for path, leaf in leaves.items()} for leaves in (_by_path(fresh), saved))
    if needed != found:
        path = min(path for path in needed | found if needed.get(path) != found.get(path))
        raise ValueError(
            f"the saved optimiser state does not fit this optimiser: at {path} it has "
            f"{found.get(path, 'nothing')} where {needed.get(path, 'nothing')} is needed"
        )
    return model.replace(opt_state=jax.tree.unflatten(jax.tree.structure(fresh), [saved[path] for path in needed]))


def _by_path(tree: Any) -> dict[str, Any]:
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


def _map_dicts(function: Callable[[Any], Any], tree: Any) -> Any:
    if not isinstance(tree, Mapping):
        if not (isinstance(tree, int) or hasattr(tree, "dtype")):
            raise TypeError(f"parameters and statistics must be arrays in dicts to be saved, not {type(tree).__name__}")
        return function(tree)
    if not all(isinstance(name, str) for name in tree):
        raise TypeError(f"parameters and statistics must have strings for names to be saved, not {list(tree)}")
    return {name: _map_dicts(function, branch) for name, branch in tree.items()}

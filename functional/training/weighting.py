"""The ``class_weight`` and ``sample_weight`` of `fit`."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from numbers import Integral
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from functional.core.programs import bounded_jit
from functional.core.signals import masked
from functional.data.batch import CLASS_WEIGHTS, Batch, count_examples, read_batch
from functional.data.preparation import classes_of
from functional.data.sources import Source
from functional.graph.ports import Output
from functional.model import Model
from functional.model.ensembles import count_members, member
from functional.model.objective import class_shares, loss_nodes, targets
from functional.model.step import bare
from functional.model.update import score

ClassWeight = Mapping[Any, float] | Literal["balanced"]
Weights = NDArray[np.float64]


def checked_weights(given: ArrayLike, count: int, what: str) -> Weights:
    """``[count]`` weights."""
    weights = np.asarray(given, float)
    if weights.shape != (count,):
        hint = "; single steps are weighted by a label mask" if weights.ndim > 1 else ""
        raise ValueError(f"{what} must have the shape [{count}], not {list(weights.shape)}{hint}")
    if (wrong := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(f"{what} must be finite and not negative, but holds {weights[wrong[0]]} at {wrong[0]}")
    return weights


def class_weighting(model: Model, source: Source, given: ClassWeight) -> Callable[[Batch], Batch]:
    """What puts the weights of the classes among the labels of a checked batch."""
    ports = [port for port in model.graph.outputs if port.takes_labels and port.classifies]
    if len(ports) != 1:
        raise ValueError(f"class_weight is for a model with one output of classes, but this one has {len(ports)}")
    (port,), checker = ports, model.checker(loss_nodes(model.graph))
    if isinstance(given, Mapping):
        row = cache(partial(_named, given, port, classes_of(model).get(port.name, ())))
    elif isinstance(given, str) and given == "balanced":
        source.require_repeatable()
        one = bare(member(model, 0) if count_members(model) else model)
        counts = sum(np.asarray(_count_classes(one, batch, port.name), float) for batch in source.batches())
        row = cache(partial(_balanced, np.asarray(counts), port))
    else:
        raise TypeError(f"class_weight is a dict from class to weight, or 'balanced'; got {given!r}")

    def weigh(batch: Batch) -> Batch:
        weights = row(checker.shapes(batch, (port.name,))[port.name][-1]).astype(model.dtype)
        rows = np.broadcast_to(weights, (count_examples(batch), len(weights)))
        return batch._replace(labels=batch.labels | {CLASS_WEIGHTS: rows})

    return weigh


def _named(given: Mapping[Any, float], port: Output, names: Sequence[str], width: int) -> Weights:
    """A class that the dict leaves out weighs 1. Of several yes-or-no outputs, it weighs each one's yes."""
    weights = np.ones(classes := max(width, 2))
    for key, weight in given.items():
        index = names.index(str(key)) if str(key) in names else key
        if not (isinstance(index, Integral) and 0 <= int(index) < classes):
            raise ValueError(f"class_weight names {key!r}, but the classes are {list(names) or f'0 to {classes - 1}'}")
        weights[int(index)] = weight
    checked_weights(weights, classes, "class_weight")
    return np.append(np.ones(width), weights) if port.yes_or_no and width > 1 else weights


def _balanced(counts: Weights, port: Output, width: int) -> Weights:
    """Weights that give each class that occurs, or each output's no and yes, the same total."""
    groups = counts.reshape(-1, width if port.yes_or_no else 1)
    return np.ravel(groups.sum(0) / np.maximum((groups > 0).sum(0), 1) / np.where(groups > 0, groups, np.inf))


@partial(bounded_jit, static_argnums=2)
def _count_classes(model: Model, batch: Batch, name: str) -> Array:
    """Only the output's mask is read, so the compiler leaves out the network."""
    feed, (port,) = read_batch(model.graph, batch), (port for port in model.graph.outputs if port.name == name)
    labels, mask = targets(port, score(model, feed, training=False)[2].signals[name], feed.labels[name])
    positions = tuple(range(labels.ndim - 1))
    return jnp.concatenate([masked(share, mask).sum(positions, "float32") for share in class_shares(port, labels)])

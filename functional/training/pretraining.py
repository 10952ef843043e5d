"""Layer-wise pretraining. Each layer is trained as a model of its own, so all that `fit` offers applies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import jax.numpy as jnp

from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params, derive_key
from functional.core.signals import Signal, Spec
from functional.data.batch import Batch, as_batch
from functional.edits import freeze, map_layers, subgraph
from functional.graph import Graph
from functional.graph.ports import Output
from functional.graph.walking import layers_within
from functional.layers.autoencoders import Pretrainable
from functional.losses import Minimize
from functional.model import Model
from functional.model.model import with_fresh_state
from functional.model.procedures import Standard
from functional.model.update import overlay
from functional.training.history import History
from functional.training.loop import fit


def pretrain(
    model: Model, data: Any, *, layers: Iterable[str] | None = None, **options: Any
) -> tuple[Model, dict[str, History]]:
    """Train layers on their own losses, one after another. Returns the model, and each layer's history.

    A layer reads what those before it give in inference. It has a fresh optimiser state and its own step count;
    the model's are left as they are.

    Args:
        model: The model.
        data: An array of inputs ``[examples, ...]``, or anything that `fit` takes. Labels are not read.
        layers: The names of the layers; by default every autoencoder and RBM that is not frozen.
        options: Those of `fit`, such as ``epochs`` and ``batch_size``, for each layer.
    """
    names = pretrainable(model.graph) if layers is None else [layers] if isinstance(layers, str) else list(layers)
    if not names:
        raise ValueError("this model has no layer that can be pretrained")
    histories = {}
    for name in names:
        part = pretraining_model(model, name)
        part, histories[name] = fit(part, _without_labels(data, model.graph, part.graph), **options)
        model = model.replace(params=overlay(model.params, {name: part.params[name]}))
        if histories[name].interrupted:
            break
    return model, histories


def pretrainable(graph: Graph) -> tuple[str, ...]:
    """The nodes that can be pretrained, in order."""
    return tuple(node.name for node in graph.nodes if not node.frozen and pretrainable_within(node.layer))


def pretrainable_within(layer: Layer) -> Pretrainable | None:
    """The layer that has a loss of its own: ``layer``, or one that it wraps."""
    return next((part for part in layers_within(layer, steps=False) if isinstance(part, Pretrainable)), None)


def pretraining_model(model: Model, name: str) -> Model:
    """The part of ``model`` up to the node ``name``, which alone is trained, and whose output is its own loss."""
    graph = pretraining_graph(model.graph, name)
    params, statistics = ({n: tree[n] for n in tree if n in graph} for tree in (model.params, model.statistics))
    part = model.replace(params=params, statistics=statistics, graph=graph, procedure=Standard(), origin=None)
    counts = {count: jnp.zeros_like(getattr(model, count)) for count in ("step", "examples")}
    return with_fresh_state(part.replace(key=derive_key(model.key, name), **counts))


@lru_cache(maxsize=64)
def pretraining_graph(graph: Graph, name: str) -> Graph:
    """The graph of `pretraining_model`."""
    node = graph[name]
    if (layer := pretrainable_within(node.layer)) is None or node.frozen:
        raise ValueError(f"{node.label} cannot be pretrained: it {'is frozen' if layer else 'has no loss of its own'}")
    graph = subgraph(graph, [Output(name, loss=Minimize(), inherit_mask=False)])
    graph = freeze(graph, *(other.name for other in graph.nodes if other.name != name), ancestors=False)
    node = replace(node, penalties=(*node.penalties, *layer.pretraining_penalties))
    graph = replace(graph, nodes=tuple(node if other.name == name else other for other in graph.nodes))
    return map_layers(graph, lambda part: OwnLoss(layer) if part == layer else part, [name])


@dataclass(frozen=True)
class OwnLoss(Layer):
    """The pretraining loss of ``layer``: ``[batch, n] -> [batch, 1]``."""

    layer: Pretrainable

    def init(self, key: Key, x: Spec) -> Params:
        return self.layer.init(key, x)

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x = inputs[0].value
        losses = self.layer.pretraining_loss(params, x.reshape(-1, x.shape[-1]), context.key)
        return Signal(losses.reshape(len(x), -1).sum(1, keepdims=True)), statistics, carry


def unlabelled(batch: Batch, whole: Graph, part: Graph) -> Batch:
    """What ``part`` reads of a batch for the graph ``whole``."""

    def select(given: object) -> Any:
        names = [port.name for port in whole.inputs]
        if isinstance(given, tuple | list) and len(given) == len(names) > 1:
            given = dict(zip(names, given, strict=True))
        if not isinstance(given, dict):
            return given
        return {name: x for name, x in given.items() if name not in names or any(name == p.name for p in part.inputs)}

    return Batch(select(batch.inputs), None, select(batch.input_mask))


def _without_labels(data: Any, whole: Graph, part: Graph) -> object:
    def strip(item: object) -> Batch:
        return unlabelled(Batch(item) if _is_inputs(item) else as_batch(item), whole, part)

    if _is_inputs(data) or isinstance(getattr(data, "batch", data), tuple):
        return strip(data)
    if isinstance(data, Iterator):
        return map(strip, data)
    return lambda: map(strip, data() if callable(data) else data)


def _is_inputs(data: object) -> bool:
    return hasattr(data, "shape") or isinstance(data, dict)

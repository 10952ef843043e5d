"""The rules that replace plain nodes with tuned or fused ones.

Rules match exact classes, since a subclass may compute anything. They see no shapes: a tuned layer looks at its
input when it is traced, and runs its plain twin where that is the faster or the only right choice.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeVar

import jax

from functional import activations
from functional.core.layer import Layer
from functional.core.static import arguments_of
from functional.graph import Node, Share
from functional.graph.walking import map_within
from functional.kernels.conv_max import ConvMax
from functional.kernels.convolution import ConvPool, TunedConv, worthwhile
from functional.kernels.packing import TunedBidirectional
from functional.kernels.pooling import TunedPool
from functional.kernels.recurrence import TunedLSTM, TunedSimpleRNN
from functional.kernels.rows import TunedDense
from functional.layers.convolution import Conv
from functional.layers.dense import Dense
from functional.layers.pooling import GlobalPool, Pool
from functional.layers.recurrent import LSTM, SimpleRNN
from functional.layers.sequences import Bidirectional, RepeatOverTime
from functional.layers.vertices import Merge, Subset

Nodes = tuple[Node, ...]
Kind = TypeVar("Kind", bound=Layer)

_TWINS: dict[type[Layer], type[Layer]] = {
    LSTM: TunedLSTM,
    SimpleRNN: TunedSimpleRNN,
    Conv: TunedConv,
    Pool: TunedPool,
    Dense: TunedDense,
    Bidirectional: TunedBidirectional,
}


def tune(nodes: Nodes, wanted: tuple[str, ...]) -> Nodes:
    """Nodes that compute the same ``wanted`` signals, faster on the current back end."""
    return _tuned_for_cpu(nodes, wanted) if jax.default_backend() == "cpu" else nodes


@lru_cache(maxsize=256)
def _tuned_for_cpu(nodes: Nodes, wanted: tuple[str, ...]) -> Nodes:
    for rule in (_fuse_conv_max, _fuse_conv_pool, _keep_batch_last, _project_once):
        nodes = _prune(tuple(rule(_View(nodes, wanted))), wanted)
    return map_within(nodes, _twin)


class _View:
    """Nodes, with what a rule needs to know about who reads them."""

    def __init__(self, nodes: Nodes, wanted: tuple[str, ...]) -> None:
        self.nodes, self._by_name = nodes, {node.name: node for node in nodes}
        self._readers = Counter([*wanted, *(name for node in nodes for name in node.inputs)])

    def exactly(self, name: str, kind: type[Layer]) -> Node | None:
        """The node ``name``, if its layer is exactly a ``kind``."""
        node = self._by_name.get(name)
        return node if node is not None and type(node.layer) is kind else None

    def private(self, name: str, kind: type[Layer]) -> Node | None:
        """`exactly`, for a node with one reader, which may therefore absorb it."""
        return self.exactly(name, kind) if self._readers[name] == 1 else None


def _fuse_conv_max(view: _View) -> Iterator[Node]:
    """Conv -> global max, and Convs -> Merge -> global max. Those on one input become one node, cut up afterwards."""
    groups: dict[object, dict[str, list[Node]]] = {}
    for node in view.nodes:
        if convs := _pooled_convs(view, node):
            key = node.name if len(convs) > 1 else (convs[0].inputs, convs[0].in_features)
            groups.setdefault(key, {})[node.name] = convs
    replacements: dict[str, list[Node]] = {}
    for pools in groups.values():
        convs = [conv for some in pools.values() for conv in some]
        layer = ConvMax(tuple(_layer(conv, Conv) for conv in convs), merged=len(pools) < len(convs))
        shares = tuple(share for index, conv in enumerate(convs) for share in _borrow(conv, f"{index}/"))
        fused = _in_place_of(convs[0], f"max of {list(pools)}", layer, shares)
        replacements[next(iter(pools))], start = [fused], 0
        for name, some in pools.items():
            stop = start + sum(_layer(conv, Conv).features for conv in some)
            replacements.setdefault(name, []).append(Node(name, Subset(start, stop), (fused.name,)))
            start = stop
    for node in view.nodes:
        yield from replacements.get(node.name, [node])


def _pooled_convs(view: _View, node: Node) -> list[Node]:
    """The convolutions whose global maximum ``node`` is, or none."""
    if node.layer != GlobalPool("max", p=getattr(node.layer, "p", 2)) or len(node.inputs) != 1:
        return []
    merge = view.private(node.inputs[0], Merge)
    names = merge.inputs if merge and merge.layer == Merge() else node.inputs
    convs = [conv for name in names if (conv := view.private(name, Conv))]
    if len(convs) < len(names) or len({(conv.inputs, conv.in_features) for conv in convs}) != 1:
        return []
    layers = [_layer(conv, Conv) for conv in convs]
    fits = node.in_features in (None, sum(layer.features for layer in layers))
    fits &= merge is None or merge.in_features in (None, layers[0].features)
    return convs if fits and all(_is_element_wise(layer.activation) for layer in layers) else []


def _fuse_conv_pool(view: _View) -> Iterator[Node]:
    """Conv -> max Pool."""
    for node in view.nodes:
        source = view.private(node.inputs[0], Conv) if type(node.layer) is Pool and len(node.inputs) == 1 else None
        if source is not None:
            conv, pool = _layer(source, Conv), _twin(node.layer)
            if ConvPool.serves(conv, pool) and node.in_features in (None, conv.features):
                node = _in_place_of(source, node.name, ConvPool(conv, pool), _borrow(source))
        yield node


def _keep_batch_last(view: _View) -> Iterator[Node]:
    """ConvPool -> ConvPool."""
    readers = {node.inputs[0]: node.layer for node in view.nodes if isinstance(node.layer, ConvPool)}
    for node in view.nodes:
        if (reader := readers.get(node.name)) and view.private(node.name, ConvPool):
            layer = _layer(node, ConvPool)
            batch_last = worthwhile(reader.conv, reader.pool.kernel, layer.conv.features)
            node = dataclasses.replace(node, layer=dataclasses.replace(layer, batch_last=batch_last))
        yield node


def _project_once(view: _View) -> Iterator[Node]:
    """RepeatOverTime -> Merge -> a recurrent layer."""
    for node in view.nodes:
        recurrent = type(node.layer) in (LSTM, SimpleRNN) and len(node.inputs) == 1
        if recurrent and (merge := view.exactly(node.inputs[0], Merge)) and merge.layer == Merge():
            steady = tuple(view.exactly(name, RepeatOverTime) is not None for name in merge.inputs)
            if any(steady) and not all(steady):
                layer = dataclasses.replace(_twin(node.layer), steady=steady)
                node = dataclasses.replace(node, layer=layer, inputs=merge.inputs, in_features=merge.in_features)
        yield node


def _in_place_of(first: Node, name: str, layer: Layer, shares: tuple[Share, ...]) -> Node:
    """A fused node, which reads what the ``first`` of its parts did."""
    return Node(name, layer, first.inputs, in_features=first.in_features, frozen=first.frozen, shares=shares)


def _twin(layer: Layer) -> Any:
    """The tuned twin of ``layer``, or else ``layer``."""
    return _TWINS[type(layer)](**arguments_of(layer)) if type(layer) in _TWINS else layer


def _borrow(conv: Node, prefix: str = "") -> tuple[Share, ...]:
    """What gives another node the parameters of ``conv``, wherever they are stored."""
    names = ("w", "b") if _layer(conv, Conv).use_bias else ("w",)
    places = {name: (conv.name, name) for name in names} | {s.name: (s.owner, s.source) for s in conv.shares}
    return tuple(Share(prefix + name, *place) for name, place in places.items())


def _prune(nodes: Nodes, wanted: tuple[str, ...]) -> Nodes:
    needed = set(wanted)
    for node in reversed(nodes):
        if node.name in needed:
            needed.update(node.inputs)
    return tuple(node for node in nodes if node.name in needed)


def _layer(node: Node, kind: type[Kind]) -> Kind:
    assert isinstance(node.layer, kind)
    return node.layer


def _is_element_wise(activation: activations.Activation) -> bool:
    built_in = type(activation).__module__ == activations.__name__
    return activation.monotone or (built_in and not isinstance(activation, activations.Softmax))

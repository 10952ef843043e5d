"""The rules that replace plain nodes with the CPU's tuned or fused ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from functional import activations
from functional.core.layer import Layer
from functional.graph import Node, Share
from functional.kernels.cpu.attention import PARTS, TunedBlock
from functional.kernels.cpu.conv_max import ConvMax
from functional.kernels.cpu.convolution import ConvPool, TunedConv
from functional.kernels.cpu.normalization import TunedBatchNorm
from functional.kernels.cpu.packing import TunedBidirectional
from functional.kernels.cpu.pooling import TunedPool
from functional.kernels.cpu.recurrence import TunedGRU, TunedLSTM, TunedSimpleRNN
from functional.kernels.rewriting import Twins, View, twin_of
from functional.layers.convolution import Conv
from functional.layers.normalization import BatchNorm
from functional.layers.pooling import GlobalPool, Pool
from functional.layers.recurrent import GRU, LSTM, SimpleRNN
from functional.layers.sequences import Bidirectional, RepeatOverTime
from functional.layers.transformer import TransformerBlock
from functional.layers.vertices import Activate, Merge, Subset

Kind = TypeVar("Kind", bound=Layer)

TWINS: Twins = {
    LSTM: TunedLSTM,
    GRU: TunedGRU,
    SimpleRNN: TunedSimpleRNN,
    Conv: TunedConv,
    Pool: TunedPool,
    TransformerBlock: TunedBlock,
    **PARTS,
    Bidirectional: TunedBidirectional,
}


def _fuse_conv_max(view: View) -> Iterator[Node]:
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


def _pooled_convs(view: View, node: Node) -> list[Node]:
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


def _fuse_conv_pool(view: View) -> Iterator[Node]:
    """Conv -> max Pool."""
    for node in view.nodes:
        source = view.private(node.inputs[0], Conv) if type(node.layer) is Pool and len(node.inputs) == 1 else None
        if source is not None:
            conv, pool = _layer(source, Conv), _layer(node, Pool)
            if ConvPool.serves(conv, pool) and node.in_features in (None, conv.features):
                node = _in_place_of(source, node.name, ConvPool(conv, pool), _borrow(source))
        yield node


def _fuse_norm_relu(view: View) -> Iterator[Node]:
    """BatchNorm, and BatchNorm -> ReLU. It keeps its name, which its statistics go by.

    A subclass counts too, if it differs only in how it stores them.
    """
    norms = {node.name: node for node in view.nodes if type(node.layer).forward is BatchNorm.forward}
    relus = {node.inputs[0]: node for node in view.nodes if node.layer == Activate(activations.ReLU())}
    fused = {name: relus[name] for name in norms.keys() & relus if view.private(name, type(norms[name].layer))}
    for node in view.nodes:
        if node.name in norms:
            node = replace(node, layer=TunedBatchNorm(_layer(node, BatchNorm), rectifies=node.name in fused))
        elif node.inputs and fused.get(node.inputs[0]) is node:
            node = replace(node, layer=Activate(activations.Identity()))
        yield node


def _project_once(view: View) -> Iterator[Node]:
    """RepeatOverTime -> Merge -> a recurrent layer."""
    for node in view.nodes:
        recurrent = type(node.layer) in (LSTM, GRU, SimpleRNN) and len(node.inputs) == 1
        if recurrent and (merge := view.exactly(node.inputs[0], Merge)) and merge.layer == Merge():
            steady = tuple(view.exactly(name, RepeatOverTime) is not None for name in merge.inputs)
            if any(steady) and not all(steady):
                layer = twin_of(node.layer, TWINS, steady=steady)
                node = replace(node, layer=layer, inputs=merge.inputs, in_features=merge.in_features)
        yield node


def _in_place_of(first: Node, name: str, layer: Layer, shares: tuple[Share, ...]) -> Node:
    """A fused node, which reads what the ``first`` of its parts did."""
    return Node(name, layer, first.inputs, in_features=first.in_features, frozen=first.frozen, shares=shares)


def _borrow(conv: Node, prefix: str = "") -> tuple[Share, ...]:
    """What gives another node the parameters of ``conv``, wherever they are stored."""
    names = ("w", "b") if _layer(conv, Conv).use_bias else ("w",)
    places = {name: (conv.name, name) for name in names} | {s.name: (s.owner, s.source) for s in conv.shares}
    return tuple(Share(prefix + name, *place) for name, place in places.items())


def _layer(node: Node, kind: type[Kind]) -> Kind:
    assert isinstance(node.layer, kind)
    return node.layer


def _is_element_wise(activation: activations.Activation) -> bool:
    built_in = type(activation).__module__ == activations.__name__
    return activation.monotone or (built_in and not isinstance(activation, activations.Softmax))


RULES = (_fuse_conv_max, _fuse_conv_pool, _fuse_norm_relu, _project_once)

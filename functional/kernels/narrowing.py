"""Mixed precision: the layers that multiply matrices compute in a narrow type, and everything else in the wide one."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp

from functional.core.layer import Carry, Context, Forward, Inputs, Layer, Params
from functional.core.signals import Signal
from functional.graph import Node
from functional.graph.walking import layers_within, map_within
from functional.layers.over_time import OverTime


@dataclass(frozen=True)
class Narrowed(Layer):
    """``layer``, with its parameters and inputs cast to ``dtype`` and its results cast back."""

    layer: Layer
    dtype: str

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        wide = jnp.result_type(*params.values(), *(x.value for x in inputs))
        inputs = tuple(Signal(_cast(x.value, self.dtype), x.mask) for x in inputs)
        y, statistics, carry = self.layer.forward(_cast(params, self.dtype), statistics, carry, inputs, context)
        return Signal(_cast(y.value, wide), y.mask), _cast(statistics, wide), _cast(carry, wide)


def narrow(nodes: tuple[Node, ...], dtype: str | None) -> tuple[Node, ...]:
    """``nodes``, with those that multiply matrices computing in ``dtype``, if that is given."""
    if dtype is None:
        return nodes

    def within_step(layer: Layer) -> Layer:
        """Node by node, so that the memories stay wide and an embedding does not hold back its neighbours."""
        if not isinstance(layer, OverTime):
            return layer
        return replace(layer, step=replace(layer.step, nodes=tuple(map(narrowed, layer.step.nodes))))

    def narrowed(node: Node) -> Node:
        return replace(node, layer=Narrowed(node.layer, dtype)) if _suits(node.layer) else node

    return tuple(map(narrowed, map_within(nodes, within_step)))


def _suits(layer: Layer) -> bool:
    """Ids may travel as floats, which a narrow type would round: 257 is 256 in bfloat16."""
    parts = list(layers_within(layer, steps=False))
    return any(part.multiplies_matrices for part in parts) and all(part.id_limit() is None for part in parts)


def _cast(tree: Any, dtype: Any) -> Any:
    return jax.tree.map(lambda x: x.astype(dtype) if jnp.issubdtype(x.dtype, jnp.floating) else x, tree)

"""Mixed precision: the layers that multiply matrices compute in a narrow type, and everything else in the wide one."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from functional.core.layer import Carry, Context, Forward, Inputs, Layer, Params
from functional.core.signals import Signal
from functional.graph import Node
from functional.layers.convolution import Conv
from functional.layers.dense import Dense
from functional.layers.recurrent import Recurrent


@dataclasses.dataclass(frozen=True)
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
    """``nodes``, with the dense, convolutional and recurrent ones computing in ``dtype``, if that is given."""
    return tuple(
        dataclasses.replace(node, layer=Narrowed(node.layer, dtype)) if dtype and _suits(node.layer) else node
        for node in nodes
    )


def _suits(layer: Layer) -> bool:
    """Ids may travel as floats, which a narrow type would round: 257 is 256 in bfloat16."""
    parts = list(_layers_in(layer))
    multiplies = any(isinstance(part, Dense | Conv | Recurrent) for part in parts)
    return multiplies and all(part.id_limit() is None for part in parts)


def _layers_in(value: Any) -> Iterator[Layer]:
    if isinstance(value, tuple):
        for item in value:
            yield from _layers_in(item)
    elif isinstance(value, Layer):
        yield value
        yield from _layers_in(tuple(vars(value).values()))


def _cast(tree: Any, dtype: Any) -> Any:
    return jax.tree.map(lambda x: x.astype(dtype) if jnp.issubdtype(x.dtype, jnp.floating) else x, tree)

"""Convolutions in the one layout that XLA's CPU back end runs well inside a loop.

Outside a loop XLA brings any convolution to channels-last form itself. Inside one it does not, and falls back on code
that is some 30 times slower. JAX's own gradients of a convolution are never in that form.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from functional.layers.convolution import channels_last
from functional.layers.windows import Pairs, Sizes


@partial(jax.custom_vjp, nondiff_argnums=(2, 3, 4))
def correlate(x: Array, w: Array, strides: Sizes, pads: Pairs, dilations: Sizes) -> Array:
    """The linear part of an ungrouped `Conv`, with gradients that are channels-last convolutions too."""
    return _convolution(x, w, strides, pads, rhs_dilation=dilations)


def _keep_operands(x: Array, w: Array, *geometry: Any) -> tuple[Array, tuple[Array, Array]]:
    return correlate(x, w, *geometry), (x, w)


def _gradients(strides: Sizes, pads: Pairs, dilations: Sizes, operands: tuple[Array, Array], d_y: Array) -> Any:
    x, w = operands
    kernel, axes = (
        w.shape[:-2],
        zip(x.shape[1:-1], d_y.shape[1:-1], w.shape[:-2], strides, pads, dilations, strict=True),
    )
    margins = [
        ((taps - 1) * gap - low, size + low - (outputs - 1) * stride - 1)
        for size, outputs, taps, stride, (low, _), gap in axes
    ]
    mirrored = jnp.flip(w, tuple(range(len(kernel)))).swapaxes(-1, -2)
    d_x = _convolution(d_y, mirrored, (1,) * len(kernel), margins, lhs_dilation=strides, rhs_dilation=dilations)
    d_w = _convolution(x.swapaxes(0, -1), jnp.moveaxis(d_y, 0, -2), dilations, pads, rhs_dilation=strides)
    return d_x, jnp.moveaxis(d_w[:, *map(slice, kernel)], 0, -2)


correlate.defvjp(_keep_operands, _gradients)


def _convolution(x: Array, w: Array, strides: Sizes, pads: Any, **dilations: Any) -> Array:
    return lax.conv_general_dilated(x, w, strides, pads, dimension_numbers=channels_last(len(strides)), **dilations)


def is_slow_in_a_loop(jaxpr: object) -> bool:
    """Whether a traced computation holds a convolution in any other layout, such as a plain layer's gradient."""
    for equation in getattr(getattr(jaxpr, "jaxpr", jaxpr), "eqns", ()):
        if equation.primitive is lax.conv_general_dilated_p:
            layout, last = equation.params["dimension_numbers"], equation.invars[0].aval.ndim - 1
            values, kernel = (0, last, *range(1, last)), (last, last - 1, *range(last - 1))
            if tuple(layout) != (values, kernel, values):
                return True
        elif any(map(is_slow_in_a_loop, jax.tree.leaves(list(equation.params.values())))):
            return True
    return False

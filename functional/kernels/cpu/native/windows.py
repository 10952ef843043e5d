"""Native convolution and max pooling, of images and of sequences, which are images one line high."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Params
from functional.kernels.cpu.native import library
from functional.kernels.cpu.native.kernel import Kernel, Tree, takes
from functional.layers.convolution import Conv
from functional.layers.pooling import Pool
from functional.layers.windows import Sizes, Windowed

_FEWEST_CHANNELS, _SMALLEST_SIDE, _FEWEST_PIXELS = 16, 4, 256


def convolves(layer: Conv, params: Params, x: Array) -> bool:
    """Whether `convolve` can run ``layer``. Parameters of a wrong shape are left for JAX to report."""
    shapes = {"w": (*layer.kernel, x.shape[-1], layer.features), "b": (layer.features,)}
    fits = all(params[name].shape == shape for name, shape in shapes.items() if name in params)
    return fits and layer.groups == 1 and len(layer.kernel) <= 2 and takes(params, x)


def convolve(layer: Conv, params: Params, x: Array) -> Array:
    """The output of ``layer`` before its activation."""
    y: Array = Convolution(layer)(x, params["w"], params["b"] if layer.use_bias else jnp.zeros(layer.features, x.dtype))
    return y


def pools(layer: Pool, x: Array) -> bool:
    """Whether `MaxPool` can run ``layer``."""
    plain_maximum = layer.kind == "max" and set(layer.dilations) == {1} and len(layer.kernel) <= 2
    return plain_maximum and takes(x) and not (layer.count_padding and any(map(any, layer.pads(x.shape))))


@dataclass(frozen=True)
class Convolution(Kernel):
    """``(x, w, b) -> `` the output of ``layer`` before its activation."""

    layer: Conv

    def plain(self, x: Array, w: Array, b: Array) -> Array:
        return Conv.correlate(self.layer, x, w, 1) + b

    def forward(self, x: Array, w: Array, b: Array) -> tuple[Array, Tree]:
        shape = jax.eval_shape(self.plain, x, w, b).shape  # which also says what is wrong with the shapes
        (y,) = library.call(self._method(x.shape), (_image(x), w, b), [_planar(shape)], _options(self.layer, x.shape))
        return y.reshape(shape), ()

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        (x, w, b), d_y = arguments, _image(cotangents)
        d_x, d_w, d_b = self._inputs_backward(x, w, d_y).reshape(x.shape) if wanted[0] else None, None, None
        if wanted[1] or wanted[2]:
            shapes, options = (w.shape, b.shape if wanted[2] else (0,)), _options(self.layer, x.shape)
            d_w, d_b = library.call(f"{self._method(x.shape)}_weights_backward", (_image(x), d_y), shapes, options)
        return d_x, d_w, d_b

    def _inputs_backward(self, x: Array, w: Array, d_y: Array) -> Array:
        layer, shapes = self.layer, [_planar(x.shape)]
        snug = d_y.shape[1:3] == shapes[0][1:3] and x.shape[-1] % library.loaded().width.lanes == 0
        if (method := self._method(x.shape)) == "convolve" and not (snug and set(layer.strides) == {1}):
            return library.call("convolve_inputs_backward", (d_y, w), shapes, _options(layer, x.shape))[0]
        # It is a convolution too. As that, each value is written once, and with these sizes no work is wasted.
        mirrored = jnp.flip(w, range(len(layer.kernel))).swapaxes(-1, -2)
        margins = [extent - 1 - low for extent, (low, _) in zip(layer.extents, layer.pads(x.shape), strict=True)]
        inputs, options = (d_y, mirrored, jnp.zeros(x.shape[-1], x.dtype)), _options(layer, x.shape)
        return library.call(method, inputs, shapes, (*options[:6], *[0, *margins][-2:]))[0]

    def _method(self, shape: Sizes) -> str:
        """Minimal filtering pays once the products outweigh its transforms of the images and of the weights."""
        layer = self.layer
        if layer.kernel != (3, 3) or {*layer.strides, *layer.dilations} != {1} or len(shape) != 4:
            return "convolve"
        wide = min(shape[-1], layer.features) >= _FEWEST_CHANNELS
        large = min(shape[1:3]) >= _SMALLEST_SIDE and math.prod(shape[:3]) >= _FEWEST_PIXELS
        return "winograd" if wide and large else "convolve"


@dataclass(frozen=True)
class TiledConvolution(Convolution):
    """Five taps along time, by minimal filtering. A cell's rounding error, or its NaN, reaches all of its tile."""

    constants = (0, 1, 2)

    def _method(self, shape: Sizes) -> str:
        return "winograd"


@dataclass(frozen=True)
class MaxPool(Kernel):
    """``x -> `` the maxima of ``layer``, whose padding does not count."""

    layer: Pool

    def plain(self, x: Array) -> Array:
        return Pool.apply(self.layer, {}, x)

    def forward(self, x: Array) -> tuple[Array, Array]:
        shape = jax.eval_shape(self.plain, x).shape
        y, winners = library.call("max_pool", (_image(x),), [_planar(shape)] * 2, _options(self.layer, x.shape))
        return y.reshape(shape), winners

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        (x,), inputs = arguments, (_image(cotangents), tape)
        (d_x,) = library.call("max_pool_backward", inputs, [_planar(x.shape)], _options(self.layer, x.shape))
        return (d_x.reshape(x.shape),)


def _planar(shape: Sizes) -> Sizes:
    return shape if len(shape) == 4 else (shape[0], 1, *shape[1:])


def _image(x: Array) -> Array:
    return x.reshape(_planar(x.shape))


def _options(layer: Windowed, shape: Sizes) -> tuple[int, ...]:
    """As in window.h."""
    lows = [low for low, _ in layer.pads(shape)]
    pairs = (1, *layer.kernel), (1, *layer.strides), (1, *layer.dilations), (0, *lows)
    return tuple(size for sizes in pairs for size in sizes[-2:])

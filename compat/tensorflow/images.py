"""TensorFlow's operations on images, which have their channels last or, by ``data_format``, on axis 1."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from compat.tensorflow.calls import Call, sizes


def add_bias(call: Call, x: Any, bias: Any) -> Any:
    """BiasAdd."""
    return jnp.add(x, _per_channel(call, bias, x.ndim))


def convolve(call: Call, x: Any, kernel: Any) -> Any:
    """Conv2D and Conv3D, with a kernel ``[*size, inputs, outputs]``."""
    channel, spatial = _channel_axis(call, x.ndim), _spatial_axes(call, x.ndim)
    layout, kernel_layout = (0, channel, *spatial), (x.ndim - 1, x.ndim - 2, *range(x.ndim - 2))
    strides, dilations = call["strides"], call.get("dilations") or (1,) * x.ndim
    padding, dtype = _padding(call), jnp.result_type(x, kernel)
    return jax.lax.conv_general_dilated(
        jnp.asarray(x, dtype),
        jnp.asarray(kernel, dtype),
        [strides[axis] for axis in spatial],
        padding if isinstance(padding, str) else [padding[axis] for axis in spatial],
        rhs_dilation=[dilations[axis] for axis in spatial],
        dimension_numbers=jax.lax.ConvDimensionNumbers(layout, kernel_layout, layout),
        feature_group_count=max(1, x.shape[channel] // kernel.shape[-2]),
    )


def convolve_depthwise(call: Call, x: Any, kernel: Any) -> Any:
    """DepthwiseConv2dNative, with a kernel ``[height, width, inputs, multiplier]``."""
    return convolve(call, x, kernel.reshape(*kernel.shape[:2], 1, -1))


def convolve_transposed(call: Call, shape: Any, kernel: Any, y: Any) -> Any:
    """Conv2DBackpropInput, which is what ``conv2d_transpose`` builds."""
    dtype = jnp.result_type(y, kernel)
    transpose = jax.linear_transpose(lambda x: convolve(call, x, kernel), jax.ShapeDtypeStruct(sizes(shape), dtype))
    return transpose(jnp.asarray(y, dtype))


def max_pool(call: Call, x: Any) -> Any:
    """MaxPool and MaxPool3D."""
    return jax.lax.reduce_window(x, -np.inf, jax.lax.max, call["ksize"], call["strides"], _padding(call))


def average_pool(call: Call, x: Any) -> Any:
    """AvgPool and AvgPool3D, in which padding does not count."""

    def total(values: Any) -> Any:
        return jax.lax.reduce_window(values, 0.0, jax.lax.add, call["ksize"], call["strides"], _padding(call))

    return total(x) / total(jnp.ones((1, *x.shape[1:]), x.dtype))


def normalize_locally(call: Call, x: Any) -> Any:
    """LRN."""
    radius = min(call.get("depth_radius", 5), x.shape[-1])
    energy = jax.lax.reduce_window(jnp.square(x), 0.0, jax.lax.add, (1, 1, 1, 2 * radius + 1), (1,) * 4, "SAME")
    return x / (call.get("bias", 1.0) + call.get("alpha", 1.0) * energy) ** call.get("beta", 0.5)


def normalize_batch(call: Call, x: Any, scale: Any, offset: Any, mean: Any, variance: Any) -> Any:
    """FusedBatchNorm: the result, and the mean and unbiased variance that the moving averages follow."""
    reported = mean, variance
    if call.get("is_training", True):
        axes, factor = (0, *_spatial_axes(call, x.ndim)), call.get("exponential_avg_factor", 1.0)
        mean, variance = jnp.mean(x, axes), jnp.var(x, axes)
        count = jnp.asarray(x.size // mean.size, variance.dtype)
        fresh = mean, variance * count / jnp.maximum(count - 1, 1)
        blend = (
            new if factor == 1 else (1 - factor) * old + factor * new for old, new in zip(reported, fresh, strict=True)
        )
        reported = jax.lax.stop_gradient(tuple(blend))
    gain = scale * jax.lax.rsqrt(variance + call.get("epsilon", 1e-4))
    centre, gain, offset = (_per_channel(call, vector, x.ndim) for vector in (mean, gain, offset))
    return (x - centre) * gain + offset, *reported


def _channel_axis(call: Call, rank: int) -> int:
    layout = call.get("data_format", "NHWC")
    if layout not in ("NHWC", "NDHWC", "NCHW", "NCDHW"):
        raise ValueError(f"the data format {layout!r} is not supported")
    return 1 if layout[1] == "C" else rank - 1


def _spatial_axes(call: Call, rank: int) -> tuple[int, ...]:
    return tuple(axis for axis in range(1, rank) if axis != _channel_axis(call, rank))


def _per_channel(call: Call, vector: Any, rank: int) -> Any:
    return vector.reshape(-1, *(1,) * (rank - 1 - _channel_axis(call, rank)))


def _padding(call: Call) -> Any:
    if call["padding"] != "EXPLICIT":
        return call["padding"]
    widths = call["explicit_paddings"]
    return list(zip(widths[::2], widths[1::2], strict=True))

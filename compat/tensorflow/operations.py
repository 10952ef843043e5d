"""TensorFlow's operations, by name. Each takes the `Call` and its inputs, and has TensorFlow's gradient."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from compat.tensorflow import images
from compat.tensorflow.calls import Call, available, known, sizes, to_jax
from compat.tensorflow.tensors import check_shape
from functional.core.gradients import clip, magnitude, with_gradient_of

Function = Callable[..., Any]


def _numpy(name: str) -> Function:
    """The function that NumPy and JAX both have under ``name``."""

    def apply(call: Call, *inputs: Any) -> Any:
        if len(inputs) != getattr(np, name).nin:  # NumPy would take a further one as the place to write to
            raise ValueError(f"it has {len(inputs)} inputs")
        check_shape(jnp.broadcast_shapes(*(x.shape for x in inputs)), "the result")
        with np.errstate(all="ignore"):
            return getattr(call.xp, name)(*call.data(*inputs))

    return apply


def _jax(function: Function) -> Function:
    return lambda call, *inputs: function(*map(to_jax, inputs))


def _reduce(name: str) -> Function:
    def apply(call: Call, x: Any, axes: Any) -> Any:
        axis = tuple({axis % x.ndim for axis in known(axes.ravel())})
        y = getattr(call.xp, name)(x, axis=axis, keepdims=call.get("keep_dims", False))
        return y.astype(x.dtype) if name == "mean" else y

    return apply


def _choose(prefer_first: Function) -> Function:
    """A maximum or minimum whose whole gradient goes to the first input on a tie."""
    return lambda call, x, y: call.xp.where(prefer_first(*call.data(x, y)) | (x != x), *call.data(x, y))


def _random(draw: Function) -> Function:
    return lambda call, shape: draw(call.context.key, shape=sizes(shape), dtype=available(call["dtype"]))


def _first(call: Call, x: Any, *others: Any) -> Any:
    return x


def _whole_numbers(values: Any) -> Any:
    array = np.array(values)
    return array if array.dtype == object else array.astype(np.int32)


def _cast(call: Call, x: Any) -> Any:
    if x.dtype == object and np.dtype(call["DstT"]).kind == "i":
        return x
    return to_jax(x).astype(available(call["DstT"])) if call.xp is jnp or x.dtype == object else x.astype(call["DstT"])


def _multiply(call: Call, x: Any, y: Any) -> Any:
    """Rounded before it is added to. XLA would fuse the two, and a small residual magnifies that last bit."""
    product = _numpy("multiply")(call, x, y)
    is_traced_float = call.xp is jnp and jnp.issubdtype(product.dtype, jnp.floating)
    return jnp.where(product != product, jnp.nan, product) if is_traced_float else product


def _divide(call: Call, x: Any, y: Any) -> Any:
    if jnp.issubdtype(x.dtype, jnp.floating):
        return _numpy("divide")(call, x, y)
    x, y = call.data(x, y)
    return call.xp.sign(x) * call.xp.sign(y) * (abs(x) // abs(y))


def _select(call: Call, condition: Any, x: Any, y: Any) -> Any:
    rows = condition.reshape(condition.shape + (1,) * (x.ndim - condition.ndim))
    return call.xp.where(*call.data(rows, x, y))


def _merge(call: Call, condition: Any, if_false: Any, if_true: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return if_true if condition else if_false
    if if_false.shape != if_true.shape or condition.size != 1:
        raise ValueError("it needs one truth value and two branches of one shape; fix the condition with `values=`")
    return jnp.where(condition.reshape(()), to_jax(if_true), to_jax(if_false))


def _product(first: str, second: str) -> Function:
    def apply(call: Call, x: Any, y: Any) -> Any:
        if min(x.ndim, y.ndim) < 2:
            raise ValueError("it multiplies matrices, not vectors")
        return jnp.matmul(x.mT if call.get(first) else x, y.mT if call.get(second) else y)

    return apply


def _slice(call: Call, x: Any, begin: Any, size: Any) -> Any:
    pairs = zip(known(begin), known(size), strict=True)
    return x[tuple(slice(start, None if count == -1 else start + count) for start, count in pairs)]


def _strided_slice(call: Call, x: Any, begin: Any, end: Any, strides: Any) -> Any:
    def index(axis: int, start: Any, stop: Any, stride: int) -> Any:
        ellipsis, new, shrink, whole_start, whole_end = (
            call.get(f"{name}_mask", 0) >> axis & 1 for name in ("ellipsis", "new_axis", "shrink_axis", "begin", "end")
        )
        span = slice(None if whole_start else start, None if whole_end else stop, stride)
        return ... if ellipsis else None if new else start if shrink else span

    bounds = zip(known(begin), known(end), known(strides), strict=True)
    return x[tuple(index(axis, *bound) for axis, bound in enumerate(bounds))]


def _split_sizes(call: Call, x: Any, lengths: Any, axis: Any) -> Any:
    rest = x.shape[known(axis)] - sum(known(lengths)) - 1
    ends = np.cumsum([rest if length == -1 else length for length in known(lengths)])
    return call.xp.split(x, ends[:-1].tolist(), known(axis))


def _gather(call: Call, x: Any, indices: Any, axis: Any = np.array(0)) -> Any:
    if call.get("batch_dims"):
        raise ValueError("batch_dims is not supported")
    if call.xp is np:
        return np.take(x, indices, known(axis))
    return jnp.take(to_jax(x), _only_valid(indices, x.shape[known(axis)]), known(axis), mode="fill")


def _only_valid(indices: Any, size: int) -> Any:
    """TensorFlow refuses a negative index. Here it must give NaN, like any other that is out of range."""
    return jnp.where(indices < 0, size, indices)


def _one_hot(call: Call, ids: Any, depth: Any, on: Any, off: Any) -> Any:
    check_shape((*ids.shape, known(depth)), "the result")
    return jnp.where(jax.nn.one_hot(ids, known(depth), dtype=bool, axis=call.get("axis", -1)), on, off)


def _pad(call: Call, x: Any, widths: Any, fill: Any = 0) -> Any:
    check_shape(tuple(size + sum(pair) for size, pair in zip(x.shape, known(widths), strict=True)), "the result")
    if call.get("mode"):
        return jnp.pad(x, known(widths), call["mode"].lower())
    return jnp.pad(x, known(widths), constant_values=fill)


def _tile(call: Call, x: Any, counts: Any) -> Any:
    check_shape((*x.shape, *sizes(counts)), "the result")
    return call.xp.tile(x, known(counts))


def _range(call: Call, start: Any, stop: Any, step: Any) -> Any:
    if stop.dtype == object:
        return jnp.arange(known(start), known(stop), known(step))
    check_shape((max(0, int((known(stop) - known(start)) / known(step))),), "the result")
    return np.arange(start, stop, step, dtype=start.dtype)


def _cross_entropy(logits: Any, labels: Any) -> Any:
    """TensorFlow's gradient is ``softmax - labels`` even where the labels do not sum to 1."""
    losses = -(labels * jax.nn.log_softmax(logits)).sum(-1)
    shortfall = jax.lax.stop_gradient(1 - labels.sum(-1))
    return with_gradient_of(losses, losses + shortfall * jax.nn.logsumexp(logits, -1))


def _of_class(scores: Any, ids: Any) -> Any:
    if ids.shape != scores.shape[:-1]:
        raise ValueError("it needs one class for each row")
    return jnp.take_along_axis(scores, _only_valid(ids, scores.shape[-1])[..., None], -1, mode="fill")[..., 0]


def _in_top(call: Call, scores: Any, ids: Any, k: Any = None) -> Any:
    own = _of_class(scores, ids)
    return ((scores > own[..., None]).sum(-1) < (call["k"] if k is None else k)) & jnp.isfinite(own)


def _fixed(call: Call) -> Any:
    return call["training_value" if call.context.training else "value"].array()


# Names that mean the same are separated by spaces.
_TABLE: dict[str, Function] = {
    # Values that are passed on
    "Const": lambda call: call["value"].array(),
    "Fixed": _fixed,  # ours: a node whose value the user gave
    "Identity Snapshot ReadVariableOp PlaceholderWithDefault CheckNumerics EnsureShape Print Switch RefSwitch": _first,
    "StopGradient PreventGradient": lambda call, x: x if call.xp is np else jax.lax.stop_gradient(x),
    "Merge": _merge,
    "Cast": _cast,
    "ScalarSummary": _first,
    # Assignments give the variable's next value
    "Assign AssignVariableOp": lambda call, old, new: new,
    "AssignAdd AssignAddVariableOp Add AddV2": _numpy("add"),
    "AssignSub AssignSubVariableOp Sub": _numpy("subtract"),
    # Arithmetic
    "Mul": _multiply,
    "RealDiv Div": _divide,
    "DivNoNan": _jax(lambda x, y: jnp.where(y == 0, 0, x / jnp.where(y == 0, 1, y))),
    "FloorDiv": _numpy("floor_divide"),
    "FloorMod": _numpy("remainder"),
    "Pow": _numpy("power"),
    "SquaredDifference": _jax(lambda x, y: jnp.square(x - y)),
    "Maximum": _choose(operator.ge),
    "Minimum": _choose(operator.le),
    "ClipByValue": _jax(clip),
    "AddN": lambda call, *terms: functools.reduce(operator.add, call.data(*terms)),
    "Neg": _numpy("negative"),
    "Abs": lambda call, x: abs(x) if call.xp is np else magnitude(x),
    "Reciprocal Inv": _numpy("reciprocal"),
    "Rsqrt": _jax(jax.lax.rsqrt),
    "Erf": _jax(jax.lax.erf),
    "Round Rint": _numpy("rint"),
    **{name: _numpy(name.lower()) for name in ("Square", "Sqrt", "Exp", "Expm1", "Log", "Log1p", "Sin", "Cos")},
    **{name: _numpy(name.lower()) for name in ("Floor", "Ceil", "Sign", "Tanh", "IsFinite", "IsNan", "IsInf")},
    "MatMul": _product("transpose_a", "transpose_b"),
    "BatchMatMul BatchMatMulV2": _product("adj_x", "adj_y"),
    # Comparisons
    **{name: _numpy(name.lower()) for name in ("Equal", "Less", "Greater")},
    **{f"{name}Equal": _numpy(f"{name.lower()}_equal") for name in ("Not", "Less", "Greater")},
    **{f"Logical{name}": _numpy(f"logical_{name.lower()}") for name in ("And", "Or", "Not")},
    "Select": _select,
    "SelectV2": lambda call, *inputs: call.xp.where(*call.data(*inputs)),
    # Reductions
    **{name: _reduce(name.lower()) for name in ("Sum", "Mean", "Prod", "Max", "Min", "All", "Any")},
    "ArgMax": lambda call, x, axis: jnp.argmax(x, known(axis)),
    "ArgMin": lambda call, x, axis: jnp.argmin(x, known(axis)),
    "InTopK InTopKV2": _in_top,
    # Shapes
    "Shape": lambda call, x: _whole_numbers(x.shape),
    "Size": lambda call, x: _whole_numbers(math.prod(x.shape)),
    "Rank": lambda call, x: _whole_numbers(x.ndim),
    "Reshape": lambda call, x, shape: x.reshape(known(shape)),
    "ExpandDims": lambda call, x, axis: call.xp.expand_dims(x, known(axis.reshape(()))),
    "Squeeze": lambda call, x: x.squeeze(call.get("squeeze_dims") or None),
    "Transpose": lambda call, x, order: x.transpose(known(order)),
    "Pack": lambda call, *parts: call.xp.stack(call.data(*parts), call.get("axis", 0)),
    "Unpack": lambda call, x: list(call.xp.moveaxis(x, call.get("axis", 0), 0)),
    "Concat": lambda call, axis, *parts: call.xp.concatenate(call.data(*parts), known(axis)),
    "ConcatV2": lambda call, *inputs: call.xp.concatenate(call.data(*inputs[:-1]), known(inputs[-1])),
    "Split": lambda call, axis, x: call.xp.split(x, call["num_split"], known(axis)),
    "SplitV": _split_sizes,
    "Slice": _slice,
    "StridedSlice": _strided_slice,
    "Gather GatherV2 ResourceGather": _gather,
    "Pad PadV2 MirrorPad": _pad,
    "Tile": _tile,
    "BroadcastTo": lambda call, x, shape: (jnp if shape.dtype == object else call.xp).broadcast_to(x, sizes(shape)),
    "Fill": lambda call, shape, x: (jnp if shape.dtype == object else call.xp).broadcast_to(x, sizes(shape)),
    "ZerosLike": lambda call, x: call.xp.zeros_like(x),
    "OnesLike": lambda call, x: call.xp.ones_like(x),
    "Range": _range,
    "OneHot": _one_hot,
    # Random numbers
    "RandomUniform": _random(jax.random.uniform),
    "RandomStandardNormal": _random(jax.random.normal),
    "TruncatedNormal": _random(functools.partial(jax.random.truncated_normal, lower=-2, upper=2)),
    # Activations and losses
    "Relu": _jax(jax.nn.relu),
    "Relu6": _jax(jax.nn.relu6),
    "LeakyRelu": lambda call, x: jnp.where(x > 0, x, call.get("alpha", 0.2) * x),
    "Elu": _jax(jax.nn.elu),
    "Selu": _jax(
        lambda x: jnp.where(x == 0, jax.nn.selu(1.0) * x, jax.nn.selu(x))
    ),  # the slope at 0 is the right-hand one
    "Sigmoid": _jax(jax.nn.sigmoid),
    "Softplus": _jax(jax.nn.softplus),
    "Softsign": _jax(jax.nn.soft_sign),
    "Softmax": _jax(jax.nn.softmax),
    "LogSoftmax": _jax(jax.nn.log_softmax),
    "L2Loss": _jax(lambda x: jnp.square(x).sum() / 2),
    "SoftmaxCrossEntropyWithLogits": _jax(_cross_entropy),
    "SparseSoftmaxCrossEntropyWithLogits": _jax(lambda logits, ids: -_of_class(jax.nn.log_softmax(logits), ids)),
    # Images
    "BiasAdd BiasAddV1": images.add_bias,
    "Conv2D Conv3D": images.convolve,
    "DepthwiseConv2dNative": images.convolve_depthwise,
    "Conv2DBackpropInput": images.convolve_transposed,
    "MaxPool MaxPool3D": images.max_pool,
    "AvgPool AvgPool3D": images.average_pool,
    "LRN": images.normalize_locally,
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": images.normalize_batch,
}

OPERATIONS = {name: function for names, function in _TABLE.items() for name in names.split()}
RANDOM = frozenset({"RandomUniform", "RandomStandardNormal", "TruncatedNormal"})
SHAPE_READERS = frozenset({"Shape", "Size", "Rank"})

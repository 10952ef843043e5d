"""A model as ONNX, through jax2onnx."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax

from functional.core.files import replacing
from functional.data.preparation import classes_of
from functional.export.input_shapes import InputShape
from functional.export.primitives import replay
from functional.export.signatures import Signature, trace
from functional.export.weights import Location
from functional.model import Model
from functional.model.descriptions import describe_steps, warn_of_lost

_OPSET = 21


def to_onnx(model: Model, path: Location, *, input_shape: InputShape = None, masks: bool = False) -> None:
    """Write the prediction and its weights as one ONNX file, after checking in onnxruntime that it is the model's.

    The file's inputs and outputs have the model's names and layout, with a free ``batch`` axis. Ids are int32.
    Its metadata has the ``classes`` as a JSON list.

    Args:
        model: The model.
        path: The file to write.
        input_shape: The shape of one example, where the model leaves it open: ``(3, 28, 28)``, or ``(77, None)`` with
            a free size. For several inputs, a list or a dict by name.
        masks: Whether each sequence is followed by an input ``<name>_mask``, ``[batch, time]``.
    """
    try:
        import jax2onnx  # noqa: F401
        import onnxruntime  # noqa: F401
    except ImportError as error:
        raise ImportError("writing ONNX needs the onnx extra: pip install jax2onnx onnxruntime") from error
    try:
        data = _convert(model, input_shape, masks)
    except _RefusedError:
        if model.numerics.dtype == "float32":
            raise
        data = _convert(model.with_numerics(dtype="float32"), input_shape, masks)
        warnings.warn(f"onnxruntime cannot run this model in {model.dtype}, so {path} is in float32", stacklevel=2)
    with replacing(path) as stream:
        stream.write(data)
    warn_of_lost(model, path, describe_steps(model))


class _RefusedError(ValueError):
    """jax2onnx or onnxruntime could not do its part."""


def _convert(model: Model, input_shape: InputShape, masks: bool) -> bytes:
    import jax2onnx

    with model.numerics.scope():
        signature, traced = trace(model, input_shape, masks)
        for scope in {size.scope for x in traced.in_avals for size in x.shape if jax.export.is_symbolic_dim(size)}:
            scope.__deepcopy__ = partial(_itself, scope)  # jax2onnx copies its sizes, which a scope does not survive
        try:
            with _contained():
                proto = jax2onnx.to_onnx(
                    partial(replay, traced),
                    traced.in_avals,
                    model_name="dl4jax",
                    opset=_OPSET,
                    enable_double_precision=model.numerics.dtype == "float64",
                )
            _forget_inner_shapes(proto.graph)
            _name_ports(proto.graph, signature)
            _add_notes(proto, model)
            data: bytes = proto.SerializeToString()
            signature.verify(partial(_run, data))
        except Exception as error:  # the two libraries raise many kinds, with no common base
            advice = " Fixed sizes may help: input_shape (--input-shape)" if len(signature.free_sizes) > 1 else ""
            raise _RefusedError(f"the model cannot be written as ONNX: {str(error)[:400]}.{advice}") from error
    return data


def _add_notes(proto: Any, model: Model) -> None:
    notes = {f"classes/{name}": names for name, names in classes_of(model).items()}
    for key, value in {"classes": model.classes, **notes, "preparation": describe_steps(model)}.items():
        if value:
            proto.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))


def _itself(scope: object, memo: object) -> object:
    return scope


def _run(data: bytes, *arrays: Any) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised as well
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    return session.run(None, {port.name: array for port, array in zip(session.get_inputs(), arrays, strict=True)})


def _forget_inner_shapes(graph: Any) -> None:
    """jax2onnx can give two free sizes one name, and onnxruntime then shares buffers between them."""
    del graph.value_info[:]
    for body in (attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        _forget_inner_shapes(body)
        for axis in (axis for port in (*body.input, *body.output) for axis in port.type.tensor_type.shape.dim):
            axis.ClearField("dim_param")


def _name_ports(graph: Any, signature: Signature) -> None:
    """Names are given through ``Identity`` nodes, since an output may be an input, or the same value as another."""
    from onnx import helper

    names = [argument.name for argument in signature.arguments]
    first = [helper.make_node("Identity", [name], [port.name]) for port, name in zip(graph.input, names, strict=True)]
    inner = {name for node in graph.node for name in node.output} | {
        value.name for value in (*graph.input, *graph.initializer)
    }
    for output in signature.outputs:
        names.append(f"{output.name}_output" if output.name in names else output.name)
    if clashes := inner.intersection(names):
        raise ValueError(f"the name {min(clashes)!r} is one that jax2onnx uses itself")
    ports = [*graph.input, *graph.output]
    last = [helper.make_node("Identity", [port.name], [name]) for port, name in zip(ports, names, strict=True)]
    nodes = [*first, *graph.node, *last[len(first) :]]
    del graph.node[:]
    graph.node.extend(nodes)
    for port, name in zip(ports, names, strict=True):
        port.name = name


@contextmanager
def _contained() -> Iterator[None]:
    """Silence jax2onnx's warnings about inferred types, and undo its lasting replacement of ``jnp.cumsum``."""
    level, functions = logging.root.manager.disable, dict(vars(jax.numpy))
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(level)
        vars(jax.numpy).update(functions)

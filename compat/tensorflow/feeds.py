"""What the user says about feeding: which further nodes are inputs, and which have fixed values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from compat.common.errors import ConversionError
from compat.tensorflow.programs import Step
from compat.tensorflow.tensors import NUMERIC_TYPES, Tensor
from functional import Input


def with_feeds(
    steps: dict[str, Step], inputs: Iterable[str], values: Mapping[str, object], training_values: Mapping[str, object]
) -> dict[str, Step]:
    """``steps`` with ``inputs`` as placeholders, and with constants for the nodes that have values."""
    steps = dict(steps)
    for step in (_find(steps, name) for name in inputs):
        shape = _of_output(step, "output_shapes") or step.get("shape")
        steps[step.name] = Step(step.name, "Placeholder", (), (("dtype", _dtype(step)), ("shape", shape)))
    always, training = (
        {_find(steps, name).name: x for name, x in given.items()} for given in (values, training_values)
    )
    for name in always | training:
        step = steps[name]
        default = steps[step.inputs[0]].get("value") if step.op == "PlaceholderWithDefault" and step.inputs else None
        value = _tensor(step, always[name]) if name in always else default
        if value is None:
            raise ConversionError(f"{name!r} has a value for training, so it needs one in `values` too")
        during = _tensor(step, training[name]) if name in training else value
        steps[name] = replace(
            step, op="Fixed", inputs=(), attributes=(("training_value", during), ("value", value)), output=0
        )
    return steps


def input_port(step: Step) -> Input:
    """The input for a placeholder. Its first axis is taken for the batch, of any size."""
    shape = step.get("shape")
    if shape and not (isinstance(shape, tuple) and all(size is None or isinstance(size, int) for size in shape)):
        raise ConversionError(f"the placeholder {step.name!r} has the impossible shape {shape!r}")
    return Input(step.name, shape[1:] if shape else None, ids=np.dtype(_dtype(step)).kind in "iu")


def _find(steps: dict[str, Step], name: str) -> Step:
    if name.removesuffix(":0") not in steps:
        raise ConversionError(f"the graph has no node {name!r}")
    return steps[name.removesuffix(":0")]


def _of_output(step: Step, attribute: str) -> Any:
    listed = step.get(attribute)
    return listed[step.output] if isinstance(listed, tuple) and step.output < len(listed) else None


def _dtype(step: Step) -> str:
    listed = _of_output(step, "output_types") or _of_output(step, "component_types")
    dtype: str = listed or step.get("dtype") or step.get("DstT") or step.get("T") or "float32"
    if dtype not in NUMERIC_TYPES:
        raise ConversionError(f"{step.name!r} holds {dtype} values, which are not supported")
    return dtype


def _tensor(step: Step, value: object) -> Tensor:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or (
        np.dtype(_dtype(step)).kind != "f" and (array.astype(_dtype(step)) != array).any()
    ):
        raise ConversionError(f"the value of {step.name!r} must be {_dtype(step)}, not {value!r}")
    return Tensor.of(array.astype(_dtype(step)))

"""A model as ONNX, through jax2onnx."""

from typing import Any

import jax
import numpy as np

from functional.export.signatures import Argument, InputShape, Signature
from functional.export.weights import Location
from functional.files import replacing
from functional.model import Model


def to_onnx(model: Model, path: Location, *, input_shape: InputShape = None, masks: bool = False) -> None:
    """x"""
    import jax2onnx
    with model.numerics.scope():
        signature = Signature.of(model, input_shape, masks)
        proto = jax2onnx.to_onnx(signature, [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in signature.arguments], enable_double_precision=model.numerics.dtype == "float64")
    with replacing(path) as stream:
        stream.write(proto.SerializeToString())

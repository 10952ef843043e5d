"""A model as StableHLO, through ``jax.export``."""

from pathlib import Path

import jax
from jax.extend.core import jaxpr_as_fun

from functional.core.files import replacing
from functional.data.preparation import describe_classes
from functional.export.input_shapes import InputShape
from functional.export.signatures import trace
from functional.export.weights import Location
from functional.model import Model
from functional.model.descriptions import describe_steps, warn_of_lost


def to_stablehlo(model: Model, path: Location, *, input_shape: InputShape = None, masks: bool = False) -> None:
    """Write the prediction and its weights, for ``jax.export.deserialize``, or as text if ``path`` ends in ``.mlir``.

    The options, and the arrays that the function takes and returns, are as for `to_onnx`.
    """
    with model.numerics.scope():
        signature, traced = trace(model, input_shape, masks)

        def predict(*arrays: jax.Array) -> jax.Array | tuple[jax.Array, ...]:
            outputs = tuple(jaxpr_as_fun(traced)(*arrays))
            return outputs[0] if len(outputs) == 1 else outputs

        exported = jax.export.export(jax.jit(predict), platforms=("cpu", "cuda", "rocm", "tpu"))(*traced.in_avals)
        signature.verify(lambda *arrays: jax.tree.leaves(exported.call(*arrays)))
    with replacing(path) as stream:
        stream.write(exported.mlir_module().encode() if Path(path).suffix == ".mlir" else exported.serialize())
    warn_of_lost(model, path, describe_steps(model) + describe_classes(model))

"""A model as StableHLO, through ``jax.export``."""

from pathlib import Path

import jax

from functional.export.signatures import InputShape, Signature
from functional.export.weights import Location
from functional.files import replacing
from functional.model import Model


def to_stablehlo(model: Model, path: Location, *, input_shape: InputShape = None, masks: bool = False) -> None:
    """Write the prediction, weights included: as text if ``path`` ends in ``.mlir``, else for ``jax.export.deserialize``.

    The function takes and returns what `to_onnx` describes, but a single output is not wrapped in a tuple.
    """
    with model.numerics.scope():
        signature = Signature.of(model, input_shape, masks)
        try:
            exported = _export(signature, 1)
        except (ValueError, jax.errors.InconclusiveDimensionOperation) as error:
            raise ValueError(
                f"the model cannot be exported with free sizes for {', '.join(signature.free_sizes)}: {error}\n"
                "Fix one example's sizes with input_shape (--input-shape)"
            ) from error
    with replacing(path) as stream:
        stream.write(exported.mlir_module().encode() if Path(path).suffix == ".mlir" else exported.serialize())


def _export(signature: Signature, least: int) -> jax.export.Exported:
    def predict(*arrays: jax.Array) -> jax.Array | tuple[jax.Array, ...]:
        outputs = signature(*arrays)
        return outputs[0] if len(outputs) == 1 else outputs

    names = signature.free_sizes
    sizes = dict(zip(names, jax.export.symbolic_shape(",".join(names)), strict=True))
    exporter = jax.export.export(jax.jit(predict), platforms=("cpu", "cuda", "rocm", "tpu"))
    return exporter(*(argument.sized(sizes) for argument in signature.arguments))

"""Ways out: Python source, ONNX, StableHLO, named weights, and a Flax module."""

from typing import TYPE_CHECKING

from functional.checkpoints.registry import find_class
from functional.export.onnx import to_onnx
from functional.export.python import to_python
from functional.export.stablehlo import to_stablehlo
from functional.export.weights import read_description, read_npz, to_npz
from functional.model import Model
from functional.model.descriptions import describe_steps, warn_of_lost

if TYPE_CHECKING:
    from flax import nnx

    from functional.export.flax import FlaxModel

__all__ = ["as_flax", "find_class", "read_description", "read_npz", "to_npz", "to_onnx", "to_python", "to_stablehlo"]


def as_flax(model: Model, *, rngs: "nnx.Rngs | None" = None) -> "FlaxModel":
    """``model`` as a Flax NNX module, to use inside a larger one. Dropout draws from ``rngs``, or the model's key."""
    from functional.export.flax import FlaxModel  # NNX is slow to import

    warn_of_lost(model, "the Flax module", describe_steps(model))
    return FlaxModel(model, rngs=rngs)

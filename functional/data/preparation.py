"""What training learnt about its data, kept with the model."""

from dataclasses import dataclass

from functional.core.static import Static
from functional.data.scaling import Scaling


@dataclass(frozen=True)
class Preparation(Static):
    """How files become a model's arrays. `dl4jax train` attaches it: ``model.attachment(Preparation)``.

    The model itself never applies it.

    Attributes:
        classes: For each output that takes labels, the names of its classes, or none if they are numbered.
        feature_columns: The names, or else the indices, of a table's columns that are the inputs.
        label_columns: Those that are the labels.
        ignored_columns: Those that are neither.
        input_shape: One example's shape, if the model leaves it open.
        input_scalings: For each input, what was applied to it or ``None``; empty if that was never decided.
        label_scalings: Likewise for each output that takes labels.
        blue_first: Whether colour images were given as blue, green and red; ``None`` if there were no images.
        white: The value of a white pixel before any scaling; ``None`` likewise.
    """

    classes: tuple[tuple[str, ...], ...] = ()
    feature_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    ignored_columns: tuple[str, ...] = ()
    input_shape: tuple[int | None, ...] | None = None
    input_scalings: tuple[Scaling | None, ...] = ()
    label_scalings: tuple[Scaling | None, ...] = ()
    blue_first: bool | None = None
    white: float | None = None

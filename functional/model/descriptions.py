"""A model's preparation in words, for summaries and for the users of what cannot hold it."""

from typing import TYPE_CHECKING

from functional.core.scaling import Scaling
from functional.data.image_files import Images
from functional.data.labels import listed
from functional.data.preparation import preparation_of
from functional.data.scaling import PIXELS
from functional.data.steps import Reader, Writer, warn
from functional.model.scaling import held_scalings, scalings_of, warn_of_held_scaling

if TYPE_CHECKING:
    from functional.model import Model


def describe_steps(model: "Model") -> list[str]:
    """A line for each step that runs outside the graph."""
    reader, learnt, lines = model.attachment(Reader), preparation_of(model), []
    if reader is not None and reader.doubt() is None:
        lines.append(str(reader))
    if reader is None and learnt.blue_first is not None:
        lines.append(str(Images(blue_first=learnt.blue_first, white=learnt.white or 255)))
    if reader is None and learnt.feature_columns and not learnt.feature_columns[0].isdecimal():
        lines.append(f"The features are the columns {listed(learnt.feature_columns, 30)}")
    return [line for line in (*lines, str(model.attachment(Writer) or "")) if line]


def describe_scaling(model: "Model") -> list[str]:
    """A line for each scaling, in the graph or held beside it."""
    held = held_scalings(model)
    where = "by a normaliser that the model holds but does not apply" if held else "in the graph"
    sides = zip(("Inputs", "Labels"), held or scalings_of(model.graph), strict=True)
    return [f"{noun} are scaled as {_formula(x)}, {where}" for noun, scalings in sides for x in scalings.values()]


def warn_of_lost(model: "Model", export: object, lost: list[str]) -> None:
    """Tell what ``export`` does not hold: the ``lost`` lines, and any scaling that is not in the graph."""
    warn_of_held_scaling(model, f"{export} takes data that is already scaled")
    if lost:
        warn(f"{export} has no place for the following, which its user must know. {'. '.join(lost)}")


def _formula(scaling: Scaling) -> str:
    offset, divisor = (listed([f"{value:.6g}" for value in values], 8) for values in (scaling.offset, scaling.divisor))
    return "x / 255" if scaling == PIXELS else f"(x - [{offset}]) / [{divisor}]"

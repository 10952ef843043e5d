"""``dl4jax convert``."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from compat.cli.options import ClassNames, InputShapes, ModelOptions, Shape, class_names, input_shapes
from compat.cli.targets import CHECKPOINT, Overwrite, check_no_training_lost, check_target, files_of, inputs_of
from compat.common.errors import warn
from compat.formats import FORMATS, Format, format_for

if TYPE_CHECKING:
    from functional import Model


_WRITABLE = [name for name, form in FORMATS.items() if form.endings]
Target = StrEnum("Target", _WRITABLE)  # type: ignore[misc]
_TRACED = (FORMATS["onnx"], FORMATS["stablehlo"])


def convert(
    source: ModelOptions,
    out: Annotated[Path, Option("--out", "--output", "-o", metavar="PATH", help="Its ending says which format.")],
    to: Annotated[Target | None, Option(case_sensitive=False, help="The format, whatever the ending.")] = None,
    input_shape: InputShapes = None,
    masks: Annotated[bool, Option("--masks", help="Give an ONNX or StableHLO model inputs for masks.")] = False,
    channels_last: Annotated[bool, Option("--channels-last", help="Take and return features last.")] = False,
    classes: ClassNames = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model in another format.

    \b
      .py                Python source, with the weights beside it
      .onnx              ONNX
      .stablehlo, .mlir  StableHLO, serialised or as text
      .npz               named weights
      .zip               a DL4J model, for one that came from DL4J
      .tar, .tar.gz      Paddle's parameters, for a model that came from Paddle
      no ending          a checkpoint folder

    \b
    Examples:
      dl4jax convert LeNet.zip -o lenet.py
      dl4jax convert LeNet.zip -o lenet.onnx --input-shape 1,28,28
    """
    form = FORMATS[to] if to else format_for(out)
    if form is None and out.suffix[1:2].isalpha() and not out.is_dir():
        endings = ", ".join(ending for known in FORMATS.values() for ending in known.endings)
        raise ValueError(f"{out} has none of the endings {endings}; name the format with --to")
    if masks and form not in _TRACED:
        raise ValueError("--masks is for ONNX and StableHLO")
    form = form or CHECKPOINT
    check_target(out, form, inputs_of(source), overwrite)
    model = source.load(layout="channels_last" if channels_last else None, classes=class_names(classes))
    if form is CHECKPOINT and not overwrite:
        check_no_training_lost(out, model)
    write(model, out, form, input_shapes(input_shape, model), masks)
    print(f"Wrote {' and '.join(map(str, files_of(out, form)))}")


def check_writable(model: "Model", form: Format) -> None:
    """Refuse now what `write` would refuse."""
    if form.origin and not form.is_origin_of(model):
        raise ValueError(f"only a model that came from {form.kind} can be written as one; a checkpoint takes any model")


def write(model: "Model", out: Path, form: Format, shapes: dict[str, Shape], masks: bool = False) -> None:
    """Write ``model``, and say what it knows of its data that the format has no place for."""
    from functional.data.preparation import describe_classes
    from functional.model.descriptions import describe_scaling, describe_steps

    check_writable(model, form)
    form.function("save")(model, out, **{"input_shape": shapes or None, "masks": masks} if form in _TRACED else {})
    scaling = [] if form is FORMATS["dl4j"] else describe_scaling(model)
    if form.origin and (lost := describe_classes(model) + describe_steps(model) + scaling):  # exports say so themselves
        warn(f"{form.kind} does not apply the following by itself, so its user must know it. {'. '.join(lost)}")

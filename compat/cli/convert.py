"""``dl4jax convert``."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from compat.cli.options import InputShapes, ModelOptions, Shape, input_shapes
from compat.common.errors import warn

if TYPE_CHECKING:
    from functional import Model


class Format(StrEnum):
    """What a model can be written as."""

    CHECKPOINT = "checkpoint"
    PYTHON = "python"
    ONNX = "onnx"
    STABLEHLO = "stablehlo"
    NPZ = "npz"
    DL4J = "dl4j"
    PADDLE = "paddle"


_ENDINGS = {
    ".py": Format.PYTHON,
    ".onnx": Format.ONNX,
    ".stablehlo": Format.STABLEHLO,
    ".mlir": Format.STABLEHLO,
    ".npz": Format.NPZ,
    ".zip": Format.DL4J,
    ".tar": Format.PADDLE,
    ".tar.gz": Format.PADDLE,
    ".tgz": Format.PADDLE,
    ".ckpt": Format.CHECKPOINT,
}


def convert(
    source: ModelOptions,
    out: Annotated[Path, Option("--out", "--output", "-o", metavar="PATH", help="Its ending says which format.")],
    to: Annotated[Format | None, Option(case_sensitive=False, help="The format, whatever the ending.")] = None,
    input_shape: InputShapes = None,
    masks: Annotated[bool, Option("--masks", help="Give an ONNX or StableHLO model inputs for masks.")] = False,
    channels_last: Annotated[bool, Option("--channels-last", help="Take and return features last.")] = False,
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
    form = to or format_of(out)
    if form is None and out.suffix[1:2].isalpha() and not out.is_dir():
        raise ValueError(f"{out} has none of the endings {', '.join(_ENDINGS)}; name the format with --to")
    if masks and form not in (Format.ONNX, Format.STABLEHLO):
        raise ValueError("--masks is for ONNX and StableHLO")
    written = [out, out.with_suffix(".npz")] if form == Format.PYTHON else [out]
    for given in filter(None, (source.model, source.weights)):
        if any(path.exists() and given.exists() and path.samefile(given) for path in written):
            raise ValueError(f"that would replace {given}, which is being converted: choose another --out")
    model = source.load(**({"layout": "channels_last"} if channels_last else {}))
    write(model, out, form or Format.CHECKPOINT, input_shapes(input_shape, model), masks)
    print(f"Wrote {' and '.join(map(str, written))}")


def format_of(path: Path) -> Format | None:
    """The format that the ending of ``path`` stands for."""
    return next((form for ending, form in _ENDINGS.items() if path.name.lower().endswith(ending)), None)


def check_writable(model: "Model", out: Path, form: Format) -> None:
    """Refuse now what `write` would refuse."""
    if form in (Format.DL4J, Format.PADDLE) and not type(model.origin).__module__.startswith(f"compat.{form}"):
        name = "DL4J" if form == Format.DL4J else "Paddle"
        raise ValueError(f"only a model that came from {name} can be written for {name}; a checkpoint takes any model")
    if form != Format.CHECKPOINT and not out.absolute().parent.is_dir():
        raise FileNotFoundError(f"cannot write {out}: there is no folder {out.parent}")


def write(model: "Model", out: Path, form: Format, shapes: dict[str, Shape], masks: bool = False) -> None:
    """Write ``model``, and say what it knows of its data that the format has no place for."""
    import compat
    from compat.cli.data.feeding import describe_preparation
    from compat.cli.data.scales import with_dl4j_normalizer
    from functional.checkpoints.saving import save

    check_writable(model, out, form)
    if form == Format.CHECKPOINT:
        save(model, out)
        return
    if form in (Format.DL4J, Format.PADDLE):
        compat.save(with_dl4j_normalizer(model) if form == Format.DL4J else model, out)
    else:
        from functional import export

        if form in (Format.PYTHON, Format.NPZ):
            (export.to_python if form == Format.PYTHON else export.to_npz)(model, out)
        else:
            exporter = export.to_onnx if form == Format.ONNX else export.to_stablehlo
            exporter(model, out, input_shape=shapes or None, masks=masks)
    if lost := describe_preparation(model, scaling=form != Format.DL4J):
        warn(f"{out} has no place for the following, which its user must know. {'. '.join(lost)}")

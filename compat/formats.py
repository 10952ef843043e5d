"""The one table of file formats, and `load` and `save`, which go by it.

Whatever needs JAX is imported on use, so that the command line's help comes at once.
"""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from compat.common.errors import ConversionError
from compat.common.sources import Readable, SourceFile

if TYPE_CHECKING:
    from functional import Model


@dataclass(frozen=True)
class Format:
    """A kind of file, with the names of the functions that serve it.

    Attributes:
        kind: What messages call such a file.
        module: What has ``recognises(file)`` and ``load(file, **options)`` and, given an ``origin``, ``save``.
        endings: The endings of a path that ask for a model to be written in this format.
        origin: The class of a model's ``origin``, where only a model that came from this format can go back to it.
        save: What writes any model to a path.
        run: What runs such a file as a program.
        job: What opens such a file together with the data that it names.
    """

    kind: str
    module: str | None = None
    endings: tuple[str, ...] = ()
    origin: str | None = None
    save: str | None = None
    run: str | None = None
    job: str | None = None

    def function(self, role: Literal["recognises", "load", "save", "run", "job"]) -> Callable[..., Any]:
        found: Callable[..., Any] = resolve_name(getattr(self, role, None) or f"{self.module}:{role}")
        return found

    def is_origin_of(self, model: "Model") -> bool:
        return self.origin is not None and isinstance(model.origin, resolve_name(self.origin))


# Files are tried in this order. Paddle is the last that reads, because loading its config runs it.
FORMATS = {
    "checkpoint": Format("a dl4jax checkpoint", "compat.common.checkpoints", (".ckpt",), save="functional:save"),
    "dl4j": Format("a DL4J model", "compat.dl4j.files.loading", (".zip",), "compat.dl4j.lowering:Origin"),
    "tensorflow": Format("a TensorFlow graph", "compat.tensorflow.loading"),
    "java": Format("Java source", "compat.dl4j.java.loading"),
    "paddle": Format(
        "a Paddle model",
        "compat.paddle.scripts.loading",
        (".tar", ".tar.gz", ".tgz"),
        "compat.paddle.lowering.storage:PaddleOrigin",
        run="compat.paddle:run_script",
        job="compat.paddle:open_job",
    ),
    "python": Format("Python source", endings=(".py",), save="functional.export:to_python"),
    "onnx": Format("ONNX", endings=(".onnx",), save="functional.export:to_onnx"),
    "stablehlo": Format("StableHLO", endings=(".stablehlo", ".mlir"), save="functional.export:to_stablehlo"),
    "npz": Format("named weights", endings=(".npz",), save="functional.export:to_npz"),
}


def load(
    source: Readable,
    *,
    weights: object = None,
    values: Mapping[str, object] | None = None,
    name: str | None = None,
    version: str | None = None,
    layout: str | None = None,
    bug_compatible: bool = False,
    seed: int | None = None,
    prepare: object = None,
    label: str | int | Sequence[str | int] | None = None,
    normalize: bool | None = None,
    classes: Iterable[str] | None = None,
    **options: object,
) -> "Model":
    """The model in any supported file or folder, which is recognised by its content and not by its name.

    An option that the file's format does not take is an error.

    Args:
        source: A path, bytes or a stream: a DL4J zip, JSON or YAML, Java source, a Paddle config (which is run), a
            TensorFlow 1 event file or GraphDef, or a checkpoint that `functional.save` wrote.
        weights: The parameters, where they are kept apart from the configuration.
        values: What only the running program knew, such as ``{"iter.inputColumns()": 77}``.
        name: Which network, where the source builds several.
        version: The release whose arithmetic to follow, in place of the one inferred.
        layout: ``"channels_last"`` for a model that takes and returns arrays with their features last.
        bug_compatible: Replay the original's defective gradients, which are otherwise corrected.
        seed: For fresh parameters and dropout, in place of the file's own.
        prepare: How DL4J read the raw data, so that the model does too: a `TransformProcess`, an image loader, word
            vectors, a vectoriser, a record reader or an iterator; a file that holds one; or a list of one and a
            normaliser. It implies ``normalize=True`` where there is a normaliser.
        label: The columns of a table that are the labels. By default they are the last that the transform leaves.
        normalize: ``True`` puts the file's normaliser in the graph, so that the model takes unscaled data. ``False``
            says that you scale the data yourself, so that training and exports do not warn of it.
        classes: The names of the classes, in the order of the model's outputs.
        options: Those of a single format.

    Raises:
        ConversionError: The file is damaged or of another kind, or cannot be converted faithfully.
    """
    from compat.common.file_kinds import refuse_if_certain

    file = SourceFile.of(source)
    common = {"weights": weights, "values": values or None, "name": name, "version": version, "layout": layout}
    options |= common | {"bug_compatible": bug_compatible or None, "seed": seed}
    given = {option: value for option, value in options.items() if value is not None}
    form = format_of(file)
    _check_options(file, form, given)
    if isinstance(weights, str | os.PathLike | bytes):
        refuse_if_certain(SourceFile.of(weights))
    model: Model = form.function("load")(file, **given)
    if prepare is not None or label is not None:
        from compat.dl4j.files.preparing import with_preparation

        model = with_preparation(model, prepare, label, normalize=normalize is None)
    model = model if normalize is None else _normalized(model, normalize, file)
    if classes is None and form is FORMATS["dl4j"]:
        from compat.dl4j.files.extras import with_listed_classes

        return with_listed_classes(model)
    return model if classes is None else model.with_classes(classes)


def _normalized(model: "Model", normalize: bool, file: SourceFile) -> "Model":
    from functional.data.preparation import ScaledOutside
    from functional.model.scaling import normalized, scalings_of

    model = model.replace(attachments=tuple(each for each in model.attachments if each != ScaledOutside()))
    model = normalized(model) if normalize else model.attach(ScaledOutside())
    if any(scalings_of(model.graph)) == bool(normalize):
        return model
    if normalize:
        raise ConversionError(f"{file.name} holds no normaliser: give one with normalizer=, or leave normalize out")
    raise ConversionError(f"{file.name} has its scaling in the graph; model.with_scaling() takes it out")


def save(model: "Model", target: str | os.PathLike[str] | BinaryIO, **options: object) -> None:
    """Write ``model`` in the format that it came from. A failure leaves an existing ``target`` as it was."""
    from functional import Model

    if not isinstance(model, Model):
        raise TypeError(f"save(model, target) takes a functional.Model first, not {type(model).__name__}")
    form = next((form for form in FORMATS.values() if form.is_origin_of(model)), None)
    if form is None:
        reason = (
            "it was not converted from a legacy format, or its structure has been edited since "
            "(DL4J's TransferLearning makes edits that can be written back)"
            if model.origin is None
            else f"its format ({model.origin}) can only be read"
        )
        raise ValueError(f"this model cannot be written back: {reason}. functional.save stores any model")
    form.function("save")(model, target, **options)


def format_of(file: SourceFile) -> Format:
    """The format that ``file`` has, by its content."""
    from compat.common.file_kinds import refusal, refuse_if_certain

    refuse_if_certain(file)
    for form in FORMATS.values():
        if form.module and form.function("recognises")(file):
            return form
    raise refusal(file)


def format_for(path: os.PathLike[str]) -> Format | None:
    """The format that the ending of ``path`` asks for."""
    return next((form for form in FORMATS.values() if os.fspath(path).lower().endswith(form.endings)), None)


def _check_options(file: SourceFile, form: Format, given: Mapping[str, object]) -> None:
    parameters = inspect.signature(form.function("load")).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return
    taken = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    if unknown := [option for option in given if option not in taken]:
        others = f"its options are {', '.join(taken)}" if taken else "it has no options"
        raise ConversionError(f"{file.name} is {form.kind}, which does not take {' or '.join(unknown)}; {others}")

"""`load` and `save`: finds the converter for a file by its content, and for a model by its origin."""

import inspect
import os
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, BinaryIO

from compat.common import file_kinds
from compat.common.errors import ConversionError
from compat.common.sources import Readable, SourceFile
from functional import Model
from functional.checkpoints import saving
from functional.checkpoints.folder import CheckpointError, is_checkpoint

# Tried in this order. Paddle is last because loading its config runs it.
_CONVERTERS = {
    "compat.dl4j": "a DL4J model",
    "compat.tensorflow": "a TensorFlow graph",
    "compat.dl4j.java": "Java source",
    "compat.paddle": "a Paddle model",
}


def load(
    source: Readable,
    *,
    weights: Any = None,
    values: Mapping[str, Any] | None = None,
    name: str | None = None,
    version: str | None = None,
    layout: str | None = None,
    bug_compatible: bool = False,
    seed: int | None = None,
    **options: Any,
) -> Model:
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
        options: Those of a single format.

    Raises:
        ConversionError: The file is damaged or of another kind, or cannot be converted faithfully.
    """
    file = SourceFile.of(source)
    common = {"weights": weights, "values": values or None, "name": name, "version": version, "layout": layout}
    options |= common | {"bug_compatible": bug_compatible or None, "seed": seed}
    given = {option: value for option, value in options.items() if value is not None}
    package = converter_of(file)
    loader: Callable[..., Model] = _loader(package).load if package else _load_checkpoint
    _check_options(file, _CONVERTERS[package] if package else "a dl4jax checkpoint", loader, given)
    if isinstance(weights, str | os.PathLike | bytes):
        file_kinds.refuse_if_certain(SourceFile.of(weights))
    return loader(file, **given)


def save(model: Model, target: str | os.PathLike[str] | BinaryIO, **options: Any) -> None:
    """Write ``model`` in the format that it came from. A failure leaves an existing ``target`` as it was."""
    if not isinstance(model, Model):
        raise TypeError(f"save(model, target) takes a functional.Model first, not {type(model).__name__}")
    home = type(model.origin).__module__
    package = next((package for package in _CONVERTERS if home.startswith(f"{package}.")), None)
    writer = getattr(_loader(package), "save", None) if package else None
    if writer is None:
        reason = (
            "it was not converted from a legacy format, or its structure has been edited since"
            if model.origin is None
            else f"its format ({model.origin}) can only be read"
        )
        raise ValueError(f"this model cannot be written back: {reason}. functional.save stores any model")
    writer(model, target, **options)


def converter_of(file: SourceFile) -> str | None:
    """The package that reads ``file``, or ``None`` for one of our own checkpoints."""
    file_kinds.refuse_if_certain(file)
    if file.path is not None and is_checkpoint(file.path):
        return None
    for package in _CONVERTERS:
        if _loader(package).recognises(file):
            return package
    raise file_kinds.refusal(file)


def _check_options(file: SourceFile, kind: str, loader: Callable[..., Model], given: Mapping[str, Any]) -> None:
    parameters = inspect.signature(loader).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return
    taken = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    if unknown := [option for option in given if option not in taken]:
        others = f"its options are {', '.join(taken)}" if taken else "it has no options"
        raise ConversionError(f"{file.name} is {kind}, which does not take {' or '.join(unknown)}; {others}")


def _load_checkpoint(file: SourceFile, *, best: bool = False) -> Model:
    assert file.path is not None
    try:
        return saving.load(file.path, best=best)
    except CheckpointError as error:
        raise ConversionError(str(error)) from error


def _loader(package: str) -> Any:
    folder = {"compat.dl4j": ".files", "compat.paddle": ".scripts"}.get(package, "")
    return import_module(f"{package}{folder}.loading")

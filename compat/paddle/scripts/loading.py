"""The converter for Paddle's configs, scripts and model descriptions."""

import gzip
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NoReturn

from compat.common.errors import ConversionError, located, warn
from compat.common.sources import SourceFile
from compat.paddle.files import protostr
from compat.paddle.files.parameter_files import (
    is_merged,
    read_in_order,
    read_weights,
    split_merged,
    write_folder,
    write_tar,
)
from compat.paddle.lowering.storage import averaged, origin_of, parameters_of, with_parameters
from compat.paddle.schema.data_types import InputType
from compat.paddle.schema.draft import Draft
from compat.paddle.schema.releases import LATEST, known_release
from compat.paddle.scripts import configs
from compat.paddle.scripts.runner import running
from functional import Model
from functional.core.files import decode_text, replacing

_DESCRIPTION = re.compile(r'\A(?:\s|#.*+)*+(?:model_config\s*\{\s*)?(?:type:\s*"\w*nn"|layers\s*\{)')
_CONFIG = re.compile(r"(?m)^[ \t]*(?:(?:from|import)[ \t]+paddle\b|(?:[oO]utputs|define_py_data_sources2)\()")
_SCRIPT = re.compile(
    r"(?m)^[ \t]*(?:(?:from|import)[ \t]+paddle\.v2|from[ \t]+(?:compat\.)?paddle[ \t]+import[ \t]+v2)\b"
)


def recognises(source: SourceFile) -> bool:
    """Whether ``source`` is a config, a script or a model description, or a pass folder that lacks one."""
    if source.is_folder:
        return source.path is not None and (source.path / "done").is_file()
    if is_merged(source.head):
        return True
    text = decode_text(source.head)
    return "\0" not in text and any(pattern.search(text) for pattern in (_DESCRIPTION, _CONFIG, _SCRIPT))


def load(
    source: SourceFile,
    *,
    values: Mapping[str, object] | None = None,
    weights: object = None,
    version: str | None = None,
    input_types: Mapping[str, InputType] | None = None,
    python: int | None = None,
    bug_compatible: bool = False,
    seed: int = 0,
) -> Model:
    """The model of a v1 config or a v2 script, either of which is run, or of a ``.protostr`` or merged file.

    Args:
        source: The file. A script runs until it first trains or infers.
        values: What ``get_config_arg`` returns, by name.
        weights: A pass folder, a v2 tar, or arrays by Paddle's names.
        version: The release whose defaults and formulas to follow.
        input_types: ``data_type`` values by data layer name, in place of the provider's.
        python: 2 or 3, in place of what the file shows.
        bug_compatible: Whether an early trainer's ``update_equation`` gets the gradient that is never reset.
        seed: For fresh parameters and dropout.
    """
    if source.is_folder:
        raise ConversionError(f"{source.name} seems to be a Paddle pass folder. Load its config, with this as weights")
    merged, version = is_merged(source.head), version and known_release(version)
    text = "" if merged else source.text()
    if merged or _DESCRIPTION.search(text):
        configs.warn_of_unread(Draft(values or {}))
        with located(source.name):
            description, stored = split_merged(source.read()) if merged else (text, b"")
            network = replace(protostr.read_network(description), release=version or LATEST)
            weights = read_in_order(stored, network.parameters) if merged and weights is None else weights
            network = configs.with_types(
                network, input_types or {}, "a model description names no provider or optimiser"
            )
            return configs.build_model(network, None, weights, seed)
    if _SCRIPT.search(text):
        if input_types:
            raise ConversionError(f"{source.name} is a v2 script, which declares its own input types")
        model = _first_model(source, Draft(values or {}, version, False, bug_compatible, flags={"seed": seed}), python)
        wanted = (slot.parameter for slot in origin_of(model).slots)
        return model if weights is None else with_parameters(model, read_weights(weights, wanted))
    with configs.opened(source, values, version, python) as config:
        types, why = _provided_types(config, input_types or {})
    with located(source.name):
        return configs.build_model(configs.with_types(config.network, types, why), config.draft.settings, weights, seed)


def _provided_types(config: configs.Config, given: Mapping[str, InputType]) -> tuple[Mapping[str, InputType], str]:
    """The input types that are known, and why others are not."""
    why = "the config names no provider"
    for role in () if given.keys() >= set(config.network.input_layer_names) else config.draft.data_sources:
        try:
            if feed := config.feed(role):
                return {**feed.types, **given}, why
        except ConversionError as error:
            why = f"the provider cannot be set up ({error})"
    return given, why


class _Reached(BaseException):
    """Ends a script at its first model."""


def _first_model(source: SourceFile, draft: Draft, python: int | None) -> Model:
    def stop(model: Model) -> NoReturn:
        raise _Reached(model)

    draft.on_model = stop
    try:
        with running(source, draft, python, main=True) as (user, module), configs.blamed(source.name):
            user.run_script(source.read(), source.name, module)
    except _Reached as reached:
        configs.warn_of_unread(draft)
        model: Model = reached.args[0]
        return model
    raise ConversionError(f"{source.name}: the script ended without training or inferring, so it shows no model")


def save(model: Model, target: str | os.PathLike[str] | BinaryIO) -> None:
    """Write the parameters: a v2 tar to a stream or a name in ``.tar``, ``.tar.gz`` or ``.tgz``, else a pass folder.

    As in Paddle, they are the averaged ones if the optimiser has a ``ModelAverage``.
    """
    parameters, values = [slot.parameter for slot in origin_of(model).slots], parameters_of(averaged(model))
    if model.dtype.itemsize > 4:
        warn("the parameters are written in single precision, which is what Paddle's usual builds read")
    if not isinstance(target, str | os.PathLike):
        write_tar(target, parameters, values)
    elif (name := Path(target).name.lower()).endswith((".tar.gz", ".tgz")):
        with replacing(target) as stream, gzip.GzipFile("", "wb", fileobj=stream) as packed:
            write_tar(packed, parameters, values)  # type: ignore[arg-type]
    elif name.endswith(".tar"):
        with replacing(target) as stream:
            write_tar(stream, parameters, values)
    else:
        write_folder(Path(target), values)

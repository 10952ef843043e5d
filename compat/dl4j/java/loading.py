"""Java source as a model."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from compat.common.errors import ConversionError, located
from compat.common.sources import SourceFile
from compat.dl4j.files.loading import read_weights
from compat.dl4j.java.languages import LANGUAGES
from compat.dl4j.java.networks import Network
from compat.dl4j.java.reading import read_network
from compat.dl4j.java.transfers import is_model_file
from compat.dl4j.lowering.models import to_model
from compat.dl4j.lowering.parameters import FlatLayout
from compat.dl4j.networks.state import quietly
from compat.dl4j.networks.transfer import with_numbers
from compat.dl4j.zoo.base import MissingWeights
from functional import Model
from functional.core.files import decode_text

_JAVA = re.compile(
    r"NeuralNetConfiguration\s*\.\s*Builder|^[ \t]*(import|package) +(static +)?[\w.*]+ *;"
    r"|^[ \t]*(public +)?(final +|abstract +)?class +\w+[\w <>,.]*\s*\{",
    re.MULTILINE,
)
_UNREAD = {
    ".groovy": "Groovy, which is not read. Add `println conf.toJson()` to it",
    ".clj": "Clojure, which is not read. Add `(println (.toJson conf))` to it",
}


def recognises(source: SourceFile) -> bool:
    """Whether ``source`` is the source of a JVM language."""
    if source.is_folder or source.name.endswith(".py"):
        return False
    head = decode_text(source.head)
    is_named = Path(source.name).suffix.lower() in (*LANGUAGES, *_UNREAD) and re.search(r"[;(]", head)
    return "\0" not in head[:1000] and bool(is_named or _JAVA.search(head))


def load(
    source: SourceFile,
    *,
    values: Mapping[str, object] | None = None,
    name: str | int | None = None,
    version: str | None = None,
    weights: object = None,
    layout: str | None = None,
    bug_compatible: bool = False,
    seed: int | None = None,
) -> Model:
    """The model that a source file builds, with its siblings as needed. The options are those of `from_java`."""
    if reason := _UNREAD.get(Path(source.name).suffix.lower()):
        raise ConversionError(f"{source.name} is {reason}, and load the JSON that it prints")
    options = {"weights": weights, "layout": layout, "bug_compatible": bug_compatible, "seed": seed}
    return _convert(source.text(), source.name, source.path, values, name, version, options)


def from_java(
    text: str,
    values: Mapping[str, object] | None = None,
    *,
    name: str | int | None = None,
    version: str | None = None,
    weights: object = None,
    layout: str | None = None,
    bug_compatible: bool = False,
    seed: int | None = None,
) -> Model:
    """The model that Java builder code describes. No Java is needed, and nothing in the text reaches Python.

    Args:
        text: A whole file, methods or statements, with or without prose between them.
        values: What only the running program knew, by its Java text: ``{"iter.inputColumns()": 77}``.
        name: Which network, if there are several: a method, a variable, both as ``"main.conf"``, or a line number.
        version: The DL4J release, in place of the one that the build file names or the calls suggest.
        weights: DL4J's flat parameter vector ``[1, n]``, as an array or a file. Without it they are drawn afresh.
            Where the program restores or downloads a model, a model zip stands for that file.
        layout: ``"channels_last"`` for a model that takes and returns arrays with their features last.
        bug_compatible: Replay DL4J's defective gradient in truncated BPTT.
        seed: In place of the source's.

    Raises:
        ConversionError: The network cannot be known for certain. The message has the line, or lists the missing values.
    """
    options = {"weights": weights, "layout": layout, "bug_compatible": bug_compatible, "seed": seed}
    return _convert(text, "<java>", None, values, name, version, options)


def _convert(
    text: str,
    source: str,
    path: Path | None,
    values: Mapping[str, object] | None,
    name: str | int | None,
    version: str | None,
    options: dict[str, Any],
) -> Model:
    weights = options.pop("weights")
    network = read_network(
        text, source, path, values, name, version, wants_seed=options["seed"] is None, weights=weights
    )
    if weights is not None and not (network.is_restored and is_model_file(weights)):
        options["weights"] = read_weights(weights)
    elif network.lacks:
        error = MissingWeights(network.lacks)
        error.outline = partial(_outline, network, options)
        raise error
    return _model(network, options)


def _outline(network: Network, options: dict[str, Any]) -> Model:
    """With zeros, since drawing a large model's weights takes long."""
    return _model(network, options | {"weights": np.zeros(FlatLayout(network.conf).size, "float32")})


def _model(network: Network, options: dict[str, Any]) -> Model:
    with located(network.site.place):
        model = to_model(network.conf, **options)
    if (basis := network.basis) is None or "weights" in options:
        return model
    with quietly():
        old = _model(basis, options) if isinstance(basis, Network) else basis
    kept = {name: name for name in model.params | model.statistics} if network.kept is None else network.kept
    with located(network.site.place):
        return with_numbers(model, old, kept)

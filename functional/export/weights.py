"""Named weights in NumPy's ``.npz`` format."""

import json
import os
import re
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from functional.checkpoints.codec import decode, encode
from functional.core.files import replacing
from functional.core.layer import Variables
from functional.data.preparation import describe_classes
from functional.model import Model
from functional.model.descriptions import describe_scaling, describe_steps, warn_of_lost
from functional.model.scaling import held_scalings

Location = str | os.PathLike[str]
_WITHIN = "%/"  # between the names of nested dicts; no escaped name holds it


def to_npz(model: Model, path: Location) -> None:
    """Write the arrays as ``params/<layer>/<name>`` and ``statistics/<layer>/<name>``, in their channels-last shapes.

    A ``/`` in a layer's name is written ``%2F``, as in a URL. NumPy has no bfloat16, so that is widened to float32.
    """
    with replacing(path) as stream:
        write_npz(stream, model, {})
    scaling = [] if held_scalings(model) else describe_scaling(model)
    warn_of_lost(model, path, describe_steps(model) + describe_classes(model) + scaling)


def write_npz(stream: BinaryIO, model: Model, descriptions: Mapping[str, object]) -> None:
    """`to_npz`, with ``descriptions`` as JSON for `read_description`."""
    arrays: dict[str, Any] = {
        f"{group}/{_escape(layer)}/{_name(path)}": np.asarray(x, "float32" if x.dtype == "bfloat16" else None)
        for group, variables in (("params", model.params), ("statistics", model.statistics))
        for layer, stored in variables.items()
        for path, x in flatten_dict(stored).items()
    }
    for name, value in descriptions.items():
        arrays[f"descriptions/{name}"] = np.array(json.dumps(encode(value, name, {})).encode())
    np.savez(stream, **arrays)


def read_npz(path: Location) -> tuple[Variables, Variables]:
    """The ``(params, statistics)`` that `to_npz` wrote, as ``functional.init(graph, variables=...)`` takes them."""
    groups: dict[str, dict[tuple[str, ...], np.ndarray]] = {"params": {}, "statistics": {}}
    for key, array in _read(path, r"(?!descriptions/)").items():
        group, *names = key.split("/", 2)
        if group not in groups or len(names) != 2:
            raise ValueError(f"{path} was not written by to_npz: it holds {key!r}")
        groups[group][tuple(map(unquote, (names[0], *names[1].split(_WITHIN))))] = array
    return unflatten_dict(groups["params"]), unflatten_dict(groups["statistics"])


def read_description(path: Location, name: str) -> Any:
    """A value that was too long for generated source, such as a vocabulary, and so lies with the weights."""
    found = _read(path, re.escape(f"descriptions/{name}") + "$")
    if not found:
        raise ValueError(f"{path} lacks {name!r}, so it does not belong to this source file")
    return decode(json.loads(found.popitem()[1].item()), name, {})


def _read(path: Location, pattern: str) -> dict[str, Any]:
    try:
        with np.load(path) as archive:
            return {key: archive[key] for key in archive.files if re.match(pattern, key)}
    except (EOFError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is damaged, or is not an .npz file") from error


def _name(path: tuple[str, ...]) -> str:
    return _WITHIN.join(_escape(name, "/") for name in path)


def _escape(name: str, allowed: str = "") -> str:
    return re.sub(r"[%/\\\x00-\x1f]", lambda found: quote(found[0], allowed), name)

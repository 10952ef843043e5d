"""Compares a model with outputs that its user saved from the original."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from compat.common.errors import located
from compat.common.sources import SourceFile
from compat.dl4j.files.array_files import holds_arrays, load_arrays
from compat.verification.comparing import Arrays, Values, compare, count_changed_classes
from compat.verification.report import Verification
from functional import Examples, Model
from functional.data.tables import parse_table

_FEWEST_DECIMALS, _MOST_DECIMALS = 3, 7


def compare_saved(result: Verification, model: Model, examples: Examples, expected: Any) -> Verification:
    """``result``, with the outputs for ``examples`` compared to ``expected``: one array or file, or one for each."""
    ports = [port for port in model.graph.outputs if port.predicted]
    names = [port.name for port in ports]

    def outputs(model: Model) -> Arrays:
        arrays = model.predict(examples, outputs=names)
        return dict(zip(names, arrays, strict=True))

    ours, given = outputs(model), _by_output(expected, names)
    theirs = {name: _shaped_like(array, ours[name], name) for name, array in given.items()}
    decimals = {name: places for name, array in theirs.items() if (places := _decimals(array))}
    floors = {name: 0.5 * 10**-places / float(np.abs(theirs[name]).max() or 1) for name, places in decimals.items()}
    notes = [f"the saved values of {name!r} have only {places} decimals" for name, places in decimals.items()]
    checks = compare("output", model, outputs, theirs, floors)
    changed = count_changed_classes(ports, ours, theirs)
    return replace(result, checks=tuple(checks), changed_classes=changed, notes=(*result.notes, *notes))


def _by_output(expected: Any, names: list[str]) -> dict[str, Values]:
    if isinstance(expected, Mapping):
        if unknown := [name for name in expected if name not in names] or ([] if expected else [None]):
            raise ValueError(f"expected names {unknown[0]!r}, but the model's outputs are {names}")
        return {name: _read(item)[0] for name, item in expected.items()}
    several = isinstance(expected, tuple) or (isinstance(expected, list) and all(map(_is_file, expected)))
    arrays = [array for item in (expected if several else [expected]) for array in _read(item)]
    if len(arrays) != len(names):
        raise ValueError(f"there are {len(arrays)} expected arrays, but the model's outputs are {names}")
    return dict(zip(names, arrays, strict=True))


def _is_file(item: object) -> bool:
    return isinstance(item, str | os.PathLike | bytes)


def _read(item: Any) -> list[Values]:
    """An array, or those in a file: ND4J's stream, ``.npy``, ``.npz``, or text with a row for each example."""
    if not _is_file(item):
        return [np.asarray(item)]
    file = SourceFile.of(item)
    if holds_arrays(file):
        with located(file.name):
            return list(load_arrays(file).values())
    # INDArray.toString() is a table too, but for its brackets.
    table = parse_table(file.text().replace("],", "").replace("[", "").replace("]", ""), file.name)
    return [table.numbers(range(table.width))]


def _shaped_like(array: Values, ours: Values, name: str) -> Values:
    """Text has a row for each example, whatever that one's shape. Anything else must have the output's."""
    if array.dtype.kind not in "biuf":
        raise ValueError(f"the expected values of {name!r} must be the model's outputs, as numbers")
    if np.squeeze(array).shape != np.squeeze(ours).shape and array.shape != (len(ours), ours[0].size):
        raise ValueError(
            f"the expected values of {name!r} have the shape {list(array.shape)}, but for this data the model "
            f"gives {list(ours.shape)}. They must be its outputs alone, for the same examples"
        )
    return array.reshape(ours.shape)


def _decimals(array: Values) -> int | None:
    """How many decimals the values were rounded to, if that cost them digits."""
    rounded = {n: array.astype(float).round(n).astype(array.dtype) for n in range(_FEWEST_DECIMALS, _MOST_DECIMALS)}
    return next((n for n in rounded if np.array_equal(rounded[n], array)), None)

"""Lays predictions out for a file, under the names that the model knows."""

from typing import Any

import numpy as np

from compat.common.errors import warn
from functional import Examples, Model, generate, unstack
from functional.data.classes import likeliest, present, takes_several
from functional.data.port_sizes import labelled_outputs
from functional.data.preparation import classes_of, preparation_of
from functional.data.steps import Writer
from functional.graph.structure import port_of
from functional.model.answers import output_lengths
from functional.model.classifying import class_scores
from functional.model.ensembles import count_members

Results = dict[str, Any]
"""By the name of a node, in the model's own layout."""


def results_for(model: Model, examples: Examples, names: list[str], batch_size: int | None) -> Results:
    """The values of the nodes ``names``; or, where the data is only the source of a model that writes, its ``text``."""
    given = examples.batch(1).inputs
    absent = {port.name for port in model.graph.inputs if port.name not in given} & model.graph.ancestors(names)
    if not (absent and model.attachment(Writer)):
        return dict(zip(names, model.predict(examples, outputs=names, batch_size=batch_size), strict=True))
    most = 256 + 2 * max(examples.lengths or [0])
    parts = [generate(model, examples.subset(rows), max_length=most) for rows in examples.split(batch_size or 256)]
    if cut := sum(int((part.lengths == most).sum()) for part in parts):
        warn(f"{cut:,} of the texts had not ended after {most} ids, and are cut there")
    return {"text": np.array([text for part in parts for text in part.texts])}


def as_dict(model: Model, results: Results, examples: Examples) -> dict[str, Any]:
    """What ``--json`` prints."""
    found: dict[str, Any] = {"files": examples.names} if examples.names else {}
    found |= {} if examples.kept is None else {"rows": np.asarray(examples.kept) + 1}
    if _are_texts(results):
        return found | {"texts": results["text"]}
    if members := [as_dict(*member, examples) for member in _members(model, results)]:
        return {key: [each[key] for each in members] for key in members[0]} | found
    for index, (name, array) in enumerate(results.items()):
        prefix = f"{name}/" if index else ""
        found[f"{prefix}predictions"] = array
        scores = port_of(model.graph, name).inner(array)
        if (chosen := _chosen_classes(model, name, scores, examples)) is None:
            continue
        lengths = output_lengths(model, examples, name, scores.shape[1]) if scores.ndim == 3 else None
        parts = {"classes": chosen, "labels": _labels(model, name, scores), "lengths": lengths}
        found |= {prefix + key: part for key, part in parts.items() if part is not None}
    return found


def as_rows(model: Model, results: Results, examples: Examples) -> tuple[list[str], Any]:
    """A header, and a row for each example or for each time step of each."""
    if _are_texts(results):
        return ["text"], ([text] for text in results["text"].tolist())
    if tables := [as_rows(*member, examples) for member in _members(model, results)]:
        return ["member", *tables[0][0]], ((index, *row) for index, (_, rows) in enumerate(tables) for row in rows)
    arrays = {name: port_of(model.graph, name).inner(array) for name, array in results.items()}
    arrays = {name: array[:, None] if array.ndim == 1 else array for name, array in arrays.items()}
    positions, *others = {array.shape[:-1] for array in arrays.values()}
    if others or len(positions) > 2:
        shapes = ", ".join(str(list(array.shape)) for array in results.values())
        raise ValueError(f"predictions of the shape {shapes} do not fit in a table: write .npy or .npz with --out")
    places = np.indices(positions).reshape(len(positions), -1)
    if len(positions) == 2 and examples.lengths is not None:
        lengths = np.array([output_lengths(model, examples, name, positions[1]) for name in arrays]).max(0)
        places = places[:, places[1] < lengths[places[0]]]
    columns: list[tuple[str, Any]] = [("file", [examples.names[row] for row in places[0]])] if examples.names else []
    columns += [] if examples.kept is None else [("row", np.asarray(examples.kept)[places[0]] + 1)]
    columns += zip(("example", "step"), places, strict=True) if len(positions) == 2 else ()
    for name, array in arrays.items():
        prefix, rows = f"{name}/" if len(arrays) > 1 else "", array[tuple(places)]
        if (chosen := _chosen_classes(model, name, array, examples)) is not None:
            columns.append((f"{prefix}class", chosen[tuple(places)].tolist()))
        columns += zip((prefix + title for title in _titles(model, name, rows.shape[1])), rows.T, strict=True)
        if (labels := _labels(model, name, rows)) is not None:
            columns.append((f"{prefix}labels", list(map(", ".join, labels))))
    return [title for title, _ in columns], zip(*(values for _, values in columns), strict=True)


def _members(model: Model, results: Results) -> list[tuple[Model, Results]]:
    """Each model of an ensemble, with its own results."""
    members = unstack(model) if count_members(model) else ()
    return [(each, {name: array[index] for name, array in results.items()}) for index, each in enumerate(members)]


def _labels(model: Model, name: str, scores: np.ndarray) -> list[Any] | None:
    """All the classes that apply to each row of ``scores``, where they are independent and have names."""
    names = classes_of(model).get(name, ())
    several = scores.ndim > 1 and takes_several(port_of(model.graph, name), scores.shape[-1])
    return present(scores, names) if names and several else None


def _are_texts(results: Results) -> bool:
    return any(array.dtype.kind == "U" for array in results.values())


def _chosen_classes(model: Model, name: str, scores: np.ndarray, examples: Examples) -> np.ndarray | None:
    """The likeliest class for each row of ``scores`` ``[..., classes]``, or ``None`` if no one class stands for it."""
    port, names = port_of(model.graph, name), classes_of(model).get(name, ())
    if hasattr(port.loss, "decode"):
        scores = class_scores(model, port, examples)
    several = takes_several(port, scores.shape[-1])
    return likeliest(scores, names) if scores.ndim > 1 and (names or (port.classifies and not several)) else None


def _titles(model: Model, name: str, width: int) -> list[str]:
    port, names = port_of(model.graph, name), classes_of(model).get(name, ())
    if names or port.classifies:
        every = [*names, *map(str, range(len(names), max(width, 2)))]
        return [f"p({each})" for each in every[-width:]]
    columns = preparation_of(model).label_columns
    if [port] == labelled_outputs(model.graph) and len(columns) == width and not columns[0].isdecimal():
        return list(columns)
    return ["prediction"] if width == 1 else [f"prediction_{index}" for index in range(width)]

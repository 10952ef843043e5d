"""From a model's scores to the names of classes."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from functional.core.layer import Context, Variables
from functional.core.numerics import Numerics
from functional.core.programs import bounded_jit
from functional.data.batch import Batch, read_batch
from functional.data.buckets import lengthened
from functional.data.classes import likeliest, present, takes_several
from functional.data.preparation import classes_of
from functional.data.steps import Examples
from functional.graph import Graph
from functional.graph.ports import Output
from functional.model.answers import answer_each, examples_for, output_lengths
from functional.model.ensembles import count_members, unstack
from functional.model.execution import run
from functional.model.inference import predict

if TYPE_CHECKING:
    from functional.model import Model


def classify(
    model: "Model", inputs: Any, *, mask: Any = None, output: str | None = None, batch_size: int | None = None
) -> list[Any]:
    """The likeliest class of each example: its name, or its number if the model has no `classes`.

    A tagger gives a list for each text, with a class for each token. An output whose classes are independent gives
    a list of those above one half. ``output`` picks one of several; the other arguments are as for `predict`.
    """
    if count_members(model):
        return [classify(each, inputs, mask=mask, output=output, batch_size=batch_size) for each in unstack(model)]
    port = _classifying_port(model, output)
    model, examples = examples_for(model, inputs, mask, _wanted(port))
    scores = class_scores(model, port, examples, batch_size)
    steps = _real_steps(model, port, examples, scores) if scores.ndim == 3 else None
    rows = scores if steps is None else [row[own] for row, own in zip(scores, steps, strict=True)]
    if np.isnan(scores).any() and (wrong := [index for index, row in enumerate(rows) if np.isnan(row).any()]):
        raise ValueError(f"the scores of example {wrong[0]} are NaN: look for a missing value in its inputs")
    names = classes_of(model).get(port.name, ())
    if takes_several(port, scores.shape[-1]):
        return [present(row, names) for row in rows]
    return likeliest(scores, names).tolist() if steps is None else [likeliest(row, names).tolist() for row in rows]


def class_scores(model: "Model", port: Output, examples: Examples, batch_size: int | None = None) -> np.ndarray:
    """With the classes last. Where the loss chooses a whole path of classes, that path's scores are 1."""
    return answer_each(model, examples, lambda batch: [_scores(model, port, batch)], batch_size)[0]


def _wanted(port: Output) -> tuple[str, ...]:
    return port.name, *(port.extras if hasattr(port.loss, "decode") else ())


def _classifying_port(model: "Model", output: str | None) -> Output:
    ports = [port for port in model.graph.outputs if port.name == output or (output is None and port.predicted)]
    if found := [port for port in ports if port.classifies or port.name in classes_of(model)]:
        return found[0]
    which = "no output" if output is None else f"no output {output!r}"
    raise ValueError(f"this model has {which} that scores classes: use predict, or name them with with_classes")


def _scores(model: "Model", port: Output, batch: Batch) -> np.ndarray:
    if hasattr(port.loss, "decode"):
        with model.numerics.scope():
            checked = model.checker(_wanted(port)).inputs(batch.inputs, batch.input_mask)
            longer, added = lengthened(model.graph, model.numerics.dtype, checked, _wanted(port))
            path = np.asarray(_best_path(model.graph, model.numerics, port, model.params, model.statistics, longer))
        return path[:, : path.shape[1] - added.get(port.name, 0)]
    y: np.ndarray = predict(model, batch.inputs, mask=batch.input_mask, outputs=port.name)
    return y[:, None] if y.ndim == 1 else port.inner(y)


@partial(bounded_jit, static_argnums=(0, 1, 2))
def _best_path(
    graph: Graph, numerics: Numerics, port: Any, params: Variables, statistics: Variables, batch: Batch
) -> jax.Array:
    feed, wanted = read_batch(graph, batch), (port.name, *port.extras)
    z, *extras = run(
        graph, params, statistics, feed.inputs, Context(feed.size), wanted, numerics=numerics
    ).signals.values()
    return jax.nn.one_hot(port.loss.decode(*z, *extras), z.value.shape[-1]) + 0 * z.value  # NaN stays NaN


def _real_steps(model: "Model", port: Output, examples: Examples, scores: np.ndarray) -> Sequence[Any] | None:
    """For each example, the steps of the output that are no padding, if it has the steps of the input."""
    if examples.token_steps is not None:
        return [list(own) for own in examples.token_steps]
    if (lengths := output_lengths(model, examples, port.name, scores.shape[1])) is not None:
        return [slice(length) for length in lengths]
    if examples.streamed:
        return None
    batch = examples.batch()
    mask = list(read_batch(model.graph, batch._replace(labels={})).inputs.values())[-1].mask
    return list(np.asarray(mask) != 0) if mask is not None and mask.shape == scores.shape[:2] else None

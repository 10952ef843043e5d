"""Which tokens or pixels a prediction rests on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.core.layer import Context, Variables
from functional.core.programs import bounded_jit
from functional.core.signals import Signal, fill_padding
from functional.data.batch import Batch, read_batch
from functional.data.preparation import classes_of
from functional.data.steps import Random
from functional.graph import Graph
from functional.graph.execution import run
from functional.graph.ports import Output
from functional.model.answers import answer_each, examples_for
from functional.model.ensembles import count_members, unstack
from functional.model.model import Model

Method = Literal["gradient", "product", "integrated"]

_POINTS, _BATCH_SIZE, _PREDICTED = 64, 32, -1


def saliency(
    model: Model,
    inputs: object,
    *,
    target: int | str | Sequence[int | str] | np.ndarray | None = None,
    mask: object = None,
    method: Method = "gradient",
) -> Any:
    """A score for each token ``[batch, time]``, pixel ``[batch, height, width]`` or column ``[batch, features]``.

    It comes from the gradient of one logit of the first output, with dropout off, and for tokens is taken at their
    embeddings. Padding scores 0. A model with several inputs gives a dict by name.

    Args:
        model: The model.
        inputs: As for `predict`.
        target: The class to explain, by name or number, or one for each example. By default, the predicted one.
            The logits of a sequence or an image are added up.
        mask: As for `predict`.
        method: ``"gradient"`` is the gradient's length. ``"product"`` is gradient times input, which has a sign.
            ``"integrated"`` averages that along the line from zero, so that the scores add up to the logit's rise.
    """
    if method not in ("gradient", "product", "integrated"):
        raise ValueError(f"method must be one of gradient, product, integrated; got {method!r}")
    if count_members(model):
        each = (saliency(one, inputs, target=target, mask=mask, method=method) for one in unstack(model))
        return jax.tree.map(lambda *scores: np.stack(scores), *each)
    port = next(port for port in model.graph.outputs if port.predicted)
    model, examples = examples_for(model, inputs, mask, (port.name,))
    checker = model.checker((port.name,))
    targets = _targets(target, classes_of(model).get(port.name, ()), examples.count)
    names = [each.name for each in model.graph.inputs if each.name in model.graph.ancestors([port.name])]

    def take(rows: np.ndarray, random: Random) -> Batch:
        return examples.take(rows, random)._replace(labels=targets[rows])

    def explain(given: Batch) -> list[np.ndarray]:
        batch, chosen = checker.inputs(given.inputs, given.input_mask), given.labels
        width = checker.shapes(batch, (port.name,))[port.name][-1]
        if chosen.max() >= (classes := 2 if width == 1 and port.yes_or_no else width):
            raise ValueError(f"the target {chosen.max()} is out of range for {classes} classes")
        if target is None and width > 1 and port.takes_labels and not port.classifies:
            raise ValueError(f"output {port.name!r} has {width} values and no classes: choose one with target=")
        scores = _scores(model.graph, port, method, (model.params, model.statistics), batch, chosen)
        return [np.asarray(scores[name]) for name in names]

    with model.numerics.scope(model.params):
        found = answer_each(model, replace(examples, take=take), explain, _BATCH_SIZE)
    return found[0] if len(names) == 1 else dict(zip(names, found, strict=True))


def _targets(given: object, names: Sequence[str], count: int) -> np.ndarray:
    if given is None:
        return np.full(count, _PREDICTED, "int32")
    listed = np.ravel(np.asarray(given, object)).tolist()
    ids = [names.index(str(each)) if str(each) in names else each for each in listed]
    if wrong := [each for each in ids if not isinstance(each, int | np.integer) or each < 0]:
        raise ValueError(f"the target {wrong[0]!r} is neither a class number nor one of the names {list(names)}")
    if len(ids) not in (1, count):
        raise ValueError(f"give one target, or one for each of the {count} examples, not {len(ids)}")
    return np.broadcast_to(np.array(ids, "int32"), count)


@partial(bounded_jit, static_argnums=(0, 1, 2))
def _scores(
    graph: Graph, port: Output, method: Method, variables: tuple[Variables, Variables], batch: Batch, targets: Array
) -> dict[str, Array]:
    feed = read_batch(graph, batch)
    places = {name: _places(graph, name, x, port) for name, x in feed.inputs.items()}
    cut = {place for own in places.values() for place in own}
    signals = run(graph, *variables, feed.inputs, Context(feed.size), (port.name, *sorted(cut))).signals
    selection, values = _selection(port, signals[port.name], targets), {name: signals[name].value for name in cut}

    def logit(values: dict[str, Array]) -> Array:
        given = feed.inputs | {name: Signal(value, signals[name].mask) for name, value in values.items()}
        rest = run(
            graph,
            *variables,
            given,
            Context(feed.size),
            (port.name,),
            rewrite=lambda nodes, _: tuple(node for node in nodes if node.name not in cut),
        )
        return jnp.vdot(selection, fill_padding(*rest.signals[port.name]))

    def shares(scale: Array | float) -> dict[str, Array]:
        slopes = jax.grad(logit)(jax.tree.map(lambda x: (scale * x).astype(x.dtype), values))
        parts = {name: slope * (slope if method == "gradient" else values[name]) for name, slope in slopes.items()}
        parts = {name: fill_padding(part, signals[name].mask) for name, part in parts.items()}
        return {name: part.sum(-1) if part.ndim > 2 or name in graph else part for name, part in parts.items()}

    if method == "integrated":
        found = jax.tree.map(lambda x: x.mean(0), jax.lax.map(shares, (jnp.arange(_POINTS) + 0.5) / _POINTS))
    else:
        found = shares(1.0)
    totals = {name: jnp.asarray(sum(found[place] for place in own)) for name, own in places.items()}
    return {name: jnp.sqrt(total) if method == "gradient" else total for name, total in totals.items()}


def _places(graph: Graph, name: str, x: Signal, port: Output) -> list[str]:
    """Where the gradient is taken for an input: at the layers that look its ids up, or else at itself."""
    readers = (node.name for node in graph.nodes if node.layer.id_limit() is not None)
    found = [
        reader for reader in readers if reader in graph.ancestors([port.name]) and name in graph.ancestors([reader])
    ]
    if not found and jnp.issubdtype(x.value.dtype, jnp.integer):
        raise ValueError(f"input {name!r} holds ids, but no embedding reads them, so there is nothing to differentiate")
    return found or [name]


def _selection(port: Output, z: Signal, targets: Array) -> Array:
    """The factor on each logit. A single yes-or-no logit speaks for class 1, and against class 0."""
    binary = z.value.shape[-1] == 1 and port.yes_or_no
    given = targets.reshape(-1, *[1] * (z.value.ndim - 2))
    chosen = jnp.where(given == _PREDICTED, z.value[..., 0] > 0 if binary else z.value.argmax(-1), given)
    factors = 2 * chosen[..., None] - 1 if binary else jax.nn.one_hot(chosen, z.value.shape[-1])
    return factors.astype(z.value.dtype)

"""The linear-chain conditional random field.

A path scores the sum of its steps' scores and of its transitions. ``w [classes + 2, classes]`` holds those: a row for
the start, a row for the end, and then ``[from, to]``. Masked steps are skipped.
"""

from dataclasses import dataclass
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from functional.activations import Activation, Softmax
from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params
from functional.core.signals import Signal, Spec, fill_padding
from functional.core.static import require_choice
from functional.graph import Node, Share
from functional.graph.ports import Output
from functional.layers.sequences import presence, span
from functional.losses import Loss


def _steps(x: Signal, w: Array) -> tuple[Array, Array, Array]:
    """Time first: the steps' scores with the start and end rows added, which are data, and which follow another."""
    time, (first, last) = jnp.arange(x.value.shape[1]), (end[:, None] for end in span(x))
    scores = fill_padding(*x) + (time == first)[..., None] * w[0] + (time == last)[..., None] * w[1]
    return scores.swapaxes(0, 1), presence(x).T[..., None], (presence(x) & (time > first)).T[..., None]


def log_partition(x: Signal, w: Array) -> Array:
    """The logarithm of the sum of ``exp(score)`` over all paths, ``[batch]``; 0 for an example with no steps."""

    def advance(alpha: Array, now: tuple[Array, Array, Array]) -> tuple[Array, None]:
        score, here, linked = now
        arrival = jnp.where(linked, jax.nn.logsumexp(alpha[:, :, None] + w[2:], 1), 0)
        return jnp.where(here, arrival + score, alpha), None

    steps = _steps(x, w)
    alpha = jax.lax.scan(advance, jnp.zeros_like(steps[0][0]), steps)[0]
    return jnp.where(presence(x).any(1), jax.nn.logsumexp(alpha, 1), 0)


def path_score(x: Signal, w: Array, labels: Array) -> Array:
    """The score ``[batch]`` of the path ``labels``, which is one-hot."""

    def advance(before: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        score, here, label = now
        return jnp.where(here, label, before), (label * (score + before @ w[2:])).sum(-1)

    scores, present, _ = _steps(x, w)
    return jax.lax.scan(advance, jnp.zeros_like(scores[0]), (scores, present, labels.swapaxes(0, 1)))[1].sum(0)


def best_path(x: Signal, w: Array) -> Array:
    """The classes ``[batch, time]`` of the path with the highest score, by Viterbi's algorithm."""
    x, w = jax.lax.stop_gradient((x, w))
    steps, stay = _steps(x, w), jnp.arange(w.shape[-1], dtype="int32")

    def advance(best: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        (score, here, linked), arrivals = now, best[:, :, None] + w[2:]
        best = jnp.where(here, jnp.where(linked, arrivals.max(1), 0) + score, best)
        return best, jnp.where(linked, arrivals.argmax(1).astype("int32"), stay)

    def retreat(label: Array, sources: Array) -> tuple[Array, Array]:
        return jnp.take_along_axis(sources, label[:, None], 1)[:, 0], label

    best, sources = jax.lax.scan(advance, jnp.zeros_like(steps[0][0]), steps)
    return jax.lax.scan(retreat, best.argmax(1).astype("int32"), sources, reverse=True)[1].T


@dataclass(frozen=True)
class CRF(Layer):
    """Labels a sequence as a whole, given scores for each step: ``[batch, time, classes] -> [batch, time, classes]``.

    ``p(path)`` is proportional to ``exp(w[0, first] + sum(scores) + sum(w[2 + from, to]) + w[1, last])``, with
    ``w [classes + 2, classes]``. `head` puts one at the end of a graph.

    >>> no_change = jnp.array([[0.0, 0.0], [0.0, 0.0], [0.0, -9.0], [-9.0, 0.0]])
    >>> CRF("path")({"w": no_change}, [[[1.0, 0.0], [0.0, 2.0]]]).tolist()
    [[[0.0, 1.0], [0.0, 1.0]]]

    Attributes:
        gives: The logarithms of each step's ``"marginals"``; the likeliest ``"path"``, one-hot; or, for the loss,
            the ``"transitions"`` ``w`` once for each example.
    """

    gives: Literal["marginals", "path", "transitions"] = "marginals"

    streamable = False

    def __post_init__(self) -> None:
        require_choice(self, "gives", ("marginals", "path", "transitions"))

    @staticmethod
    def head(name: str, scores: str) -> tuple[tuple[Node, ...], Output]:
        """The nodes and the output of a CRF on the node ``scores``, trained on the likelihood of whole paths.

        ``predict`` gives each step's marginal probabilities; ``classify`` and ``evaluate`` take the likeliest path.
        """
        transitions = Node(f"{name}_transitions", CRF("transitions"), (scores,), shares=(Share("w", name, "w"),))
        output = Output(name, Softmax(), PathLikelihood(), reduction="positions", extras=(scores, transitions.name))
        return (Node(name, CRF(), (scores,)), transitions), output

    def init(self, key: Key, x: Spec) -> Params:
        return {"w": jnp.zeros((x.features + 2, x.features))}

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((scores, mask),), w = inputs, jnp.asarray(params["w"])
        if scores.ndim != 3:
            raise ValueError("it expects [batch, time, classes]")
        if self.gives == "transitions":
            return Signal(jnp.broadcast_to(w, (scores.shape[0], *w.shape))), statistics, carry
        if self.gives == "path":
            y = jax.nn.one_hot(best_path(inputs[0], w), w.shape[-1], dtype=scores.dtype)
        else:
            marginals = jax.grad(lambda scores: log_partition(Signal(scores, mask), w).sum())(scores)
            y = jnp.log(jnp.maximum(marginals, 1e-18))  # rounding may leave 0, whose logarithm has no gradient
        return Signal(fill_padding(y, mask), mask), statistics, carry


@dataclass(frozen=True)
class PathLikelihood(Loss):
    """``-log p(labels)`` under a `CRF`, given its scores and transitions as extras. A step with no label is free."""

    classifies = True

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        scores, w = extras[0], extras[1].value[0]
        agreeing = Signal(scores.value + fill_padding(jnp.log(labels.value), labels.mask), scores.mask)
        return log_partition(scores, w) - log_partition(agreeing, w)

    def decode(self, z: Array, mask: Array | None, *extras: Signal) -> Array:
        """The classes ``[batch, time]`` of the likeliest path."""
        return best_path(extras[0], extras[1].value[0])

"""The linear-chain conditional random field.

A path scores the sum of its steps' scores and of its transitions. ``w [classes + 2, classes]`` holds those: a row for
the start, a row for the end, and then ``[from, to]``. Masked steps are skipped.
"""

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.signals import Signal, fill_padding
from functional.layers.sequences import presence, span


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

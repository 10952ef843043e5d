"""Searches over any step function. They are pure, and meant to be called under ``jax.jit``.

Each starts from ``log_probs [batch, ids]`` of the first id and the ``state`` behind them, a pytree of
``[batch, ...]`` arrays. ``step(state, ids)`` reads the chosen ``ids [rows]`` and returns the next such pair.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

Step = Callable[[Any, Array], tuple[Array, Any]]


class Paths(NamedTuple):
    """Sequences, best first. A place that no sequence fills has the length 0 and the score ``-inf``.

    Attributes:
        ids: ``[batch, paths, max_length]``, with the end id if it was reached, and 0 after it.
        lengths: ``[batch, paths]``, counting the end id.
        scores: ``[batch, paths]``: the sum of the ids' log-probabilities.
    """

    ids: Array
    lengths: Array
    scores: Array


def follow(
    step: Step,
    log_probs: Array,
    state: Any,
    choose: Callable[[Array, Array], Array],
    *,
    max_length: int,
    end_id: int | None,
) -> Paths:
    """One path for each example, taking the ids ``choose(log_probs, time)``: greedy or sampled decoding."""

    def extend(loop: tuple[Any, ...]) -> tuple[Any, ...]:
        time, live, paths, log_probs, state = loop
        ids = choose(log_probs, time).astype("int32")
        gain = jnp.take_along_axis(log_probs, ids[:, None], 1)
        paths = Paths(
            paths.ids.at[..., time].set(jnp.where(live, ids[:, None], 0)),
            paths.lengths + live,
            paths.scores + jnp.where(live, gain, 0),
        )
        return time + 1, live & ~_ends(ids[:, None], end_id), paths, *step(state, ids)

    empty = _no_paths(log_probs, 1, max_length)
    first = (0, jnp.ones_like(empty.lengths, bool), empty._replace(scores=jnp.zeros_like(empty.scores)))
    last = jax.lax.while_loop(lambda loop: (loop[0] < max_length) & loop[1].any(), extend, (*first, log_probs, state))
    paths: Paths = last[2]
    return paths


def beam_search(
    step: Step,
    log_probs: Array,
    state: Any,
    *,
    max_length: int,
    width: int,
    end_id: int | None,
    length_penalty: float = 0.0,
    drop_behind: bool = False,
) -> Paths:
    """The ``width`` best paths of each example. ``step`` sees ``batch * width`` rows, an example's side by side.

    Each live path is extended by its ``width`` likeliest ids. Those that end, or reach ``max_length``, leave the
    beam, and the best ``width`` of the others go on. So a width of 1 is greedy decoding.

    Args:
        length_penalty: Ended paths are ranked by ``score / length ** length_penalty``. At least 0.
        drop_behind: Whether an ended path is forgotten as soon as every live one scores higher.
    """
    size, fan = len(log_probs), min(width, log_probs.shape[1])

    def rank(paths: Paths) -> Array:
        return paths.scores / jnp.maximum(paths.lengths, 1).astype(paths.scores.dtype) ** length_penalty

    def promising(loop: tuple[Any, ...]) -> Array:
        time, live, ended = loop[:3]
        hope = live.scores.max(1) / max_length**length_penalty  # a score can only fall
        return jnp.logical_and(time < max_length, ((hope > rank(ended).min(1)) | jnp.isnan(hope)).any())

    def extend(loop: tuple[Any, ...]) -> tuple[Any, ...]:
        time, live, ended, log_probs, state = loop
        gains, ids = (x.reshape(size, width * fan) for x in jax.lax.top_k(log_probs, fan))
        parents = jax.tree.map(lambda x: jnp.repeat(x, fan, 1), live)
        grown = Paths(parents.ids.at[..., time].set(ids), parents.lengths + 1, parents.scores + gains)
        leaves = _ends(ids, end_id) | (time == max_length - 1)
        scores, places = jax.lax.top_k(jnp.where(leaves, -jnp.inf, grown.scores), width)
        live = _take(grown, places)._replace(scores=scores)
        ended = jax.tree.map(lambda *both: jnp.concatenate(both, 1), ended, _only(grown, leaves))
        if drop_behind:
            worst = jnp.where(scores > -jnp.inf, scores, scores[:, :1]).min(1, keepdims=True)
            ended = _only(ended, ended.scores >= worst)
        ended = _take(ended, jax.lax.top_k(rank(ended), width)[1])
        rows = (jnp.arange(size)[:, None] * width + places // fan).ravel()
        return time + 1, live, ended, *step(jax.tree.map(lambda x: x[rows], state), live.ids[..., time].ravel())

    empty = _no_paths(log_probs, width, max_length)
    root = empty._replace(scores=empty.scores.at[:, 0].set(0))
    first: tuple[Any, ...] = (0, root, empty, *jax.tree.map(lambda x: jnp.repeat(x, width, 0), (log_probs, state)))
    best: Paths = jax.lax.while_loop(promising, extend, first)[2]
    found = best.scores != -jnp.inf
    return Paths(best.ids * found[..., None], best.lengths * found, best.scores)


def _no_paths(log_probs: Array, width: int, max_length: int) -> Paths:
    shape = (len(log_probs), width)
    ids = jnp.zeros((*shape, max_length), "int32")
    return Paths(ids, jnp.zeros(shape, "int32"), jnp.full(shape, -jnp.inf, log_probs.dtype))


def _ends(ids: Array, end_id: int | None) -> Array:
    return jnp.zeros_like(ids, bool) if end_id is None else ids == end_id


def _only(paths: Paths, kept: Array) -> Paths:
    return paths._replace(scores=jnp.where(kept, paths.scores, -jnp.inf))


def _take(paths: Paths, places: Array) -> Paths:
    return Paths(*(x[jnp.arange(len(x))[:, None], places] for x in paths))

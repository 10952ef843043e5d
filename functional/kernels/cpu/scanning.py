"""The loop over time of a recurrent layer, with a hand-written backward pass.

Only ``h @ u`` stays inside the loop. The input is projected before it, and the weights' gradients are products after
it. A step's slices are read during the step before and travel in the carry, because XLA does not vectorise arithmetic
that it has fused with a dynamic slice. Time is the first axis throughout.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array, lax

from functional.core.layer import Params
from functional.kernels.cpu.indexing import as_matrix, row, with_row
from functional.layers.recurrent import State

BLOCK = 8
"""Where the number of steps is known only at run time, products are made for so many steps at once."""


class Cell(Protocol):
    """What the loop needs of a layer."""

    @property
    def gates(self) -> int: ...

    @property
    def reverse(self) -> bool: ...

    def advance(self, params: Params, state: State, gates: list[Array], mask: Array | None) -> State:
        """The next state, from the blocks of ``x @ w + h @ u + b``."""


class Steps(NamedTuple):
    """An input ``[time, batch, n]`` and its mask. If ``count`` is given, only so many steps are run.

    ``time`` must then be a multiple of `BLOCK`, and the outputs after ``count`` are 0.
    """

    x: Array
    mask: Array | None = None
    count: Array | None = None  # type: ignore[assignment]


class _Tape(NamedTuple):
    """What the backward pass reads, by step: the state before it, its pre-activations and its mask."""

    before: State
    z: Array
    mask: Array | None


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def recur(cell: Cell, params: Params, first: State, steps: Steps) -> tuple[Array, State]:
    """Every step's ``h``, ``[time, batch, features]``, and the last state. ``b`` has a row for each example."""
    result: tuple[Array, State] = _forward(cell, params, first, steps)[0]
    return result


def _forward(cell: Cell, params: Params, first: State, steps: Steps) -> Any:
    def step(now: Array, following: Array, carried: Any) -> Any:
        state, hs, before, z, (z_now, mask_now) = carried
        z_now = z_now + state["h"] @ params["u"] + params["b"]
        before = {name: with_row(before[name], now, state[name]) for name in state}
        state, z = cell.advance(params, state, jnp.split(z_now, cell.gates, 1), mask_now), with_row(z, now, z_now)
        return state, with_row(hs, now, state["h"]), before, z, row((z, steps.mask), following)

    z = _times(steps.x, params["w"], steps.count)
    blank = jnp.zeros((len(z), *first["h"].shape), z.dtype)
    carried = first, blank, dict.fromkeys(first, blank), z, row((z, steps.mask), _time(steps, cell.reverse, 0))
    last, hs, before, z, _ = _loop(steps, cell.reverse, step, carried)
    return (hs, last), (params, steps, _Tape(before, z, steps.mask))


def _backward(cell: Cell, saved: tuple[Params, Steps, _Tape], cotangents: tuple[Array, State]) -> Any:
    (params, steps, tape), (d_hs, d_last) = saved, cotangents
    u_transposed = params["u"].T
    own = {name: value for name, value in params.items() if name not in ("w", "u")}
    by_example = {name: jnp.zeros_like(value) for name, value in own.items()}

    def step(now: Array, following: Array, carried: Any) -> Any:
        d_state, d_own, d_mask, d_z, z, ((before, z_now, mask), d_h) = carried
        pull_back = jax.vjp(cell.advance, own, before, jnp.split(z_now, cell.gates, 1), mask)[1]
        d_step, d_state, d_gates, d_mask_now = pull_back(d_state | {"h": d_state["h"] + d_h})
        d_z = _side_by_side(d_gates, d_z)
        d_state["h"] += d_z @ u_transposed
        d_own = jax.tree.map(jnp.add, d_own, d_step | {"b": d_z})
        d_mask = None if mask is None else with_row(d_mask, now, d_mask_now)
        z = with_row(z, now, d_z)  # one buffer holds the projection, then the pre-activations, then their gradient
        return d_state, d_own, d_mask, d_z, z, row((tape._replace(z=z), d_hs), following)

    d_mask = jax.tree.map(jnp.zeros_like, steps.mask)
    carried = d_last, by_example, d_mask, by_example["b"], tape.z, row((tape, d_hs), _time(steps, not cell.reverse, 0))
    d_first, d_own, d_mask, _, d_z, _ = _loop(steps, not cell.reverse, step, carried)
    d_weights = _outer_sums({"w": steps.x, "u": tape.before["h"]}, d_z, steps.count)
    return d_own | d_weights, d_first, Steps(_times(d_z, params["w"].T, steps.count), d_mask)


recur.defvjp(_forward, _backward)


def _time(steps: Steps, reverse: bool, turn: Array | int) -> Array | int:
    return (len(steps.x) if steps.count is None else steps.count) - 1 - turn if reverse else turn


def _loop(steps: Steps, reverse: bool, step: Callable[[Any, Any, Any], Any], carried: Any) -> Any:
    """``carried = step(now, following, carried)`` for each time. The last step reads ahead in vain, but in bounds."""

    def body(turn: Array, carried: object) -> Any:
        return step(_time(steps, reverse, turn), _time(steps, reverse, turn + 1), carried)

    return lax.fori_loop(0, len(steps.x) if steps.count is None else steps.count, body, carried)


def _side_by_side(blocks: list[Array], scratch: Array) -> Array:
    """``concatenate(blocks, 1)``, written over ``scratch``: XLA vectorises that."""
    for number, block in enumerate(blocks):
        scratch = lax.dynamic_update_slice(scratch, block, (0, number * block.shape[1]))
    return scratch


def _times(x: Array, w: Array, count: Array | None) -> Array:
    """``x @ w`` for the first ``count`` steps."""
    if count is None:
        return (as_matrix(x) @ w).reshape(*x.shape[:2], -1)
    blocks = _in_blocks(x)
    empty = jnp.zeros((*blocks.shape[:2], w.shape[1]), x.dtype)
    y: Array = lax.fori_loop(0, -(-count // BLOCK), lambda k, y: with_row(y, k, row(blocks, k) @ w), empty)
    return y.reshape(*x.shape[:2], -1)


def _outer_sums(xs: Params, y: Array, count: Array | None) -> Params:
    """For each ``x``, ``x.T @ y`` over all the rows of the first ``count`` steps."""
    if count is None:
        return {name: as_matrix(x).T @ as_matrix(y) for name, x in xs.items()}

    def add(k: Array, sums: Params) -> Params:
        return {name: sums[name] + row(_in_blocks(x), k).T @ row(_in_blocks(y), k) for name, x in xs.items()}

    zeros = {name: jnp.zeros((x.shape[-1], y.shape[-1]), y.dtype) for name, x in xs.items()}
    sums: Params = lax.fori_loop(0, -(-count // BLOCK), add, zeros)
    return sums


def _in_blocks(x: Array) -> Array:
    return x.reshape(len(x) // BLOCK, -1, x.shape[-1])

"""DL4J's line-search optimisers, on optax. They have the same aim as DL4J's, and another path."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax

from functional import Static
from functional.core.layer import Variables

_LBFGS_PAIRS = 4
_SHRINK = 0.25


@dataclass(frozen=True)
class LineSearch(Static):
    """Shortens a step until the loss falls. If none of ``trials`` lengths will do, the parameters stay.

    The direction is the updater's step, that step made conjugate to the last one, or L-BFGS's.
    """

    algorithm: str
    trials: int

    @property
    def uses_updater(self) -> bool:
        return self.algorithm != "LBFGS"

    def init(self, params: Variables) -> Any:
        if self.algorithm == "CONJUGATE_GRADIENT":
            return optax.tree.zeros_like(params), optax.tree.zeros_like(params)
        return () if self.uses_updater else optax.scale_by_lbfgs(_LBFGS_PAIRS).init(params)

    def update(
        self, step: Any, state: Any, params: Variables, *, value: Any, grad: Any, value_fn: Any, **extras: Any
    ) -> tuple[Any, Any]:
        """The shortened step and the new state, given the updater's ``step``."""
        direction, state = self._direction(step, grad, state, params)
        search = optax.scale_by_backtracking_linesearch(max(self.trials, 1), decrease_factor=_SHRINK)
        step, found = search.update(direction, search.init(params), params, value=value, grad=grad, value_fn=value_fn)
        fell = found.info.decrease_error <= 0
        if self.algorithm != "LINE_GRADIENT_DESCENT":  # a memory that leads nowhere is forgotten
            state = optax.tree.where(fell, state, self.init(params))
        return jax.tree.map(lambda x: jnp.where(fell, x, 0), step), state

    def _direction(self, step: Any, grad: object, state: Any, params: Variables) -> tuple[object, object]:
        if not self.uses_updater:
            uphill, state = optax.scale_by_lbfgs(_LBFGS_PAIRS).update(grad, state, params)
            steepest = optax.tree.scale(1 / jnp.maximum(optax.tree.norm(grad), 1), grad)
            return optax.tree.scale(-1, optax.tree.where(optax.tree.vdot(uphill, grad) > 0, uphill, steepest)), state
        if self.algorithm == "LINE_GRADIENT_DESCENT":
            return step, state
        last_step, last_direction = state  # Polak and Ribiere's rule
        length = optax.tree.vdot(last_step, last_step)
        share = optax.tree.vdot(step, optax.tree.sub(step, last_step)) / jnp.where(length == 0, jnp.inf, length)
        direction = optax.tree.add_scale(step, jnp.maximum(share, 0), last_direction)
        direction = optax.tree.where(optax.tree.vdot(direction, grad) < 0, direction, step)
        return direction, (step, direction)

"""The user's rule as an optimiser: traced into the compiled step where that is faithful, and called back otherwise."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.experimental import io_callback

from compat.common.errors import warn
from compat.paddle.lowering.storage import Slot
from compat.paddle.update_rules.captured_values import Surroundings
from compat.paddle.update_rules.tracing import Traced, UntraceableError
from functional import Graph
from functional.core.layer import Variables
from functional.optimizers import Optimizer, Transformation

Arrays = tuple[Any, ...]
"""The arguments of one call: the value, the gradient, and the states."""

_TRIAL_STEPS = 3


@dataclass(frozen=True)
class InPlaceRule(Optimizer):
    """``function(value, gradient, *states)``, called for each parameter with the gradient summed over the batch.

    Attributes:
        accumulates: Whether each batch's gradient is added to what the function left of the last one.
        fingerprint: That of the function's `Surroundings` when it is traced; ``None`` if it is called back instead.
    """

    function: Callable[..., object]
    slots: tuple[Slot, ...]
    accumulates: bool = False
    fingerprint: Hashable = None

    extras = ("batch_size",)

    def traced_if_faithful(self) -> "InPlaceRule":
        """This rule, traced if a trial shows that to be what NumPy does. The trial leaves no mark on the function."""
        try:
            before = Surroundings(self.function)
            try:
                self._try_out(before.fingerprint)
            finally:
                before.restore()
        except UntraceableError as error:
            return self.called_back(str(error))
        return replace(self, fingerprint=before.fingerprint)

    def called_back(self, reason: str) -> "InPlaceRule":
        """This rule, run by NumPy."""
        warn(f"update_equation runs as a callback, which is slower, and is not traced because {reason}")
        return replace(self, fingerprint=None)

    def transformation(self, graph: Graph) -> Transformation:
        count = count_states(self.function)

        def init(params: Variables) -> Any:
            return [
                tuple(jnp.zeros(slot.parameter.shape, value.dtype) for _ in range(count + self.accumulates))
                for slot in self.slots
                for value in [params[slot.node][slot.key]]
            ]

        def update(grads: Variables, state: Any, params: Variables, *, batch_size: int) -> tuple[Variables, Any]:
            calls = []
            for slot, kept in zip(self.slots, state, strict=True):
                value, gradient = (slot.to_paddle(tree[slot.node][slot.key]) for tree in (params, grads))
                gradient *= batch_size
                calls.append((value, gradient + kept[0], *kept[1:]) if self.accumulates else (value, gradient, *kept))
            if self.fingerprint is None:
                shapes = jax.eval_shape(lambda same: same, calls)
                results = io_callback(partial(_in_numpy, self.function), shapes, calls, ordered=True)
            else:
                results = _traced(self.function, calls)
            changes = jax.tree.map(jnp.zeros_like, grads)
            for slot, before, after in zip(self.slots, calls, results, strict=True):
                changes[slot.node][slot.key] = slot.to_model(after[0] - before[0])
            return changes, [after[1 if self.accumulates else 2 :] for after in results]

        return optax.GradientTransformationExtraArgs(init, update)

    def _try_out(self, fingerprint: Hashable) -> None:
        """Trace it for every shape, and compare it with NumPy over several steps on the smallest vector and matrix."""
        shapes = sorted({slot.parameter.shape for slot in self.slots}, key=np.prod)
        smallest = [*shapes[:1], *[shape for shape in shapes if min(shape) > 1][:1]]
        rng, count = np.random.default_rng(0), count_states(self.function)
        calls: list[Arrays] = [
            (rng.standard_normal(shape, "f"), None, *np.zeros((count, *shape), "f")) for shape in smallest
        ]
        step = jax.jit(partial(_traced, self.function))
        for _ in range(_TRIAL_STEPS):
            calls = [(value, rng.standard_normal(value.shape, "f"), *states) for value, _, *states in calls]
            with np.errstate(all="ignore"):
                expected = _in_numpy(self.function, calls)  # the user's own mistakes surface here
            if Surroundings(self.function).fingerprint != fingerprint:
                raise UntraceableError("it changes something other than its arguments")
            try:
                step.eval_shape([(jax.ShapeDtypeStruct(shape, "float32"),) * (2 + count) for shape in shapes])
                traced = step(calls)
            except UntraceableError:
                raise
            except Exception as error:
                raise UntraceableError(f"tracing fails with {type(error).__name__}: {error}") from error
            for old, new, ours in zip(*map(jax.tree.leaves, (calls, expected, traced)), strict=True):
                rounding = 1e-4 * np.nanmax(np.abs(new - old), initial=0)
                if not np.allclose(ours, new, rtol=1e-6, atol=rounding, equal_nan=True):
                    raise UntraceableError("a trace gives other numbers than NumPy")
            calls = expected


def count_states(function: Callable[..., object]) -> int:
    """The number of a rule's positional arguments after the value and the gradient."""
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    count = sum(parameter.kind in positional for parameter in inspect.signature(function).parameters.values())
    if count < 2:
        raise ValueError("update_equation must take at least two arguments: a parameter's value and its gradient")
    return count - 2


def _in_numpy(function: Callable[..., object], calls: Sequence[Arrays]) -> list[Arrays]:
    copies = [tuple(np.array(array, order="C") for array in arrays) for arrays in calls]
    for arrays in copies:
        function(*arrays)
    return copies


def _traced(function: Callable[..., object], calls: Sequence[Arrays]) -> list[Arrays]:
    stand_ins = [tuple(map(Traced.of, arrays)) for arrays in calls]
    for arrays in stand_ins:
        function(*arrays)
    return [tuple(array.read() for array in arrays) for arrays in stand_ins]

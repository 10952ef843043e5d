"""Truncated backpropagation through time."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Layer, Params
from functional.core.signals import Signal
from functional.data.batch import Feed
from functional.graph import Graph
from functional.graph.walking import layers_within, map_within
from functional.layers.recurrent import Recurrent
from functional.layers.sequences import Bidirectional
from functional.model import Model
from functional.model.procedures import Procedure, repeat_update


class WindowError(ValueError):
    """A batch cannot be cut into windows."""


@dataclass(frozen=True)
class Truncated(Procedure):
    """One update for each window of ``length`` time steps. The recurrent state passes on, and its gradient does not.

    Masks are cut like their sequences. Inputs and labels with no time axis go whole to every window.

    Attributes:
        backward: If given, each recurrent layer has a gradient only over the last so many steps of a window.
        repeats: The number of updates on each window.
        drop_short: Whether to leave out a last window that is shorter than ``length``.
    """

    length: int
    backward: int | None = None
    repeats: int = 1
    drop_short: bool = False

    def __post_init__(self) -> None:
        if min(self.length, self.repeats, 1 if self.backward is None else self.backward) < 1:
            raise ValueError(f"lengths and repeats must be at least 1, unlike those of {self}")

    def windows(self, feed: Feed) -> list[tuple[int, int]]:
        """The start and the length of each window."""
        steps = _common_length(feed)
        if self.drop_short and steps < self.length:
            raise WindowError(f"the sequences have {steps} steps, too few for one window of {self.length}")
        end = steps - steps % self.length if self.drop_short else steps
        return [(start, min(self.length, steps - start)) for start in range(0, end, self.length)]

    def train_window(self, model: Model, feed: Feed, carry: Carry) -> tuple[Model, Array, Carry]:
        """The updates of one window, their losses, and the state that the next one starts from."""
        graph = model.graph
        require_forward_only(graph)
        limited = graph if self.backward is None else limit_backward(graph, self.backward)
        model, losses, carry = repeat_update(model.replace(graph=limited), feed, carry, self.repeats)
        return model.replace(graph=graph), losses, carry

    def __call__(self, model: Model, feed: Feed) -> tuple[Model, Array]:
        def whole_window(state: tuple[Model, Carry], start: Array) -> tuple[tuple[Model, Carry], Array]:
            model, losses, carry = self.train_window(state[0], window(feed, start, self.length), state[1])
            return (model, carry), losses

        # The first window stays outside the loop, since only a layer knows what its state is at the start.
        first, *others = self.windows(feed)
        model, losses, carry = self.train_window(model, window(feed, *first), None)
        parts = [losses]
        if starts := [start for start, length in others if length == self.length]:
            (model, carry), losses = jax.lax.scan(whole_window, (model, carry), jnp.array(starts, "int32"))
            parts.append(losses.ravel())
        if len(others) > len(starts):
            model, losses, _ = self.train_window(model, window(feed, *others[-1]), carry)
            parts.append(losses)
        return model, jnp.concatenate(parts)


def window(feed: Feed, start: Array | int, length: int) -> Feed:
    """``length`` steps of every sequence in ``feed``."""

    def cut(signal: Signal) -> Signal:
        if not _is_sequence(signal):
            return signal
        value, mask = (
            x if x is None or x.ndim < 2 else jax.lax.dynamic_slice_in_dim(x, start, length, 1) for x in signal
        )
        assert value is not None
        return Signal(value, mask)

    return Feed(*({name: cut(signal) for name, signal in signals.items()} for signals in feed))


def limit_backward(graph: Graph, steps: int) -> Graph:
    """``graph``, with a gradient through only the last ``steps`` steps of each recurrent layer."""
    return map_within(graph, lambda x: _LateGradient(x, steps) if isinstance(x, Recurrent) else x, steps=False)


@dataclass(frozen=True)
class _LateGradient(Layer):
    layer: Layer
    steps: int

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        def part(steps: slice, carry: Carry) -> Forward:
            return self.layer.forward(params, statistics, carry, jax.tree.map(lambda x: x[:, steps], inputs), context)

        if inputs[0].value.shape[1] <= self.steps:
            return part(slice(None), carry)
        early, _, carry = jax.lax.stop_gradient(part(slice(-self.steps), carry))
        late, _, carry = part(slice(-self.steps, None), carry)
        return jax.tree.map(lambda *halves: jnp.concatenate(halves, 1), early, late), statistics, carry


def _is_sequence(signal: Signal) -> bool:
    return signal.has_time and signal.value.shape[1:] != (1,)  # a column of ids has one id for each example


def _common_length(feed: Feed) -> int:
    groups: dict[str, Any] = {"input": feed.inputs, "the labels of": feed.labels}
    lengths: dict[str, int] = {
        f"{kind} {name!r}": signal.value.shape[1]
        for kind, signals in groups.items()
        for name, signal in signals.items()
        if _is_sequence(signal)
    }
    if not any(signal.has_time for signals in feed for signal in signals.values()):
        raise WindowError("truncated backpropagation needs sequences, and this batch has none")
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{what} {length}" for what, length in lengths.items())
        raise WindowError(f"truncated backpropagation needs sequences of one length, but these differ: {listed}")
    return next(iter(lengths.values()), 1)


@lru_cache(maxsize=256)
def require_forward_only(graph: Graph) -> None:
    """Refuse a graph in which state would have to pass from later steps to earlier ones."""
    for node in graph.nodes:
        if any(
            isinstance(part, Bidirectional) or getattr(part, "reverse", False)
            for part in layers_within(node, steps=False)
        ):
            raise ValueError(f"{node.label} reads time backwards, so it cannot take a sequence in pieces")

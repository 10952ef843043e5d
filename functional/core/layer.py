"""The contract that every layer and vertex fulfils."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict
from jax import Array
from jax.typing import ArrayLike

from functional.core.clock import Clock
from functional.core.signals import Signal, Spec, masked
from functional.core.static import Static

Key = Array
Params = dict[str, Array]
"""One layer's arrays, by name. The names of a wrapped layer's arrays carry a prefix: ``"forward/w"``."""
Variables = dict[str, Params]
"""A graph's arrays, by node name. Nodes that have none are absent."""
Carry = Any
"""Recurrent state: a pytree of ``[batch, ...]`` arrays. ``None`` is the state at the start of a sequence."""
Inputs = tuple[Signal, ...]
Forward = tuple[Signal, Params, Carry]
Given = ArrayLike | Sequence[object] | Signal


def derive_key(key: Key, name: str) -> Key:
    """A key for ``name``. Going by name keeps one layer's draws the same when others are added or fused."""
    return jax.random.fold_in(key, zlib.crc32(name.encode()) >> 1)


@dataclass(frozen=True)
class Context:
    """What a layer may know besides its inputs: the mode, the batch size, the clock and a random key."""

    batch_size: int
    training: bool = False
    clock: Clock = field(default_factory=Clock)
    root_key: Key | None = None
    path: str = ""

    @property
    def key(self) -> Key:
        """This layer's own key for this update. Outside training it is the same at every call."""
        return derive_key(jax.random.PRNGKey(0) if self.root_key is None else self.root_key, self.path)

    def child(self, name: str) -> "Context":
        """The context of a layer inside this one."""
        return replace(self, path=f"{self.path}/{name}")


class Layer(Static):
    """A frozen dataclass of hyperparameters with pure methods. Most layers write only `init` and `apply`.

    >>> @dataclass(frozen=True)
    ... class Gain(Layer):
    ...     def init(self, key, x):
    ...         return {"gain": jnp.ones(x.features)}
    ...     def apply(self, params, x):
    ...         return params["gain"] * x
    >>> Gain()({"gain": jnp.array([2.0, 3.0])}, [[1.0, 1.0]]).tolist()
    [[2.0, 3.0]]

    A layer that needs the mask, the context, running statistics or recurrent state overrides `forward`.
    """

    zero_masked: bool = False
    """Whether the default `forward` multiplies its result by the mask."""
    streamable: ClassVar[bool] = True
    """False if the layer reads later time steps, so that a sequence cannot be fed to it in pieces."""
    multiplies_matrices: ClassVar[bool] = False
    """True if most of its work is products, which ``Numerics(compute="bfloat16")`` then makes in that type."""

    def init(self, key: Key, /, *inputs: Any, **options: Any) -> Params:
        """Fresh parameters, given one `Spec` per input."""
        return {}

    def init_statistics(self, *inputs: Spec) -> Params:
        """Fresh running statistics: stored values that `forward` updates and no gradient reaches."""
        return {}

    def apply(self, params: Params, /, *inputs: Any, **options: Any) -> Array:
        """The output, given one channels-last array per input."""
        raise NotImplementedError(f"{type(self).__name__} must define apply or forward")

    def output_mask(self, *inputs: Signal) -> Array | None:
        """The mask that goes with the output: by default, that of the first input."""
        return inputs[0].mask if inputs else None

    def id_limit(self) -> int | None:
        """For a layer that reads ids, how many there are, so that they can be checked before it runs."""
        return None

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        """The full contract: returns ``(output, statistics, carry)``."""
        y, mask = self.apply(params, *(x.value for x in inputs)), self.output_mask(*inputs)
        return Signal(masked(y, mask) if self.zero_masked else y, mask), statistics, carry

    def __call__(self, params: Params, /, *inputs: Given, mask: Given | None = None, key: Key | None = None) -> Array:
        """This layer's output, from a fresh state. ``mask`` is the first input's. A ``key`` means training."""
        signals = [x if isinstance(x, Signal) else Signal(jnp.asarray(x)) for x in inputs]
        if mask is not None:
            signals[0] = Signal(signals[0].value, jnp.asarray(mask, float))
        statistics = self.init_statistics(*(Spec(x.value.shape) for x in signals))
        context = Context(len(signals[0].value), training=key is not None, root_key=key)
        return self.forward(params, statistics, None, tuple(signals), context)[0].value


def flattened(params: Params) -> Params:
    """A layer's arrays in one dict, for a layer that nests them: ``{"gate": {"w": w}}`` gives ``{"gate/w": w}``."""
    return dict(flatten_dict(params, sep="/"))


def prefixed(prefix: str, params: Mapping[str, Array]) -> Params:
    """A wrapped layer's arrays under the names that its wrapper stores them by."""
    return {f"{prefix}/{name}": value for name, value in params.items()}


def unprefixed(prefix: str, params: Mapping[str, Array]) -> Params:
    """The inverse of `prefixed`; arrays with another prefix are left out."""
    start = f"{prefix}/"
    return {name.removeprefix(start): value for name, value in params.items() if name.startswith(start)}

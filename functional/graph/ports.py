"""Where arrays enter and leave a graph, and the layout that they have outside it."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.activations import Activation, Identity, Sigmoid, Softmax
from functional.core.scaling import Scaling
from functional.core.signals import Signal
from functional.core.static import Static, require_choice
from functional.losses import Loss, LossFunction, as_loss

Size = TypeVar("Size", bound=int | None)
Values = TypeVar("Values", Array, np.ndarray)

_SPATIAL_AXES = {0: (), 1: ("time",), 2: ("height", "width"), 3: ("depth", "height", "width")}


def fits(shape: tuple[int, ...], pattern: tuple[int | None, ...]) -> bool:
    """Whether ``shape`` is ``pattern``, in which ``None`` is any size."""
    return len(shape) == len(pattern) and all(size in (None, given) for given, size in zip(shape, pattern, strict=True))


@dataclass(frozen=True)
class Port(Static):
    """What inputs and outputs share. With ``channels_first``, features are axis 1 outside the graph.

    A ``scaling``, whose axis counts outside the graph, is applied to inputs and labels and reverted in predictions.
    """

    name: str
    _: KW_ONLY
    channels_first: bool = False
    scaling: Scaling | None = None

    def axes(self, rank: int, *, ids: bool = False) -> tuple[str, ...]:
        """The names of the axes of an array with ``rank`` axes, as the user sees it."""
        count = rank - (1 if ids else 2)
        spatial = _SPATIAL_AXES.get(count, ("size",) * count)
        features = () if ids else ("channels" if count > 1 else "features",)
        return ("batch", *features, *spatial) if self.channels_first else ("batch", *spatial, *features)

    def inner_shape(self, shape: tuple[Size, ...]) -> tuple[Size, ...]:
        """The channels-last shape of a float array that has ``shape`` outside."""
        return (shape[0], *shape[2:], shape[1]) if self.channels_first and len(shape) > 2 else shape

    def outer_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The inverse of `inner_shape`."""
        return (shape[0], shape[-1], *shape[1:-1]) if self.channels_first and len(shape) > 2 else shape

    def read(self, value: Array, mask: Array | None) -> Signal:
        """The user's array and mask as a channels-last signal."""
        if self.scaling is not None:
            if jnp.issubdtype(value.dtype, jnp.integer):
                raise ValueError(f"{self.name!r} is scaled, so it cannot take ids: give one-hot rows")
            steps = mask if value.ndim == 3 else None
            value = self.scaling.apply(value, steps).astype(value.dtype)
        if value.ndim <= 2 or jnp.issubdtype(value.dtype, jnp.integer):
            return Signal(value, mask)
        order = self.inner_shape(tuple(range(value.ndim)))
        if mask is not None and mask.ndim == value.ndim:
            mask = mask.transpose(order)
            mask = mask[..., 0] if mask.shape[-1] == 1 else mask
        return Signal(value.transpose(order), mask)

    def unscaled(self, value: Array) -> Array:
        """A channels-last array in the user's units."""
        if self.scaling is None:
            return value
        reverted: Array = self.scaling.revert(self.write(value)).astype(value.dtype)
        return self.inner(reverted)

    def inner(self, value: Values) -> Values:
        """The inverse of `write`."""
        return value.transpose(self.inner_shape(tuple(range(value.ndim))))

    def write(self, value: Values) -> Values:
        """A channels-last array in the user's layout."""
        return value.transpose(self.outer_shape(tuple(range(value.ndim))))


@dataclass(frozen=True)
class Input(Port):
    """A graph's input.

    ``shape`` is that of one example as the user passes it: ``None`` stands for a free size, or in place of the
    tuple for any shape. With ``ids`` the array holds integers and has no feature axis; where it holds
    ``padding_id``, it is masked unless a mask is given. An example in one of the ``other_shapes`` is reshaped.

    >>> tokens = Input("tokens", (None,), ids=True, padding_id=0)
    >>> image = Input("image", (3, 32, 32), channels_first=True)
    """

    shape: tuple[int | None, ...] | None = None
    _: KW_ONLY
    ids: bool = False
    padding_id: int | None = None
    other_shapes: tuple[tuple[int | None, ...], ...] = ()

    def __post_init__(self) -> None:
        if self.shape is not None:
            object.__setattr__(self, "shape", tuple(self.shape))

    def conform(self, x: Any) -> Any:
        """``x`` reshaped to `shape`, if it has one of the ``other_shapes``."""
        if self.shape is not None and any(fits(x.shape[1:], other) for other in self.other_shapes) and x.size:
            return x.reshape(len(x), *(size or -1 for size in self.shape))
        return x

    def read(self, value: Array, mask: Array | None) -> Signal:
        if mask is None and self.padding_id is not None:
            mask = (value != self.padding_id).astype("float32")
        return super().read(value, mask)


@dataclass(frozen=True)
class Output(Port):
    """A graph's output: ``activation`` of the node ``name``, trained by ``loss`` if there is one.

    Attributes:
        reduction: The summed loss is divided by the number of ``"examples"``, by the number of unmasked
            ``"positions"`` (time steps or pixels), or by nothing (``"sum"``).
        weight: A factor on this output's loss.
        extras: Further nodes whose signals the loss is given.
        inherit_mask: Whether the loss leaves out what the node's own mask does, besides what a label mask does.
        zero_masked: Whether predictions are multiplied by the node's mask.
        predicted: False for an output that exists only for its loss.
        metric: Whether `evaluate` reports this output's mean as a figure, under its name.
    """

    activation: Activation = Identity()
    loss: Loss | None = None
    _: KW_ONLY
    reduction: Literal["examples", "positions", "sum"] = "examples"
    weight: float = 1.0
    extras: tuple[str, ...] = ()
    inherit_mask: bool = True
    zero_masked: bool = False
    predicted: bool = True
    metric: bool = False

    def __post_init__(self) -> None:
        require_choice(self, "reduction", ("examples", "positions", "sum"))
        if self.loss is not None:
            object.__setattr__(self, "loss", as_loss(self.loss))

    @property
    def yes_or_no(self) -> bool:
        """Whether each of its values is a class of its own, so that a row may have several classes or none."""
        if isinstance(self.loss, LossFunction):
            return isinstance(self.activation, Sigmoid)
        return self.loss is not None and self.loss.independent_classes

    @property
    def classifies(self) -> bool:
        """Whether its labels are classes."""
        return self.yes_or_no or isinstance(self.activation, Softmax) or bool(self.loss and self.loss.classifies)

    @property
    def takes_labels(self) -> bool:
        """Whether a batch must hold labels for this output."""
        return self.loss is not None and self.loss.needs_labels

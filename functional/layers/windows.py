"""The geometry that convolution and pooling share: a window sliding over any number of axes."""

from dataclasses import dataclass
from typing import Literal

import jax.numpy as jnp
from jax import Array, lax

from functional.core.layer import Layer
from functional.core.signals import Signal
from functional.core.static import require_choice

Sizes = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]
Padding = Literal["valid", "same", "causal"] | Pairs


class _HasKernel(Layer):
    kernel: Sizes  # a field of each concrete layer, which chooses its place among the arguments


@dataclass(frozen=True, kw_only=True)
class Windowed(_HasKernel):
    """A layer whose ``kernel`` slides over the axes between batch and features.

    Attributes:
        kernel: The window's size on each axis.
        stride: One number or one per axis, like ``dilation``.
        padding: ``"valid"`` (none), ``"same"`` (an odd cell goes at the end), ``"causal"`` (all at the start), or
            ``(before, after)`` per axis.
        mask_rule: An output is unmasked if ``"any"`` or ``"all"`` of its window is. Padding that keeps the length
            keeps the mask.
    """

    stride: Sizes | int = 1
    dilation: Sizes | int = 1
    padding: Padding = "valid"
    mask_rule: Literal["any", "all"] = "any"
    zero_masked: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "kernel", (self.kernel,) if isinstance(self.kernel, int) else tuple(self.kernel))
        require_choice(self, "mask_rule", ("any", "all"))
        if isinstance(self.padding, str):
            require_choice(self, "padding", ("valid", "same", "causal"))
        for name, sizes in (("kernel", self.kernel), ("stride", self.strides), ("dilation", self.dilations)):
            if len(sizes) != len(self.kernel) or min(sizes) < 1:
                raise ValueError(
                    f"{type(self).__name__}: {name} must be {len(self.kernel)} positive sizes, not {sizes}"
                )

    @property
    def strides(self) -> Sizes:
        """The stride on each axis."""
        return self._per_axis(self.stride)

    @property
    def dilations(self) -> Sizes:
        """The dilation on each axis."""
        return self._per_axis(self.dilation)

    @property
    def extents(self) -> Sizes:
        """How many cells the dilated window spans on each axis."""
        return tuple((size - 1) * dilation + 1 for size, dilation in zip(self.kernel, self.dilations, strict=True))

    def pads(self, shape: Sizes) -> Pairs:
        """The cells added before and after each windowed axis of an input of ``shape``, which must be large enough."""
        if len(shape) != len(self.kernel) + 2:
            raise ValueError(f"it expects {len(self.kernel) + 2} axes")
        sizes, pads = shape[1:-1], self.padding
        if pads == "causal":
            pads = tuple((extent - 1, 0) for extent in self.extents)
        elif isinstance(pads, str):
            pads = tuple(lax.padtype_to_pads(sizes, self.extents, self.strides, pads.upper()))
        if any(size + sum(pad) < extent for size, pad, extent in zip(sizes, pads, self.extents, strict=True)):
            raise ValueError(f"its window {list(self.extents)} is larger than the padded input")
        return pads

    def reduce(self, x: Array, initial: float, operation: object, pads: Pairs) -> Array:
        """``lax.reduce_window`` over this layer's windows."""
        window, strides, dilations = ((1, *sizes, 1) for sizes in (self.kernel, self.strides, self.dilations))
        padding = ((0, 0), *pads, (0, 0))
        reduced: Array = lax.reduce_window(x, initial, operation, window, strides, padding, window_dilation=dilations)  # type: ignore[arg-type]
        return reduced

    def output_mask(self, *inputs: Signal) -> Array | None:
        x, mask = inputs[0]
        if mask is None or mask.ndim == 1 or (self.padding in ("same", "causal") and set(self.strides) == {1}):
            return mask
        cells = jnp.broadcast_to(mask.reshape(mask.shape + (1,) * (x.ndim - mask.ndim)), (*x.shape[:-1], 1))
        if self.mask_rule == "any":
            return jnp.maximum(self.reduce(cells, -jnp.inf, lax.max, self.pads(x.shape))[..., 0], 0)
        return jnp.minimum(self.reduce(cells, jnp.inf, lax.min, self.pads(x.shape))[..., 0], 1)

    def _per_axis(self, sizes: Sizes | int) -> Sizes:
        return (sizes,) * len(self.kernel) if isinstance(sizes, int) else sizes

"""The built-in layers that DL4J defines with SameDiff: attention, and locally connected layers."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import FeedForwardLayer
from compat.dl4j.layers.graph_draft import Wiring, traced_type
from compat.dl4j.layers.windows import per_axis
from compat.dl4j.parts.activations import Activation as ActivationName
from compat.dl4j.parts.activations import IActivation
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.slots import Slot, bias
from compat.dl4j.schema.enums import CNN2DFormat, ConvolutionMode
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Key, Params, Signal, Spec
from functional.initializers import Initializer
from functional.layers.attention import attention_weights, join_heads
from functional.layers.convolution import Convolution


class SameDiffLayer(FeedForwardLayer, abstract=True):
    """These store their updater, scheme and activation under other keys, the last two by name."""

    iUpdater = option(key="updater")
    weightInitFn = option(key="weightInit")
    activationFn = option(key="activation")
    ignored = ("layerparams", "paramweightinit", "featuredim", "outputsize", "paddingbr", "paddingr", "timesteps")

    kept_settings: ClassVar[tuple[str, ...] | None] = (
        "activationFn",
        "weightInitFn",
        "regularization",
        "regularizationBias",
        "iUpdater",
        "biasUpdater",
        "iDropout",
        "gradientNormalization",
        "gradientNormalizationThreshold",
    )

    def defaults(self, release: Release) -> dict[str, Any]:
        return {"weightInitFn": "XAVIER", "activationFn": "tanh"}

    def drops_input(self, release: Release) -> bool:
        return False

    def defects(self, release: Release) -> list[str]:
        return ["doubles this layer's gradient"] if release.doubles_samediff_gradients else []

    def to_json(self) -> dict[str, object]:
        activation = next((name for name in ActivationName if IActivation.coerce(name) == self.activationFn), None)
        names = {"activation": activation, "weightInit": self.weightInitFn and self.weightInitFn.enum()}
        return super().to_json() | {key: str(name) for key, name in names.items() if name}


class LocallyConnectedLayer(SameDiffLayer, abstract=True):
    kernel: tuple[int, ...] = option((2,), "kernelSize")
    stride: tuple[int, ...] = (1,)
    padding: tuple[int, ...] = (0,)
    dilation: tuple[int, ...] = (1,)
    inputSize: tuple[int, ...] | None = None
    cm: ConvolutionMode = option(ConvolutionMode.Same, "convolutionMode")
    hasBias: bool = True

    def sizes(self, name: str) -> tuple[int, ...]:
        if getattr(self, name) is None:
            raise ConversionError(f"{name} is not set: give it, or call setInputType")
        return per_axis(getattr(self, name), (self.rank or 0) - 2, name, least=int(name != "padding"))

    def fit_input(self, given: InputType, override: bool) -> None:
        super().fit_input(given, override)
        if None not in given.sizes:
            self.inputSize = tuple(size or 0 for size in given.sizes[:-1])

    def output_type(self, given: InputType, release: Release) -> InputType:
        return traced_type(self.lower, [given], release)

    def geometry(self, **options: Any) -> "LocallyConnected":
        padding: Any = "same" if self.cm == ConvolutionMode.Same else tuple((n, n) for n in self.sizes("padding"))
        window: dict[str, Any] = {name: self.sizes(name) for name in ("kernel", "stride", "dilation")}
        sizes = self.sizes("inputSize")
        return LocallyConnected(self.nOut, **window, padding=padding, sizes=sizes, use_bias=self.hasBias, **options)

    def slots(self, release: Release) -> tuple[Slot, ...]:
        positions = math.prod(self.geometry().grid) if self.inputSize else 0
        weights = Slot("W", "w", (positions, self.nIn * math.prod(self.sizes("kernel")), self.nOut))
        return (weights, bias(self.nOut)) if self.hasBias else (weights,)

    def operation(self, wiring: Wiring) -> functional.Layer:
        cells = math.prod(self.sizes("kernel"))
        options = self.affine_options(wiring, self.nIn * cells, self.nOut * cells / math.prod(self.sizes("stride")))
        return self.geometry(**options, zero_masked=False, transposed=wiring.release.locally_connected_transposes)

    def to_json(self) -> dict[str, object]:
        layer = self.geometry()
        lows, highs = zip(*layer.pads((1, *layer.sizes, 1)), strict=True)
        sizes = {name: self.sizes(name) for name in ("kernel", "stride", "dilation", "inputSize")}
        sizes |= {"padding": lows, "paddingR" if self.rank == 3 else "paddingBr": highs, "outputSize": layer.grid}
        stored = {name: int(value[0]) if self.rank == 3 else list(map(int, value)) for name, value in sizes.items()}
        return super().to_json() | stored | {"featureDim": self.nIn * math.prod(layer.kernel)}


class LocallyConnected1D(LocallyConnectedLayer):
    rank = 3


class LocallyConnected2D(LocallyConnectedLayer):
    format: CNN2DFormat = option(CNN2DFormat.NCHW, "dataFormat")
    rank, layout_field = 4, "format"


@dataclass(frozen=True, kw_only=True)
class LocallyConnected(Convolution):
    """A convolution of inputs of fixed ``sizes``, with its own weights at each position: ``w [positions, patch, n]``.

    As in DL4J, dilation sets the number of positions but not the patch; and if ``transposed``, the windows are
    numbered down the columns though the positions are numbered along the rows.
    """

    sizes: tuple[int, ...]
    transposed: bool = False

    @property
    def grid(self) -> tuple[int, ...]:
        """The number of positions on each axis."""
        axes = zip(self.sizes, self.pads((1, *self.sizes, 1)), self.extents, self.strides, strict=True)
        return tuple(int(size + sum(pad) - extent) // stride + 1 for size, pad, extent, stride in axes)

    def init(self, key: Key, x: Spec) -> Params:
        return self.init_affine(key, (math.prod(self.grid), x.features * math.prod(self.kernel), self.features))

    def apply(self, params: Params, x: Array) -> Array:
        if x.shape[1:-1] != self.sizes:
            raise ValueError(f"it expects the size {list(self.sizes)}")
        x, count = jnp.pad(x, ((0, 0), *self.pads(x.shape), (0, 0))), len(self.kernel)
        starts = np.unravel_index(np.arange(math.prod(self.grid)), self.grid, "F" if self.transposed else "C")
        taps = np.indices(self.kernel).reshape(count, -1)
        cells = [starts[axis][:, None] * self.strides[axis] + taps[axis] for axis in range(count)]
        patches = x[:, *cells].swapaxes(-1, -2).reshape(x.shape[0], len(starts[0]), -1)
        y = jnp.einsum("bpi,pio->bpo", patches, params["w"])
        return self.finish(params, y.reshape(x.shape[0], *self.grid, self.features))


@dataclass(frozen=True)
class Attention(functional.Layer):
    """Scaled dot-product attention of sequences, ``[batch, time, n]``, with no biases.

    It takes one input, or queries, keys and values. With ``wq``, ``wk``, ``wv`` ``[heads, size, n]`` and ``wo`` among
    its ``weights`` (name, shape, initialiser) they are projected; with ``queries [1, n, count]`` those are learnt.
    """

    weights: tuple[tuple[str, tuple[int, ...], Initializer], ...]

    streamable = False
    keeps_examples_apart = True

    def init(self, key: Key, *inputs: Spec) -> Params:
        keys = jax.random.split(key, len(self.weights))
        return {name: draw(part, shape) for part, (name, shape, draw) in zip(keys, self.weights, strict=True)}

    def attend(self, params: Params, queries: Array, keys: Array, values: Array, mask: Array | None) -> Array:
        q, k, v = (
            jnp.einsum("btn,hsn->bhts", x, params[name]) if name in params else x[:, None]
            for x, name in ((queries, "wq"), (keys, "wk"), (values, "wv"))
        )
        heads = join_heads(attention_weights(q, k, 0 if mask is None else (mask[:, None, None] - 1) * 1e9) @ v)
        return heads @ params["wo"] if "wo" in params else heads

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        if len(inputs) == 3:
            queries, keys, values = inputs
            masks = [x.mask for x in (keys, values) if x.mask is not None]
            y = self.attend(params, queries.value, keys.value, values.value, jnp.stack(masks).min(0) if masks else None)
            return Signal(y if queries.mask is None else y * queries.mask[..., None], queries.mask), statistics, carry
        ((x, mask),) = inputs
        if "queries" in params:
            learnt = jnp.repeat(params["queries"].swapaxes(1, 2), x.shape[0], 0)
            return Signal(self.attend(params, learnt, x, x, mask)), statistics, carry
        return Signal(self.attend(params, x, x, x, mask), mask), statistics, carry


@dataclass(frozen=True)
class RecurrentAttention(Attention):
    """``h = activation(x @ w + b + attend(previous h, whole input) @ u)``, with no last term at the first step."""

    activation: functional.activations.Activation

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        z = (x @ params["w"] + params.get("b", 0)).swapaxes(0, 1)

        def step(h: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            time, projected = now
            attended = self.attend(params, h[:, None], x, x, mask)[:, 0] @ params["u"]
            h = self.activation(projected + jnp.where(time == 0, 0, attended))
            return h, h

        states = jax.lax.scan(step, jnp.zeros_like(z[0]), (jnp.arange(z.shape[0]), z))[1]
        return Signal(states.swapaxes(0, 1), mask), statistics, carry


class AttentionLayer(SameDiffLayer, abstract=True):
    nHeads: int = 0
    headSize: int = 0
    projectInput: bool = False

    rank = 3
    kept_settings: ClassVar[tuple[str, ...] | None] = (SameDiffLayer.kept_settings or ())[1:]

    def settle(self, release: Release, **flags: Any) -> None:
        super().settle(release, **flags)
        self.headSize = self.headSize or self.nOut // max(self.nHeads, 1)

    def input_sizes(self) -> tuple[int, int, int]:
        """The features of the queries, the keys and the values."""
        return self.nIn, self.nIn, self.nIn

    def validate(self) -> None:
        self.nOut = self.nOut if self.projectInput else self.nOut or self.input_sizes()[2]
        super().validate()
        if self.projectInput and min(self.nHeads, self.headSize) < 1:
            raise ConversionError("projectInput needs nHeads, and either headSize or an nOut that they divide")
        if not self.projectInput and (self.nHeads > 1 or self.nOut != self.input_sizes()[2]):
            raise ConversionError("several heads, or an nOut other than nIn, need projectInput(true)")

    def slots(self, release: Release) -> tuple[Slot, ...]:
        sizes = zip(("Wq", "Wk", "Wv"), self.input_sizes(), strict=True)
        inward = [Slot(key, key.lower(), (self.nHeads, self.headSize, size)) for key, size in sizes]
        return (*inward, Slot("Wo", "wo", (self.nHeads * self.headSize, self.nOut))) if self.projectInput else ()

    def fans(self, slot: Slot) -> tuple[int, int]:
        return (self.nIn, self.headSize) if slot.key == "Wo" else (self.nHeads * self.headSize or self.nIn, self.nOut)

    def weights(self, wiring: Wiring) -> tuple[tuple[str, tuple[int, ...], Initializer], ...]:
        def draw(slot: Slot) -> Initializer:
            is_bias = slot.role == "bias"
            return (
                functional.initializers.Constant()
                if is_bias
                else wiring.initializer(self.weightInitFn, *self.fans(slot))
            )

        return tuple((slot.name, slot.inner_shape or slot.shape, draw(slot)) for slot in self.slots(wiring.release))

    def operation(self, wiring: Wiring) -> functional.Layer:
        return Attention(self.weights(wiring))


class SelfAttentionLayer(AttentionLayer):
    pass


class LearnedSelfAttentionLayer(AttentionLayer):
    nQueries: int = 1

    def slots(self, release: Release) -> tuple[Slot, ...]:
        return Slot("Q", "queries", (1, self.nIn, self.nQueries)), *super().slots(release)

    def fans(self, slot: Slot) -> tuple[int, int]:
        return (self.nIn, self.nQueries) if slot.key == "Q" else super().fans(slot)

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType.recurrent(super().output_type(given, release).features, self.nQueries)


class RecurrentAttentionLayer(AttentionLayer):
    projectInput = True
    hasBias: bool = True

    kept_settings = SameDiffLayer.kept_settings

    def input_sizes(self) -> tuple[int, int, int]:
        return self.nOut, self.nIn, self.nIn

    def slots(self, release: Release) -> tuple[Slot, ...]:
        own = Slot("W", "w", (self.nIn, self.nOut)), Slot("RW", "u", (self.nOut, self.nOut))
        return *own, *super().slots(release), *([bias(self.nOut)] if self.hasBias else [])

    def fans(self, slot: Slot) -> tuple[int, int]:
        return (slot.shape[0], self.nOut) if slot.key in ("W", "RW") else super().fans(slot)

    def operation(self, wiring: Wiring) -> functional.Layer:
        return RecurrentAttention(self.weights(wiring), self.activation())

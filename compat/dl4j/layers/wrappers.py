"""Layers that hold another layer."""

from dataclasses import dataclass, replace
from enum import auto
from typing import Any, ClassVar

import jax.numpy as jnp

import functional
from compat.common.errors import ConversionError, KnownDifference, warn
from compat.dl4j.layers.base import LAYERS, Layer
from compat.dl4j.layers.graph_draft import Edge, Form, Wiring
from compat.dl4j.layers.preprocessors import InputPreProcessor
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.outer_layers import Composed, Wrapper
from compat.dl4j.parts.slots import Slot
from compat.dl4j.parts.updaters import IUpdater, NoOp
from compat.dl4j.schema.enums import RNNFormat
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Params, Signal, layers
from functional.regularizers import Constraint


class WrapperLayer(Layer, abstract=True):
    """Has the shapes and the parameters of its `inner` layer, until a subclass says otherwise."""

    kept_settings = ()
    ignored: ClassVar[tuple[str, ...]] = ("nin", "nout", "rnndataformat")

    @property
    def inner(self) -> Layer:
        if not self.parts:
            raise ConversionError(f"{type(self).__name__} has no layer to wrap")
        return self.parts[0]

    def __getattr__(self, name: str) -> Any:
        is_size = name in ("nIn", "nOut", "getNIn", "getNOut", "setNIn", "setNOut")
        return getattr(self.inner, name) if is_size else super().__getattr__(name)

    @property
    def in_features(self) -> int | None:
        return self.inner.in_features

    @property
    def frozen(self) -> bool:
        return self.inner.frozen

    def constraint_requests(self) -> list[Any]:
        return []

    def accepts(self) -> Form | None:
        return self.inner.accepts()

    def emits(self, x: Edge) -> tuple[int | None, bool]:
        return self.inner.emits(x)

    def preprocessor_for(self, given: InputType) -> InputPreProcessor | None:
        return self.inner.preprocessor_for(given)

    def fit_input(self, given: InputType, override: bool) -> None:
        for part in self.parts:
            part.fit_input(given, override)

    def output_type(self, given: InputType, release: Release) -> InputType:
        return self.inner.output_type(given, release)

    def slots(self, release: Release) -> tuple[Slot, ...]:
        return self.inner.slots(release)

    def governor(self, slot: Slot) -> Layer:
        return self.inner.governor(slot)

    def updater_for(self, slot: Slot) -> IUpdater:
        return self.inner.updater_for(slot)

    def training_options(self, wiring: Wiring) -> dict[str, Any]:
        return super().training_options(wiring) | {"frozen": self.frozen}

    def projections(self, slots: tuple[Slot, ...], release: Release) -> tuple[Constraint, ...]:
        return self.inner.projections(slots, release)


class BaseWrapperLayer(WrapperLayer, abstract=True):
    underlying: Layer | None = None
    signatures: ClassVar[tuple[str, ...]] = ("underlying",)

    @property
    def parts(self) -> tuple[Layer, ...]:
        return () if self.underlying is None else (self.underlying,)

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        is_unchecked = wiring.release.precedes("1.0.0-beta4") and not wiring.sketch
        if is_unchecked and _is_or_holds(self, MaskZeroLayer) and _is_or_holds(self, LastTimeStep):
            message = (
                f"{name!r}: where a MaskZeroLayer masks every step of an example, DL4J {wiring.release.name} takes "
                "numbers that are not the example's for its last step. Here that step is 0"
            )
            warn(KnownDifference(message, [name], in_outputs=True))
        return super().lower(wiring, name, x)


def _is_or_holds(layer: Layer, kind: type[Layer]) -> bool:
    return isinstance(layer, kind) or any(_is_or_holds(part, kind) for part in layer.parts)


class Mode(JavaEnum):
    """How `Bidirectional` combines its two directions."""

    ADD = auto()
    MUL = auto()
    AVERAGE = auto()
    CONCAT = auto()


_MODES: dict[Mode, Any] = {Mode.ADD: "add", Mode.MUL: "multiply", Mode.AVERAGE: "mean", Mode.CONCAT: "concat"}


class Bidirectional(WrapperLayer, package=f"{LAYERS}.recurrent"):
    fwd: Layer | None = option(None, "layer", "rnnLayer")
    bwd: Layer | None = None
    mode: Mode = Mode.CONCAT
    signatures = builder_signatures = ("fwd", "mode fwd")

    Mode: ClassVar[type[Mode]] = Mode

    @property
    def parts(self) -> tuple[Layer, ...]:
        if self.fwd is None:
            return ()
        self.bwd = self.bwd or self.fwd.clone()
        return self.fwd, self.bwd

    def output_type(self, given: InputType, release: Release) -> InputType:
        half = super().output_type(given, release)
        return replace(half, sizes=(*half.sizes[:-1], half.features * (2 if self.mode == Mode.CONCAT else 1)))

    def slots(self, release: Release) -> tuple[Slot, ...]:
        half = self.inner.slots(release)
        return tuple(slot.within(way[0] + slot.key, way) for way in ("forward", "backward") for slot in half)

    def is_normalised(self, release: Release) -> bool:
        return release.normalises_bidirectional

    def projections(self, slots: tuple[Slot, ...], release: Release) -> tuple[Constraint, ...]:
        return self.inner.projections(tuple(replace(slot, key=slot.key[1:]) for slot in slots), release)

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.Bidirectional(self.inner.whole_operation(wiring), _MODES[self.mode])


class LastTimeStep(BaseWrapperLayer, package=f"{LAYERS}.recurrent"):
    def emits(self, x: Edge) -> tuple[int | None, bool]:
        return 2, x.channels_first

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType.feedForward(super().output_type(given, release).features)

    def operation(self, wiring: Wiring) -> functional.Layer:
        imposes_mask = wiring.imposes_mask or wiring.release.last_step_imposes_mask
        within = replace(wiring, imposes_mask=imposes_mask, reads_last_step=True)
        return Composed(self.inner.whole_operation(within), after=(layers.LastStep(),))


@dataclass(frozen=True)
class EachStep(Wrapper):
    """``layer`` on every time step as a row of its own.

    DL4J lists the rows by example but their mask by step, so a mask zeroes other rows than it was meant to, and
    an example's answer depends on its batch.
    """

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        rows = Signal(x.reshape(-1, x.shape[-1]), None if mask is None else mask.T.ravel())
        y, statistics, carry = self.layer.forward(params, statistics, carry, (rows,), context)
        return Signal(y.value.reshape(*x.shape[:2], -1), mask), statistics, carry


class TimeDistributed(BaseWrapperLayer, package=f"{LAYERS}.recurrent"):
    rnnDataFormat: RNNFormat = RNNFormat.NCW
    signatures = ("underlying", "underlying rnnDataFormat")
    ignored = ("nin", "nout")

    rank, layout_field = 3, "rnnDataFormat"
    accepts, emits = Layer.accepts, Layer.emits

    def preprocessor_for(self, given: InputType) -> None:
        return None

    def fit_input(self, given: InputType, override: bool) -> None:
        Layer.fit_input(self, given, override)
        self.inner.fit_input(InputType.feedForward(given.features), override)

    def output_type(self, given: InputType, release: Release) -> InputType:
        rows = super().output_type(InputType.feedForward(given.features), release)
        return replace(given, sizes=(given.sizes[0], rows.features))

    def operation(self, wiring: Wiring) -> functional.Layer:
        return EachStep(self.inner.whole_operation(wiring))


@dataclass(frozen=True)
class MaskedByValue(Wrapper):
    """``layer``, with the steps masked whose features all equal ``value``. Only a LastTimeStep gets that mask."""

    value: float
    passes_mask: bool = False

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x = inputs[0].value
        mask = jnp.any(x != self.value, -1).astype(x.dtype)
        y, statistics, carry = self.layer.forward(params, statistics, carry, (Signal(x, mask),), context)
        return (y if self.passes_mask else Signal(y.value)), statistics, carry


class MaskZeroLayer(BaseWrapperLayer, package=f"{LAYERS}.util"):
    maskingValue: float = option(0.0, "maskValue")
    signatures = ("underlying maskingValue", "underlying")

    def operation(self, wiring: Wiring) -> functional.Layer:
        form = self.accepts()
        if form and not form.channels_first and isinstance(self.inner, WrapperLayer):
            raise ConversionError(
                f"with NWC data, DL4J's MaskZeroLayer round a {type(self.inner).__name__} takes the features for the "
                "time steps, so it fails or masks the wrong ones: put it directly round the recurrent layer"
            )
        masked = self.inner.whole_operation(replace(wiring, imposes_mask=True))
        return MaskedByValue(masked, self.maskingValue, passes_mask=wiring.reads_last_step)


class FrozenLayerWithBackprop(BaseWrapperLayer, package=f"{LAYERS}.misc"):
    """Runs as in inference and is never updated. Gradients pass through it."""

    @property
    def frozen(self) -> bool:
        return True

    def defects(self, release: Release) -> list[str]:
        penalised = self.inner.regularization or self.inner.regularizationBias
        return ["lets penalties move the weights of a FrozenLayerWithBackprop"] if penalised else []

    def operation(self, wiring: Wiring) -> functional.Layer:
        return self.inner.whole_operation(replace(wiring, frozen=True))

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        with wiring.freezing():
            return self.inner.lower(replace(wiring, frozen=True), name, x)


class FrozenLayer(FrozenLayerWithBackprop):
    """Frozen, and no gradient passes through it."""

    underlying = option(None, "layer", key="layer")

    def updater_for(self, slot: Slot) -> IUpdater:
        return NoOp()

    def defects(self, release: Release) -> list[str]:
        return []

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        return super().lower(wiring, name, wiring.stop_gradient(name, x))

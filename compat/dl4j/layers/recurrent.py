"""Recurrent layers."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import functional
from compat.dl4j.layers.base import LAYERS, FeedForwardLayer
from compat.dl4j.layers.dense import ShapeKeepingLayer, layer_norm
from compat.dl4j.layers.graph_draft import Edge, Wiring
from compat.dl4j.layers.masking import MaskedBackwardOnly, MaskedForwardOnly, PassingMask
from compat.dl4j.parts.activations import ActivationIdentity, ActivationSigmoid, IActivation
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.outer_layers import Wrapper
from compat.dl4j.parts.regularization import LayerConstraint
from compat.dl4j.parts.slots import Arrays, Slot, bias, matrix, row
from compat.dl4j.parts.weights import Distribution, IWeightInit, WeightInitDistribution
from compat.dl4j.schema.enums import RNNFormat, is_channels_first
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Key, Params, Signal, Spec, layers
from functional.core.gradients import with_gradient_of
from functional.initializers import Constant
from functional.layers.recurrent import State


@dataclass(frozen=True)
class GateSlot(Slot):
    """An LSTM's array. DL4J's blocks are candidate, forget, output, input; its peepholes follow, as columns."""

    @property
    def has_peepholes(self) -> bool:
        return self.shape[1] % 4 == 3

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, f"{self.name.removesuffix('u')}peephole") if self.has_peepholes else (self.name,)

    def unpack(self, array: Any) -> Arrays:
        gates = array[:, self._columns((3, 1, 0, 2))]
        arrays = {self.name: gates[0] if self.role == "bias" else gates}
        return arrays | ({self.names[1]: array[:, np.array([-1, -3, -2])].T} if self.has_peepholes else {})

    def pack(self, arrays: Arrays) -> Any:
        gates = arrays[self.name].reshape(self.shape[0], -1)[:, self._columns((2, 1, 3, 0))]
        if not self.has_peepholes:
            return gates
        return gates.__array_namespace__().concat([gates, arrays[self.names[1]][np.array([1, 2, 0])].T], axis=1)

    def _columns(self, blocks: tuple[int, ...]) -> Any:
        return np.arange(self.shape[1] // 4 * 4).reshape(4, -1)[list(blocks)].ravel()


@dataclass(frozen=True)
class GradientFromZeroState(Wrapper):
    """DL4J's defect in truncated BPTT: the backward pass runs the layer again from an empty state."""

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        y, statistics, final = self.layer.forward(params, statistics, carry, inputs, context)
        if carry is None or not context.training:
            return y, statistics, final
        again = self.layer.forward(params, statistics, None, inputs, context)[0]
        return Signal(with_gradient_of(jax.lax.stop_gradient(y.value), again.value), y.mask), statistics, final


class BaseRecurrentLayer(FeedForwardLayer, abstract=True):
    weightInitFnRecurrent: IWeightInit | None = option(None, "weightInitRecurrent")
    rnnDataFormat: RNNFormat = option(RNNFormat.NCW, "dataFormat")
    distRecurrent: Distribution | None = option(written=False)
    constrainInputWeights: list[LayerConstraint] | None = option(written=False)
    constrainRecurrent: list[LayerConstraint] | None = option(written=False)

    rank, layout_field, activates_last = 3, "rnnDataFormat", False

    def settle(self, release: Release, **flags: Any) -> None:
        if self.weightInitFnRecurrent == WeightInitDistribution():
            self.weightInitFnRecurrent = WeightInitDistribution(self.distRecurrent or self.dist)
        self.distRecurrent = None
        super().settle(release, **flags)

    def implied_type(self) -> InputType | None:
        return InputType.recurrent(self.nIn, self.rnnDataFormat) if self.nIn > 0 else None

    def constraint_targets(self) -> dict[str, tuple[str, ...]]:
        targets = super().constraint_targets()
        recurrent = tuple(key for key in targets["constrainWeights"] if key.startswith("RW"))
        return targets | {"constrainRecurrent": recurrent, "constrainInputWeights": tuple(key[1:] for key in recurrent)}

    def recurrent_options(
        self, wiring: Wiring, fans: tuple[int, int], recurrent_fans: tuple[int, int]
    ) -> dict[str, Any]:
        w, u = (slot.shape for slot in self.slots(wiring.release)[:2])
        return {
            "features": self.nOut,
            "activation": (self.activationFn or ActivationIdentity()).lower(),
            "weight_init": wiring.initializer(self.weightInitFn, *fans, *w),
            "recurrent_init": wiring.initializer(self.weightInitFnRecurrent or self.weightInitFn, *recurrent_fans, *u),
        }

    def cell(self, wiring: Wiring) -> functional.Layer:
        raise NotImplementedError

    def operation(self, wiring: Wiring) -> functional.Layer:
        return GradientFromZeroState(self.cell(wiring)) if wiring.recomputes_state else self.cell(wiring)


class LSTM(BaseRecurrentLayer):
    forgetGateBiasInit: float = 1.0
    gateActivationFn: IActivation = option(ActivationSigmoid(), "gateActivationFunction")

    peepholes: ClassVar[bool] = False

    def slots(self, release: Release) -> tuple[Slot, ...]:
        return (
            GateSlot("W", "w", (self.nIn, 4 * self.nOut), order="F"),
            GateSlot("RW", "u", (self.nOut, 4 * self.nOut + 3 * self.peepholes), order="F"),
            GateSlot("b", "b", (1, 4 * self.nOut), "bias"),
        )

    def drops_input(self, release: Release) -> bool:
        return release.lstm_drops_input

    def operation(self, wiring: Wiring) -> functional.Layer:
        layer = super().operation(wiring)
        return layer if wiring.imposes_mask else self.unmasked(layer, wiring)

    def unmasked(self, layer: functional.Layer, wiring: Wiring) -> functional.Layer:
        """A LastTimeStep knows only the mask that its layer has seen, and up to 0.7.2 a mask ends here."""
        return PassingMask(layer, withholds=wiring.reads_last_step or not wiring.release.lstm_reads_masks)

    def cell(self, wiring: Wiring) -> functional.Layer:
        fans = (self.nOut, self.nIn + self.nOut)
        layer = layers.LSTM(
            **self.recurrent_options(wiring, fans, fans),
            gate=self.gateActivationFn.lower(),
            peepholes=self.peepholes,
            forget_bias=self.forgetGateBiasInit,
            on_padding="reset",
        )
        return MaskedForwardOnly(layer, wiring.frozen, wiring.reads_last_step) if wiring.imposes_mask else layer


class GravesLSTM(LSTM, wrapper="gravesLSTM"):
    peepholes = True


class GravesBidirectionalLSTM(GravesLSTM, wrapper="gravesBidirectionalLSTM"):
    def slots(self, release: Release) -> tuple[Slot, ...]:
        half = super().slots(release)
        slots = [slot.within(slot.key + way[0].upper(), way) for way in ("forward", "backward") for slot in half]
        return tuple(sorted(slots, key=lambda slot: release.bidirectional_biases_last and slot.role == "bias"))

    def operation(self, wiring: Wiring) -> functional.Layer:
        reads_masks = wiring.release.lstm_reads_masks
        layer = layers.Bidirectional(self.cell(replace(wiring, imposes_mask=reads_masks)), "add")
        return layer if reads_masks else self.unmasked(layer, wiring)


@dataclass(frozen=True)
class NormalizedRNN(layers.SimpleRNN):
    """A simple RNN whose two products are each layer-normalised, and multiplied by their half of ``gain``."""

    initial_gain: float = 1.0

    keeps_examples_apart = True

    def init(self, key: Key, x: Spec) -> Params:
        return super().init(key, x) | {"gain": jnp.full(2 * self.features, self.initial_gain, float)}

    def step(self, params: Params, state: State, x: Array) -> State:
        gains = jnp.split(params["gain"], 2)
        z = layer_norm(x @ params["w"]) * gains[0] + layer_norm(state["h"] @ params["u"]) * gains[1]
        return {"h": self.activation(z + params["b"])}


class SimpleRnn(BaseRecurrentLayer, package=f"{LAYERS}.recurrent"):
    hasLayerNorm: bool = False

    def slots(self, release: Release) -> tuple[Slot, ...]:
        gain = [row("g", "gain", 2 * self.nOut, "weight")] if self.hasLayerNorm else []
        return matrix("W", "w", self.nIn, self.nOut), matrix("RW", "u", self.nOut, self.nOut), bias(self.nOut), *gain

    def cell(self, wiring: Wiring) -> functional.Layer:
        options: dict[str, Any] = self.recurrent_options(wiring, (self.nIn, self.nOut), (self.nOut, self.nOut)) | {
            "bias_init": Constant(self.biasInit or 0.0),
            "on_padding": "reset" if wiring.release.simple_rnn_resets_on_padding else "ignore",
        }
        if self.hasLayerNorm:
            return NormalizedRNN(**options, initial_gain=1.0 if self.gainInit is None else self.gainInit)
        layer = layers.SimpleRNN(**options)
        return layer if layer.on_padding == "reset" else MaskedBackwardOnly(layer, wiring.frozen)


class RepeatVector(ShapeKeepingLayer, package=f"{LAYERS}.misc"):
    n: int = option(1, "repetitionFactor")
    dataFormat: RNNFormat = RNNFormat.NCW
    builder_signatures = ("n",)

    rank = 2

    def emits(self, x: Edge) -> tuple[int | None, bool]:
        return 3, is_channels_first(self.dataFormat)

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType.recurrent(given.features, self.n, self.dataFormat)

    def noisy_operation(self, wiring: Wiring) -> functional.Layer:
        return layers.RepeatOverTime(self.n)

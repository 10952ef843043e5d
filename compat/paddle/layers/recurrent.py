"""Recurrent layers and their single steps. None has input weights: the input is already one block per gate."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.paddle.parts.activations import ClampedSigmoid, activation_named
from compat.paddle.parts.graph_draft import Builder, Use, Value
from compat.paddle.parts.stages import Weighted
from compat.paddle.schema.attributes import Act, BiasAttr, Extra, Name, Param, activation_name
from compat.paddle.schema.declaration import Declaration, require_layer
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Record
from functional import Params
from functional.activations import Activation, Tanh
from functional.layers import GRU, Recurrent, Subset
from functional.layers.recurrent import State

__all__ = ["get_output_layer", "gru_step_layer", "grumemory", "lstm_step_layer", "lstmemory", "recurrent_layer"]


@dataclass(frozen=True)
class _Projected(Weighted, Recurrent):  # type: ignore[misc]
    """A recurrent layer with declared parameters."""


@dataclass(frozen=True)
class ProjectedRNN(_Projected):
    """``h = activation(x + h @ u + b)``: ``[batch, time, n] -> [batch, time, n]``."""

    def step(self, params: Params, state: State, x: Array) -> State:
        return {"h": self.activation(x + state["h"] @ params["u"] + params.get("b", 0))}


@dataclass(frozen=True)
class ProjectedLSTM(_Projected):
    """An LSTM with peepholes: ``[batch, time, 4 * n] -> [batch, time, n]``.

    The blocks are the candidate and the input, forget and output gates. ``b`` is four biases, then three peepholes.
    """

    _: KW_ONLY
    gate: Activation = ClampedSigmoid()
    state_activation: Activation = Tanh()

    state_names = ("h", "c")

    def step(self, params: Params, state: State, x: Array) -> State:
        bias, peepholes = jnp.split(params["b"], [4 * self.features])
        return self.gated(x + state["h"] @ params["u"] + bias, state["c"], peepholes)

    def gated(self, z: Array, c: Array, peepholes: Array) -> State:
        """The new state, from the four blocks ``z`` and the old cell."""
        (candidate, i, f, o), (peep_i, peep_f, peep_o) = jnp.split(z, 4, -1), jnp.split(peepholes, 3)
        c = self.gate(i + peep_i * c) * self.activation(candidate) + self.gate(f + peep_f * c) * c
        return {"h": self.gate(o + peep_o * c) * self.state_activation(c), "c": c}


@dataclass(frozen=True)
class ProjectedGRU(_Projected):
    """A GRU: ``[batch, time, 3 * n] -> [batch, time, n]``. The blocks are update, reset and candidate.

    ``u [3 * n, n]`` holds the values of the gates' ``[n, 2 * n]`` matrix, and then the candidate's ``[n, n]``.
    """

    _: KW_ONLY
    gate: Activation = ClampedSigmoid()

    def step(self, params: Params, state: State, x: Array) -> State:
        n, h, x = self.features, state["h"], x + params.get("b", 0)
        update, reset = jnp.split(self.gate(x[..., : 2 * n] + h @ params["u"][: 2 * n].reshape(n, 2 * n)), 2, -1)
        cell = GRU(n, self.activation, reset_after=False)
        return cell.renew(h, reset, update, x[..., 2 * n :], params["u"][2 * n :])


@dataclass(frozen=True)
class GRUStep(Weighted):
    """``x [..., 3 * n], h [..., n] -> h``."""

    cell: ProjectedGRU

    def apply(self, params: Params, x: Array, h: Array) -> Array:
        return self.cell.step(params, {"h": h}, x)["h"]


@dataclass(frozen=True)
class LSTMStep(Weighted):
    """``z [..., 4 * n], c [..., n] -> [..., 2 * n]``: the output, then the new cell. ``b`` is the peepholes."""

    cell: ProjectedLSTM

    def apply(self, params: Params, z: Array, c: Array) -> Array:
        state = self.cell.gated(z, c, params.get("b", jnp.zeros(3 * self.cell.features, z.dtype)))
        return jnp.concatenate([state["h"], state["c"]], -1)


@dataclass(frozen=True, kw_only=True)
class _Cell(Record):
    """Without ``active_state_type``, the release's default holds."""

    reversed: bool = False
    active_gate_type: str = "sigmoid"
    active_state_type: str | None = None

    blocks: ClassVar[int] = 1

    def gru(self) -> ProjectedGRU:
        activation, gate = activation_named(self.active_type), activation_named(self.active_gate_type)
        return ProjectedGRU(self.size, activation, gate=gate, reverse=self.reversed)

    def lstm(self, builder: Builder) -> ProjectedLSTM:
        state = builder.release.step_state_activation if self.active_state_type is None else self.active_state_type
        activation, gate, last = map(activation_named, (self.active_type, self.active_gate_type, state))
        return ProjectedLSTM(self.size, activation, gate=gate, state_activation=last, reverse=self.reversed)

    def weights(self, builder: Builder, rows: int, columns: int, biases: int) -> dict[str, Use]:
        """The recurrent matrix and the bias, with sizes in multiples of the layer's own."""
        matrix = builder.use(self.inputs[0].input_parameter_name, rows * self.size, columns * self.size)
        return {"u": matrix} | builder.bias(self, biases * self.size)

    def projected(self, builder: Builder, x: Value) -> str:
        return builder.rows(x, self.blocks * self.size)


def _units(layer: Declaration, x: LayerOutput, blocks: int) -> int:
    if require_layer(x).size % blocks:
        raise ConversionError(f"layer {layer.name!r} needs an input whose size is a multiple of {blocks}, not {x!r}")
    return x.size // blocks


def _over_time(name: Name, prefix: str, layer_attr: Extra) -> Declaration:
    layer = Declaration(name, prefix, layer_attr)
    if layer.fields.get("drop_rate"):
        current().predates_latest()
    return layer


def recurrent_layer(
    input: LayerOutput,
    act: Act = None,
    bias_attr: BiasAttr = None,
    param_attr: Param = None,
    name: Name = None,
    reverse: bool = False,
    layer_attr: Extra = None,
) -> LayerOutput:
    """``h = act(x + h @ w + b)``. The default is tanh."""
    size = require_layer(input).size
    layer = Declaration(name, "recurrent_layer", layer_attr).weigh(input, param_attr, size, size).bias(bias_attr, size)
    return layer.declare(SimpleRecurrent, size, act, "tanh", reversed=bool(reverse))


@dataclass(frozen=True, kw_only=True)
class SimpleRecurrent(_Cell, types=["recurrent"]):
    """``w0`` is ``[size, size]``."""

    sequence_inputs = slice(1)

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        layer = ProjectedRNN(self.size, activation_named(self.active_type), reverse=self.reversed)
        node = builder.add(layer, self.projected(builder, inputs[0]), **self.weights(builder, 1, 1, 1))
        return Value(node, self.size, sequence=True)


def lstmemory(
    input: LayerOutput,
    name: Name = None,
    size: int | None = None,
    reverse: bool = False,
    act: Act = None,
    gate_act: Act = None,
    state_act: Act = None,
    bias_attr: BiasAttr = None,
    param_attr: Param = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """An LSTM with peepholes, a quarter as wide as its input whatever ``size`` says."""
    layer = _over_time(name, "lstmemory", layer_attr)
    n = _units(layer, input, 4)
    layer.weigh(input, param_attr, n, n, 4).bias(bias_attr, 7 * n)
    own = {"active_gate_type": activation_name(gate_act, "sigmoid"), "reversed": bool(reverse)}
    return layer.declare(LstmMemory, n, act, "tanh", active_state_type=activation_name(state_act, "tanh"), **own)


@dataclass(frozen=True, kw_only=True)
class LstmMemory(_Cell, types=["lstmemory"]):
    """``w0`` is declared ``[size, size, 4]``, but is ``[size, 4 * size]``."""

    blocks = 4
    sequence_inputs = slice(1)

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        if not self.bias_parameter_name:
            raise ConversionError("an lstmemory must have a bias, which holds its peepholes")
        node = builder.add(self.lstm(builder), self.projected(builder, inputs[0]), **self.weights(builder, 1, 4, 7))
        return Value(node, self.size, sequence=True)


def grumemory(
    input: LayerOutput,
    size: int | None = None,
    name: Name = None,
    reverse: bool = False,
    act: Act = None,
    gate_act: Act = None,
    bias_attr: BiasAttr = None,
    param_attr: Param = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """A GRU, a third as wide as its input whatever ``size`` says."""
    layer = _over_time(name, "gru", layer_attr)
    n, gate = _units(layer, input, 3), activation_name(gate_act, "sigmoid")
    layer.weigh(input, param_attr, n, 3 * n).bias(bias_attr, 3 * n)
    return layer.declare(GruMemory, n, act, "tanh", active_gate_type=gate, reversed=bool(reverse))


@dataclass(frozen=True, kw_only=True)
class GruMemory(_Cell, types=["gated_recurrent"]):
    """``w0`` is declared ``[size, 3 * size]``, but is two matrices, one after the other."""

    blocks = 3
    sequence_inputs = slice(1)

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        node = builder.add(self.gru(), self.projected(builder, inputs[0]), **self.weights(builder, 3, 1, 3))
        return Value(node, self.size, sequence=True)


def gru_step_layer(
    input: LayerOutput,
    output_mem: LayerOutput,
    size: int | None = None,
    act: Act = None,
    name: Name = None,
    gate_act: Act = None,
    bias_attr: BiasAttr = None,
    param_attr: Param = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """One step of `grumemory`, from the previous output ``output_mem``."""
    layer = Declaration(name, "gru_step", layer_attr)
    n = _units(layer, input, 3)
    layer.weigh(input, param_attr, n, 3 * n).read(require_layer(output_mem)).bias(bias_attr, 3 * n)
    return layer.declare(GruStep, n, act, "tanh", active_gate_type=activation_name(gate_act, "sigmoid"))


@dataclass(frozen=True, kw_only=True)
class GruStep(_Cell, types=["gru_step"]):
    """The parameters are laid out as those of `GruMemory`."""

    arity, blocks = 2, 3

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        x, h = self.projected(builder, inputs[0]), builder.rows(inputs[1], self.size)
        node = builder.add(GRUStep(self.gru()), x, h, **self.weights(builder, 3, 1, 3))
        return Value(node, self.size, inputs[0].sequence)


def lstm_step_layer(
    input: LayerOutput,
    state: LayerOutput,
    size: int | None = None,
    act: Act = None,
    name: Name = None,
    gate_act: Act = None,
    state_act: Act = None,
    bias_attr: BiasAttr = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """The gates of one LSTM step, from the previous cell ``state``. `get_output_layer` reads the new one."""
    layer = Declaration(name, "lstm_step", layer_attr).read(input, require_layer(state)).bias(bias_attr, 3 * state.size)
    own = {"active_gate_type": activation_name(gate_act, "sigmoid")}
    own |= {} if state_act is None else {"active_state_type": activation_name(state_act)}
    return layer.declare(LstmStep, state.size, act, "tanh", **own)


@dataclass(frozen=True, kw_only=True)
class LstmStep(_Cell, types=["lstm_step"]):
    """The bias is the three peepholes alone."""

    arity, blocks = 2, 4

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        n, sequence = self.size, inputs[0].sequence
        z, c = self.projected(builder, inputs[0]), builder.rows(inputs[1], n)
        both = builder.add(LSTMStep(self.lstm(builder)), z, c, **builder.bias(self, 3 * n))
        state = Value(builder.add(Subset(n, 2 * n), both), n, sequence)
        return Value(builder.add(Subset(0, n), both), n, sequence, fields={"state": state})


def get_output_layer(input: LayerOutput, arg_name: str, name: Name = None, layer_attr: Extra = None) -> LayerOutput:
    """Another result of ``input``: the ``"state"`` of an LSTM step."""
    layer = Declaration(name, "get_output_layer", layer_attr).read(input, input_layer_argument=arg_name)
    return layer.declare(GetOutput, input.size)


@dataclass(frozen=True, kw_only=True)
class GetOutput(Record, types=["get_output"]):
    """The link names the result."""

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        x, wanted = inputs[0], self.inputs[0].input_layer_argument
        results = {"default": Value(builder.rows(x), x.size, x.sequence), **x.fields}
        if wanted not in results:
            raise ConversionError(f"layer {self.sources[0]!r} has no output {wanted!r}; it has {list(results)}")
        return results[wanted]

"""Recurrence of any design: a graph that describes one step, run over time."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params, prefixed, unprefixed
from functional.core.signals import Signal, Spec, expand_mask, fill_padding, masked
from functional.core.static import Static
from functional.graph import Graph
from functional.graph.execution import run
from functional.graph.ports import Input
from functional.graph.shapes import init_variables
from functional.layers.recurrent import Recurrent

Memories = dict[str, Array]


@dataclass(frozen=True)
class Memory(Static):
    """The step's input ``name`` holds what its node ``source`` gave at the step before.

    At the first step it holds ``fill``, in the shape that the step's `Input` declares, or with ``boot`` the value of
    one of the layer's own inputs.
    """

    name: str
    source: str
    _: KW_ONLY
    boot: bool = False
    fill: float = 0


@dataclass(frozen=True)
class OverTime(Layer):
    """Runs the graph ``step`` once per time step: ``[batch, time, n], ... -> [batch, time, m]``.

    The layer takes one input for each input of ``step``, in that order, except for memories without ``boot``.
    An input is a sequence, of which the step sees ``[batch, n]``, unless it is a memory or one of the ``statics``.
    Of a nested sequence, ``[batch, time, inner, n]``, the step sees ``[batch, inner, n]`` with its mask.

    The first sequence's mask is the layer's: at a masked step the output is 0 and the memories stay as they are.
    Several outputs of ``step`` are joined along the features. Parameters are named ``"node/name"``. The carry is the
    memories by name; any other state inside ``step`` starts afresh at each step.

    >>> from functional import Node, Output
    >>> from functional.layers import ElementWise
    >>> add = Node("sum", ElementWise("add"), ("x", "before"))
    >>> step = Graph((Input("x"), Input("before", (1,))), (add,), Output("sum"))
    >>> running_total = OverTime(step, (Memory("before", "sum"),))
    >>> running_total({}, jnp.ones((1, 3, 1))).ravel().tolist()
    [1.0, 2.0, 3.0]

    Attributes:
        statics: The inputs that every step sees whole, with their masks.
        reverse: Whether to run from the last step to the first.
    """

    step: Graph
    memories: tuple[Memory, ...] = ()
    _: KW_ONLY
    statics: tuple[str, ...] = ()
    reverse: bool = False

    def __post_init__(self) -> None:
        for field in ("memories", "statics"):
            value = getattr(self, field)
            object.__setattr__(self, field, (value,) if isinstance(value, str | Memory) else tuple(value))
        ports, special = self._ports, [*self.statics, *(memory.name for memory in self.memories)]
        for name in special:
            if name not in ports or special.count(name) > 1:
                raise ValueError(f"OverTime: {name!r} must name one of the step's inputs, {list(ports)}, once")
        for memory in self.memories:
            if memory.source not in self.step and memory.source not in ports:
                raise ValueError(f"OverTime: memory {memory.name!r} reads {memory.source!r}, which the step lacks")
            if not memory.boot and None in ((None,) if (shape := ports[memory.name].shape) is None else shape):
                raise ValueError(f"OverTime: memory {memory.name!r} has no boot, so its Input needs a full shape")
        for node in self.step.nodes:
            if node.penalties or node.constraints or node.fixed or node.frozen:
                raise ValueError(
                    f"OverTime: put the penalties, constraints and freezing of {node.label} on the node that holds"
                    f" the OverTime, which knows its parameters as '{node.name}/...'"
                )

    @property
    def streamable(self) -> bool:  # type: ignore[override]
        return not self.reverse

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        """The step's inputs that the layer's own inputs feed, in order."""
        unfed = {memory.name for memory in self.memories if not memory.boot}
        return tuple(name for name in self._ports if name not in unfed)

    def id_limit(self) -> int | None:
        limits = (node.layer.id_limit() for node in self.step.nodes if node.inputs[:1] == self.input_names[:1])
        return min((limit for limit in limits if limit is not None), default=None)

    def init(self, key: Key, *inputs: Spec) -> Params:
        self._check_count(inputs)
        ports = dict(self._ports)
        for name, spec in zip(self.input_names, inputs, strict=True):
            shape = spec.shape[2 if name in self._sequences else 1 :]
            if ports[name].shape is None and (shape or ports[name].ids):
                ports[name] = replace(ports[name], shape=shape)
        params, statistics = init_variables(replace(self.step, inputs=tuple(ports.values())), key)
        if statistics:
            raise ValueError(f"layers with running statistics cannot be part of a step: {list(statistics)}")
        return {name: value for node, own in params.items() for name, value in prefixed(node, own).items()}

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        self._check_count(inputs)
        given = dict(zip(self.input_names, inputs, strict=True))
        sequences = {name: given[name] for name in self._sequences}
        lengths = {x.value.shape[1] if x.value.ndim > 1 else 0 for x in sequences.values()}
        if len(lengths) != 1 or 0 in lengths:
            raise ValueError(f"it expects one or more sequences of one length, [batch, time, ...]: {list(sequences)}")
        mask = _step_mask(sequences[self._sequences[0]])

        def at_step(memories: Memories, now: tuple[Array, Array | None, dict[str, Signal]]) -> tuple[Memories, Signal]:
            time, present, rows = now
            key = None if context.root_key is None else jax.random.fold_in(context.root_key, time)
            y, new = self.advance(params, memories, given | rows, replace(context, root_key=key))
            if present is None:
                return new, y
            new = {name: jnp.where(expand_mask(present, x.ndim) != 0, x, memories[name]) for name, x in new.items()}
            return new, Signal(masked(y.value, present), None if y.mask is None else masked(y.mask, present))

        masks, steps = jax.tree.map(_swap, (mask, {name: _rows(x) for name, x in sequences.items()}))
        first = self.start(params, given, carry)
        last, ys = jax.lax.scan(at_step, first, (jnp.arange(lengths.pop()), masks, steps), reverse=self.reverse)
        return Signal(_swap(ys.value), mask if ys.mask is None else _swap(ys.mask)), statistics, last

    def start(self, params: Params, given: dict[str, Signal], carry: Carry = None) -> Memories:
        """The memories before the first step, given the layer's inputs by the names that the step has for them."""
        arrays = [*params.values(), *(x.value for x in given.values())]
        floating = next((x.dtype for x in arrays if jnp.issubdtype(x.dtype, jnp.floating)), jnp.dtype("float32"))
        size, memories = next(iter(given.values())).value.shape[0], {}
        for memory in self.memories:
            port = self._ports[memory.name]
            if memory.boot:
                value = given[memory.name].value
            else:
                value = jnp.full((size, *(port.shape or ())), memory.fill, "int32" if port.ids else floating)
            if carry is not None and carry[memory.name].shape != value.shape:
                raise ValueError(
                    f"its state is {list(carry[memory.name].shape)}: the batch size must not change in mid-stream"
                )
            memories[memory.name] = value if carry is None else carry[memory.name].astype(value.dtype)
        return memories

    def advance(
        self, params: Params, memories: Memories, given: dict[str, Signal], context: Context
    ) -> tuple[Signal, Memories]:
        """One step, given by name the static inputs and a row of each sequence. Returns its output and the memories."""
        remembered = {name: Signal(x, given[name].mask if name in given else None) for name, x in memories.items()}
        variables = {node.name: unprefixed(node.name, params) for node in self.step.nodes}
        wanted = [port.name for port in self.step.outputs] + [memory.source for memory in self.memories]
        signals = run(self.step, variables, {}, given | remembered, context, wanted).signals
        new = {}
        for memory in self.memories:
            before, after = memories[memory.name], signals[memory.source].value
            if before.shape != after.shape or _holds_ids(before) != _holds_ids(after):
                raise ValueError(
                    f"its memory {memory.name!r} starts as {before.dtype}{list(before.shape)}, but"
                    f" {memory.source!r} gives {after.dtype}{list(after.shape)}"
                )
            new[memory.name] = after.astype(before.dtype)
        ys = [port.activation(signals[port.name].value) for port in self.step.outputs]
        return Signal(ys[0] if len(ys) == 1 else jnp.concatenate(ys, -1), signals[wanted[0]].mask), new

    @cached_property
    def _ports(self) -> dict[str, Input]:
        return {port.name: port for port in self.step.inputs}

    @cached_property
    def _sequences(self) -> tuple[str, ...]:
        special = {*self.statics, *(memory.name for memory in self.memories)}
        return tuple(name for name in self._ports if name not in special)

    def _check_count(self, inputs: tuple[object, ...]) -> None:
        if len(inputs) != len(self.input_names):
            raise ValueError(f"it expects {len(self.input_names)} inputs, for {list(self.input_names)}")


@dataclass(frozen=True)
class Cell(Layer):
    """One step of a recurrent ``layer``, for use inside `OverTime`: ``x [batch, n], state -> state``.

    The state is the layer's state arrays side by side, the output first: ``[batch, 2 * features]`` for an LSTM.

    >>> from functional.activations import Identity
    >>> from functional.layers import SimpleRNN
    >>> adding = {"w": jnp.ones((1, 1)), "u": jnp.ones((1, 1)), "b": jnp.zeros(1)}
    >>> Cell(SimpleRNN(1, Identity()))(adding, [[2.0]], [[3.0]]).tolist()
    [[5.0]]
    """

    layer: Recurrent

    def init(self, key: Key, x: Spec, state: Spec) -> Params:
        return self.layer.init(key, x)

    def apply(self, params: Params, x: Array, state: Array) -> Array:
        names = self.layer.state_names
        new = self.layer.step(params, dict(zip(names, jnp.split(state, len(names), -1), strict=True)), x)
        return jnp.concatenate([new[name] for name in names], -1)


def _holds_ids(x: Array) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.integer))


def _swap(x: Array) -> Array:
    return x.swapaxes(0, 1)


def _step_mask(x: Signal) -> Array | None:
    """``[batch, time]``. A step of a nested sequence is present if any of its inner steps is."""
    if x.mask is None:
        return None
    mask = expand_mask(x.mask, 2)
    return jnp.broadcast_to(mask.max(tuple(range(2, mask.ndim))), x.value.shape[:2])


def _rows(x: Signal) -> Signal:
    """A sequence with harmless padding, and with a mask only if its rows are sequences themselves."""
    return Signal(fill_padding(x.value, x.mask), x.mask if x.mask is not None and x.mask.ndim > 2 else None)

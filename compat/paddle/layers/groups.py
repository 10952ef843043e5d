"""Recurrent groups: a step, described once by a function of the config, that runs for every row of a sequence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError, warn
from compat.paddle.parts.activations import activation_named
from compat.paddle.parts.graph_draft import Builder, Use, Value
from compat.paddle.parts.stages import Weighted
from compat.paddle.schema.attributes import Act, Name, Param, activation_name
from compat.paddle.schema.declaration import Declaration, listed, require_layer, whole
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Record, unsupported
from functional import Graph, Input, Output, Params
from functional.activations import Activation
from functional.layers import Memory, OverTime, Subset

__all__ = ["StaticInput", "SubsequenceInput", "memory", "recurrent_group"]


@dataclass(frozen=True, kw_only=True)
class GroupLink:
    """Joins ``layer_name``, on one side of a group's border, to ``link_name`` on the other."""

    layer_name: str
    link_name: str


@dataclass(frozen=True, kw_only=True)
class MemoryLink(GroupLink):
    """``link_name`` holds what ``layer_name`` gave at the step before. If the two are one, it keeps its boot layer."""

    boot_layer_name: str = ""
    boot_bias_parameter_name: str = ""
    boot_bias_active_type: str = ""
    boot_with_const_id: int | None = None
    is_sequence: bool = False

    @property
    def static(self) -> bool:
        """Whether every step sees the same value."""
        return self.layer_name == self.link_name


@dataclass(frozen=True, kw_only=True)
class Agent(Record, types=["agent", "scatter_agent", "sequence_agent"]):
    """Stands inside a group for a memory or for the present row of a sequence."""

    arity = 0

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        raise ConversionError("it belongs to no memory or input of a recurrent group")


class StaticInput:
    """An input of a group that every step sees whole, be it a row or a sequence."""

    def __init__(self, input: LayerOutput, is_seq: bool = False, size: int | None = None) -> None:
        self.input = require_layer(input)
        if size not in (None, input.size):
            raise ConversionError(f"StaticInput was given size={size} for {input!r}")


def SubsequenceInput(input: LayerOutput) -> LayerOutput:
    """Marks a nested sequence, which is not supported."""
    current().refuse("a nested sequence (SubsequenceInput)")
    return input


class MemoryOutput(LayerOutput):
    """What `memory` returns."""

    link: MemoryLink

    def set_input(self, layer: LayerOutput) -> None:
        """Name the layer to remember, for a memory that was made without a name."""
        self.link = replace(self.link, layer_name=require_layer(layer).full_name)


def memory(
    name: Name,
    size: int,
    memory_name: Name = None,
    is_seq: bool = False,
    boot_layer: LayerOutput | None = None,
    boot_bias: Param = None,
    boot_bias_active_type: Act = None,
    boot_with_const_id: int | None = None,
) -> MemoryOutput:
    """The output, at the step before, of the layer called ``name``. At the first step it is zeros or a boot value."""
    draft, output = current(), MemoryOutput("")
    if not draft.group:
        raise ConversionError("memory() can be called only in the step function of a recurrent_group")
    if sum(boot is not None for boot in (boot_layer, boot_bias, boot_with_const_id)) > 1:
        raise ConversionError("a memory takes at most one of boot_layer, boot_bias and boot_with_const_id")
    own_name = draft.name(memory_name, "memory")
    layer = Declaration(own_name if name is None else f"{name}+delay1", "", output=output)
    output.parents += [] if boot_layer is None else [require_layer(boot_layer)]
    output.link = MemoryLink(
        layer_name="" if name is None else draft.scoped(name),
        link_name=layer.name,
        boot_layer_name="" if boot_layer is None else boot_layer.full_name,
        boot_bias_parameter_name=layer.bias(boot_bias, whole(size), default=False).fields.get(
            "bias_parameter_name", ""
        ),
        boot_bias_active_type=activation_name(boot_bias_active_type),
        boot_with_const_id=boot_with_const_id,
        is_sequence=bool(is_seq),
    )
    layer.declare(Agent, whole(size))
    return output


def recurrent_group(
    step: Callable[..., object], input: object, reverse: bool = False, name: Name = None, targetInlink: object = None
) -> Any:
    """The sequence, or several, of what ``step`` returns for each row of the sequences ``input``."""
    return declare_group(RecurrentGroup, step, listed(input), name, "recurrent_group", reversed=bool(reverse))


def declare_group(
    kind: type["RecurrentGroup"], step: Callable[..., object], inputs: list[Any], name: Name, prefix: str, **own: Any
) -> Any:
    """Call ``step`` once, with stand-ins for ``inputs``, and make a group of the layers that it declares."""
    draft, group = current(), Declaration(name, prefix)
    outside = draft.group, draft.layers
    draft.group, draft.layers = group.output.name, (inside := list[LayerOutput]())
    try:
        agents = [_stand_in(given) for given in inputs]
        results = [require_layer(result) for result in listed(step(*agents))]
    finally:
        draft.group, draft.layers = outside
    members = set(inside)
    memories = [layer.link for layer in inside if isinstance(layer, MemoryOutput)]
    for layer in inside:
        group.output.parameters += layer.parameters
        group.output.initializers |= layer.initializers
        for parent in (parent for parent in layer.parents if parent not in members):
            if parent not in group.output.parents:
                group.read(parent)
            if not isinstance(layer.record, Agent):  # the step reads it from the enclosing scope
                known = parent.full_name
                memories.append(MemoryLink(layer_name=known, link_name=known, boot_layer_name=known))
    rows = [agent for agent in agents if not isinstance(agent, MemoryOutput)]
    whole_group = group.declare(
        kind,
        sum(result.size for result in results),
        layers=tuple(layer.record for layer in inside),
        memories=tuple(dict.fromkeys(memories)),
        in_links=tuple(GroupLink(layer_name=row.parents[0].full_name, link_name=row.full_name) for row in rows),
        out_links=tuple(GroupLink(layer_name=out.full_name, link_name=draft.scoped(out.name)) for out in results),
        **own,
    )
    gathered = [
        Declaration(result.name, "")
        .read(whole_group, input_layer_argument=result.full_name)
        .declare(Gather, result.size)
        for result in results
    ]
    for output, result in zip(gathered, results, strict=True):
        output.inner, output.num_filters = result, result.num_filters
    return gathered[0] if len(gathered) == 1 else gathered


def _stand_in(given: object) -> LayerOutput:
    if isinstance(given, StaticInput):
        outer = given.input
        agent: LayerOutput = (static := memory(None, outer.size, boot_layer=outer))
        static.set_input(static)
    else:
        outer = require_layer(given)
        agent = Declaration(outer.name, "").declare(Agent, outer.size)
        agent.parents.append(outer)
    agent.num_filters, agent.extent = outer.num_filters, outer.extent
    return agent


@dataclass(frozen=True)
class BootBias(Weighted):
    """``activation(b)`` for each example of any input: ``[batch, ...] -> [batch, n]``."""

    activation: Activation

    def apply(self, params: Params, like: Array) -> Array:
        return jnp.broadcast_to(self.activation(params["b"]), (like.shape[0], *params["b"].shape))

    def output_mask(self, *inputs: object) -> None:
        return None


@dataclass(frozen=True, kw_only=True)
class RecurrentGroup(Record):
    """The step's ``layers``. Its inputs are the outer layers that they read, and its value is all its outputs."""

    layers: tuple[Record, ...]
    memories: tuple[MemoryLink, ...] = ()
    in_links: tuple[GroupLink, ...] = ()
    out_links: tuple[GroupLink, ...] = ()
    reversed: bool = False

    aligned_inputs = slice(0)

    def walk(self) -> Iterator[Record]:
        yield self
        for layer in self.layers:
            yield from layer.walk()

    def id_inputs(self) -> tuple[str, ...]:
        outer = {link.link_name: link.layer_name for link in self.in_links}
        outer |= {link.link_name: link.boot_layer_name for link in self.memories}
        return tuple(outer[name] for layer in self.layers for name in layer.id_inputs() if name in outer)

    def aligned(self) -> Iterator[tuple[str, ...]]:
        yield (self.name, *(link.layer_name for link in self.in_links))
        yield from ((link.link_name, link.boot_layer_name) for link in self.memories if link.static)

    def sequences(self) -> tuple[str, ...]:
        return tuple(link.layer_name for link in self.in_links)

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        if not self.in_links:
            raise ConversionError("a recurrent_group needs at least one input that is not a StaticInput")
        layer, sources, uses, results = self.step(builder, [link.layer_name for link in self.out_links])
        if len(results) > 1 and any(result.ids for result in results.values()):
            raise unsupported("a step that returns ids together with other results")
        node = builder.add(layer, *sources, **uses)
        return Value(node, sum(result.size for result in results.values()), sequence=True, fields=results)

    def step(self, builder: Builder, wanted: list[str]) -> tuple[OverTime, list[str], dict[str, Use], dict[str, Value]]:
        """The layer that runs the step for its layers ``wanted``, the nodes it reads, its parameters and results."""
        inner = Builder(builder.parameters, builder.release, {})
        outer = self._enter(builder, inner)
        ports = [
            Input(name, None if name in outer else () if x.ids else (x.size,), ids=x.ids)
            for name, x in inner.values.items()
        ]
        inner.lower(layer for layer in self.layers if not (isinstance(layer, Agent) and layer.name in inner.values))
        for name, limit in inner.id_limits.items():
            if name in outer:
                builder.ids(outer[name], limit)
        results = {name: inner.value(name) for name in wanted}
        memories = [self._memory(inner, link, link.link_name in outer) for link in self.memories if not link.static]
        if not results or any(x.sequence for x in results.values()):
            raise unsupported("a step that returns nothing, or a sequence (which would give a nested sequence)")
        outputs = tuple(Output(x.node if x.ids else inner.rows(x)) for x in results.values())
        uses = {f"{node}/{key}": use for node, own in inner.uses.items() for key, use in own.items()}
        if any(use.statistic for use in uses.values()):
            raise unsupported("batch_norm inside a recurrent group")
        graph = Graph(tuple(ports), tuple(inner.nodes.values()), outputs)
        statics = tuple(link.link_name for link in self.memories if link.static)
        layer = OverTime(graph, tuple(memories), statics=statics, reverse=self.reversed)
        sources = [x.node if x.ids else builder.rows(x) for x in map(outer.__getitem__, layer.input_names)]
        return layer, sources, uses, results

    def _enter(self, builder: Builder, inner: Builder) -> dict[str, Value]:
        """Give ``inner`` the step's inputs, and return the outer value behind each that has one."""
        sizes, outer = {layer.name: layer.size for layer in self.layers}, {}
        for row in self.in_links:
            x = outer[row.link_name] = builder.value(row.layer_name)
            if not x.sequence:
                raise ConversionError(f"its input {row.layer_name!r} is no sequence: wrap it in StaticInput")
            inner.values[row.link_name] = Value(row.link_name, x.size, ids=x.ids)
        for link in self.memories:
            name, size = link.link_name, sizes.get(link.link_name, 0)
            x = Value(name, size, ids=link.boot_with_const_id is not None)
            if link.boot_layer_name:
                x = outer[name] = builder.value(link.boot_layer_name)
                if not link.static and (x.sequence or x.size != size):
                    raise ConversionError(f"memory {name!r} must boot from one row of size {size}")
            elif link.boot_bias_parameter_name:
                layer, like = BootBias(activation_named(link.boot_bias_active_type)), builder.value(self.sources[0])
                node = builder.add(layer, like.node, b=builder.use(link.boot_bias_parameter_name, size))
                outer[name] = Value(node, size)
            elif link.static or size < 1:
                raise ConversionError(f"memory {name!r} has no value to start from")
            inner.values[name] = Value(name, x.size, x.sequence, x.ids)
        return outer

    def _memory(self, inner: Builder, link: MemoryLink, booted: bool) -> Memory:
        if link.is_sequence and inner.release.sequence_memories:
            raise unsupported(f"memory {link.link_name!r}, which holds a sequence (is_seq=True),")
        if link.is_sequence:
            warn(f"memory {link.link_name!r} holds one row: is_seq=True has no effect since Paddle 0.11")
        before, after = inner.values[link.link_name], inner.values.get(link.layer_name)
        if after is None:
            raise ConversionError(f"memory {link.link_name!r} remembers {link.layer_name!r}, which its step lacks")
        if after.sequence or before.ids != after.ids or (before.size != after.size and not after.ids):
            raise ConversionError(f"memory {link.link_name!r} and layer {link.layer_name!r} differ in size or kind")
        source = after.node if after.ids else inner.rows(after)
        return Memory(link.link_name, source, boot=booted, fill=link.boot_with_const_id or 0)


@dataclass(frozen=True, kw_only=True)
class Gather(Record):
    """One of a group's outputs, outside it. The link names the layer of the step."""

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        group, wanted = inputs[0], self.inputs[0].input_layer_argument
        if group.ids:
            return group
        start = sum(group.fields[name].size for name in list(group.fields)[: list(group.fields).index(wanted)])
        x = group.fields[wanted]
        node = builder.add(Subset(start, start + x.size), group.node) if len(group.fields) > 1 else group.node
        return Value(node, x.size, sequence=True, ids=x.ids)

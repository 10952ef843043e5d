"""The number that training lowers: the outputs' losses plus the nodes' penalties."""

import math
from collections.abc import Mapping

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Context, Variables
from functional.core.signals import Signal, expand_mask, fill_padding
from functional.graph import Graph
from functional.graph.execution import params_of
from functional.graph.ports import Output


def loss_nodes(graph: Graph) -> tuple[str, ...]:
    """The nodes whose signals the losses read."""
    names = tuple(name for port in graph.outputs if port.loss is not None for name in (port.name, *port.extras))
    if not names:
        raise ValueError("no output of this model has a loss, so it can predict but not be trained or scored")
    return names


def data_loss(graph: Graph, signals: Mapping[str, Signal], labels: Mapping[str, Signal]) -> Array:
    """The weighted sum of the outputs' reduced losses, a scalar."""
    parts = [output_loss(port, signals, labels) for port in graph.outputs if port.loss is not None]
    return jnp.asarray(sum(losses.sum() / count for losses, count in parts))


def output_loss(port: Output, signals: Mapping[str, Signal], labels: Mapping[str, Signal]) -> tuple[Array, Array | int]:
    """One output's weighted loss per example, ``[batch]``, and the count that its reduction divides their sum by."""
    assert port.loss is not None
    z = signals[port.name].value
    target = targets(port, signals[port.name], labels.get(port.name))
    losses = port.weight * port.loss(z, target, port.activation, *(signals[name] for name in port.extras))
    if port.reduction != "positions":
        return losses, len(losses) if port.reduction == "examples" else 1
    if target.mask is None:
        return losses, math.prod(z.shape[:-1])
    count = jnp.broadcast_to(expand_mask(target.mask, z.ndim).max(-1), z.shape[:-1]).sum().astype(losses.dtype)
    return losses, jnp.where(count == 0, 1, count)


def targets(port: Output, output: Signal, labels: Signal | None) -> Signal:
    """The labels as a loss reads them: dense, zero in the padding, and with the mask that applies."""
    value, mask = labels or Signal(jnp.zeros_like(output.value))
    if mask is None and port.inherit_mask:
        mask = output.mask
    if jnp.issubdtype(value.dtype, jnp.integer):
        classes = output.value.shape[-1]
        valid = ((value >= 0) & (value < classes))[..., None]
        # A traced label cannot be checked on the host, and must not pass for "no class".
        value = jnp.where(valid, jax.nn.one_hot(value, classes, dtype=output.value.dtype), jnp.nan)
    if mask is not None and mask.ndim == value.ndim and mask.shape[-1] > 1:
        return Signal(value, mask)  # some losses read a row's other labels even where single outputs are masked
    return Signal(fill_padding(value, mask), mask)


def total_penalty(graph: Graph, params: Variables, context: Context) -> Array | float:
    """The sum of the penalties of every node that is not frozen."""
    nodes = (node for node in graph.nodes if not node.frozen)
    return sum((penalty(params_of(node, params), context) for node in nodes for penalty in node.penalties), 0.0)

"""The number that training lowers: the outputs' losses plus the nodes' penalties."""

import math
from collections.abc import Mapping

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Context, Variables
from functional.core.signals import Signal, expand_mask, fill_padding
from functional.data.batch import CLASS_WEIGHTS, EXAMPLE_WEIGHTS, Feed
from functional.data.holes import join_masks
from functional.graph import Graph
from functional.graph.execution import params_of
from functional.graph.ports import Output
from functional.losses import LossFunction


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
    weights, counted = labels[EXAMPLE_WEIGHTS].value[:, 0] if EXAMPLE_WEIGHTS in labels else None, target
    if CLASS_WEIGHTS in labels and port.takes_labels and port.classifies:
        by_class = _class_weights(port, target.value, labels[CLASS_WEIGHTS].value)
        if by_class.ndim == 1:
            weights = by_class if weights is None else weights * by_class
        else:
            counted = Signal(target.value, join_masks(by_class, target.mask))
    losses = port.weight * port.loss(z, counted, port.activation, *(signals[name] for name in port.extras))
    if weights is not None and losses.shape != weights.shape:
        raise ValueError(f"output {port.name!r} does not give one loss for each example, so it cannot take weights")
    if not losses.ndim:  # a function has taken the mean
        return losses, 1
    losses = losses if weights is None else losses * weights
    if port.reduction != "positions":
        return losses, len(losses) if port.reduction == "examples" else 1
    if target.mask is None:
        return losses, math.prod(z.shape[:-1])
    count = jnp.broadcast_to(expand_mask(target.mask, z.ndim).max(-1), z.shape[:-1]).sum().astype(losses.dtype)
    return losses, jnp.where(count == 0, 1, count)


def sum_and_count(port: Output, signals: dict[str, Signal], feed: Feed) -> tuple[Array, Array | int]:
    """A batch's part in an output's loss over all the data. A count of 0 throughout leaves the plain sum."""
    losses, count = output_loss(port, signals, feed.labels)
    total = losses.sum(dtype=jnp.promote_types(losses.dtype, "float32"))
    if not (signals[port.name].value.ndim and losses.ndim):  # the graph or a function has already reduced it
        return total * feed.size, feed.size
    if port.reduction == "sum":
        return total, 0
    mask = targets(port, signals[port.name], feed.labels.get(port.name)).mask
    return total, count if port.reduction == "examples" or mask is None else count * mask.any()


def targets(port: Output, output: Signal, labels: Signal | None) -> Signal:
    """The labels as a loss reads them: dense, zero in the padding, and with the mask that applies."""
    value, mask = labels or Signal(jnp.zeros_like(output.value))
    if mask is None and port.inherit_mask:
        mask = output.mask
    elif port.inherit_mask and output.mask is not None and not (port.loss and port.loss.label_mask_decides):
        mask = join_masks(output.mask != 0, mask)
    if jnp.issubdtype(value.dtype, jnp.integer):
        classes = output.value.shape[-1]
        valid = ((value >= 0) & (value < classes))[..., None]
        # A traced label cannot be checked on the host, and must not pass for "no class".
        value = jnp.where(valid, jax.nn.one_hot(value, classes, dtype=output.value.dtype), jnp.nan)
    if mask is not None and mask.ndim == value.ndim and mask.shape[-1] > 1:
        return Signal(value, mask)  # some losses read a row's other labels even where single outputs are masked
    return Signal(fill_padding(value, mask), mask)


def class_shares(port: Output, labels: Array) -> tuple[Array, ...]:
    """Dense ``labels`` in the order of a row of class weights: for yes-or-no outputs the noes, and then the yeses."""
    return (1 - labels, labels) if port.yes_or_no else (labels,)


def _class_weights(port: Output, labels: Array, rows: Array) -> Array:
    """The weight of each position, or for several yes-or-no outputs of each label, from ``rows [batch, classes]``."""
    assert port.loss is not None
    shares = class_shares(port, labels)
    rows = rows.reshape(len(rows), len(shares), *[1] * (labels.ndim - 2), -1)
    parts = jnp.asarray(sum(share * rows[:, index] for index, share in enumerate(shares)))
    several = port.yes_or_no and labels.shape[-1] > 1
    if (several or labels.ndim > 2) and not (port.loss.by_position or isinstance(port.loss, LossFunction)):
        raise ValueError(f"the loss of output {port.name!r} scores whole examples, so it cannot take class weights")
    return parts if several else parts.sum(-1)


def total_penalty(graph: Graph, params: Variables, context: Context) -> Array | float:
    """The sum of the penalties of every node that is not frozen."""
    nodes = (node for node in graph.nodes if not node.frozen)
    return sum((penalty(params_of(node, params), context) for node in nodes for penalty in node.penalties), 0.0)

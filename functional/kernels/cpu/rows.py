"""Dense layers and losses on a sequence, with batch and time as one axis of rows.

A matrix product gives rows in any case, and XLA does not vectorise a broadcast that it has fused with a reshape.
With no reshape between the product and the loss, the passes over a wide output are several times as fast.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import jax
from jax import Array

from functional.activations import Activation, Softmax
from functional.core.layer import Carry, Context, Forward, Inputs, Params
from functional.core.signals import Signal, masked
from functional.graph import Graph
from functional.kernels.cpu.indexing import has_fixed_shape
from functional.kernels.cpu.native.cross_entropy import SoftmaxLoss
from functional.kernels.cpu.native.dense import affine
from functional.kernels.cpu.native.kernel import takes
from functional.layers.dense import Dense
from functional.losses import CrossEntropy

Signals = Mapping[str, Signal]
Scored = tuple[Graph, Signals, Signals]
_FEWEST_CLASSES = 128  # for the native loss


@dataclass(frozen=True)
class TunedDense(Dense):
    """The tuned twin of `Dense`."""

    def apply(self, params: Params, x: Array) -> Array:
        y = affine(params, x, self.activation, use_bias=self.use_bias)
        return super().apply(params, x) if y is None else y

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (x,) = inputs
        if not _has_rows(x) or not _reads_one_row(self.activation):
            return super().forward(params, statistics, carry, inputs, context)
        y = super().forward(params, statistics, carry, (_rows(x),), context)[0].value
        return Signal(y.reshape(*x.value.shape[:2], -1), x.mask), statistics, carry


@dataclass(frozen=True)
class TunedCrossEntropy(CrossEntropy):
    """The tuned twin of `CrossEntropy`."""

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        by_rows = z.ndim == 2 and labels.value.shape == z.shape and (labels.mask is None or labels.mask.ndim == 1)
        if activation != Softmax() or not (by_rows and takes(z, labels.value) and z.shape[1] >= _FEWEST_CLASSES):
            return super().__call__(z, labels, activation, *extras)
        return masked(SoftmaxLoss()(z, labels.value), labels.mask)


def losses_by_row(graph: Graph, signals: Signals, labels: Signals) -> Scored:
    """Arguments for ``data_loss`` that give the same loss."""
    ports, signals, labels = [], dict(signals), dict(labels)
    extras = {name for port in graph.outputs for name in port.extras}
    for port in graph.outputs:
        name = port.name
        if port.loss is not None and port.loss.by_position and not port.extras and name in labels.keys() - extras:
            z, y = signals[name], labels[name]
            if (
                _has_rows(z)
                and _reads_one_row(port.activation)
                and all(array.shape[:2] == z.value.shape[:2] for array in jax.tree.leaves(y))
            ):
                signals[name], labels[name] = _rows(z), _rows(y)
                if port.reduction == "examples":
                    port = replace(port, reduction="sum", weight=port.weight / len(z.value))
        ports.append(replace(port, loss=TunedCrossEntropy()) if port.loss == CrossEntropy() else port)
    return replace(graph, outputs=tuple(ports)), signals, labels


def _reads_one_row(activation: Activation) -> bool:
    return activation.monotone or type(activation).__module__ == Activation.__module__


def _has_rows(x: Signal) -> bool:
    fits = x.mask is None or x.mask.shape[:2] == x.value.shape[:2]
    return x.value.ndim == 3 and has_fixed_shape(x.value) and fits


def _rows(x: Signal) -> Signal:
    rows: Signal = jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), x)
    return rows

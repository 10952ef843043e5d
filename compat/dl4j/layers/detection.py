"""YOLO's second version: an output layer that predicts boxes on a grid."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import LAYERS, NoParamLayer
from compat.dl4j.layers.graph_draft import Edge, Wiring
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.losses import ILossFunction, LossL2
from compat.dl4j.schema.enums import CNN2DFormat
from compat.dl4j.schema.json_arrays import array_to_json
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Output, Signal, layers
from functional.activations import Activation, Identity, Softmax
from functional.losses import Loss


@dataclass(frozen=True)
class YoloBoxes(Activation):
    """Turns each box's channels into centre, size, confidence and class probabilities, given a prior size per box."""

    priors: tuple[tuple[float, ...], ...]

    def split(self, z: Array) -> tuple[Array, Array, Array, Array]:
        """Centre, size, confidence and the classes' pre-activations, each ``[..., boxes, n]``."""
        if z.shape[-1] % len(self.priors) or z.shape[-1] // len(self.priors) < 6:
            raise ValueError(f"{len(self.priors)} boxes need that many times (5 + classes) channels, not {z.shape[-1]}")
        centre, size, confidence, classes = jnp.split(z.reshape(*z.shape[:-1], len(self.priors), -1), (2, 4, 5), -1)
        return (
            jax.nn.sigmoid(centre),
            jnp.exp(size) * jnp.array(self.priors, z.dtype),
            jax.nn.sigmoid(confidence),
            classes,
        )

    def __call__(self, x: Array) -> Array:
        *box, classes = self.split(x)
        return jnp.concatenate([*box, jax.nn.softmax(classes)], -1).reshape(x.shape)


@dataclass(frozen=True)
class YoloLoss(Loss):
    """Labels are each cell's box corners, in cells, and its one-hot class. The best-fitting box is responsible."""

    boxes: YoloBoxes
    position_loss: Loss
    class_loss: Loss
    position_weight: float
    empty_weight: float

    def label_width(self, outputs: int) -> int:
        return outputs // len(self.boxes.priors) - 1

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        centre, size, confidence, classes = self.boxes.split(z)
        low, high, true_classes = jnp.split(labels.value[..., None, :], (2, 4), -1)
        cells = jnp.stack(jnp.meshgrid(jnp.arange(z.shape[2]), jnp.arange(z.shape[1])), -1)[:, :, None].astype(z.dtype)
        sides = jnp.minimum(cells + centre + size / 2, high) - jnp.maximum(cells + centre - size / 2, low)
        present = true_classes.sum(-1) > 0
        shared = jnp.where(present, jax.nn.relu(sides).prod(-1), 0)
        overlap = shared / (size.prod(-1) + (high - low).prod(-1) - shared)
        responsible = jax.nn.one_hot(overlap.argmax(-1), overlap.shape[-1], dtype=z.dtype) * present

        def part(loss: Loss, predicted: Array, actual: Array, function: Activation = Identity()) -> Array:
            return loss(predicted, Signal(jnp.broadcast_to(actual, predicted.shape), responsible), function)

        place = part(self.position_loss, centre, (low + high) / 2 % 1)
        extent = part(self.position_loss, jnp.sqrt(size), jnp.sqrt(high - low))
        doubt = responsible * (confidence[..., 0] - overlap) ** 2
        false_alarms = (1 - responsible) * confidence[..., 0] ** 2
        return (
            self.position_weight * (place + extent)
            + (doubt + self.empty_weight * false_alarms).sum((1, 2, 3))
            + part(self.class_loss, classes, true_classes, Softmax())
        )


class Yolo2OutputLayer(NoParamLayer, package=f"{LAYERS}.objdetect"):
    lambdaCoord: float = 5.0
    lambdaNoObj: float = option(0.5, "lambbaNoObj")  # the builders' spelling for years
    lossPositionScale: ILossFunction = LossL2()
    lossClassPredictions: ILossFunction = LossL2()
    boundingBoxes: tuple[tuple[float, ...], ...] = option((), "boundingBoxPriors")
    format: CNN2DFormat = CNN2DFormat.NCHW

    rank, layout_field, kept_settings = 4, "format", ()

    def settle(self, release: Release, **flags: Any) -> None:
        super().settle(release, **flags)
        self.lossPositionScale.settle(release)
        self.lossClassPredictions.settle(release)

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {"boundingBoxes": array_to_json(self.boundingBoxes)}

    def output_type(self, given: InputType, release: Release) -> InputType:
        return given

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.Activate(Identity())

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        if {len(prior) for prior in self.boundingBoxes} != {2}:
            raise ConversionError("boundingBoxPriors must be given, as [boxes, 2]")
        z, boxes = super().lower(wiring, name, x), YoloBoxes(self.boundingBoxes)
        losses = self.lossPositionScale.lower(), self.lossClassPredictions.lower()
        loss = YoloLoss(boxes, *losses, self.lambdaCoord, self.lambdaNoObj)
        wiring.outputs[name] = Output(name, boxes, loss, channels_first=z.channels_first, inherit_mask=False)
        return z

"""DL4J's defects in training, which the converter corrects.

Where a defect has a simple form it is put back here, which shows that it is the only difference. Otherwise the
stages that it spoils are left out.
"""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np

from compat.dl4j.layers.capsules import CapsuleLengths, IntoCapsules, Routing
from compat.dl4j.layers.samediff import Attention, LocallyConnected
from compat.dl4j.layers.wrappers import MaskedByValue
from compat.dl4j.parts.outer_layers import Wrapper
from functional import Signal, activations, layers
from functional.core.gradients import with_gradient_of
from functional.graph.walking import layers_within

TRAINING = ("gradient", "trained.zip", "resumed_parameters")

LEFT_OUT = {
    "M2.1/channelsLastMerge": (("score", "scores"), "CnnLossLayer scores channels-last images as channels-first"),
    "M2.1/rearrangements": (("score",), "PReLU in inference overwrites an input that another layer reads"),
    "M2.1/frozenLayers": (TRAINING[1:], "penalties move the weights of a FrozenLayerWithBackprop"),
    "M2.1/penalisedArrays": (TRAINING[1:], "a separable convolution's bias is updated as if it were stored last"),
    "M2.1/oneClass": (("resumed_parameters",), "restoring sets r back to initialRValue"),
    "M2.1/paddedCapsules": (("score", "scores"), "a SameDiff layer's penalty is trained by but left out of the score"),
    "M2.1/rampSchedule": (TRAINING[1:], "a RampSchedule is saved without its settings"),
    "beta7/sequenceBatchNorm": (("output_0", "score", *TRAINING), "oneDNN interleaves gamma and beta for these rows"),
    "0.9.1/inversePolicy": (("resumed_parameters",), "DL4J resumes with NaN"),
    "0.9.1/schedulePolicy": (("resumed_parameters",), "restoring forgets the rate that the schedule had reached"),
} | {
    f"M2.1/{name}": (("scores",), "a LossLayer in a graph is scored after the backward pass overwrote its input")
    for name in ("smoothActivations", "clippedActivations", "reluOptions", "geluAndMish")
}


def left_out(case):
    return LEFT_OUT.get(str(case), ((), ""))[0]


@dataclass(frozen=True)
class ScaledGradient(Wrapper):
    factor: float

    def forward(self, *arguments):
        y, statistics, carry = super().forward(*arguments)
        return Signal(with_gradient_of(y.value, self.factor * y.value), y.mask), statistics, carry


@dataclass(frozen=True)
class ELUWithoutAlphaInSlope(activations.ELU):
    def __call__(self, x):
        return with_gradient_of(super().__call__(x), jax.nn.elu(x))


@dataclass(frozen=True)
class ResponseNormWithOwnScale(layers.LocalResponseNorm):
    def apply(self, params, x):
        channels = np.arange(x.shape[-1])
        near = (np.abs(channels[:, None] - channels) <= self.radius).astype(x.dtype)

        def backward(x, g):
            scale = self.k + self.alpha * (x * x) @ near
            neighbours = (g * x * scale**-self.beta) @ near
            return (g * scale**-self.beta - 2 * self.alpha * self.beta * x * neighbours / scale,)

        normalise = jax.custom_vjp(lambda x: layers.LocalResponseNorm.apply(self, params, x))
        normalise.defvjp(lambda x: (normalise(x), x), backward)
        return normalise(jnp.asarray(x))


def is_samediff(layer):
    is_primary = any(isinstance(each, IntoCapsules) for each in getattr(layer, "after", ()))
    return is_primary or isinstance(layer, LocallyConnected | Attention | Routing | CapsuleLengths)


def with_defects(case, model):
    """``model``, trained as wrongly as DL4J trained ``case``."""

    def spoil(node):
        layer = node.layer
        if is_samediff(layer) and case.release == "M2.1":
            layer = ScaledGradient(layer, 2)
        elif isinstance(layer, layers.BatchNorm) and not layer.affine:
            layer = ScaledGradient(layer, layer.initial_scale)
        elif isinstance(layer, layers.LocalResponseNorm):
            layer = ResponseNormWithOwnScale(layer.radius, layer.k, layer.alpha, layer.beta)
        return replace(node, layer=layer)

    outputs = [
        replace(port, activation=ELUWithoutAlphaInSlope(port.activation.alpha))
        if isinstance(port.activation, activations.ELU)
        else port
        for port in model.graph.outputs
    ]
    return model.replace(graph=replace(model.graph, nodes=tuple(map(spoil, model.graph.nodes)), outputs=tuple(outputs)))


def emptied_examples(case, model):
    """Which examples a MaskZeroLayer masks wholly before a LastTimeStep.

    DL4J finds the step -1 for them. Later releases refuse that, and beta2 and beta3 read outside the example.
    """
    emptied = np.zeros(len(case["output_0"]), bool)
    for node in model.graph.nodes if case.release in ("beta2", "beta3") else ():
        parts = list(layers_within(node))
        values = [part.value for part in parts if isinstance(part, MaskedByValue)]
        if values and node.inputs[0] in model.graph and any(isinstance(part, layers.LastStep) for part in parts):
            x = model.predict(case.arrays("input"), mask=case.masks("input"), outputs=node.inputs[0])
            emptied |= np.all(x == values[-1], (1, 2))
    return emptied

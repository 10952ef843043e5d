"""The one-class network of Chalapathy, Menon and Chawla, 2018, which learns a score that is low for anomalies."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import FeedForwardLayer
from compat.dl4j.layers.graph_draft import Edge, Wiring
from compat.dl4j.parts.slots import Slot, row
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Key, Output, Params, Share, Signal, Spec
from functional.activations import Activation
from functional.initializers import Initializer
from functional.losses import Loss


@dataclass(frozen=True)
class OneClassScore(functional.Layer):
    """``activation(x @ v) @ w``: ``[batch, n] -> [batch]``. It also stores the threshold ``r``."""

    hidden: int
    activation: Activation
    v_init: Initializer
    w_init: Initializer
    threshold: float

    def init(self, key: Key, x: Spec) -> Params:
        first, second = jax.random.split(key)
        v, w = self.v_init(first, (x.features, self.hidden)), self.w_init(second, (1, self.hidden))[0]
        return {"w": w, "v": v, "r": jnp.full(1, self.threshold)}

    def apply(self, params: Params, x: Array) -> Array:
        return self.activation(x @ params["v"]) @ params["w"]


@dataclass(frozen=True)
class OneClassTerms(functional.Layer):
    """Each example's share of ``|w|² / 2 + |v|² / 2 + mean(relu(r - score)) / nu - r``. It shares those arrays."""

    shape: tuple[int, int]
    nu: float

    def init(self, key: Key, scores: Spec) -> Params:
        return {"w": jnp.zeros(self.shape[1]), "v": jnp.zeros(self.shape), "r": jnp.zeros(1)}

    def apply(self, params: Params, scores: Array) -> Array:
        penalty = ((params["w"] ** 2).sum() + (params["v"] ** 2).sum()) / 2
        return (penalty + jax.nn.relu(params["r"] - scores) / self.nu - params["r"]) / len(scores)


@dataclass(frozen=True)
class OneClassLoss(Loss):
    """Passes on what `OneClassTerms` computed."""

    needs_labels = False

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        return extras[0].value


class OCNNOutputLayer(FeedForwardLayer, package="org.deeplearning4j.nn.conf.ocnn"):
    """It needs no labels. About the share ``nu`` of the training examples come to score below ``r``."""

    nOut = 1
    hiddenSize: int = option(0, "hiddenLayerSize")
    nu: float = 0.04
    windowSize: int = 10_000
    initialRValue: float = 0.1
    configureR: bool = True
    lastEpochSinceRUpdated: int = 0
    ignored = ("lossfn", "hasbias")

    def on_nOut(self, size: int) -> None:
        raise ConversionError("an OCNNOutputLayer has one output")

    def defaults(self, release: Release) -> dict[str, Any]:
        return {"activationFn": "identity"}

    def validate(self) -> None:
        super().validate()
        if self.hiddenSize <= 0 or not 0 < self.nu <= 1:
            raise ConversionError("it needs a hiddenLayerSize, and a nu above 0 and at most 1")

    def defects(self, release: Release) -> list[str]:
        return [
            "sends the layers before this one a gradient that ignores its weights, and resets r in each epoch to a "
            "quantile of stale scores"
        ]

    def emits(self, x: Edge) -> tuple[int | None, bool]:
        return 1, False

    def slots(self, release: Release) -> tuple[Slot, ...]:
        hidden = Slot("v", "v", (self.nIn, self.hiddenSize), "other", order="F")
        return row("w", "w", self.hiddenSize, "other"), hidden, row("r", "r", 1, "other")

    def operation(self, wiring: Wiring) -> functional.Layer:
        v_init, w_init = (wiring.initializer(self.weightInitFn, inward, self.hiddenSize) for inward in (self.nIn, 1))
        return OneClassScore(self.hiddenSize, self.activation(), v_init, w_init, self.initialRValue)

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        scores = super().lower(wiring, name, x)
        if not wiring.sketch:
            shares = tuple(Share(key, name, key) for key in "wvr")
            terms = wiring.add(
                f"{name}/terms", OneClassTerms((self.nIn, self.hiddenSize), self.nu), scores, shares=shares
            )
            reduction: Any = "examples" if wiring.mini_batch else "sum"
            wiring.outputs[name] = Output(name, loss=OneClassLoss(), reduction=reduction, extras=(terms.name,))
        return scores

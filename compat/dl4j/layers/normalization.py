"""Batch normalisation and local response normalisation. Neither applies its activation."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

import functional
from compat.dl4j.layers.base import FeedForwardLayer, NoParamLayer
from compat.dl4j.layers.graph_draft import Form, Wiring
from compat.dl4j.layers.preprocessors import InputPreProcessor, preprocessor_between
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.outer_layers import Composed
from compat.dl4j.parts.regularization import LayerConstraint
from compat.dl4j.parts.slots import Slot, row
from compat.dl4j.schema.enums import CNN2DFormat
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Params, layers


@dataclass(frozen=True)
class LogStdBatchNorm(layers.BatchNorm):
    """Keeps the decimal logarithm of the deviation in place of the variance."""

    keeps_examples_apart = True

    def store(self, mean: Array, var: Array) -> Params:
        return {"mean": mean, "log10stdev": jnp.log10(var) / 2}

    def recall(self, statistics: Params) -> tuple[Array, Array]:
        return statistics["mean"], 10 ** (2 * statistics["log10stdev"])


class BatchNormalization(FeedForwardLayer, wrapper="batchNormalization"):
    decay: float = 0.9
    eps: float = 1e-5
    minibatch: bool = option(True, "isMinibatch")
    gamma: float = 1.0
    beta: float = 0.0
    lockGammaBeta: bool = False
    useLogStd: bool | None = option(None, missing=False)
    cnn2DFormat: CNN2DFormat = option(CNN2DFormat.NCHW, "dataFormat")
    constrainGamma: list[LayerConstraint] | None = option(written=False)
    constrainBeta: list[LayerConstraint] | None = option(written=False)
    builder_signatures = ("lockGammaBeta", "decay minibatch", "gamma beta", "gamma beta lockGammaBeta")
    ignored = ("usebatchmean", "n")

    rank, layout_field = None, "cnn2DFormat"

    def defaults(self, release: Release) -> dict[str, Any]:
        return {"useLogStd": release.batch_norm_logs_std}

    def constraint_targets(self) -> dict[str, tuple[str, ...]]:
        return super().constraint_targets() | {"constrainGamma": ("gamma",), "constrainBeta": ("beta",)}

    @property
    def in_features(self) -> int | None:
        return self.nOut or self.nIn or None

    def accepts(self) -> Form | None:
        return None if self.channels_first else Form(4, False)

    def preprocessor_for(self, given: InputType) -> InputPreProcessor | None:
        return preprocessor_between(given, Form(4))

    def fit_input(self, given: InputType, override: bool) -> None:
        if given.kind == "CNN":
            self.cnn2DFormat = CNN2DFormat.NCHW if given.channels_first else CNN2DFormat.NHWC
        if self.nIn <= 0 or override:
            self.nIn = self.nOut = given.features

    def output_type(self, given: InputType, release: Release) -> InputType:
        return given

    def validate(self) -> None:
        self.nIn = self.nOut = self.in_features or 0
        super().validate()

    def slots(self, release: Release) -> tuple[Slot, ...]:
        n, spread = self.in_features or 0, "log10stdev" if self.useLogStd else "var"
        affine = () if self.lockGammaBeta else (row("gamma", "scale", n, "other"), row("beta", "offset", n, "other"))
        if not release.stores_statistics:
            return affine
        offset = self.eps if release.variance_includes_eps else 0.0
        return *affine, row("mean", "mean", n, "statistic"), row(spread, spread, n, "statistic", offset)

    def drops_input(self, release: Release) -> bool:
        return False

    def defects(self, release: Release) -> list[str]:
        is_skipped = self.lockGammaBeta and self.gamma != 1 and self.beta == 0
        return ["applies a locked gamma to the gradient but not to the output"] if is_skipped else []

    def noisy_operation(self, wiring: Wiring) -> functional.Layer:
        layer = (LogStdBatchNorm if self.useLogStd else layers.BatchNorm)(
            self.decay if self.minibatch or wiring.release.statistics_in_gradient else 0.0,
            self.eps,
            affine=not self.lockGammaBeta,
            initial_scale=self.gamma,
            initial_offset=self.beta,
            count_padding=True,
        )
        if self.lockGammaBeta and self.gamma != 1 and self.beta != 0:  # DL4J skips both unless both would act
            return Composed(layer, after=(layers.Rescale(self.gamma, self.beta),))
        return layer


class LocalResponseNormalization(NoParamLayer, wrapper="localResponseNormalization"):
    k: float = 2.0
    n: float = 5.0
    alpha: float = 1e-4
    beta: float = 0.75
    dataFormat: CNN2DFormat = CNN2DFormat.NCHW
    builder_signatures = ("k n alpha beta", "k alpha beta")

    rank, layout_field = 4, "dataFormat"

    def defects(self, release: Release) -> list[str]:
        return ["divides the neighbours' share of this gradient by the wrong channel's scale"]

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.LocalResponseNorm(int(self.n) // 2, self.k, self.alpha, self.beta)

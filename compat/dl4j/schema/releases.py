"""Everything that differs between DL4J's releases, in one table."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

from compat.common.errors import ConversionError


@dataclass(frozen=True)
class Release:
    """How one release behaves. The defaults are those of the newest."""

    name: str = "1.0.0-M2.1"
    dialect: str = "lists"
    """Releases with one dialect write JSON of one form."""

    # Training
    pipeline: Literal["new", "beta3", "old"] = "new"
    """new: penalties pass through the updater. beta3: they follow it. old: it also sees the summed gradient."""
    recomputes_truncated_state: bool = True
    drops_short_window: bool = False
    fit_pretrains: bool = False
    statistics_in_gradient: bool = True
    sums_score_without_minibatch: bool = True
    divides_penalty: bool = False
    normalises_pretraining: bool = True
    normalises_bidirectional: bool = True
    counts_iterations: bool = True
    forgets_bias_rate: bool = False
    """``biasLearningRate`` reaches the updater only through a rate policy or with Nesterovs."""
    learns_from_window_start: bool = True
    doubles_samediff_gradients: bool = True
    pooling_drops_input: bool = False
    lstm_drops_input: bool = True
    honours_epsilon: bool = True
    """Whether Adam and RmsProp do."""
    adagrad_starts_at_epsilon: bool = False
    vectors_are_rows: bool = False
    """Whether a bias is ``[1, n]`` or ``[n]``, which decides what a constraint's dimension 0 means."""
    first_formulas: bool = False
    """0.5.0's own losses and updaters."""
    misderives_binary_loss: bool = False
    adagrad_root: tuple[float, float] | None = None
    rmsprop_root: tuple[float, float] | None = None
    """What the squares start at and what is added to them, where epsilon stands under the root."""

    # Forward pass
    max_pool_counts_padding: bool = False
    lstm_reads_masks: bool = True
    last_step_imposes_mask: bool = True
    pooling_mixes_examples: bool = False
    loses_leaky_slope: bool = False
    """Some layers take leaky ReLU's slope from ``leakyreluAlpha``, which the builder always leaves at 0."""
    simple_rnn_resets_on_padding: bool = True
    locally_connected_transposes: bool = True
    checks_image_size: bool = True

    # Stored parameters
    stores_by_rows: bool = False
    """The first releases left the order to ND4J's back end, which files do not name. This is that of nd4j-x86."""
    convolution_by_columns: bool = False
    bidirectional_biases_last: bool = False
    conv1d_kernel_first: bool = True
    depthwise_multiplier_first: bool = False
    variance_includes_eps: bool = False
    stores_statistics: bool = True
    stores_visible_bias: bool = True
    merges_updater_blocks: bool = True
    frozen_layers_have_state: bool = False

    # Normalisers
    only_shifts_constant_columns: bool = True
    """Otherwise a standardised column that never varied is divided by 1e-5."""
    vgg16_means_are_blue_first: bool = True

    # Builders
    flat_hyperparameters: bool = False
    """The rate and momentum are set on the layer, not on the updater, and penalties need ``regularization(true)``."""
    dist_selects_itself: bool = True
    repeats_1d_sizes: bool = True
    """A 1-D convolution's kernel and stride are stored twice, and so count twice in its initial weights' scale."""
    overrides_n_in: bool = True
    merges_penalties: bool = True
    iterations: int = 1
    pretrains_by_default: bool = False
    outputs_default_to_softmax: bool = True
    embedding_is_linear: bool = True
    embedding_has_bias: bool = False
    mean_pool_counts_padding: bool = False
    batch_norm_logs_std: bool = True
    clips_softmax: bool = True
    clips_sigmoid: bool = True
    truncates_variance_scaling: bool = True
    first_initialisers: bool = False

    def precedes(self, other: str) -> bool:
        """Whether it is older than the release named ``other``."""
        order = list(_DIFFERENCES)
        return order.index(self.name.partition("-legacy")[0]) > order.index(other.partition("-legacy")[0])


# Newest first. Each row says how a release differs from the one above it.
_DIFFERENCES: dict[str, dict[str, Any]] = {
    "1.0.0-M2.1": {},
    "1.0.0-M2": {"vectors_are_rows": True},
    "1.0.0-M1.1": {
        "only_shifts_constant_columns": False,
        "doubles_samediff_gradients": False,
        "repeats_1d_sizes": False,
    },
    "1.0.0-M1": {},
    "1.0.0-beta7": {
        "conv1d_kernel_first": False,
        "locally_connected_transposes": False,
        "overrides_n_in": False,
        "merges_penalties": False,
    },
    "1.0.0-beta6": {"simple_rnn_resets_on_padding": False, "embedding_is_linear": False},
    "1.0.0-beta5": {"truncates_variance_scaling": False},
    "1.0.0-beta4": {"mean_pool_counts_padding": True},
    "1.0.0-beta3": {
        "dialect": "classes",
        "pipeline": "beta3",
        "normalises_pretraining": False,
        "pooling_drops_input": True,
        "dist_selects_itself": False,
        "batch_norm_logs_std": False,
        "last_step_imposes_mask": False,
        "pooling_mixes_examples": True,
    },
    "1.0.0-beta2": {
        "pipeline": "old",
        "divides_penalty": True,
        "vgg16_means_are_blue_first": False,
        "statistics_in_gradient": False,
        "outputs_default_to_softmax": False,
        "depthwise_multiplier_first": True,
    },
    "1.0.0-beta": {"variance_includes_eps": True, "frozen_layers_have_state": True, "normalises_bidirectional": False},
    "1.0.0-alpha": {
        "dialect": "wrappers",
        "recomputes_truncated_state": False,
        "fit_pretrains": True,
        "sums_score_without_minibatch": False,
    },
    "0.9.1": {
        "dialect": "both updaters",
        "forgets_bias_rate": True,
        "flat_hyperparameters": True,
        "embedding_has_bias": True,
        "lstm_drops_input": False,
        "clips_sigmoid": False,
        "max_pool_counts_padding": True,
        "checks_image_size": False,
    },
    "0.9.0": {"clips_softmax": False},
    "0.8.0": {
        "dialect": "flat",
        "forgets_bias_rate": False,
        "learns_from_window_start": False,
        "merges_updater_blocks": False,
        "adagrad_starts_at_epsilon": True,
    },
    "0.7.2": {
        "lstm_reads_masks": False,
        "lstm_drops_input": True,
        "normalises_pretraining": True,
        "honours_epsilon": False,
    },
    "0.7.1": {"dialect": "named activations", "loses_leaky_slope": True},
    "0.7.0": {"stores_visible_bias": False},
    "0.6.0": {
        "drops_short_window": True,
        "pretrains_by_default": True,
        "first_initialisers": True,
        "misderives_binary_loss": True,
    },
    "0.5.0": {
        "dialect": "named losses",
        "first_formulas": True,
        "stores_statistics": False,
        "iterations": 5,
        "sums_score_without_minibatch": True,
    },
    "0.4.0": {},
    "0.4-rc3.9": {
        "adagrad_root": (1e-8, 0.0),
        "rmsprop_root": (1e-8, 0.0),
        "counts_iterations": False,
        "bidirectional_biases_last": True,
    },
    "0.4-rc3.8": {
        "dialect": "damped",
        "convolution_by_columns": True,
        "loses_leaky_slope": False,
        "adagrad_root": (0.0, 1e-8),
        "rmsprop_root": (0.0, 1e-8),
    },
    "0.4-rc3.4": {"dialect": "shared rate", "stores_visible_bias": True, "rmsprop_root": (0.0, 1e-5)},
    "0.4-rc3.3": {"stores_by_rows": True},
}

RELEASES: dict[str, Release] = {}
for _name, _changes in _DIFFERENCES.items():
    RELEASES[_name] = replace(next(reversed(RELEASES.values()), Release()), name=_name, **_changes)

# beta3 with legacyBatchScaledL2: on the network it selects the old pipeline, and on an output layer only the old score.
_LEGACY = replace(RELEASES["1.0.0-beta3"], name="1.0.0-beta3-legacy-score", divides_penalty=True)
RELEASES |= {each.name: each for each in (_LEGACY, replace(_LEGACY, name="1.0.0-beta3-legacy", pipeline="old"))}

NEWEST = Release()

# The newest release that has each of these calls, oldest first.
_LAST_WITH_CALL = {
    "0.4-rc3.4": "batchSize",
    "0.4-rc3.8": "constrainGradientToUnitNorm schedules",
    "0.9.1": (
        "learningRate biasLearningRate iterations regularization useRegularization momentum momentumAfter rho rmsDecay "
        "epsilon adamMeanDecay adamVarDecay learningRateDecayPolicy learningRateSchedule useDropConnect "
        "activation(String) RBM"
    ),
    "1.0.0-alpha": "pretrain(true) backprop(false)",
    "1.0.0-beta3": "pretrain backprop legacyBatchScaledL2",
}


def release_named(version: str) -> Release:
    """The release ``version``: ``"0.9.1"``, ``"1.0.0-beta3"``, or just ``"beta3"``."""
    wanted = str(version).lower().removeprefix("1.0.0-")
    if early := re.fullmatch(r"0\.4(?:[-.]rc(\d)(?:\.(\d{1,2}))?(?:[-.].*)?)?", wanted):
        candidate = (int(early[1] or 4), int(early[2] or 0))
        wanted = next((f"0.4-rc3.{last}" for last in (3, 4, 8, 9) if candidate <= (3, last)), "0.4.0")
    for name, release in RELEASES.items():
        if name.lower().removeprefix("1.0.0-") == wanted:
            return release
    raise ConversionError(f"{version!r} is not a DL4J release; these are: {', '.join(RELEASES)}")


def release_of_calls(calls: Collection[str]) -> Release:
    """The newest release that has all of these builder calls."""
    for name, marks in _LAST_WITH_CALL.items():
        if any(mark in calls for mark in marks.split()):
            return RELEASES[name]
    return NEWEST


def release_of_keys(keys: Collection[str], wrapped: bool) -> Release:
    """The newest release whose JSON has these ``keys``, at any depth.

    ``wrapped`` layers have no ``@class``, and their keys are given a second time as ``layer.key``.
    """
    marks = (
        ("1.0.0-M2.1", any(key in keys for key in ("timeDistributedFormat", "rnnDataFormat", "cnn2dDataFormat"))),
        ("1.0.0-beta6", not wrapped and ("regularization" in keys or ("dataType" in keys and "l2" not in keys))),
        ("1.0.0-beta3", "legacyBatchScaledL2" in keys),
        ("1.0.0-beta2", not wrapped and "l2" in keys and "l1ByParam" not in keys),
        ("1.0.0-beta", not wrapped and "l2" in keys),
        ("1.0.0-M2.1", not wrapped),
        ("1.0.0-alpha", "iupdater" in keys and "numIterations" not in keys),
        ("0.9.1", "iupdater" in keys),
        ("0.8.0", "l1Bias" in keys),
        ("0.7.2", "activationFn" in keys),
        ("0.7.1", "lossFn" in keys and "customLossFunction" not in keys),
        ("0.6.0", "lossFn" in keys),
        ("0.4-rc3.4", "layer.lr" in keys),
        ("0.4-rc3.3", "lr" in keys),
        ("0.4-rc3.8", "useSchedules" in keys or "timeSeriesLength" in keys),
    )
    return RELEASES[next((name for name, present in marks if present), "0.5.0")]

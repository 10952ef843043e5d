"""`GradientCheckUtil`."""

from collections.abc import Callable, Collection
from typing import Any

from jax.random import PRNGKey

from compat.dl4j.networks.layers import NetworkLayer
from compat.dl4j.networks.networks import Network
from functional import Batch
from functional.differentiation import GradientCheck, check_gradients
from functional.training.pretraining import pretraining_model


class CheckConfig:
    """The arguments of `GradientCheckUtil.checkGradients`, set one chained call at a time."""

    def __init__(self) -> None:
        self.arguments: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Callable[[Any], "CheckConfig"]:
        def setter(value: object) -> "CheckConfig":
            self.arguments[{"inputs": "input", "print": "printResults"}.get(name, name)] = value
            return self

        if name.startswith("_"):
            raise AttributeError(name)
        return setter


class GradientCheckUtil:
    """Compares gradients with finite differences. The check runs in float64, whatever the network's data type.

    The updater plays no part, and dropout is held fixed, so neither has to be switched off.
    """

    MLNConfig = GraphConfig = CheckConfig

    class PrintMode:
        """Only failures are ever printed."""

        ALL, ZEROS, FAILURES_ONLY = True, True, False

    @staticmethod
    def checkGradients(
        net: Network | CheckConfig,
        epsilon: float = 1e-6,
        maxRelError: float = 1e-3,
        minAbsoluteError: float = 1e-8,
        printResults: bool = False,
        exitOnFirstError: bool = False,
        input: object = None,
        labels: object = None,
        inputMask: object = None,
        labelMask: object = None,
        subset: bool = False,
        maxPerParam: int = -1,
        excludeParams: Collection[str] | None = None,
        rngSeedResetEachIter: int | None = None,
    ) -> bool:
        """Whether every parameter passes; `functional.check_gradients` has the criterion. Failures are printed."""
        if isinstance(net, CheckConfig):
            return GradientCheckUtil.checkGradients(**net.arguments)
        pairs = zip(net._slots, net._layout.entries, strict=True)
        result = check_gradients(
            net.model if rngSeedResetEachIter is None else net.model.replace(key=PRNGKey(rngSeedResetEachIter)),
            net._named(Batch(input, labels, inputMask, labelMask)),
            epsilon=epsilon,
            max_relative_error=maxRelError,
            min_absolute_error=minAbsoluteError,
            per_array=maxPerParam if subset and maxPerParam > 0 else None,
            exclude={(e.node, name) for (key, slot), e in pairs if key in (excludeParams or ()) for name in slot.names},
        )
        return _verdict(result, printResults, exitOnFirstError)

    @staticmethod
    def checkGradientsPretrainLayer(
        layer: NetworkLayer,
        epsilon: float,
        maxRelError: float,
        minAbsoluteError: float,
        printResults: bool,
        exitOnFirstError: bool,
        input: object,
        rngSeed: int = 0,
    ) -> bool:
        """The same for the pretraining loss of a variational autoencoder, given its own input."""
        single = layer.alone()
        model = pretraining_model(single.model, single.getLayerNames()[0]).replace(key=PRNGKey(rngSeed))
        tolerances: dict[str, Any] = {"max_relative_error": maxRelError, "min_absolute_error": minAbsoluteError}
        result = check_gradients(model, Batch(input), epsilon=epsilon, **tolerances)
        return _verdict(result, printResults, exitOnFirstError)


def _verdict(result: GradientCheck, always_print: bool, stop_at_failure: bool) -> bool:
    if stop_at_failure and not result:
        result = GradientCheck(*(column[: result.failed.argmax() + 1] for column in vars(result).values()))
    if always_print or not result:
        print(result)
    return bool(result)

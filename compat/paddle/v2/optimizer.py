"""``paddle.v2.optimizer``: each takes its method's own options, and the keywords of a v1 config's ``settings``."""

import inspect
from typing import Any, ClassVar

from compat.paddle.config import settings
from compat.paddle.config.settings import L2Regularization, ModelAverage, Settings

__all__ = [
    "AdaDelta", "AdaGrad", "Adam", "Adamax", "DecayedAdaGrad", "L2Regularization", "ModelAverage", "Momentum",
    "Optimizer", "RMSProp",
]  # fmt: skip


class Optimizer:
    """A learning method with its rate, schedule, regularisation, clipping and averaging."""

    method: ClassVar[type[Any]]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        own = {name: options.pop(name) for name in inspect.signature(self.method).parameters if name in options}
        self.settings = Settings(learning_method=self.method(*arguments, **own), **options)


class Momentum(Optimizer):
    """``Momentum(momentum=0)``."""

    method = settings.MomentumOptimizer


class Adam(Optimizer):
    """``Adam(beta1=0.9, beta2=0.999, epsilon=1e-8)``. It ignores L2."""

    method = settings.AdamOptimizer


class Adamax(Optimizer):
    """``Adamax(beta1=0.9, beta2=0.999)``. It ignores L2 and the schedule."""

    method = settings.AdamaxOptimizer


class AdaGrad(Optimizer):
    """``AdaGrad()``. It ignores the schedule."""

    method = settings.AdaGradOptimizer


class DecayedAdaGrad(Optimizer):
    """``DecayedAdaGrad(rho=0.95, epsilon=1e-6)``."""

    method = settings.DecayedAdaGradOptimizer


class AdaDelta(Optimizer):
    """``AdaDelta(rho=0.95, epsilon=1e-6)``."""

    method = settings.AdaDeltaOptimizer


class RMSProp(Optimizer):
    """``RMSProp(rho=0.95, epsilon=1e-6)``, the centred kind."""

    method = settings.RMSPropOptimizer

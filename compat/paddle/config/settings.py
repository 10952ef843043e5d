"""How a config says that it is to be trained, and on what."""

from dataclasses import dataclass, field, replace
from typing import Any

from compat.common.errors import ConversionError, warn
from compat.paddle.parts.optimizer import SCHEDULES, Averaging, PaddleOptimizer, Rate
from compat.paddle.schema.declaration import listed, whole
from compat.paddle.schema.draft import current
from compat.paddle.schema.network import unsupported


class BaseSGDOptimizer:
    """A learning method: the fields of `PaddleOptimizer` that it sets, and the parameters' default momentum."""

    def __init__(self, method: str, momentum: float | None = None, **fields: float) -> None:
        self.optimizer, self.momentum = PaddleOptimizer(method, **fields), float(momentum or 0)  # type: ignore[arg-type]


class MomentumOptimizer(BaseSGDOptimizer):
    """Gradient descent with momentum. ``sparse`` is Paddle's lazy way to the same numbers."""

    def __init__(self, momentum: float | None = None, sparse: bool = False) -> None:
        super().__init__("momentum", momentum)
        self.sparse = sparse


class AdamOptimizer(BaseSGDOptimizer):
    """Adam, with ``epsilon`` added before the bias correction. It ignores L2."""

    def __init__(self, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8) -> None:
        super().__init__("adam", beta1=beta1, beta2=beta2, epsilon=epsilon)


class AdamaxOptimizer(BaseSGDOptimizer):
    """Adamax. It ignores L2 and the schedule."""

    def __init__(self, beta1: float = 0.9, beta2: float = 0.999) -> None:
        super().__init__("adamax", beta1=beta1, beta2=beta2)


class AdaGradOptimizer(BaseSGDOptimizer):
    """AdaGrad. It ignores the schedule."""

    def __init__(self) -> None:
        super().__init__("adagrad")


class DecayedAdaGradOptimizer(BaseSGDOptimizer):
    """AdaGrad with a running mean of the squares."""

    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6) -> None:
        super().__init__("decayed_adagrad", rho=rho, epsilon=epsilon)


class RMSPropOptimizer(BaseSGDOptimizer):
    """Centred RMSProp."""

    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6) -> None:
        super().__init__("rmsprop", rho=rho, epsilon=epsilon)


class AdaDeltaOptimizer(BaseSGDOptimizer):
    """AdaDelta, to which the learning rate still applies."""

    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6) -> None:
        super().__init__("adadelta", rho=rho, epsilon=epsilon)


@dataclass(frozen=True)
class L2Regularization:
    """The default L2 rate of the parameters, on the scale of the gradient summed over the batch."""

    rate: float


@dataclass(frozen=True)
class ModelAverage:
    """Test and save the mean of the parameters over the latest updates."""

    average_window: float
    max_average_window: int | None = None
    do_average_in_cpu: bool = False


@dataclass(frozen=True)
class Settings:
    """The arguments of ``settings``, which a v2 optimiser takes too."""

    batch_size: int = 1
    learning_rate: float = 1e-3
    learning_rate_decay_a: float = 0.0
    learning_rate_decay_b: float = 0.0
    learning_rate_schedule: str = "poly"
    learning_rate_args: str = ""
    learning_method: BaseSGDOptimizer | None = None
    regularization: Any = None
    is_async: bool = False
    model_average: ModelAverage | None = None
    gradient_clipping_threshold: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.learning_method, BaseSGDOptimizer | None):
            raise TypeError(
                f"learning_method must be an optimiser such as AdamOptimizer(), not {self.learning_method!r}"
            )
        if not all(isinstance(item, L2Regularization) for item in listed(self.regularization or [])):
            raise TypeError(f"regularization must be an L2Regularization, not {self.regularization!r}")
        if self.is_async:
            warn("is_async is ignored: every update is synchronous")
        self.optimizer()

    @property
    def defaults(self) -> dict[str, float]:
        """The fields that it sets for parameters that do not set their own."""
        fields = {
            "decay_rate": self.regularization and listed(self.regularization)[-1].rate,
            "momentum": self.learning_method and self.learning_method.momentum,
            "gradient_clipping_threshold": self.gradient_clipping_threshold,
        }
        return {name: float(value) for name, value in fields.items() if value}

    def optimizer(self) -> PaddleOptimizer:
        """The optimiser, before the rules of single parameters."""
        average, averaging = self.model_average, None
        if average is not None and average.average_window > 0:
            averaging = Averaging(float(average.average_window))
            longest = min(average.max_average_window or averaging.longest, averaging.longest)
            averaging = replace(averaging, longest=whole(longest, "max_average_window"))
        method = self.learning_method or MomentumOptimizer()
        return replace(method.optimizer, learning_rate=self._rate(), averaging=averaging)

    def _rate(self) -> Rate:
        schedule, a, b = self.learning_rate_schedule, self.learning_rate_decay_a, self.learning_rate_decay_b
        if schedule not in SCHEDULES:
            raise unsupported(f"the learning_rate_schedule {schedule!r}")
        if (schedule in ("exp", "discexp") and not b) or (schedule == "caffe_poly" and not a):
            raise ConversionError(f"the schedule {schedule!r} needs learning_rate_decay_a and learning_rate_decay_b")
        pairs = [pair.split(":") for pair in self.learning_rate_args.split(",")] if "manual" in schedule else []
        try:
            segments = tuple((int(bound), float(factor)) for bound, factor in pairs)
        except ValueError:
            raise ConversionError(
                f"learning_rate_args must be like '1000:1.0,2000:0.1', not {self.learning_rate_args!r}"
            ) from None
        return Rate(float(self.learning_rate), schedule, float(a), float(b), segments)


def settings(batch_size: int, *arguments: Any, **options: Any) -> None:
    """Set the batch size and the optimiser. Momentum and L2 become defaults of the parameters declared afterwards."""
    draft = current()
    draft.settings = Settings(whole(batch_size, "batch_size"), *arguments, **options)
    draft.defaults |= draft.settings.defaults


@dataclass(frozen=True)
class DataSource:
    """The generator ``obj`` of ``module``, and its files: a list of them, or the name of a file that lists them."""

    files: Any
    module: str
    obj: str
    args: Any = field(default_factory=dict)


def define_py_data_sources2(
    train_list: object, test_list: object, module: object, obj: object, args: object = None
) -> None:
    """Name the provider. ``module``, ``obj`` and ``args`` may each be a pair: for training, and for testing."""
    for position, (role, files) in enumerate({"train": train_list, "test": test_list}.items()):
        if files is not None:
            own = [x[position] if isinstance(x, list | tuple) and len(x) == 2 else x for x in (module, obj, args or {})]
            current().data_sources[role] = DataSource(files, *own)  # type: ignore[arg-type]


def get_config_arg(name: str, type: Any, default: Any = None) -> Any:
    """The value that the user gave for ``name``, or else ``default``, as ``type``."""
    draft = current()
    draft.values_read.add(name)
    if name not in draft.values:
        return default if default is None or type is bool else type(default)
    value = draft.values[name]
    try:
        if type is bool:
            return {"True": True, "true": True, "1": True, "False": False, "false": False, "0": False}[str(value)]
        return type(str(value) if type is int and isinstance(value, float) and value % 1 else value)
    except (KeyError, TypeError, ValueError):
        raise ConversionError(f"the value {value!r} of {name!r} is no {type.__name__}") from None

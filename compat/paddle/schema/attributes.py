"""The objects that a config passes to layers: attributes, activations and kinds of pooling."""

from collections.abc import Callable
from typing import Any, ClassVar

from compat.common.errors import ConversionError
from compat.paddle.schema.network import unsupported


class ParameterAttribute:
    """How a parameter is named, drawn and trained. With no initial values, the deviation is ``1 / sqrt(rows)``."""

    def __init__(
        self,
        name: str | None = None,
        is_static: bool = False,
        initial_std: float | None = None,
        initial_mean: float | None = None,
        initial_max: float | None = None,
        initial_min: float | None = None,
        l1_rate: float | None = None,
        l2_rate: float | None = None,
        learning_rate: float | None = None,
        momentum: float | None = None,
        gradient_clipping_threshold: float | None = None,
        sparse_update: bool = False,
        update_hooks: object = None,
        initializer: Callable[[str], Any] | None = None,
    ) -> None:
        if update_hooks:
            raise unsupported("ParamAttr(update_hooks=...)")
        uniform = initial_std is None and initial_mean is None and (initial_min, initial_max) != (None, None)
        if uniform:
            if initial_min is None or initial_max is None or initial_min >= initial_max:
                raise ConversionError("ParamAttr needs both initial_min and a larger initial_max")
            initial_mean, initial_std = (initial_max + initial_min) / 2, (initial_max - initial_min) / 2
        numbers = {
            "initial_mean": initial_mean,
            "initial_std": initial_std,
            "decay_rate_l1": l1_rate,
            "decay_rate": l2_rate,
            "learning_rate": learning_rate,
            "momentum": momentum,
            "gradient_clipping_threshold": gradient_clipping_threshold,
        }
        self.name, self.initializer = name, initializer
        self.fields: dict[str, Any] = {key: float(value) for key, value in numbers.items() if value is not None}
        self.fields |= {
            "is_static": bool(is_static),
            "sparse_update": bool(sparse_update),
            "initial_strategy": int(uniform),
        }

    @property
    def scales_with_size(self) -> bool:
        """Whether the deviation is left to the layer."""
        return not self.fields.keys() & {"initial_mean", "initial_std"}


class ExtraLayerAttribute:
    """Dropout of a layer's output, and a bound on the gradient that reaches it. ``device`` has no meaning here."""

    def __init__(
        self, error_clipping_threshold: float | None = None, drop_rate: float | None = None, device: object = None
    ) -> None:
        self.fields = {
            "error_clipping_threshold": float(error_clipping_threshold or 0),
            "drop_rate": float(drop_rate or 0),
        }
        if min(self.fields.values()) < 0:
            raise ConversionError(f"ExtraAttr takes no negative number, but got {self.fields}")


ParamAttr = ParameterAttribute
ExtraAttr = ExtraLayerAttribute


class BaseActivation:
    """An activation as a config names it."""

    name: ClassVar[str] = ""


ACTIVATIONS: dict[str, type[BaseActivation]] = {
    spelling: type(f"{spelling}Activation", (BaseActivation,), {"name": name})
    for spelling, name in {
        "Linear": "", "Identity": "", "Tanh": "tanh", "Sigmoid": "sigmoid", "Softmax": "softmax", "Relu": "relu",
        "SequenceSoftmax": "sequence_softmax", "BRelu": "brelu", "SoftRelu": "softrelu", "STanh": "stanh",
        "SoftSign": "softsign", "Abs": "abs", "Square": "square", "Exp": "exponential", "Log": "log", "Sqrt": "sqrt",
        "Reciprocal": "reciprocal",
    }.items()
}  # fmt: skip
"""By their names in ``paddle.v2.activation``; a v1 config adds ``Activation``."""


class BasePoolingType:
    """A kind of pooling."""


class MaxPooling(BasePoolingType):
    """The largest value."""

    def __init__(self, output_max_index: bool | None = None) -> None:
        self.output_max_index = bool(output_max_index)


class AvgPooling(BasePoolingType):
    """The mean. Over time, ``strategy`` may instead be the sum, or the sum over the root of the length."""

    STRATEGY_AVG, STRATEGY_SUM, STRATEGY_SQROOTN = "average", "sum", "squarerootn"

    def __init__(self, strategy: str = STRATEGY_AVG) -> None:
        self.strategy = strategy


class SumPooling(AvgPooling):
    """The sum over time."""

    def __init__(self) -> None:
        super().__init__(self.STRATEGY_SUM)


class SquareRootNPooling(AvgPooling):
    """The sum over time, divided by the square root of the length."""

    def __init__(self) -> None:
        super().__init__(self.STRATEGY_SQROOTN)


POOLINGS: dict[str, type[BasePoolingType]] = {
    "Max": MaxPooling,
    "CudnnMax": MaxPooling,
    "Avg": AvgPooling,
    "CudnnAvg": AvgPooling,
    "Sum": SumPooling,
    "SquareRootN": SquareRootNPooling,
}
"""By their names in ``paddle.v2.pooling``; a v1 config adds ``Pooling``."""

Name = str | None
Act = BaseActivation | None
Param = ParameterAttribute | None
BiasAttr = ParameterAttribute | bool | None
Extra = ExtraLayerAttribute | None
Pooling = BasePoolingType | None


def activation_name(act: object, default: str = "") -> str:
    """Paddle's name for ``act``."""
    if act is None:
        return default
    if not isinstance(act, BaseActivation):
        raise TypeError(f"expected an activation such as TanhActivation() or activation.Tanh(), not {act!r}")
    return act.name

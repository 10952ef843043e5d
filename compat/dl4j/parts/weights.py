"""Weight initialisation schemes and distributions."""

import math
from dataclasses import dataclass
from enum import auto
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.schema.records import Record, Snapshot, option
from compat.dl4j.schema.releases import Release
from functional.initializers import Constant, Initializer, Normal, Orthogonal, Shape, Uniform


class Fans(NamedTuple):
    """What a scheme may depend on: the fans as DL4J counts them for this layer, and its shape for the weights."""

    inward: float
    outward: float
    shape: Shape


@dataclass(frozen=True)
class RecordInitializer(Initializer):
    """The ``sample`` of a record."""

    source: Snapshot

    def __call__(self, key: Array, shape: Shape) -> Array:
        drawn: Array = self.source.record.sample(key, shape)
        return drawn


class Distribution(Record, family="distribution", package="org.deeplearning4j.nn.conf.distribution"):
    """A distribution to draw weights or noise from."""

    class_key = "type"

    def lower(self) -> Initializer:
        return RecordInitializer(self.snapshot())


class NormalDistribution(Distribution, wrapper="normal"):
    mean: float = 0.0
    std: float = 1.0
    signatures = ("mean std",)

    def lower(self) -> Initializer:
        return Normal(self.std, self.mean)


class GaussianDistribution(NormalDistribution, wrapper="gaussian"):
    pass


class TruncatedNormalDistribution(NormalDistribution):
    def lower(self) -> Initializer:
        return Normal(self.std, self.mean, cutoff=2)


class LogNormalDistribution(Distribution):
    mean: float = 0.0
    std: float = 1.0
    signatures = ("mean std",)

    def sample(self, key: Array, shape: Shape) -> Array:
        return jnp.exp(Normal(self.std, self.mean)(key, shape))


class UniformDistribution(Distribution, wrapper="uniform"):
    low: float = option(0.0, key="lower")
    high: float = option(1.0, key="upper")
    signatures = ("low high",)

    def lower(self) -> Initializer:
        return Uniform(self.low, self.high)


class BinomialDistribution(Distribution, wrapper="binomial"):
    numberOfTrials: int = 1
    probabilityOfSuccess: float = 0.5
    signatures = ("numberOfTrials probabilityOfSuccess",)

    def sample(self, key: Array, shape: Shape) -> Array:
        return jax.random.binomial(key, self.numberOfTrials, self.probabilityOfSuccess, shape)


class ConstantDistribution(Distribution):
    value: float = 0.0
    signatures = ("value",)

    def lower(self) -> Initializer:
        return Constant(self.value)


class OrthogonalDistribution(Distribution):
    gain: float = 1.0
    signatures = ("gain",)

    def lower(self) -> Initializer:
        return Orthogonal(self.gain)


class WeightInit(JavaEnum):
    """Names for the schemes."""

    DISTRIBUTION = auto()
    ZERO = auto()
    ONES = auto()
    SIGMOID_UNIFORM = auto()
    NORMAL = auto()
    LECUN_NORMAL = auto()
    UNIFORM = auto()
    XAVIER = auto()
    XAVIER_UNIFORM = auto()
    XAVIER_FAN_IN = auto()
    XAVIER_LEGACY = auto()
    RELU = auto()
    RELU_UNIFORM = auto()
    IDENTITY = auto()
    LECUN_UNIFORM = auto()
    VAR_SCALING_NORMAL_FAN_IN = auto()
    VAR_SCALING_NORMAL_FAN_OUT = auto()
    VAR_SCALING_NORMAL_FAN_AVG = auto()
    VAR_SCALING_UNIFORM_FAN_IN = auto()
    VAR_SCALING_UNIFORM_FAN_OUT = auto()
    VAR_SCALING_UNIFORM_FAN_AVG = auto()
    NORMALIZED = auto()
    VI = auto()
    SIZE = auto()

    def getWeightInitFunction(self, distribution: Distribution | None = None) -> "IWeightInit":
        return IWeightInit.coerce(distribution if self == WeightInit.DISTRIBUTION and distribution else self)


class IWeightInit(Record, family="weight initialisation", package="org.deeplearning4j.nn.weights"):
    """A scheme. Most are a normal with deviation `spread`, or if ``uniform`` lie within plus or minus that."""

    uniform: ClassVar[bool] = False

    @classmethod
    def coerce(cls, value: object) -> "IWeightInit":
        if isinstance(value, Distribution):
            return WeightInitDistribution(value)
        if not isinstance(value, str):
            return super().coerce(value)
        name = WeightInit.valueOf(value)
        if name in (WeightInit.ZERO, WeightInit.ONES):
            return WeightInitConstant(float(name == WeightInit.ONES))
        is_normal = name in (WeightInit.XAVIER_FAN_IN, WeightInit.LECUN_NORMAL)
        return cls.member(f"WeightInit{'Normal' if is_normal else name.replace('_', '')}")()

    def spread(self, fans: Fans, release: Release) -> float:
        raise NotImplementedError

    def lower(self, fans: Fans, release: Release) -> Initializer:
        """The initialiser for one array."""
        spread = self.spread(fans, release)
        return Uniform(-spread, spread) if self.uniform else Normal(spread)

    def enum(self) -> WeightInit:
        """The scheme's name, which is all that the layers built on SameDiff store."""
        found = next((name for name in WeightInit if IWeightInit.coerce(name) == self), None)
        if found is None:
            raise ConversionError(f"this layer takes a WeightInit by name, not {self!r}")
        return found


class WeightInitDistribution(IWeightInit):
    distribution: Distribution | None = None
    signatures = ("distribution",)

    def lower(self, fans: Fans, release: Release) -> Initializer:
        if self.distribution is None:
            raise ConversionError("WeightInit.DISTRIBUTION needs a distribution: call dist(...)")
        return self.distribution.lower()


class WeightInitConstant(IWeightInit):
    value: float = 0.0
    signatures = ("value",)

    def lower(self, fans: Fans, release: Release) -> Initializer:
        return Constant(self.value)


class WeightInitIdentity(IWeightInit):
    scale: float | None = None
    signatures = ("scale",)

    def lower(self, fans: Fans, release: Release) -> Initializer:
        return RecordInitializer(self.snapshot())

    def sample(self, key: Array, shape: Shape) -> Array:
        if len(shape) < 2 or shape[-1] != shape[-2] or any(size % 2 == 0 for size in shape[:-2]):
            raise ValueError(f"WeightInit.IDENTITY needs nIn = nOut and an odd kernel, not weights {list(shape)}")
        centre = tuple(size // 2 for size in shape[:-2])
        return jnp.zeros(shape).at[centre].set(jnp.eye(shape[-1]) * (1 if self.scale is None else self.scale))


class WeightInitXavierLegacy(IWeightInit):
    def spread(self, fans: Fans, release: Release) -> float:
        return 1 / math.sqrt(sum(fans.shape[:2]))


class WeightInitXavier(WeightInitXavierLegacy):
    def spread(self, fans: Fans, release: Release) -> float:
        return super().spread(fans, release) if release.first_initialisers else math.sqrt(2 / sum(fans[:2]))


class WeightInitXavierUniform(IWeightInit):
    uniform = True

    def spread(self, fans: Fans, release: Release) -> float:
        return math.sqrt(6 / (fans.inward + fans.outward))


class WeightInitSigmoidUniform(WeightInitXavierUniform):
    def spread(self, fans: Fans, release: Release) -> float:
        return 4 * super().spread(fans, release)


class WeightInitNormal(IWeightInit):
    def spread(self, fans: Fans, release: Release) -> float:
        return 1 / math.sqrt(fans.inward)


class WeightInitRelu(IWeightInit):
    def spread(self, fans: Fans, release: Release) -> float:
        return math.sqrt(2 / (fans.shape[0] if release.first_initialisers else fans.inward))


class WeightInitReluUniform(IWeightInit):
    uniform = True

    def spread(self, fans: Fans, release: Release) -> float:
        return math.sqrt(6 / fans.inward)


class WeightInitUniform(IWeightInit):
    uniform = True

    def spread(self, fans: Fans, release: Release) -> float:
        return 1 / (fans.shape[0] if release.first_initialisers else math.sqrt(fans.inward))


class WeightInitLecunUniform(IWeightInit):
    uniform = True

    def spread(self, fans: Fans, release: Release) -> float:
        return 3 / math.sqrt(fans.inward)


class VarianceScaling(IWeightInit, abstract=True):
    """The six schemes whose names say their distribution and their fan."""

    scale: float | None = None
    signatures = ("scale",)

    def lower(self, fans: Fans, release: Release) -> Initializer:
        name = type(self).__name__
        fan = fans.inward if name.endswith("In") else fans.outward if name.endswith("Out") else sum(fans[:2]) / 2
        scale = 1 if self.scale is None else self.scale
        if "Uniform" in name:
            return Uniform(-3 * scale / math.sqrt(fan), 3 * scale / math.sqrt(fan))
        return Normal(math.sqrt(scale / fan), cutoff=2 if release.truncates_variance_scaling else None)


class WeightInitVarScalingNormalFanIn(VarianceScaling):
    pass


class WeightInitVarScalingNormalFanOut(VarianceScaling):
    pass


class WeightInitVarScalingNormalFanAvg(VarianceScaling):
    pass


class WeightInitVarScalingUniformFanIn(VarianceScaling):
    pass


class WeightInitVarScalingUniformFanOut(VarianceScaling):
    pass


class WeightInitVarScalingUniformFanAvg(VarianceScaling):
    pass


class RetiredScheme(IWeightInit, abstract=True):
    """A scheme that 0.7.0 removed. It is written as one that DL4J still knows, which matters only to new weights."""

    uniform = True

    def to_json(self) -> dict[str, object]:
        return WeightInitXavierUniform().to_json()


class WeightInitNormalized(RetiredScheme):
    def spread(self, fans: Fans, release: Release) -> float:
        return 0.5 / fans.shape[0]


class WeightInitVI(RetiredScheme):
    def spread(self, fans: Fans, release: Release) -> float:
        return math.sqrt(6 / (1 + sum(fans.shape)))


class WeightInitSize(RetiredScheme):
    def spread(self, fans: Fans, release: Release) -> float:
        return 4 * math.sqrt(6 / sum(fans.shape[:2]))

"""DL4J's enums, but for those that stand beside the classes that they name."""

from enum import auto

from compat.dl4j.schema.javalike import JavaEnum


class BackpropType(JavaEnum):
    """Whether sequences are trained whole or in windows."""

    Standard = auto()
    TruncatedBPTT = auto()


class CacheMode(JavaEnum):
    """Accepted, and without meaning here."""

    NONE = auto()
    HOST = auto()
    DEVICE = auto()


class WorkspaceMode(JavaEnum):
    """Accepted, and without meaning here."""

    NONE = auto()
    ENABLED = auto()
    SINGLE = auto()
    SEPARATE = auto()


class AlgoMode(JavaEnum):
    """cuDNN's choice of algorithm: accepted, and without meaning here."""

    NO_WORKSPACE = auto()
    PREFER_FASTEST = auto()
    USER_SPECIFIED = auto()


class ConvolutionMode(JavaEnum):
    """How a window meets the edge of its input."""

    Strict = auto()
    Truncate = auto()
    Same = auto()
    Causal = auto()


class PoolingType(JavaEnum):
    """What a pooling layer takes of each window."""

    MAX = auto()
    AVG = auto()
    SUM = auto()
    PNORM = auto()


class RNNFormat(JavaEnum):
    """The layout of sequences: ``[batch, features, time]`` or ``[batch, time, features]``."""

    NCW = auto()
    NWC = auto()


class CNN2DFormat(JavaEnum):
    """The layout of images."""

    NCHW = auto()
    NHWC = auto()


class CNN3DFormat(JavaEnum):
    """The layout of volumes."""

    NCDHW = auto()
    NDHWC = auto()


class DataType(JavaEnum):
    """The type of a network's parameters."""

    DOUBLE = auto()
    FLOAT = auto()
    HALF = auto()
    BFLOAT16 = auto()


class GradientNormalization(JavaEnum):
    """What is done to a layer's gradient before the updater sees it."""

    None_ = auto()
    RenormalizeL2PerLayer = auto()
    RenormalizeL2PerParamType = auto()
    ClipElementWiseAbsoluteValue = auto()
    ClipL2PerLayer = auto()
    ClipL2PerParamType = auto()


class OptimizationAlgorithm(JavaEnum):
    """Plain updates, or one of the line searches."""

    LINE_GRADIENT_DESCENT = auto()
    CONJUGATE_GRADIENT = auto()
    HESSIAN_FREE = auto()
    LBFGS = auto()
    STOCHASTIC_GRADIENT_DESCENT = auto()


class LearningRatePolicy(JavaEnum):
    """How releases up to 0.9.1 lower the learning rate."""

    None_ = auto()
    Exponential = auto()
    Inverse = auto()
    Poly = auto()
    Sigmoid = auto()
    Step = auto()
    TorchStep = auto()
    Schedule = auto()
    Score = auto()


class ScheduleType(JavaEnum):
    """What a schedule counts."""

    ITERATION = auto()
    EPOCH = auto()


DTYPES = {
    DataType.DOUBLE: "float64",
    DataType.FLOAT: "float32",
    DataType.HALF: "float16",
    DataType.BFLOAT16: "bfloat16",
}


def is_channels_first(layout: RNNFormat | CNN2DFormat | CNN3DFormat | None) -> bool:
    """Whether features are axis 1 in ``layout``. They are where none is given."""
    return layout is None or layout.startswith("NC")

"""Deeplearning4j's classes, under Java's names.

Every record, such as `DenseLayer` or `Adam`, is exported by declaring it; `__all__` gathers them from their families.
"""

from importlib import import_module
from pkgutil import iter_modules

from compat.dl4j import layers
from compat.dl4j.conf.configuration import (
    ComputationGraphConfiguration,
    MultiLayerConfiguration,
    NeuralNetConfiguration,
)
from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.conf.standins import register
from compat.dl4j.data import *  # noqa: F403
from compat.dl4j.data import __all__ as _data
from compat.dl4j.java import from_java
from compat.dl4j.lowering.models import to_model
from compat.dl4j.networks import *  # noqa: F403
from compat.dl4j.networks import __all__ as _networks
from compat.dl4j.parts.activations import Activation
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.losses import LossFunction, LossFunctions
from compat.dl4j.parts.updaters import Updater
from compat.dl4j.parts.weights import WeightInit
from compat.dl4j.schema.enums import (
    BackpropType,
    CacheMode,
    CNN2DFormat,
    ConvolutionMode,
    DataType,
    GradientNormalization,
    LearningRatePolicy,
    OptimizationAlgorithm,
    PoolingType,
    RNNFormat,
    ScheduleType,
    WorkspaceMode,
)
from compat.dl4j.schema.records import FAMILIES
from compat.dl4j.zoo import *  # noqa: F403
from compat.dl4j.zoo import __all__ as _zoo

for _module in iter_modules(layers.__path__):
    import_module(f"{layers.__name__}.{_module.name}")

_records = {kind.__name__: kind for family in FAMILIES.values() for kind in (family, *family.members.values())}
globals().update(_records)

__all__ = [
    "Activation",
    "BackpropType",
    "CNN2DFormat",
    "CacheMode",
    "ComputationGraphConfiguration",
    "ConvolutionMode",
    "DataType",
    "GradientNormalization",
    "GraphBuilder",
    "InputType",
    "LearningRatePolicy",
    "LossFunction",
    "LossFunctions",
    "MultiLayerConfiguration",
    "NeuralNetConfiguration",
    "OptimizationAlgorithm",
    "PoolingType",
    "RNNFormat",
    "ScheduleType",
    "Updater",
    "WeightInit",
    "WorkspaceMode",
    "from_java",
    "register",
    "to_model",
]
__all__ += [*_data, *_networks, *_records, *_zoo]

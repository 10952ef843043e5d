"""The layers. Inside a graph, features are always the last axis."""

from functional.layers.convolution import Conv
from functional.layers.dense import Dense, Embedding
from functional.layers.noise import Dropout
from functional.layers.normalization import BatchNorm
from functional.layers.pooling import GlobalPool, Pool
from functional.layers.recurrent import LSTM, Recurrent, SimpleRNN
from functional.layers.sequences import Bidirectional, LastStep, RepeatOverTime
from functional.layers.vertices import (
    Activate,
    ApplyMask,
    ElementWise,
    Flatten,
    Merge,
    StopGradient,
    Subset,
    Unflatten,
)

__all__ = [
    "LSTM",
    "Activate",
    "ApplyMask",
    "BatchNorm",
    "Bidirectional",
    "Conv",
    "Dense",
    "Dropout",
    "ElementWise",
    "Embedding",
    "Flatten",
    "GlobalPool",
    "LastStep",
    "Merge",
    "Pool",
    "Recurrent",
    "RepeatOverTime",
    "SimpleRNN",
    "StopGradient",
    "Subset",
    "Unflatten",
]

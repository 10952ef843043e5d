"""The layers. Inside a graph, features are always the last axis."""

from functional.layers.attention import DotAttention
from functional.layers.autoencoders import AutoEncoder, Pretrainable, VariationalAutoencoder
from functional.layers.boltzmann import RBM, BinaryUnits, GaussianUnits, RectifiedUnits, Units
from functional.layers.convolution import Conv, ConvTranspose, SeparableConv
from functional.layers.dense import Dense, Embedding
from functional.layers.flax import FlaxLayer
from functional.layers.noise import Dropout
from functional.layers.normalization import BatchNorm, LayerNorm, LocalResponseNorm
from functional.layers.over_time import Cell, Memory, OverTime
from functional.layers.pooling import GlobalPool, Pool
from functional.layers.recurrent import GRU, LSTM, Recurrent, SimpleRNN
from functional.layers.sequences import Bidirectional, FirstStep, LastStep, RepeatOverTime
from functional.layers.spatial import Crop, Pad, SpaceToBatch, SpaceToDepth, Upsample
from functional.layers.vertices import (
    Activate,
    ApplyMask,
    ElementWise,
    Flatten,
    Merge,
    Rescale,
    Reshape,
    StopGradient,
    Subset,
    Unflatten,
)

__all__ = [
    "GRU",
    "LSTM",
    "RBM",
    "Activate",
    "ApplyMask",
    "AutoEncoder",
    "BatchNorm",
    "Bidirectional",
    "BinaryUnits",
    "Cell",
    "Conv",
    "ConvTranspose",
    "Crop",
    "Dense",
    "DotAttention",
    "Dropout",
    "ElementWise",
    "Embedding",
    "FirstStep",
    "Flatten",
    "FlaxLayer",
    "GaussianUnits",
    "GlobalPool",
    "LastStep",
    "LayerNorm",
    "LocalResponseNorm",
    "Memory",
    "Merge",
    "OverTime",
    "Pad",
    "Pool",
    "Pretrainable",
    "RectifiedUnits",
    "Recurrent",
    "RepeatOverTime",
    "Rescale",
    "Reshape",
    "SeparableConv",
    "SimpleRNN",
    "SpaceToBatch",
    "SpaceToDepth",
    "StopGradient",
    "Subset",
    "Unflatten",
    "Units",
    "Upsample",
    "VariationalAutoencoder",
]

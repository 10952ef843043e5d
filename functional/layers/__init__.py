"""The layers. Inside a graph, features are always the last axis."""

from functional.layers.attention import DotAttention, MultiHeadAttention
from functional.layers.autoencoders import AutoEncoder, Pretrainable, VariationalAutoencoder
from functional.layers.boltzmann import RBM, BinaryUnits, GaussianUnits, RectifiedUnits, Units
from functional.layers.convolution import Conv, ConvTranspose, SeparableConv
from functional.layers.crf import CRF
from functional.layers.dense import Dense, Embedding
from functional.layers.flax import FlaxLayer
from functional.layers.noise import Dropout
from functional.layers.normalization import BatchNorm, LayerNorm, LocalResponseNorm
from functional.layers.over_time import Cell, Memory, OverTime
from functional.layers.pooling import GlobalPool, Pool
from functional.layers.positions import LearnedPositions, SinusoidalPositions
from functional.layers.recurrent import GRU, LSTM, Recurrent, SimpleRNN
from functional.layers.sequences import Bidirectional, FinalState, FirstStep, LastStep, RepeatOverTime
from functional.layers.spatial import Crop, Pad, SpaceToBatch, SpaceToDepth, Upsample
from functional.layers.transformer import TransformerBlock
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
    "CRF",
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
    "FinalState",
    "FirstStep",
    "Flatten",
    "FlaxLayer",
    "GaussianUnits",
    "GlobalPool",
    "LastStep",
    "LayerNorm",
    "LearnedPositions",
    "LocalResponseNorm",
    "Memory",
    "Merge",
    "MultiHeadAttention",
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
    "SinusoidalPositions",
    "SpaceToBatch",
    "SpaceToDepth",
    "StopGradient",
    "Subset",
    "TransformerBlock",
    "Unflatten",
    "Units",
    "Upsample",
    "VariationalAutoencoder",
]

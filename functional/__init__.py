"""Neural networks as plain JAX values: a `Graph` of layers, a `Model` pytree, and pure functions over them."""

from functional import activations, initializers, layers, losses, optimizers, regularizers, schedules
from functional.data.batch import Batch
from functional.evaluation.evaluate import Evaluation, evaluate
from functional.graph import Graph, Node, Share, chain
from functional.inference import layer_outputs, predict, stream
from functional.layer import Context, Layer
from functional.model import Model, init
from functional.numerics import Numerics
from functional.ports import Input, Output
from functional.signals import Signal, Spec
from functional.summaries import summary
from functional.training.callbacks import Callback, Run
from functional.training.history import History
from functional.training.loop import NonFiniteLossError, fit
from functional.training.procedures import Standard
from functional.training.step import loss, train_step

__all__ = [
    "Batch",
    "Callback",
    "Context",
    "Evaluation",
    "Graph",
    "History",
    "Input",
    "Layer",
    "Model",
    "Node",
    "NonFiniteLossError",
    "Numerics",
    "Output",
    "Run",
    "Share",
    "Signal",
    "Spec",
    "Standard",
    "activations",
    "chain",
    "evaluate",
    "fit",
    "init",
    "initializers",
    "layer_outputs",
    "layers",
    "loss",
    "losses",
    "optimizers",
    "predict",
    "regularizers",
    "schedules",
    "stream",
    "summary",
    "train_step",
]

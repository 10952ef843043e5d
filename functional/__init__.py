"""Neural networks as plain JAX values: a `Graph` of layers, a `Model` pytree, and pure functions over them."""

from functional import (
    activations,
    differentiation,
    distributions,
    edits,
    export,
    initializers,
    layers,
    losses,
    optimizers,
    regularizers,
    schedules,
)
from functional.checkpoints.folder import CheckpointError
from functional.checkpoints.registry import register
from functional.checkpoints.saving import load, save
from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params, derive_key, prefixed, unprefixed
from functional.core.numerics import Numerics
from functional.core.old_paths import keep_old_paths
from functional.core.scaling import Scaling
from functional.core.signals import Signal, Spec, expand_mask, fill_padding, masked
from functional.core.static import Static
from functional.data.batch import Batch
from functional.data.image_files import Images
from functional.data.steps import Examples, PreparationWarning, Reader
from functional.differentiation import backpropagate, check_gradients, example_losses, forward, optimizer_step
from functional.display.summaries import summary
from functional.evaluation.evaluate import Evaluation, evaluate
from functional.generation.decoding import Decoding, Generated, generate
from functional.graph import Graph, Node, Share, chain
from functional.graph.ports import Input, Output
from functional.kernels.caching import cache_compilations
from functional.model import Model, init
from functional.model.ensembles import stack, unstack
from functional.model.inference import layer_outputs, predict, stream
from functional.model.preparing import prepare
from functional.model.procedures import Standard
from functional.model.saliency import saliency
from functional.model.step import loss, train_step
from functional.parallel.meshes import device_mesh
from functional.parallel.processes import join_processes
from functional.tensorboard import TensorBoard
from functional.training.callbacks import Callback, Run
from functional.training.checkpointing import Checkpoints
from functional.training.history import History
from functional.training.loop import NonFiniteLossError, fit
from functional.training.pretraining import pretrain
from functional.training.stopping import EarlyStopping
from functional.training.truncation import Truncated

__all__ = [
    "Batch",
    "Callback",
    "Carry",
    "CheckpointError",
    "Checkpoints",
    "Context",
    "Decoding",
    "EarlyStopping",
    "Evaluation",
    "Examples",
    "Forward",
    "Generated",
    "Graph",
    "History",
    "Images",
    "Input",
    "Inputs",
    "Key",
    "Layer",
    "Model",
    "Node",
    "NonFiniteLossError",
    "Numerics",
    "Output",
    "Params",
    "PreparationWarning",
    "Reader",
    "Run",
    "Scaling",
    "Share",
    "Signal",
    "Spec",
    "Standard",
    "Static",
    "TensorBoard",
    "Truncated",
    "activations",
    "backpropagate",
    "cache_compilations",
    "chain",
    "check_gradients",
    "derive_key",
    "device_mesh",
    "differentiation",
    "distributions",
    "edits",
    "evaluate",
    "example_losses",
    "expand_mask",
    "export",
    "fill_padding",
    "fit",
    "forward",
    "generate",
    "init",
    "initializers",
    "join_processes",
    "layer_outputs",
    "layers",
    "load",
    "loss",
    "losses",
    "masked",
    "optimizer_step",
    "optimizers",
    "predict",
    "prefixed",
    "prepare",
    "pretrain",
    "register",
    "regularizers",
    "saliency",
    "save",
    "schedules",
    "stack",
    "stream",
    "summary",
    "train_step",
    "unprefixed",
    "unstack",
]


keep_old_paths()

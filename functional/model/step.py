"""The jitted train step and loss that users call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
from jax import Array

from functional.data.batch import Batch, read_batch
from functional.data.buckets import padding_for
from functional.kernels.compiling import tuned_jit
from functional.model.model import Model
from functional.model.objective import loss_nodes
from functional.model.preparing import as_arrays
from functional.model.procedures import Standard
from functional.model.update import score


def train_step(model: Model, batch: Batch | tuple[Any, Any]) -> tuple[Model, Array]:
    """Train on one batch. Returns the new model and the loss from before the update, a scalar.

    It is jitted and pure: ``model`` stays usable. Where the model's procedure makes several updates of a batch,
    the loss is their mean.
    """
    with model.numerics.scope(model.params, batch):
        trained, mean = _train_step(bare(model), check_batch(model, batch))
    return dressed(trained, model), mean


def loss(model: Model, batch: Batch | tuple[Any, Any], *, training: bool = True) -> Array:
    """The loss on ``batch``, penalties included: the scalar that the next update would differentiate.

    With ``training=False``, dropout is off and batch normalisation uses its running statistics.
    """
    with model.numerics.scope(model.params, batch):
        value: Array = _loss(bare(model), check_batch(model, batch), training)
    return value


def check_batch(model: Model, batch: object) -> Batch:
    """``batch`` checked and put in order for training or scoring ``model``."""
    return model.checker(loss_nodes(model.graph))(as_arrays(model, batch))


def length_padding(model: Model) -> Callable[[Batch], Batch] | None:
    """What pads the checked batches that ``model`` trains on, if anything may. Other procedures count the steps."""
    return padding_for(model.graph, model.numerics.dtype) if type(model.procedure) is Standard else None


def train_batch(model: Model, batch: Batch) -> tuple[Model, Array]:
    """All the updates of a checked batch, and their losses ``[updates]``."""
    return model.procedure(model, read_batch(model.graph, batch))


def bare(model: Model) -> Model:
    """The model without the static fields that change no number, so that they do not cause a compilation."""
    return model.replace(origin=None, attachments=())


def dressed(model: Model, like: Model) -> Model:
    """The inverse of `bare`."""
    return model.replace(origin=like.origin, attachments=like.attachments)


@tuned_jit
def _train_step(model: Model, batch: Batch) -> tuple[Model, Array]:
    model, losses = train_batch(model, batch)
    return model, losses.mean()


@partial(jax.jit, static_argnums=2)
def _loss(model: Model, batch: Batch, training: bool) -> Array:
    value, penalty, _ = score(model, read_batch(model.graph, batch), training=training)
    return value + penalty

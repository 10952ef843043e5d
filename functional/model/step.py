"""The jitted train step and loss that users call."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

import jax
from jax import Array

from functional.core.clock import Clock
from functional.core.programs import bounded_jit
from functional.data.batch import Batch, MemberBatches, read_batch
from functional.data.buckets import padding_for
from functional.kernels.compiling import tuned_jit
from functional.model.ensembles import count_members, each_member
from functional.model.model import Model
from functional.model.objective import loss_nodes
from functional.model.preparing import as_arrays, trained_through
from functional.model.procedures import Standard
from functional.model.settings import Settings, lift, with_settings
from functional.model.update import score


def train_step(model: Model, batch: Batch | tuple[Any, Any]) -> tuple[Model, Array]:
    """Train on one batch. Returns the new model and the loss from before the update, a scalar.

    It is jitted and pure: ``model`` stays usable. Where the model's procedure makes several updates of a batch,
    the loss is their mean. An ensemble has one for each member.
    """
    with model.numerics.scope(model.params, batch):
        model = trained_through(model, batch)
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
    """All the updates of a checked batch, and their losses ``[updates]``, or for an ensemble ``[updates, members]``."""
    if not count_members(model):
        return model.procedure(model, read_batch(model.graph, batch))
    return jax.vmap(train_batch, (0, 1 if isinstance(batch, MemberBatches) else None), (0, 1))(model, batch)


class _Bare(Model):
    settings: Settings = None

    @property
    def clock(self) -> Clock:
        return with_settings(super().clock, self.settings)

    @property
    def optimizer_clock(self) -> Clock:
        return with_settings(super().optimizer_clock, self.settings)


def bare(model: Model) -> Model:
    """The model as a compiled function takes it, so that as little as possible causes a compilation.

    It lacks the static fields that change no number, and its rates and penalties are an array.
    """
    if isinstance(model, _Bare):
        return model
    graph, optimizer, settings = lift(model.graph, model.optimizer, model.numerics.dtype, count_members(model))
    changes: dict[str, Any] = {
        "graph": graph,
        "optimizer": optimizer,
        "origin": None,
        "attachments": (),
        "settings": settings,
    }
    return _Bare(**{name: getattr(model, name) for name in _FIELDS} | changes)


def dressed(model: Model, like: Model) -> Model:
    """The inverse of `bare`."""
    return like.replace(**{name: getattr(model, name) for name in _ARRAYS})


_FIELDS = tuple(field.name for field in fields(Model))
_ARRAYS = tuple(field.name for field in fields(Model) if field.metadata.get("pytree_node", True))


@tuned_jit
def _train_step(model: Model, batch: Batch) -> tuple[Model, Array]:
    model, losses = train_batch(model, batch)
    return model.replace(settings=None), losses.mean(0)


@partial(bounded_jit, static_argnums=2)
def _loss(model: Model, batch: Batch, training: bool) -> Array:
    value, penalty = each_member(lambda one: score(one, read_batch(one.graph, batch), training=training)[:2], model)
    return value + penalty

"""``paddle.v2``. In a notebook: ``from compat.paddle import v2 as paddle``."""

from typing import Any

from compat.paddle.schema import data_types as data_type
from compat.paddle.schema.draft import current
from compat.paddle.schema.releases import known_release
from compat.paddle.v2 import (
    dataset,
    event,
    inference,
    minibatch,
    optimizer,
    parameters,
    plot,
    reader,
    topology,
    trainer,
)
from compat.paddle.v2.inference import infer
from compat.paddle.v2.minibatch import batch
from compat.paddle.v2.namespaces import activation, attr, evaluator, layer, networks, op, pooling

__all__ = [
    "activation", "attr", "batch", "data_type", "dataset", "evaluator", "event", "infer", "inference", "init", "layer",
    "minibatch", "networks", "op", "optimizer", "parameters", "plot", "pooling", "reader", "topology", "trainer",
]  # fmt: skip


def init(*, version: str | None = None, bug_compatible: bool | None = None, **flags: Any) -> None:
    """Set Paddle's flags. ``trainer_count`` and ``seed`` are used; JAX chooses the device whatever ``use_gpu`` says.

    ``version`` and ``bug_compatible`` are not Paddle's: they are the options of `run_script`, for a notebook.
    """
    draft = current()
    draft.flags |= flags
    draft.version = known_release(version) if version else draft.version
    draft.bug_compatible = draft.bug_compatible if bug_compatible is None else bug_compatible

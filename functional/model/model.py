"""A network with its numbers: one pytree."""

import dataclasses
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import Array

from functional.core.layer import Key, Variables
from functional.core.numerics import Numerics
from functional.core.static import Static
from functional.data.checks import BatchChecker
from functional.data.preparation import classes_of
from functional.data.steps import Reader, Writer
from functional.display import diagram, summaries
from functional.graph import Graph
from functional.graph.shapes import init_variables
from functional.model import classifying, inference, preparing, scaling
from functional.model.procedures import Procedure, Standard
from functional.model.update import trainable
from functional.optimizers import Adam, Optimizer, as_optimizer
from functional.schedules import Clock

Attachment = TypeVar("Attachment", bound=Static)


class Model(struct.PyTreeNode):
    """A graph with its parameters and all the state of its training. Immutable: use ``replace``.

    Attributes:
        params: ``{layer: {name: array}}``.
        statistics: Running statistics, in the same form.
        opt_state: The state of the optimiser's optax transformation.
        key: The root of all randomness in training; each update folds its step into it.
        step: The updates made so far, a scalar. ``epoch`` and ``examples`` count likewise.
        origin: What a converter needs to write the model back. Edits to the structure clear it.
        attachments: Descriptions that are saved with the model, such as the steps of its preparation.
    """

    params: Variables
    statistics: Variables
    opt_state: optax.OptState
    key: Key
    step: Array
    epoch: Array
    examples: Array
    graph: Graph = struct.field(pytree_node=False)
    optimizer: Optimizer = struct.field(pytree_node=False)
    procedure: Procedure = struct.field(pytree_node=False, default=Standard())
    numerics: Numerics = struct.field(pytree_node=False, default=Numerics())
    origin: Static | None = struct.field(pytree_node=False, default=None)
    attachments: tuple[Static, ...] = struct.field(pytree_node=False, default=())

    predict = inference.predict
    classify = classifying.classify
    with_classes = preparing.with_classes
    with_scaling = scaling.with_scaling
    summary = summaries.summary
    plot = diagram.plot
    _repr_html_ = summaries.summary_html

    @property
    def num_params(self) -> int:
        """The number of stored values, running statistics included."""
        return sum(leaf.size for leaf in jax.tree.leaves((self.params, self.statistics)))

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The names of the classes, in the order of the output's scores. Of several outputs, the first with names."""
        return next(iter(classes_of(self).values()), None)

    @property
    def dtype(self) -> np.dtype:
        """The type of the parameters."""
        return np.dtype(self.numerics.dtype)

    @property
    def clock(self) -> Clock:
        """The counts that schedules follow."""
        return Clock(self.step, self.epoch, self.examples)

    def with_optimizer(self, optimizer: Optimizer | optax.GradientTransformation) -> Self:
        """This model with another optimiser, in a fresh state. Penalties, constraints and freezing stay."""
        model = self.replace(optimizer=as_optimizer(optimizer))
        with self.numerics.scope():
            return model.replace(opt_state=model.optimizer.transformation(self.graph).init(trainable(model)))

    def with_numerics(self, **changes: Any) -> Self:
        """This model with other `Numerics`: ``dtype="float64"``, say, or ``tuned=False`` for the plain kernels."""
        numerics = dataclasses.replace(self.numerics, **changes)
        return (self if numerics.dtype == self.numerics.dtype else numerics.cast(self)).replace(numerics=numerics)

    def attach(self, attachment: Static) -> Self:
        """This model with ``attachment`` in place of any other of its class, or of any other `Reader` or `Writer`."""
        role = tuple(kind for kind in (Reader, Writer) if isinstance(attachment, kind))
        others = (x for x in self.attachments if type(x) is not type(attachment) and not isinstance(x, role))
        return self.replace(attachments=(*others, attachment))

    def attachment(self, kind: type[Attachment]) -> Attachment | None:
        """The attachment of the class ``kind``, if there is one."""
        return next((found for found in self.attachments if isinstance(found, kind)), None)

    def checker(self, wanted: tuple[str, ...]) -> BatchChecker:
        """What checks a user's arrays before the nodes ``wanted`` are computed from them."""
        return BatchChecker(self.graph, self.params, self.statistics, self.numerics.dtype, wanted)

    def __repr__(self) -> str:
        return f"<Model: {len(self.graph.nodes)} layers, {self.num_params:,} parameters, {self.numerics.dtype}>"


def init(
    graph: Graph,
    seed: int | Array = 0,
    *,
    optimizer: Optimizer | optax.GradientTransformation = Adam(),
    procedure: Procedure = Standard(),
    numerics: Numerics = Numerics(),
    variables: tuple[Variables, Variables] | None = None,
) -> Model:
    """A model of ``graph``, ready to train.

    Args:
        graph: The structure.
        seed: An integer or a key. It may be traced, so ``jax.vmap`` over seeds makes an ensemble.
        optimizer: One of `functional.optimizers`, or any optax transformation.
        procedure: How one batch is trained.
        numerics: The dtype, the precision and the choice of kernels.
        variables: ``(params, statistics)`` to start from, in place of fresh ones.
    """
    with numerics.scope():
        init_key, key = jax.random.split(_as_key(seed))
        params, statistics = numerics.cast(init_variables(graph, init_key) if variables is None else variables)
    counts = jnp.zeros((), "int32"), jnp.zeros((), "int32"), jnp.zeros((), "uint32")
    model = Model(params, statistics, (), key, *counts, graph, as_optimizer(optimizer), procedure, numerics)
    return model.with_optimizer(optimizer)


def _as_key(seed: int | Array) -> Key:
    """A raw key, which unlike a typed one converts to NumPy like every other leaf."""
    if isinstance(seed, int | np.integer):
        return jnp.asarray(divmod(int(seed) % 2**64, 2**32), "uint32")
    if not hasattr(seed, "dtype") or jnp.issubdtype(seed.dtype, jnp.floating):
        raise TypeError(f"seed must be an integer or a JAX key, not {seed!r}")
    if jnp.issubdtype(seed.dtype, jax.dtypes.prng_key):
        return jax.random.key_data(seed)
    return seed if seed.ndim else jax.random.PRNGKey(seed)

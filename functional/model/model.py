"""A network with its numbers: one pytree."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import Array

from functional.core.layer import Key, Variables
from functional.core.numerics import Numerics, is_traced
from functional.core.pages import without_pages
from functional.core.static import Static
from functional.data.checks import BatchChecker
from functional.data.preparation import classes_of
from functional.data.steps import Reader, Writer
from functional.display import diagram, summaries
from functional.graph import Graph
from functional.graph.shapes import init_variables
from functional.losses import Loss, as_loss
from functional.model import classifying, inference, naming, scaling
from functional.model.ensembles import each_member, outline
from functional.model.procedures import Procedure, Standard
from functional.model.update import trainable
from functional.optimizers import Adam, AnyOptimizer, Optimizer, as_optimizer
from functional.schedules import Clock

Attachment = TypeVar("Attachment", bound=Static)
AnyModel = TypeVar("AnyModel", bound="Model")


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
        optimizer_counts: Where `with_optimizer` gave a trained model a schedule: the ``step`` and the ``examples``
            since then, and the ``first_epoch``. Otherwise it is empty.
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
    optimizer_counts: dict[str, Array] = struct.field(default_factory=dict)

    predict = inference.predict
    classify = classifying.classify
    with_classes = naming.with_classes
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

    @property
    def optimizer_clock(self) -> Clock:
        """The counts that the optimiser's schedules follow: those since it was given."""
        if not (counts := self.optimizer_counts):
            return Clock(self.step, self.epoch, self.examples)
        return Clock(counts["step"], jnp.maximum(self.epoch - counts["first_epoch"], 0), counts["examples"])

    def with_optimizer(self, optimizer: AnyOptimizer) -> Self:
        """This model with another optimiser, in a fresh state, so that its schedules start at their beginning.

        Penalties, constraints, freezing and the model's own counts stay.
        """
        model = with_fresh_state(self.replace(optimizer=as_optimizer(optimizer)))
        counts = self.step, self.epoch, self.examples
        if not (model.optimizer.reads_counts and (is_traced(counts) or np.any(counts))):
            return model
        step, examples = jnp.zeros_like(self.step, "int32"), jnp.zeros_like(self.examples, "uint32")
        first_epoch = jnp.array(self.epoch, "int32")
        return model.replace(optimizer_counts={"step": step, "first_epoch": first_epoch, "examples": examples})

    def with_loss(self, loss: Loss | Callable[[Array, Array], Array], output: str | None = None) -> Self:
        """This model with another loss, or a function ``(logits, labels)``, on its only output or on ``output``."""
        ports = self.graph.outputs
        chosen = [port for port in ports if port.name == output or (output is None and port.predicted)]
        if len(chosen) != 1:
            raise ValueError(f"with_loss needs output= to be one of {[port.name for port in ports]}, not {output!r}")
        extras = chosen[0].extras if type(loss) is type(chosen[0].loss) else ()
        changed = dataclasses.replace(chosen[0], loss=as_loss(loss), extras=extras)
        outputs = tuple(changed if port is chosen[0] else port for port in ports)
        return self.replace(graph=dataclasses.replace(self.graph, outputs=outputs), origin=None)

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
        return BatchChecker(self.graph, *outline(self), self.numerics.dtype, wanted)

    def __repr__(self) -> str:
        return f"<Model: {len(self.graph.nodes)} layers, {self.num_params:,} parameters, {self.numerics.dtype}>"


def init(
    graph: Graph,
    seed: int | Array = 0,
    *,
    optimizer: AnyOptimizer = Adam(),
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
    return with_fresh_state(model)


def with_fresh_state(model: AnyModel) -> AnyModel:
    """``model`` with its optimiser's first state, and with schedules that follow the model's own counts."""
    start = model.optimizer.transformation(model.graph).init
    with model.numerics.scope():
        state = each_member(lambda one: start(trainable(one)), model)
        return model.replace(opt_state=jax.tree.map(without_pages, state), optimizer_counts={})


def _as_key(seed: int | Array) -> Key:
    """A raw key, which unlike a typed one converts to NumPy like every other leaf."""
    if isinstance(seed, int | np.integer):
        return jnp.asarray(divmod(int(seed) % 2**64, 2**32), "uint32")
    if not hasattr(seed, "dtype") or jnp.issubdtype(seed.dtype, jnp.floating):
        raise TypeError(f"seed must be an integer or a JAX key, not {seed!r}")
    if jnp.issubdtype(seed.dtype, jax.dtypes.prng_key):
        return jax.random.key_data(seed)
    return seed if seed.ndim else jax.random.PRNGKey(seed)


def require_model(given: object, function: str) -> None:
    """Refuses what is easily taken for a model, such as an object that wraps one or the pair that `fit` returns."""
    if not isinstance(given, Model):
        hint = ": give its .model" if isinstance(getattr(given, "model", None), Model) else ""
        raise TypeError(f"{function} takes a Model first, not a {type(given).__name__}{hint}")

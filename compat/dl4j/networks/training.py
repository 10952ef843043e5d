"""A network's training: fitting, pretraining, the updater and the listeners."""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from compat.common.errors import warn
from compat.dl4j.layers.base import Layer
from compat.dl4j.lowering.procedures import Pretraining, keep_pretraining, resume_pretraining
from compat.dl4j.networks.arguments import batches, is_iterator, is_one_batch, rewind, split_flags
from compat.dl4j.networks.passes import Passes, difference
from compat.dl4j.networks.views import Gradient, Vector, assign
from compat.dl4j.parts.schedules import ISchedule
from compat.dl4j.parts.updaters import RatedUpdater
from compat.dl4j.schema.javalike import JavaList
from functional import Batch, Model, Standard
from functional.data.batch import as_batch
from functional.differentiation import optimizer_step
from functional.kernels.compiling import tuned_jit
from functional.model.step import bare, check_batch, dressed, train_batch
from functional.training.pretraining import pretrainable, unlabelled
from functional.training.truncation import WindowError

_train_batch = tuned_jit(train_batch)
_UNHEARD = ("onForwardPass", "onBackwardPass", "onGradientCalculation")


class Training(Passes):
    """The part of a network that changes its parameters."""

    def _start(self) -> None:
        super()._start()
        self._listeners: JavaList[Any] = JavaList()

    def fit(self, *arguments: Any) -> None:
        """Train on ``(dataSet)``, ``(iterator[, epochs])``, ``(features, labels[, masks, masks])`` or what is stored.

        Only a pass over an iterator counts as an epoch. Features alone are pretrained on.
        """
        match split_flags(arguments)[1]:
            case [data] if is_one_batch(data):
                self._fit_batch(as_batch(data))
            case [data] if is_iterator(data):
                self._fit_epoch(data)
            case [data, int() | np.integer() as epochs] if is_iterator(data) and epochs > 0:
                for _ in range(epochs):
                    self._fit_epoch(data)
            case [data, *_] if is_iterator(data) or is_one_batch(data):
                raise TypeError("fit takes a data set alone, or an iterator and a number of epochs from 1 up")
            case []:
                self._fit_batch(self._stored)
            case [features] if pretrainable(self.model.graph):
                self.pretrain(features)
            case [_, _] | [_, _, _, _] as arrays:
                self._fit_batch(Batch(*arrays))
            case _:
                raise TypeError("fit takes a data set, an iterator, or features and labels with both masks or neither")

    def _fit_epoch(self, data: object) -> None:
        self._tell("onEpochStart")
        procedure = self.model.procedure
        if isinstance(procedure, Pretraining):
            self.pretrain(data)
        if not isinstance(procedure, Pretraining) or procedure.then is not None:
            for batch in batches(data):
                self._update(batch)
        self._tell("onEpochEnd")
        self.incrementEpochCount()

    def _fit_batch(self, batch: Batch) -> None:
        procedure = self.model.procedure
        if not isinstance(procedure, Pretraining):
            return self._update(batch)
        if procedure.then is None:
            return self.pretrain(batch)
        with self.model.numerics.scope():
            check_batch(self.model, self._named(batch))  # before pretraining changes anything
        self.pretrain(batch)
        return self._update(batch)

    def _update(self, batch: Batch) -> None:
        """The supervised updates of one batch."""
        model, batch = self.model, self._named(batch)
        own = model.procedure
        try:
            self._require_trainable(batch)
            trained, losses = _train(
                model.replace(procedure=own.then) if isinstance(own, Pretraining) else model, batch
            )
        except WindowError as error:
            return warn(f"a batch is skipped, as in DL4J: {error}")
        if self._is_truncated:
            self.rnnClearPreviousState()
        self._store(inputs=[batch.inputs.get(name) for name in self._names("input")], input_mask=[], label_mask=[])
        self._store(labels=[batch.labels.get(name) for name in self._names("label")])
        return self._finish(model, trained.replace(procedure=own), losses, model.step)

    def _require_trainable(self, batch: Batch) -> None:
        """Raise a `WindowError` for a batch that this kind of network skips."""

    def _finish(self, old: Model, new: Model, losses: Any, first_step: Array) -> None:
        """Go on with ``new``, and tell the listeners of each update that led to it."""
        before, after = ((model.params, model.statistics) for model in (old, new))

        def subtracted() -> Gradient:
            pairs = zip(before, after[: 1 + self._conf.release.statistics_in_gradient], strict=False)
            return self._as_gradient(*({node: difference(a[node], b[node]) for node in a} for a, b in pairs))

        self._keep(new)
        self._set_gradient(subtracted)
        self._score = _Last(losses)
        if self._listeners:
            epoch = int(new.epoch)
            for iteration, self._score in enumerate(np.asarray(losses), int(first_step)):
                for listener in self._listeners:
                    _iteration_done(listener, self, iteration, epoch)

    # Pretraining

    def pretrain(self, data: object, numEpochs: int = 1) -> None:
        """`pretrainLayer` for each RBM and autoencoder in turn."""
        for name in pretrainable(self.model.graph):
            self.pretrainLayer(name, data, numEpochs)

    def pretrainLayer(self, layer: int | str, data: object, numEpochs: int = 1) -> None:
        """Train one layer on its own loss, from features, a data set or an iterator. Other layers are passed over."""
        name = self._layer_name(layer)
        if name not in pretrainable(self.model.graph):
            return
        if self._conf.release.fit_pretrains and not self._conf.pretrain:
            warn(f"without pretrain(true), DL4J {self._conf.release.name} would skip this pretraining; here it runs")
        data = data if is_one_batch(data) or is_iterator(data) else Batch(data)
        procedure, left, part = Standard(self._conf.optimization.numIterations or 1), None, None
        for _ in range(numEpochs):
            for batch in batches(data):
                model = self.model
                if model is not left or part is None:  # a listener may have changed it
                    part = resume_pretraining(model, name).replace(procedure=procedure)
                first_step, batch = part.step, self._named(batch, labelled=False)
                part, losses = _train(part, unlabelled(batch, model.graph, part.graph))
                self._store(inputs=[batch.inputs.get(name) for name in self._names("input")])
                self._finish(model, left := keep_pretraining(model, name, part), losses, first_step)
        rewind(data)

    # The updater

    def getUpdater(self, initializeIfAbsent: bool = True) -> "Updater":
        return Updater(self)

    def updaterState(self) -> Vector | None:
        return self.getUpdater().getStateViewArray()

    def setUpdater(self, updater: "Updater") -> None:
        """Take over the state of another network's updater."""
        if (state := updater.getStateViewArray()) is not None:
            self.getUpdater().setStateViewArray(state)

    def update(self, gradient: Gradient) -> None:
        """Make ``gradient`` this network's `gradient`. As in DL4J, no parameter changes."""
        assign(self.getGradientsViewArray(), gradient.gradient(), "the gradient")

    def setLearningRate(self, *arguments: Any) -> None:
        """``([layer,] rate or schedule)``. The updater keeps its state. Each new rate compiles the step again."""
        *chosen, rate = arguments
        names, conf = [self._layer_name(layer) for layer in chosen], self._counted_conf()
        for step in conf.declared_steps():
            if step.vertex.held_layer is not None and (not names or step.name in names):
                for updater in _rated_updaters(step.vertex.held_layer):
                    scheduled = isinstance(rate, ISchedule)
                    updater.learningRate = updater.learningRate if scheduled else rate
                    updater.learningRateSchedule = rate.clone() if scheduled else None
        self._reconfigure(conf)

    def getLearningRate(self, layer: int | str) -> float | None:
        """The present rate of a layer's weights; ``None`` if it has none."""
        name, model = self._layer_name(layer), self.model
        updater = next((entry.updater for entry in self._layout.entries if entry.node == name), None)
        with model.numerics.scope():
            return float(updater.rate(model.clock)) if isinstance(updater, RatedUpdater) else None

    # Listeners

    def setListeners(self, *listeners: object) -> None:
        """Replace the listeners. Each is a `TrainingListener`, or a function ``(network, iteration, epoch)``."""
        self._listeners = _checked_listeners(listeners)

    def addListeners(self, *listeners: object) -> None:
        self._listeners += _checked_listeners(listeners)

    def getListeners(self) -> JavaList[Any]:
        return self._listeners

    def _tell(self, event: str) -> None:
        for listener in self._listeners:
            if hasattr(listener, event):
                getattr(listener, event)(self)


class Updater:
    """A network's updater, for applying external errors and for its state."""

    def __init__(self, network: Training) -> None:
        self._network = network

    def getStateViewArray(self) -> Vector | None:
        """The state as DL4J lays it out, as a view; ``None`` if there is none, as with SGD."""
        network = self._network
        return network._updater_state.lend(network.model) if network._layout.state_size else None

    def setStateViewArray(self, *arguments: object) -> None:
        """``([network,] state[, initialize])``."""
        network, state = self._network, split_flags(arguments)[1][-1]
        network._keep(network._layout.with_state(network.model, state))

    def update(self, *arguments: Any) -> None:
        """``([network,] gradient, iteration, [epoch,] batchSize)``: overwrite a gradient with the step to subtract.

        The updater's state moves on. The parameters and the network's counts do not.
        """
        network = self._network
        match [given for given in split_flags(arguments)[1] if given is not None and not isinstance(given, Training)]:
            case [Gradient() as gradient, iteration, *epoch, size] if len(epoch) < 2 and size > 0:
                model, flat = network.model, gradient.gradient()
            case _:
                raise TypeError("update takes ([network,] gradient, iteration, [epoch,] batchSize)")
        grads, moves = network._layout.unflatten(flat)
        moves = moves if network._conf.release.statistics_in_gradient else {}
        grads = jax.tree.map(lambda g: g / size if network._conf.optimization.miniBatch else g, grads)
        both = {node: grads.get(node, {}) | moves.get(node, {}) for node in grads | moves}
        timed = model.replace(step=jnp.int32(iteration), epoch=jnp.int32(*epoch) if epoch else model.epoch)
        steps, state = optimizer_step(timed, both, int(size))
        flat[:] = network._layout.flatten(moves, jax.tree.map(lambda step: -np.asarray(step), steps))
        network._keep(model.replace(opt_state=state))


class _Last:
    """The last of some losses, read only when it is asked for, so that a loop need not wait for each update."""

    def __init__(self, losses: ArrayLike) -> None:
        self._losses = losses

    def __float__(self) -> float:
        return float(np.asarray(self._losses)[-1])


def _train(model: Model, batch: Batch) -> tuple[Model, Array]:
    with model.numerics.scope():
        trained, losses = _train_batch(bare(model), check_batch(model, batch))
    return dressed(trained, model), losses


def _rated_updaters(layer: Layer) -> Iterable[RatedUpdater]:
    yield from (updater for updater in (layer.iUpdater, layer.biasUpdater) if isinstance(updater, RatedUpdater))
    for part in layer.parts:
        yield from _rated_updaters(part)


def _checked_listeners(given: Sequence[object]) -> JavaList[object]:
    listeners = JavaList(given[0] if len(given) == 1 and isinstance(given[0], Iterable) else given)
    for listener in filter(None, listeners):
        if isinstance(listener, type) or not (hasattr(listener, "iterationDone") or callable(listener)):
            raise TypeError(f"a listener has a method iterationDone, or is a function; got {listener!r}")
        if unheard := [name for name in _UNHEARD if hasattr(listener, name)]:
            warn(f"{type(listener).__name__}.{unheard[0]} is never called: an update is one compiled step here")
    return JavaList(listener for listener in listeners if listener is not None)


def _iteration_done(listener: Any, network: Training, iteration: int, epoch: int) -> None:
    call = getattr(listener, "iterationDone", listener)
    takes_two = inspect.ismethod(call) and call.__func__.__code__.co_argcount == 3  # as before 1.0.0
    call(*(network, iteration, epoch)[: 2 if takes_two else 3])

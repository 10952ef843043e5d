"""How a configuration says that one batch is trained."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from compat.common.errors import ConversionError, KnownDifference, warn
from compat.dl4j.conf.configuration import NetworkConfiguration
from compat.dl4j.lowering.line_search import LineSearch
from compat.dl4j.lowering.optimizer import NetworkUpdater
from compat.dl4j.schema.enums import BackpropType, OptimizationAlgorithm
from functional import Graph, Model, Standard, Truncated
from functional.core.layer import Variables
from functional.data.batch import Feed
from functional.graph.walking import layers_within
from functional.model.procedures import Procedure
from functional.model.update import overlay
from functional.optimizers import Transformation
from functional.training.pretraining import OwnLoss, pretrainable, pretraining_model

_SEARCHES = ("LINE_GRADIENT_DESCENT", "CONJUGATE_GRADIENT", "LBFGS")


def with_procedure(model: Model, conf: NetworkConfiguration) -> Model:
    """``model`` with the procedure that ``conf`` asks for."""
    algorithm = conf.optimization.optimizationAlgo
    if algorithm in _SEARCHES:
        warn(KnownDifference(f"{algorithm} runs on optax's line search: it lowers the score by another path"))
    return model.replace(procedure=_procedure(conf, bool(pretrainable(model.graph))))


def extended(updater: NetworkUpdater, conf: NetworkConfiguration) -> NetworkUpdater:
    """``updater``, with what a line search or a layer that can be pretrained needs besides."""
    settings, search = conf.optimization, None
    if settings.optimizationAlgo in _SEARCHES:
        search = LineSearch(str(settings.optimizationAlgo), settings.maxNumLineSearchIterations)
    elif not any(each.idle for layer in updater.layers for each in layer.treatments):
        return updater
    values = _plain_fields(updater, moves_statistics=updater.moves_statistics and search is None)
    return ExtendedUpdater(**values, search=search, normalises_pretraining=conf.release.normalises_pretraining)


def _procedure(conf: NetworkConfiguration, can_pretrain: bool) -> Procedure:
    release, repeats = conf.release, conf.optimization.numIterations or 1
    if conf.optimization.optimizationAlgo == OptimizationAlgorithm.HESSIAN_FREE:
        return Refused("HESSIAN_FREE is not supported, here or in DL4J: choose another optimizationAlgo")
    supervised: Procedure = Standard(repeats)
    if conf.backpropType == BackpropType.TruncatedBPTT:
        forward, backward = conf.tbpttFwdLength, conf.tbpttBackLength
        if min(forward, backward) < 1:
            raise ConversionError(f"the lengths of truncated BPTT must be at least 1, not {forward} and {backward}")
        if not release.learns_from_window_start:
            dropped = f"DL4J {release.name} dropped part of the gradient at each window's first step; here it is kept"
            warn(KnownDifference(dropped))
        honoured = backward < forward and not release.recomputes_truncated_state
        supervised = Truncated(forward, backward if honoured else None, repeats, release.drops_short_window)
    pretrains, backpropagates = bool(conf.pretrain) and can_pretrain, conf.backprop is not False
    if not release.fit_pretrains or (backpropagates and not pretrains):
        return supervised
    if not pretrains:
        return Refused("backprop is false and nothing is pretrained, so DL4J would train nothing: set backprop(true)")
    return Pretraining(repeats, supervised if backpropagates else None)


@dataclass(frozen=True)
class Refused(Procedure):
    """Lets a model predict, and says why it cannot be trained."""

    reason: str

    def __call__(self, model: Model, feed: Feed) -> tuple[Model, Array]:
        raise ConversionError(self.reason)


@dataclass(frozen=True)
class Pretraining(Procedure):
    """``pretrain(true)``, as DL4J fits one batch: each layer is pretrained on it, and ``then`` follows."""

    repeats: int = 1
    then: Procedure | None = None

    def __call__(self, model: Model, feed: Feed) -> tuple[Model, Array]:
        losses = []
        for name in pretrainable(model.graph):
            part, own = Standard(self.repeats)(resume_pretraining(model, name), Feed(feed.inputs, {}))
            model = keep_pretraining(model, name, part)
            losses.append(own)
        if self.then is None:
            return model.replace(step=model.step + self.repeats), jnp.concatenate(losses)
        return self.then(model, feed)


class Extension(NamedTuple):
    """The last part of an `ExtendedUpdater`'s state: the search's memory, and each layer's own count and state."""

    search: Any
    pretraining: dict[str, tuple[Array, Any]]


@dataclass(frozen=True)
class ExtendedUpdater(NetworkUpdater):
    """A `NetworkUpdater` with a line search after it, or with layers to pretrain. Those take plain steps."""

    search: LineSearch | None = None
    normalises_pretraining: bool = True

    extras = (*NetworkUpdater.extras, "value", "grad", "value_fn")

    @property
    def applies_penalties(self) -> bool:  # type: ignore[override]
        return self.search is None or self.search.uses_updater

    def transformation(self, graph: Graph) -> Transformation:
        if any(isinstance(part, OwnLoss) for node in graph.nodes for part in layers_within(node.layer)):
            return self._for_pretraining(graph)
        plain: Any = super().transformation(graph)

        def init(params: Variables) -> Any:
            own = self._for_pretraining(graph).init
            layers = {name: (jnp.zeros((), "int32"), own({name: params[name]})) for name in pretrainable(graph)}
            return (*plain.init(params), Extension(self.search.init(params) if self.search else (), layers))

        def update(step: Any, state: Any, params: Any = None, **extras: Any) -> tuple[Any, Any]:
            inner, extension = state[:-1], state[-1]
            if self.applies_penalties:
                step, inner = plain.update(step, inner, params, clock=extras["clock"], batch_size=extras["batch_size"])
            if self.search is not None:
                if "value_fn" not in extras:
                    raise ValueError(f"{self.search.algorithm} needs a score, so it cannot apply a given gradient")
                step, memory = self.search.update(step, extension.search, params, **extras)
                extension = extension._replace(search=memory)
            return step, (*inner, extension)

        return optax.GradientTransformationExtraArgs(init, update)

    def _for_pretraining(self, graph: Graph) -> Transformation:
        layers = tuple(
            replace(
                layer,
                treatments=tuple(replace(each, idle=False) for each in layer.treatments),
                normalization=layer.normalization if self.normalises_pretraining else "None",
            )
            for layer in self.layers
        )
        if not self.applies_penalties:  # they are in the gradient already
            graph = replace(graph, nodes=tuple(replace(node, penalties=()) for node in graph.nodes))
        plain: Any = NetworkUpdater(**_plain_fields(self, layers=layers)).transformation(graph)

        def update(grads: Any, state: Any, params: Any = None, *, clock: Any, batch_size: int, **extras: Any) -> Any:
            grads = grads if self.mini_batch else jax.tree.map(lambda g: g * batch_size, grads)
            return plain.update(grads, state, params, clock=clock, batch_size=batch_size)

        return optax.GradientTransformationExtraArgs(plain.init, update)


def resume_pretraining(model: Model, name: str) -> Model:
    """The model that pretrains the layer ``name``, with the count and the updater state that it last had."""
    step, opt_state = _extension(model).pretraining[name]
    return pretraining_model(model, name).replace(step=step, opt_state=opt_state)


def keep_pretraining(model: Model, name: str, part: Model) -> Model:
    """The inverse of `resume_pretraining`."""
    extension = _extension(model)
    extension = extension._replace(pretraining=extension.pretraining | {name: (part.step, part.opt_state)})
    params = overlay(model.params, {name: part.params[name]})
    return model.replace(params=params, opt_state=(*model.opt_state[:-1], extension))


def _extension(model: Model) -> Extension:
    if not isinstance(model.optimizer, ExtendedUpdater):
        raise ValueError(
            "this model pretrains as it fits, which needs its own updater. With another optimiser, call "
            "functional.pretrain, and train model.replace(procedure=functional.Standard())"
        )
    extension: Extension = model.opt_state[-1]
    return extension


def _plain_fields(updater: NetworkUpdater, **changes: Any) -> dict[str, Any]:
    return {field.name: getattr(updater, field.name) for field in fields(NetworkUpdater)} | changes

"""The state of a network: one `functional.Model`, its configuration, and the views of its numbers."""

import copy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from compat.common.errors import ConversionWarning
from compat.dl4j.conf.configuration import NetworkConfiguration, NeuralNetConfiguration
from compat.dl4j.files.loading import configuration_of
from compat.dl4j.layers.graph_draft import Edge, Wiring
from compat.dl4j.layers.recurrent import GradientFromZeroState
from compat.dl4j.lowering.models import to_model
from compat.dl4j.lowering.parameters import FlatLayout
from compat.dl4j.networks.views import Mirror, Table, Vector
from compat.dl4j.parts.slots import Slot
from compat.dl4j.schema.enums import DataType
from functional import Model, Output
from functional.graph.walking import layers_within
from functional.model.naming import inheriting
from functional.model.update import overlay

Kind = TypeVar("Kind", bound="Holder")


@contextmanager
def quietly() -> Iterator[None]:
    """For lowering a configuration again, whose warnings have been given."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConversionWarning)
        yield


class Holder:
    """The part of a network that holds its model and gives out its parameters."""

    configuration_class: ClassVar[type[NetworkConfiguration]]

    def __init__(self, conf: object, params: ArrayLike | None = None, *, bug_compatible: bool = False) -> None:
        """From a configuration, its JSON, or a `functional.Model` that was converted from DL4J."""
        model = conf if isinstance(conf, Model) else None
        if model is not None:
            conf = configuration_of(model)
        self._conf: Any = self.configuration_class.fromJson(conf) if isinstance(conf, str) else conf
        if not isinstance(self._conf, self.configuration_class):
            hint = "; call build() on it" if type(conf).__name__.endswith("Builder") else ""
            wanted, given = self.configuration_class.__name__, type(conf).__name__
            raise TypeError(f"a {type(self).__name__} needs a {wanted}, not a {given}{hint}")
        self._options: dict[str, Any] = {"bug_compatible": bug_compatible} if model is None else _options_of(model)
        self._model = model
        self._lent_conf: NetworkConfiguration | None = None
        self._start()
        if params is not None:
            self.init(params, True)

    def _start(self) -> None:
        """Set up whatever two networks must not share."""
        self._params = Mirror(self._flatten, self._with_params)
        self._updater_state = Mirror(
            lambda model: self._layout.flatten_state(model), lambda model, flat: self._layout.with_state(model, flat)
        )

    def init(self, parameters: ArrayLike | None = None, cloneParametersArray: bool = True) -> None:
        """Make the parameters, unless they exist. ``parameters`` that are not to be cloned become a view of them."""
        if self._model is None:
            self._model = to_model(self._conf, weights=parameters, **self._options)
            self._conf = self._conf.clone()
            self._conf.settle(self._conf.release)
        elif parameters is not None:
            self.setParams(parameters)
        if parameters is not None and not cloneParametersArray:
            self._adopt(parameters)

    def isInitCalled(self) -> bool:
        return self._model is not None

    @property
    def model(self) -> Model:
        """The network as it is now. It can be assigned a model with the same layers, such as a trained one."""
        if self._model is None:
            self.init()
        assert self._model is not None
        self._model = self._updater_state.collect(self._params.collect(self._model))
        if self._lent_conf is not None:
            before, self._lent_conf = self._lent_conf, None
            if before != self._conf:
                edited, self._conf = self._conf, before
                self._reconfigure(edited)
        return self._model

    @model.setter
    def model(self, model: Model) -> None:
        if not isinstance(model, Model) or _shapes(model) != _shapes(self.model):
            raise ValueError("a network can be assigned only a functional.Model with its own layers and sizes")
        self._keep(model)

    def _keep(self, model: Model) -> None:
        self._model = model
        self._params.show(model)
        self._updater_state.show(model)

    # The configuration

    def getConfiguration(self) -> Any:
        """The configuration. Changes made to it before the network is next used take effect."""
        if self._model is not None and self._lent_conf is None:
            counts = self._counts()
            self._conf.iterationCount, self._conf.epochCount = counts
            self._lent_conf = self._conf.clone()
        return self._conf

    def conf(self) -> NeuralNetConfiguration:
        """The settings of the network as a whole."""
        settings: NeuralNetConfiguration = self.getConfiguration().optimization
        return settings

    getDefaultConfiguration = conf

    def getIterationCount(self) -> int:
        return int(self.model.step)

    def getEpochCount(self) -> int:
        return int(self.model.epoch)

    def setIterationCount(self, count: int) -> None:
        self._model = self.model.replace(step=jnp.int32(count))

    def setEpochCount(self, count: int) -> None:
        self._model = self.model.replace(epoch=jnp.int32(count))

    def incrementEpochCount(self) -> None:
        self.setEpochCount(self.getEpochCount() + 1)

    def _counts(self) -> tuple[int, int]:
        return self.getIterationCount(), self.getEpochCount()

    def _counted_conf(self) -> Any:
        """A copy of the configuration, with the present counts."""
        counts = self._counts()
        conf = self._conf.clone()
        conf.iterationCount, conf.epochCount = counts
        return conf

    def _reconfigure(self, conf: NetworkConfiguration) -> None:
        """Go on under ``conf`` with the same parameters, and with the updater's state if that still fits."""
        old = self.model
        with quietly():
            new = to_model(conf, weights=self._flatten(old), **self._options)
        if _shapes(new) != _shapes(old):
            raise ValueError("the sizes of a network cannot be changed after init(): use TransferLearning")
        params, statistics = new.numerics.cast((old.params, old.statistics))
        new = new.replace(params=params, statistics=statistics, key=old.key, examples=old.examples)
        new = inheriting(new, old)
        if _rules(conf) == _rules(self._conf) and _outline(new.opt_state) == _outline(old.opt_state):
            new = new.replace(opt_state=new.numerics.cast(old.opt_state))
        else:
            self._updater_state.release()
        self._conf = conf
        conf.settle(conf.release)
        for cached in ("_layout", "_slots", "_ports"):
            self.__dict__.pop(cached, None)
        self._keep(new)

    @cached_property
    def _layout(self) -> FlatLayout:
        self.init()
        return FlatLayout(self._conf, self._conf.release)

    @cached_property
    def _slots(self) -> list[tuple[str, Slot]]:
        """Each array of the flat vector, under its key in `paramTable`."""
        prefixes = self._prefixes()
        return [(f"{prefixes[node]}_{slot.key}", slot) for node, slot, _ in self._layout.entries]

    def _prefixes(self) -> dict[str, object]:
        return {step.name: step.name for step in self._conf.declared_steps()}

    @cached_property
    def _ports(self) -> dict[str, Output]:
        """How each layer's and vertex's activations leave the graph, by name and in the order in which they run."""
        graph, wiring = self.model.graph, Wiring(self._conf.release)
        for port in graph.inputs:
            rank = None if port.shape is None else len(port.shape) + 1
            wiring.edges[port.name] = Edge(port.name, rank, port.channels_first)
        ports, native = {}, self._options.get("layout") is None
        with quietly():
            for name, vertex, inputs in self._conf.topology().steps:
                edge = wiring.edges[name] = vertex.lower(wiring, name, *(wiring.edges[source] for source in inputs))
                own = wiring.outputs.get(name) or Output(edge.name)
                first = native and edge.channels_first
                ports[name] = Output(own.name, own.activation, channels_first=first, zero_masked=own.zero_masked)
        return ports

    # Parameters

    def numParams(self, backwards: bool = False) -> int:
        """The length of `params`; with ``backwards``, less the values that only pretraining uses."""
        return sum(slot.size for _, slot in self._slots if not (backwards and slot.pretrain_only))

    def params(self, backwardOnly: bool = False) -> Vector:
        """All the parameters, ``[numParams]``, as a view: writes reach the network, and training changes it."""
        return self._params.lend(self.model)

    def setParams(self, params: ArrayLike) -> None:
        """Copy all the parameters from a flat vector."""
        self._keep(self._with_params(self.model, np.asarray(params)))

    setParameters = setParams

    def paramTable(self, backpropParamsOnly: bool = False) -> Table:
        """A view of each array, under keys such as ``"0_W"`` in a list of layers and ``"dense_W"`` in a graph."""
        table = Table.of(self.params(), self._slots)
        return Table({key: table[key] for key, slot in self._slots if not (backpropParamsOnly and slot.pretrain_only)})

    def setParamTable(self, table: Mapping[str, ArrayLike]) -> None:
        self.paramTable().update(table)

    def getParam(self, key: str) -> np.ndarray:
        return self.paramTable()[key]

    def setParam(self, key: str, values: ArrayLike) -> None:
        self.paramTable()[key] = values

    def _flatten(self, model: Model) -> Vector:
        return self._layout.flatten(model.params, model.statistics).astype(model.dtype, copy=False)

    def _with_params(self, model: Model, flat: np.ndarray) -> Model:
        params, statistics = model.numerics.cast(self._layout.unflatten(np.array(flat, model.dtype)))
        return model.replace(params=overlay(model.params, params), statistics=overlay(model.statistics, statistics))

    def _adopt(self, array: Any) -> None:
        """Keep the caller's ``array`` equal to the parameters from now on."""
        fits = isinstance(array, np.ndarray) and array.dtype.kind == "f" and array.size == self.numParams()
        if not (fits and array.flags.writeable and np.shares_memory(flat := array.reshape(-1), array)):
            raise ValueError(f"a view of the parameters must be a writable NumPy vector of {self.numParams()} floats")
        self._params.adopt(flat, self.model)

    # Copies

    def clone(self) -> Self:
        """An independent network with the same parameters, updater state and counts, and no listeners."""
        model, twin = self.model, copy.copy(self)
        twin._conf, twin._model = self._conf.clone(), model
        twin._start()
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.clone()

    def _with_numbers_of(self, kind: type[Kind], conf: NetworkConfiguration, names: Sequence[str]) -> Kind:
        """A network of ``conf``, whose steps have the parameters of this network's ``names``, in order."""
        model = self.model
        pairs = list(zip((step.name for step in conf.declared_steps()), names, strict=True))
        trees = [{new: tree[old] for new, old in pairs if old in tree} for tree in (model.params, model.statistics)]
        network = kind(conf)
        network._options = self._options
        with quietly():
            network.init(FlatLayout(conf, conf.release).flatten(*trees))
        return network

    def convertDataType(self, dataType: DataType) -> Self:
        """A copy in another precision."""
        twin, conf = self.clone(), self._counted_conf()
        conf.dataType = dataType
        twin._reconfigure(conf)
        return twin

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Holder):
            return NotImplemented
        ours, theirs = (jax.tree.leaves((m.params, m.statistics, m.opt_state)) for m in (self.model, other.model))
        return self._counted_conf() == other._counted_conf() and all(map(np.array_equal, ours, theirs))

    equals, __hash__ = __eq__, object.__hash__


def _options_of(model: Model) -> dict[str, object]:
    """The options under which ``model`` was converted."""
    graph = model.graph
    parts = (part for node in graph.nodes for part in layers_within(node.layer))
    native = any(port.channels_first for port in (*graph.inputs, *graph.outputs))
    replays = any(isinstance(part, GradientFromZeroState) for part in parts)
    return {"bug_compatible": replays, "layout": None if native else "channels_last"}


def _rules(conf: NetworkConfiguration) -> list[type]:
    return [type(entry.updater) for entry in FlatLayout(conf).entries]


def _outline(tree: object) -> object:
    leaves, structure = jax.tree.flatten(tree)
    return [leaf.shape for leaf in leaves], structure


def _shapes(model: Model) -> object:
    return _outline((model.params, model.statistics))

"""Networks that start from another: one of the zoo's, a saved one, or one that the source has built."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from compat.common.errors import ConversionError, ConversionWarning, warn
from compat.common.sources import SourceFile
from compat.dl4j.conf.configuration import MultiLayerConfiguration, NetworkConfiguration
from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.files import loading
from compat.dl4j.java.declarations import Method
from compat.dl4j.java.dl4j_calls import Building, attempt
from compat.dl4j.java.forwarding import Forwarding
from compat.dl4j.java.machine import Running, Task
from compat.dl4j.java.networks import Network, Standing
from compat.dl4j.java.projects import folders_around
from compat.dl4j.java.syntax import Node
from compat.dl4j.java.values import Array, Causes, Unknown, Why, fault, missing
from compat.dl4j.networks.featurizing import TransferLearningHelper, freeze_through, unfrozen_part
from compat.dl4j.networks.transfer import Editor, outline_of
from compat.dl4j.schema.builders import RecordBuilder
from compat.dl4j.zoo.base import MissingWeights, PretrainedType, ZooModel
from functional import Model

_NAMES_A_FILE = re.compile(r"File|(File|Buffered)InputStream|ClassPathResource|Paths\.get|Path\.of")
_OPENS_A_FILE = re.compile(
    r"restore(MultiLayerNetwork|ComputationGraph)|(MultiLayerNetwork|ComputationGraph)\.load|loadModelGuess"
)
_KEEPS_A_FILE = ("getFile", "toFile", "toPath", "getPath", "getAbsolutePath", "getInputStream")
_QUERIES = ("getnLayers", "getNumLayers", "getLayerNames", "layerSize", "layerInputSize")


@dataclass(eq=False)
class Featurizer(Running):
    """A ``TransferLearningHelper``."""


class Transfers(Building):
    """Only configurations are edited here. Each network notes where its numbers come from, for when it is chosen."""

    def __init__(self, task: Task, entry: Method | None) -> None:
        super().__init__(task, entry)
        self.sources: dict[int, Network] = {}

    def create_native(self, kind: type, arguments: list[Any], node: Node) -> Any:
        if kind is TransferLearningHelper and arguments:
            return self._featurizer(arguments, node)
        if not (issubclass(kind, Forwarding) and issubclass(kind.plain, Editor) and len(arguments) == 1):
            return super().create_native(kind, arguments, node)
        source = self._source(arguments[0], node)
        made = super().create_native(kind, [Unknown(source.causes) if source.causes else outline_of(source.conf)], node)
        self.sources[id(made)] = source
        return made

    def call_native(self, receiver: object, name: str, arguments: list[Any], node: Node) -> Any:
        if name == "build" and id(receiver) in self.sources and isinstance(receiver, Forwarding):
            start, doubts = self.starts[id(receiver)], self.heap.spoilt(receiver)
            return Running(
                self._derived(self.sources[id(receiver)], lambda: receiver.builder.edited(), doubts, start, node)
            )
        if name == "build" and isinstance(receiver, Forwarding):
            return self._built_data(super().call_native(receiver, name, arguments, node), node)
        if name == "build" and isinstance(receiver, RecordBuilder) and isinstance(receiver.draft, ZooModel):
            model = receiver.build()  # even if spoilt, so that its network is found
            self.heap.spoil(model, self.heap.spoilt(receiver))
            return model
        if isinstance(receiver, ZooModel) and name == "initPretrained":
            return Running(self._pretrained(receiver, arguments, node))
        if isinstance(receiver, ZooModel) and name in ("init", "conf"):
            network = self._untrained(receiver, node)
            return network.conf if name == "conf" else Running(network)
        if isinstance(receiver, ZooModel) and name == "graphBuilder":
            return self._zoo_builder(receiver, arguments, node)
        return super().call_native(receiver, name, arguments, node)

    def _built_data(self, built: object, node: Node) -> object:
        """A schema or a transform that cannot be followed is asked about, like any object from outside."""
        if isinstance(built, Unknown) and all(cause.why is not Why.SKIPPED for cause in built.causes):
            return missing(node, node.brief[:200])
        return built

    @contextmanager
    def _notes(self, node: Node) -> Iterator[list[str]]:
        """Holds back the block's warnings, since only the chosen network's are given."""
        notes: list[str] = []
        with warnings.catch_warnings(record=True, action="always", category=ConversionWarning) as caught:
            yield notes
        notes += [f"{node.place}: {each.message}" for each in caught]

    def _add(self, make: Callable[[], NetworkConfiguration], causes: Causes, node: Node, standing: Standing) -> Network:
        with self._notes(node) as notes:
            conf = Unknown(causes) if causes else attempt(node, make)
        failed = isinstance(conf, Unknown)
        network = self.add_network(
            MultiLayerConfiguration() if failed else conf, node, conf.causes if failed else frozenset()
        )
        network.notes, network.standing = notes, standing
        return network

    # The zoo

    def _untrained(self, model: ZooModel, node: Node) -> Network:
        network = self._add(model.conf, self.heap.spoilt(model), node, Standing.BORROWED)
        self._doubt_seed(network)
        return network

    def _zoo_builder(self, model: ZooModel, arguments: list[Any], node: Node) -> object:
        graph = super().call_native(model, "graphBuilder", arguments, node)
        if isinstance(graph, Unknown):
            causes, graph = graph.causes, GraphBuilder(model.settings("identity", "XAVIER"))
            self.heap.spoil(graph, causes)
        return graph

    def _pretrained(self, model: ZooModel, arguments: list[Any], node: Node) -> Network:
        kind = arguments[0] if arguments else PretrainedType.IMAGENET
        lacks = None

        def restore() -> NetworkConfiguration:
            nonlocal lacks
            try:
                return self._opened(
                    (model.modelName(), kind), lambda: model.initPretrained(kind, self._given_file()).model, found
                )
            except MissingWeights as error:
                if (outline := model.pretrained_outline(kind)) is None:
                    raise
                lacks = node.complaint(str(error))
                return outline

        found: list[Model] = []
        network = self._add(restore, self.heap.doubts(arguments), node, Standing.BORROWED)
        network.basis, network.lacks = next(iter(found), None), lacks
        return network

    # Saved networks

    def with_path(self, value: Unknown, receiver: object, written: str, arguments: list[Any]) -> Unknown:
        """``value``, the result of the call ``written``, with the file that it names or was restored from."""
        parts = (
            [receiver] if written.endswith(_KEEPS_A_FILE) else arguments[:1] if _OPENS_A_FILE.search(written) else []
        )
        paths = [_path_of(each) for each in parts or (arguments if _NAMES_A_FILE.fullmatch(written) else ())]
        if not paths or not all(paths):
            return value
        return replace(value, causes=frozenset(replace(cause, path="/".join(paths)) for cause in value.causes))

    def restored(self, value: object, name: str, node: Node) -> Running | None:
        """The saved network that ``value`` is, if its file is at hand and answers the call ``name``."""
        if not isinstance(value, Unknown) or name not in (*_QUERIES, "getLayers") or not _path_of(value):
            return None
        return None if (network := self._source(value, node)).causes else Running(network)

    def _given_file(self) -> Any:
        """``weights=``, where that is a whole model."""
        return self.task.weights if is_model_file(self.task.weights) else None

    def _opened(self, key: object, load: Callable[[], Model], found: list[Model]) -> NetworkConfiguration:
        if key not in self.task.opened:
            self.task.opened[key] = load()
        found.append(self.task.opened[key])
        if self._given_file() and any(node.frozen for node in found[0].graph.nodes):
            warn("weights= stands for the file that the program opens. If it is the program's result, load it directly")
        return loading.configuration_of(found[0])

    def _source(self, value: object, node: Node) -> Network:
        """The network that an edit starts from."""
        if isinstance(value, Running):
            self.seal(value.network)
            return value.network
        causes = value.causes if isinstance(value, Unknown) else fault(node, "this is not a network").causes
        path, found = _path_of(value), list[Model]()

        def restore() -> NetworkConfiguration:
            if (file := self._given_file() or self._find(path)) is None:
                origin = f"the file {path}, which is not here" if path else "outside the source"
                raise ConversionError(f"this edits a network from {origin}. Give its model zip as weights=")
            return self._opened(path, lambda: loading.load(SourceFile.of(file), version=self.task.version), found)

        is_outside = all(cause.why is Why.MISSING for cause in causes)
        network = self._add(restore, frozenset() if is_outside else causes, node, Standing.SUPERSEDED)
        network.basis = next(iter(found), None)
        self.seal(network)
        del self.networks[next(key for key, each in self.networks.items() if each is network)]
        return network

    def _find(self, path: str) -> Path | None:
        """A file that the program names, from any folder that it may have run in."""
        around = folders_around(self.program.main.path) if self.program.main.path else []
        folders = [Path(), *around, *(folder / "src/main/resources" for folder in around)]
        places = (folder / path.replace("\\", "/") for folder in folders if path)
        return next((place for place in places if os.path.isfile(place)), None)

    # Edits

    def _derived(
        self,
        source: Network,
        edit: Callable[[], tuple[NetworkConfiguration, dict[str, str]]],
        doubts: Causes,
        start: Node,
        node: Node,
    ) -> Network:
        kept: dict[str, str] = {}

        def edited() -> NetworkConfiguration:
            conf, names = edit()
            kept.update(names)
            return conf

        is_lost = any(cause.why is Why.FAULT for cause in source.causes) and source not in self.networks.values()
        network = self._add(edited, source.causes | doubts, node, Standing.LOST if is_lost else Standing.OWN)
        network.start, network.basis, network.kept, network.lacks = start, source, kept, source.lacks
        network.notes += source.notes
        network.conditions |= source.conditions
        source.standing = Standing.SUPERSEDED
        self._doubt_seed(network)
        return network

    def _doubt_seed(self, network: Network) -> None:
        """Allow for a seed that was not known when the zoo's builder or the fine-tuning got it."""
        if doubt := next(reversed(self.seed_doubts.values()), None):
            network.conditions |= {cause for cause in doubt[1] if cause.why is Why.SKIPPED}
            network.seed = doubt[0]

    def _featurizer(self, arguments: list[Any], node: Node) -> Featurizer:
        running, *layers = arguments
        network = source = self._source(running, node)
        if layers:  # they are frozen in the network itself

            def frozen() -> tuple[Any, dict[str, str]]:
                conf = source.conf.clone()
                freeze_through(conf, layers)
                return conf, {step.name: step.name for step in conf.declared_steps()}

            network = self._derived(source, frozen, self.heap.doubts(layers), node, node)
            network.aliases += source.aliases
            if isinstance(running, Running):
                running.network = network
        return Featurizer(network)

    def call_running(self, running: Running, name: str, arguments: list[Any], node: Node) -> Any:
        network = running.network
        if isinstance(running, Featurizer) and name in ("unfrozenGraph", "unfrozenMLN"):
            self.seal(network)
            standing = network.standing
            part = self._derived(network, lambda: unfrozen_part(network.conf)[:2], frozenset(), node, node)
            network.standing, part.standing = standing, Standing.SUPERSEDED
            part.names.append(name)
            return Running(part)
        if (answer := super().call_running(running, name, arguments, node)) is not None or isinstance(
            running, Featurizer
        ):
            return answer
        if name == "clone":
            return Running(network)
        if name not in (*_QUERIES, "getLayers") or (causes := network.causes | self.heap.doubts(arguments)):
            return Unknown(causes) if name in (*_QUERIES, "getLayers") else None
        outline = outline_of(network.conf)
        if name == "getLayers":
            return Array(missing(node, f"{node.brief}[{index}]") for index in range(outline.getnLayers()))
        return self.apply(node, arguments, getattr(outline, name))


def is_model_file(weights: object) -> bool:
    """Whether ``weights`` has a configuration too."""
    return isinstance(weights, str | os.PathLike | bytes) and loading.recognises(SourceFile.of(weights))


def _path_of(value: object) -> str:
    if isinstance(value, Unknown):
        return next(iter(value.causes)).path if len(value.causes) == 1 else ""
    return value if type(value) is str else ""

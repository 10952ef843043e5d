"""Calls on DL4J's objects. One that cannot be made spoils its builder, and the rest of the chain is still read."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from compat.common.errors import ConversionError, ConversionWarning
from compat.dl4j.conf.configuration import Document, MultiLayerConfiguration, NetworkOptions
from compat.dl4j.conf.network_builders import Builder, NetworkBuilder
from compat.dl4j.data.transform.cells import DataVecRecord
from compat.dl4j.java import natives
from compat.dl4j.java.declarations import Method
from compat.dl4j.java.forwarding import Forwarding
from compat.dl4j.java.heap import MUTABLE, NATIVES, contents
from compat.dl4j.java.machine import Running, Task
from compat.dl4j.java.networks import Network
from compat.dl4j.java.objects import Objects
from compat.dl4j.java.syntax import Node
from compat.dl4j.java.values import Causes, Unknown, Why, fault, missing
from compat.dl4j.parts.settings import Settings
from compat.dl4j.schema.builders import RecordBuilder
from compat.dl4j.zoo import ZooModel

LOST_POOLING = "Builder(layers.PoolingType)"
_LEADS_ON = ("list", "graphBuilder", "clone")
_CHANGES_A_NETWORK = ("setLearningRate", "setParams", "setParam", "setParameters", "setParamTable")


def attempt(node: Node, action: Callable[[], Any]) -> Any:
    """The result of calling into Python, or the fault that says why there is none."""
    try:
        return action()
    except ConversionError as error:
        return fault(node, str(error))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        return fault(node, f"{node.focus.brief[:60]} cannot take these arguments ({error})")


class Building(Objects):
    """Makes the calls that the allow-list permits, and notes each network that is built."""

    def __init__(self, task: Task, entry: Method | None) -> None:
        super().__init__(task, entry)
        self.starts: dict[int, Node] = {}
        self.built_by: dict[int, list[Network]] = {}
        self.seed_doubts: dict[int, tuple[Node, Causes]] = {}
        self.global_type: Any = None
        self.calls: set[str] = set()
        self.lost_builds: list[Network] = []

    def create_native(self, kind: type, arguments: list[Any], node: Node) -> Any:
        made = self.apply(node, arguments, lambda *given: natives.construct(kind, list(given), self.task.version))
        if isinstance(made, Unknown) and issubclass(kind, RecordBuilder | ZooModel):
            blank = kind.hollow if issubclass(kind, Forwarding) else partial(natives.construct, kind, [], None)
            causes, made = made.causes, attempt(node, blank)
            self.heap.spoil(made, causes)
        self.starts[id(self.heap.track(made).value)] = node
        self._hold(made, arguments)
        return made

    def apply(self, node: Node, arguments: list[Any], function: Callable[..., Any]) -> Any:
        """``function(*arguments)``, if they are all known."""
        self.step(node)
        if causes := self.heap.doubts(arguments):
            return Unknown(causes)
        return attempt(node, lambda: function(*natives.plain(arguments)))

    def call_native(self, receiver: object, name: str, arguments: list[Any], node: Node) -> Any:
        is_builder = isinstance(receiver, RecordBuilder)
        if natives.is_inert(name):
            return receiver if is_builder else None
        if name in ("seed", "setSeed") and (causes := self.heap.doubts(arguments)):
            self.seed_doubts[id(receiver)] = node, causes
            return receiver
        if name in ("equals", "hashCode", "getClass"):
            return missing(node, node.brief[:200])
        if name == "build" and isinstance(receiver, Builder | NetworkBuilder) and not arguments:
            return self._build(receiver, node)
        reads = name.startswith(("get", "is", "to")) or name in ("build", "clone") or not isinstance(receiver, NATIVES)
        reads |= isinstance(receiver, DataVecRecord | ZooModel) and not name.startswith("set")
        if reads and (causes := self.heap.spoilt(receiver)):
            return Unknown(causes, candidates=(receiver,) if name.startswith("get") else ())
        function = attempt(node, lambda: natives.method(receiver, name))
        result = function
        if not isinstance(function, Unknown):
            result = self.apply(node, arguments, lambda *given: function(*natives.in_role(name, list(given))))
        if isinstance(draft := vars(receiver).get("draft"), Settings | NetworkOptions):
            self.calls |= draft.calls
        if name in _LEADS_ON and is_builder:
            return self._lead_on(receiver, name, result, arguments)
        if reads:
            return self._read_from(receiver, result, is_part=name.startswith("get"))
        self.change(receiver, arguments, result, node)
        return receiver if is_builder else result

    def change(self, receiver: object, arguments: list[Any], result: object, node: Node) -> None:
        self.heap.touch(receiver)
        self._hold(receiver, arguments)
        if isinstance(result, Unknown):
            self.heap.spoil(receiver, result.causes)
        if self.built_by and not isinstance(receiver, RecordBuilder):
            late = fault(
                node, "this changes an object that a configuration was already built from; move it before build()"
            )
            for holder in self.heap.holders(receiver):
                for network in self.built_by.get(id(holder.value), ()):
                    self.heap.spoil(network.conf, late.causes if not network.sealed else frozenset())

    def _hold(self, holder: object, arguments: list[Any]) -> None:
        for part in contents(arguments):
            if isinstance(part, NATIVES):
                self.heap.hold(holder, part)

    def _lead_on(self, builder: object, name: str, result: object, arguments: list[Any]) -> object:
        causes = result.causes if isinstance(result, Unknown) else frozenset()
        if causes and not (isinstance(builder, Builder) or name == "clone"):
            self.heap.spoil(builder, causes)
            return builder
        result = getattr(builder, name)() if causes else result
        self.heap.spoil(result, causes | self.heap.spoilt(builder))
        self._hold(result, arguments if name == "clone" else [builder, *arguments])
        if id(builder) in self.starts:
            self.starts[id(result)] = self.starts[id(builder)]
        if id(builder) in self.seed_doubts:
            self.seed_doubts[id(result)] = self.seed_doubts[id(builder)]
        return result

    def _read_from(self, owner: object, result: object, *, is_part: bool) -> object:
        if isinstance(result, MUTABLE) and is_part:
            self.heap.track(result, self.heap.track(owner).born)
            self.heap.hold(owner, result)
        elif isinstance(result, MUTABLE):
            self.heap.track(result)
        return result

    # Networks

    def _build(self, builder: Any, node: Node) -> Any:
        self.step(node)
        is_single = isinstance(builder, Builder)
        causes = self.heap.spoilt(builder)
        if is_single and builder.getLayer() is None and not causes:
            return attempt(node, builder.build)
        with warnings.catch_warnings(record=True, action="always", category=ConversionWarning) as caught:
            conf = Unknown(causes) if causes else attempt(node, builder.build)
        if isinstance(conf, Unknown):
            causes, conf = conf.causes, MultiLayerConfiguration()
        elif self.global_type and not is_single and conf.release.pipeline != "new":
            conf.dataType = self.global_type  # before networks had a type of their own
        network = self.add_network(conf, node, causes)
        network.notes += [f"{node.place}: {each.message}" for each in caught]  # only the chosen network's are given
        if not causes and not is_single and conf.release.dialect == "lists":
            self._replay_lost_pooling(network)
        network.start, network.is_single_layer = self.starts.get(id(builder), node), is_single
        if is_single and not causes:
            network.conf = attempt(node, lambda: builder.list(builder.getLayer()).build())
            network.sealed, network.causes = True, self.heap.doubts(network.conf)
        if doubt := self.seed_doubts.get(id(builder)) or self.seed_doubts.get(id(vars(builder).get("settings"))):
            network.conditions |= {cause for cause in doubt[1] if cause.why is Why.SKIPPED}
            network.seed = doubt[0]
        self.built_by.setdefault(id(builder), []).append(network)
        return conf

    def _replay_lost_pooling(self, network: Network) -> None:
        for step in network.conf.declared_steps():
            layer = step.vertex.held_layer
            if (
                layer
                and LOST_POOLING in layer.calls
                and "poolingType" not in layer.calls
                and layer.poolingType != "MAX"
            ):
                network.notes.append(
                    f"{network.site.place}: {step.place} pools by MAX, as it does in DL4J, whose constructor drops "
                    f"a layers.PoolingType. For {layer.poolingType}, call poolingType(...) on its builder"
                )
                layer.poolingType = "MAX"

    def add_network(self, conf: object, site: Node, causes: Causes) -> Network:
        frames = [frame for frame in self.frames if frame.method]
        owner = (frames[0] if frames else self.frame).kind.name
        network = self.networks[id(conf)] = Network(conf, site, site, tuple(frame.call for frame in frames))
        network.names = [owner, *(frame.method.name for frame in frames if frame.method and frame.method.name)]
        network.calls = self.calls
        network.passes = {name: value for each in self.passes for name, value in each.items()}
        network.conditions = frozenset().union(*self.guards, *(each.causes for each in self.pending))
        self.heap.spoil(conf, causes)
        return network

    def create_running(self, conf: object) -> Any:
        """``new MultiLayerNetwork(conf)``, which goes on sharing the configuration until it is used."""
        networks = self.networks_in(conf)
        for network in networks:
            network.handed_over = None
        if len(networks) == 1 and not isinstance(conf, Unknown):
            return Running(networks[0])
        for network in networks:
            self.seal(network)
        return None

    def networks_in(self, value: object) -> list[Network]:
        found = (self.network_of(each) for each in contents(value) if isinstance(each, Document | Running))
        return [network for network in found if network is not None]

    def call_running(self, running: Running, name: str, arguments: list[Any], node: Node) -> Any:
        """The configuration, for the methods that return it; otherwise ``None``."""
        network = running.network
        if name in ("getLayerWiseConfigurations", "getConfiguration") and not network.sealed:
            return network.conf
        if name in _CHANGES_A_NETWORK:
            network.notes.append(f"{node.place}: {name} acts on the running network, and is not followed")
        if name not in ("setListeners", "addListeners"):
            self.seal(network)
        return None

    def finish(self) -> list[Network]:
        """The networks of this run, each as it was last seen."""
        for network in self.networks.values():
            if network.handed_over and not network.sealed:
                network.conf, network.causes, call = network.handed_over
                network.sealed = True
                network.notes.append(
                    f"{call.place}: whatever {call.focus.brief[:60]} does to the configuration is not followed"
                )
            self.seal(network)
            network.notes += self.notes
        whole = [network for network in self.networks.values() if not network.is_single_layer]
        return whole or list(self.networks.values()) or self.lost_builds[:1]

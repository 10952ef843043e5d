"""``new``."""

from typing import Any

from compat.dl4j.conf.network_builders import ListBuilder
from compat.dl4j.java import library, natives
from compat.dl4j.java.arithmetic import is_scalar
from compat.dl4j.java.calls import NETWORKS, Calls
from compat.dl4j.java.declarations import Class
from compat.dl4j.java.dl4j_calls import LOST_POOLING
from compat.dl4j.java.syntax import Node, type_name
from compat.dl4j.java.values import (
    Frame,
    Instance,
    LibraryClass,
    Map,
    Unknown,
    missing,
)
from compat.dl4j.layers.pooling import Subsampling1DLayer


class Creation(Calls):
    """A registered stand-in comes first, then the program's own classes, DL4J's and the library's."""

    def create(self, node: Node) -> Any:
        name = type_name(node["type"]).partition("<")[0]
        own = natives.stand_ins(name)
        kind = own[0] if own else self.find_type(name)
        if name.endswith(".Builder"):
            kind = natives.builder_of_stand_in(name.removesuffix(".Builder")) or kind
        arguments = self.arguments(node, needed=isinstance(kind, type))
        if node.of_type("class_body"):
            return self._create_anonymous(kind, arguments, node)
        if isinstance(kind, type):
            is_fixed = kind.__module__ == "stand-in"  # it ignores its arguments, so they need not be known
            made = self.create_native(kind, [] if is_fixed else arguments, node)
            if kind is Subsampling1DLayer.Builder and arguments and self._is_outer_enum(node["arguments"].children[0]):
                made.draft.calls.add(LOST_POOLING)
            return made
        if isinstance(kind, Class):
            return self.instantiate(kind, arguments, node)
        if isinstance(kind, LibraryClass):
            return self._create_library(kind, arguments, node)
        return self._create_unknown(name, arguments, node)

    def _is_outer_enum(self, node: Node) -> bool:
        """Whether ``node`` is a ``layers.PoolingType``, as opposed to a ``SubsamplingLayer.PoolingType``."""
        declared = [cell.type for cell in self.cells(node.text)] or [node.text.rpartition(".")[0]]
        first, dot, rest = declared[0].partition(".")
        name = self.unit.imports.get(first, first) + dot + rest
        return name == "PoolingType" or name.endswith("layers.PoolingType")

    def _create_library(self, kind: LibraryClass, arguments: list[Any], node: Node) -> object:
        if kind.name not in (*library.LISTS, *library.MAPS):
            return self.dispatch(kind, "new", arguments, node)
        made: Any = [] if kind.name in library.LISTS else Map()
        if isinstance(made, Map):
            made.kind = kind.name
        self.heap.track(made)
        if arguments and not isinstance(arguments[0], int) and not is_scalar(getattr(arguments[0], "type", "")):
            self.dispatch(made, "addAll" if kind.name in library.LISTS else "putAll", arguments, node)
        return made

    def _create_anonymous(self, base: object, arguments: list[Any], node: Node) -> object:
        kind = self.unit.classes[node]
        this = Instance(kind, self.frame)
        if isinstance(base, LibraryClass) and not kind.methods:  # new HashMap<>() {{ put(...); }}
            this.delegate = self._create_library(base, arguments, node)
            blocks = [each for each in kind.initialisers[False] if isinstance(each, Node)]
            self.run_frame(Frame(kind, this, None, node, [*self.frame.scopes, {}]), lambda: self.execute_all(blocks))
            return this.delegate
        self.release(arguments, self.unfollowed(node), node, only_builders=True)
        self.cloud(self.unit.effects(node), Unknown(self.unfollowed(node)))
        return this

    def _create_unknown(self, name: str, arguments: list[Any], node: Node) -> object:
        short = name.rpartition(".")[2]
        if short in NETWORKS and arguments and (running := self.create_running(arguments[0])):
            return running
        if short == "ConvolutionLayerSetup" and arguments and isinstance(arguments[0], ListBuilder):
            return self.call_native(arguments[0], "cnnInputSize", arguments[1:], node)
        self.release(arguments, self.unfollowed(node), node, only_builders=True)
        text = node.brief if node.end - node.start < 120 else f"new {name}(…)"
        own = name.removesuffix(".Builder")
        hint = f"for a class of your own, give a Python stand-in instead: compat.dl4j.register({own!r}, ...)"
        return self.with_path(missing(node, text, hint=hint), None, short, arguments)

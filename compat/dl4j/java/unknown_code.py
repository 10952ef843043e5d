"""Calls to code that is not at hand: what they may change, and how the user is asked for their values."""

import re
from dataclasses import replace
from typing import Any

from compat.dl4j.java.arithmetic import Float, Long, to_string
from compat.dl4j.java.declarations import parameters_of
from compat.dl4j.java.given import ABSENT
from compat.dl4j.java.heap import CONTAINERS, MUTABLE, contents
from compat.dl4j.java.machine import Running
from compat.dl4j.java.syntax import Node
from compat.dl4j.java.transfers import Transfers
from compat.dl4j.java.values import (
    Causes,
    Closure,
    Jump,
    Unknown,
    fault,
    joined,
    missing,
)
from compat.dl4j.parts.losses import ILossFunction
from compat.dl4j.schema.builders import RecordBuilder
from compat.dl4j.schema.javalike import JavaEnum

ONLY_LOOKS = re.compile(
    r"(.*\.)?(print.*|assert.*|info|debug|warn(ing)?|error|trace|log|format|toString|valueOf|equals|append|write\w*"
    r"|check[A-Z]\w*)|(Nd4j|Arrays|String|Math|Transforms|ArrayUtils?)\.(?!fill|sort|setAll|shuffle|reverse)\w+"
)
_NUMBERS = re.compile(r"(int|long|Integer)\[\]|\w*List<(Integer|Long)>")
_TYPE_SETTERS = ("Nd4j.setDataType", "Nd4j.setDefaultDataTypes", "DataTypeUtil.setDTypeForContext")


class UnknownCode(Transfers):
    """Whatever such code is given is in doubt from then on."""

    def call_closure(self, closure: Closure, arguments: list[Any], node: Node) -> Any:
        raise NotImplementedError

    def call_unknown(self, receiver: Any, name: str, arguments: list[Any], node: Node) -> Any:
        written = f"{node['object'].text[-40:] if 'object' in node.fields else ''}.{name}"
        if written.endswith(_TYPE_SETTERS) and arguments and isinstance(arguments[0], JavaEnum):
            self.global_type = arguments[0]
        if written == "System.exit":
            raise Jump("throw", node)
        is_derived = isinstance(receiver, Unknown) and receiver.label is None
        result = Unknown(receiver.causes) if is_derived else self.ask(receiver, arguments, node)
        if not isinstance(result, Unknown):
            return result
        if not ONLY_LOOKS.fullmatch(written.lstrip(".")):
            causes = receiver.causes if is_derived else self.unfollowed(node)
            only_reads = name.startswith("get")  # a getter may fill a builder or an array, but leaves a loss as it is
            self.release([x for x in arguments if not (only_reads and isinstance(x, ILossFunction))], causes, node)
            is_query = re.match("get|is|to|size|shape|length|contains|stream|sum|mean|max|min|iterator", name)
            if isinstance(receiver, (*CONTAINERS, Unknown)) and not is_query:
                self.spoil(receiver, causes)
        if is_derived:
            return replace(
                joined([result, *arguments]) or result, candidates=receiver.candidates if name.startswith("get") else ()
            )
        return self.with_path(result, receiver, written, arguments)

    def unfollowed(self, node: Node) -> Causes:
        remedy = (
            f"If it changes nothing, say so with values={{{node.brief!r}: None}}"
            if len(node.text) < 200
            else "Write it out here"
        )
        return fault(
            node, f"{node.focus.brief[:60]} may change the network, and its code is not at hand. {remedy}"
        ).causes

    def release(self, value: Any, causes: Causes, call: Node | None, *, only_builders: bool = False) -> None:
        """Hand ``value`` to code that is not evaluated."""
        for each in list(contents(value, fields=not only_builders)):
            network = self.network_of(each)
            if network and (isinstance(each, Running) or only_builders):
                self.seal(network)
            elif network and call and not network.sealed and not network.handed_over:
                network.handed_over = network.conf.clone(), self.heap.spoilt(each), call
            if isinstance(each, RecordBuilder) or (isinstance(each, MUTABLE) and not only_builders):
                self.heap.spoil(each, causes)
            elif isinstance(each, Closure) and call is not None:
                self._release_closure(each, causes, call)

    def _release_closure(self, closure: Closure, causes: Causes, call: Node) -> None:
        effects = self.unit.effects(closure.node)
        self.cloud(effects, Unknown(causes))
        if effects.builds:
            arguments = [self.outside(each) for each in parameters_of(closure.node)]
            self.fork(Unknown(causes), [lambda: self.call_closure(closure, arguments, call), lambda: None])

    def ask(self, receiver: object, arguments: list[Any], node: Node) -> Any:
        """The value of the call, field or element ``node``, which only the user can give."""
        exact = node.brief if node.end - node.start < 400 else f"….{node.focus.brief[:60]}"
        text = exact
        if node.type in ("method_invocation", "array_access", "field_access"):
            owner = node.get("object") or node.get("array")
            label = receiver.label if isinstance(receiver, Unknown) and receiver.label != "(…)" else None
            prefix = label or (owner.brief[-200:] if owner else "")
            parts = node["arguments"].children if "arguments" in node.fields else node.all("index")
            listed = ", ".join(_written(value, part) for value, part in zip(arguments, parts, strict=False))
            member = node.get("name") or node.get("field")
            exact = f"{prefix}[{listed}]" if member is None else f"{prefix}{'.' * bool(prefix)}{member.text}"
            exact += f"({listed})" if "arguments" in node.fields else ""
        if (value := self.given.find(exact, text)) is not ABSENT:
            return value
        if isinstance(receiver, Unknown) and re.match(r"new [\w.]*Builder\(", receiver.label or ""):
            return receiver  # what is missing is the class, not each call on its builder
        if isinstance(receiver, Unknown) and _NUMBERS.fullmatch(receiver.type):
            return Unknown(receiver.causes)  # layer sizes are easier to give as one list
        return missing(node, text, exact)


def _written(value: object, node: Node) -> str:
    """An argument by its value, where that is simple."""
    if type(value) is str:
        return f'"{value[:100]}"'
    return to_string(value) if type(value) in (int, Long, float, Float, bool) else node.brief[:100]

"""Method calls: to the program's own code, to DL4J or to the library."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from compat.common.errors import ConversionError
from compat.dl4j.java import library, natives
from compat.dl4j.java.arithmetic import is_scalar, same
from compat.dl4j.java.declarations import Class, Method, parameters_of
from compat.dl4j.java.dl4j_calls import attempt
from compat.dl4j.java.effects import Effects
from compat.dl4j.java.given import ABSENT
from compat.dl4j.java.heap import CONTAINERS, MUTABLE, NATIVES, contents
from compat.dl4j.java.machine import Running
from compat.dl4j.java.syntax import Node, bare_type
from compat.dl4j.java.unknown_code import UnknownCode
from compat.dl4j.java.values import (
    Array,
    Causes,
    Closure,
    Frame,
    Instance,
    LibraryClass,
    Unknown,
    Why,
    fault,
    joined,
    missing,
    skipped,
)
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.zoo.darknet import add_block

NETWORKS = ("MultiLayerNetwork", "ComputationGraph")


@dataclass(eq=False)
class LombokBuilder:
    """What ``@Builder`` generates."""

    kind: Class
    values: dict[str, Any] = field(default_factory=dict)


class Calls(UnknownCode):
    """``demand`` is set while the arguments of a DL4J call are evaluated, since those are certain to be needed."""

    demand = False

    def arguments(self, node: Node, *, needed: bool = False) -> list[Any]:
        before, self.demand = self.demand, self.demand or needed
        try:
            return self.values_of(node["arguments"].children)
        finally:
            self.demand = before

    def call(self, receiver: Any, node: Node) -> Any:
        """``receiver.name(arguments)``."""
        name = node["name"].text
        is_native = isinstance(receiver, (*NATIVES, type)) and not natives.is_inert(name)
        return self.dispatch(receiver, name, self.arguments(node, needed=is_native), node)

    def dispatch(self, receiver: object, name: str, arguments: list[Any], node: Node) -> Any:
        if isinstance(receiver, Class | Instance | LombokBuilder):
            return self._call_own(receiver, name, arguments, node)
        if isinstance(receiver, JavaEnum) and name == "equals":
            return joined(arguments) or receiver is arguments[0]
        if isinstance(receiver, (*NATIVES, JavaEnum, InputType)):
            return self.call_native(receiver, name, arguments, node)
        if isinstance(receiver, type):
            return self._call_static_native(receiver, name, arguments, node)
        if isinstance(receiver, Closure):
            return self.call_closure(receiver, arguments, node)
        receiver = self.restored(receiver, name, node) or receiver
        if isinstance(receiver, Running) and (answer := self.call_running(receiver, name, arguments, node)) is not None:
            return answer
        if receiver is None:
            raise ConversionError(f"{node['object'].brief[:60] if 'object' in node.fields else 'this'} is null here")
        try:
            return self._call_library(receiver, name, arguments, node)
        except library.NotKnown:
            return self.call_unknown(receiver, name, arguments, node)

    def call_unqualified(self, node: Node) -> Any:
        """``name(arguments)``."""
        name = node["name"].text
        for kind, this in self.surroundings():
            if self.methods_named(this.kind if this else kind, name):
                return self._call_own(this or kind, name, self.arguments(node), node)
        for owner in self.static_imports(name):
            is_own = isinstance(owner, Class) and self.methods_named(owner, name)
            is_known = isinstance(owner, LibraryClass) and name in library.STATICS.get(owner.name, ())
            if is_own or is_known or (isinstance(owner, type) and natives.static_method(owner, name)):
                return self.call(owner, node)
        if (this := self.frame.this) is not None:
            return self.dispatch(this if this.delegate is None else this.delegate, name, self.arguments(node), node)
        return self.call_unknown(None, name, self.arguments(node), node)

    def static_imports(self, name: str) -> list[Any]:
        """The classes from which ``name`` may have been imported."""
        named = [self.unit.imports[name].rpartition(".")[0]] if name in self.unit.imports else []
        return [kind for each in named or self.unit.wildcards if (kind := self.find_type(each)) is not None]

    def _call_static_native(self, kind: type, name: str, arguments: list[Any], node: Node) -> object:
        if name == "builder" and (builder := natives.nested_class(kind, "Builder")):
            return self.create_native(builder, arguments, node)
        if (function := natives.static_method(kind, name)) is None:
            return self.call_unknown(kind, name, arguments, node)
        result = self.apply(node, arguments, function)
        return Array(result) if isinstance(result, list) else result

    # The program's own code

    def _call_own(self, receiver: Any, name: str, arguments: list[Any], node: Node) -> object:
        kind, this = (receiver, None) if isinstance(receiver, Class) else (receiver.kind, receiver)
        if not isinstance(receiver, LombokBuilder) and (
            method := self.overload(self.methods_named(kind, name), arguments)
        ):
            return self.call_method(method, this, arguments, node)
        if this is not None and kind.name == "Builder" and kind.outer and kind.bases:  # it extends one of DL4J's
            return fault(node, natives.own_class(kind.outer.name))
        result = self._call_generated(receiver, kind, name, arguments, node)
        return self.call_unknown(receiver, name, arguments, node) if result is ABSENT else result

    def _call_generated(self, receiver: Any, kind: Class, name: str, arguments: list[Any], node: Node) -> object:
        """The methods that enums, records and Lombok supply."""
        if isinstance(receiver, LombokBuilder):
            if name != "build":
                receiver.values[name] = arguments[0] if len(arguments) == 1 and name in kind.fields else ABSENT
                return receiver if receiver.values[name] is not ABSENT else ABSENT
            this = self.instantiate(kind, [], node)
            for key, value in receiver.values.items():
                self.store(this.fields.get(f"{kind.name}.{key}") or self.statics_of(kind)[key], value, node)
            return this
        constants = [self.statics_of(kind)[each["name"].text].value for each in kind.constants]
        if isinstance(receiver, Class):
            if name == "valueOf" and constants:
                found = (each for each in constants if arguments == [getattr(each, "constant", None)])
                return joined(arguments) or next(found, ABSENT)
            is_lombok = name == "builder" and "@Builder" in kind.modifiers
            return Array(constants) if name == "values" and constants else LombokBuilder(kind) if is_lombok else ABSENT
        if receiver.constant and name in ("name", "toString", "ordinal", "equals"):
            simple = constants.index(receiver) if name == "ordinal" else receiver.constant
            return joined(arguments) or same(receiver, arguments[0]) if arguments else simple
        verb, short = re.fullmatch("(get|is|set|)(.*)", name).groups()  # type: ignore[union-attr]
        cell = self.field(kind, receiver, name) or self.field(kind, receiver, short[:1].lower() + short[1:])
        cell = cell or self.field(kind, receiver, short)
        if cell is None or len(arguments) != (verb == "set"):
            return ABSENT
        return self.store(cell, arguments[0], node) if arguments else self.read(cell)

    def call_method(self, method: Method, this: Instance | None, arguments: list[Any], node: Node) -> Any:
        """Run ``method`` if a network may depend on it, and otherwise only allow for what it may change."""
        effects = method.owner.unit.effects(method.node)
        is_endless = bool(self.guards or self.pending) and sum(frame.method is method for frame in self.frames) > 1
        if is_endless or not self._is_needed(method, effects, arguments):
            reason = fault(node, "this recursion depends on unknown values") if is_endless else skipped(method.node)
            reason = Unknown(reason.causes.union(*self.guards)) if is_endless else reason
            self.cloud(effects, reason)
            self._lend(method, arguments, reason.causes)
            if is_scalar(method.returns) or method.returns == "void" or self._can_know(method):
                return replace(reason, type=method.returns)
            return replace(self.ask(None, arguments, node), type=method.returns)
        if this is None and not method.is_static:
            this = self.detached_instance(method.owner)
        before, self.demand = self.demand, False
        try:
            value = self.invoke(method, this, arguments, node)
        finally:
            self.demand = before
        return self.as_seen_from_outside(value, method.owner, node)

    def as_seen_from_outside(self, value: object, owner: Class, node: Node) -> Any:
        """An unknown number from another class is asked for as it is written here, not by that class's insides."""
        if not isinstance(value, Unknown) or not is_scalar(value.type):
            return value
        if any(owner in self.lineage(kind) for kind, _ in self.surroundings()):
            return value
        inside = [
            c
            for c in value.causes
            if c.node.source is not node.source or owner.node.start <= c.node.start < owner.node.end
        ]
        if not inside or any(cause.why is Why.SKIPPED for cause in value.causes):
            return value
        return replace(missing(node, node.brief), type=value.type)

    def _is_needed(self, method: Method, effects: Effects, arguments: list[Any]) -> bool:
        if (
            self.demand
            or effects.builds
            or method.node in self.task.needed
            or not method.effects.called | effects.assigned
        ):
            return True
        returned = self.find_type(method.returns.removesuffix("[]"), method.owner.unit)
        cells = [cell for name in effects.exposed for cell in self.field_cells.get(name[1:], ())]
        held = contents([arguments, [cell.value for cell in cells]])
        return (
            isinstance(returned, type)
            or bare_type(method.returns) in NETWORKS
            or any(isinstance(x, (*NATIVES, Closure)) for x in held)
        )

    def _can_know(self, method: Method) -> bool:
        """Whether evaluating it could give more than another object from outside."""
        kind = bare_type(method.returns)
        is_container = (
            kind.endswith(("[]", "List", "Map"))
            or kind in ("INDArray", "Object", "Seq", "Vector", "Option", "Function", "Pair")
            or len(kind) == 1
        )
        return is_container or self.find_type(method.returns, method.owner.unit) is not None

    def _lend(self, method: Method, arguments: list[Any], causes: Causes) -> None:
        """Allow for what the skipped ``method`` does to its arguments."""
        exposed = method.owner.unit.effects(method.node["body"]).exposed
        names = [each.name for each in method.parameters]
        for index, value in enumerate(arguments):
            if names[min(index, len(names) - 1)] in exposed:
                self.release(value, causes, None)

    def call_closure(self, closure: Closure, arguments: list[Any], node: Node) -> Any:
        self.step(node)
        code, around = closure.node, closure.frame
        frame = Frame(around.kind, around.this, None, node, [*around.scopes, {}])

        def body() -> Any:
            if code.type == "method_reference":
                owner, name = self.evaluate(code.children[0]), code.children[-1].text
                is_unbound = isinstance(owner, LibraryClass) and name not in library.STATICS.get(owner.name, ())
                owner, *rest = arguments if is_unbound else [owner, *arguments]
                return self.dispatch(owner, name, rest, code)
            for parameter, value in zip(parameters_of(code), arguments, strict=False):
                self.declare(parameter.name, parameter.type, value, parameter.node)
            if code["body"].type != "block":
                return self.evaluate(code["body"])
            return self.execute_all([code["body"]])

        return self.run_frame(frame, body)

    # The library

    def library_function(self, receiver: object, name: str) -> Callable[..., Any] | None:
        if isinstance(receiver, LibraryClass):
            return library.STATICS.get(receiver.name, {}).get(name)
        return library.method_of(receiver, name)

    def _call_library(self, receiver: Any, name: str, arguments: list[Any], node: Node) -> object:
        is_static = isinstance(receiver, LibraryClass)
        if is_static and (receiver.name, name) == ("DarknetHelper", "addLayers") and arguments:
            self.change(arguments[0], [], self.apply(node, arguments, add_block), node)
            return arguments[0]
        if name in ("forEach", "map", "mapToObj", "mapToInt") and isinstance(receiver, list | dict):
            return self._each(receiver, arguments[-1], node)
        if (function := self.library_function(receiver, name)) is None:
            raise library.NotKnown
        operands = arguments if is_static else [receiver, *arguments]
        target = next((x for x in operands[2 * (name == "arraycopy") :][:1] if isinstance(x, CONTAINERS)), None)
        changes = (
            target is not None
            and library.CHANGING.fullmatch(name)
            and not (isinstance(target, np.ndarray) and name == "add")
        )
        stores = (
            isinstance(receiver, list | dict)
            and name in ("add", "set", "put")
            and not isinstance(receiver, library.StringBuilder)
        )
        wraps = (
            is_static
            and (name in ("asList", "of", "singletonList") or receiver.name in ("Pair", "Triple"))
            and not any(isinstance(x, Unknown) and "[]" in x.type for x in arguments)
        )
        causes: Causes = frozenset()
        for operand in [] if wraps else operands[:-1] if stores else operands:
            is_shallow = isinstance(receiver, list | dict) and not isinstance(operand, Unknown)
            causes |= self.heap.spoilt(operand) if is_shallow else self.heap.doubts(operand)
        if causes and is_static and receiver.name == "Nd4j" and not any(isinstance(x, list) for x in arguments):
            raise library.NotKnown
        result = Unknown(causes) if causes else attempt(node, lambda: function(*operands))
        if changes:
            self.heap.touch(target)
            if isinstance(result, Unknown):
                self.heap.spoil(target, result.causes)
        return self.taken_from(target, result)

    def taken_from(self, container: object, value: object) -> Any:
        """``value``, which may be new or an element of ``container``."""
        if isinstance(value, MUTABLE) and id(value) not in self.heap.tracked:
            holder = self.heap.tracked.get(id(container))
            is_part = holder is not None and (bool(holder.holders) or isinstance(value, np.ndarray))
            self.heap.track(value, holder.born if holder and is_part else None)
            if is_part:
                self.heap.hold(container, value)
        return value

    def _each(self, items: Any, action: object, node: Node) -> object:
        if not isinstance(action, Closure) or self.heap.spoilt(items):
            return self.call_unknown(
                Unknown(self.heap.spoilt(items) or fault(node, "cannot follow this").causes), "", [action], node
            )
        rows = (
            [[key, items[key]] for key in library.keys_of(items)] if isinstance(items, dict) else [[x] for x in items]
        )
        return [self.call_closure(action, row, node) for row in rows]

"""What a name or a call means in Kotlin and Scala, where that depends on a value's type.

A receiver, of an extension or of a lambda such as ``apply``'s, is a local variable called ``this``.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, cast

from compat.common.errors import ConversionError
from compat.dl4j.java import library, natives, prelude
from compat.dl4j.java.declarations import Class, Method
from compat.dl4j.java.effects import effects_of
from compat.dl4j.java.given import ABSENT, as_declared
from compat.dl4j.java.heap import NATIVES
from compat.dl4j.java.idioms import Idioms, beyond_java
from compat.dl4j.java.machine import Running
from compat.dl4j.java.resolution import UNFIT
from compat.dl4j.java.syntax import Node
from compat.dl4j.java.unknown_code import ONLY_LOOKS
from compat.dl4j.java.values import Cell, Closure, Instance, LibraryClass, Unknown, missing
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.schema.javalike import JavaEnum


class Members(Idioms):
    """The whole evaluator."""

    # Names

    def _receivers(self) -> Iterator[Any]:
        return (cell.value for cell in self.cells("this"))

    @beyond_java
    def _this(self, node: Node) -> object:
        return next(self._receivers(), None) if self.local("this") else super()._this(node)

    def field(self, kind: Class, this: Instance | None, name: str) -> Cell | None:
        """Outside Java a subclass's value replaces its parent's."""
        is_virtual = this is not None and kind.unit.text.language != "Java" and kind in self.lineage(this.kind)
        return super().field(this.kind if this and is_virtual else kind, this, name)

    @beyond_java
    def _identifier(self, node: Node) -> object:
        name = node.text
        if name == "$" or (name == "math" and not self._variable(name)):
            return LibraryClass("$" if name == "$" else "Math")
        if "." in name:  # an import's other name
            owner, _, member = name.rpartition(".")
            return self.find_type(name) or self._static_member(self.find_type(owner), member) or missing(node, name)
        if not self._variable(name):
            if (owner := self._owner_of(name, [], only_own=True)) is not ABSENT:
                return self.dispatch(owner, name, [], node)
            getter = _getter(name)
            for receiver in (
                each for each in self._receivers() if name[0].islower() and self._has_method(each, getter)
            ):
                return self.dispatch(receiver, getter, [], node)
            if name in ("PI", "Pi"):
                return library.CONSTANTS["Math"]["PI"]
        return super()._identifier(node)

    @beyond_java
    def _variable(self, name: str) -> Cell | None:
        if cell := self.local(name):
            return cell
        own = (self.field(each.kind, each, name) for each in self._receivers() if isinstance(each, Instance))
        if cell := next(filter(None, own), None) or super()._variable(name):
            return cell
        return next(filter(None, (self.field(top, None, name) for top in self.program.tops(self.unit, name))), None)

    def _owner_of(self, name: str, arguments: list[Any], *, only_own: bool = False) -> Any:
        """What has the method ``name``, among the receivers, the classes round here and the files beside this."""
        for receiver in self._receivers():
            is_meant = not (only_own and isinstance(receiver, NATIVES)) and self._has_method(receiver, name)
            if is_meant or self._extension(name, [receiver, *arguments]):
                return receiver
        imported = [each for each in self.static_imports(name) if isinstance(each, Class)]
        for owner in (
            *(this or kind for kind, this in self.surroundings()),
            *imported,
            *self.program.tops(self.unit, name),
        ):
            if any(
                not _is_extension(each)
                for each in self.methods_named(owner.kind if isinstance(owner, Instance) else owner, name)
            ):
                return owner
        return ABSENT

    def _has_method(self, receiver: object, name: str) -> bool:
        if isinstance(receiver, Class | Instance):
            return bool(self.methods_named(receiver if isinstance(receiver, Class) else receiver.kind, name))
        if isinstance(receiver, (*NATIVES, JavaEnum, InputType)):
            try:
                return natives.is_inert(name) or bool(natives.method(receiver, name))
            except ConversionError:
                return False
        if isinstance(receiver, Running):
            return name in ("init", "fit", "setListeners", "setLearningRate", "setParams")
        return not isinstance(receiver, LibraryClass) and self.library_function(receiver, name) is not None

    def _extension(self, name: str, arguments: list[Any]) -> Method | None:
        """The one that takes ``arguments``, of which the first is the receiver. Within itself, a member is meant."""
        owners = [kind for kind, _ in self.surroundings()] + self.program.tops(self.unit, name)
        owners += [each for each in self.static_imports(name) if isinstance(each, Class)]
        found = {each: None for kind in owners for each in self.methods_named(kind, name) if _is_extension(each)}
        if self.frame.method in found and self._has_method(arguments[0], name):
            return None
        fitting = [each for each in found if self.cost(each, arguments) < UNFIT]
        return self.overload(fitting, arguments) if fitting else None

    # Calls

    @beyond_java
    def call_unqualified(self, node: Node) -> Any:
        name = node["name"].text
        if (cell := self.local(name)) and (self.language == "Scala" or isinstance(cell.value, Closure)):
            return self._apply(cell, self.arguments(node), node)
        is_native = any(isinstance(each, NATIVES) and self._has_method(each, name) for each in self._receivers())
        arguments = self.arguments(node, needed=is_native and not natives.is_inert(name))
        if name in ("apply", "run") and self.local("this") and arguments and isinstance(arguments[0], Closure):
            return self.dispatch(self._this(node), name, arguments, node)
        if (owner := self._owner_of(name, arguments)) is not ABSENT:
            return self.dispatch(owner, name, arguments, node)
        if (cell := self._variable(name)) and (self.language == "Scala" or isinstance(cell.value, Closure)):
            return self._apply(cell, arguments, node)
        if isinstance(kind := self.find_type(name), Class):
            return self.dispatch(kind, "apply", arguments, node)
        for owner in self.static_imports(name):
            if isinstance(owner, type) and natives.static_method(owner, name):
                return self.dispatch(owner, name, arguments, node)
        maths = {"maxOf": "max", "minOf": "min"}.get(name, name)
        if maths in library.STATICS["Math"] and (maths, self.language) != (
            "round",
            "Kotlin",
        ):  # that one rounds to even
            return self.dispatch(LibraryClass("Math"), maths, arguments, node)
        if (receiver := next(self._receivers(), None)) is not None and not ONLY_LOOKS.fullmatch(name):
            return self.dispatch(receiver, name, arguments, node)
        return self.call_unknown(None, name, arguments, node)

    def _apply(self, cell: Cell, arguments: list[Any], node: Node) -> Any:
        """``variable(arguments)``."""
        value = self.read(cell)
        if isinstance(value, Closure) and cell.type == "Extension":
            receiver, *rest = arguments or [self._this(node)]
            return self.call_closure(_bound(value, receiver), rest, node)
        if isinstance(value, Unknown) and value.label:
            return self.call_unknown(None, cell.name, arguments, node)
        return self.dispatch(value, "invoke" if isinstance(value, Closure) else "apply", arguments, node)

    @beyond_java
    def call(self, receiver: Any, node: Node) -> Any:
        return None if receiver is None and "safe" in node.fields else super().call(receiver, node)

    @beyond_java
    def dispatch(self, receiver: Any, name: str, arguments: list[Any], node: Node) -> Any:
        is_own = isinstance(receiver, Class | Instance) and self._has_method(receiver, name)
        if self.language == "Kotlin" and not is_own:
            if (cell := self.local(name)) and cell.type == "Extension" and not self._has_method(receiver, name):
                return self._apply(cell, [receiver, *arguments], node)
            if method := self._extension(name, [receiver, *arguments]):
                this = next((this for kind, this in self.surroundings() if kind is method.owner), None)
                return self.call_method(method, this, [receiver, *arguments], node)
            if name in ("apply", "run", "also", "let") and len(arguments) == 1 and isinstance(arguments[0], Closure):
                takes_it = name in ("also", "let") or arguments[0].node.type == "method_reference"
                result = self.call_closure(
                    arguments[0] if takes_it else _bound(arguments[0], receiver), [receiver] * takes_it, node
                )
                return receiver if name in ("apply", "also") else result
        if (
            isinstance(receiver, Class)
            and name == "apply"
            and not self.overload(self.methods_named(receiver, name), arguments)
        ):
            return self.instantiate(receiver, arguments, node)
        if isinstance(receiver, Class) and "object" in receiver.modifiers and len(self.lineage(receiver)) > 1:
            receiver = self.detached_instance(receiver)
        if name in ("plusAssign", "append") and isinstance(receiver, list | dict) and len(arguments) == 1:
            is_table = isinstance(receiver, dict)
            is_several = isinstance(receiver, list) and prelude.adds_several(receiver, arguments[0])
            is_several &= self.language == "Kotlin"
            if not isinstance(receiver, library.StringBuilder) and (isinstance(arguments[0], tuple) or not is_table):
                name, arguments = (
                    ("put", list(arguments[0])) if is_table else ("addAll" if is_several else "add", arguments)
                )
        if name == "update" and isinstance(receiver, list | dict):
            name = "put" if isinstance(receiver, dict) else "set"
        return super().dispatch(receiver, name, arguments, node)

    @beyond_java
    def library_function(self, receiver: object, name: str) -> Callable[..., Any] | None:
        if isinstance(receiver, LibraryClass) and receiver.name == "$":
            return prelude.FUNCTIONS[name]
        return prelude.method_of(receiver, name, self.language) or super().library_function(receiver, name)

    # Properties

    @beyond_java
    def _member(self, owner: Any, node: Node) -> object:
        """A field, or else a method or a getter that is called without parentheses."""
        name = node["field"].text
        if owner is None and "safe" in node.fields:
            return None
        if (
            name[0].isupper()
            or name == "this"
            or isinstance(owner, Unknown | LibraryClass)
            or self._field_of(owner, node)
        ):
            return super()._member(owner, node)
        is_java = isinstance(owner, (*NATIVES, JavaEnum, Running, Instance)) and not (
            isinstance(owner, Instance) and self._has_method(owner, name)
        )
        if (
            self.language == "Kotlin"
            and is_java
            and not (name in ("name", "ordinal") and (isinstance(owner, JavaEnum) or getattr(owner, "constant", None)))
        ):
            name = name if self._extension(name, [owner]) else _getter(name)
        return self.dispatch(owner, name, [], node)

    @beyond_java
    def _field_of(self, owner: object, node: Node) -> Cell | None:
        if isinstance(owner, Class | Instance):
            this = owner if isinstance(owner, Instance) else None
            return self.field(this.kind if this else cast(Class, owner), this, node["field"].text)
        return None

    @beyond_java
    def _assign(self, target: Node, symbol: str, operand: Any, node: Node) -> tuple[object, object]:
        """Java's setters are Kotlin's properties, and maps are indexed like arrays."""
        name = target["field"].text if target.type == "field_access" else target.text
        setter = "set" + _getter(name).removeprefix("get").removeprefix("is")
        owner = target.get("object") or target.get("array")
        if symbol or (owner and effects_of(owner).assigned):
            return super()._assign(target, symbol, operand, node)
        if owner is None:
            owners = [] if self.local(name) else [each for each in self._receivers() if self._has_method(each, setter)]
        else:
            owners = [self.evaluate(owner)]
        if owners and isinstance(owners[0], NATIVES):
            before, self.demand = self.demand, True
            value, self.demand = operand(), before
            self.dispatch(owners[0], setter, [value], node)
        elif owners and target.type == "array_access" and isinstance(owners[0], list | dict):
            key = self.evaluate(target["index"])
            value = as_declared(operand(), getattr(owners[0], "element", ""), "the element")
            self.dispatch(owners[0], "put" if isinstance(owners[0], dict) else "set", [key, value], node)
        else:
            return super()._assign(target, symbol, operand, node)
        return None, None


def _getter(name: str) -> str:
    """The Java method behind one of Kotlin's properties."""
    return name if name[:2] == "is" and name[2:3].isupper() else f"get{name[0].upper()}{name[1:]}"


def _is_extension(method: Method) -> bool:
    return bool(method.parameters) and method.parameters[0].name == "this"


def _bound(closure: Closure, receiver: object) -> Closure:
    scopes = [*closure.frame.scopes, {"this": Cell("this", "", receiver)}]
    return Closure(closure.node, replace(closure.frame, scopes=scopes))

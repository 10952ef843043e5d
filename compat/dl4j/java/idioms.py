"""The few nodes that the lowering of Kotlin and Scala adds to Java's, and statements that have values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

from compat.dl4j.java import library
from compat.dl4j.java.arithmetic import NUMBERS, is_number, promoted
from compat.dl4j.java.binding import Binding
from compat.dl4j.java.given import ABSENT, as_declared
from compat.dl4j.java.prelude import adds_several
from compat.dl4j.java.syntax import Node
from compat.dl4j.java.values import Array, Cell, Closure, Instance, LibraryClass, Unknown, fault, missing

Action = TypeVar("Action", bound=Callable[..., Any])


def beyond_java(method: Action) -> Action:
    """Applies ``method`` only while Kotlin or Scala runs."""

    @wraps(method)
    def chosen(self: "Idioms", *arguments: Any) -> Any:
        if self.language == "Java":
            return getattr(Binding, method.__name__)(self, *arguments)
        return method(self, *arguments)

    return cast(Action, chosen)


@dataclass(frozen=True, eq=False)
class Lazy(Closure):
    """A value that is computed when it is first read."""


class Idioms(Binding):
    """The method ``_x`` evaluates the node ``x``."""

    @property
    def language(self) -> str:
        return self.unit.text.language

    # Statements have values

    @beyond_java
    def _block(self, node: Node) -> Any:
        with self.scope():
            self.execute_all(node.children[:-1])
            return self._value_of(node.children[-1]) if node.children else None

    def _value_of(self, node: Node) -> object:
        if node.type == "expression_statement":
            return self.evaluate(node.children[0])
        if node.type.endswith(("statement", "declaration")) and node.type not in ("if_statement", "try_statement"):
            self.execute_all([node])
            return None
        return self.evaluate(node)

    @beyond_java
    def _run(self, node: Node | None) -> object:
        with self.scope():
            return node and self._value_of(node)

    def _statement_as_value(self, node: Node) -> None:
        self.execute_all([node])

    _enhanced_for_statement = _while_statement = _do_statement = _statement_as_value

    def _spread_argument(self, node: Node) -> Unknown:
        return fault(node, "syntax error: only an argument can be spread")

    def _unsupported(self, node: Node) -> Unknown:
        self._pass_over(node, reason := fault(node, node.text))
        return reason

    def _given_for(self, node: Node) -> object:
        return ABSENT if getattr(node, "is_helper", False) else super()._given_for(node)

    # Values

    def _lazy_expression(self, node: Node) -> Lazy:
        return Lazy(node["value"], self.frame)

    def read(self, cell: Cell) -> Any:
        if isinstance(lazy := super().read(cell), Lazy):
            with self.heap.timeless():
                cell.value = fault(lazy.node, f"{cell.name} depends on itself")
                self.store(cell, self.run_frame(lazy.frame, lambda: self.evaluate(lazy.node)), lazy.node)
            return self.read(cell)
        return lazy

    def _component(self, node: Node) -> object:
        """A part of a tuple, a list or a data class."""
        whole, index = self.evaluate(node["of"]), int(node["index"].text)
        if isinstance(whole, Instance) and whole.kind.constructors:
            cell = self.field(whole.kind, whole, whole.kind.constructors[-1].parameters[index].name)
            return cell and self.read(cell)
        if isinstance(whole, Unknown) and whole.label:
            return missing(node, node["name"].text)
        if isinstance(whole, Unknown) or self.heap.spoilt(whole):
            return Unknown(self.heap.doubts(whole))
        return whole[library.at(whole, index)]

    @beyond_java
    def _array_initializer(self, node: Node) -> Array:
        array = super()._array_initializer(node)
        if array and all(map(is_number, array)) and any(isinstance(each, float) for each in array):
            as_declared(array, f"{promoted(*array)}[]", "")
        elif array and len(kinds := {getattr(each, "element", "") for each in array}) == 1 and (kind := kinds.pop()):
            array.element = f"{kind}[]"
        return array

    @beyond_java
    def _cast_expression(self, node: Node) -> object:
        value, kind = super()._cast_expression(node), node["type"].text
        return library.parser(kind)(value) if type(value) is str and kind in NUMBERS else value

    @beyond_java
    def _operate(self, symbol: str, left: object, right: object, node: Node) -> object:
        if symbol == "+" and isinstance(left, list):
            return self.dispatch(
                LibraryClass("$"), "joined" if adds_several(left, right) else "appended", [left, right], node
            )
        if symbol in ("==", "!=") and all(isinstance(each, list | tuple | dict) for each in (left, right)):
            return fault(node, "a comparison of collections cannot be followed")
        return super()._operate(symbol, left, right, node)

    @beyond_java
    def _element(self, array: Any, index: Any, node: Node) -> object:
        return (
            self.dispatch(array, "get", [index], node)
            if isinstance(array, dict)
            else super()._element(array, index, node)
        )

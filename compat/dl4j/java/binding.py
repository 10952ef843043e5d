"""Named, default and spread arguments, which Kotlin and Scala have and Java has not."""

from dataclasses import dataclass
from typing import Any

from compat.dl4j.java.declarations import Class, Method, Unit, Variable, modifiers, parameters_of
from compat.dl4j.java.given import ABSENT
from compat.dl4j.java.resolution import UNFIT
from compat.dl4j.java.statements import Statements
from compat.dl4j.java.syntax import Node
from compat.dl4j.java.values import Array, Closure, Instance, Unknown
from compat.dl4j.schema.builders import RecordBuilder

FUNCTION_TYPES = ("Function", "Extension")


class Named(tuple[str, Any]):
    """A parameter's name and its argument."""


@dataclass(frozen=True)
class Default:
    """Stands for an argument that is left out, until the function's own scope is there to evaluate it in."""

    node: Node


class Arranged(list[Any]):
    """One argument for each parameter."""


def arranged(parameters: list[Variable], arguments: list[Any]) -> Arranged | None:
    """``arguments`` in the order of ``parameters``, if they fit."""
    if isinstance(arguments, Arranged):
        return arguments if len(arguments) == len(parameters) else None
    given, waiting = dict[str, Any](), list(arguments)
    if parameters and waiting and parameters[-1].type in FUNCTION_TYPES and isinstance(waiting[-1], Closure):
        given[parameters[-1].name] = waiting.pop()  # a lambda after the parentheses
    index = 0
    for value in waiting:
        name, value = value if isinstance(value, Named) else (None, value)
        if name is None and index < len(parameters) and "vararg" in modifiers(parameters[index].node):
            given.setdefault(parameters[index].name, Array()).append(value)
            continue
        name = name or (parameters[index].name if index < len(parameters) else "")
        if name in given or name not in (each.name for each in parameters):
            return None
        given[name], index = value, index + 1
    for each in parameters:
        if "vararg" in modifiers(each.node):
            spread = next((x for x in given.setdefault(each.name, Array()) if isinstance(x, Spread)), None)
            given[each.name] = given[each.name] if spread is None else Unknown(spread.causes, spread.label, each.type)
        elif each.name not in given and each.initial is None:
            return None
    return Arranged(given[each.name] if each.name in given else Default(each.initial) for each in parameters)  # type: ignore[arg-type]


class Spread(Unknown):
    """Any number of arguments."""


class Binding(Statements):
    """Brings the arguments of a call into the order that Java would need."""

    def _named_argument(self, node: Node) -> Named:
        return Named((node["name"].text, self.evaluate(node["value"])))

    def values_of(self, nodes: list[Node]) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            if node.type != "spread_argument":
                values.append(self.evaluate(node))
                continue
            items = self.evaluate(node.children[0])
            if isinstance(items, list) and not self.heap.spoilt(items):
                values += items
            else:
                values.append(Spread(self.heap.doubts(items) or self.unfollowed(node), getattr(items, "label", None)))
        return values

    def declare(self, name: str, kind: str, value: object, node: Node) -> None:
        super().declare(name, kind, self.evaluate(value.node) if isinstance(value, Default) else value, node)

    def outside(self, variable: Variable, hint: str = "") -> Any:
        """Where no caller is at hand, a parameter has its default, unless the user gives it."""
        default = variable.initial
        if variable.node.type != "formal_parameter" or default is None or default.type == "implicit":
            return super().outside(variable, hint)
        if (given := self.given.find(variable.name)) is not ABSENT:
            return given
        self.notes.append(f"{variable.node.place}: {variable.name} has its default, which a caller may replace")
        return Default(default)

    def _arranged(self, method: Method, arguments: list[Any]) -> list[Any] | None:
        return arguments if method.node.source.language == "Java" else arranged(method.parameters, arguments)

    def overload(self, methods: list[Method], arguments: list[Any]) -> Method | None:
        return super().overload([each for each in methods if self._arranged(each, arguments) is not None], arguments)

    def cost(self, method: Method, arguments: list[Any]) -> int:
        return UNFIT if (ordered := self._arranged(method, arguments)) is None else super().cost(method, ordered)

    def _mismatch(self, value: object, declared: str, unit: Unit) -> int:
        if unit.text.language == "Java" or isinstance(value, Unknown) or value is None:
            return super()._mismatch(value, declared, unit)
        if isinstance(value, Default) or len(declared) < 2 or declared == "Object":  # which any type parameter is
            return 30
        if isinstance(value, Closure) != (declared in FUNCTION_TYPES):
            return 40 if isinstance(value, Closure) and not self.find_type(declared, unit) else UNFIT
        wanted = self.find_type(declared, unit)
        if isinstance(value, Class) and isinstance(wanted, Class):  # an object
            return 0 if wanted in self.lineage(value) else UNFIT
        if isinstance(value, RecordBuilder) and isinstance(wanted, type) and not isinstance(value, wanted):
            is_kin = issubclass(wanted, RecordBuilder) and hasattr(wanted, "record") and hasattr(type(value), "record")
            return 5 if is_kin and issubclass(value.record, wanted.record) and value.record != wanted.record else UNFIT  # type: ignore[attr-defined]
        return super()._mismatch(value, declared, unit)

    def call_method(self, method: Method, this: Instance | None, arguments: list[Any], node: Node) -> Any:
        return super().call_method(method, this, self._arranged(method, arguments) or [], node)

    def invoke(self, method: Method, this: Instance | None, arguments: list[Any], call: Node | None) -> Any:
        return super().invoke(
            method, this, arguments if call is None else self._arranged(method, arguments) or [], call
        )

    def call_closure(self, closure: Closure, arguments: list[Any], node: Node) -> Any:
        if closure.node.source.language != "Java":
            arguments = arranged(parameters_of(closure.node), arguments) or arguments
        return super().call_closure(closure, arguments, node)

"""Expressions. One that fails has a fault for its value, which matters only if a configuration uses it."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from compat.common.errors import ConversionError
from compat.dl4j.java import arithmetic, library, natives
from compat.dl4j.java.arithmetic import LONGEST, NUMBERS, Char, cast, default_of, is_number, promoted, truth, unboxed
from compat.dl4j.java.creation import Creation
from compat.dl4j.java.declarations import Class
from compat.dl4j.java.given import ABSENT, as_declared
from compat.dl4j.java.heap import NATIVES
from compat.dl4j.java.syntax import Node, bare_type, type_name
from compat.dl4j.java.values import (
    Array,
    Cause,
    Cell,
    Closure,
    Instance,
    LibraryClass,
    Unknown,
    Why,
    fault,
    joined,
    missing,
)
from compat.dl4j.schema.javalike import JavaEnum

_CHAINED = ("method_invocation", "field_access")
_LONGEST_KEY = 400


class Expressions(Creation):
    """The method ``_x`` evaluates the grammar's node ``x``."""

    def evaluate(self, node: Node) -> Any:
        try:
            if node.type.endswith(("integer_literal", "point_literal")):
                return arithmetic.number(node.text[:400], node.type.endswith("integer_literal"))
            if node.type in ("true", "false", "null_literal"):
                return {"true": True, "false": False}.get(node.type)
            handler = getattr(self, "_chain" if node.type in _CHAINED else f"_{node.type}", None)
            value = handler(node) if handler else missing(node, node.brief[:_LONGEST_KEY])
        except ConversionError as error:
            value = fault(node, str(error))
        except (ArithmeticError, LookupError, TypeError, ValueError):  # what Java's compiler would not have passed
            value = fault(node, "this is not valid Java: its operands do not fit")
            self.cloud(self.unit.effects(node), value)
        if isinstance(value, Unknown) and node.type != "identifier" and (given := self._given_for(node)) is not ABSENT:
            return given
        return value

    def _given_for(self, node: Node) -> object:
        return self.given.find(node.brief) if self.given.values and node.end - node.start < _LONGEST_KEY else ABSENT

    # Literals and names

    def _string_literal(self, node: Node) -> str:
        return arithmetic.unquoted(node.text)

    def _character_literal(self, node: Node) -> Char:
        return Char(ord(arithmetic.unquoted(node.text)))

    def _parenthesized_expression(self, node: Node) -> object:
        return self.evaluate(node.children[0])

    def _this(self, node: Node) -> object:
        return self.frame.this or self.frame.kind

    def _lambda_expression(self, node: Node) -> Closure:
        return Closure(node, replace(self.frame, scopes=list(self.frame.scopes)))

    _method_reference = _lambda_expression

    def _identifier(self, node: Node) -> object:
        name = node.text
        if cell := self._variable(name):
            return self.read(cell)
        for owner in self.static_imports(name):
            if (value := self._static_member(owner, name)) is not None:
                return value
        return self.find_type(name) or self.read(self._free_variable(node))

    def _variable(self, name: str) -> Cell | None:
        if cell := self.local(name):
            return cell
        found = (self.field(kind, this, name) for kind, this in self.surroundings())
        return next((cell for cell in found if cell), None)

    def _free_variable(self, node: Node) -> Cell:
        """A name that nothing here declares: inherited, or outside the snippet."""
        cells = self.statics_of(self.program.main.top)
        if node.text not in cells:
            cells[node.text] = Cell(node.text, "", self.clouded.get(node.text) or missing(node, node.text))
            self.field_cells.setdefault(node.text, []).append(cells[node.text])
        return cells[node.text]

    def _static_member(self, owner: Any, name: str) -> object:
        if isinstance(owner, LibraryClass):
            return library.CONSTANTS.get(owner.name, {}).get(name)
        if isinstance(owner, type):
            found = natives.constant(owner, name)
            return natives.nested_class(owner, name) if found is None else found
        cell = self.field(owner, None, name)
        return self.read(cell) if cell else self._nested(owner, [name])

    # Chains of calls and fields

    def _chain(self, node: Node) -> object:
        """A loop, since a builder's chain may have thousands of links."""
        links, value = [], ABSENT
        while node.type in _CHAINED and "object" in node.fields and (value := self._whole(node)) is ABSENT:
            links.append(node)
            node = node["object"]
        if value is ABSENT and node.type == "method_invocation":
            value = self.call_unqualified(node) if (value := self._given_for(node)) is ABSENT else value
        elif value is ABSENT and node.type == "super":
            value = self._call_super(links.pop())
        elif value is ABSENT:
            value = self.evaluate(node)
        for link in reversed(links):
            try:
                value = self.call(value, link) if link.type == "method_invocation" else self._member(value, link)
            except ConversionError as error:
                value = fault(link, str(error))
                self.cloud(self.unit.effects(link), value)
        is_count = links and (links[0].get("name") or links[0]["field"]).text in ("size", "length")
        if is_count and isinstance(value, Unknown) and all(_is_elsewhere(cause, node) for cause in value.causes):
            return missing(links[0], links[0].brief)  # easier to give than whatever another file counts
        return value

    def _whole(self, node: Node) -> object:
        """The value of ``node`` if that needs no evaluating: the user gave it, or it is a class with its package."""
        if node.type == "field_access" and node["field"].text[0].isupper() and node.end - node.start < _LONGEST_KEY:
            parts = type_name(node).split(".")
            is_package = len(parts) > 2 and all(part.islower() and part.isidentifier() for part in parts[:-1])
            if is_package and not self._variable(parts[0]) and (kind := self.find_type(type_name(node))):
                return kind
        return self._given_for(node)

    def _call_super(self, node: Node) -> object:
        this, bases = self.frame.this, self.lineage(self.frame.kind)[1:]
        if node.type == "field_access":
            name, arguments = node["field"].text, []
        else:
            name, arguments = node["name"].text, self.arguments(node)
        is_call = node.type != "field_access" or name in node.source.bare_calls
        if is_call and bases and (method := self.overload(self.methods_named(bases[0], name), arguments)):
            return self.call_method(method, this, arguments, node)
        if node.type == "field_access":
            return self._member(this or self.frame.kind, node)
        return self.call_unknown(None, name, arguments, node)

    def _member(self, owner: Any, node: Node) -> object:
        name = node["field"].text
        if name == "this":
            return next((this or kind for kind, this in self.surroundings() if kind is owner), owner)
        if cell := self._field_of(owner, node):
            value = self.read(cell)
            return self.as_seen_from_outside(value, owner if isinstance(owner, Class) else owner.kind, node)
        if isinstance(owner, list | tuple) and name == "length":
            return len(owner)
        if isinstance(owner, Unknown) and owner.label is None:
            return Unknown(owner.causes)
        owner = type(owner) if isinstance(owner, JavaEnum) and name.isupper() else owner  # as in TANH.SIGMOID
        if isinstance(owner, Class | LibraryClass | type) and (value := self._static_member(owner, name)) is not None:
            return value
        if isinstance(owner, type) and name.isupper() and hasattr(owner, "valueOf"):
            raise ConversionError(f"{owner.__name__} has no {name}; it has {', '.join(owner.values())}")  # type: ignore[attr-defined]
        if node["object"].text == "DataBuffer" and name == "Type":
            return natives.native_class("DataType")
        return self.ask(owner, [], node)

    def _field_of(self, owner: object, node: Node) -> Cell | None:
        if not isinstance(owner, Class | Instance):
            return None
        is_this = node["object"].type == "this"
        kind = self.frame.kind if is_this else owner if isinstance(owner, Class) else owner.kind
        cell = self.field(kind, owner if isinstance(owner, Instance) else None, node["field"].text)
        return cell or (self._free_variable(node["field"]) if is_this else None)

    # Arrays

    def _array_access(self, node: Node) -> object:
        array, index = self.evaluate(node["array"]), self.evaluate(node["index"])
        return self._element(array, index, node)

    def _element(self, array: Any, index: Any, node: Node) -> object:
        if isinstance(array, Unknown) and array.label and not isinstance(index, Unknown):
            return self.ask(array, [index], node)
        if unknown := joined([array, index]):
            return replace(unknown, candidates=(array,) if isinstance(array, Unknown) else tuple(array))
        if not isinstance(array, list | tuple):
            raise ConversionError(f"{node['array'].brief[:60]} is not an array")
        if causes := self.heap.spoilt(array):
            return Unknown(causes, candidates=(array[index],) if index in range(len(array)) else ())
        return self.taken_from(array, array[library.at(array, index)])

    def _array_initializer(self, node: Node) -> Array:
        array = Array(self.values_of(node.children))
        self.heap.track(array)
        return array

    def _array_creation_expression(self, node: Node) -> object:
        sizes = [self.evaluate(each.children[-1]) for each in node.of_type("dimensions_expr")]
        kind = bare_type(type_name(node["type"])) + "".join(map(type_name, node.of_type("dimensions")))
        if "value" in node.fields:
            return as_declared(self.evaluate(node["value"]), kind, "the array")
        if unknown := joined(sizes):
            return unknown
        if promoted(*sizes) != "int" or min(sizes) < 0:
            raise ConversionError(f"an array cannot have the size {sizes}")
        if math.prod(max(size, 1) for size in sizes) > LONGEST:
            return missing(node, node.brief)
        return self._new_array(sizes, kind)

    def _new_array(self, sizes: list[int], kind: str) -> Array:
        inner = sizes[1:]
        items = [self._new_array(inner, kind) for _ in range(sizes[0])] if inner else [default_of(kind)] * sizes[0]
        return self.heap.track(Array(items, kind + "[]" * len(inner))).value  # type: ignore[no-any-return]

    def _object_creation_expression(self, node: Node) -> object:
        return self.create(node) if (value := self._given_for(node)) is ABSENT else value

    # Operators

    def _unary_expression(self, node: Node) -> object:
        value = self.evaluate(node["operand"])
        return joined([value]) or arithmetic.unary(node["operator"].text, value)

    def _binary_expression(self, node: Node) -> object:
        terms = []
        while node.type == "binary_expression":
            terms.append(node)
            node = node["left"]
        value = self.evaluate(node)
        for term in reversed(terms):
            symbol = term["operator"].text
            if symbol in ("&&", "||"):
                value = self._logical(value, term["right"], decisive=symbol == "||")
            else:
                value = self._operate(symbol, value, self.evaluate(term["right"]), term)
        return value

    def _logical(self, left: object, right: Node, *, decisive: bool) -> object:
        if isinstance(left, Unknown):
            return self.fork(left, [lambda: decisive, lambda: self.evaluate(right)])
        return left if truth(left) == decisive else self.evaluate(right)

    def _operate(self, symbol: str, left: object, right: object, node: Node) -> object:
        if (
            symbol in ("==", "!=")
            and any(value is None for value in (left, right))
            and any(
                isinstance(value, Unknown) and value.label and not value.label.isidentifier() for value in (left, right)
            )
        ):
            return Unknown(missing(node, node.brief).causes)
        try:
            return joined([left, right]) or arithmetic.binary(symbol, left, right)
        except ConversionError as error:
            return fault(node, str(error))

    def _ternary_expression(self, node: Node) -> object:
        condition, options = self.evaluate(node["condition"]), [node["consequence"], node["alternative"]]
        if isinstance(condition, Unknown):
            return self.fork(condition, [partial(self.evaluate, each) for each in options])
        taken, other = options if truth(condition) else reversed(options)
        value, effects = self.evaluate(taken), self.unit.effects(other)
        if is_number(value) and not (effects.called or effects.assigned) and is_number(rival := self.evaluate(other)):
            return value if isinstance(value, Char) else cast(value, promoted(value, rival))
        return value

    def _cast_expression(self, node: Node) -> object:
        value, kind = self.evaluate(node["value"]), type_name(node["type"])
        if isinstance(value, Unknown):
            return replace(value, type=kind, label=None if unboxed(kind) in NUMBERS else value.label)
        return cast(value, kind)

    def _instanceof_expression(self, node: Node) -> object:
        value, written = self.evaluate(node["left"]), type_name(node.get("right"))
        if "name" in node.fields:
            self.declare(node["name"].text, written, value, node)
        kind = self.find_type(written)
        if isinstance(value, Instance) and isinstance(kind, Class):
            return kind in self.lineage(value.kind)
        if isinstance(value, NATIVES) and isinstance(kind, type):
            return isinstance(value, kind)
        return value is not None and Unknown(missing(node, node.brief[:_LONGEST_KEY]).causes)

    # Assignments

    def _assignment_expression(self, node: Node) -> object:
        symbol = node["operator"].text[:-1]
        return self._assign(node["left"], symbol, lambda: self.evaluate(node["right"]), node)[1]

    def _update_expression(self, node: Node) -> object:
        target = node.children[0]
        is_prefix = node.start < target.start
        return self._assign(target, node.text[0 if is_prefix else -1], lambda: 1, node)[is_prefix]

    def _assign(self, target: Node, symbol: str, operand: Any, node: Node) -> tuple[object, object]:
        """The values before and after. ``symbol`` is the operator of a compound assignment."""
        while target.type == "parenthesized_expression":
            target = target.children[0]
        if target.type == "array_access":
            return self._assign_element(target, symbol, operand, node)
        cell: Cell | None
        if target.type == "identifier":
            owner, cell = None, self._variable(target.text) or self._imported(target) or self._free_variable(target)
        else:
            owner = self.evaluate(target["object"])
            cell = self._field_of(owner, target)
        if cell is None:
            value, unknown = operand(), fault(node, "an assignment to this field cannot be followed")
            self.spoil(
                [owner, value], owner.causes if isinstance(owner, Unknown) and not owner.label else unknown.causes
            )
            if isinstance(owner, Unknown) and owner.label is None:
                self.cloud(self.unit.effects(node), owner)
            return unknown, unknown
        old = self.read(cell) if symbol else None
        value = self._combined(symbol, old, operand(), cell.type, node)
        try:
            return old, self.store(cell, value, node)
        except ConversionError as error:
            return old, self.store(cell, fault(node, str(error)), node)

    def _imported(self, target: Node) -> Cell | None:
        found = (
            self.field(each, None, target.text) for each in self.static_imports(target.text) if isinstance(each, Class)
        )
        return next((cell for cell in found if cell), None)

    def _combined(self, symbol: str, old: object, value: object, kind: str, node: Node) -> object:
        if not symbol:
            return value
        return cast(
            self._operate(symbol, old, value, node), kind or (arithmetic.type_of(old) if is_number(old) else "")
        )

    def _assign_element(self, target: Node, symbol: str, operand: Any, node: Node) -> tuple[object, object]:
        array, index = self.evaluate(target["array"]), self.evaluate(target["index"])
        if isinstance(array, Array) and type(index) is not Unknown and index in range(len(array)):
            old = self._element(array, index, target)
            value = cast(self._combined(symbol, old, operand(), array.element, node), array.element)
            self.heap.touch(array)
            array[index] = value
            return old, value
        operand()
        reason = joined([array, index]) or fault(node, f"cannot set element {index} of {target['array'].brief[:60]}")
        self.spoil(array, reason.causes)
        if isinstance(array, tuple):  # a record's own array, which is kept as a value here
            self.cloud(self.unit.effects(node), reason)
        return reason, reason


def _is_elsewhere(cause: Cause, node: Node) -> bool:
    return cause.why is not Why.SKIPPED and cause.node.source is not node.source

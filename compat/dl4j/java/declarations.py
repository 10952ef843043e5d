"""The classes, fields and methods that a file declares."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from compat.dl4j.java.effects import Effects, effects_of
from compat.dl4j.java.syntax import Node, Text, type_name

CLASSES = ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration")
_METHODS = ("method_declaration", "constructor_declaration")
_FIELDS = ("field_declaration", "constant_declaration")
_LOOSE_FIELD = re.compile(r"\b(static|private|protected|public)\b")


def modifiers(node: Node) -> set[str]:
    """Its keywords and annotations, such as ``static`` and ``@Builder``."""
    return {word for each in node.of_type("modifiers") for word in re.findall(r"@?[\w.]+", each.text)}


@dataclass(frozen=True)
class Variable:
    """A field, a parameter or a local variable, as declared."""

    name: str
    type: str
    node: Node
    initial: Node | None = None


def variables_of(declaration: Node) -> Iterator[Variable]:
    """Those of ``int a = 1, b[];`` or of one parameter."""
    written = declaration.get("type") or next((x for x in declaration.children if x.type != "modifiers"), None)
    kind = type_name(written) + "[]" * (declaration.type == "spread_parameter")
    for each in declaration.of_type("variable_declarator") or [declaration]:
        if name := each.get("name"):
            yield Variable(name.text, kind + type_name(each.get("dimensions")), each, each.get("value"))


def parameters_of(node: Node) -> list[Variable]:
    """Those of a method, a record or a lambda."""
    if (listed := node.get("parameters")) is None:
        return []
    names = [listed] if listed.type == "identifier" else listed.of_type("identifier")
    typed = [variable for each in listed.children if each.type != "identifier" for variable in variables_of(each)]
    return typed or [Variable(name.text, "", name) for name in names]


class Method:
    """A method or a constructor. The loose statements of a snippet are a method with no name."""

    def __init__(self, node: Node, owner: "Class", statements: list[Node] | None = None) -> None:
        self.node, self.owner, self.statements = node, owner, statements
        self.name = node["name"].text if statements is None else ""
        self.parameters = parameters_of(node)
        self.returns = type_name(node.get("type"))
        self.is_constructor = node.type == "constructor_declaration"
        self.is_static = "static" in modifiers(node)
        self.has_varargs = "parameters" in node.fields and bool(node["parameters"].of_type("spread_parameter"))

    @cached_property
    def effects(self) -> Effects:
        """What it may do to fields, not counting the methods that it calls."""
        total = Effects()
        for part in [self.node] if self.statements is None else self.statements:
            total.include(effects_of(part).on_fields())
        return total


class Class:
    """A class, interface, enum or record. What stands outside any class belongs to one with no name."""

    def __init__(self, node: Node, unit: "Unit", outer: "Class | None") -> None:
        self.node, self.unit, self.outer = node, unit, outer
        self.name = node["name"].text if "name" in node.fields else ""
        self.modifiers = modifiers(node)
        self.methods: list[Method] = []
        self.fields = {variable.name: variable for variable in parameters_of(node)}
        self.static_names: set[str] = set()
        self.initialisers: dict[bool, list[Variable | Node]] = {True: [], False: []}
        self.constants: list[Node] = []
        self.unparsed: list[Node] = []
        bases = [*node.of_type("superclass"), *node.of_type("super_interfaces", "extends_interfaces")]
        written = [kind for base in bases for each in base.children for kind in _listed(each)]
        self.bases = [type_name(kind).partition("<")[0] for kind in written]

    @property
    def constructors(self) -> list[Method]:
        return [method for method in self.methods if method.is_constructor]

    def take(self, member: Node) -> None:
        """Add one member."""
        if member.type in _METHODS and {"name", "body"} <= member.fields.keys():
            self.methods.append(Method(member, self))
        elif member.type in (*_FIELDS, "local_variable_declaration"):
            is_declared_static = "static" in modifiers(member) or member.type != "field_declaration"
            for variable in variables_of(member):  # damaged text may declare one twice
                is_static = variable.name in self.static_names if variable.name in self.fields else is_declared_static
                self.fields[variable.name] = variable
                self.static_names |= {variable.name} if is_static else set()
                self.initialisers[is_static].append(variable)
        elif member.type in ("static_initializer", "block"):
            self.initialisers[member.type != "block"].append(member.children[-1] if member.type != "block" else member)
        elif member.type == "enum_constant":
            self.constants.append(member)
        elif member.type in ("enum_body_declarations", "ERROR"):
            self.unparsed += [member] if member.type == "ERROR" else []
            for inner in member.children:
                self.take(inner)


def _listed(node: Node) -> list[Node]:
    return node.children if node.type == "type_list" else [node]


class Unit:
    """One file: its imports and its classes, nested and anonymous ones included."""

    def __init__(self, text: Text, path: Path | None) -> None:
        self.text, self.path = text, path
        self.package: list[str] = []
        self.imports: dict[str, str] = {}
        self.wildcards: list[str] = []
        self.top = Class(text.root, self, None)
        self.classes = {text.root: self.top}
        self._take_top_level(text.root.children)
        bodies = ("class_body", "interface_body", "enum_body")
        for body in (node for node in text.root.walk() if node.type in bodies and node.parent is not None):
            outer, owner = body.enclosing(*bodies), body.parent
            assert owner is not None
            around = self.classes.get(outer.parent, self.top) if outer and outer.parent else self.top
            self.classes[owner] = declared = Class(owner, self, around)
            for member in body.children:
                declared.take(member)
        self.named = {each.name: each for each in reversed(self.classes.values()) if each.node.type in CLASSES}
        self.methods = [method for each in self.classes.values() for method in each.methods]
        self.by_name: dict[str, list[Method]] = {}
        for method in self.methods:
            self.by_name.setdefault(method.name, []).append(method)
        self._effects: dict[Node, Effects] = {}
        self._lambdas: dict[str, list[Node]] = {}
        for node in text.root.walk():
            if (
                node.type == "lambda_expression"
                and node.parent
                and (holder := node.parent.get("name") or node.parent.get("left"))
            ):
                self._lambdas.setdefault(holder.text, []).append(node)

    def _take_top_level(self, nodes: list[Node]) -> None:
        statements = []
        has_methods = any(node.type in _METHODS for node in nodes)
        for node in nodes:
            if node.type in ("import_declaration", "package_declaration") and not node.broken:
                self._take_import(node)
            elif (
                node.type in _METHODS
                or self._is_loose_field(node, has_methods)
                or (node.type == "ERROR" and node.of_type(*_METHODS))
            ):
                self.top.take(node)
            elif node.type not in CLASSES:
                statements.append(node)
        if statements:
            self.top.methods.append(Method(self.text.root, self.top, statements))

    def _is_loose_field(self, node: Node, has_methods: bool) -> bool:
        """Beside bare methods, a declaration is a field unless it follows a statement and may depend on it."""
        if node.type != "local_variable_declaration":
            return False
        if _LOOSE_FIELD.search(" ".join(modifiers(node))):
            return True
        effects = effects_of(node)
        return has_methods and not effects.builds and not (effects.called or effects.exposed) and not node.broken

    def _take_import(self, node: Node) -> None:
        name = type_name(node.of_type("scoped_identifier", "identifier")[0])
        if node.type == "package_declaration":
            self.package = name.split(".")
        elif node.of_type("asterisk"):
            self.wildcards.append(name)
        else:
            self.imports[name.rpartition(".")[2]] = name

    def reached_by(self, names: Iterable[str]) -> set[Method]:
        """The methods of these names, and all that those may call."""
        reached: set[Method] = set()
        waiting = list(names)
        while waiting:
            for method in self.by_name.get(waiting.pop(), ()):
                if method not in reached:
                    reached.add(method)
                    waiting += method.effects.called
        return reached

    def effects(self, code: Node) -> Effects:
        """The effects of ``code`` and of the methods and the named lambdas in this file that it may call."""
        if code not in self._effects:
            effects = effects_of(code).on_fields() if code.type in _METHODS else effects_of(code)
            effects.called = set(effects.called)
            included = set[str]()
            while names := (effects.called | effects.exposed) & self._lambdas.keys() - included:
                included |= names
                for function in (each for name in names for each in self._lambdas[name]):
                    effects.include(effects_of(function))
            for method in self.reached_by(effects.called):
                effects.include(method.effects)
            self._effects[code] = effects
        return self._effects[code]

"""What a piece of code might do, judged by its names alone. It decides what can be left unevaluated."""

import re
from dataclasses import dataclass, field

from compat.dl4j.java.syntax import Node, type_name
from compat.dl4j.zoo import __all__ as _zoo

_STARTS_NETWORK = re.compile(
    r"(.*\.)?(NeuralNetConfiguration\.Builder|GraphBuilder|TransferLearning(\.Builder|Helper))"
)
_CHANGES = re.compile("(add|put|set|remove|clear|append|layer|input|sort).*")
_DECLARES = ("variable_declarator", "formal_parameter", "enhanced_for_statement", "resource", "catch_formal_parameter")


@dataclass
class Effects:
    """Sets of names. One that is reached through a dot, as in ``this.size``, starts with the dot.

    Attributes:
        assigned: Variables that may get another value.
        changed: Variables whose object is plainly changed: ``sizes[0] = 1``, ``sizes.add(1)``.
        exposed: Variables whose object other code could change.
        indexed: Arrays that are only read.
        declared: Local variables and parameters.
        called: Methods and constructors.
        jumps: ``"return"``, ``"break"`` and ``"label"``.
        builds: Whether it starts a network's configuration.
    """

    assigned: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    exposed: set[str] = field(default_factory=set)
    indexed: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    jumps: set[str] = field(default_factory=set)
    builds: bool = False

    def on_fields(self) -> "Effects":
        """The part that outlasts a method."""
        groups = (self.assigned, self.changed, self.exposed, self.indexed)
        assigned, changed, exposed, indexed = ({f".{x.lstrip('.')}" for x in each - self.declared} for each in groups)
        return Effects(assigned, changed, exposed, indexed, called=self.called, builds=self.builds)

    def include(self, other: "Effects") -> None:
        for name in ("assigned", "changed", "exposed", "indexed", "called"):
            getattr(self, name).update(getattr(other, name))
        self.builds |= other.builds


def effects_of(code: Node) -> Effects:
    """The effects of ``code`` itself, without those of the methods that it calls."""
    effects = Effects()
    for node in code.walk():
        if node.type == "identifier":
            _note_name(effects, node)
            effects.called |= {node.text} & node.source.bare_calls
        elif node.type == "this" and node.source.language != "Java":  # it may be a lambda's receiver
            effects.exposed.add("this")
        elif node.type == "object_creation_expression":
            name = type_name(node.get("type"))
            effects.called.add(name.partition("<")[0].rpartition(".")[2])
            effects.builds |= _starts_network(name, node)
        elif node.type == "ERROR":
            effects.builds |= bool(re.search(r"new\s+[\w.]*NeuralNetConfiguration", node.text))
        elif node.type in ("return_statement", "break_statement", "continue_statement"):
            kind = node.type.partition("_")[0]
            effects.jumps |= {kind, "label"} if node.children and kind != "return" else {kind}
    return effects


def _starts_network(name: str, node: Node) -> bool:
    if name == "Builder":
        return bool(re.search(rb"(NeuralNetConfiguration|TransferLearning)\.Builder(;|\n)", node.source.data))
    return bool(_STARTS_NETWORK.fullmatch(name)) or _names_zoo_model(name, node)


def _names_zoo_model(name: str, node: Node) -> bool:
    return name in _zoo and b"deeplearning4j.zoo" in node.source.data


def _note_name(effects: Effects, node: Node) -> None:
    name, parent = node.text, node.parent
    assert parent is not None
    if node.role == "name" or parent.type in ("inferred_parameters", "method_reference") or node.role == "parameters":
        if parent.type in ("method_invocation", "method_reference"):
            effects.called.add(name)
            is_zoo = name == "builder" and "object" in parent.fields and _names_zoo_model(parent["object"].text, node)
            effects.builds |= name in ("graphBuilder", "initPretrained") or is_zoo
        elif parent.type in _DECLARES or node.role != "name":
            effects.declared.add(name)
        if parent.type != "method_reference":
            return
    if node.role == "field":
        name, node = f".{name}", parent
    outer = node
    while outer.role == "array" and outer.parent is not None:
        outer = outer.parent
    user = outer.parent
    assert user is not None
    is_target = (outer.role == "left" and user.type == "assignment_expression") or user.type == "update_expression"
    if is_target and outer is node:
        effects.assigned.add(name)
    elif is_target or (outer.role == "object" and "name" in user.fields and _CHANGES.fullmatch(user["name"].text)):
        effects.changed.add(name)
        effects.exposed.add(name)
    elif outer is not node:
        effects.indexed.add(name)
    elif not (user.type == "field_access" and user["field"].text == "length"):
        effects.exposed.add(name)

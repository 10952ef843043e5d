"""Kotlin's and Scala's classes, objects and files as Java's classes."""

from collections.abc import Sequence
from dataclasses import replace

import tree_sitter

from compat.dl4j.java.languages.constructs import Binding, Constructs, Function, Item, Template
from compat.dl4j.java.languages.trees import Raw, named
from compat.dl4j.java.syntax import Node


class Classes(Constructs):
    """An object's members are static. A class's parameters are fields, and its body is its constructor's."""

    def read(self, text: str) -> Node:
        self.data = f"{text}\n".encode(errors="replace")
        root = self.parsed().root_node
        items = self.items([root] if root.is_error else named(root))
        members, statements = self._members(items, "static", in_order=_is_script(items))
        return self.make("program", root, *self.header, *members, *statements)

    def parsed(self) -> tree_sitter.Tree:
        raise NotImplementedError

    def declaration(self, template: Template) -> Node:
        at, is_object = template.at, template.kind == "object"
        items, statics = ([], template.items) if is_object else (template.items, template.statics)
        if template.kind == "interface":  # it has no constructor to set its values in
            items, statics = (
                [x for x in items if isinstance(x, Function)],
                [*statics, *(x for x in items if not isinstance(x, Function))],
            )
        is_program = _is_script(statics) and not any(
            isinstance(x, Function) and x.name and x.name.text == "main" for x in statics
        )
        members, statements = self._members(statics, "static", in_order=_is_script(statics))
        if statements:
            body = self.make("block", at, *statements)
            main = self._method(Function(at, self.leaf(at, "main"), [], body, "void"), "static")
            members.append(main if is_program else self.make("static_initializer", at, body))
        given = [
            replace(each, value=self.leaf(each.at, str(each.name)), type=each.type + "[]" * each.is_variadic)
            for each in template.parameters
        ]
        own, statements = self._members([*given, *items], "", in_order=True)
        if statements or template.base_arguments:
            own.append(
                self.constructor(
                    at, template.name, template.parameters, "super", template.base_arguments or [], statements
                )
            )
        types = [self.type_leaf(at, name) for name in template.bases]
        extends = int(template.base_arguments is not None)
        bases = [self.make("superclass", at, *types[:1])] * extends + [
            self.make("super_interfaces", at, *types[extends:])
        ]
        body = self.make("class_body", at, *members, *own)
        return self.make(
            "class_declaration",
            at,
            self.leaf(at, template.kind, "modifiers"),
            *bases,
            name=self.leaf(at, template.name),
            body=body,
        )

    def constructor(
        self,
        at: Raw,
        name: str,
        parameters: Sequence[Binding],
        calls: str,
        arguments: Sequence[Node],
        body: Sequence[Node],
    ) -> Node:
        """It ``calls`` ``this`` or ``super`` first."""
        first = self.make(
            "explicit_constructor_invocation",
            at,
            constructor=self.leaf(at, calls, calls),
            arguments=self.make("argument_list", at, *arguments),
        )
        listed, block = self.parameters(at, parameters), self.make("block", at, first, *body)
        return self.make("constructor_declaration", at, name=self.leaf(at, name), parameters=listed, body=block)

    def _members(self, items: Sequence[Item], modifiers: str, *, in_order: bool) -> tuple[list[Node], list[Node]]:
        """The declarations, and the statements. If ``in_order``, fields get their values among the statements."""
        members: list[Node] = []
        statements: list[Node] = []
        bindings = [each for item in items if isinstance(item, Binding) and item.is_lazy for each in self.simple(item)]
        kind = "local_variable_declaration" if modifiers else "field_declaration"
        for item in (*bindings, *_with_companions([x for x in items if not (isinstance(x, Binding) and x.is_lazy)])):
            if isinstance(item, Function):
                members.append(self._method(item, modifiers))
            elif isinstance(item, Template):
                members.append(self.declaration(item))
            elif isinstance(item, Node):
                (members if item.type in ("constructor_declaration", "enum_constant") else statements).append(item)
            for each in self.simple(item) if isinstance(item, Binding) else ():
                value = self.make("lazy_expression", each.at, value=each.value) if each.is_lazy else each.value
                words = modifiers + " final" * (each.name not in self.mutable and not in_order)
                members.append(self.variable(kind, replace(each, value=None if in_order else value), words))
                if in_order and value:
                    target = self.java(each.at, "N" if modifiers else "this.N", N=str(each.name))
                    statements.append(self.assignment(each.at, target, "=", value))
        # A network in a lazy value is found even if nothing here reads it.
        return members, statements + [self.leaf(each.at, str(each.name)) for each in bindings if _builds(each)]

    def _method(self, function: Function, modifiers: str) -> Node:
        at, body = function.at, function.body
        if function.returns != "void" or body.type != "block":
            body = self.java(at, "{ return B; }", B=body)
        fields = {"type": self.type_leaf(at, function.returns), "name": function.name, "body": body}
        listed = self.parameters(at, function.parameters)
        return self.make("method_declaration", at, self.leaf(at, modifiers, "modifiers"), parameters=listed, **fields)


def _builds(binding: Binding) -> bool:
    return binding.value is not None and any(node.text == "build" for node in binding.value.walk() if not node.children)


def _is_script(items: Sequence[Item]) -> bool:
    """Whether statements stand among the declarations."""
    is_statement = (isinstance(x, Node) and x.type != "enum_constant" for x in items)
    return any(is_statement) or any(isinstance(x, Binding) and x.is_lazy and _builds(x) for x in items)


def _with_companions(items: Sequence[Item]) -> list[Item]:
    """``items``, with each of Scala's companion objects moved into the class of its name."""
    classes = {x.name: x for x in items if isinstance(x, Template) and x.kind != "object"}
    kept = []
    for item in items:
        if isinstance(item, Template) and item.kind == "object" and item.name in classes:
            classes[item.name].statics += item.items
        else:
            kept.append(item)
    return kept

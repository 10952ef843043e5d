"""Makes Java's nodes for another language's text. Each keeps its place there, so messages quote what the user wrote."""

import json
import re
from collections.abc import Sequence
from functools import cache
from itertools import count

import tree_sitter

from compat.dl4j.java.syntax import Node, Text

Raw = tree_sitter.Node
Filling = Node | Sequence[Node] | str

_PRIMITIVES = {"Int": "int", "Unit": "void", "Any": "Object", "AnyRef": "Object"} | {
    name: name.lower() for name in ("Long", "Short", "Byte", "Char", "Float", "Double", "Boolean")
}


class Made(Node):
    """A node that reads as ``spelling``, if it has one. One that ``is_helper`` stands for no text of its own."""

    __slots__ = ("is_helper", "spelling")

    def __init__(self, kind: str, source: Text, at: Raw, spelling: str | None = None) -> None:
        self.type, self.source, self.start, self.end = kind, source, at.start_byte, at.end_byte
        self.parent, self.role, self.children, self.fields, self.broken = None, None, [], {}, False
        self.spelling, self.is_helper = spelling, False

    @property
    def text(self) -> str:
        return super().text if self.spelling is None else self.spelling

    def adopt(self, child: Node, role: str | None = None) -> None:
        child.parent, child.role = self, role
        self.children.append(child)
        if role:
            self.fields.setdefault(role, child)


@cache
def _template(java: str) -> Node:
    is_statement = java.endswith((";", "}"))
    (node,) = Text(java if is_statement else f"{java};", "<template>").root.children
    return node if is_statement else node.children[0]


def named(raw: Raw | None, *kinds: str) -> list[Raw]:
    """Its children of these kinds; with none, all but punctuation and comments."""
    if kinds:
        return [child for child in raw.children if child.type in kinds] if raw else []
    return [child for child in raw.named_children if not child.type.endswith("comment")] if raw else []


def first(raw: Raw | None, *kinds: str) -> Raw | None:
    return next(iter(named(raw, *kinds)), None)


def field(raw: Raw, role: str) -> Raw:
    """The child that the grammar requires there."""
    if (child := raw.child_by_field_name(role)) is None:
        raise LookupError(role)
    return child


class Trees(Text):
    """A file whose tree is made node by node."""

    def __init__(self, text: str, name: str) -> None:
        self.aliases: dict[str, str] = {}
        self._numbers = count()
        super().__init__(text, name)

    def written(self, raw: Raw) -> str:
        return self.data[raw.start_byte : raw.end_byte].decode(errors="replace").strip("`")

    def temporary(self) -> str:
        """A name that no source uses."""
        return f"value{next(self._numbers)}_"

    def make(self, kind: str, at: Raw, *children: Node, **fields: Node | None) -> Made:
        node = Made(kind, self, at)
        for role, child in fields.items():
            if child is not None:
                node.adopt(child, role)
        for child in children:
            node.adopt(child)
        return node

    def leaf(self, at: Raw, spelling: str | None = None, kind: str = "identifier") -> Made:
        return Made(kind, self, at, self.written(at) if spelling is None else spelling)

    def type_leaf(self, at: Raw, name: str) -> Made:
        return self.leaf(at, name, "type_identifier")

    def java(self, at: Raw, template: str, **holes: Filling) -> Node:
        """``template`` with each name among ``holes`` replaced: by a node, by several, or by another name."""

        def copies(node: Node) -> Sequence[Node]:
            inner = node.children[0] if node.type == "expression_statement" else node
            filling = holes.get(inner.text) if not inner.children else None
            if filling is not None and not isinstance(filling, str):
                return [filling] if isinstance(filling, Node) else filling
            made = Made(node.type, self, at, None if node.children else filling or node.text)
            made.is_helper = node is not root
            for child in node.children:
                for copy in copies(child):
                    made.adopt(copy, child.role)
            return [made]

        return copies(root := _template(template))[0]

    def null(self, at: Raw) -> Node:
        return self.leaf(at, "null", "null_literal")

    def number(self, at: Raw, *, is_integer: bool) -> Node:
        text = self.written(at)
        is_long = is_integer and re.fullmatch(r"[\d_]+", text) and int(text.replace("_", "")[:30]) >= 2**31
        return self.leaf(at, text + "L" * bool(is_long), "integer_literal" if is_integer else "floating_point_literal")

    def string(self, at: Raw, parts: list[str | Node], *, is_raw: bool) -> Node:
        """Text with values in it. Escapes are Java's, unless it ``is_raw``."""
        literals = (json.dumps(x) if is_raw else f'"{x}"' for x in parts if isinstance(x, str))
        node, *rest = [self.leaf(at, next(literals), "string_literal") if isinstance(x, str) else x for x in parts]
        for each in rest:
            node = self.binary(at, node, "+", each)
        return node

    def binary(self, at: Raw, left: Node, symbol: str, right: Node) -> Node:
        return self.make("binary_expression", at, left=left, operator=self.leaf(at, symbol, symbol), right=right)

    def unary(self, at: Raw, symbol: str, operand: Node) -> Node:
        return self.make("unary_expression", at, operator=self.leaf(at, symbol, symbol), operand=operand)

    def type_name(self, text: str) -> str:
        """Java's name for a type. A function's is ``Function``, or ``Extension`` if it has a receiver."""
        text = re.sub(r"\s|`", "", text)
        if re.match(r"[^<\[]*[=-]>|[\w.]+(<.*>)?\.\(", text):
            return "Extension" if re.match(r"\(?[\w.]+(<.*>)?\.\(", text) else "Function"
        name, inner = re.fullmatch(r"([^<\[]*)(?:[<\[](.*)[>\]])?.*", text).groups()  # type: ignore[union-attr]
        name, (outer, dot, rest) = name.rstrip("?"), name.rstrip("?").partition(".")
        if name == "Array" and inner:
            return f"{self.type_name(inner)}[]"
        if name.endswith("Array") and name.removesuffix("Array") in _PRIMITIVES:
            return f"{_PRIMITIVES[name.removesuffix('Array')]}[]"
        return _PRIMITIVES.get(name) or self.aliases.get(outer, outer) + dot + rest

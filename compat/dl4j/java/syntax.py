"""Java text as a tree of plain nodes that know their place."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

import tree_sitter
import tree_sitter_java

from compat.common.errors import ConversionError
from compat.dl4j.java.prose import without_prose

_LANGUAGE = tree_sitter.Language(tree_sitter_java.language())
_ODD_SPACES = re.compile("[\0\x1a\xa0\u2000-\u200d\u2028\u2029\u202f\u2060\u3000\ufeff]")
_CONFLICT = re.compile(r"^<{7}( .*)?\n(?s:.*?)^={7}$", re.MULTILINE)
_QUOTED = 160


class Text:
    """One file, parsed. ``name`` is what messages call it, and ``bare_calls`` are called without parentheses."""

    language = "Java"
    bare_calls = frozenset[str]()

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        text = _ODD_SPACES.sub(" ", re.sub("\r\n?", "\n", text))
        if conflict := _CONFLICT.search(text):
            line = text.count("\n", 0, conflict.start()) + 1
            raise ConversionError(f"{name}, line {line}: Git's conflict marks are still here. Finish the merge first")
        self.root = self.read(text)

    def read(self, text: str) -> "Node":
        """The tree of ``text``, which is kept as ``data``."""
        tree = self._parse(text)
        if tree.root_node.has_error:
            tree = self._parse(without_prose(text))
        return self._copy(tree.walk())

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(b"\n", self.data))]

    def _parse(self, text: str) -> tree_sitter.Tree:
        self.data = f"{text}\n".encode(errors="replace")
        return tree_sitter.Parser(_LANGUAGE).parse(self.data)

    def _copy(self, cursor: tree_sitter.TreeCursor) -> "Node":
        """A loop, since a chain of calls is as deep as it is long."""
        assert cursor.node is not None
        root = parent = Node(cursor.node, self, None, None)
        arrived = cursor.goto_first_child()
        while arrived:
            raw, role = cursor.node, cursor.field_name
            if (raw.is_named or role or raw.is_missing) and not raw.type.endswith("comment"):
                node = Node(raw, self, parent, role)
                if cursor.goto_first_child():
                    parent = node
                    continue
            while not (arrived := cursor.goto_next_sibling()) and parent.parent is not None:
                cursor.goto_parent()
                parent = parent.parent
        return root


class Node:
    """A construct of tree-sitter's grammar. ``role`` is its field in its parent, and ``node["body"]`` reads one."""

    __slots__ = ("broken", "children", "end", "fields", "parent", "role", "source", "start", "type")

    def __init__(self, raw: tree_sitter.Node, source: Text, parent: "Node | None", role: str | None) -> None:
        self.type = "MISSING" if raw.is_missing else raw.type
        self.start, self.end, self.broken = raw.start_byte, raw.end_byte, raw.has_error
        self.source, self.parent, self.role = source, parent, role
        self.children: list[Node] = []
        self.fields: dict[str, Node] = {}
        if parent is not None:
            parent.children.append(self)
            if role:
                parent.fields.setdefault(role, self)

    def __getitem__(self, role: str) -> "Node":
        return self.fields[role]

    def get(self, role: str) -> "Node | None":
        return self.fields.get(role)

    def all(self, role: str) -> list["Node"]:
        return [child for child in self.children if child.role == role]

    def of_type(self, *types: str) -> list["Node"]:
        return [child for child in self.children if child.type in types]

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in the order of the text."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)

    @property
    def text(self) -> str:
        return self.source.data[self.start : self.end].decode(errors="replace")

    @property
    def brief(self) -> str:
        """The text on one line, without comments."""
        kept = re.sub(r'("(?:\\.|[^"\\])*")|//.*|(?s:/\*.*?\*/)', lambda match: match[1] or "", self.text)
        return re.sub(r"\s*\n\s*(\.?)", lambda match: match[1] or " ", kept)

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def last_line(self) -> int:
        return bisect_right(self.source.line_starts, self.end)

    @property
    def focus(self) -> "Node":
        """What a message should point at: in a chain of calls, the method's name."""
        return self["name"] if self.type == "method_invocation" else self

    @property
    def place(self) -> str:
        return f"{self.source.name}, line {self.focus.line}"

    def complaint(self, message: str) -> str:
        """``message`` with the file, the line and the source text."""
        node, data = self.focus, self.source.data
        first, last = self.source.line_starts[node.line - 1], data.find(b"\n", node.start)
        if last - first > _QUOTED:
            first = max(first, node.start - _QUOTED // 4)
        return f"{self.place}: {message}\n    {data[first:last][:_QUOTED].decode(errors='ignore').strip()}"

    def first_error(self) -> "Node":
        """The innermost place at which parsing first failed."""
        node = self
        while inner := next((child for child in node.children if child.broken), None):
            node = inner
        return node

    def enclosing(self, *types: str) -> "Node | None":
        node = self.parent
        while node is not None and node.type not in types:
            node = node.parent
        return node


def type_name(node: Node | None) -> str:
    """A type as written, without spaces or annotations."""
    return "" if node is None else re.sub(r"@[\w.]+|\s", "", node.text)


def bare_type(name: str) -> str:
    """A type without its package and its type arguments."""
    return re.sub("<.*>", "", name).rpartition(".")[2]

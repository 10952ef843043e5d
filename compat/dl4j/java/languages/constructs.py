"""What Kotlin and Scala have in common, in Java's terms. A block has the value of its last statement."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from compat.dl4j.java.languages.trees import Made, Raw, Trees, named
from compat.dl4j.java.syntax import Node

Pattern = str | list["Pattern"]
"""A name, or the names of a tuple's parts."""

_BODIES = ("block", "indented_block", "lambda_literal", "class_body", "enum_class_body", "template_body", "case_block")
_CASTS = {f"to{name}": name.lower() for name in ("Int", "Long", "Short", "Float", "Double")}
_RANGES = {"until": "until", "..<": "until", "..": "through", "downTo": "downTo", "step": "step", "by": "by"}
_LISTS = re.compile(
    r"(mutableL|arrayL|l)istOf|(\w+A|a)rrayOf|empty(List|Array)"
    r"|(mutable\.|immutable\.)?(Array|List|Seq|IndexedSeq|Vector|ListBuffer|ArrayBuffer|Buffer|Some)(\.empty)?"
)
_MAPS = re.compile(r"(mutableM|hashM|linkedM|m)apOf|emptyMap|(mutable\.|immutable\.)?Map(\.empty)?")

# These become loops, so that one which no network depends on is passed over like any other.
_COLLECTING = "{ var R = new Object[0]; %s R; }"
_LOOPS = {
    "forEach": "for (var X : A) { P; B; }",
    "map": _COLLECTING % "for (var X : A) { P; R.add(B); }",
    "flatMap": _COLLECTING % "for (var X : A) { P; R.addAll(B); }",
    "filter": _COLLECTING % "for (var X : A) { P; if (B) R.add(X); }",
    "fold": "{ var R = I; for (var X : A) { P; R = B; } R; }",
}
_SAME_AS = {"foreach": "forEach", "foldLeft": "fold", "withFilter": "filter"}


@dataclass
class Binding:
    """A ``val``, a ``var`` or a parameter."""

    at: Raw
    name: Pattern
    type: str = ""
    value: Node | None = None
    is_lazy: bool = False
    is_variadic: bool = False


@dataclass
class Function:
    """A named function or a lambda."""

    at: Raw
    name: Node | None
    parameters: list[Binding]
    body: Node
    returns: str = "Object"


@dataclass
class Template:
    """A class, an object or a trait, with what its companion holds in ``statics``."""

    at: Raw
    name: str
    kind: str = "class"
    parameters: list[Binding] = field(default_factory=list)
    bases: list[str] = field(default_factory=list)
    base_arguments: list[Node] | None = None
    items: list["Item"] = field(default_factory=list)
    statics: list["Item"] = field(default_factory=list)


Item = Binding | Function | Template | Node


class Constructs(Trees):
    """The method ``_x`` of a subclass lowers its grammar's node ``x``. Any other is refused if it matters."""

    links: tuple[str, ...]
    """The kinds of node that a chain of calls is made of."""

    def __init__(self, text: str, name: str) -> None:
        self.mutable = set(re.findall(r"\bvar\s+`?(\w+)", text))
        self.header: list[Node] = []
        self._ready: dict[int, Node] = {}
        super().__init__(text, name)

    def declaration(self, template: Template) -> Node:
        raise NotImplementedError

    # Any node

    def lowered(self, raw: Raw) -> list[Item]:
        handler: Callable[[Raw], Item | list[Item]] | None = getattr(self, f"_{raw.type}", None)
        try:
            result = handler(raw) if handler else self.unsupported(raw)
        except (LookupError, ValueError):  # a form of this construct that is not foreseen
            result = self.unsupported(raw)
        except RecursionError:
            result = self.unsupported(raw, "this is nested too deeply")
        return result if isinstance(result, list) else [result]

    def value(self, raw: Raw) -> Node:
        """An expression. A chain is lowered from its start, since it is as deep as it is long."""
        chain = [raw]
        while chain[-1].type in self.links and chain[-1].id not in self._ready:
            chain.append(named(chain[-1])[0])
        for link in reversed(chain[1:-1][39::40]):
            if self.is_whole(link):
                self._ready[link.id] = self.value(link)
        if raw.id in self._ready:
            return self._ready.pop(raw.id)
        items = self.lowered(raw)
        return items[0] if len(items) == 1 and isinstance(items[0], Node) else self.block(raw, items)

    def is_whole(self, link: Raw) -> bool:
        """Whether this link of a chain is a value, and not the first half of a call."""
        return link.parent is not None and link.parent.type != "call_expression"

    def items(self, raws: Sequence[Raw]) -> list[Item]:
        """Statements or members. One with a syntax error is refused, and so are those that share a line with it."""
        errors = [(raw, error) for raw in raws if (error := _own_error(raw))]
        items: list[Item] = []
        for raw in raws:
            near = (x for each, x in errors if each == raw or (each == x and _touch(raw, x)))
            if (error := next(near, None)) is None:
                items += self.lowered(raw)
                continue
            message = (
                f"syntax error: cannot read {self.written(error)[:40]!r}"
                if error.end_byte > error.start_byte
                else "syntax error: something is missing here"
            )
            names = re.findall(r"^\s*(?:\w+ +)*va[lr] +(\w+)", self.written(raw), re.MULTILINE)
            items.append(self.unsupported(raw, message, error))
            items += [Binding(raw, name, value=self.unsupported(error, message)) for name in names]
        return items

    def unsupported(self, raw: Raw, message: str = "", at: Raw | None = None) -> Node:
        """A fault in place of ``raw``, which may have changed whatever it names."""
        kind = raw.type.removesuffix("_expression").replace("_", " ")
        node = self.leaf(at or raw, message or f"this {kind} is beyond the {self.language} that is read", "unsupported")
        text = self.written(raw)
        for name in sorted(set(re.findall(r"[^\W\d]\w*", text))):
            node.adopt(self.java(raw, "N = N" if name in self.mutable else "N(N, this)", N=name))
            node.adopt(self.leaf(raw, name))
        if "NeuralNetConfiguration" in text and not text.startswith("import"):
            node.adopt(self.java(raw, "new T()", T="NeuralNetConfiguration.Builder"))
        return node

    # Nodes that both grammars have

    def _block(self, raw: Raw) -> Node:
        return self.block(raw, self.items(named(raw)))

    def _throw_expression(self, raw: Raw) -> Node:
        return self.make("throw_statement", raw)

    def _character_literal(self, raw: Raw) -> Node:
        return self.leaf(raw, kind="character_literal")

    # Statements

    def block(self, at: Raw, items: Sequence[Item]) -> Node:
        functions = [each for each in items if isinstance(each, Function)]  # these may be called before they appear
        bound = [Binding(each.at, each.name.text, value=self.closure(each)) for each in functions if each.name]
        return self.make("block", at, *(node for each in (*bound, *items) for node in self._local(each)))

    def _local(self, item: Item) -> Iterator[Node]:
        if isinstance(item, Binding):
            for each in self.simple(item):
                yield self.variable("local_variable_declaration", each)
        elif not isinstance(item, Function):
            yield self.declaration(item) if isinstance(item, Template) else item

    def simple(self, binding: Binding) -> Iterator[Binding]:
        """A binding for each name in its pattern."""
        if isinstance(binding.name, str):
            yield binding
            return
        at, whole = binding.at, self.temporary()
        yield Binding(at, whole, value=binding.value)
        for index, part in enumerate(binding.name):
            label = self.leaf(at, part if isinstance(part, str) else whole, "label")
            value = self.make(
                "component", at, of=self.leaf(at, whole), index=self.leaf(at, str(index), "label"), name=label
            )
            yield from self.simple(Binding(at, part, value=value))

    def variable(self, kind: str, binding: Binding, modifiers: str = "") -> Node:
        at = binding.at
        declarator = self.make("variable_declarator", at, name=self.leaf(at, str(binding.name)), value=binding.value)
        return self.make(
            kind, at, self.leaf(at, modifiers, "modifiers"), declarator, type=self.type_leaf(at, binding.type)
        )

    def parameters(self, at: Raw, bindings: Sequence[Binding]) -> Node:
        listed = self.make("formal_parameters", at)
        for each in bindings:
            kind, name = (
                self.type_leaf(each.at, each.type + "[]" * each.is_variadic),
                self.leaf(each.at, str(each.name)),
            )
            words = self.leaf(each.at, "vararg" * each.is_variadic, "modifiers")
            listed.adopt(self.make("formal_parameter", each.at, words, type=kind, name=name, value=each.value))
        return listed

    def closure(self, function: Function) -> Node:
        at, parts = function.at, list[Item]()
        for each in (each for each in function.parameters if not isinstance(each.name, str)):
            parts.append(Binding(at, each.name, value=self.leaf(at, whole := self.temporary())))
            each.name = whole
        body = self.java(at, "(B)", B=self.block(at, [*parts, function.body]))
        if function.returns != "Object":
            body = self.java(at, "(T) B", T=function.returns, B=body)
        return self.make("lambda_expression", at, parameters=self.parameters(at, function.parameters), body=body)

    def branch(self, at: Raw, condition: Node, taken: Node, other: Node | None) -> Node:
        return self.java(at, "if (C) A; else B;", C=condition, A=taken, B=other or self.null(at))

    def cases(self, at: Raw, subject: Binding | None, cases: Sequence[tuple[Node | None, Node]]) -> Node:
        """The value of the first case whose condition holds, or that has none."""
        result = None
        for condition, body in reversed(cases):
            result = body if condition is None else self.branch(at, condition, body, result)
        return self.block(at, [each for each in (subject, result) if each])

    def any_of(self, at: Raw, conditions: Sequence[Node]) -> Node:
        return (
            conditions[0]
            if len(conditions) == 1
            else self.binary(at, conditions[0], "||", self.any_of(at, conditions[1:]))
        )

    def loop(
        self, at: Raw, kind: str, items: Node, names: Sequence[Pattern], body: Node, start: Node | None = None
    ) -> Node:
        """One of `_LOOPS`. ``names`` is the item's, after that of the running result if there is a ``start``."""
        result, item = self.temporary(), names[-1] if isinstance(names[-1], str) else self.temporary()
        sources = [result, item][-len(names) :]
        bound = [Binding(at, name, value=self.leaf(at, x)) for name, x in zip(names, sources, strict=True) if name != x]
        parts = [node for each in bound for node in self._local(each)]
        return self.java(at, _LOOPS[kind], R=result, X=item, A=items, P=parts, B=body, I=start or [])

    def attempt(self, at: Raw, body: Node, handlers: Sequence[Node], last: Node | None) -> Node:
        clauses = [self.make("catch_clause", at, body=each) for each in handlers]
        return self.make(
            "try_statement", at, *clauses, *([self.make("finally_clause", at, last)] if last else []), body=body
        )

    def assignment(self, at: Raw, target: Node, symbol: str, value: Node) -> Node:
        if symbol in ("+=", "++=") and target.type == "identifier" and target.text not in self.mutable:
            return self.call(at, target, self.leaf(at, "plusAssign" if symbol == "+=" else "addAll"), [value])
        return self.make("assignment_expression", at, left=target, operator=self.leaf(at, symbol, symbol), right=value)

    def add_import(self, at: Raw, name: str, alias: str | None = None, *, everything: bool = False) -> None:
        star = [self.make("asterisk", at)] * everything
        self.header.append(self.make("import_declaration", at, self.leaf(at, name, "scoped_identifier"), *star))
        self.aliases |= {alias: name} if alias else {}

    # Calls

    def name_of(self, at: Raw) -> Node:
        """A variable, a constant or a class."""
        if (name := self.written(at)) in ("true", "false", "null"):
            return self.leaf(at, name, "null_literal" if name == "null" else name)
        return self.leaf(at, self.aliases.get(name, name))

    def call(self, at: Raw, receiver: Node | None, name: Node, arguments: Sequence[Node]) -> Made:
        listed = self.make("argument_list", at, *arguments)
        return self.make("method_invocation", at, object=receiver, name=name, arguments=listed)

    def create(self, at: Raw, name: str, arguments: Sequence[Node]) -> Node:
        listed = self.make("argument_list", at, *arguments)
        return self.make("object_creation_expression", at, type=self.type_leaf(at, name), arguments=listed)

    def prelude(self, at: Raw, name: str, *arguments: Node) -> Node:
        """A call of one of `prelude.FUNCTIONS`."""
        return self.call(at, self.leaf(at, "$"), self.leaf(at, name), arguments)

    def collection(self, at: Raw, name: str, element: str, arguments: Sequence[Node]) -> Node | None:
        """The list, array or map that the function ``name`` makes, if it is such a function."""
        if _MAPS.fullmatch(name):
            return self.prelude(at, "mapOf" if name[0].islower() and "." not in name else "Map", *arguments)
        if not _LISTS.fullmatch(name):
            return None
        element = name.removesuffix("ArrayOf") if name.endswith("ArrayOf") else element
        items = self.make("array_initializer", at, *arguments)
        return (
            self.make("array_creation_expression", at, type=self.type_leaf(at, f"{element}[]"), value=items)
            if element
            else items
        )

    def operation(self, at: Raw, receiver: Node, name: str, arguments: Sequence[Node]) -> Node | None:
        """A conversion or a range, if the method ``name`` is one."""
        if name in _CASTS and not arguments:
            return self.java(at, "(T) A", T=_CASTS[name], A=receiver)
        return (
            self.prelude(at, _RANGES[name], receiver, *arguments) if name in _RANGES and len(arguments) == 1 else None
        )

    def loop_kind(self, name: str) -> str | None:
        """Which of `_LOOPS` the method ``name`` is."""
        return kind if (kind := _SAME_AS.get(name, name)) in _LOOPS else None


def _own_error(raw: Raw) -> Raw | None:
    """Its first syntax error, unless that lies within a body, whose statements are judged one by one."""
    waiting = [raw]
    while waiting:
        node = waiting.pop()
        if node.is_error or (node.is_missing and node.type != ";" and not node.type.startswith("_")):
            return node
        inner = [child for child in reversed(node.children) if child.has_error]
        waiting += [child for child in inner if child.is_missing] if node.type in _BODIES else inner
    return None


def _touch(one: Raw, other: Raw) -> bool:
    return one.start_point.row <= other.end_point.row and other.start_point.row <= one.end_point.row

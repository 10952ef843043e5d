"""Kotlin's expressions."""

import re

from compat.dl4j.java.languages.classes import Classes
from compat.dl4j.java.languages.constructs import Binding, Function, Pattern
from compat.dl4j.java.languages.trees import Raw, field, first, named
from compat.dl4j.java.syntax import Node

_OPERATORS = {"shl": "<<", "shr": ">>", "ushr": ">>>", "and": "&", "or": "|", "xor": "^", "===": "==", "!==": "!="}
_SCOPES = {
    "apply": ("this", True),
    "run": ("this", False),
    "also": ("it", True),
    "let": ("it", False),
    "use": ("it", False),
}
"""For each scope function, what it calls its receiver, and whether it gives that back."""
_SIZED = re.compile(r"(Int|Long|Float|Double|Boolean|)Array|(Mutable)?List")
_POSTFIX = ("call_expression", "navigation_expression", "index_expression")


class KotlinExpressions(Classes):
    """A lambda that is written where one of the library's functions takes it becomes a block or a loop.

    Attributes:
        labels: What ``return@label`` means here: "return", "continue", or something that is refused.
        functions: The names of the file's functions, which tell ``Name()`` from a constructor.
    """

    links = _POSTFIX

    def __init__(self, text: str, name: str) -> None:
        self.labels: dict[str, str] = {}
        self.functions: set[str] = set()
        self._hoisted: set[int] = set()
        super().__init__(text, name)

    def value(self, raw: Raw) -> Node:
        """The grammar reads ``-a.b`` as ``(-a).b``, so the sign is moved out."""
        start, signs = raw, []
        while start.type in _POSTFIX or (start.type == "unary_expression" and start.children[0].is_named):
            start = named(start)[0]
        while start != raw and start.type == "unary_expression" and start.id not in self._hoisted:
            if start.children[0].is_named:
                break
            self._hoisted.add(start.id)
            signs.append(self.written(field(start, "operator")))
            start = field(start, "argument")
        node = super().value(raw)
        for sign in reversed(signs):
            node = self._prefixed(raw, sign, node)
        return node

    def _prefixed(self, raw: Raw, sign: str, operand: Node) -> Node:
        return (
            self.assignment(raw, operand, f"{sign[0]}=", self.java(raw, "1"))
            if len(sign) == 2
            else self.unary(raw, sign, operand)
        )

    def pattern(self, raw: Raw) -> Pattern:
        if raw.type == "multi_variable_declaration":
            return [self.pattern(each) for each in named(raw)]
        return self.written(named(raw, "identifier")[0])

    # Literals and names

    def _identifier(self, raw: Raw) -> Node:
        word = self.written(raw)
        return self.make(f"{word}_statement", raw) if word in ("break", "continue") else self.name_of(raw)

    def _this_expression(self, raw: Raw) -> Node:
        label = "".join(self.written(each) for each in named(raw))
        return (
            self.java(raw, "T.this", T=label)
            if label[:1].isupper()
            else self.unsupported(raw)
            if label
            else self.make("this", raw)
        )

    def _super_expression(self, raw: Raw) -> Node:
        return self.make("super", raw)

    def _number_literal(self, raw: Raw) -> Node:
        return self.number(raw, is_integer=True)

    def _float_literal(self, raw: Raw) -> Node:
        return self.number(raw, is_integer=False)

    def _string_literal(self, raw: Raw) -> Node:
        is_raw, parts = raw.type != "string_literal", list[str | Node]()
        quotes = 3 if is_raw else 1
        start = raw.start_byte + quotes
        for inner in (*named(raw, "interpolation"), None):
            text = self.data[start : inner.start_byte if inner else raw.end_byte - quotes].decode(errors="replace")
            pieces = re.split(r"(?<!\\)\$([^\W\d]\w*)", text)  # the grammar does not see these
            parts += [self.leaf(raw, piece) if index % 2 else piece for index, piece in enumerate(pieces)]
            parts += [self.value(named(inner)[0])] if inner else []
            start = inner.end_byte if inner else start
        return self.string(raw, parts, is_raw=is_raw)

    _multiline_string_literal = _string_literal

    # Operators

    def _parenthesized_expression(self, raw: Raw) -> Node:
        return self.java(raw, "(A)", A=self.value(named(raw)[-1]))

    def _annotated_expression(self, raw: Raw) -> Node:
        return self.value(named(raw)[-1])

    def _unary_expression(self, raw: Raw) -> Node:
        symbol, operand = self.written(field(raw, "operator")), self.value(field(raw, "argument"))
        if symbol == "!!" or raw.id in self._hoisted:
            return operand
        if not raw.children[0].is_named:
            return self._prefixed(raw, symbol, operand)
        node = self.leaf(raw, f"x{symbol}", "update_expression")
        node.adopt(operand)
        return node

    def _binary_expression(self, raw: Raw) -> Node:
        symbol, left, right = self.written(field(raw, "operator")), field(raw, "left"), field(raw, "right")
        if (
            symbol == ">"
            and right.type == "parenthesized_expression"
            and (generic := re.fullmatch(r"(\w+)<(\w+)", self.written(left)))
        ):
            # The grammar takes listOf<Int>(1) for two comparisons.
            found = self.collection(raw, generic[1], self.type_name(generic[2]), [self.value(named(right)[0])])
            return found or self.unsupported(raw)
        if symbol == "?:":
            return self.java(
                raw,
                "{ var V = A; if (V == null) B; else V; }",
                V=self.temporary(),
                A=self.value(left),
                B=self.value(right),
            )
        return self.binary(raw, self.value(left), _OPERATORS.get(symbol, symbol), self.value(right))

    def _infix_expression(self, raw: Raw) -> Node:
        before, name, after = named(raw)
        left, word, right = self.value(before), self.written(name), self.value(after)
        if word in _OPERATORS:
            return self.binary(raw, left, _OPERATORS[word], right)
        if word == "to":
            return self.prelude(raw, "of", left, right)
        return self.operation(raw, left, word, [right]) or self.call(raw, left, self.leaf(name), [right])

    def _range_expression(self, raw: Raw) -> Node:
        return self.prelude(raw, "until" if first(raw, "..<") else "through", *map(self.value, named(raw)))

    def _as_expression(self, raw: Raw) -> Node:
        return self.java(
            raw, "(T) A", T=self.type_name(self.written(field(raw, "right"))), A=self.value(field(raw, "left"))
        )

    def _in_expression(self, raw: Raw) -> Node:
        return self.membership(
            raw, self.value(field(raw, "left")), field(raw, "right"), is_type=raw.type == "is_expression"
        )

    _is_expression = _in_expression

    def membership(self, raw: Raw, value: Node, within: Raw, *, is_type: bool) -> Node:
        """``in``, ``is`` and their negations."""
        if is_type:
            test = self.java(raw, "A instanceof T", A=value, T=self.type_name(self.written(within)))
        else:
            test = self.prelude(raw, "within", value, self.value(within))
        before = self.data[raw.start_byte : within.start_byte].rstrip()
        return self.unary(raw, "!", test) if before.endswith((b"!in", b"!is")) else test

    def _assignment(self, raw: Raw) -> Node:
        target, symbol, value = (
            self.value(field(raw, "left")),
            self.written(field(raw, "operator")),
            self.value(field(raw, "right")),
        )
        return self._on_receiver(raw, self.assignment(raw, target, symbol, value))

    def _on_receiver(self, raw: Raw, node: Node) -> Node:
        """Marks that ``node`` may act on the receiver of a lambda or an extension."""
        node.children.append(marker := self.make("this", raw))
        marker.parent = node
        return node

    def _index_expression(self, raw: Raw) -> Node:
        array, index = named(raw)
        return self.make("array_access", raw, array=self.value(array), index=self.value(index))

    def _navigation_expression(self, raw: Raw) -> Node:
        owner, name = named(raw)
        if first(raw, "::"):
            return (
                self.make("class_literal", raw)
                if self.written(name) == "class"
                else self.make("method_reference", raw, self.value(owner), self.leaf(name))
            )
        if self.written(name) == "Companion":
            return self.value(owner)
        return self.make(
            "field_access",
            raw,
            object=self.value(owner),
            field=self.leaf(name),
            safe=first(raw, "?.") and self.null(raw),
        )

    def _callable_reference(self, raw: Raw) -> Node:
        if (name := self.written(named(raw)[-1]))[0].isupper():  # a constructor
            made = self.create(raw, self.type_name(name), [self.leaf(raw, "it")])
            return self.closure(Function(raw, None, [Binding(raw, "it")], made))
        return self.make("method_reference", raw, self.make("this", raw), self.leaf(named(raw)[-1]))

    # Calls

    def function(self, raw: Raw, label: str = "", means: str = "refused") -> Function:
        """A lambda. ``return@label`` within it ``means`` what `labels` says."""
        listed, outer = first(raw, "lambda_parameters"), self.labels
        parameters = [Binding(each, self.pattern(each)) for each in named(listed)] or [Binding(raw, "it")]
        self.labels = dict.fromkeys(outer, "refused") | {label: means}
        try:
            return Function(raw, None, parameters, self.block(raw, self.items([x for x in named(raw) if x != listed])))
        finally:
            self.labels = outer

    def _lambda_literal(self, raw: Raw) -> Node:
        return self.closure(self.function(raw))

    def arguments(self, listed: Raw | None) -> list[Node]:
        return [
            self.make("named_argument", each, name=self.leaf(parts[0], kind="label"), value=self.value(parts[-1]))
            if first(each, "=")
            else self.value(parts[-1])
            for each in named(listed)
            if (parts := named(each))
        ]

    def _spread_expression(self, raw: Raw) -> Node:
        return self.make("spread_argument", raw, self.value(named(raw)[0]))

    def _call_expression(self, raw: Raw) -> Node:
        callee, parts = named(raw)[0], raw
        function = first(first(raw, "annotated_lambda"), "lambda_literal")
        if function and callee.type == "call_expression" and not first(raw, "value_arguments"):
            callee, parts = named(callee)[0], callee
        arguments, path = (
            self.arguments(first(parts, "value_arguments")),
            re.sub(r"\s|`", "", self.written(callee)) if callee.end_byte - callee.start_byte < 200 else "",
        )
        element = "".join(self.type_name(self.written(each)) for each in named(first(parts, "type_arguments"))[:1])
        is_member = callee.type == "navigation_expression"
        name = named(callee)[-1] if is_member else callee
        if name.type != "identifier":
            return self.call(raw, self.value(callee), self.leaf(raw, "invoke"), arguments)
        word = self.written(name)
        is_library = word not in self.functions
        if is_library and not is_member and (made := self._library(raw, word, element, arguments, function)):
            return made
        if is_library and is_member and function and (made := self._inlined(raw, callee, word, arguments, function)):
            return made
        arguments += [self.closure(self.function(function, word, "return"))] if function else []
        if is_library and word[0].isupper() and re.fullmatch(r"[\w.]+", path):
            return self.create(raw, self.type_name(path), arguments)
        if not is_member:
            return self._on_receiver(raw, self.call(raw, None, self.leaf(name), arguments))
        receiver = self.value(named(callee)[0])
        if made := self.operation(raw, receiver, word, arguments):
            return made
        call = self.call(raw, receiver, self.leaf(name), arguments)
        if first(callee, "?."):
            call.adopt(self.null(raw), "safe")
        return call

    def _library(self, raw: Raw, name: str, element: str, arguments: list[Node], function: Raw | None) -> Node | None:
        """One of the functions that need no import."""
        if name in ("error", "exitProcess", "TODO"):
            return self.make("throw_statement", raw)
        if name in ("Pair", "Triple"):
            return self.prelude(raw, "of", *arguments)
        if function is None and name.endswith("Array") and _SIZED.fullmatch(name) and len(arguments) == 1:
            return self.java(raw, "new T[N]", T=self.type_name(name).removesuffix("[]"), N=arguments[0])
        if function is None:
            return self.collection(raw, name, element, arguments)
        if name == "run" and not arguments:
            return self.function(function, name).body
        if name == "with" and len(arguments) == 1:
            return self.block(raw, [Binding(raw, "this", value=arguments[0]), self.function(function, name).body])
        if (name == "repeat" or _SIZED.fullmatch(name)) and len(arguments) == 1:
            inner = self.function(function, name, "continue" if name == "repeat" else "refused")
            counted = self.prelude(raw, "until", self.java(raw, "0"), arguments[0])
            return self.loop(
                raw, "forEach" if name == "repeat" else "map", counted, [inner.parameters[0].name], inner.body
            )
        return None

    def _inlined(self, raw: Raw, callee: Raw, name: str, arguments: list[Node], function: Raw) -> Node | None:
        """A scope function as a block, or a function of a collection as a loop."""
        kind = self.loop_kind(name.removesuffix("Indexed"))
        if not (kind or name in _SCOPES) or len(arguments) != (kind == "fold") or name == "foldIndexed":
            return None
        receiver = self.value(named(callee)[0])
        inner = self.function(function, name, "continue" if kind == "forEach" else "refused")
        names = [each.name for each in inner.parameters]
        if kind and name.endswith("Indexed"):
            return (
                self.loop(raw, kind, self.prelude(raw, "withIndex", receiver), [names], inner.body)
                if kind != "filter"
                else self.unsupported(raw)
            )
        if kind:
            return self.loop(raw, kind, receiver, names, inner.body, *arguments)
        calls, keeps = _SCOPES[name]
        variable = "this" if calls == "this" else names[0] if isinstance(names[0], str) else self.temporary()
        parts = [Binding(raw, names[0], value=self.leaf(raw, variable))] * (calls == "it" and variable != names[0])
        body = self.block(raw, [*parts, inner.body, *[self.leaf(raw, variable)] * keeps])
        if first(callee, "?."):
            body = self.branch(raw, self.java(raw, "V != null", V=variable), body, None)
        return self.block(raw, [Binding(raw, variable, value=receiver), body])

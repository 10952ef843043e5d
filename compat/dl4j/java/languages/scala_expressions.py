"""Scala's expressions."""

import re

from compat.dl4j.java.languages.classes import Classes
from compat.dl4j.java.languages.constructs import Binding, Function, Item, Pattern
from compat.dl4j.java.languages.trees import Raw, field, first, named
from compat.dl4j.java.syntax import Node

_JAVA_OPERATORS = re.compile(r"[-+*/%&|^<>]|[<>=!]=|&&|\|\||<<|>>>?")
_JOINS = {
    "::": "prepended",
    "+:": "prepended",
    ":+": "appended",
    "++": "joined",
    ":::": "joined",
    "->": "of",
    "to": "through",
}
_LITERALS = {
    "integer_literal",
    "floating_point_literal",
    "string",
    "character_literal",
    "boolean_literal",
    "null_literal",
}


class ScalaExpressions(Classes):
    """A lambda that is written where a collection's method takes it becomes a loop.

    Attributes:
        curried: The file's functions that have several lists of parameters, which are joined.
        placeholders: The parameters that ``_`` has made so far in this operand.
    """

    links = ("call_expression", "field_expression")

    def __init__(self, text: str, name: str) -> None:
        self.curried: set[str] = set()
        self.placeholders: list[Binding] = []
        super().__init__(text, name)

    def pattern(self, raw: Raw) -> Pattern:
        if raw.type == "tuple_pattern":
            return [self.pattern(each) for each in named(raw)]
        if raw.type in ("typed_pattern", "binding"):
            return self.pattern(named(raw)[0])
        if raw.type not in ("identifier", "wildcard"):
            raise ValueError(raw.type)
        return self.written(raw)

    # Literals and names

    def _identifier(self, raw: Raw) -> Node:
        if (word := self.written(raw)) in ("Nil", "None"):  # an Option is a list of at most one
            return self.make("array_initializer", raw)
        return self.make(word, raw) if word in ("this", "super") else self.name_of(raw)

    _boolean_literal = _null_literal = _identifier

    def _unit(self, raw: Raw) -> Node:
        return self.null(raw)

    def _wildcard(self, raw: Raw) -> Node:
        self.placeholders.append(Binding(raw, name := self.temporary()))
        return self.leaf(raw, name)

    def _integer_literal(self, raw: Raw) -> Node:
        return self.number(raw, is_integer=True)

    def _floating_point_literal(self, raw: Raw) -> Node:
        return self.number(raw, is_integer=False)

    def _string(self, raw: Raw) -> Node:
        quotes = 3 if self.written(raw).startswith('"""') else 1
        start, parts = raw.start_byte + quotes, list[str | Node]()
        for inner in (*named(raw, "interpolation"), None):
            parts.append(
                self.data[start : inner.start_byte if inner else raw.end_byte - quotes].decode(errors="replace")
            )
            parts += [self.value(named(inner)[0])] if inner else []
            start = inner.end_byte if inner else start
        return self.string(raw, parts, is_raw=quotes == 3)

    def _interpolated_string_expression(self, raw: Raw) -> Node:
        kind, text = named(raw)
        is_plain = "$$" not in self.written(text) and (
            self.written(kind) == "s" or (self.written(kind) == "f" and "%" not in self.written(text))
        )
        return self._string(text) if is_plain else self.make("formatted", raw)  # which the user is asked for

    # Operators

    def _parenthesized_expression(self, raw: Raw) -> Node:
        return self.java(raw, "(A)", A=self.value(named(raw)[0]))

    def _tuple_expression(self, raw: Raw) -> Node:
        return self.prelude(raw, "of", *map(self.value, named(raw)))

    def _ascription_expression(self, raw: Raw) -> Node:
        value, kind = named(raw)
        if self.written(kind).replace(" ", "") == "_*":
            return self._vararg(raw)
        return self.java(raw, "(T) A", T=self.type_name(self.written(kind)), A=self.value(value))

    def _vararg(self, raw: Raw) -> Node:
        return self.make("spread_argument", raw, self.value(named(raw)[0]))

    def _prefix_expression(self, raw: Raw) -> Node:
        return self.unary(raw, self.written(raw)[0], self.value(named(raw)[0]))

    def _infix_expression(self, raw: Raw) -> Node:
        left, name, right = (field(raw, role) for role in ("left", "operator", "right"))
        if _JAVA_OPERATORS.fullmatch(symbol := self.written(name)):
            return self.binary(raw, self.value(left), symbol, self.value(right))
        if symbol.endswith("="):
            return self.assignment(raw, self._target(left), symbol, self.value(right))
        if symbol in _JOINS:
            return self.prelude(raw, _JOINS[symbol], self.value(left), self.value(right))
        is_listed = right.type in ("tuple_expression", "parenthesized_expression", "unit")
        return self._method_call(raw, left, name, [named(right) if is_listed else [right]])

    def _postfix_expression(self, raw: Raw) -> Node:
        return self._selection(raw, *named(raw))

    def _field_expression(self, raw: Raw) -> Node:
        return self._selection(raw, field(raw, "value"), field(raw, "field"))

    def _selection(self, raw: Raw, owner: Raw, name: Raw) -> Node:
        if self.written(name) == "empty" and (made := self.collection(raw, self.written(raw), "", [])):
            return made
        receiver = self.value(owner)
        return self.operation(raw, receiver, self.written(name), []) or self.make(
            "field_access", raw, object=receiver, field=self.leaf(name)
        )

    def _generic_function(self, raw: Raw) -> Node:
        function, kind = field(raw, "function"), self._element_type(raw)
        word = self.written(named(function)[-1] if function.type == "field_expression" else function)
        if word in ("asInstanceOf", "isInstanceOf"):
            template = "(T) A" if word == "asInstanceOf" else "A instanceof T"
            return self.java(raw, template, T=kind, A=self.value(field(function, "value")))
        return self.make("class_literal", raw) if word == "classOf" else self.value(function)

    def _element_type(self, raw: Raw) -> str:
        return "".join(self.type_name(self.written(each)) for each in named(first(raw, "type_arguments"))[:1])

    def _target(self, raw: Raw) -> Node:
        if raw.type != "call_expression":
            return self.value(raw)
        (index,) = self.arguments(field(raw, "arguments"))
        return self.make("array_access", raw, array=self.value(field(raw, "function")), index=index)

    def _assignment_expression(self, raw: Raw) -> Node:
        return self.assignment(raw, self._target(field(raw, "left")), "=", self.operand(field(raw, "right")))

    def _instance_expression(self, raw: Raw) -> Node:
        if first(raw, "template_body"):
            return self.unsupported(raw, "an anonymous class cannot be converted")
        kind = self.type_name(self.written(named(raw)[0]))
        arguments = [node for each in named(raw, "arguments") for node in self.arguments(each)]
        if kind.endswith("[]") and len(arguments) == 1:
            return self.java(raw, "new T[N]", T=kind[:-2], N=arguments[0])
        return (not arguments and self.collection(raw, kind, "", [])) or self.create(raw, kind, arguments)

    # Patterns

    def case_body(self, clause: Raw) -> Node:
        return self.block(clause, self.items([each for each in clause.children_by_field_name("body") if each.is_named]))

    def case(self, clause: Raw, subject: str) -> tuple[Node | None, Node]:
        """The condition under which the variable ``subject`` matches, and what follows then."""
        pattern = field(clause, "pattern")
        test, bound = self._matching(pattern, subject)
        if guard := first(clause, "guard"):
            holds = self.block(guard, [*self._matching(pattern, subject)[1], self.value(field(guard, "condition"))])
            test = self.binary(guard, test, "&&", holds) if test else holds
        return test, self.block(clause, [*bound, self.case_body(clause)])

    def _matching(self, raw: Raw, subject: str) -> tuple[Node | None, list[Item]]:
        value, text = self.leaf(raw, subject), self.written(raw)
        if raw.type == "alternative_pattern":
            return self.any_of(
                raw, [self._matching(each, subject)[0] or self.java(raw, "true") for each in named(raw)]
            ), []
        if text == "None" or re.fullmatch(r"Some\(\w+\)", text):
            bound: list[Item] = [Binding(raw, [text[5:-1]], value=value)] * (text != "None")
            return self.java(raw, "V.isEmpty()" if text == "None" else "!V.isEmpty()", V=subject), bound
        if (
            raw.type in _LITERALS
            or (raw.type.endswith("identifier") and not re.fullmatch(r"[a-z]\w*", text))
            or self.data[raw.start_byte] == ord("`")
        ):
            return self.binary(raw, value, "==", self.value(raw)), []
        if raw.type == "tuple_pattern" and not re.fullmatch(r"[(),\s]*([a-z_]\w*[(),\s]+)*", text):
            raise ValueError(text)
        kind = raw.child_by_field_name("type") if raw.type == "typed_pattern" else None
        test = kind and self.java(raw, "V instanceof T", V=subject, T=self.type_name(self.written(kind)))
        return test, [Binding(raw, self.pattern(raw), value=value)]

    def _stable_identifier(self, raw: Raw) -> Node:
        return self._selection(raw, *named(raw))

    # Functions

    def _function(self, raw: Raw) -> Function | Node:
        """The function that ``raw`` spells out in one of Scala's three ways, or else its value."""
        while raw.type == "block" and len(named(raw)) == 1:
            raw = named(raw)[0]
        if raw.type == "lambda_expression":
            listed, *body = named(raw)
            parameters = [
                Binding(each, self.pattern(each)) for each in (named(listed) if listed.type == "bindings" else [listed])
            ]
            return Function(raw, None, parameters, self.block(raw, self.items(body)))
        if raw.type == "case_block":
            clauses, subject = named(raw), self.temporary()
            pattern = field(clauses[0], "pattern")
            if (
                len(clauses) == 1
                and pattern.type == "tuple_pattern"
                and self._matching(pattern, subject)
                and not first(clauses[0], "guard")
            ):
                return Function(raw, None, [Binding(raw, self.pattern(pattern))], self.case_body(clauses[0]))
            return Function(
                raw, None, [Binding(raw, subject)], self.cases(raw, None, [self.case(x, subject) for x in clauses])
            )
        if raw.type == "wildcard":  # it makes a function of the call round it
            return self.value(raw)
        outer, self.placeholders = self.placeholders, []
        try:
            node = self.value(raw)
            return Function(raw, None, self.placeholders, node) if self.placeholders else node
        finally:
            self.placeholders = outer

    def operand(self, raw: Raw) -> Node:
        """A value that may be a function."""
        found = self._function(raw)
        return self.closure(found) if isinstance(found, Function) else found

    _lambda_expression = _case_block = operand

    # Calls

    def arguments(self, listed: Raw) -> list[Node]:
        return [self._argument(each) for each in _listed(listed)]

    def _argument(self, raw: Raw) -> Node:
        if raw.type != "assignment_expression" or (name := field(raw, "left")).type != "identifier":
            return self.operand(raw)
        return self.make(
            "named_argument", raw, name=self.leaf(name, kind="label"), value=self.operand(field(raw, "right"))
        )

    def _call_expression(self, raw: Raw) -> Node:
        callee, lists = field(raw, "function"), [_listed(field(raw, "arguments"))]
        if callee.type == "call_expression":
            inner = field(callee, "function")
            inner = field(inner, "function") if inner.type == "generic_function" else inner
            word = self.written(field(inner, "field") if inner.type == "field_expression" else inner)
            if word in self.curried or word in ("foldLeft", "fold", "fill", "tabulate"):
                callee, lists = field(callee, "function"), [_listed(field(callee, "arguments")), *lists]
        element = self._element_type(callee)
        callee = field(callee, "function") if callee.type == "generic_function" else callee
        path = self.written(callee) if callee.end_byte - callee.start_byte < 40 else ""
        if path in ("sys.exit", "sys.error"):
            return self.make("throw_statement", raw)
        if re.fullmatch(r"\w+\.(fill|tabulate)", path) and [len(each) for each in lists] == [1, 1]:
            counted = self.prelude(raw, "until", self.java(raw, "0"), self.value(lists[0][0]))
            if path.endswith("fill"):
                return self.loop(raw, "map", counted, ["_"], self.value(lists[1][0]))
            return self._looped(raw, "map", counted, lists[1][0])
        if callee.type == "field_expression" and not re.fullmatch(r"(im)?mutable\.\w+", path):
            return self._method_call(raw, field(callee, "value"), field(callee, "field"), lists)
        arguments = [self._argument(each) for listed in lists for each in listed]
        if made := self.collection(raw, path, element, arguments):
            return made
        if callee.type != "identifier":
            return self.call(raw, self.value(callee), self.leaf(raw, "apply"), arguments)
        call = self.call(raw, None, self.leaf(callee), arguments)
        call.adopt(self.leaf(callee))  # it may be a list that is indexed
        return call

    def _method_call(self, raw: Raw, owner: Raw, name: Raw, lists: list[list[Raw]]) -> Node:
        receiver, word = self.value(owner), self.written(name)
        if (kind := self.loop_kind(word)) and [len(each) for each in lists] == [1] * (1 + (kind == "fold")):
            return self._looped(raw, kind, receiver, lists[-1][0], *(self.value(each[0]) for each in lists[:-1]))
        arguments = [self._argument(each) for listed in lists for each in listed]
        if word == "to" and arguments:
            return self.prelude(raw, "through", receiver, *arguments)
        return self.operation(raw, receiver, word, arguments) or self.call(raw, receiver, self.leaf(name), arguments)

    def _looped(self, raw: Raw, kind: str, items: Node, written: Raw, *start: Node) -> Node:
        function = self._function(written)
        if isinstance(function, Function):
            names = [each.name for each in function.parameters]
            names = names[0] if start and len(names) == 1 and isinstance(names[0], list) else names
            return self.loop(raw, kind, items, names, function.body, *start)
        passed = [self.temporary() for _ in range(1 + len(start))]  # it is given by its name
        arguments = [self.leaf(raw, each) for each in passed]
        if function.type in ("identifier", "field_access"):
            body = self.call(written, function.get("object"), function.get("field") or function, arguments)
        else:
            body = self.call(written, function, self.leaf(raw, "apply"), arguments)
        return self.loop(raw, kind, items, passed, body, *start)


def _listed(arguments: Raw) -> list[Raw]:
    """Those in parentheses, or the one in braces."""
    return named(arguments) if arguments.type == "arguments" else [arguments]

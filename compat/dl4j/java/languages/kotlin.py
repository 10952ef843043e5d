"""Kotlin's declarations and statements."""

import re

import tree_sitter
import tree_sitter_kotlin

from compat.dl4j.java.languages.constructs import Binding, Function, Item, Template
from compat.dl4j.java.languages.kotlin_expressions import KotlinExpressions
from compat.dl4j.java.languages.trees import Raw, field, first, named
from compat.dl4j.java.syntax import Node

_GRAMMAR = tree_sitter.Language(tree_sitter_kotlin.language())
_COMMENT = re.compile(rb'''("""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')|//.*|(?s:/\*.*?\*/)''')
_TYPES = ("user_type", "nullable_type", "function_type", "parenthesized_type")


def _after(raw: Raw, token: str) -> Raw | None:
    """The first child that follows ``token``."""
    mark = first(raw, token)
    return mark and next((each for each in named(raw) if each.start_byte >= mark.end_byte), None)


class Kotlin(KotlinExpressions):
    """A ``.kt`` file or a script."""

    language = "Kotlin"

    def parsed(self) -> tree_sitter.Tree:
        self.bare_calls = frozenset(re.findall(r"\bva[lr]\s+(?:[\w.]+\.)?(\w+)[^=\n]*\s+get\(\)", self.data.decode()))
        self.functions = set(re.findall(r"\bfun\s+(\w+)", self.data.decode()))
        # The grammar trips over code that follows a comment on its line, and wants a class's last member ended.
        parser = tree_sitter.Parser(_GRAMMAR)
        plain = _COMMENT.sub(lambda match: match[1] or re.sub(rb"[^\n]", b" ", match[0]), self.data)
        ended = re.sub(rb"(?m)(?<=[\w)\"\]}]) \}(?=[ }]*$)", b";}", plain)
        trees = (parser.parse(each) for each in (self.data, plain, ended))
        return next((tree for tree in trees if not tree.root_node.has_error), None) or parser.parse(plain)

    def _nothing(self, raw: Raw) -> list[Item]:
        return []

    _file_annotation = _shebang = _annotation = _getter = _setter = _nothing

    def _package_header(self, raw: Raw) -> list[Item]:
        name = self.leaf(raw, self.written(named(raw)[0]), "scoped_identifier")
        self.header.append(self.make("package_declaration", raw, name))
        return []

    def _import(self, raw: Raw) -> list[Item]:
        name, *alias = (self.written(each).replace("`", "").replace(".Companion", "") for each in named(raw))
        self.add_import(raw, name, *alias, everything=bool(first(raw, "*")))
        return []

    def _type_alias(self, raw: Raw) -> list[Item]:
        self.aliases[self.written(named(raw, "identifier")[0])] = self.type_name(self.written(named(raw)[-1]))
        return []

    # Declarations

    def _declared_type(self, raw: Raw) -> str:
        kind = _after(raw, ":")
        return self.type_name(self.written(kind)) if kind else ""

    def _receiver(self, raw: Raw) -> list[Binding]:
        """An extension takes its receiver as a first parameter, ``this``."""
        dot = first(raw, ".")
        kinds = [each for each in named(raw, *_TYPES) if dot and each.end_byte <= dot.start_byte]
        return [Binding(each, "this", self.type_name(self.written(each))) for each in kinds]

    def _property_declaration(self, raw: Raw) -> Item:
        (declared,) = named(raw, "variable_declaration", "multi_variable_declaration")
        name, kind = self.pattern(declared), self._declared_type(declared)
        if body := first(first(raw, "getter"), "function_body"):
            if first(raw, "=", "setter"):
                return Binding(
                    raw, name, value=self.unsupported(raw, "a property with a field and accessors is not read")
                )
            return Function(
                raw, self.leaf(declared, str(name)), self._receiver(raw), self._body(body), kind or "Object"
            )
        if delegate := first(raw, "property_delegate"):
            function = first(first(named(delegate)[0], "annotated_lambda"), "lambda_literal")
            if function and re.match(r"by\s+lazy\b", self.written(delegate)):
                return Binding(raw, name, kind, self.function(function, "lazy").body, is_lazy=True)
            return Binding(raw, name, kind, self.make("delegate", declared))  # only the running program knew it
        if first(raw, "setter"):
            return Binding(raw, name, value=self.unsupported(raw, "a property with a setter is not read"))
        value = _after(raw, "=")
        return Binding(raw, name, kind, value and self.value(value))

    def _parameters(self, listed: Raw | None) -> list[Binding]:
        found: list[Binding] = []
        is_variadic = False
        for each in named(listed):
            if each.type in ("parameter", "class_parameter"):
                name, default = named(each, "identifier")[0], _after(each, "=")
                is_variadic |= "vararg" in self.data[each.start_byte : name.start_byte].decode()
                value = default and self.value(default)
                found.append(
                    Binding(each, self.written(name), self._declared_type(each), value, is_variadic=is_variadic)
                )
            elif each.type != "parameter_modifiers":
                found[-1].value = self.value(each)
            is_variadic = each.type == "parameter_modifiers" and "vararg" in self.written(each)
        return found

    def _body(self, body: Raw) -> Node:
        outer, self.labels = self.labels, {}
        try:
            return self.value(named(body)[0])
        finally:
            self.labels = outer

    def _function_declaration(self, raw: Raw) -> Function | list[Item]:
        if (body := first(raw, "function_body")) is None:
            return []
        parameters = self._receiver(raw) + self._parameters(first(raw, "function_value_parameters"))
        name = raw.child_by_field_name("name")
        returns = self._declared_type(raw) or ("Object" if first(body, "=") else "void")
        return Function(raw, name and self.leaf(name), parameters, self._body(body), returns)

    def _anonymous_function(self, raw: Raw) -> Node:
        function = self._function_declaration(raw)
        return self.closure(function) if isinstance(function, Function) else self.unsupported(raw)

    def _class_declaration(self, raw: Raw) -> Template:
        kind = "interface" if first(raw, "interface") else "class" if first(raw, "class") else "object"
        name = raw.child_by_field_name("name")
        template = Template(raw, self.written(name) if name else "Companion", kind)
        template.parameters = self._parameters(first(first(raw, "primary_constructor"), "class_parameters"))
        for base in (named(each)[0] for each in named(first(raw, "delegation_specifiers"))):
            if base.type == "constructor_invocation":
                template.base_arguments = self.arguments(first(base, "value_arguments"))
                template.bases.insert(0, self.type_name(self.written(named(base)[0])))
            else:
                template.bases.append(self.type_name(self.written(base)))
        for item in self.items(named(first(raw, "class_body", "enum_class_body"))):
            if isinstance(item, Template) and item.at.type == "companion_object":
                template.statics += item.items
            else:
                template.items.append(item)
        return template

    _object_declaration = _companion_object = _class_declaration

    def _anonymous_initializer(self, raw: Raw) -> Node:
        return self.value(named(raw)[0])

    def _secondary_constructor(self, raw: Raw) -> Node:
        call, body = first(raw, "constructor_delegation_call"), first(raw, "block")
        parameters = self._parameters(first(raw, "function_value_parameters"))
        arguments, statements = self.arguments(first(call, "value_arguments")), [self.value(body)] if body else []
        owner = self.written(field(raw.parent.parent, "name")) if raw.parent and raw.parent.parent else ""
        return self.constructor(
            raw, owner, parameters, "this" if first(call, "this") else "super", arguments, statements
        )

    def _enum_entry(self, raw: Raw) -> Node:
        listed = self.make("argument_list", raw, *self.arguments(first(raw, "value_arguments")))
        members = first(raw, "class_body")
        body = members and self.declaration(Template(raw, "", items=self.items(named(members))))["body"]
        return self.make("enum_constant", raw, name=self.leaf(named(raw, "identifier")[0]), arguments=listed, body=body)

    # Statements

    def _labelled(self, raw: Raw, loop: Node) -> Node:
        label = first(raw, "label")
        return self.make("labeled_statement", raw, self.leaf(label, self.written(label)[:-1]), loop) if label else loop

    def _loop_body(self, raw: Raw) -> Node:
        body = _after(raw, ")")
        return self.value(body) if body else self.null(raw)

    def _for_statement(self, raw: Raw) -> Node:
        (declared,) = named(raw, "variable_declaration", "multi_variable_declaration")
        items = self.value(_after(raw, "in") or raw)
        return self._labelled(raw, self.loop(raw, "forEach", items, [self.pattern(declared)], self._loop_body(raw)))

    def _while_statement(self, raw: Raw) -> Node:
        condition = self.value(field(raw, "condition"))
        return self._labelled(raw, self.java(raw, "while (C) B;", C=condition, B=self._loop_body(raw)))

    def _do_while_statement(self, raw: Raw) -> Node:
        body, condition = (self.value(each) for each in named(raw)[-2:])
        return self._labelled(raw, self.java(raw, "do B; while (C);", C=condition, B=body))

    def _if_expression(self, raw: Raw) -> Node:
        other = _after(raw, "else")
        condition, taken = self.value(field(raw, "condition")), self._loop_body(raw)
        return self.branch(raw, condition, taken, other and self.value(other))

    def _when_expression(self, raw: Raw) -> Node:
        subject = None
        if parts := named(first(raw, "when_subject")):
            name = self.pattern(parts[0]) if len(parts) > 1 else self.temporary()
            subject = Binding(raw, name, value=self.value(parts[-1]))
        cases = []
        for entry in named(raw, "when_entry"):
            tests = [self._test(each, subject) for each in entry.children_by_field_name("condition") if each.is_named]
            cases.append((self.any_of(entry, tests) if tests else None, self.value(named(entry)[-1])))
        return self.cases(raw, subject, cases)

    def _test(self, raw: Raw, subject: Binding | None) -> Node:
        if subject is None:
            return self.value(raw)
        value = self.leaf(raw, str(subject.name))
        if raw.type in ("range_test", "type_test"):
            return self.membership(raw, value, named(raw)[0], is_type=raw.type == "type_test")
        return self.binary(raw, value, "==", self.value(raw))

    def _try_expression(self, raw: Raw) -> Node:
        handlers = [self.value(named(each)[-1]) for each in named(raw, "catch_block")]
        last = first(first(raw, "finally_block"), "block")
        return self.attempt(raw, self.value(named(raw)[0]), handlers, last and self.value(last))

    def _return_expression(self, raw: Raw) -> Node:
        label = raw.child_by_field_name("label")
        values = [self.value(each) for each in named(raw) if each != label]
        target = label and self.labels.get(self.written(label), "return")
        if target in (None, "return"):
            return self.make("return_statement", raw, *values)
        return self.make("continue_statement", raw) if target == "continue" else self.unsupported(raw)

    def _labeled_expression(self, raw: Raw) -> Node:
        label, inner = named(raw)
        if (word := self.written(label)[:-1]) in ("break", "continue"):
            return self.make(f"{word}_statement", raw, self.leaf(inner))
        return self.value(inner)

"""Scala's declarations and statements."""

import re

import tree_sitter
import tree_sitter_scala

from compat.dl4j.java.languages.constructs import Binding, Function, Item, Template
from compat.dl4j.java.languages.scala_expressions import ScalaExpressions
from compat.dl4j.java.languages.trees import Raw, field, first, named
from compat.dl4j.java.syntax import Node

_GRAMMAR = tree_sitter.Language(tree_sitter_scala.language())
_KINDS = {"class_definition": "class", "trait_definition": "interface"}


class Scala(ScalaExpressions):
    """A ``.scala`` file or a script."""

    language = "Scala"

    def parsed(self) -> tree_sitter.Tree:
        text = self.data.decode()
        self.bare_calls = frozenset(re.findall(r"\bdef\s+(\w+)\s*(?:[:={]|\(\s*\)|\(implicit)", text))
        self.curried = set(re.findall(r"\bdef\s+(\w+)(?:\[.*?\])?\([^()]*\)\s*\(", text))
        return tree_sitter.Parser(_GRAMMAR).parse(self.data)

    def _nothing(self, raw: Raw) -> list[Item]:
        return []

    _function_declaration = _val_declaration = _var_declaration = _type_definition = _self_type = _nothing
    _shebang = _end_marker = _nothing

    def _package_clause(self, raw: Raw) -> list[Item]:
        outer = [each.children[0].text for each in self.header if each.type == "package_declaration"][-1:]
        name = self.leaf(raw, ".".join([*outer, self.written(field(raw, "name"))]), "scoped_identifier")
        self.header.append(self.make("package_declaration", raw, name))
        return self.items(named(raw.child_by_field_name("body")))

    def _package_object(self, raw: Raw) -> list[Item]:
        return self.items(named(raw.child_by_field_name("body")))

    def _import_declaration(self, raw: Raw) -> list[Item]:
        text = re.sub(r"\s+as\s+", "=>", self.written(raw).removeprefix("import"))
        for path, selectors in re.findall(
            r"([\w.]+)\.(\{[^}]*\}|\w+(?:=>\w+)?|\*)", re.sub(r"\s|`|_root_\.", "", text)
        ):
            for name, _, alias in (each.partition("=>") for each in selectors.strip("{}").split(",")):
                everything = name in ("_", "*")
                self.add_import(raw, path if everything else f"{path}.{name}", alias or None, everything=everything)
        return []

    # Declarations

    def _declared(self, raw: Raw, role: str = "type") -> str:
        kind = raw.child_by_field_name(role)
        return self.type_name(self.written(kind).rstrip("* ").removeprefix("=>")) if kind else ""

    def _val_definition(self, raw: Raw) -> list[Item]:
        pattern, value, kind = field(raw, "pattern"), field(raw, "value"), self._declared(raw)
        is_lazy = any("lazy" in self.written(each) for each in named(raw, "modifiers"))
        bindings: list[Item] = []
        for each in named(pattern) if pattern.type == "identifiers" else [pattern]:
            if self.written(value) == "Value":  # a member of an Enumeration
                initial: Node | None = self.string(each, [self.written(each)], is_raw=True)
            else:
                initial = None if value.type == "wildcard" else self.operand(value)
            bindings.append(Binding(each, self.pattern(each), kind, initial, is_lazy))
        return bindings

    _var_definition = _val_definition

    def _parameters(self, lists: list[Raw]) -> list[Binding]:
        found = []
        for listed in lists:
            for each in named(listed):
                default, name = each.child_by_field_name("default_value"), field(each, "name")
                value = (
                    self.make("implicit", name)
                    if first(listed, "implicit", "using")
                    else default and self.value(default)
                )
                is_variadic = bool(first(each, "repeated_parameter_type"))
                found.append(Binding(each, self.written(name), self._declared(each), value, is_variadic=is_variadic))
        return found

    def _function_definition(self, raw: Raw) -> Item:
        name, body = field(raw, "name"), field(raw, "body")
        parameters = self._parameters(named(raw, "parameters"))
        if self.written(name) == "this" and raw.parent and raw.parent.parent:
            call, *rest = named(body) if body.type.endswith("block") else [body]
            arguments, owner = self.arguments(field(call, "arguments")), self.written(field(raw.parent.parent, "name"))
            return self.constructor(raw, owner, parameters, "this", arguments, [self.block(raw, self.items(rest))])
        returns = self._declared(raw, "return_type") or ("Object" if first(raw, "=") else "void")
        lowered = self.operand(body)
        if by_name := [
            each for listed in named(raw, "parameters") for each in named(listed) if first(each, "lazy_parameter_type")
        ]:
            uses = len(re.findall(rf"\b{re.escape(self.written(field(by_name[0], 'name')))}\b", self.written(body)))
            if uses > 1 or re.search(r"\b(for|while|foreach|map|if|match)\b", self.written(body)):
                lowered = self.unsupported(
                    raw, "a parameter passed by name is read only where it is used once", by_name[0]
                )
        return Function(raw, self.leaf(name), parameters, lowered, returns)

    def _class_definition(self, raw: Raw) -> Template:
        template = Template(raw, self.written(field(raw, "name")), _KINDS.get(raw.type, "object"))
        template.parameters = self._parameters(named(raw, "class_parameters"))
        if extends := first(raw, "extends_clause"):
            template.bases = [self.type_name(self.written(each)) for each in named(extends) if each.type != "arguments"]
            template.base_arguments = [node for each in named(extends, "arguments") for node in self.arguments(each)]
        template.items = self.items(named(raw.child_by_field_name("body")))
        return template

    _object_definition = _trait_definition = _class_definition

    # Statements

    _indented_block = ScalaExpressions._block

    def _if_expression(self, raw: Raw) -> Node:
        other = raw.child_by_field_name("alternative")
        condition, taken = (self.value(field(raw, role)) for role in ("condition", "consequence"))
        return self.branch(raw, condition, taken, other and self.value(other))

    def _while_expression(self, raw: Raw) -> Node:
        template = "while (C) B;" if raw.type == "while_expression" else "do B; while (C);"
        return self.java(raw, template, C=self.value(field(raw, "condition")), B=self.value(field(raw, "body")))

    _do_while_expression = _while_expression

    def _for_expression(self, raw: Raw) -> Node:
        result, body = self.temporary(), self.value(named(raw)[-1])
        body = self.java(raw, "R.add(B)", R=result, B=body) if first(raw, "yield") else body
        for enumerator in reversed(named(first(raw, "enumerators"))):
            for guard in reversed(named(enumerator, "guard")):
                body = self.branch(guard, self.value(field(guard, "condition")), body, None)
            if first(enumerator, "<-", "="):
                pattern, source = named(enumerator)[:2]
                name, value = self.pattern(pattern), self.value(source)
                is_loop = first(enumerator, "<-")
                body = (
                    self.loop(raw, "forEach", value, [name], body)
                    if is_loop
                    else self.block(raw, [Binding(raw, name, value=value), body])
                )
        return self.java(raw, "{ var R = new Object[0]; B; R; }", R=result, B=body) if first(raw, "yield") else body

    def _match_expression(self, raw: Raw) -> Node:
        subject = Binding(raw, self.temporary(), value=self.value(field(raw, "value")))
        return self.cases(raw, subject, [self.case(each, str(subject.name)) for each in named(field(raw, "body"))])

    def _try_expression(self, raw: Raw) -> Node:
        clauses = named(first(first(raw, "catch_clause"), "case_block"))
        handlers = [self.case_body(each) for each in clauses]
        last = first(first(raw, "finally_clause"))
        return self.attempt(raw, self.value(field(raw, "body")), handlers, last and self.value(last))

    def _return_expression(self, raw: Raw) -> Node:
        return self.make("return_statement", raw, *map(self.value, named(raw)))

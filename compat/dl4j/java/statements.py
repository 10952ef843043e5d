"""Statements."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from compat.common.errors import ConversionError
from compat.common.limits import enforce
from compat.dl4j.conf.configuration import MultiLayerConfiguration
from compat.dl4j.java.arithmetic import is_number, is_scalar, same, truth
from compat.dl4j.java.declarations import CLASSES, variables_of
from compat.dl4j.java.effects import Effects, effects_of
from compat.dl4j.java.expressions import Expressions
from compat.dl4j.java.given import ABSENT
from compat.dl4j.java.heap import NATIVES, contents
from compat.dl4j.java.machine import Pending
from compat.dl4j.java.networks import Network
from compat.dl4j.java.syntax import Node
from compat.dl4j.java.values import (
    Cell,
    Closure,
    Instance,
    Jump,
    Unknown,
    Why,
    fault,
    joined,
    missing,
    skipped,
    syntax_fault,
)
from compat.dl4j.schema.builders import RecordBuilder

_LOOPS = ("for_statement", "enhanced_for_statement", "while_statement", "do_statement")
_GIVES_UP = re.compile(r"\bthrow\b|System\.exit|\breturn;")
_DEFAULT: list[Any] = [None]
_BODIES = ("body", "consequence", "alternative")
_PASSED_OVER = (*CLASSES, "assert_statement", "import_declaration", "package_declaration")


class Statements(Expressions):
    """The method ``_x`` executes the grammar's node ``x``."""

    def execute_all(self, statements: list[Node]) -> None:
        damage: Node | None = None
        for node in statements:
            is_torn_off = damage is not None and (node.line == damage.last_line or node.type == "block")
            if _is_unreadable(node) or is_torn_off:
                damage = damage if is_torn_off and not node.broken else node
                self._pass_over(node, syntax_fault(damage or node))
                continue
            damage = None
            try:
                self._execute(node)
            except (ConversionError, RecursionError) as error:
                message = "this is nested too deeply" if isinstance(error, RecursionError) else str(error)
                self._pass_over(node, fault(node, message))

    def _execute(self, node: Node) -> None:
        if node.type in _LOOPS:
            self._loop(node, None)
        elif node.type == "switch_expression":
            self._switch_expression(node)
        elif node.type.endswith(("statement", "declaration")) or node.type == "block":
            if node.type not in _PASSED_OVER and hasattr(self, f"_{node.type}"):
                getattr(self, f"_{node.type}")(node)
        else:
            self.evaluate(node)

    def _run(self, node: Node | None) -> object:
        """Its value, which a statement has only outside Java."""
        with self.scope():
            self.execute_all([node] if node else [])
        return None

    def _pass_over(self, node: Node, reason: Unknown) -> None:
        """Leave ``node`` unevaluated, with ``reason`` in all that it might have done."""
        effects = self.unit.effects(node)
        if node.broken:  # the roles of its names cannot be trusted
            names = {each.text for each in node.walk() if each.type.endswith("identifier") and not each.children}
            is_call = node.type == "expression_statement" and node.children[0].type == "method_invocation"
            effects = replace(
                effects, exposed=names, assigned=effects.assigned if is_call else self._maybe_assigned(node, names)
            )
        self.cloud(effects, reason)
        if node.type == "local_variable_declaration" or node.type == "ERROR":
            for each in node.of_type("variable_declarator"):
                self.declare(each["name"].text, "", reason, each)
        is_lost_build = any(each.text == "build" for each in node.walk() if each.type == "identifier") and any(
            isinstance(each, NATIVES)
            for name in effects.exposed
            for cell in self.cells(name)
            for each in contents(cell.value)
        )
        if effects.builds:
            self.add_network(MultiLayerConfiguration(), node, reason.causes)
        elif is_lost_build:
            self.lost_builds.append(Network(None, node, node, causes=reason.causes))
        if node.type == "MISSING":  # the text stops here, and the rest might have done anything
            for network in self.networks.values():
                self.heap.spoil(network.conf, reason.causes)
        if "return" in effects.jumps:
            self.pending.append(Pending(Jump("return", node, value=reason), self.heap.mark(), reason.causes))

    def _maybe_assigned(self, node: Node, names: set[str]) -> set[str]:
        return {name for name in names if not any(isinstance(cell.value, NATIVES) for cell in self.cells(name))}

    # Simple statements

    def _block(self, node: Node) -> object:
        with self.scope():
            self.execute_all(node.children)
        return None

    def _expression_statement(self, node: Node) -> None:
        self.evaluate(node.children[0])

    def _local_variable_declaration(self, node: Node) -> None:
        for variable in variables_of(node):
            value = fault(variable.node, f"{variable.name} has no value") if variable.initial is None else ABSENT
            if variable.initial and variable.name in self.given.replacing and node.role != "init":
                effects = effects_of(variable.initial)
                is_constant = (
                    not (effects.called or effects.exposed or effects.indexed)
                    or variable.initial.type == "field_access"
                )
                value = self.given.find(variable.name) if is_constant else ABSENT
            if value is ABSENT and variable.initial:
                value = self.evaluate(variable.initial)
            self.declare(variable.name, variable.type, value, variable.node)

    def _return_statement(self, node: Node) -> None:
        value = self.evaluate(node.children[0]) if node.children else None
        for network in self.networks_in(value):
            network.handed_over = None
        raise Jump("return", node, value=value)

    def _yield_statement(self, node: Node) -> None:
        raise Jump("break", node, value=self.evaluate(node.children[0]))

    def _break_statement(self, node: Node) -> None:
        raise Jump(node.type.partition("_")[0], node, node.children[0].text if node.children else None)

    _continue_statement = _break_statement

    def _throw_statement(self, node: Node) -> None:
        raise Jump("throw", node)

    def _synchronized_statement(self, node: Node) -> None:
        self._run(node["body"])

    def _labeled_statement(self, node: Node) -> None:
        label, inner = node.children[0].text, node.children[-1]
        action = partial(self._loop, inner, label) if inner.type in _LOOPS else partial(self._run, inner)
        self._catching(action, lambda jump: jump.kind == "break" and jump.label == label)

    def _catching(self, action: Callable[[], object], lands: Callable[[Jump], bool]) -> object:
        """Run ``action`` until it ends or makes a jump that ``lands`` here. Returns its value or the jump's."""
        since = len(self.pending)
        try:
            value = action()
        except Jump as jump:
            if not lands(jump):
                if jump.kind == "throw" or not (earlier := [x for x in self.pending[since:] if lands(x.jump)]):
                    raise
                self.pending.append(
                    Pending(jump, earlier[0].mark, earlier[0].causes)
                )  # it was not certain to be reached
            value = jump.value
        jumps, causes = self.land(since, lands)
        return self.merge([*(jump.value for jump in jumps), value], causes)

    def _try_statement(self, node: Node) -> object:
        handlers = [clause["body"] for clause in node.of_type("catch_clause")]
        with self.scope():
            for resource in node["resources"].children if "resources" in node.fields else ():
                self._local_variable_declaration(resource)
            try:
                value = self._run(node["body"])
            except Jump as jump:
                if jump.kind != "throw" or not handlers:
                    self._finally(node)
                    raise
                value = self.fork(
                    fault(jump.node, "an exception cannot be followed"), [partial(self._run, x) for x in handlers]
                )
                handlers = []
            for handler in (each for each in handlers if self.unit.effects(each).builds):
                failure = missing(handler, f"exception at line {handler.line}")
                self.fork(failure, [partial(self._run, handler), lambda: None])
            self._finally(node)
        return value

    _try_with_resources_statement = _try_statement

    def _finally(self, node: Node) -> None:
        for clause in node.of_type("finally_clause"):
            self._run(clause.children[-1])

    # Branches

    def _if_statement(self, node: Node) -> object:
        condition, options = self.evaluate(node["condition"]), [node.get("consequence"), node.get("alternative")]
        if not isinstance(condition, Unknown):
            taken, other = options if truth(condition) else reversed(options)
            hides_network = (other and self.unit.effects(other).builds) or (taken and _GIVES_UP.search(taken.text))
            if not (self.task.enters_dead_branches and hides_network):
                return self._run(taken)
            condition = missing(node["condition"].children[0], node["condition"].children[0].brief)
        return self.fork(condition, [partial(self._run, each) for each in options])

    def _switch_expression(self, node: Node) -> object:
        value, groups = self.evaluate(node["condition"]), node["body"].children
        if any(group.type in ("ERROR", "MISSING") for group in groups):
            raise ConversionError("syntax error in this switch")
        labels: list[list[Node | None]] = [
            [x for label in group.of_type("switch_label") for x in [*label.children] or _DEFAULT] for group in groups
        ]
        matches = [
            [value if isinstance(value, Unknown) else x and self._matches(value, x) for x in each] for each in labels
        ]
        default = next((index for index, each in enumerate(labels) if None in each), len(groups))

        def run_from(index: int) -> Any:
            for group in groups[index:]:
                statements = [each for each in group.children if each.type != "switch_label"]
                if group.type == "switch_rule" and statements[0].type == "expression_statement" and not group.broken:
                    return self.evaluate(statements[0].children[0])
                self.execute_all(statements)
                if group.type == "switch_rule":
                    break
            return None

        def enter(index: int) -> Any:
            with self.scope():
                return self._catching(partial(run_from, index), lambda jump: jump.kind == "break" and not jump.label)

        if unknown := joined(match for each in matches for match in each):
            return self.fork(unknown, [partial(enter, index) for index in sorted({*range(len(groups)), default})])
        return enter(next((index for index, each in enumerate(matches) if any(each)), default))

    def _matches(self, value: object, label: Node) -> object:
        is_enum = isinstance(value, Instance) or (isinstance(value, str) and type(value) is not str)
        if label.type == "identifier" and (is_enum or (isinstance(value, str) and not self._variable(label.text))):
            return label.text == (value.constant if isinstance(value, Instance) else str(value))
        other = self.evaluate(label)
        return joined([other]) or same(value, other)

    # Loops

    def _loop(self, node: Node, label: str | None) -> None:
        effects = self.unit.effects(node)
        held = contents([cell.value for name in effects.exposed | effects.indexed for cell in self.cells(name)])
        is_needed = effects.builds or "label" in effects.jumps or node in self.task.needed
        is_needed |= any(isinstance(cell.value, Closure) for name in effects.called for cell in self.cells(name))
        if not is_needed and not any(isinstance(each, RecordBuilder) for each in held):
            self._pass_over(node, skipped(node))
            return
        with self.scope():
            self.execute_all(node.all("init"))
            self._catching(partial(self._repeat, node, label), lambda jump: jump.kind == "break" and not jump.label)

    def _repeat(self, node: Node, label: str | None) -> None:
        def continues(jump: Jump) -> bool:
            return jump.kind == "continue" and jump.label in (None, label)

        def one_pass() -> None:
            self.step(node)
            simple = {
                name: cell.value for name, cell in self.frame.scopes[-1].items() if isinstance(cell.value, int | str)
            }
            self.passes.append(simple)
            try:
                self._catching(partial(self._run, node.get("body")), continues)
            finally:
                self.passes.pop()

        since = len(self.pending)
        for goes_on in self._items(node) if node.type == "enhanced_for_statement" else self._conditions(node):
            if exits := [each.causes for each in self.pending[since:]]:
                goes_on = Unknown(frozenset().union(*exits))
            if isinstance(goes_on, Unknown):
                self._give_up(node, goes_on, one_pass)
                return
            one_pass()

    def _conditions(self, node: Node) -> Iterator[object]:
        """True before each pass, or what keeps that from being known."""
        condition = node.get("condition")
        self._refuse_if_too_long(node)
        for index in count():
            if condition is not None and (index or node.type != "do_statement"):
                value = self.evaluate(condition)
                if not isinstance(value, Unknown) and not truth(value):
                    return
                yield value
            else:
                yield True
            self.execute_all(node.all("update"))

    def _items(self, node: Node) -> Iterator[object]:
        (variable,) = variables_of(node)
        items = self.evaluate(node["value"])
        if isinstance(items, dict):  # as Kotlin and Scala allow
            items = self.dispatch(items, "entrySet", [], node)
        if not isinstance(items, list | tuple | Unknown):
            items = missing(node["value"], node["value"].brief)
        causes = items.causes if isinstance(items, Unknown) else self.heap.spoilt(items)
        if causes:
            outside = self.outside(replace(variable, node=node["name"]))
            value = outside if outside.label and node.source.language == "Java" else Unknown(causes, type=variable.type)
            self.declare(variable.name, variable.type, value, node)
            self.spoil(items if variable.name in effects_of(node).changed else None, causes)
            yield Unknown(causes, type=getattr(items, "type", ""))
        index = 0
        while index < len(items):
            self.declare(variable.name, variable.type, self.taken_from(items, items[index]), node)
            index += 1
            yield True

    def _refuse_if_too_long(self, node: Node) -> None:
        """Refuse at once a loop that plainly has no end, or that counts beyond the limit."""
        condition, body = node.get("condition"), effects_of(node.get("body") or node)
        if body.jumps & {"break", "return", "label"} or b"throw" in node.source.data[node.start : node.end]:
            return
        if condition is None or condition.text.strip("() ") == "true":
            raise ConversionError("this loop never ends, so it is beyond the limit on loop passes")
        updates = node.all("update")
        if condition.type != "binary_expression" or [each.type for each in updates] != ["update_expression"]:
            return
        terms = effects_of(condition)
        if not terms.called and not terms.assigned and not body.assigned & terms.exposed:
            start, stop = self.evaluate(condition["left"]), self.evaluate(condition["right"])
            if (
                is_number(start)
                and is_number(stop)
                and condition["operator"].text[0] == "<"
                and abs(stop - start) < 1e30
            ):
                enforce("iterations", int(stop - start), "the number of this loop's passes")

    def _give_up(self, node: Node, reason: Unknown, one_pass: Callable[[], None]) -> None:
        """Stand in for the passes that may follow. One is tried, for the networks and the missing values in it."""
        effects = self.unit.effects(node)
        reads_data = node.type != "for_statement" and all(
            each.why is Why.MISSING and "(" in each.text for each in reason.causes
        )

        def asks(cell: Cell) -> Unknown:
            unknown = missing(node, cell.name, hint="this loop computes it from data")
            return Unknown(unknown.causes, None if is_scalar(cell.type) else cell.name, cell.type)

        if reads_data and node.type != "enhanced_for_statement":
            reason = fault(node, "this loop may change the network, and only the running program knew when it ends")
        own = set(self.frame.scopes[-1]) if node.type == "enhanced_for_statement" else set()
        lasting = Effects(effects.assigned - own, effects.changed, effects.changed if reads_data else set())
        self.cloud(lasting, reason, asks if reads_data else None)
        self.fork(reason, [one_pass, lambda: None])
        self.cloud(replace(effects, assigned=lasting.assigned), reason, asks if reads_data else None)


def _is_unreadable(node: Node) -> bool:
    """Whether it has a syntax error of its own. One within its body is met when the body runs."""
    if not node.broken or node.type in ("block", *CLASSES):
        return False
    if node.type not in (*_LOOPS, "if_statement", "try_statement", "try_with_resources_statement"):
        return True
    return any(each.broken and each.role not in _BODIES and not each.type.endswith("_clause") for each in node.children)

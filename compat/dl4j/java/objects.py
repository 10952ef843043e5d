"""The program's own classes: their fields, their objects, and running their methods."""

import re
from dataclasses import replace
from typing import Any

from compat.common.errors import ConversionError
from compat.dl4j.java.arithmetic import default_of, is_scalar
from compat.dl4j.java.declarations import Class, Method, Variable, modifiers
from compat.dl4j.java.given import as_declared
from compat.dl4j.java.machine import Task
from compat.dl4j.java.resolution import Resolution, spreads
from compat.dl4j.java.syntax import Node, bare_type
from compat.dl4j.java.values import (
    Array,
    Cell,
    Frame,
    Instance,
    Jump,
    Unknown,
    fault,
    missing,
    syntax_fault,
)


class Objects(Resolution):
    """Evaluation starts at an ``entry`` method, whose callers are unknown. So is what they did to fields."""

    def __init__(self, task: Task, entry: Method | None) -> None:
        super().__init__(task)
        self.entry = entry
        self.statics: dict[Class, dict[str, Cell]] = {}
        self.detached: dict[Class, Instance] = {}
        self.unsettled: dict[Cell, tuple[Class, Variable, Instance | None]] = {}
        self.visited: set[Method] = set()

    # Fields

    def field(self, kind: Class, this: Instance | None, name: str) -> Cell | None:
        """The field ``name`` as code in ``kind`` sees it."""
        for each in self.lineage(kind):
            if name in each.static_names or any(node["name"].text == name for node in each.constants):
                return self.statics_of(each).get(name)
            if name in each.fields:
                return (this or self.detached_instance(kind)).fields.get(f"{each.name}.{name}")
        return None

    def read(self, cell: Cell) -> Any:
        if cell in self.unsettled:
            self._settle(cell, *self.unsettled.pop(cell))
        if cell.name in self.given.replacing and cell in self.field_cells.get(cell.name, ()):
            cell = Cell(cell.name, cell.type, Unknown(frozenset()))
        value = super().read(cell)
        return self._as_constant(value, cell) if type(value) is str and cell.type not in ("", "String") else value

    def _as_constant(self, name: str, cell: Cell) -> object:
        """The constant that the user gave by its name, where the variable holds one of the program's own enums."""
        kind = self.find_type(cell.type)
        if not isinstance(kind, Class) or not (names := [node["name"].text for node in kind.constants]):
            return name
        if (short := name.rpartition(".")[2]) not in names:
            raise ConversionError(f"{cell.name} cannot be {name!r}: {kind.name} has {', '.join(names)}")
        return self.statics_of(kind)[short].value

    def store(self, cell: Cell, value: object, node: Node) -> Any:
        if self.guards and cell in self.unsettled:  # the other branch keeps the value from before
            self._settle(cell, *self.unsettled.pop(cell))
        self.unsettled.pop(cell, None)
        return super().store(cell, value, node)

    def statics_of(self, kind: Class) -> dict[str, Cell]:
        if kind not in self.statics:
            self.statics[kind] = cells = {}
            with self.heap.timeless():
                for node in kind.constants:
                    name = node["name"].text
                    cells[name] = Cell(name, "", self._enum_constant(kind, node))
                cells |= {name: self._new_field(kind.fields[name]) for name in kind.static_names}
                self._initialise(kind, None, cells)
            for name in kind.static_names:
                self.unsettled[cells[name]] = kind, kind.fields[name], None
                if name in self.clouded and "final" not in _modifiers(kind.fields[name]):
                    self.store(cells[name], self.clouded[name], kind.node)
        return self.statics[kind]

    def _enum_constant(self, kind: Class, node: Node) -> object:
        if node.broken or "body" in node.fields:
            return fault(node, "this constant of the enum cannot be followed")
        self.frames.append(Frame(kind))
        try:
            listed = node.get("arguments")
            instance = self.instantiate(kind, self.values_of(listed.children if listed else []), node)
        finally:
            self.frames.pop()
        instance.constant = node["name"].text
        return instance

    def _new_field(self, variable: Variable) -> Cell:
        cell = Cell(variable.name, variable.type, default_of(variable.type), self.heap.now)
        self.field_cells.setdefault(variable.name, []).append(cell)
        return cell

    def _initialise(self, kind: Class, this: Instance | None, cells: dict[str, Cell]) -> None:
        self.frames.append(Frame(kind, this))
        try:
            for each in kind.initialisers[this is None]:
                if isinstance(each, Node):
                    self.execute_all([each])
                elif each.initial is not None or _declaration(each).broken:
                    cell = cells[each.name if this is None else f"{kind.name}.{each.name}"]
                    self._initialise_field(cell, each)
        finally:
            self.frames.pop()

    def _initialise_field(self, cell: Cell, variable: Variable) -> None:
        try:
            if variable.initial is None or _declaration(variable).broken:
                self.store(cell, syntax_fault(_declaration(variable)), variable.node)
            else:
                self.store(cell, self.evaluate(variable.initial), variable.node)
        except ConversionError as error:
            self.store(cell, fault(variable.node, str(error)), variable.node)

    def _settle(self, cell: Cell, kind: Class, variable: Variable, this: Instance | None) -> None:
        """On a field's first reading, allow for the methods that may have set it before the entry was called."""
        entry, name = self.entry, f".{variable.name}"
        is_final = "final" in _modifiers(variable) or kind.node.type == "interface_declaration"
        is_whole_program = entry is not None and entry.name in ("main", "") and entry.owner.unit is kind.unit
        is_set = variable.initial is not None or cell.value != default_of(cell.type)
        if is_set and (is_whole_program or (is_final and not isinstance(cell.value, list | dict))):
            return
        family = self.lineage(this.kind if this else kind)
        writers = [x for each in family for x in each.methods if name in x.effects.assigned | x.effects.changed]
        own = kind.unit.reached_by(entry.effects.called) | {entry} if entry else set()
        earlier = [method for method in writers if method not in own and method not in self.visited]
        setters = [method for method in earlier if _is_setter(method, variable.name)]
        if not earlier and (is_set or writers):
            return
        if is_set and setters == earlier:
            self.notes.append(
                f"{variable.node.place}: {variable.name} keeps its first value; {setters[0].name} can change it"
            )
        elif not is_set and len(earlier) - len(setters) == 1:
            known = dict(self.networks)
            with self.heap.timeless():
                self.start(next(method for method in earlier if method not in setters), this)
            self.networks = known  # what that method builds is found when it is run for its own sake
        else:
            places = ", ".join(f"{method.name} (line {method.node['name'].line})" for method in earlier)
            cell.value = self.outside(variable, f"it may be set by {places}" if earlier else "")

    def outside(self, variable: Variable, hint: str = "") -> Unknown:
        """The value of a parameter or a field that comes from elsewhere."""
        unknown = missing(variable.node, variable.name, hint=hint or variable.type)
        return Unknown(unknown.causes, None if is_scalar(variable.type) else variable.name, variable.type)

    # Objects

    def detached_instance(self, kind: Class) -> Instance:
        """An object that unknown code created."""
        if kind not in self.detached:
            with self.heap.timeless():
                self.detached[kind] = this = self._allocate(kind)
                cells = dict(this.fields)
                usable = [each for each in kind.constructors if "private" not in modifiers(each.node)]
                if len(usable) == 1:
                    self.start(usable[0], this)
                else:
                    self._begin_constructor(kind, this, None)
            for each in self.lineage(kind):
                for name in each.fields.keys() - each.static_names:
                    self.unsettled[cells[f"{each.name}.{name}"]] = each, each.fields[name], this
        return self.detached[kind]

    def _allocate(self, kind: Class) -> Instance:
        this = Instance(kind, self.frame)
        for each in self.lineage(kind):
            for name in each.fields.keys() - each.static_names:
                variable = each.fields[name]
                cell = this.fields[f"{each.name}.{name}"] = self._new_field(variable)
                if variable.initial is None and any(word[0] == "@" for word in _modifiers(variable) - _LOMBOK):
                    cell.value = self.outside(variable)  # a framework fills it in
        return this

    def instantiate(self, kind: Class, arguments: list[Any], node: Node) -> Instance:
        this = self._allocate(kind)
        self.construct(kind, this, arguments, node)
        return this

    def construct(self, kind: Class, this: Instance, arguments: list[Any], node: Node) -> None:
        if constructor := self.overload(kind.constructors, arguments):
            self.invoke(constructor, this, arguments, node)
            return
        self._begin_constructor(kind, this, None)
        names = [name for name in kind.fields if name not in kind.static_names]  # as records and Lombok do it
        if arguments and len(arguments) != len(names):
            names = [
                name for name in names if "final" in _modifiers(kind.fields[name]) and not kind.fields[name].initial
            ]
        if arguments and len(arguments) != len(names):
            raise ConversionError(f"{kind.name} has no constructor for these {len(arguments)} arguments")
        for name, value in zip(names, arguments, strict=False):
            self.store(this.fields[f"{kind.name}.{name}"], value, node)

    def _begin_constructor(self, kind: Class, this: Instance, call: Node | None) -> None:
        """Run ``this(...)``, or else ``super(...)`` and the field initialisers."""
        arguments = self.values_of(call["arguments"].children) if call else []
        if call and call["constructor"].type == "this":
            self.construct(kind, this, arguments, call)
            return
        if kind not in this.initialised:
            this.initialised.add(kind)
            for base in self.lineage(kind)[1:2] if kind.node.of_type("superclass") else ():
                self.construct(base, this, arguments, call or kind.node)
            self._initialise(kind, this, this.fields)

    # Methods

    def methods_named(self, kind: Class, name: str) -> list[Method]:
        found: dict[tuple[str, ...], Method] = {}
        for method in (x for each in self.lineage(kind) for x in each.methods if x.name == name):
            found.setdefault(tuple(bare_type(each.type) for each in method.parameters), method)
        return [method for method in found.values() if not method.is_constructor]

    def start(self, method: Method, this: Instance | None = None) -> Any:
        """Run ``method`` as unknown code might call it."""
        arguments = [self.outside(each) for each in method.parameters]
        if method.is_constructor and this is None:
            this = self._allocate(method.owner)
        elif not method.is_static and this is None:
            this = self.detached_instance(method.owner)
        return self.invoke(method, this, arguments, None)

    def invoke(self, method: Method, this: Instance | None, arguments: list[Any], call: Node | None) -> Any:
        self.step(call or method.node)
        self.visited.add(method)
        if call is not None and spreads(method, arguments):
            fixed = len(method.parameters) - 1
            arguments = [*arguments[:fixed], Array(arguments[fixed:])]
            self.heap.track(arguments[-1])
        statements = method.node["body"].children if method.statements is None else method.statements

        def body() -> None:
            for parameter, value in zip(method.parameters, arguments, strict=True):
                self.declare(parameter.name, parameter.type, value, parameter.node)
            first = statements[0] if statements and statements[0].type == "explicit_constructor_invocation" else None
            if method.is_constructor and this is not None:
                self._begin_constructor(method.owner, this, None if first is None or first.broken else first)
            self.execute_all(statements[first is not None and not first.broken :])

        value = self.run_frame(Frame(method.owner, None if method.is_static else this, method, call), body)
        if isinstance(value, Unknown):
            return replace(value, type=method.returns)
        return as_declared(value, method.returns, f"the result of {method.name}")

    def run_frame(self, frame: Frame, body: Any) -> Any:
        """What ``body`` returns, by ``return`` or as its value."""
        since = len(self.pending)
        self.frames.append(frame)
        try:
            values = [body()]
        except Jump as jump:
            if jump.kind == "throw" and not any(each.jump.kind == "return" for each in self.pending[since:]):
                raise
            values = [] if jump.kind == "throw" else [jump.value]
        finally:
            self.frames.pop()
        jumps, causes = self.land(since, lambda jump: True)
        return self.merge([*(jump.value for jump in jumps if jump.kind == "return"), *values], causes)


_LOMBOK = {"@Getter", "@Setter", "@NonNull", "@Deprecated", "@SuppressWarnings"}


def _declaration(variable: Variable) -> Node:
    return (
        variable.node.parent if variable.node.type == "variable_declarator" and variable.node.parent else variable.node
    )


def _modifiers(variable: Variable) -> set[str]:
    return modifiers(_declaration(variable))


def _is_setter(method: Method, name: str) -> bool:
    """Whether it stores its parameter in the field ``name``."""
    if len(method.parameters) != 1 or method.is_constructor:
        return False
    is_named = method.name.lower() == f"set{name.lower()}"
    return is_named or bool(
        re.search(rf"\b{re.escape(name)}\s*=\s*{re.escape(method.parameters[0].name)}\s*;", method.node.text)
    )

"""The evaluator's state, and its two answers to code whose outcome is not known: skipping it, and trying both ways.

The evaluator runs forwards, but passes over every loop and method until a configuration turns out to depend on it.
What is passed over, or fails, leaves `Unknown` in all that it might have changed. The layers above this one are
`Resolution`, `Objects`, `Building`, `Transfers`, `UnknownCode`, `Calls`, `Creation`, `Expressions`, `Statements`,
`Binding`, `Idioms` and `Members`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from compat.common.errors import ConversionError
from compat.common.limits import enforce
from compat.dl4j.conf.configuration import Document
from compat.dl4j.conf.network_builders import Builder, NetworkBuilder
from compat.dl4j.java.arithmetic import is_scalar, same
from compat.dl4j.java.declarations import Unit
from compat.dl4j.java.effects import Effects
from compat.dl4j.java.given import ABSENT, Given, as_declared
from compat.dl4j.java.heap import MUTABLE, Heap, contents
from compat.dl4j.java.networks import Network
from compat.dl4j.java.programs import Program
from compat.dl4j.java.syntax import Node
from compat.dl4j.java.values import Causes, Cell, Frame, Instance, Jump, Unknown, joined, missing
from functional import Model

_GIVES_ANOTHER_EACH_TIME = re.compile(r"\.(next|read|poll|pop|random)\w*\([^()]*\)$")


class Exhausted(Exception):
    """A limit was reached. Unlike other failures, this ends the evaluation whether or not a network is affected."""


@dataclass
class Task:
    """What the runs over one file share.

    ``needed`` holds the loops and methods that may not be skipped, and ``opened`` the saved models that were read.
    """

    program: Program
    given: Given
    version: str | None = None
    weights: object = None
    opened: dict[object, Model] = field(default_factory=dict)
    needed: set[Node] = field(default_factory=set)
    enters_dead_branches: bool = False
    steps: int = 0


@dataclass(frozen=True)
class Pending:
    """A jump that may have happened. Until it lands, the code that runs is in doubt."""

    jump: Jump
    mark: int
    causes: Causes


@dataclass(eq=False)
class Running:
    """A ``MultiLayerNetwork`` or a ``ComputationGraph``. Once it is used, its configuration is final."""

    network: Network


class Machine:
    """One run, from one entry method."""

    def __init__(self, task: Task) -> None:
        self.task, self.program, self.given = task, task.program, task.given
        self.heap = Heap()
        self.frames = [Frame(task.program.main.top)]
        self.field_cells: dict[str, list[Cell]] = {}
        self.clouded: dict[str, Unknown] = {}
        self.guards: list[Causes] = []
        self.pending: list[Pending] = []
        self.passes: list[dict[str, Any]] = []
        self.networks: dict[int, Network] = {}
        self.notes: list[str] = []

    def evaluate(self, node: Node) -> Any:
        raise NotImplementedError

    def values_of(self, nodes: list[Node]) -> list[Any]:
        """Those of a list of arguments or elements."""
        raise NotImplementedError

    def execute_all(self, statements: list[Node]) -> None:
        raise NotImplementedError

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def unit(self) -> Unit:
        return self.frame.kind.unit

    def step(self, node: Node) -> None:
        """Count a loop's pass or a call."""
        self.task.steps += 1
        try:
            enforce("iterations", self.task.steps, "the number of loop passes and calls")
            enforce("nesting", len(self.frames), "the depth of calls")
        except ConversionError as error:
            raise Exhausted(node.complaint(str(error))) from None

    # Variables

    @contextmanager
    def scope(self) -> Iterator[None]:
        scopes = self.frame.scopes
        scopes.append({})
        try:
            yield
        finally:
            scopes.pop()

    def local(self, name: str) -> Cell | None:
        return next((scope[name] for scope in reversed(self.frame.scopes) if name in scope), None)

    def declare(self, name: str, kind: str, value: object, node: Node) -> None:
        cell = self.frame.scopes[-1][name] = Cell(name, "" if kind == "var" else kind, None, self.heap.now)
        self.store(cell, value, node)

    def store(self, cell: Cell, value: object, node: Node) -> Any:
        if isinstance(value, Unknown):
            value = self._named(value, cell, node)
        elif (network := self.network_of(value)) is not None and cell.name not in network.aliases:
            network.aliases.append(cell.name)
        self.heap.write(cell, as_declared(value, cell.type, cell.name))
        return cell.value

    def read(self, cell: Cell) -> Any:
        """A variable's value. The user may give any that is unknown, by the variable's name."""
        if isinstance(cell.value, Unknown) and (value := self.given.find(cell.name)) is not ABSENT:
            return as_declared(value, cell.type, cell.name)
        return cell.value

    def _named(self, value: Unknown, cell: Cell, node: Node) -> Unknown:
        if is_scalar(cell.type):
            if value.label and _GIVES_ANOTHER_EACH_TIME.search(value.label):
                value = missing(node, cell.name)
            return Unknown(value.causes, type=cell.type)
        label = value.label and (value.label if value.label.isidentifier() else cell.name)
        return replace(value, label=label, type=cell.type or value.type)

    # Networks

    def network_of(self, value: object) -> Network | None:
        return value.network if isinstance(value, Running) else self.networks.get(id(value))

    def seal(self, network: Network) -> None:
        """Keep the configuration as it is now."""
        if not network.sealed:
            network.sealed, network.causes = True, network.causes | self.heap.spoilt(network.conf)
            network.conf = network.conf.clone()

    # Doubt

    def spoil(self, value: object, causes: Causes) -> None:
        """Put in doubt all that code holding ``value`` could change."""
        for each in list(contents(value)):
            if isinstance(each, MUTABLE):
                self.heap.spoil(each, causes)

    def cloud(self, effects: Effects, reason: Unknown, asks: Callable[[Cell], Unknown] | None = None) -> None:
        """Stand in for code that is not evaluated. ``asks`` gives a variable its own reason."""
        for name in effects.exposed | effects.indexed:
            for cell in self.cells(name):
                parts = [cell.value] if name in effects.exposed else list(contents(cell.value))[1:]
                if asks and name in effects.changed and isinstance(cell.value, list | dict):
                    self.heap.write(cell, asks(cell))
                self.spoil(parts, reason.causes)
        for name in effects.assigned:
            for cell in self.cells(name):
                if isinstance(cell.value, Builder | NetworkBuilder):  # it stays, so that its build() is still seen
                    self.spoil(cell.value, reason.causes)
                else:
                    self.store(cell, asks(cell) if asks else reason, next(iter(reason.causes)).node)
            if not self.local(name):
                self.clouded[name.lstrip(".")] = reason

    def cells(self, name: str) -> list[Cell]:
        """The variables that ``name`` may mean here."""
        if name == "this":  # Kotlin's receivers, which do not hide each other
            return [scope[name] for scope in reversed(self.frame.scopes) if name in scope]
        cell = self.local(name)
        return [cell] if cell else self.field_cells.get(name.lstrip("."), [])

    def fork(self, condition: Unknown, branches: Iterable[Callable[[], object]]) -> Any:
        """Run every branch from the same state. What they disagree about becomes unknown."""
        causes, start = condition.causes, self.heap.mark()
        outcomes: list[tuple[Any, dict[Cell, Any], Jump | None]] = []
        changed: list[Any] = []
        for branch in branches:
            self._spoil_changed(changed, causes)
            mark, value, jump = self.heap.mark(), None, None
            self.guards.append(causes)
            try:
                value = branch()
            except Jump as taken:
                jump = taken
            finally:
                self.guards.pop()
            before, changed = self.heap.changes(mark)
            outcomes.append((value, {cell: cell.value for cell in before}, jump))
            for cell, old in before.items():
                cell.value = old
        possible = [each for each in outcomes if not (each[2] and each[2].kind == "throw")] or outcomes[-1:]
        going_on = [each for each in possible if each[2] is None] or possible
        if len(going_on) > 1 or going_on[0] is not outcomes[-1]:
            self._spoil_changed(changed, causes)
        for cell in {cell: None for _, written, _ in going_on for cell in written}:
            self.heap.write(cell, self.merge([written.get(cell, cell.value) for _, written, _ in going_on], causes))
        jumps = sorted((jump for *_, jump in possible if jump), key=lambda jump: jump.kind != "return")
        certain = jumps.pop() if len(jumps) == len(possible) else None
        self.pending += [Pending(jump, start, causes) for jump in jumps]
        if certain:
            raise certain
        return self.merge([value for value, *_ in going_on], causes)

    def _spoil_changed(self, objects: list[Any], causes: Causes) -> None:
        for each in objects:
            self.heap.spoil(each, causes)

    def merge(self, values: list[Any], causes: Causes) -> Any:
        """One value for several that an unknown condition chooses between."""
        if all(type(value) is type(values[0]) and same(value, values[0]) for value in values):
            return values[0]
        options = [each for value in values for each in (value.candidates if isinstance(value, Unknown) else [value])]
        objects = list({id(x): x for x in options if isinstance(x, (*MUTABLE, Running, Instance))}.values())
        if len(objects) == 1 and isinstance(objects[0], Document | Running):
            return objects[0]  # the alternative is a network from a file, or none
        unknown = joined([Unknown(causes), *values])
        assert unknown is not None
        if objects and isinstance(objects[0], Builder | NetworkBuilder):  # go on with one, to find what it builds
            self.spoil(objects, unknown.causes)
            return objects[0]
        is_foreign = any(isinstance(value, Unknown) and value.label for value in values) and not objects
        return replace(unknown, candidates=tuple(objects), label="(…)" if is_foreign else None)

    def land(self, since: int, lands: Callable[[Jump], bool]) -> tuple[list[Jump], Causes]:
        """Settle the pending jumps that land here: whatever ran after them may not have."""
        landing = [each for each in self.pending[since:] if lands(each.jump)]
        if not landing:
            return [], frozenset()
        self.pending[since:] = [each for each in self.pending[since:] if not lands(each.jump)]
        causes: Causes = frozenset().union(*(each.causes for each in landing))
        for mark in {each.mark for each in landing}:
            before, changed = self.heap.changes(mark)
            self._spoil_changed(changed, causes)
            for cell, old in before.items():
                self.heap.write(cell, self.merge([old, cell.value, Unknown(causes)], causes))
        return [each.jump for each in landing], causes

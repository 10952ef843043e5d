"""A TensorFlow graph as something to search, and to cut `Operation` layers out of."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

from compat.common.errors import ConversionError
from compat.tensorflow.operations import OPERATIONS
from compat.tensorflow.programs import Operation, Step
from compat.tensorflow.tensors import NUMERIC_TYPES

VARIABLES = frozenset({"Variable", "VariableV2", "VarHandleOp"})
PLACEHOLDERS = frozenset({"Placeholder", "PlaceholderV2"})
ASSIGNMENTS = frozenset(f"Assign{how}{kind}" for how in ("", "Add", "Sub") for kind in ("", "VariableOp"))
SWITCHES = frozenset({"Switch", "RefSwitch"})
ALIASES = SWITCHES | {"Identity", "ReadVariableOp"}

Conditions = frozenset[tuple[str, bool]]


class Dataflow:
    """Steps by name. ``tf.cond`` is rewritten: both branches run, and a ``Merge`` reads the condition and picks one.

    Attributes:
        conditions: For each step, the truth values under which TensorFlow would have run it.
    """

    def __init__(self, steps: dict[str, Step], controls: dict[str, tuple[str, ...]]) -> None:
        self.steps, self.controls = dict(steps), controls
        self.conditions: dict[str, Conditions] = defaultdict(frozenset)
        for name in self.ancestors(steps, controls=True):
            self._rewrite(steps[name])

    def __getitem__(self, name: str) -> Step:
        return self.steps[name]

    def find(self, name: str) -> str:
        """The step that a user means by ``name``."""
        if name.removesuffix(":0") not in self.steps:
            raise ConversionError(f"the graph has no node {name!r}")
        return name.removesuffix(":0")

    def having(self, ops: Iterable[str]) -> list[str]:
        """The steps whose operation is one of ``ops``."""
        return [name for name, step in self.steps.items() if step.op in ops]

    @cached_property
    def readers(self) -> dict[str, list[str]]:
        """For each step, those that have it as an input."""
        readers: dict[str, list[str]] = {name: [] for name in self.steps}
        for step in self.steps.values():
            for source in dict.fromkeys(step.inputs):
                readers[source].append(step.name)
        return readers

    def ancestors(
        self, names: Iterable[str], *, controls: bool = False, stop: Callable[[str], bool] = lambda name: False
    ) -> list[str]:
        """``names`` and all that they read, sources first. The search does not go past a step that meets ``stop``."""

        def sources(name: str) -> tuple[str, ...]:
            return () if stop(name) else self[name].inputs + (self.controls[name] if controls else ())

        return _post_order(names, sources)

    def descendants(self, names: Iterable[str]) -> set[str]:
        """``names`` and all that read them."""
        return set(_post_order(names, self.readers.__getitem__))

    def origin(self, name: str) -> str:
        """The step whose value ``name`` merely passes on."""
        return self.ancestors([name], stop=lambda name: self[name].op not in ALIASES)[0]

    def target(self, name: str) -> str:
        """The variable that the step ``name`` writes to."""
        variable = self.origin(self[name].inputs[0]) if self[name].inputs else name
        if self[variable].op not in VARIABLES:
            raise ConversionError(f"node {name!r} writes to {variable!r}, which is not a variable")
        return variable

    @cached_property
    def initializers(self) -> dict[str, str]:
        """For each variable, the assignment that gives it its first value."""
        found: dict[str, str] = {}
        for name in self.having(("Assign", "AssignVariableOp")):
            step = self[name]
            if len(step.inputs) == 2 and name == f"{step.inputs[0]}/{name.rpartition('/')[2]}":
                found.setdefault(step.inputs[0], name)
        return found

    def initializer(self, variable: str) -> Operation:
        """What computes a variable's first value. Variables that it reads have their own first values."""

        def initial(name: str) -> Step:
            if self[name].op not in VARIABLES:
                return self[name]
            if name not in self.initializers:
                raise ConversionError(f"the variable {name!r} has no initialiser: give it one with `values=`")
            return Step(name, "Identity", self[self.initializers[name]].inputs[1:])

        if self[variable].op not in VARIABLES:
            raise ConversionError(f"node {variable!r} is used as a variable, but is a {self[variable].op}")
        steps = [initial(name) for name in _post_order(initial(variable).inputs, lambda name: initial(name).inputs)]
        return Operation((), _in_order(steps, ()))

    def operation(self, names: Iterable[str], is_argument: Callable[[str], bool]) -> Operation:
        """What computes ``names`` from the nearest steps that meet ``is_argument``."""
        found = self.ancestors(names, stop=is_argument)
        arguments = tuple(filter(is_argument, found))
        return Operation(arguments, _in_order([self[name] for name in found if not is_argument(name)], arguments))

    def _rewrite(self, step: Step) -> None:
        inherited = [self.conditions[source] for source in (*step.inputs, *self.controls[step.name])]
        conditions: Conditions = frozenset().union(*inherited)
        if step.op in SWITCHES and len(step.inputs) == 2:
            conditions |= {(self.origin(step.inputs[1]), step.output == 1)}
            step = replace(step, inputs=step.inputs[:1], output=0)
        elif step.op == "Merge" and len(step.inputs) == 2:
            first, second = inherited[:2]
            conditions = first & second
            opposed = [(name, truth) for name, truth in first if (name, not truth) in second]
            if len(opposed) == 1:
                step = replace(step, inputs=(opposed[0][0], *step.inputs[:: -1 if opposed[0][1] else 1]))
        elif step.op == "ScalarSummary" and len(step.inputs) == 2:
            step = replace(step, inputs=step.inputs[1:], attributes=(("tag", self[step.inputs[0]].get("value")),))
        self.steps[step.name], self.conditions[step.name] = step, conditions


def objection(step: Step) -> str | None:
    """What to call ``step`` in a message if it cannot be run, and otherwise ``None``."""
    if step.op not in OPERATIONS and step.op not in VARIABLES | PLACEHOLDERS:
        return step.op
    if step.op == "Merge" and len(step.inputs) != 3:
        return "Merge outside tf.cond"
    if step.get("_gradient_op_type"):
        return f"{step.op} with the gradient {step.get('_gradient_op_type')}"
    dtype = step.get("dtype") or step.get("DstT") or "float32"
    return None if dtype in NUMERIC_TYPES else f"{step.op} of {dtype}"


def list_objections(steps: Iterable[Step]) -> str:
    """Each operation among ``steps`` that cannot be run, with one node that uses it; empty if there is none."""
    examples: dict[str, str] = {}
    for step in steps:
        if kind := objection(step):
            examples.setdefault(kind, step.name)
    return ", ".join(f"{kind} (node {name!r})" for kind, name in sorted(examples.items()))


def _in_order(steps: list[Step], arguments: tuple[str, ...]) -> tuple[Step, ...]:
    defined = set(arguments)
    for step in steps:
        if not objection(step) and step.op != "Merge" and not defined.issuperset(step.inputs):
            raise ConversionError(f"node {step.name!r} depends on itself")
        defined.add(step.name)
    return tuple(replace(step, attributes=tuple(pair for pair in step.attributes if pair[0] != "T")) for step in steps)


def _post_order(roots: Iterable[str], children: Callable[[str], Iterable[str]]) -> list[str]:
    """Depth first, without recursion, since graphs can be thousands of steps deep. A cycle is cut where it closes."""
    order, seen, path = [], set(), [("", iter(roots))]
    while path:
        name = next(path[-1][1], None)
        if name is None:
            order.append(path.pop()[0])
        elif name not in seen:
            seen.add(name)
            path.append((name, iter(children(name))))
    return order[:-1]

"""Recovers from a graph what its training operation does: the loss, the optimiser and the assignments."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from compat.common.errors import ConversionError, warn
from compat.tensorflow import optimizers
from compat.tensorflow.dataflow import ASSIGNMENTS, PLACEHOLDERS, VARIABLES, Dataflow, list_objections
from compat.tensorflow.gradients import Backward, backward_passes, loss_of
from compat.tensorflow.operations import RANDOM
from compat.tensorflow.procedures import Assignment
from compat.tensorflow.programs import Operation, Step
from compat.tensorflow.tables import WRITES, sparse_updates
from compat.tensorflow.tensors import Array, Tensor, shortest
from functional import Context
from functional.optimizers import Optimizer
from functional.schedules import Scalar

_REDUCTIONS = ("L2Loss", "Sum", "Mean", "Max", "Min")


class Training:
    """The training operation of a graph. All its attributes are empty if there is none.

    Attributes:
        applies: The step that updates each trained variable.
        tables: The further trained variables, whose updates are sparse.
        slots: The variables that belong to some optimiser.
        assignments: What else a training step changes.
        idle: The assignments that a training step does not run.
    """

    def __init__(self, flow: Dataflow, train_op: str | None, updates: Sequence[str]) -> None:
        self.flow, self.passes = flow, backward_passes(flow)
        writers = [name for name, step in flow.steps.items() if WRITES.fullmatch(step.op)]
        roots = _train_ops(flow, writers) if train_op is None else [flow.find(train_op)]
        steps = flow.ancestors([*roots, *map(flow.find, updates)], controls=True)
        self.tables = sparse_updates(flow, steps, self.is_gradient)
        sparse = {name for own in self.tables.values() for name in own}
        applies = [flow[name] for name in steps if name in writers and name not in sparse]
        self.applies = {flow.target(step.name): step for step in applies}
        if len(self.applies) < len(applies) and all(step.op in optimizers.RULES for step in applies):
            raise ConversionError("a training step updates a variable twice: choose one optimiser with `train_op=`")
        if train_op is not None and not self.applies:
            raise ConversionError(f"{train_op!r} is not a training operation: it runs no optimiser")
        self.slots = {slot for name in writers for slot in self._slots_of(flow[name])}
        restored = flow.descendants(flow.having(("Restore", "RestoreV2", "RestoreSlice")))
        skipped = restored.union(flow.initializers.values(), sparse)
        assigning = [name for name in flow.having(ASSIGNMENTS) if name not in skipped]
        assigning = [name for name in assigning if flow.target(name) not in self.slots]
        self.idle = [name for name in assigning if name not in steps]
        self.assignments = tuple(
            Assignment(flow.target(name), name, tuple(sorted(flow.conditions[name])))
            for name in assigning
            if name in steps
        )

    def is_gradient(self, name: str) -> bool:
        """Whether a step belongs to a backward pass."""
        return name.startswith(tuple(backward.scope for backward in self.passes))

    def loss(self) -> str:
        """The node that is minimised."""
        return loss_of(self.flow, self._backward())

    def optimizer_steps(self) -> list[Step]:
        """The steps that the optimiser is made of. Those that apply a supported rule are left out."""
        known = [step for step in self.applies.values() if step.op in optimizers.RULES]
        read = [name for step in known for role in "hg" for name in _inputs(step, role)]
        steps = [self.flow[name] for name in self.flow.ancestors(read, stop=self.is_gradient)]
        return [
            step for step in (*steps, *self.applies.values()) if step not in known and not self.is_gradient(step.name)
        ]

    def optimizer(self, weights: Mapping[str, Array]) -> Optimizer:
        """The optimiser. ``weights`` are the variables that do not start from their initialisers."""
        self._backward()
        rules = {self._rule(step, weights): variable for variable, step in self.applies.items()}
        if len(rules) > 1:
            examples = " and ".join(map(repr, list(rules.values())[:2]))
            raise ConversionError(f"{examples} are trained by different optimisers: choose one with `train_op=`")
        (rule,) = rules
        routes = tuple(self._route(variable, step) for variable, step in self.applies.items())
        if all(self._passes_on(route) for route in routes):
            return rule
        if self.tables:
            raise ConversionError(
                f"adjusting gradients is not supported beside the sparse ones of {min(self.tables)!r}"
            )
        known = {name for route in routes for name in (route.raw, route.variable)}
        operation = self.flow.operation([route.adjusted for route in routes], self._is_source)
        if unknown := [name for name in operation.arguments if name not in known]:
            raise ConversionError(f"the gradients are adjusted using {unknown[0]!r}: fix its value with `values=`")
        return optimizers.Adjusted(rule, operation, routes)

    def check_assignments(self, needed: Sequence[str]) -> None:
        """Refuse assignments whose effect depends on their order, given the steps that a training step needs."""
        flow, seen = self.flow, {*self.applies, *self.tables}
        for assignment in self.assignments:
            if assignment.variable in seen:
                raise ConversionError(
                    f"a training step changes {assignment.variable!r} twice, once in {assignment.source!r}"
                )
            seen.add(assignment.variable)
            for name in (name for name in needed if assignment.variable in map(flow.origin, flow[name].inputs)):
                if name != assignment.source and assignment.source in flow.ancestors([name], controls=True):
                    raise ConversionError(f"{name!r} reads {assignment.variable!r} after the step has changed it")
            sources = flow.ancestors([assignment.source], controls=True)
            if any(step.name in sources for step in self.applies.values()) and self.applies.keys() & set(
                flow.ancestors([assignment.source])
            ):
                raise ConversionError(f"{assignment.source!r} reads variables after the optimiser has changed them")

    def warn_of_idle_assignments(self) -> None:
        """Say which assignments the script must have run by itself."""
        if self.idle and self.applies:
            warn(
                f"the training operation does not run the assignments {', '.join(map(repr, self.idle))}, so nor does "
                "this model. If the script ran them at every step, name them in `updates=`"
            )

    def _backward(self) -> Backward:
        flow = self.flow
        sources = set(flow.ancestors(step.name for step in self.applies.values()))
        passes = [backward for backward in self.passes if backward.seed in sources]
        if not passes:
            raise ConversionError("the optimiser's gradients do not come from tf.gradients, so no loss can be found")
        if len(passes) > 1:
            scopes = " and ".join(repr(backward.scope) for backward in passes)
            raise ConversionError(f"the optimiser follows several sets of gradients, {scopes}; only one is supported")
        return passes[0]

    def _slots_of(self, step: Step) -> list[str]:
        """An optimiser's slots are named after their variable; Adam also has two powers."""
        sources = [self.flow.origin(name) for name in step.inputs]
        read = self.flow.ancestors(_inputs(step, "-")) if step.op in optimizers.RULES else []
        powers = [name for name in read if self.flow[name].op in VARIABLES]
        is_slot = step.op.endswith("ScatterAdd") and sources and sources[0].rpartition("/")[0] in self.tables
        return [
            name for name in sources if (is_slot and name == sources[0]) or name.startswith(f"{sources[0]}/")
        ] + powers

    def _rule(self, step: Step, weights: Mapping[str, Array]) -> optimizers.Rule:
        kind = optimizers.RULES[step.op]
        names = [field.name for field in fields(kind)]
        settings: dict[str, Any] = {
            field: self._scalar(name, weights) for field, name in zip(names, _inputs(step, "h"), strict=False)
        }
        firsts = tuple(self._first_value(self.flow.origin(slot)) for slot in _inputs(step, "s"))
        settings |= {"nesterov": bool(step.get("use_nesterov")), "initial": max(firsts, default=0.0)}
        rule = kind(**{name: settings[name] for name in names})
        moving_betas = any(isinstance(settings.get(name), optimizers.Computed) for name in ("b1", "b2"))
        if firsts != rule.first_slots() or moving_betas or step.get("update_slots") is False:
            raise ConversionError(f"node {step.name!r} uses {step.op} in a way that no TensorFlow optimiser does")
        return rule

    def _first_value(self, variable: str) -> float:
        values = np.unique(_evaluate(self.flow.initializer(variable)))
        if len(values) != 1:
            raise ConversionError(f"the optimiser's slot {variable!r} does not start at one value")
        return float(shortest(values[0]))

    def _scalar(self, name: str, weights: Mapping[str, Array]) -> Scalar:
        """A hyperparameter: a number, or a schedule if it follows a step counter."""
        flow = self.flow
        operation = flow.operation([name], self._is_source)
        steps, starts = [], {}
        for source in operation.arguments:
            if flow[source].op not in VARIABLES:
                raise ConversionError(
                    f"the optimiser's {name!r} is fed: give it a value, as in values={{{source!r}: 0.01}}"
                )
            start = weights[source] if source in weights else _evaluate(flow.initializer(source))
            changes = [assignment for assignment in self.assignments if assignment.variable == source]
            if source in self.applies or not all(map(self._counts, changes)) or (changes and start.size != 1):
                raise ConversionError(f"the optimiser's {name!r} follows {source!r}, which is not a step counter")
            if changes:
                starts[source] = start.item()
            else:
                steps.append(Step(source, "Const", (), (("value", Tensor.of(start)),)))
        operation = Operation(tuple(starts), (*steps, *operation.steps) or (Step("count", "Identity", (name,)),))
        if starts:
            return optimizers.Computed(operation, tuple(starts.values()))
        value = _evaluate(operation)
        if value.size != 1 or not np.isfinite(value):
            raise ConversionError(f"the optimiser's {name!r} is not one finite number")
        return float(shortest(value.ravel()[0]))

    def _counts(self, assignment: Assignment) -> bool:
        step = self.flow[assignment.source]
        amount = self.flow[step.inputs[-1]].get("value")
        is_one = isinstance(amount, Tensor) and amount.values == (1,)
        return step.op.startswith("AssignAdd") and is_one and not assignment.conditions

    def _is_source(self, name: str) -> bool:
        return self.is_gradient(name) or self.flow[name].op in VARIABLES | PLACEHOLDERS | RANDOM

    def _route(self, variable: str, step: Step) -> optimizers.Route:
        """A variable's own gradient is the one that reaches its update through no norm or other reduction."""
        flow, (adjusted,) = self.flow, _inputs(step, "g")
        direct = flow.ancestors([adjusted], stop=lambda name: self._is_source(name) or flow[name].op in _REDUCTIONS)
        raw = list(filter(self.is_gradient, direct))
        if len(raw) != 1:
            raise ConversionError(
                f"cannot tell which of the gradients that {step.name!r} reads is that of {variable!r}"
            )
        return optimizers.Route(variable, raw[0], adjusted)

    def _passes_on(self, route: optimizers.Route) -> bool:
        return self.flow.origin(route.adjusted) == self.flow.origin(route.raw)


def _train_ops(flow: Dataflow, writers: list[str]) -> list[str]:
    """The operation that ``minimize`` returned, or the group that the script made of it and others."""
    waiting: dict[str, list[str]] = {}
    for name in flow.having(("NoOp", *ASSIGNMENTS)):
        if flow.controls[name] or flow[name].op != "NoOp":
            waiting[name] = flow.ancestors([name], controls=True)
    runs = {name: frozenset(found).intersection(writers) for name, found in waiting.items()}
    groups = {name: found for name, found in runs.items() if found}
    whole = [name for name, found in groups.items() if len(found) == len(writers)]
    if groups and not whole:
        last = {found: name for name, found in groups.items() if not any(found < other for other in groups.values())}
        raise ConversionError(
            f"the graph has several training operations: choose from {list(last.values())} with `train_op=`"
        )
    return whole or writers


def _inputs(step: Step, role: str) -> list[str]:
    layout = optimizers.RULES[step.op].layout
    if len(step.inputs) != 1 + len(layout):
        raise ConversionError(f"node {step.name!r} has {len(step.inputs)} inputs; {step.op} takes {1 + len(layout)}")
    return [name for name, its_role in zip(step.inputs[1:], layout, strict=True) if its_role == role]


def _evaluate(operation: Operation) -> Array:
    if objections := list_objections(operation.steps):
        raise ConversionError(f"these operations are not supported: {objections}")
    return np.asarray(operation.values({}, Context(1, True))[operation.steps[-1].name])

"""The layers that a converted graph is made of. They run TensorFlow's operations from `operations.OPERATIONS`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.tensorflow.calls import Call, to_jax
from compat.tensorflow.operations import OPERATIONS
from functional import Carry, Context, Forward, Inputs, Key, Layer, Params, Signal, Spec, Static

VALUE = "value"
"""The name of a variable's array within its node."""


@dataclass(frozen=True)
class Step(Static):
    """One ``output`` of one TensorFlow node."""

    name: str
    op: str
    inputs: tuple[str, ...] = ()
    attributes: tuple[tuple[str, Any], ...] = ()
    output: int = 0

    def get(self, attribute: str, default: Any = None) -> Any:
        """The value of an attribute."""
        return dict(self.attributes).get(attribute, default)

    def run(self, inputs: list[Any], context: Context) -> Any:
        """The step's value. It is a NumPy array if it can be worked out while tracing, as a shape must be."""
        try:
            call = Call(dict(self.attributes), inputs, context.child(self.name))
            return call.result(OPERATIONS[self.op](call, *call.inputs), self.output)
        except (ArithmeticError, AttributeError, LookupError, NotImplementedError, TypeError, ValueError) as error:
            kind = ConversionError if isinstance(error, ConversionError) else ValueError
            raise kind(f"{self.op} {self.name!r}: {error}") from error


@dataclass(frozen=True)
class Operation(Layer):
    """The last of ``steps``, given the values named ``arguments``, in TensorFlow's own layout.

    The steps before it work out the constants and shapes that it needs.
    """

    arguments: tuple[str, ...]
    steps: tuple[Step, ...]

    streamable = False

    @property
    def kind_name(self) -> str:
        """What summaries and diagrams call this layer."""
        return self.steps[-1].op

    def values(self, arguments: Mapping[str, Any], context: Context) -> dict[str, Any]:
        """The arguments and every step's value, by name."""
        values = dict(arguments)
        for step in self.steps:
            values[step.name] = step.run([values[name] for name in step.inputs], context)
        return values

    def result(self, arguments: Mapping[str, Any], context: Context) -> Array:
        """The last step's value."""
        return to_jax(self.values(arguments, context)[self.steps[-1].name])

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        if any(x.mask is not None for x in inputs):
            raise ValueError("a TensorFlow graph takes no mask")
        arguments = {name: x.value for name, x in zip(self.arguments, inputs, strict=True)}
        return Signal(self.result(arguments, context)), statistics, carry


@dataclass(frozen=True)
class Variable(Layer):
    """A parameter, ``value``, that starts as the result of ``initializer``."""

    initializer: Operation

    def init(self, key: Key, *inputs: Spec) -> Params:
        return {VALUE: self.initializer.result({}, Context(1, root_key=key))}

    def apply(self, params: Params) -> Array:
        return jnp.asarray(params[VALUE])


@dataclass(frozen=True)
class State(Layer):
    """A variable that is assigned rather than trained, such as a step count or a moving average: a statistic."""

    initializer: Operation

    def init_statistics(self, *inputs: Spec) -> Params:
        return {VALUE: self.initializer.result({}, Context(1))}

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        return Signal(jnp.asarray(statistics[VALUE])), statistics, carry

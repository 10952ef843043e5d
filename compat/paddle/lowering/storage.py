"""Where a converted model keeps each of Paddle's parameters, and how it is fed."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from compat.common.errors import ConversionError
from compat.paddle.parts.graph_draft import Use
from compat.paddle.parts.optimizer import State
from compat.paddle.schema.data_types import InputType
from compat.paddle.schema.network import Parameter
from functional import Model, Static
from functional.core.layer import Variables
from functional.initializers import Normal, Uniform
from functional.model.update import overlay, trainable

Values = dict[str, np.ndarray]
"""Parameters by Paddle's names, in Paddle's layout."""


@dataclass(frozen=True)
class Slot(Static):
    """The place of one parameter: ``key`` of ``node``, in a model's parameters or statistics."""

    node: str
    key: str
    use: Use

    @property
    def parameter(self) -> Parameter:
        """Its declaration."""
        return self.use.parameter

    def to_model(self, values: Any) -> Any:
        """Paddle's values, of any shape, as the node holds them."""
        stored = values.reshape(self.use.stored)
        return stored.transpose(self.use.order) if self.use.order else stored

    def to_paddle(self, array: Any) -> Any:
        """The inverse of `to_model`, in the declared shape."""
        order = tuple(np.argsort(self.use.order).tolist())
        return (array.transpose(order) if order else array).reshape(self.parameter.shape)


@dataclass(frozen=True)
class Column(Static):
    """A data layer.

    Attributes:
        limit: For integers, the least number that a layer which reads them can take.
        time_line: Sequences that share it must have equal lengths.
        labels: The outputs whose labels it holds.
        pairs: Whether its sparse rows are fed as pairs of a column and a value.
    """

    name: str
    type: InputType
    limit: int | None = None
    time_line: str = ""
    labels: tuple[str, ...] = ()
    pairs: bool = False


@dataclass(frozen=True)
class PaddleOrigin(Static):
    """What is needed to feed a converted model as Paddle did, and to write its parameters back."""

    release: str
    slots: tuple[Slot, ...]
    columns: tuple[Column, ...]

    def __str__(self) -> str:
        return f"Paddle network, as in release {self.release}"


def origin_of(model: Model) -> PaddleOrigin:
    """The origin of a model that came from Paddle."""
    if not isinstance(model.origin, PaddleOrigin):
        raise ConversionError("this model did not come from Paddle, or its structure was edited since")
    return model.origin


def parameters_of(model: Model) -> Values:
    """Copies of a converted model's parameters, by Paddle's names and in their declared shapes."""
    return {slot.parameter.name: read_slot(model, slot) for slot in origin_of(model).slots}


def read_slot(model: Model, slot: Slot) -> np.ndarray:
    """A copy of one parameter, in its declared shape."""
    tree = model.statistics if slot.use.statistic else model.params
    return np.array(slot.to_paddle(np.asarray(tree[slot.node][slot.key])), order="C")


def with_parameters(model: Model, values: Mapping[str, object]) -> Model:
    """A converted model with some of its parameters replaced. ``values`` are as `parameters_of` gives them, or flat."""
    slots = {slot.parameter.name: slot for slot in origin_of(model).slots}
    if unknown := [name for name in values if name not in slots]:
        raise ValueError(f"the model has no parameter {unknown[0]!r}; it has {list(slots)}")
    params, statistics = model.numerics.cast(as_variables(tuple(slots[name] for name in values), values))
    return model.replace(params=overlay(model.params, params), statistics=overlay(model.statistics, statistics))


def as_variables(slots: tuple[Slot, ...], values: Mapping[str, object]) -> tuple[Variables, Variables]:
    """Paddle's ``values`` as a model's parameters and statistics."""
    trees: tuple[Variables, Variables] = {}, {}
    for slot in slots:
        array = shaped(slot.parameter, values[slot.parameter.name])
        trees[slot.use.statistic].setdefault(slot.node, {})[slot.key] = slot.to_model(array)
    return trees


def shaped(parameter: Parameter, values: object) -> np.ndarray:
    """``values``, which must be flat or in the declared shape, as floating-point numbers in that shape."""
    array = np.asarray(values)
    if array.shape not in (parameter.shape, (parameter.size,)):
        raise ConversionError(f"parameter {parameter.name!r} has the shape {parameter.shape}, not {array.shape}")
    return array.reshape(parameter.shape).astype(np.result_type(array.dtype, np.float32), copy=False)


def draw(parameter: Parameter, seed: int) -> np.ndarray:
    """A parameter's first values. They depend on its name, and not on the other parameters."""
    rng = np.random.default_rng([seed % 2**64, zlib.crc32(parameter.name.encode(errors="replace"))])
    match parameter.initializer:
        case Normal(std=std, mean=mean):
            return rng.standard_normal(parameter.shape, np.float32) * std + mean
        case Uniform(low=low, high=high):
            return rng.random(parameter.shape, np.float32) * (high - low) + low
    return np.full(parameter.shape, parameter.initial_mean, np.float32)


def averaged(model: Model) -> Model:
    """The model that Paddle would test and save: with ``ModelAverage``, the one with the averaged parameters."""
    state = model.opt_state
    if not isinstance(state, State) or state.windows is None:
        return model
    with model.numerics.scope():
        return model.replace(params=overlay(model.params, state.windows.average(trainable(model))))

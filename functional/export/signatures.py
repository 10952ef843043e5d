"""A model's prediction as a function of plain arrays, with the shapes that an exported file declares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr

from functional.core.layer import Context
from functional.data.batch import Batch, read_batch
from functional.export.input_shapes import InputShape, Shapes, candidate_shapes
from functional.graph.ports import Input, Output
from functional.model import Model
from functional.model.execution import run
from functional.model.inference import present
from functional.model.reading import known_shapes

_MOST_NEEDED = 256  # the largest lower bound on a free size that is tried
_UNTRACEABLE = (ValueError, jax.errors.InconclusiveDimensionOperation)


class Argument(NamedTuple):
    """One array that the exported function takes. A free size is a name, such as ``"batch"``."""

    name: str
    shape: tuple[int | str, ...]
    dtype: str
    port: Input
    is_mask: bool = False

    def sized(self, sizes: dict[str, Any]) -> tuple[Any, ...]:
        """Its shape, given the free sizes."""
        return tuple(sizes[size] if isinstance(size, str) else size for size in self.shape)


@dataclass(frozen=True, eq=False)
class Signature:
    """Call it with one array for each of ``arguments`` to get one for each of ``outputs``, by the plain kernels.

    Attributes:
        least: What the free sizes other than the batch are at least. Tracing needs it to know that windows fit.
    """

    model: Model
    arguments: tuple[Argument, ...]
    outputs: tuple[Output, ...]
    least: int = 1

    @property
    def free_sizes(self) -> list[str]:
        """The names of the sizes that are left open."""
        return list(dict.fromkeys(size for x in self.arguments for size in x.shape if isinstance(size, str)))

    def __call__(self, *arrays: Array) -> tuple[Array, ...]:
        model, pairs = self.model, list(zip(self.arguments, arrays, strict=True))
        inputs, masks = ({x.port.name: array for x, array in pairs if x.is_mask == kind} for kind in (False, True))
        feed, names = read_batch(model.graph, Batch(inputs, {}, masks, {})), [port.name for port in self.outputs]
        plain, context = replace(model.numerics, tuned=False), Context(feed.size)
        result = run(model.graph, model.params, model.statistics, feed.inputs, context, names, numerics=plain)
        return tuple(present(port, result.signals[port.name]) for port in self.outputs)

    def trace(self) -> ClosedJaxpr:
        """The computation, with symbolic free sizes."""
        names = self.free_sizes
        bounds = [f"{name} >= {self.least}" for name in names if name != "batch"]
        if "batch" in names:  # JAX does not infer these, and needs them where time is folded into rows
            bounds += [f"batch * {name} >= {self.least} * batch" for name in names if name != "batch"]
        sizes = dict(zip(names, jax.export.symbolic_shape(",".join(names), constraints=bounds), strict=True))
        arrays = [jax.ShapeDtypeStruct(argument.sized(sizes), argument.dtype) for argument in self.arguments]
        traced: ClosedJaxpr = jax.make_jaxpr(self)(*arrays)
        return traced

    def verify(self, exported: Callable[..., Sequence[Any]]) -> None:
        """Refuse an export that does not compute this function on random arrays of two sizes."""
        random, tolerance = np.random.default_rng(0), 0.05 if self.model.dtype.itemsize == 2 else 1e-4
        for extra in (1, 4):
            sizes = {name: self.least + extra + index for index, name in enumerate(self.free_sizes)} | {
                "batch": 1 + extra // 2
            }
            arrays = [_example(argument, argument.sized(sizes), random) for argument in self.arguments]
            for port, wanted, found in zip(
                self.outputs, jax.jit(self.__call__)(*arrays), exported(*arrays), strict=True
            ):
                expected, actual = np.asarray(wanted, float), np.asarray(found, float)
                scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
                if expected.shape != actual.shape or not np.allclose(actual, expected, 0, tolerance * scale, True):
                    raise ValueError(f"on random inputs, the export's {port.name!r} differs from the model's")


def trace(model: Model, input_shape: InputShape, masks: bool) -> tuple[Signature, ClosedJaxpr]:
    """The most general signature for which the model can be traced, and that trace."""
    outputs = tuple(port for port in model.graph.outputs if port.predicted)
    needed = model.graph.ancestors(port.name for port in outputs)
    ports = [port for port in model.graph.inputs if port.name in needed]
    known = {name: shape for name, shape in known_shapes(model).items() if name in needed}
    for shapes in candidate_shapes(model.graph, ports, input_shape or known or None):
        for independent in (True, False) if len(ports) > 1 else (False,):
            signature = Signature(
                model, tuple(_arguments(ports, shapes, model.numerics.dtype, masks, independent)), outputs
            )
            try:
                return _with_least_bound(signature)
            except _UNTRACEABLE as error:
                cause = error
    taken = ", ".join(f"{x.name!r} as [{', '.join(map(str, x.shape))}]" for x in signature.arguments)
    raise ValueError(
        f"cannot export the model with {taken}: {str(cause).splitlines()[0][:400]}\n"
        "Give the sizes of one example with input_shape (--input-shape), such as 3,28,28"
    ) from cause


def _with_least_bound(signature: Signature) -> tuple[Signature, ClosedJaxpr]:
    try:
        return signature, signature.trace()
    except _UNTRACEABLE:
        low, best = 1, replace(signature, least=_MOST_NEEDED)
    traced = best.trace()
    while best.least - low > 1:
        trial = replace(signature, least=(low + best.least) // 2)
        try:
            traced, best = trial.trace(), trial
        except _UNTRACEABLE:
            low = trial.least
    return best, traced


def _arguments(ports: list[Input], shapes: Shapes, dtype: str, masks: bool, independent: bool) -> Iterator[Argument]:
    for number, port in enumerate(ports, 1):
        shape, kind = shapes[port.name], "int32" if port.ids else dtype
        if shape is None:
            yield Argument(port.name, (), kind, port)
            continue
        axes = port.axes(len(shape) + 1, ids=port.ids)[1:]
        names = [f"{axis}{index}" if axes.count(axis) > 1 else axis for index, axis in enumerate(axes)]
        sizes = [size or (f"{name}_{number}" if independent else name) for size, name in zip(shape, names, strict=True)]
        yield Argument(port.name, ("batch", *sizes), kind, port)
        if masks and "time" in axes:
            yield Argument(f"{port.name}_mask", ("batch", sizes[axes.index("time")]), dtype, port, is_mask=True)


def _example(argument: Argument, shape: tuple[int, ...], random: np.random.Generator) -> object:
    """Ids are 0 or 1, which any table has. Each row of a mask is one step shorter than the last."""
    if argument.is_mask:
        return (np.arange(shape[1]) < np.maximum(shape[1] - np.arange(shape[0]), 1)[:, None]).astype(argument.dtype)
    return np.asarray(random.integers(0, 2, shape) if argument.port.ids else random.random(shape), argument.dtype)

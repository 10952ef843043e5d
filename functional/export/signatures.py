"""A model's prediction as a function of plain arrays, with the shapes that an exported file declares."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
from jax import Array

from functional.data.batch import Batch, read_batch
from functional.execution import run
from functional.inference import present
from functional.layer import Context
from functional.model import Model
from functional.ports import Input, Output

Shape = Sequence[int | None]
InputShape = Shape | Sequence[Shape] | Mapping[str, Shape | None] | None

_TRIAL_SIZE = 64


class Argument(NamedTuple):
    """One array that the exported function takes. A free size is a name, such as ``"batch"``."""

    name: str
    shape: tuple[int | str, ...]
    dtype: str
    port: Input
    is_mask: bool = False

    def sized(self, sizes: Mapping[str, Any]) -> jax.ShapeDtypeStruct:
        """Its shape, given the free sizes."""
        return jax.ShapeDtypeStruct([sizes[size] if isinstance(size, str) else size for size in self.shape], self.dtype)


@dataclass(frozen=True, eq=False)
class Signature:
    """Call it with one array for each of ``arguments`` to get one for each of ``outputs``, by the plain kernels."""

    model: Model
    arguments: tuple[Argument, ...]
    outputs: tuple[Output, ...]

    @classmethod
    def of(cls, model: Model, input_shape: InputShape, masks: bool) -> "Signature":
        """The signature for the inputs that the predictions need. Their time axes are independent if they can be."""
        outputs = tuple(port for port in model.graph.outputs if port.predicted)
        needed = model.graph.ancestors(port.name for port in outputs)
        ports = [port for port in model.graph.inputs if port.name in needed]
        shapes = _shapes(ports, input_shape)
        for independent in (True, False):
            arguments = _arguments(ports, shapes, model.numerics.dtype, masks, independent and len(ports) > 1)
            signature = cls(model, tuple(arguments), outputs)
            sizes = {name: _TRIAL_SIZE + 8 * index for index, name in enumerate(signature.free_sizes)}
            try:
                jax.eval_shape(signature, *(argument.sized(sizes) for argument in signature.arguments))
                break
            except ValueError as error:
                if not independent:
                    raise ValueError(f"{error}. Give the shape of one example with input_shape (--input-shape)") from error
        return signature

    @property
    def free_sizes(self) -> list[str]:
        """The names of the sizes that are left open."""
        return list(dict.fromkeys(size for x in self.arguments for size in x.shape if isinstance(size, str)))

    def batch(self, arrays: Sequence[Any]) -> Batch:
        """The arrays by input name."""
        pairs = list(zip(self.arguments, arrays, strict=True))
        inputs, masks = ({x.port.name: array for x, array in pairs if x.is_mask == is_mask} for is_mask in (False, True))
        return Batch(inputs, {}, masks, {})

    def __call__(self, *arrays: Array) -> tuple[Array, ...]:
        model, batch = self.model, self.batch(arrays)
        feed, names = read_batch(model.graph, batch), [port.name for port in self.outputs]
        size = next((x.shape[0] for x in batch.inputs.values() if x.ndim), 1)
        plain = replace(model.numerics, tuned=False)
        result = run(model.graph, model.params, model.statistics, feed.inputs, Context(size), names, numerics=plain)
        return tuple(present(port, result.signals[port.name]) for port in self.outputs)


def _shapes(ports: list[Input], given: InputShape) -> dict[str, Shape | None]:
    """One example's shape for each input; ``None`` for a scalar that the whole batch shares."""
    names = [port.name for port in ports]
    if given is None or isinstance(given, Mapping):
        chosen: dict[str, Any] = dict(given or {})
    else:
        listed = list(given) if given and all(isinstance(shape, Sequence) for shape in given) else [given]
        if len(listed) != len(names):
            raise ValueError(f"input_shape has {len(listed)} shape(s), but the model takes {names}")
        chosen = dict(zip(names, listed, strict=True))
    if unknown := chosen.keys() - set(names):
        raise ValueError(f"input_shape names {min(unknown)!r}, but the model takes {names}")
    for port in ports:
        if port.shape is None and port.name not in chosen:
            raise ValueError(
                f"the model does not say what shape its input {port.name!r} has: give that of one example with "
                "input_shape (--input-shape), such as 3,28,28"
            )
        shape = chosen.setdefault(port.name, port.shape)
        if any(size is not None and size < 1 for size in shape or ()):
            raise ValueError(f"the sizes in input_shape must be positive, or None for a free one; got {shape}")
        if port.shape is not None:
            pairs = list(zip(port.shape, shape or (), strict=False))
            if shape is None or len(shape) != len(port.shape) or any(None not in pair and pair[0] != pair[1] for pair in pairs):
                raise ValueError(f"one example of input {port.name!r} has the shape {port.shape}, not {shape}")
            chosen[port.name] = tuple(declared or size for declared, size in pairs)
    return chosen


def _arguments(
    ports: list[Input], shapes: Mapping[str, Shape | None], dtype: str, masks: bool, independent: bool
) -> Iterator[Argument]:
    for number, port in enumerate(ports, 1):
        shape = shapes[port.name]
        if shape is None:
            yield Argument(port.name, (), "int32" if port.ids else dtype, port)
            continue
        axes = port.axes(len(shape) + 1, ids=port.ids)[1:]
        names = [f"{axis}{index}" if axes.count(axis) > 1 else axis for index, axis in enumerate(axes)]
        sizes = [size or (f"{name}_{number}" if independent else name) for size, name in zip(shape, names, strict=True)]
        yield Argument(port.name, ("batch", *sizes), "int32" if port.ids else dtype, port)
        if masks and "time" in axes:
            yield Argument(f"{port.name}_mask", ("batch", sizes[axes.index("time")]), dtype, port, is_mask=True)

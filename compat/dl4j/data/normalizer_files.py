"""``normalizer.bin``: the file format of the normalisers, from DL4J 0.8.0 on."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import IO, Any, TypeVar

import numpy as np

from compat.common.errors import ConversionError, warn
from compat.common.nd4j_arrays import (
    read_array,
    read_bytes,
    read_numbers,
    read_text,
    write_array,
    write_numbers,
    write_text,
)
from compat.dl4j.data import normalizers
from compat.dl4j.data.normalizers import ImagePreProcessingScaler
from compat.dl4j.data.strategies import Normalizer, Side, Statistics, Strategy
from compat.dl4j.data.streams import Place, reading, writing
from functional import Graph, Scaling, Static
from functional.data.preparation import Scalings
from functional.graph.ports import Port

Entry = TypeVar("Entry")

_MAGIC = b"\x00\x0aNORMALIZER"
_NONE, _STANDARDIZE, _MIN_MAX = range(3)
_UNIFORM: dict[str, Any] = {
    normalizer.kind: normalizer
    for normalizer in (
        normalizers.NormalizerStandardize,
        normalizers.NormalizerMinMaxScaler,
        normalizers.MultiNormalizerStandardize,
        normalizers.MultiNormalizerMinMaxScaler,
    )
}


@dataclass(frozen=True)
class StoredNormalizer(Static):
    """A normaliser that travels with a model, as the bytes of its file in base 64.

    As in DL4J, the network does not apply it unless it is told to: ``compat.load(..., normalize=True)``.
    """

    kind: str
    encoded: str = field(repr=False)

    @classmethod
    def of(cls, normalizer: Normalizer) -> "StoredNormalizer":
        """The present state of ``normalizer``."""
        write_normalizer(stream := io.BytesIO(), normalizer)
        return cls(type(normalizer).__name__, base64.b64encode(stream.getvalue()).decode())

    def restore(self) -> Normalizer:
        """A new normaliser in that state."""
        return read_normalizer(io.BytesIO(base64.b64decode(self.encoded)))

    def scalings(self, graph: Graph) -> tuple[Scalings, Scalings]:
        """Those of the inputs, and those of the labels."""
        normalizer, found = self.restore(), (Scalings(), Scalings())
        for side, ports in enumerate((graph.inputs, [port for port in graph.outputs if port.predicted])):
            for index, port in enumerate(ports):
                try:
                    scaling = normalizer.scaling(side, index)
                except ValueError:
                    warn(f"the model's {self.kind} has no statistics for {port.name!r}, which is left unscaled")
                    continue
                if scaling:
                    found[side][port.name] = replace(scaling, axis=-1) if _is_last(port, scaling) else scaling
        return found


def _is_last(port: Port, scaling: Scaling) -> bool:
    """DL4J scales along axis 1, which ``layout="channels_last"`` has moved to the end."""
    shape = getattr(port, "shape", None) or (None, None)
    fits = shape[-1] in (None, len(scaling.offset)) or shape[0] not in (None, len(scaling.offset))
    return scaling.axis is not None and not port.channels_first and len(shape) > 1 and fits


Normalizer.stored = property(StoredNormalizer.of)


class NormalizerSerializer:
    """Saves and restores normalisers: ``NormalizerSerializer.getDefault().restore("normalizer.bin")``."""

    @classmethod
    def getDefault(cls) -> "NormalizerSerializer":
        """The only serialiser."""
        return cls()

    def write(self, normalizer: Normalizer, target: Place) -> None:
        """Write to a file or stream."""
        with writing(target) as stream:
            write_normalizer(stream, normalizer)

    def restore(self, source: Place | bytes) -> Any:
        """The normaliser in a file or stream."""
        with reading(source) as stream:
            return read_normalizer(stream)


def read_normalizer(stream: IO[bytes]) -> Normalizer:
    """The next normaliser in ``stream``."""
    start = read_bytes(stream, len(_MAGIC))
    if start.startswith(b"\xac\xed"):
        raise ConversionError(
            "the normaliser is a Java-serialised object, as DL4J 0.7.2 wrote it, and those are never decoded. "
            "Save it again with NormalizerSerializer, or pass its statistics to NormalizerStandardize(mean, std)"
        )
    if start != _MAGIC or read_numbers(stream, "i") != (1,):
        raise ConversionError("this is not a normaliser that NormalizerSerializer wrote")
    kind = read_text(stream)
    if kind in _UNIFORM:
        return _read_uniform(stream, kind)
    if kind == normalizers.MultiNormalizerHybrid.kind:
        return _read_hybrid(stream)
    if kind == ImagePreProcessingScaler.kind:
        low, high, brightest = _read_floats(stream, 3)
        if low == high or brightest <= 0:
            raise ConversionError(f"the normaliser is damaged: it maps pixels up to {brightest} onto {low} to {high}")
        scaler = ImagePreProcessingScaler(low, high)
        scaler.maxPixelVal = brightest
        return scaler
    name = read_text(stream) if kind == "CUSTOM" else kind
    raise ConversionError(f"the normaliser {name[:200]!r} is not one of DL4J's own; scale the data yourself")


def write_normalizer(stream: IO[bytes], normalizer: Normalizer) -> None:
    """Append ``normalizer`` to ``stream``, as DL4J does."""
    scaler = isinstance(normalizer, ImagePreProcessingScaler)
    if normalizer.kind == normalizers.VGG16ImagePreProcessor.kind:
        raise TypeError("DL4J has no file format for a VGG16ImagePreProcessor")
    if not scaler and not any(side.statistics for side in normalizer.sides):
        raise ValueError("fit the normaliser before saving it")
    stream.write(_MAGIC)
    write_numbers(stream, "i", 1)
    write_text(stream, normalizer.kind)
    if isinstance(normalizer, ImagePreProcessingScaler):
        write_numbers(stream, "3d", normalizer.minRange, normalizer.maxRange, normalizer.maxPixelVal)
    elif normalizer.kind in _UNIFORM:
        _write_uniform(stream, normalizer)
    else:
        _write_hybrid(stream, normalizer.sides)


def _read_uniform(stream: IO[bytes], kind: str) -> Normalizer:
    (with_labels,) = read_numbers(stream, "?")
    counts = read_numbers(stream, "2i") if kind.startswith("MULTI") else (1, 1)
    normalizer: Normalizer = _UNIFORM[kind](*_read_floats(stream, 2 if kind.endswith("MIN_MAX") else 0))
    normalizer.fitLabel(with_labels)
    for side, count in zip(normalizer.sides[: 1 + with_labels], counts, strict=False):
        side.statistics = {index: _read_statistics(stream) for index in range(count)}
    return normalizer


def _write_uniform(stream: IO[bytes], normalizer: Normalizer) -> None:
    (inputs, outputs), with_labels = normalizer.sides, normalizer.isFitLabel()
    if with_labels and not outputs.statistics:
        raise ValueError("the normaliser has no statistics for the labels: call fitLabel(True) before fit")
    write_numbers(stream, "?", with_labels)
    if normalizer.kind.startswith("MULTI"):
        write_numbers(stream, "2i", len(inputs.statistics), len(outputs.statistics) if with_labels else -1)
    elif max(len(inputs.statistics), len(outputs.statistics)) > 1:
        raise TypeError(f"a {type(normalizer).__name__} can be saved for one input and output only; use the Multi one")
    if inputs.shared and inputs.shared.target:
        write_numbers(stream, "2d", *inputs.shared.target)
    for side in normalizer.sides[: 1 + with_labels]:
        for index in sorted(side.statistics):
            for array in side.statistics[index]:
                write_array(stream, array)


def _read_hybrid(stream: IO[bytes]) -> Normalizer:
    def tagged_statistics(stream: IO[bytes]) -> Statistics:
        read_numbers(stream, "i")  # its kind, which the strategy repeats
        return _read_statistics(stream)

    normalizer = normalizers.MultiNormalizerHybrid()
    for side in normalizer.sides:
        side.statistics = _read_map(stream, tagged_statistics)
    for side in normalizer.sides:
        side.shared = _read_strategy(stream)
    for side in normalizer.sides:
        side.own = _read_map(stream, _read_strategy)
    return normalizer


def _write_hybrid(stream: IO[bytes], sides: tuple[Side, Side]) -> None:
    for side in sides:
        write_numbers(stream, "i", len(side.statistics))
        for index, statistics in sorted(side.statistics.items()):
            write_numbers(stream, "2i", index, _code(side.strategy(index)))
            for array in statistics:
                write_array(stream, array)
    for side in sides:
        _write_strategy(stream, side.shared)
    for side in sides:
        write_numbers(stream, "i", len(side.own))
        for index in sorted(side.own):
            write_numbers(stream, "i", index)
            _write_strategy(stream, side.own[index])


def _read_map(stream: IO[bytes], read: Callable[[IO[bytes]], Entry]) -> dict[int, Entry]:
    return {read_numbers(stream, "i")[0]: read(stream) for _ in range(*read_numbers(stream, "i"))}


def _read_strategy(stream: IO[bytes]) -> Strategy | None:
    (code,) = read_numbers(stream, "i")
    if code == _MIN_MAX:
        return Strategy.to_range(*_read_floats(stream, 2))
    if code not in (_NONE, _STANDARDIZE):
        raise ConversionError(f"the normaliser is damaged: there is no strategy {code}")
    return Strategy() if code == _STANDARDIZE else None


def _write_strategy(stream: IO[bytes], strategy: Strategy | None) -> None:
    write_numbers(stream, "i", _code(strategy))
    if strategy is not None and strategy.target is not None:
        write_numbers(stream, "2d", *strategy.target)


def _code(strategy: Strategy | None) -> int:
    return _NONE if strategy is None else _STANDARDIZE if strategy.target is None else _MIN_MAX


def _read_floats(stream: IO[bytes], count: int) -> tuple[float, ...]:
    numbers = read_numbers(stream, f"{count}d")
    if not np.isfinite(numbers).all():
        raise ConversionError(f"the normaliser is damaged: its range is {numbers}")
    return numbers


def _read_statistics(stream: IO[bytes]) -> Statistics:
    first, second = read_array(stream), read_array(stream)
    if first.size != second.size or not first.size or not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise ConversionError("the normaliser's statistics differ in size, or are not finite")
    return first.reshape(1, -1), second.reshape(1, -1)

"""What DL4J's normalisers share: a strategy and statistics for each input and output, applied in place."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from compat.dl4j.data.datasets import Examples
from compat.dl4j.schema.releases import Release, release_named
from functional import Scaling
from functional.data.scaling import FeatureStatistics

Statistics = tuple[np.ndarray, np.ndarray]  # mean and deviation, or minimum and maximum; each [1, features]

_FLOOR = 1e-5
ABOVE_FLOOR = 1.0000001e-5  # the least deviation that the newest release still divides by


class Strategy(NamedTuple):
    """Standardisation or, with a ``target``, scaling of the extremes to that range."""

    target: tuple[float, float] | None = None

    @classmethod
    def to_range(cls, low: float, high: float) -> "Strategy":
        """Scaling to ``low`` and ``high``."""
        return cls((float(low), max(float(high), low + _FLOOR)))

    def statistics(self, seen: FeatureStatistics, dtype: np.dtype) -> Statistics:
        """What is kept of the statistics ``seen``."""
        if self.target is None:
            first, second = seen.mean, np.maximum(np.sqrt(seen.variance), _FLOOR)
        else:
            first, second = seen.minimum, np.maximum(seen.maximum, seen.minimum + _FLOOR)
        return first[None].astype(dtype), second[None].astype(dtype)

    def scaling(self, statistics: Statistics, axis: int) -> Scaling:
        """The map that these statistics give."""
        first, second = (array.astype(float) for array in statistics)
        if self.target is None:
            return Scaling.of(first, np.where(second <= _FLOOR, 1, second), axis)
        low, high = self.target
        divisor = np.maximum(second - first, _FLOOR) / (high - low)
        return Scaling.of(first - low * divisor, divisor, axis)


@dataclass
class Side:
    """How the inputs, or the outputs, are scaled: by their ``own`` strategies, or else by the ``shared`` one."""

    shared: Strategy | None = None
    own: dict[int, Strategy | None] = field(default_factory=dict)
    statistics: dict[int, Statistics] = field(default_factory=dict)

    def strategy(self, index: int) -> Strategy | None:
        """That of one array, or ``None`` if it is left as it is."""
        return self.own.get(index, self.shared)


class Normalizer:
    """What all normalisers do. ``sides`` describes the inputs and the outputs; ``kind`` is DL4J's type name."""

    kind: ClassVar[str]

    def __init__(self, strategy: Strategy | None = None, *, version: str | None = None) -> None:
        self.sides = Side(strategy), Side()
        self.release = None if version is None else release_named(version)

    def follow(self, release: Release) -> Self:
        """Do as ``release`` did, unless another was chosen. The statistics then mean the same to the newest DL4J."""
        self.release = self.release or release
        for deviations in () if self.release.only_shifts_constant_columns else self._deviations():
            np.maximum(deviations, ABOVE_FLOOR, out=deviations)
        return self

    def has_constant_column(self) -> bool:
        """Whether it standardises a column that never varied, which releases do differently."""
        return any((deviations <= _FLOOR).any() for deviations in self._deviations())

    def fitLabel(self, fitLabels: bool) -> None:
        """Whether the labels are normalised too. Call it before `fit`."""
        self.sides[1].shared = self.sides[0].shared if fitLabels else None

    def isFitLabel(self) -> bool:
        """Whether the labels are normalised too."""
        return self.sides[1].shared is not None

    def fit(self, data: Examples | Iterable[Examples]) -> None:
        """Learn the statistics of a data set or an iterator. Masked time steps do not count."""
        seen: dict[tuple[int, int], FeatureStatistics] = {}
        dtypes = {}
        for batch in [data] if isinstance(data, Examples) else data:
            for side, index in self._places(batch):
                array, mask = batch.with_mask(side, index)
                if array.ndim < 2:
                    raise ValueError(f"a normaliser needs [batch, features, ...], not the shape {list(array.shape)}")
                if found := FeatureStatistics.of(array, 1, mask):
                    seen[side, index] = seen[side, index].merge(found) if (side, index) in seen else found
                    dtypes[side, index] = np.result_type(array.dtype, np.float32)
        if not seen:
            raise ValueError("there is no data to fit the normaliser to")
        self.sides[0].statistics, self.sides[1].statistics = {}, {}
        for (number, index), found in seen.items():
            strategy = self.sides[number].strategy(index)
            assert strategy is not None
            self.sides[number].statistics[index] = strategy.statistics(found, dtypes[number, index])
        if self.release:
            self.follow(self.release)
        if hasattr(data, "reset"):
            data.reset()

    def transform(self, data: object, mask: object = None) -> None:
        """Normalise a data set, or features: an array, or a list of arrays for several inputs."""
        self._change(data, mask, 0, revert=False)

    preProcess = transform

    def transformLabel(self, labels: object, mask: object = None) -> None:
        """Normalise labels, if they were fitted."""
        self._change(labels, mask, 1, revert=False)

    def revert(self, data: object, mask: object = None) -> None:
        """Undo `transform`."""
        self._change(data, mask, 0, revert=True)

    revertFeatures = revert

    def revertLabels(self, labels: object, mask: object = None, index: int | None = None) -> None:
        """Undo `transformLabel`, on labels or on predictions. ``index`` says which output a single array is."""
        self._change(labels, mask, 1, revert=True, first=index or 0)

    def getType(self) -> str:
        """DL4J's name for this kind of normaliser."""
        return self.kind

    stored: ClassVar[property]
    """This normaliser as an attachment: ``model.attach(normalizer.stored)``. normalizer_files.py supplies it."""

    def scaling(self, side: int, index: int, axis: int = 1) -> Scaling | None:
        """What is applied to input (``side`` 0) or output (1) ``index``, whose features are on ``axis``."""
        strategy = self.sides[side].strategy(index)
        if strategy and index not in self.sides[side].statistics:
            raise ValueError(f"the normaliser has no statistics for {('input', 'output')[side]} {index}: fit it first")
        return strategy.scaling(self.sides[side].statistics[index], axis) if strategy else None

    def scaled(self, array: Any, mask: Any, side: int, index: int, *, revert: bool = False, axis: int = 1) -> Any:
        """A normalised or reverted copy of that input or output."""
        scaling = self.scaling(side, index, axis if array.ndim > 1 else 0)
        return scaling.apply(array, mask, revert=revert) if scaling else array

    def _deviations(self) -> list[np.ndarray]:
        found = ((side.strategy(index), pair[1]) for side in self.sides for index, pair in side.statistics.items())
        return [second for strategy, second in found if strategy and strategy.target is None]

    def _places(self, data: Examples) -> list[tuple[int, int]]:
        return [
            (side, index)
            for side in (0, 1)
            for index, array in enumerate(data.groups[side])
            if array is not None and self.sides[side].strategy(index)
        ]

    def _change(self, data: object, masks: Any, side: int, *, revert: bool, first: int = 0) -> None:
        if isinstance(data, Examples):
            results = {
                place: self.scaled(*data.with_mask(*place), *place, revert=revert) for place in self._places(data)
            }
            for (side, index), result in results.items():
                if not _overwrite(data.groups[side][index], result):
                    data.groups[side][index] = result
            return
        if not isinstance(data, list | tuple):
            data, masks = [data], [masks]
        for index, array in enumerate(data):
            if not _overwrite(array, None):
                raise TypeError("a normaliser works in place, so it needs a writable NumPy array of floats")
            _overwrite(array, self.scaled(array, masks[index] if masks else None, side, first + index, revert=revert))

    def _statistic(self, side: int, which: int, index: int = 0) -> np.ndarray:
        if index not in self.sides[side].statistics:
            raise ValueError("the normaliser has no such statistics: fit it first, after fitLabel(True) for labels")
        return self.sides[side].statistics[index][which]

    def _set_statistics(self, side: int, first: ArrayLike, second: ArrayLike) -> None:
        self.sides[side].statistics = {0: (np.reshape(first, (1, -1)), np.reshape(second, (1, -1)) * 1.0)}


def _overwrite(array: Any, values: Any) -> bool:
    """Whether ``array`` can hold scaled values. If so, and there are ``values``, it takes them."""
    able = isinstance(array, np.ndarray) and array.dtype.kind == "f" and array.flags.writeable
    if able and values is not None:
        array[...] = values
    return able

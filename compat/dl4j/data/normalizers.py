"""DL4J's normalisers. As in Java they change arrays in place, and find the features along axis 1."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from compat.dl4j.data.datasets import Examples
from compat.dl4j.schema.releases import NEWEST, Release, release_named
from functional.data.scaling import FeatureStatistics, Scaling

Statistics = tuple[np.ndarray, np.ndarray]  # mean and deviation, or minimum and maximum; each [1, features]

_FLOOR = 1e-5
_ABOVE_FLOOR = 1.0000001e-5  # the least deviation that the newest release still divides by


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
            np.maximum(deviations, _ABOVE_FLOOR, out=deviations)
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


def _getter(side: int, which: int, what: str) -> object:
    def get(self: Normalizer, index: int = 0) -> np.ndarray:
        return self._statistic(side, which, index)

    get.__doc__ = f"The {what} ``[1, features]``; ``index`` picks one of several arrays."
    return get


class NormalizerStandardize(Normalizer):
    """To mean 0 and deviation 1. Fit it, or give ``(mean, std[, labelMean, labelStd])``, each ``[features]``.

    A column that never varied is only shifted. With a ``version`` before 1.0.0-M2, it is divided by 1e-5 too.
    """

    kind = "STANDARDIZE"

    def __init__(self, *statistics: ArrayLike, version: str | None = None) -> None:
        super().__init__(Strategy(), version=version)
        if len(statistics) not in (0, 2, 4):
            raise TypeError("NormalizerStandardize takes nothing, (mean, std) or (mean, std, labelMean, labelStd)")
        self.fitLabel(len(statistics) == 4)
        for side in range(len(statistics) // 2):
            self._set_statistics(side, *statistics[2 * side : 2 * side + 2])
        if self.release:
            self.follow(self.release)

    getMean, getStd = _getter(0, 0, "features' mean"), _getter(0, 1, "features' standard deviation")
    getLabelMean, getLabelStd = _getter(1, 0, "labels' mean"), _getter(1, 1, "labels' standard deviation")


class MultiNormalizerStandardize(NormalizerStandardize):
    """`NormalizerStandardize` for each array of a `MultiDataSet`."""

    kind = "MULTI_STANDARDIZE"
    getFeatureMean, getFeatureStd = NormalizerStandardize.getMean, NormalizerStandardize.getStd


class NormalizerMinMaxScaler(Normalizer):
    """Maps each feature's extremes to ``minRange`` and ``maxRange``."""

    kind = "MIN_MAX"

    def __init__(self, minRange: float = 0.0, maxRange: float = 1.0) -> None:
        super().__init__(strategy := Strategy.to_range(minRange, maxRange))
        self.target = strategy.target or ()

    getMin, getMax = _getter(0, 0, "features' minimum"), _getter(0, 1, "features' maximum")
    getLabelMin, getLabelMax = _getter(1, 0, "labels' minimum"), _getter(1, 1, "labels' maximum")

    def getTargetMin(self) -> float:
        """What the minimum becomes."""
        return min(self.target)

    def getTargetMax(self) -> float:
        """What the maximum becomes."""
        return max(self.target)

    def setFeatureStats(self, minimum: ArrayLike, maximum: ArrayLike) -> None:
        """Take these extremes ``[features]`` in place of fitting."""
        self._set_statistics(0, minimum, maximum)

    def setLabelStats(self, minimum: ArrayLike, maximum: ArrayLike) -> None:
        """As `setFeatureStats`, for the labels."""
        self._set_statistics(1, minimum, maximum)


class MultiNormalizerMinMaxScaler(NormalizerMinMaxScaler):
    """`NormalizerMinMaxScaler` for each array of a `MultiDataSet`."""

    kind = "MULTI_MIN_MAX"


class MultiNormalizerHybrid(Normalizer):
    """A strategy for each array of a `MultiDataSet`, or none. The methods that choose one return the normaliser."""

    kind = "MULTI_HYBRID"

    def standardizeAllInputs(self) -> Self:
        """Standardise the inputs that have no strategy of their own."""
        return self._choose(0, None, Strategy())

    def minMaxScaleAllInputs(self, low: float = 0.0, high: float = 1.0) -> Self:
        """Scale the inputs that have no strategy of their own."""
        return self._choose(0, None, Strategy.to_range(low, high))

    def standardizeInput(self, index: int) -> Self:
        """Standardise one input."""
        return self._choose(0, index, Strategy())

    def minMaxScaleInput(self, index: int, low: float = 0.0, high: float = 1.0) -> Self:
        """Scale one input."""
        return self._choose(0, index, Strategy.to_range(low, high))

    def standardizeAllOutputs(self) -> Self:
        """Standardise the outputs that have no strategy of their own."""
        return self._choose(1, None, Strategy())

    def minMaxScaleAllOutputs(self, low: float = 0.0, high: float = 1.0) -> Self:
        """Scale the outputs that have no strategy of their own."""
        return self._choose(1, None, Strategy.to_range(low, high))

    def standardizeOutput(self, index: int) -> Self:
        """Standardise one output."""
        return self._choose(1, index, Strategy())

    def minMaxScaleOutput(self, index: int, low: float = 0.0, high: float = 1.0) -> Self:
        """Scale one output."""
        return self._choose(1, index, Strategy.to_range(low, high))

    def _choose(self, side: int, index: int | None, strategy: Strategy) -> Self:
        if index is None:
            self.sides[side].shared = strategy
        else:
            self.sides[side].own[index] = strategy
        return self


class ImagePreProcessingScaler(Normalizer):
    """Maps pixels of ``maxBits`` bits to the range from ``minRange`` to ``maxRange``. It needs no fitting."""

    kind = "IMAGE_MIN_MAX"

    def __init__(self, minRange: float = 0.0, maxRange: float = 1.0, maxBits: int = 8) -> None:
        if minRange == maxRange:
            raise ValueError(f"minRange and maxRange are both {minRange}")
        super().__init__(Strategy((minRange, maxRange)))
        self.minRange, self.maxRange, self.maxPixelVal = minRange, maxRange, 2.0**maxBits - 1

    def fit(self, data: object) -> None:
        """Does nothing."""

    def transformLabel(self, labels: object, mask: object = None) -> None:
        """Scale labels as pixels, whether or not `fitLabel` was called."""
        self._change(labels, mask, 0, revert=False)

    def revertLabels(self, labels: object, mask: object = None, index: int | None = None) -> None:
        """Undo `transformLabel`."""
        self._change(labels, mask, 0, revert=True)

    def scaling(self, side: int, index: int, axis: int = 1) -> Scaling | None:
        divisor = self.maxPixelVal / (self.maxRange - self.minRange)
        return Scaling((-self.minRange * divisor,), (divisor,), None) if self.sides[side].shared else None


class VGG16ImagePreProcessor(Normalizer):
    """Subtracts ImageNet's mean from images ``[batch, 3, height, width]`` whose channels are blue, green and red.

    With a ``version`` up to 1.0.0-beta2, the three means are in the other order, as they were then.
    """

    kind = "IMAGE_VGG16"

    def __init__(self, *, version: str | None = None) -> None:
        super().__init__(Strategy(), version=version)
        self._take_means(self.release or NEWEST)

    def follow(self, release: Release) -> Self:
        self._take_means(super().follow(release).release or release)
        return self

    def _take_means(self, release: Release) -> None:
        self._set_statistics(0, [103.939, 116.779, 123.68][:: 1 if release.vgg16_means_are_blue_first else -1], [1] * 3)

    def fit(self, data: object) -> None:
        """Does nothing."""


def _overwrite(array: Any, values: Any) -> bool:
    """Whether ``array`` can hold scaled values. If so, and there are ``values``, it takes them."""
    able = isinstance(array, np.ndarray) and array.dtype.kind == "f" and array.flags.writeable
    if able and values is not None:
        array[...] = values
    return able

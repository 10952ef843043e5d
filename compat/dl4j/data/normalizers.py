"""DL4J's normalisers. As in Java they change arrays in place, and find the features along axis 1."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from compat.dl4j.data.strategies import Normalizer, Strategy
from compat.dl4j.schema.releases import NEWEST, Release
from functional import Scaling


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

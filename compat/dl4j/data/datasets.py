"""`DataSet` and `MultiDataSet`: a batch under Java's names, and its file format."""

import copy
import random
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from compat.common.errors import ConversionError, warn
from compat.common.nd4j_arrays import is_array, read_array, read_bytes, read_numbers, write_array, write_numbers
from compat.dl4j.data.streams import Place, reading, writing
from functional import Batch

Seed = int | np.random.Generator | random.Random | None
Arrays = list[np.ndarray | None]

_FEATURES, _LABELS, _LABELS_ARE_FEATURES, _FEATURES_MASK, _LABELS_MASK, _METADATA, _NAMES = (1 << n for n in range(7))


def generator(seed: Seed) -> np.random.Generator:
    """What stands for a ``java.util.Random``, or for its seed."""
    if isinstance(seed, random.Random):
        return np.random.default_rng(seed.getrandbits(64))
    return np.random.default_rng(seed % 2**64 if isinstance(seed, int) else seed)


class Examples:
    """What both kinds of data set do. ``groups`` lists features, labels, features masks and labels masks."""

    groups: list[Arrays]

    def numExamples(self) -> int:
        """The size of axis 0."""
        sizes = {len(array) for group in self.groups for array in group if array is not None}
        if len(sizes) > 1:
            raise ValueError(f"the arrays of {self!r} differ in their number of examples")
        return max(sizes, default=0)

    def isEmpty(self) -> bool:
        """Whether there are no examples."""
        return not self.numExamples()

    def hasMaskArrays(self) -> bool:
        """Whether there is a mask of either kind."""
        return any(mask is not None for group in self.groups[2:] for mask in group)

    def get(self, index: int | Sequence[int] | np.ndarray) -> Self:
        """A copy of the examples at ``index``. One example keeps its batch axis."""
        rows, taken = np.atleast_1d(index).astype(int), copy.copy(self)
        self.numExamples()
        copies = {id(array): array[rows] for group in self.groups for array in group if array is not None}
        taken.groups = [[copies.get(id(array)) for array in group] for group in self.groups]  # shared stays shared
        return taken

    def getRange(self, start: int, stop: int) -> Self:
        """A copy of the examples from ``start`` to just before ``stop``."""
        return self.get(np.arange(start, stop))

    def copy(self) -> Self:
        """A copy that shares no array with this."""
        return self.getRange(0, self.numExamples())

    def batchBy(self, size: int) -> list[Self]:
        """The examples in batches of ``size``; the last may be short."""
        count = self.numExamples()
        return [self.getRange(start, min(start + size, count)) for start in range(0, count, size)]

    def asList(self) -> list[Self]:
        """Each example on its own."""
        return self.batchBy(1)

    def shuffle(self, seed: Seed = None) -> None:
        """Put the examples in a random order."""
        self.groups = self.get(generator(seed).permutation(self.numExamples())).groups

    @classmethod
    def merge(cls, parts: Iterable[Self]) -> Self:
        """The examples of all ``parts``. Sequences ``[batch, features, time]`` are padded at the end, and masked."""
        parts = [part for part in parts if not part.isEmpty()]
        if len({(len(part.groups[0]), len(part.groups[1])) for part in parts}) != 1:
            raise ValueError("merge needs at least one data set, and all must have the same number of arrays")
        merged = copy.copy(parts[0])
        merged.groups = [[], [], [], []]
        for side in (0, 1):
            for index in range(len(parts[0].groups[side])):
                array, mask = _concatenate([part.with_mask(side, index) for part in parts])
                merged.groups[side].append(array)
                merged.groups[side + 2].append(mask)
        return merged

    def with_mask(self, side: int, index: int) -> tuple[Any, Any]:
        """The features (``side`` 0) or labels (1) at ``index``, and their mask or ``None``."""
        masks = self.groups[side + 2]
        return self.groups[side][index], masks[index] if masks else None

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or not isinstance(other, Examples):
            return NotImplemented
        ours, theirs = (
            [array for side in (0, 1) for i in range(len(data.groups[side])) for array in data.with_mask(side, i)]
            for data in (self, other)
        )
        return len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))

    def __repr__(self) -> str:
        shapes = (
            f"{name} {', '.join(str(None if array is None else list(array.shape)) for array in group)}"
            for name, group in zip(("features", "labels", "features mask", "labels mask"), self.groups, strict=True)
            if any(array is not None for array in group)
        )
        return f"<{type(self).__name__}: {'; '.join(shapes) or 'empty'}>"


def _single(group: int, noun: str) -> tuple[Any, Any]:
    def get(self: Examples) -> Any:
        return self.groups[group][0]

    def put(self: Examples, array: ArrayLike | None) -> None:
        self.groups[group] = [None if array is None else np.asarray(array)]

    get.__doc__, put.__doc__ = f"The {noun}, or ``None``.", f"Replace the {noun}."
    return get, put


def _several(group: int, noun: str) -> tuple[Any, Any]:
    def get(self: Examples, index: int | None = None) -> Any:
        arrays = self.groups[group]
        return (arrays if index is None else arrays[index]) if arrays else None

    def put(self: Examples, *arguments: Any) -> None:
        if len(arguments) == 1:
            self.groups[group] = _as_arrays(*arguments)
        else:
            index, array = arguments
            self.groups[group] = self.groups[group] or [None] * len(self.groups[group % 2])
            self.groups[group][index] = None if array is None else np.asarray(array)

    get.__doc__ = f"The list of {noun}, or the one at ``index``; ``None`` if there are none."
    put.__doc__ = f"Replace the {noun}: ``(arrays)`` or ``(index, array)``."
    return get, put


class DataSet(Examples):
    """Features ``[batch, ...]`` and labels in DL4J's layout, with optional masks ``[batch, time]``."""

    def __init__(
        self,
        features: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        featuresMask: ArrayLike | None = None,
        labelsMask: ArrayLike | None = None,
    ) -> None:
        self.groups = [_as_arrays((array,)) for array in (features, labels, featuresMask, labelsMask)]
        self._label_names: list[str] = []

    getFeatures, setFeatures = _single(0, "features")
    getLabels, setLabels = _single(1, "labels")
    getFeaturesMaskArray, setFeaturesMaskArray = _single(2, "features' mask")
    getLabelsMaskArray, setLabelsMaskArray = _single(3, "labels' mask")
    getFeatureMatrix = getFeatures

    @property
    def batch(self) -> Batch:
        """The same arrays, for `functional`."""
        return Batch(*(group[0] for group in self.groups))

    def numInputs(self) -> int:
        """The size of the features' axis 1."""
        return int(self.getFeatures().shape[1])

    def numOutcomes(self) -> int:
        """The size of the labels' axis 1."""
        return int(self.getLabels().shape[1])

    def outcome(self) -> int:
        """The class of the first example."""
        return int(self.getLabels()[0].argmax())

    def labelCounts(self) -> dict[int, int]:
        """How many examples each class has."""
        classes, counts = np.unique(self.getLabels().argmax(1), return_counts=True)
        return dict(zip(classes.tolist(), counts.tolist(), strict=True))

    def setLabelNames(self, names: Iterable[str]) -> None:
        """Name the classes."""
        self._label_names = list(names)

    def getLabelNamesList(self) -> list[str]:
        """The names of the classes."""
        return self._label_names

    def getLabelName(self, index: int) -> str:
        """The name of one class."""
        return self._label_names[index]

    def sample(self, count: int, *options: Any) -> Self:
        """``count`` random examples: ``(count[, rng][, withReplacement])``."""
        rng = next((option for option in options if not isinstance(option, bool)), None)
        return self.get(generator(rng).choice(self.numExamples(), count, any(option is True for option in options)))

    def splitTestAndTrain(self, train: float, rng: Seed = None) -> "SplitTestAndTrain":
        """The first examples for training, by count or by fraction, and the rest. With ``rng``, shuffles first."""
        count = self.numExamples()
        first = max(1, int(train * count)) if 0 < train < 1 else int(train)
        if not 0 < first < count or (isinstance(train, float) and train >= 1):
            raise ValueError(f"give a fraction between 0 and 1, or a count below the {count} examples, not {train}")
        if rng is not None:
            self.shuffle(rng)
        return SplitTestAndTrain(self.getRange(0, first), self.getRange(first, count))

    def toMultiDataSet(self) -> "MultiDataSet":
        """The same arrays, as one input and one output."""
        return MultiDataSet(*self.batch)

    def save(self, target: Place) -> None:
        """Write to a file or stream, as DL4J does."""
        features, labels, *masks = self.batch
        shared = labels is not None and labels is features
        arrays = {_FEATURES: features, _LABELS: None if shared else labels}
        arrays |= zip((_FEATURES_MASK, _LABELS_MASK), masks, strict=True)
        present = {bit: array for bit, array in arrays.items() if array is not None}
        with writing(target) as stream:
            write_numbers(stream, "B", sum(present) + shared * _LABELS_ARE_FEATURES)
            for array in present.values():
                write_array(stream, array)

    def load(self, source: Place | bytes) -> Self:
        """Take the contents of a file or stream that DL4J saved. Returns this data set."""
        with reading(source) as stream:
            (bits,) = read_bytes(stream, 1)
            arrays = [read_array(stream) if bits & bit else None for bit in (_FEATURES, _LABELS)]
            arrays += [read_array(stream) if bits & bit else None for bit in (_FEATURES_MASK, _LABELS_MASK)]
            if bits & _LABELS_ARE_FEATURES and arrays[1] is None:
                arrays[1] = arrays[0]
            self.groups = _checked([[array] for array in arrays])
        if bits & (_METADATA | _NAMES):
            warn("the DataSet's metadata and label names are Java-serialised objects, and were skipped")
        return self


class SplitTestAndTrain(NamedTuple):
    """The two parts of a `DataSet`."""

    train: DataSet
    test: DataSet

    def getTrain(self) -> DataSet:
        """The first part."""
        return self.train

    def getTest(self) -> DataSet:
        """The second part."""
        return self.test


class MultiDataSet(Examples):
    """A `DataSet` for several inputs and outputs: each argument is an array, or a list of arrays."""

    def __init__(
        self,
        features: object = None,
        labels: object = None,
        featuresMaskArrays: object = None,
        labelsMaskArrays: object = None,
    ) -> None:
        self.groups = [_as_arrays(arrays) for arrays in (features, labels, featuresMaskArrays, labelsMaskArrays)]
        for noun, arrays, masks in zip(("features", "labels"), self.groups, self.groups[2:], strict=False):
            if masks and len(masks) != len(arrays):
                raise ValueError(f"there are {len(arrays)} {noun} arrays, but {len(masks)} masks for them")

    getFeatures, setFeatures = _several(0, "features")
    getLabels, setLabels = _several(1, "labels")
    getFeaturesMaskArray, setFeaturesMaskArray = _several(2, "features' masks")
    getLabelsMaskArray, setLabelsMaskArray = _several(3, "labels' masks")
    getFeaturesMaskArrays, setFeaturesMaskArrays = getFeaturesMaskArray, setFeaturesMaskArray
    getLabelsMaskArrays, setLabelsMaskArrays = getLabelsMaskArray, setLabelsMaskArray

    @property
    def batch(self) -> Batch:
        """The same arrays, for `functional`."""
        return Batch(*(tuple(group) or None for group in self.groups))

    def numFeatureArrays(self) -> int:
        """The number of inputs."""
        return len(self.groups[0])

    def numLabelsArrays(self) -> int:
        """The number of outputs."""
        return len(self.groups[1])

    def save(self, target: Place) -> None:
        """Write to a file or stream, as DL4J does."""
        with writing(target) as stream:
            write_numbers(stream, "4i", *map(len, self.groups))
            for array in (array for group in self.groups for array in group):
                write_array(stream, np.array([-1], "float32") if array is None else array)

    def load(self, source: Place | bytes) -> Self:
        """Take the contents of a file or stream that DL4J saved. Returns this data set."""
        with reading(source) as stream:
            counts = read_numbers(stream, "4i")
            if min(counts) < 0 or counts[2] not in (0, counts[0]) or counts[3] not in (0, counts[1]):
                raise ConversionError("this is not a saved MultiDataSet, or its header is damaged")
            groups: list[Arrays] = [[read_array(stream) for _ in range(count)] for count in counts[:2]]
            self.groups = _checked(groups + [[_read_mask(stream) for _ in range(count)] for count in counts[2:]])
        return self


def saved_kind(head: bytes) -> type[DataSet] | type[MultiDataSet] | None:
    """The class that wrote a file which starts with ``head``, if either did."""
    if re.match(rb"(\0\0..){4}", head, re.DOTALL) and is_array(head[16:]):
        return MultiDataSet
    return DataSet if head and head[0] & _FEATURES and is_array(head[1:]) else None


def _read_mask(stream: IO[bytes]) -> np.ndarray | None:
    mask = read_array(stream)
    return None if mask.size == 1 and mask.item() == -1 else mask


def _checked(groups: list[Arrays]) -> list[Arrays]:
    arrays = [array for group in groups for array in group if array is not None]
    if len({array.shape[:1] for array in arrays}) > 1 or not all(array.ndim for array in arrays):
        raise ConversionError(f"the arrays differ in their number of examples: {[list(a.shape) for a in arrays]}")
    return groups


def _as_arrays(given: object) -> Arrays:
    if given is None:
        return []
    if isinstance(given, tuple) or (isinstance(given, list) and all(a is None or hasattr(a, "shape") for a in given)):
        return [None if array is None else np.asarray(array) for array in given]
    return [np.asarray(given)]


def _concatenate(pairs: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    """Arrays and their masks as one of each."""
    arrays, masks = zip(*pairs, strict=True)
    if all(array is None for array in arrays):
        return None, None
    if any(array is None for array in arrays):
        raise ValueError("some of the data sets to merge have labels, and some have none")
    steps = {array.shape[2] for array in arrays if array.ndim == 3}
    example = next((mask for mask in masks if mask is not None), None)
    if example is None and len(steps) < 2:
        return np.concatenate(arrays), None
    if len(steps) < 2 and example is not None:
        return np.concatenate(arrays), np.concatenate(
            [np.ones((len(a), *example.shape[1:]), example.dtype) if mask is None else mask for a, mask in pairs]
        )

    def padded(array: np.ndarray) -> np.ndarray:
        return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, max(steps) - array.shape[-1])])

    per_output = example is not None and example.ndim == 3
    filled = [np.ones(a.shape if per_output else a.shape[::2], "f4") if mask is None else mask for a, mask in pairs]
    return np.concatenate([padded(array) for array in arrays]), np.concatenate([padded(mask) for mask in filled])

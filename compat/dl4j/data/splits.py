"""Which files a record reader reads, and the labels that their paths give."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from compat.dl4j.data.datasets import Seed, generator
from functional.data.images import list_files

PathLike = str | os.PathLike[str]


class CollectionInputSplit:
    """The files at ``paths``, in that order."""

    def __init__(self, paths: Iterable[PathLike]) -> None:
        self._paths = [Path(path).expanduser() for path in paths]

    def locations(self) -> list[Path]:
        """The files."""
        return list(self._paths)

    def length(self) -> int:
        """The number of files."""
        return len(self._paths)

    def sample(self, pathFilter: "RandomPathFilter | None", *weights: float) -> "list[CollectionInputSplit]":
        """The files that pass ``pathFilter``, in parts whose sizes go as ``weights``: ``sample(filter, 80, 20)``."""
        paths = self.locations() if pathFilter is None else pathFilter.filter(self.locations())
        shares = np.cumsum([0, *(np.ravel(weights) if weights else [1])])
        bounds = (shares * len(paths) / shares[-1] + 0.5).astype(int)
        return [CollectionInputSplit(paths[start:stop]) for start, stop in pairwise(bounds)]


class FileSplit(CollectionInputSplit):
    """One file, or those below a folder: ``(path[, extensions][, rng or recursive])``.

    They come in order of name, or shuffled if there is an ``rng`` (a seed or a generator).
    """

    def __init__(self, path: PathLike, *options: Any) -> None:
        root, extensions, recursive, rng = Path(path).expanduser(), (), True, None
        if not root.exists():
            raise FileNotFoundError(f"there is no file or folder {root}")
        for option in options:
            if isinstance(option, bool):
                recursive = option
            elif isinstance(option, str | list | tuple):
                extensions = option  # type: ignore[assignment]
            elif option is not None:
                rng = generator(option)
        paths = _with_extensions(list_files(root, recursive=recursive), extensions) if root.is_dir() else [root]
        super().__init__(paths if rng is None else _shuffled(paths, rng))


class NumberedFileInputSplit(CollectionInputSplit):
    """The files ``pattern % first`` to ``pattern % last``, both included: ``("data/%d.csv", 0, 449)``."""

    def __init__(self, pattern: PathLike, first: int, last: int) -> None:
        pieces = re.split(r"(%(?:0\d)?d)", os.fspath(pattern))
        if len(pieces) != 3:
            raise ValueError(f"the pattern must hold one %d, or one such as %03d; it is {os.fspath(pattern)!r}")
        super().__init__(pieces[0] + pieces[1] % number + pieces[2] for number in range(first, last + 1))


class ParentPathLabelGenerator:
    """A file's class is the name of its folder."""

    def getLabelForPath(self, path: PathLike) -> Any:
        """The label of one file."""
        return Path(path).absolute().parent.name

    def inferLabelClasses(self) -> bool:
        """Whether labels are the names of classes. Otherwise they are used as they are: indices, or quantities."""
        return True


class PatternPathLabelGenerator(ParentPathLabelGenerator):
    """A file's class is the piece at ``position`` when its name is split at the regular expression ``pattern``."""

    def __init__(self, pattern: str, position: int = 0) -> None:
        self._pattern, self._position = pattern, position

    def getLabelForPath(self, path: PathLike) -> str:
        pieces = re.split(self._pattern, Path(path).stem)
        if self._position >= len(pieces):
            raise ValueError(f"{path} has no piece {self._position} when its name is split at {self._pattern!r}")
        return str(pieces[self._position])


class RandomPathFilter:
    """Shuffles the files, and keeps those with one of the ``extensions``, up to ``maxPaths`` unless that is 0."""

    def __init__(self, rng: Seed, *extensions_then_maxPaths: Any) -> None:
        self._rng, given = generator(rng), list(extensions_then_maxPaths)
        self._most = given.pop() if given and isinstance(given[-1], int) else 0
        self._extensions = given if all(isinstance(item, str) for item in given) else given[0] or ()

    def filter(self, paths: Sequence[Path]) -> list[Path]:
        """The files that pass."""
        return _with_extensions(_shuffled(paths, self._rng), self._extensions)[: self._most or None]


class BalancedPathFilter(RandomPathFilter):
    """Keeps equally many random files of each class, and alternates the classes. A limit of 0 is no limit.

    Takes ``(rng, extensions, labelGenerator[, [maxLabels,] maxPathsPerLabel])``,
    ``(rng, labelGenerator, [maxPaths, maxLabels,] maxPathsPerLabel)`` or
    ``(rng, extensions, labelGenerator, maxPaths, maxLabels, minPathsPerLabel, maxPathsPerLabel, *labels)``.
    """

    def __init__(self, rng: Seed, *arguments: Any) -> None:
        given: list[Any] = [None, *arguments] if hasattr(arguments[0], "getLabelForPath") else list(arguments)
        extensions, labeller, *rest = given
        numbers, self._labels = rest[:4], np.ravel(rest[4:]).tolist()
        if len(numbers) < 4:
            *leading, most = [0] * (3 - len(numbers)) + numbers
            numbers = [*leading, 0, most]
        super().__init__(rng, extensions, numbers[0])
        self._labeller = labeller or ParentPathLabelGenerator()
        self._most_labels, self._least_each, self._most_each = numbers[1:]

    def filter(self, paths: Sequence[Path]) -> list[Path]:
        by_label: dict[str, list[Path]] = defaultdict(list)
        for path in super().filter(paths):
            by_label[str(self._labeller.getLabelForPath(path))].append(path)
        groups = [group for label, group in by_label.items() if not self._labels or label in self._labels]
        groups = groups[: self._most_labels or None]
        each = max(self._least_each, min([self._most_each or len(paths), *map(len, groups)]))
        return [group[index] for index in range(each) for group in groups if index < len(group)]


def _shuffled(paths: Sequence[Path], rng: np.random.Generator) -> list[Path]:
    return [paths[index] for index in rng.permutation(len(paths))]


def _with_extensions(paths: list[Path], extensions: Iterable[str]) -> list[Path]:
    listed = [extensions] if isinstance(extensions, str) else extensions
    endings = tuple(f".{extension.lstrip('.').lower()}" for extension in listed)
    return [path for path in paths if not endings or path.name.lower().endswith(endings)]

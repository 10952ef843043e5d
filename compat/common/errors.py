"""What a conversion reports."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class ConversionError(ValueError):
    """A file or configuration cannot be converted faithfully. The message names the place and what to do."""


class ConversionWarning(UserWarning):
    """A conversion ignored, assumed or changed something."""


class KnownDifference(ConversionWarning):
    """A number knowingly departs from the original's: in these ``layers``, or else anywhere.

    It is a gradient or an update, unless the difference is ``in_outputs``.
    """

    def __init__(self, message: str, layers: Sequence[str] = (), *, in_outputs: bool = False) -> None:
        super().__init__(message)
        self.layers, self.in_outputs = tuple(layers), in_outputs


def warn(message: str | ConversionWarning) -> None:
    """Issue a `ConversionWarning` that points at the first caller outside this package."""
    import inspect

    package, level, frame = str(Path(__file__).parents[1]), 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ConversionWarning, stacklevel=level)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put ``place`` before the message of a `ConversionError`. Nested uses give a path from the file inwards."""
    try:
        yield
    except ConversionError as error:
        error.args = (f"{place}: {error}",)
        raise

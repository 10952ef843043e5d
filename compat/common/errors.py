"""What a conversion reports."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class ConversionError(ValueError):
    """A file or configuration cannot be converted faithfully. The message names the place and what to do."""


class ConversionWarning(UserWarning):
    """A conversion ignored, assumed or changed something."""


def warn(message: str) -> None:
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

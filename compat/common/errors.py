"""What a conversion reports."""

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
    from functional.core.warning import warn_beyond  # late, so that the command line's help needs no JAX

    warn_beyond(Path(__file__).parents[1], message, ConversionWarning)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put ``place`` before the message of a `ConversionError`. Nested uses give a path from the file inwards."""
    try:
        yield
    except ConversionError as error:
        error.args = (f"{place}: {error}",)
        raise

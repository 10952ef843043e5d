"""Bounds on what a file may ask for, so that a damaged one is refused before it exhausts memory or time."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from compat.common.errors import ConversionError


@dataclass(frozen=True)
class Limits:
    """Each is well above real use.

    Attributes:
        unpacked_bytes: The size of a file, or of an archive's entry once unpacked.
        elements: The values in one array, or in all of a model's parameters.
        layers: The layers or operations in one network.
        nesting: The depth of nested objects, expressions or calls.
        iterations: The loop passes made in evaluating one source file.
    """

    unpacked_bytes: int = 4 << 30
    elements: int = 1 << 30
    layers: int = 20_000
    nesting: int = 100
    iterations: int = 100_000


_current = ContextVar("limits", default=Limits())  # noqa: B039 (it is frozen)


@contextmanager
def limits(**changes: int) -> Iterator[Limits]:
    """Other limits within a block: ``with compat.limits(elements=2**32): compat.load(...)``."""
    token = _current.set(replace(_current.get(), **changes))
    try:
        yield _current.get()
    finally:
        _current.reset(token)


def enforce(limit: str, amount: int, what: str) -> None:
    """Refuse ``what`` if its ``amount`` is beyond the field ``limit`` of the current `Limits`."""
    allowed = getattr(_current.get(), limit)
    if amount > allowed:
        raise ConversionError(
            f"{what} is {amount:,}, beyond the limit of {allowed:,}. "
            f"If that is intended, raise it: `with compat.limits({limit}=...)`"
        )

"""Converters from Deeplearning4j, Paddle and TensorFlow 1 to `functional.Model`."""

from importlib import import_module
from typing import TYPE_CHECKING

from compat.errors import ConversionError, ConversionWarning
from compat.limiting import limits

__all__ = ["ConversionError", "ConversionWarning", "limits", "load", "save"]

if TYPE_CHECKING:
    from compat.loading import load, save
else:

    def __getattr__(name: str) -> object:
        """Import on first use, so that the command line's help does not wait for JAX."""
        if name in ("load", "save"):
            return getattr(import_module("compat.loading"), name)
        if name in ("dl4j", "paddle", "tensorflow"):
            return import_module(f"compat.{name}")
        raise AttributeError(f"module 'compat' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

"""Converters from Deeplearning4j, Paddle and TensorFlow 1 to `functional.Model`."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from compat.common.errors import ConversionError, ConversionWarning
from compat.common.limits import limits
from compat.common.old_paths import OLD_PATHS, OldPaths
from compat.formats import load, save

__all__ = ["ConversionError", "ConversionWarning", "limits", "load", "save", "verify"]

sys.meta_path.insert(0, OldPaths())

if TYPE_CHECKING:
    from compat.verification.verifying import verify
else:

    def __getattr__(name: str) -> object:
        """Import on first use, so that the command line's help does not wait for JAX."""
        if name == "verify":
            return import_module("compat.verification.verifying").verify
        if name in ("dl4j", "paddle", "tensorflow") or f"compat.{name}" in OLD_PATHS:
            return import_module(f"compat.{name}")
        raise AttributeError(f"module 'compat' has no attribute {name!r}")

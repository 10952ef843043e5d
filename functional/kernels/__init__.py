"""Tuned forms of the hot operations. The layers themselves are their plain twins."""

from functional.kernels.backends import backend
from functional.kernels.narrowing import narrow

__all__ = ["backend", "narrow"]

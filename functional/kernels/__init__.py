"""Tuned forms of the hot operations. The layers themselves are their plain twins."""

from functional.kernels.narrowing import narrow
from functional.kernels.rewriting import tune

__all__ = ["narrow", "tune"]

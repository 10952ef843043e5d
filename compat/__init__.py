"""Converters from Deeplearning4j, Paddle and TensorFlow 1 to `functional.Model`."""

from compat.errors import ConversionError, ConversionWarning
from compat.limiting import limits

__all__ = ["ConversionError", "ConversionWarning", "limits"]

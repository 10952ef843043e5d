"""TensorFlow 1 graphs and event files, read without TensorFlow. `compat.load` converts the graphs."""

from compat.tensorflow.events import Curve, read_scalars

__all__ = ["Curve", "read_scalars"]

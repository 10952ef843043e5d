"""The `Model`, and the pure functions of it: a prediction, a loss and an update."""

from functional.model.model import Model, init

__all__ = ["Model", "init"]

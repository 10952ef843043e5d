"""From a Paddle network to a `functional.Model`, and from its samples to batches."""

from compat.paddle.lowering.models import Result

__all__ = ["Result"]

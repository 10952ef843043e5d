"""Logs for TensorBoard: a callback for `fit`, and the log itself for loops of your own."""

from functional.tensorboard.callback import TensorBoard
from functional.tensorboard.log import EventLog

__all__ = ["EventLog", "TensorBoard"]

"""Holds Ctrl-C and SIGTERM back until the run is between batches, where it can be saved."""

import signal
import threading
from types import FrameType
from typing import Any, Self

from functional.parallel.processes import anywhere


class Agreed(BaseException):
    """An ending that every process meets at the same batch, so that they can still save together."""


class Interrupted(KeyboardInterrupt, Agreed):
    """Ctrl-C ended `fit`. The ``model`` and the ``history`` so far are attributes."""


class Terminated(SystemExit, Agreed):
    """SIGTERM ended `fit`."""


class Interrupts:
    """Within this context, the first signal waits for `check`. A second Ctrl-C does not wait."""

    def __init__(self, *, termination: bool) -> None:
        self._termination, self._received = termination, 0
        self._replaced: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                self._replaced[signal.SIGINT] = signal.signal(signal.SIGINT, self._note)
            if self._termination and signal.getsignal(signal.SIGTERM) not in (signal.SIG_IGN, None):
                self._replaced[signal.SIGTERM] = signal.signal(signal.SIGTERM, self._note)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        for number, handler in self._replaced.items():
            signal.signal(number, handler)
        if self._received == signal.SIGTERM and callable(handler := self._replaced[signal.SIGTERM]):
            handler(signal.SIGTERM, None)
        if kind is None or (self._received == signal.SIGTERM and issubclass(kind, KeyboardInterrupt)):
            _raise_for(self._received)  # it came during the last save

    def check(self) -> None:
        """Raise if any process has had a signal."""
        _raise_for(anywhere(self._received))

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self._received and number == signal.SIGINT:
            raise KeyboardInterrupt
        self._received = number


def _raise_for(number: int) -> None:
    if number == signal.SIGTERM:
        raise Terminated(128 + signal.SIGTERM)
    if number:
        raise Interrupted("the model so far is this exception's .model")

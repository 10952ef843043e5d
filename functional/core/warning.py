"""Warnings that point at the user's line."""

import inspect
import warnings
from pathlib import Path


def warn_beyond(package: Path, message: str | Warning, category: type[Warning]) -> None:
    """Issue a warning that points at the first caller outside the folder ``package``."""
    level, frame = 2, inspect.currentframe()
    while frame and (frame := frame.f_back) and frame.f_code.co_filename.startswith(str(package)):
        level += 1
    warnings.warn(message, category, stacklevel=level)

"""What commands print, besides their own results."""

import json
import math
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# The library's messages name Python's arguments.
_OPTION_FOR = {
    "values=": "--set 'NAME=VALUE'",
    "weights=": "--weights FILE",
    "register(": "--plugin FILE.py, a file that calls it",
    "name=": "--name NAME",
    "version=": "--release VERSION",
    "limits(": "--limit NAME=VALUE",
    "decimal=": "--decimal MARK",
    "encoding=": "--encoding NAME",
    "sheet=": "--sheet NAME",
    "header=": "--header or --no-header",
    "input_shape": "--input-shape 3,28,28",
}


@contextmanager
def printing_warnings() -> Iterator[None]:
    """Within, each distinct warning is one line on standard error, with no source code."""
    shown: set[str] = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield


def explain(error: Exception) -> str:
    """The message for a user's mistake."""
    if isinstance(error, MemoryError):
        return f"there is not enough memory. {error}"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    options = [option for word, option in _OPTION_FOR.items() if re.search(rf"\b{re.escape(word)}", str(error))]
    options = [option for option in options if option.split()[0] not in str(error)]
    return f"{error}\nOn the command line: {', '.join(options)}" if options else str(error)


def note(message: str) -> None:
    """Tell the user something that is no part of the result."""
    print(message, file=sys.stderr)


def print_json(result: object) -> None:
    """Strict JSON, with lists for arrays and ``null`` for a figure that is not finite."""
    print(json.dumps(_plain(result), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

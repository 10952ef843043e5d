"""The base of everything that describes a model, as opposed to holding its numbers."""

import dataclasses
from typing import Any


class Static:
    """A description that compares by value. Subclasses are ``@dataclass(frozen=True)``.

    Fields hold numbers (never NaN), strings, ``None``, other descriptions and tuples of these. That is what lets
    equal models share one compilation and be saved as JSON.
    """


def arguments_of(value: object) -> dict[str, Any]:
    """What the constructor of a description was given, by name."""
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    return {field.name: getattr(value, field.name) for field in fields if field.init}


def describe(value: object) -> str:
    """``repr`` without the fields that are at their defaults.

    >>> from functional.layers import Dense
    >>> describe(Dense(3, use_bias=False))
    'Dense(features=3, use_bias=False)'
    """
    if isinstance(value, tuple):
        return f"({', '.join(map(describe, value))}{',' if len(value) == 1 else ''})"
    if not dataclasses.is_dataclass(value):
        return repr(value)
    fields = sorted((field for field in dataclasses.fields(value) if field.repr), key=lambda field: bool(field.kw_only))
    changed = [field.name for field in fields if getattr(value, field.name) != field.default]
    return f"{type(value).__name__}({', '.join(f'{name}={describe(getattr(value, name))}' for name in changed)})"


def require_choice(owner: object, field: str, choices: tuple[str, ...]) -> None:
    """Refuse a misspelt option when it is given, since later it would select some other branch."""
    value = getattr(owner, field)
    if value not in choices:
        raise ValueError(f"{type(owner).__name__}: {field} must be one of {', '.join(choices)}; got {value!r}")

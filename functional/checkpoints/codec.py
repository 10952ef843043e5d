"""Any `Static` to JSON and back."""

import base64
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from functional.checkpoints.registry import find_class, name_of
from functional.core.static import Static

_PLAIN = (type(None), bool, int, str)


class NotDescribedError(ValueError):
    """A value that JSON could not hold has not been supplied."""


def encode(value: Any, place: str, left_out: dict[str, Any]) -> Any:
    """``value`` as strict JSON. What is not data, such as a function, goes into ``left_out`` under its place.

    Every field is written, so that a default which changes later does not change a saved model.

    >>> encode((1, 1.0, float("inf")), "limits", {})
    [1, 1.0, {'float': 'inf'}]
    """
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is tuple:
        return [encode(item, f"{place}[{index}]", left_out) for index, item in enumerate(value)]
    if kind is bytes:
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, np.generic) and type(value.item()) in (*_PLAIN, float):
        return {"numpy": "str" if kind is np.str_ else value.dtype.name, "value": encode(value.item(), place, left_out)}
    if isinstance(value, Static) and (fields := _fields(value)) is not None:
        encoded = {name: encode(field, f"{place}.{name}", left_out) for name, field in fields.items()}
        return {"class": name_of(kind), "module": kind.__module__, "fields": encoded}
    left_out[place] = value
    return {"left_out": kind.__name__} | ({"flax": found} if (found := flax_description(value, place)) else {})


def flax_description(value: object, place: str) -> object:
    """What rebuilds ``value`` although it is not data, if it is the module of a `FlaxLayer`; or ``None``."""
    if not place.endswith(".module"):
        return None
    from functional.checkpoints.flax_modules import describe_module  # Flax's modules are slow to import

    return describe_module(value)


def decode(data: Any, place: str, supplied: Mapping[str, Any]) -> Any:
    """The inverse of `encode`. ``supplied`` stands in for what was left out; an absent field takes its default."""
    match data:
        case None | bool() | int() | float() | str():
            return data
        case list():
            return tuple(decode(item, f"{place}[{index}]", supplied) for index, item in enumerate(data))
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"bytes": str(text)}:
            return base64.b64decode(text)
        case {"numpy": str(dtype), "value": value}:
            return np.dtype(dtype).type(decode(value, place, supplied))
        case {"class": str(name), "module": str(module), "fields": dict(fields)}:
            values = {key: decode(field, f"{place}.{key}", supplied) for key, field in fields.items()}
            return _build(find_class(name, module), values, place)
        case {"flax": description} if place not in supplied:
            from functional.checkpoints.flax_modules import rebuild_module

            return rebuild_module(description)
        case {"left_out": str(kind)}:
            if place not in supplied or type(supplied[place]).__name__ != kind:
                raise NotDescribedError(
                    f"{place} was a {kind}, which a file cannot hold: pass like=a_model_that_has_it"
                )
            return supplied[place]
    raise ValueError(f"{place} is not a saved value: {str(data)[:80]}")


def _fields(value: Static) -> dict[str, object] | None:
    """The arguments that rebuild ``value``, or ``None`` if its constructor would make something else of them."""
    fields = {name: getattr(value, name) for name in _arguments(type(value))}
    try:
        rebuilt = type(value)(**fields)
        same = rebuilt == value if fields else vars(rebuilt) == vars(value)
        constructor = next(base for base in type(value).__mro__ if "__init__" in vars(base))
        return fields if same and (constructor is object or "__dataclass_fields__" in vars(constructor)) else None
    except (TypeError, ValueError):
        return None


def _arguments(cls: type) -> list[str]:
    return [field.name for field in dataclasses.fields(cls) if field.init] if dataclasses.is_dataclass(cls) else []


def _build(cls: type[Static], values: dict[str, Any], place: str) -> Static:
    if unknown := values.keys() - _arguments(cls):
        raise ValueError(f"{place}: {cls.__name__} has no field {min(unknown)!r}; was it saved by a later release?")
    try:
        return cls(**values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{place}: {error}") from error

"""The module of a `FlaxLayer` as JSON, and back.

As with layers, code is only named: a class must be one of Flax's kinds that the process has already defined, and a
function must be one of a fixed set from JAX and Flax.
"""

import base64
import dataclasses
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen, nnx

from functional.core.numerics import is_key
from functional.layers.flax import Prebuilt, prebuilt

_KINDS = (linen.Module, nnx.Pytree, nnx.Variable)


class _UndescribedError(Exception):
    """It holds code of the user's own."""


def describe_module(module: object) -> object:
    """JSON, or ``None`` if ``module`` holds something that has no name, such as a lambda."""
    try:
        is_factory = not isinstance(module, (*_KINDS, Prebuilt)) and not _is_flax_class(module)
        return _describe(prebuilt(module) or module if is_factory else module, {})
    except _UndescribedError:
        return None


def rebuild_module(data: object) -> object:
    """The inverse of `describe_module`."""
    return _rebuild(data, [])


def _describe(value: Any, seen: dict[int, int]) -> object:
    def each(named: Any) -> list[object]:
        return [[_describe(name, seen), _describe(part, seen)] for name, part in named.items()]

    if type(value) in (type(None), bool, int, float, str):
        return {"float": repr(value)} if type(value) is float else value
    if type(value) in (tuple, list):
        return {type(value).__name__: [_describe(item, seen) for item in value]}
    if type(value) is dict:
        return {"dict": each(value)}
    if isinstance(value, Prebuilt):
        return {"prebuilt": _describe(value.modules, seen)}
    if isinstance(value, np.dtype):
        return {"dtype": value.name}
    if is_key(value):
        return {"key": _describe(jax.random.key_data(value), seen), "impl": str(jax.random.key_impl(value))}
    if isinstance(value, jax.Array | np.ndarray | np.generic) and not value.dtype.hasobject:
        return {"array": base64.b64encode(value.tobytes()).decode(), "of": value.dtype.name, "shape": [*value.shape]}
    if name := next((name for name, known in _library().items() if known is value), None):
        return {"library": name}
    if _is_flax_class(value):
        return {"class": value.__qualname__, "module": value.__module__}
    if isinstance(value, linen.Module):
        fields = (field for field in dataclasses.fields(value) if field.init and field.name != "parent")
        given = {f.name: getattr(value, f.name) for f in fields if getattr(value, f.name) is not f.default}
        return {"linen": _describe(type(value), seen), "fields": each(given)}
    if not isinstance(value, _KINDS):
        raise _UndescribedError
    if id(value) in seen:  # shared weights stay shared
        return {"again": seen[id(value)]}
    seen[id(value)] = len(seen)
    if isinstance(value, nnx.Variable):
        kind, held = _describe(type(value), seen), _describe(value.get_value(), seen)
        return {"variable": kind, "value": held, "fields": each(value.get_metadata())}
    own = {name: part for name, part in vars(value).items() if not name.startswith("_pytree__")}
    traced = [name for name in own if vars(value).get("_pytree__nodes", {}).get(name)]
    return {"nnx": _describe(type(value), seen), "fields": each(own), "data": traced}


def _rebuild(data: Any, made: list[object]) -> Any:
    def each(pairs: list[Any]) -> dict[Any, Any]:
        return {_rebuild(name, made): _rebuild(part, made) for name, part in pairs}

    match data:
        case None | bool() | int() | str():
            return data
        case {"float": text}:
            return float(text)
        case {"tuple": items} | {"list": items}:
            return (tuple if "tuple" in data else list)(_rebuild(item, made) for item in items)
        case {"dict": pairs}:
            return each(pairs)
        case {"prebuilt": modules}:
            return Prebuilt(_rebuild(modules, made))
        case {"dtype": name}:
            return jnp.dtype(name)
        case {"key": bits, "impl": impl}:
            return jax.random.wrap_key_data(_rebuild(bits, made), impl=impl)
        case {"array": text, "of": dtype, "shape": shape}:
            return jnp.asarray(np.frombuffer(base64.b64decode(text), jnp.dtype(dtype)).reshape(shape))
        case {"library": name}:
            return _library()[name]
        case {"class": name, "module": module}:
            return _find_class(name, module)
        case {"linen": {"class": name, "module": module}, "fields": pairs}:
            return _find_class(name, module, linen.Module)(**each(pairs))
        case {"again": index}:
            return made[index]
        case {"variable": {"class": name, "module": module}, "value": held, "fields": pairs}:
            made.append(_find_class(name, module, nnx.Variable)(_rebuild(held, made), **each(pairs)))
            return made[-1]
        case {"nnx": {"class": name, "module": module}, "fields": pairs, "data": traced}:
            made.append(node := object.__new__(_find_class(name, module, nnx.Pytree)))  # its __init__ wants arguments
            vars(node).update(vars(nnx.Module()))
            for name, part in each(pairs).items():
                nnx.Pytree.__setattr__(node, name, nnx.data(part) if name in traced else nnx.static(part))
            return node
    raise ValueError(f"this is not a saved Flax module: {str(data)[:80]}")


def _is_flax_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, _KINDS)


def _find_class(name: str, module: str, *kinds: type) -> Any:
    """Of a class that a notebook has defined twice, the present definition."""
    found = [cls for cls in _descendants(*kinds or _KINDS) if cls.__qualname__ == name]
    found = [cls for cls in found if cls.__module__ == module] or found
    present = {cls for cls in found if getattr(sys.modules.get(cls.__module__), name, None) is cls} or set(found)
    if len(present) != 1:
        problem = "fits several classes: pass like=model" if present else "is unknown: define or import it first"
        raise ValueError(f"the Flax class {name!r}, saved from {module}, {problem}")
    return present.pop()


def _descendants(*kinds: type) -> Iterator[type]:
    for kind in kinds:
        yield kind
        yield from _descendants(*type.__subclasses__(kind))


@cache
def _library() -> dict[str, object]:
    """The functions and constants that a module may hold. All of them are pure arithmetic."""
    arithmetic = (type(jnp.tanh), jnp.ufunc, type(jnp.float32))
    known = {f"jnp.{name}": each for name, each in vars(jnp).items() if isinstance(each, arithmetic)}
    for prefix, source in (("nn", jax.nn), ("initializers", jax.nn.initializers)):
        known |= {f"{prefix}.{name}": each for name, each in vars(source).items() if callable(each) and name[0] != "_"}
    known |= {f"precision.{each.name}": each for each in jax.lax.Precision}
    functions = jax.lax.dot_general, jax.lax.conv_general_dilated, nnx.nn.dtypes.promote_dtype
    return known | {each.__name__: each for each in (*functions, nnx.dot_product_attention)}

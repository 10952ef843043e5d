"""The names that classes are saved under. A name is only ever looked up; nothing that a file names is imported."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from types import FunctionType
from typing import TypeVar

from functional.core.static import Static

ENTRY_POINTS = "dl4jax.classes"

Class = TypeVar("Class", bound=type[Static])

_registered: dict[str, type[Static]] = {}


def register(name: str, *former_names: str) -> Callable[[Class], Class]:
    """A decorator that fixes the name under which a layer, loss or other `Static` class is saved.

    Without it the name is ``package.Kind.Class``, such as ``functional.Layer.Dense``, which survives a move between
    the files of a package. With it, the class can be moved anywhere and renamed. ``former_names`` are read as well.

    >>> from dataclasses import dataclass
    >>> from functional import Layer
    >>> @register("example.Gain")
    ... @dataclass(frozen=True)
    ... class Gain(Layer):
    ...     factor: float = 1.0
    """
    if not isinstance(name, str):
        raise TypeError('register takes the name to save the class under: write @register("mine.MyLayer")')

    def decorate(cls: Class) -> Class:
        if not (isinstance(cls, type) and issubclass(cls, Static)):
            raise TypeError(f"only a Layer, a Loss or another subclass of Static can be registered, not {cls!r}")
        for each in (name, *former_names):
            holder = _registered.pop(each, cls)
            _registered[each] = cls if _place(holder) == _place(cls) else holder  # a cell may be run twice
            if _registered[each] is not cls:
                raise ValueError(f"the name {each!r} already belongs to {'.'.join(_place(holder))}")
        return cls

    return decorate


def name_of(cls: type[Static]) -> str:
    """The name that ``cls`` is saved under."""
    return next((name for name, holder in _registered.items() if holder is cls), None) or _default_name(cls)


def find_class(name: str, module: str = "") -> type[Static]:
    """The class saved as ``name``. ``module``, where it stood then, only decides between namesakes.

    A class of an installed package may be renamed, get another base or go to another package. Its old name finds it
    for as long as a module of the old package imports it under that name.

    >>> find_class("functional.Layer.Dense").__name__
    'Dense'
    """
    for _ in _importing(name):
        if name in _registered:
            return _registered[name]
        found = [cls for cls in _descendants(Static) if name.endswith(cls.__name__) and _default_name(cls) == name]
        if unmoved := [cls for cls in found if cls.__module__ == module]:
            found = unmoved
            break
        if found and name.startswith("functional."):  # it has no namesakes, and some of its modules are slow to import
            break
    # A notebook leaves earlier definitions behind, under the name that the present one has.
    found = [cls for cls in found if getattr(sys.modules.get(cls.__module__), cls.__name__, None) is cls] or found
    found = found or _still_called(name)
    if len(found) == 1 or (found and _methods(found[0]) and all(_methods(cls) == _methods(found[0]) for cls in found)):
        return found[-1]  # or the same code was run again, where no module keeps the name
    problem = "fits several classes" if found else "is unknown: define or import it first, or install its package"
    origin = f", saved from {module}," if module else ""
    raise ValueError(f"the class {name!r}{origin} {problem}. @functional.register({name!r}) names one")


def offering_package(name: str) -> str | None:
    """The installed package that a module's or a saved class's name lies in."""
    return max((package for package in _packages() if f"{name}.".startswith(f"{package}.")), key=len, default=None)


def _still_called(name: str) -> list[type[Static]]:
    package = offering_package(name)
    modules = [module for path, module in list(sys.modules.items()) if package and offering_package(path) == package]
    bound = [vars(module).get(name.rpartition(".")[2]) for module in modules]
    return [cls for cls in _descendants(Static) if any(cls is thing for thing in bound)]


def _methods(cls: type) -> dict[str, object]:
    """The code of a class's own methods, with the values that they have captured."""
    own = {name: each for name, each in vars(cls).items() if isinstance(each, FunctionType) and "__" not in name}
    return {
        name: (
            each.__code__,
            [id(cell.cell_contents) for cell in each.__closure__ or () if cell.cell_contents is not cls],
        )
        for name, each in own.items()
    }


def _place(cls: type) -> tuple[str, str]:
    return cls.__module__, cls.__qualname__


def _default_name(cls: type[Static]) -> str:
    package = offering_package(cls.__module__) or cls.__module__.partition(".")[0]
    kind = [base for base in cls.__mro__ if Static in base.__bases__][-1]
    return f"{package}.{cls.__name__}" if kind is cls else f"{package}.{kind.__name__}.{cls.__name__}"


def _descendants(cls: type[Static]) -> list[type[Static]]:
    """Those with one base come in the order of their definition."""
    return [*dict.fromkeys([cls, *(each for child in cls.__subclasses__() for each in _descendants(child))])]


@cache
def _packages() -> dict[str, str]:
    """The installed packages that offer classes: the module to import, by the prefix of their names."""
    return {"functional": "functional"} | {point.name: point.module for point in entry_points(group=ENTRY_POINTS)}


def _importing(name: str) -> Iterator[None]:
    """Pauses at once, after importing the package that may offer ``name``, and after importing all its modules."""
    yield
    for prefix, package in _packages().items():
        if name.startswith(f"{prefix}."):
            importlib.import_module(package)
            yield
            import_modules(package)
            yield


def import_packages() -> None:
    """Import the installed packages that add to this one."""
    for package in _packages().values():
        importlib.import_module(package)


@cache
def import_modules(package: str) -> None:
    """Import every module of ``package`` that can be. A native library's file has no module's name."""
    for module in pkgutil.walk_packages(getattr(importlib.import_module(package), "__path__", []), f"{package}."):
        if (last := module.name.rpartition(".")[2]).isidentifier() and last != "__main__":
            with suppress(ImportError):  # it needs an optional library
                importlib.import_module(module.name)

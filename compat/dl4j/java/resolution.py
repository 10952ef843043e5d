"""Which class a name means, and which of its methods a call does."""

import re
from typing import Any

from compat.common.errors import ConversionError
from compat.dl4j.java import library, natives
from compat.dl4j.java.arithmetic import NUMBERS, is_number, is_scalar, type_of, unboxed
from compat.dl4j.java.declarations import Class, Method, Unit
from compat.dl4j.java.machine import Machine, Task
from compat.dl4j.java.syntax import bare_type
from compat.dl4j.java.values import (
    Array,
    Instance,
    LibraryClass,
    Unknown,
)
from compat.dl4j.zoo import ZooModel

_FRAMEWORK = re.compile(r"org\.(deeplearning4j|nd4j|datavec)\.(?!examples)|org\.joda\.|java\.util\.concurrent\.")
_INTERNALS = re.compile(r"org\.(nd4j\.(?!examples)|deeplearning4j\.(nn|util|optimize|datasets|eval|common|ui)\.)")
"""DL4J's own source is not read even where it is at hand, as it is round the zoo's models."""
_LIBRARY = {*library.STATICS, *library.LISTS, *library.MAPS}
_WIDENING = ["byte", "short", "char", "int", "long", "float", "double"]
UNFIT = 10**6


class Resolution(Machine):
    """Nothing here runs any of the program."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._types: dict[tuple[Unit, str], Any] = {}

    def find_type(self, name: str, unit: Unit | None = None) -> Any:
        """A `Class`, a `LibraryClass`, one of our DL4J classes, or ``None``."""
        key = unit or self.unit, name.partition("<")[0]
        if key not in self._types:
            self._types[key] = None  # for a class that extends itself
            self._types[key] = self._resolve(*key)
        return self._types[key]

    def _resolve(self, unit: Unit, name: str) -> object:
        first, *rest = name.split(".")
        if first in unit.named:
            return self._nested(unit.named[first], rest)
        parts = [*unit.imports.get(first, first).split("."), *rest]
        package = parts[: next((index for index, part in enumerate(parts) if not part[:1].islower()), len(parts))]
        if not (names := parts[len(package) :]):
            return None
        is_framework = bool(_FRAMEWORK.match(".".join(parts)))
        native = natives.native_class(".".join(names))
        if native and is_framework:
            return native
        own = [each.split(".") for each in unit.wildcards]
        for place in [package] if package else [None, *own]:
            if _INTERNALS.match(".".join([*(place or unit.package), ""])):
                continue
            if found := self.program.sibling(unit, place, names[0]):
                return self._nested(found, names[1:])
        is_elsewhere = (
            native and issubclass(native, ZooModel) and unit.imports and not any(".zoo" in x for x in unit.wildcards)
        )
        if native and not package and not is_elsewhere:  # programs have a LeNet of their own, too
            return native
        if len(names) == 1 and names[0] in _LIBRARY:
            return LibraryClass(names[0])
        outers = [] if package else [natives.native_class(each) for each in unit.wildcards]
        return next((inner for outer in outers if outer and (inner := natives.nested_class(outer, name))), None)

    def _nested(self, kind: Class, names: list[str]) -> Class | None:
        for name in names:
            inner = [each for each in kind.unit.classes.values() if each.outer is kind and each.name == name]
            if not inner:
                return None
            kind = inner[0]
        return kind

    def lineage(self, kind: Class) -> list[Class]:
        """``kind`` and those of its superclasses and interfaces whose source is at hand."""
        found = [kind]
        for each in found:
            bases = (self.find_type(name, each.unit) for name in each.bases)
            found += [base for base in bases if isinstance(base, Class) and base not in found]
        return found

    def surroundings(self) -> list[tuple[Class, Instance | None]]:
        """The classes whose members are in scope, innermost first, each with its object."""
        found: list[tuple[Class, Instance | None]] = []
        kind, this = self.frame.kind, self.frame.this
        while True:
            found.append((kind, this))
            if kind.outer is None:
                return found
            kind, this = kind.outer, this.outer.this if this and this.outer else None

    def overload(self, methods: list[Method], arguments: list[Any]) -> Method | None:
        """The one that Java would pick, as far as the arguments' values show."""
        costs = {method: self.cost(method, arguments) for method in methods}
        best = [method for method in methods if costs[method] == min(costs.values()) < UNFIT]
        if len(best) > 1:
            raise ConversionError(f"cannot tell which of the {len(best)} methods called {best[0].name} this means")
        fitting = [method for method in methods if len(method.parameters) == len(arguments)]
        return best[0] if best else fitting[0] if len(fitting) == 1 else None

    def cost(self, method: Method, arguments: list[Any]) -> int:
        kinds = [each.type for each in method.parameters]
        spread = spreads(method, arguments)
        if spread:
            kinds[-1:] = [kinds[-1][:-2]] * (len(arguments) - len(kinds) + 1)
        if len(kinds) != len(arguments):
            return UNFIT
        unit = method.owner.unit
        return 1000 * spread + sum(self._mismatch(*pair, unit) for pair in zip(arguments, kinds, strict=True))

    def _mismatch(self, value: object, declared: str, unit: Unit) -> int:
        kind = unboxed(bare_type(declared))
        if isinstance(value, Unknown):
            return 0 if unboxed(bare_type(value.type)) == kind else 10
        if is_number(value) and kind in NUMBERS:
            widening = _WIDENING.index(kind) - _WIDENING.index(type_of(value))
            return widening if widening >= 0 else UNFIT
        if isinstance(value, Array) and kind.endswith("[]"):
            return 0 if value.element == kind[:-2] else 10
        if type(value) in (bool, str) and kind == ("String" if isinstance(value, str) else "boolean"):
            return 0
        if value is not None and (is_scalar(kind) or kind.endswith("[]")):
            return UNFIT
        wanted = self.find_type(declared, unit)
        family = self.lineage(value.kind) if isinstance(value, Instance) else type(value).__mro__
        if wanted is None or value is None or isinstance(wanted, LibraryClass):
            return 10 if isinstance(value, dict) == kind.endswith("Map") else 20
        return family.index(wanted) if wanted in family else UNFIT


def spreads(method: Method, arguments: list[Any]) -> bool:
    """Whether the last arguments are to be gathered into an array."""
    if not method.has_varargs or len(arguments) != len(method.parameters):
        return method.has_varargs and len(arguments) >= len(method.parameters) - 1
    last, depth = arguments[-1], method.parameters[-1].type.count("[]")
    if isinstance(last, Unknown):
        return last.type.count("[]") < depth
    return not isinstance(last, Array) or (bool(last.element) and last.element.count("[]") + 1 < depth)

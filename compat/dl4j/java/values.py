"""What evaluation works with, beyond Python's own numbers and strings and the DL4J objects."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from compat.dl4j.java.declarations import Class, Method
from compat.dl4j.java.syntax import Node


class Why(Enum):
    """Why something is not known."""

    MISSING = auto()
    """Only the running program knew it, and the user can give it."""
    FAULT = auto()
    """The code is wrong or cannot be followed."""
    SKIPPED = auto()
    """It comes from a loop or a method that was left unevaluated, and must be evaluated after all."""


@dataclass(frozen=True)
class Cause:
    """One reason at one place. ``text`` is the name to ask for, or the complaint.

    ``exact`` tells apart values of one text: ``sizes.get(0)`` and ``sizes.get(1)`` for ``sizes.get(i)``. ``path`` is
    the file that the value names, or was restored from.
    """

    why: Why
    node: Node
    text: str = ""
    exact: str = ""
    hint: str = ""
    path: str = ""


Causes = frozenset[Cause]


@dataclass(frozen=True, eq=False)
class Unknown:
    """A value that is not known. It spreads through whatever uses it, and is an error only in a configuration.

    Attributes:
        causes: What it would take to know it.
        label: Set for an object from outside, such as an iterator. What is read from it is asked for in its own name.
        type: Its declared type, if any.
        candidates: The changeable objects that it may be.
    """

    causes: Causes
    label: str | None = None
    type: str = ""
    candidates: tuple[Any, ...] = ()


def missing(node: Node, text: str, exact: str = "", hint: str = "") -> Unknown:
    """A value from outside, to be asked for as ``text``."""
    return Unknown(frozenset({Cause(Why.MISSING, node, text, exact or text, hint)}), exact or text)


def fault(node: Node, message: str) -> Unknown:
    """The result of code that is wrong or cannot be followed."""
    return Unknown(frozenset({Cause(Why.FAULT, node, message)}))


def syntax_fault(node: Node) -> Unknown:
    """The result of code that does not parse."""
    error = node.first_error()
    detail = "something is missing here" if error.type == "MISSING" else f"cannot read {error.brief[:40]!r}"
    return fault(error, f"syntax error: {detail}")


def skipped(node: Node) -> Unknown:
    """What the unevaluated loop or method ``node`` leaves behind."""
    return Unknown(frozenset({Cause(Why.SKIPPED, node)}))


def joined(values: Iterable[Any]) -> Unknown | None:
    """What follows from ``values``, if any of them is unknown."""
    unknown = [value.causes for value in values if isinstance(value, Unknown)]
    return Unknown(frozenset().union(*unknown)) if unknown else None


class Array(list[Any]):
    """A Java array of the type ``element``."""

    def __init__(self, items: Iterable[object] = (), element: str = "") -> None:
        super().__init__(items)
        self.element = element


class Map(dict[Any, Any]):
    """A Java map. Its ``kind``, such as ``HashMap``, decides the order of its keys."""

    kind = "LinkedHashMap"


@dataclass(eq=False)
class Cell:
    """A variable. ``born`` is the time of its declaration, by the heap's clock."""

    name: str
    type: str
    value: Any
    born: int = 0


@dataclass(eq=False)
class Instance:
    """An object of a class in the source.

    An enum's constant has a ``constant`` name, and a subclass of a list or map a ``delegate``.
    """

    kind: Class
    outer: "Frame | None" = None
    constant: str | None = None
    delegate: Any = None
    fields: dict[str, Cell] = field(default_factory=dict)
    initialised: set[Class] = field(default_factory=set)


@dataclass(eq=False)
class Frame:
    """Where code runs: its class, its object and its local variables, innermost last."""

    kind: Class
    this: Instance | None = None
    method: Method | None = None
    call: Node | None = None
    scopes: list[dict[str, Cell]] = field(default_factory=lambda: [{}])


@dataclass(frozen=True, eq=False)
class Closure:
    """A lambda or a method reference."""

    node: Node
    frame: Frame


@dataclass(frozen=True)
class LibraryClass:
    """A class of the JDK or ND4J, some of whose static members are known here."""

    name: str


class Jump(Exception):
    """``break``, ``continue``, ``yield``, ``return`` or ``throw``, on its way to where it lands."""

    def __init__(self, kind: str, node: Node, label: str | None = None, value: object = None) -> None:
        self.kind, self.node, self.label, self.value = kind, node, label, value

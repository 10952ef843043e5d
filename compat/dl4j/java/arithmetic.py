"""Java's literals, operators and conversions. ``int`` and ``double`` are Python's own ``int`` and ``float``."""

import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from compat.common.errors import ConversionError
from compat.dl4j.java.values import Instance

LONGEST = 1 << 17
"""The most elements in a string, an array or a list. Anything longer is data, not configuration."""


class Long(int):
    """A ``long``."""


class Char(int):
    """A ``char``."""


class Float(float):
    """A ``float``, holding exactly the value that it widens to."""


_BITS = {"byte": 8, "short": 16, "int": 32, "long": 64, "char": 16}
_BOXES = {"Integer": "int", "Character": "char"} | {
    name: name.lower() for name in ("Byte", "Short", "Long", "Float", "Double", "Boolean")
}
NUMBERS = frozenset({*_BITS, "float", "double"})
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "s": " ", "\n": ""}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EXACT: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE: dict[str, Callable[[Any, Any], Any]] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


def unboxed(kind: str) -> str:
    return _BOXES.get(kind, kind)


def is_scalar(kind: str) -> bool:
    """Whether the type ``kind`` is a number, a boolean or a string."""
    return unboxed(kind) in NUMBERS or unboxed(kind) in ("boolean", "String")


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def type_of(value: object) -> str:
    """The primitive type of a number."""
    return {Long: "long", Char: "char", Float: "float", float: "double"}.get(type(value), "int")


def promoted(*values: object) -> str:
    """The type in which Java computes with these numbers."""
    if wrong := [value for value in values if not is_number(value)]:
        raise ConversionError(f"expected a number, not {wrong[0]!r:.60}")
    kinds = [type_of(value) for value in values]
    return next((kind for kind in ("double", "float", "long") if kind in kinds), "int")


def default_of(kind: str) -> Any:
    """What a new field or array element holds."""
    return cast(0, kind) if kind in NUMBERS else False if kind == "boolean" else None


def cast(value: Any, kind: str) -> Any:
    """A number as the numeric type ``kind``. Anything else stays as it is."""
    kind = unboxed(kind)
    if kind not in NUMBERS or not is_number(value):
        return value
    if kind == "double":
        return float(value)
    if kind == "float":
        with np.errstate(over="ignore"):
            return Float(np.float32(value))
    if isinstance(value, float):
        bound = 1 << (63 if kind == "long" else 31)
        value = 0 if math.isnan(value) else int(max(-bound, min(bound - 1, value)))
    size = 1 << _BITS[kind]
    if kind == "char":
        return Char(value % size)
    value = (value + size // 2) % size - size // 2
    return Long(value) if kind == "long" else int(value)


def number(literal: str, is_integer: bool) -> Any:
    """The value of a numeric literal."""
    text = literal.replace("_", "").lower()
    if is_integer:
        digits = text.removesuffix("l")
        value = int(digits, 8) if re.fullmatch("0[0-9]+", digits) else int(digits, 0)
        bits = 64 if text.endswith("l") else 32
        if value > (1 << bits - 1 if digits[0] != "0" else (1 << bits) - 1):
            raise ConversionError(f"the number {literal} is too large for its type")
        return cast(value, "long" if bits == 64 else "int")
    digits = text[:-1] if text[-1] in "fd" else text
    return cast(float.fromhex(digits) if text[:2] == "0x" else float(digits), "float" if text[-1] == "f" else "double")


def unquoted(literal: str) -> str:
    """The value of a string or character literal."""

    def unescape(match: re.Match[str]) -> str:
        code, octal, letter = match.groups()
        return chr(int(code, 16)) if code else chr(int(octal, 8)) if octal else _ESCAPES.get(letter, letter)

    if literal.startswith('"""'):
        raise ConversionError("text blocks are not supported")
    return re.sub(r"(?s)\\(?:u+([0-9a-fA-F]{4})|([0-3]?[0-7]{1,2})|(.))", unescape, literal[1:-1])


def to_string(value: object) -> str:
    """As ``"" + value`` gives it."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, float):
        return _float_to_string(value)
    if isinstance(value, int | str):
        return chr(value) if isinstance(value, Char) else str(value)
    if isinstance(value, Instance) and value.constant and all(x.name != "toString" for x in value.kind.methods):
        return value.constant
    raise ConversionError("the text of this object is not known")


def _float_to_string(value: float) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    shortest = Decimal(str(np.float32(value)) if isinstance(value, Float) else repr(value)).normalize()
    is_plain = value == 0 or 1e-3 <= abs(value) < 1e7
    digits, _, exponent = format(shortest, "f" if is_plain else "E").partition("E")
    return digits + ("" if "." in digits else ".0") + (exponent and f"E{int(exponent)}")


def same(left: object, right: object) -> bool:
    """Java's ``==``, except that equal strings are the same."""
    if is_number(left) and is_number(right):
        kind = promoted(left, right)
        return bool(cast(left, kind) == cast(right, kind))
    return left is right or (isinstance(left, str) and isinstance(right, str) and left == right)


def truth(value: object) -> bool:
    if not isinstance(value, bool):
        raise ConversionError(f"expected true or false, not {value!r:.60}")
    return value


def unary(symbol: str, value: Any) -> Any:
    if symbol == "!":
        return not truth(value)
    kind = promoted(value)
    return cast(-value if symbol == "-" else ~value if symbol == "~" else value, kind)


def binary(symbol: str, left: Any, right: Any) -> Any:
    if symbol in ("==", "!="):
        return same(left, right) == (symbol == "==")
    if symbol == "+" and (isinstance(left, str) or isinstance(right, str)):
        return bounded(to_string(left) + to_string(right))
    if symbol in _BITWISE and isinstance(left, bool):
        return _BITWISE[symbol](left, truth(right))
    if symbol in ("<<", ">>", ">>>"):
        kind = promoted(left)
        count, size = right % _BITS[kind], 1 << _BITS[kind]
        return cast(left << count if symbol == "<<" else (left % size if symbol == ">>>" else left) >> count, kind)
    kind = promoted(left, right)
    left, right = cast(left, kind), cast(right, kind)
    if symbol in _COMPARISONS:
        return _COMPARISONS[symbol](left, right)
    if symbol not in ("/", "%"):
        return cast((_EXACT | _BITWISE)[symbol](left, right), kind)
    if kind in ("float", "double"):
        with np.errstate(all="ignore"):
            return cast(float((np.divide if symbol == "/" else np.fmod)(float(left), float(right))), kind)
    if right == 0:
        raise ConversionError("division by zero")
    quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return cast(quotient if symbol == "/" else left - quotient * right, kind)


def bounded(sequence: Any) -> Any:
    """``sequence``, unless it has grown beyond `LONGEST`."""
    if len(sequence) > LONGEST:
        raise ConversionError(f"this is longer than {LONGEST:,} elements")
    return sequence

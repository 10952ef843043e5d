"""What ``addObjectToFile`` put in a zip: serialised Java objects, which are kept whole, and parsed but never built."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from compat.common.errors import ConversionError
from compat.common.limits import enforce
from compat.dl4j.files.archives import Archive
from compat.dl4j.schema.javalike import JavaList, JavaMap
from functional import Static

FOLDER = "objects/"

_BOXES = tuple(f"java.lang.{name}" for name in ("Integer", "Long", "Short", "Byte", "Double", "Float", "Boolean"))
_WRAPPED = {"Arrays$ArrayList": "a", "Collections$UnmodifiableList": "list", "Collections$UnmodifiableMap": "m"}
_CLASSES = {
    list: (b"java.util.ArrayList", 0x7881D21D99C7619D, b"\0\1I\0\4size"),
    dict: (b"java.util.HashMap", 0x0507DAC1C31660D1, b"\0\2F\0\nloadFactorI\0\tthreshold"),
}
"""The name, the serial number and the fields of the classes that we write."""


@dataclass(frozen=True)
class StoredObjects(Static):
    """The ``entries`` of a zip that are no part of its network: each is a name and its bytes."""

    entries: tuple[tuple[str, bytes], ...] = field(repr=False)

    @classmethod
    def of(cls, archive: Archive) -> "StoredObjects":
        """Those of ``archive``."""
        names = [name for name in archive.names if name.startswith(FOLDER) or name == "preprocessor.bin"]
        return cls(tuple((name, archive.read(name)) for name in names))

    def data(self) -> Iterator[tuple[str, object]]:
        """The key and value of each object that is plain data."""
        for name, content in self.entries:
            try:
                yield name.removeprefix(FOLDER), read_object(content)
            except ConversionError:
                continue


def read_object(content: bytes) -> Any:
    """Text, a number or a truth, or lists and maps of those."""
    from javaobj.v2.beans import JavaString
    from javaobj.v2.main import loads

    try:
        parsed = loads(content)
    except Exception as error:  # the parser raises whatever a damaged stream leads it to
        raise ConversionError(f"it is not a serialised Java object that can be read ({str(error)[:100]})") from error
    budget = iter(range(100 * len(content)))  # shared references could make a small stream unfold without bound

    def plain(value: Any, depth: int) -> Any:
        enforce("nesting", depth, "the nesting of the object")
        if next(budget, None) is None:
            raise ConversionError("it repeats its parts too often")
        value = _unwrapped(value)
        if isinstance(value, JavaString):
            return str(value)
        if isinstance(value, list):
            return JavaList(plain(item, depth + 1) for item in value)
        if isinstance(value, dict) and not any(isinstance(key, list | dict) for key in value):
            return JavaMap({plain(key, depth + 1): plain(item, depth + 1) for key, item in value.items()})
        if value is None or type(value) in (bool, int, float):
            return value
        name = getattr(getattr(value, "classdesc", None), "name", type(value).__name__)
        raise ConversionError(f"it holds a {name}; only text, numbers, and lists or maps of those are read")

    return plain(parsed, 0)


def write_object(value: object) -> bytes:
    """Text, or lists and maps of text, as Java serialises them."""
    return b"\xac\xed\0\5" + _written(value)


def _unwrapped(value: Any) -> Any:
    """The content of a box, or of a collection that the parser leaves as a bare instance."""
    name = getattr(getattr(value, "classdesc", None), "name", "")
    short = name.removeprefix("java.util.")
    if name in _BOXES:
        return bool(value.value) if name.endswith("Boolean") else value.value
    if short in _WRAPPED:
        return _unwrapped(getattr(value, _WRAPPED[short]))
    if short == "CollSer":  # List.of and Map.of; the first thing written is the count
        items = [item for written in value.annotations.values() for item in written][1:]
        return dict(zip(items[::2], items[1::2], strict=False)) if value.tag & 0xFF == 3 else items
    if short == "Collections$SingletonList":
        return [value.element]
    return list(value.elementData)[: value.elementCount] if short == "Vector" else value


def _written(value: object) -> bytes:
    if isinstance(value, str):  # in Java's form of UTF-8, which encodes each unit of UTF-16
        units = struct.iter_unpack(">H", value.encode("utf-16-be", "surrogatepass"))
        text = "".join(chr(unit) for (unit,) in units).encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
        return (
            struct.pack(">BH", 0x74, len(text)) if len(text) < 1 << 16 else struct.pack(">BQ", 0x7C, len(text))
        ) + text
    if isinstance(value, list | tuple):
        kind, items, counts = _CLASSES[list], list(value), struct.pack(">iBBi", len(value), 0x77, 4, len(value))
    elif isinstance(value, dict):
        kind, items = _CLASSES[dict], [part for pair in value.items() for part in pair]
        counts = struct.pack(">fiBBii", 0.75, 0, 0x77, 8, 16, len(value))
    else:
        raise TypeError(f"only text, and lists and maps of text, can be written for Java, not {value!r:.60}")
    name, number, fields = kind
    description = struct.pack(">BBH", 0x73, 0x72, len(name)) + name + struct.pack(">QB", number, 3) + fields + b"xp"
    return description + counts + b"".join(map(_written, items)) + b"x"

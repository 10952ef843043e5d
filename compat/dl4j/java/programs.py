"""A file, and the sibling files that it refers to."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from compat.common.limits import enforce
from compat.common.sources import SourceFile
from compat.dl4j.java.declarations import Class, Unit
from compat.dl4j.java.languages import LANGUAGES, parse
from compat.dl4j.java.syntax import Text


class Program:
    """A file and, read when they are first named, the files of its own source tree."""

    def __init__(self, text: str, name: str, path: Path | None = None) -> None:
        self.main = Unit(parse(text, name), path and path.resolve())
        self._units: dict[Path, Unit | None] = {self.main.path: self.main} if self.main.path else {}
        self._tops: dict[tuple[Unit, str], list[Class]] = {}
        self._heads: dict[Path, dict[Path, bytes]] = {}

    def sibling(self, unit: Unit, package: list[str] | None, name: str) -> Class | None:
        """The class ``name`` in ``package`` or, where folders do not mirror packages, beside ``unit``."""
        if unit.path is None or not all(part.isidentifier() for part in (*(package or ()), name)):
            return None
        places = _folders(unit.path, unit.package, package)
        files = [place / f"{name}{suffix}" for place in places for suffix in (".java", ".kt", ".scala")]
        declares = rf"\b(class|object|trait|interface) +{name}\b"
        for file in chain(files, self._declaring(places, declares) if unit.text.language != "Java" else ()):
            found = self._read(file)
            if found and name in found.named and (not package or found.package in (package, [])):
                return found.named[name]
        return None

    def tops(self, unit: Unit, name: str) -> list[Class]:
        """What stands outside any class, in the other files that may declare the function or the value ``name``."""
        if (unit, name) not in self._tops:
            packages = (
                [unit.imports[name].rpartition(".")[0]]
                if name in unit.imports
                else [".".join(unit.package), *unit.wildcards]
            )
            places = (
                [x for each in packages for x in _folders(unit.path, unit.package, each.split("."))]
                if unit.path
                else []
            )
            declares = rf"(?m)^(\w+ +)*(fun|def|va[lr]) +(\S+ +)?(\S+\.)?{re.escape(name)}\b"
            found = filter(None, map(self._read, self._declaring(dict.fromkeys(places), declares)))
            self._tops[unit, name] = [x.top for x in found if x is not unit and ".".join(x.package) in packages]
        return self._tops[unit, name]

    def _declaring(self, folders: Iterable[Path], declaration: str) -> Iterator[Path]:
        """Outside Java, a file need not be named after what it declares."""
        pattern = re.compile(declaration.encode())
        for folder in folders:
            if folder not in self._heads:
                files = [file for file in sorted(folder.glob("*")) if LANGUAGES.get(file.suffix, Text) is not Text]
                self._heads[folder] = {file: _head(file) for file in files}
            yield from (file for file, head in self._heads[folder].items() if pattern.search(head))

    def users(self) -> list[Unit]:
        """The files beside the main one that create its class."""
        path = self.main.path
        files = sorted(path.parent.glob("*.java")) if path else []
        creates = re.compile(rf"new\s+{re.escape(path.stem if path else '')}\s*\(".encode())
        found = (self._read(file) for file in files if file != path and creates.search(_head(file)))
        return [unit for unit in found if unit]

    def _read(self, path: Path) -> Unit | None:
        if path not in self._units and os.path.isfile(path):
            enforce("layers", len(self._units), "the number of files read")
            try:
                self._units[path] = Unit(parse(SourceFile.of(path).text(), path.name), path)
            except OSError:
                self._units[path] = None
        return self._units.get(path)


def _folders(path: Path, own: list[str], package: list[str] | None) -> list[Path]:
    """Where the file at ``path``, of the package ``own``, finds those of ``package``: in each language's tree."""
    folder, depth = path.parent, len(own)
    if list(folder.parts[len(folder.parts) - depth :]) != own:
        return [folder]
    root = Path(*folder.parts[: len(folder.parts) - depth])
    trees = ("java", "kotlin", "scala")
    roots = [root, *(root.with_name(tree) for tree in trees if root.name in trees)]
    return list(dict.fromkeys([*(each.joinpath(*(package or own)) for each in roots), folder]))


def _head(path: Path) -> bytes:
    try:
        return SourceFile.of(path).head
    except OSError:
        return b""

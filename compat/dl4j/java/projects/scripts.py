"""The dependencies of Gradle and sbt builds. These are programs, so only their usual spellings are recognised."""

import re
import tomllib
from pathlib import Path
from typing import Any

from compat.common.errors import warn
from compat.common.sources import SourceFile

_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//.*|^[ \t]*#.*|(?s:/\*.*?\*/)""", re.MULTILINE)
_GROUP = r"""["'](org\.deeplearning4j|org\.nd4j)"""
_VALUE = r"""("[^"\n]*"|'[^'\n]*'|[\w.`]+(?:[(\[]["'][^"'\n]*["'][)\]])?(?:\.get\(\))?)"""
_DEPENDENCIES = (
    re.compile(rf"""{_GROUP}:([^:"'\n]+):(["']\s*\+\s*[\w.]+|\$\{{[^}}\n]*\}}|[^:@"'\n]+)"""),
    re.compile(
        rf"""{_GROUP}["']\s*(?:%+|,\s*(?:name\s*[:=])?)\s*s?["']([^"'\n]+)["']\s*(?:%|,\s*(?:version\s*[:=])?)\s*s?{_VALUE}"""
    ),
)
_DEFINING = ("build.gradle", "build.gradle.kts", "gradle.properties", "*.gradle", "*.sbt", "project/*.scala")
_SHARED_CODE = ("project/*.scala", "buildSrc/src/main/*/*.kt")
_MOST_INDIRECTIONS = 10


def dependencies(file: Path, folders: list[Path]) -> list[tuple[str, str, str]]:
    """Group, artifact and version. Variables are looked up in ``file``, and then in the build files of ``folders``."""
    text = _code(file)
    shared = [_code(path) for folder in folders for pattern in _SHARED_CODE for path in sorted(folder.glob(pattern))]
    around = [_code(path) for folder in folders for pattern in _DEFINING for path in sorted(folder.glob(pattern))]
    catalogues = (folder / "gradle" / "libs.versions.toml" for folder in folders)
    libraries, versions = next((_catalogue(path) for path in catalogues if path.is_file()), ([], {}))
    for each in (text, *shared):
        if found := [match for pattern in _DEPENDENCIES for match in pattern.findall(each)]:
            definitions = [text, each, *around, *shared]
            return [(group, artifact, _value(version, definitions, versions)) for group, artifact, version in found]
    return libraries if re.search(r"\blibs\.", text) else []


def _code(path: Path) -> str:
    return _COMMENT.sub(lambda match: match[1] or "", SourceFile.of(path).text()) if path.is_file() else ""


def _value(written: str, definitions: list[str], catalogued: dict[str, str]) -> str:
    """The version that an expression stands for, or else the expression."""
    for _ in range(_MOST_INDIRECTIONS):
        if re.fullmatch(r"""["']?\d[\w.+-]*["']?""", written := written.strip()):
            return written.strip("\"'")
        if match := re.search(r"libs\.versions\.([\w.]+?)(\.get\(\)|\}|$)", written):
            return catalogued.get(match[1], written)
        keys = re.findall(r"""[(\[]["']([^"']+)["']""", written) or re.findall(r"\w+", written.removesuffix(".value"))
        name = re.escape(keys[-1]) if keys else "(?!)"
        operator = r"""(?::\s*String\s*=|:=|=(?!=)|->|\bto\b|:|by\s+extra\s*\()"""
        pattern = rf"""(?:(?<![\w-]){name}["'`]?\]?\s*{operator}|\bset\(["']{name}["'],)[ \t]*(\d[\w.+-]*|{_VALUE})"""
        found = (match[1] for text in definitions for match in re.finditer(pattern, text))
        if (value := next((each for each in found if each != "String" and not re.search(name, each)), None)) is None:
            break
        written = value
    return written


def _catalogue(path: Path) -> tuple[list[tuple[str, str, str]], dict[str, str]]:
    """A version catalogue's libraries, and its versions under the names that scripts use."""
    try:
        tables = tomllib.loads(SourceFile.of(path).text())
    except tomllib.TOMLDecodeError as error:
        warn(f"{path} is not valid TOML, so the DL4J release is not read from it: {error}")
        return [], {}

    def version_of(entry: Any) -> str:
        if not isinstance(entry, dict):
            return str(entry)
        entry = tables.get("versions", {}).get(entry["ref"], "") if "ref" in entry else entry
        return (
            next((str(entry[key]) for key in ("strictly", "prefer", "require") if key in entry), "")
            if isinstance(entry, dict)
            else str(entry)
        )

    libraries = []
    for entry in tables.get("libraries", {}).values():
        if isinstance(entry, dict):
            module = entry.get("module") or f"{entry.get('group')}:{entry.get('name')}"
            entry = f"{module}:{version_of(entry.get('version', ''))}"
        group, artifact, version, *_ = f"{entry}::".split(":")
        libraries.append((group, artifact, version))
    return libraries, {re.sub("[-_]", ".", key): version_of(each) for key, each in tables.get("versions", {}).items()}

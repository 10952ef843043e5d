"""The dependencies in a ``pom.xml``."""

import re
from pathlib import Path
from xml.etree import ElementTree

from compat.common.errors import warn
from compat.common.sources import SourceFile

_MOST_INDIRECTIONS = 10


def dependencies(file: Path) -> list[tuple[str, str, str]]:
    """Group, artifact and version, with what its parents declare. A property that nothing defines stays as written."""
    poms = _lineage(file)
    properties: dict[str, str] = {}
    versions: dict[tuple[str, str], str] = {}
    for pom in reversed(poms):
        inherited = _text(pom, "parent/version")
        properties |= {"project.parent.version": inherited, "project.version": _text(pom, "version") or inherited}
        defaults = [x for x in _all(pom, "profiles/profile") if _text(x, "activation/activeByDefault") == "true"]
        for part in (pom, *defaults):
            properties |= {x.tag.rpartition("}")[2]: (x.text or "").strip() for x in _all(part, "properties/*")}

    def filled(text: str) -> str:
        for _ in range(_MOST_INDIRECTIONS):
            text = re.sub(r"\$\{([^}]*)\}", lambda match: properties.get(match[1], match[0]), text[:200])
        return text

    managed: dict[tuple[str, str], str] = {}
    for pom in reversed(poms):
        for table, path in ((managed, "dependencyManagement/dependencies"), (versions, "dependencies")):
            for each in _all(pom, f"{path}/dependency"):
                group, artifact, version = (filled(_text(each, tag)) for tag in ("groupId", "artifactId", "version"))
                table[group, artifact] = version
    # What is only managed counts too: a module may get DL4J through a sibling.
    return [(*key, versions.get(key) or managed.get(key, "")) for key in managed | versions]


def _lineage(file: Path) -> list[ElementTree.Element]:
    """The file and those of its parents that are at hand."""
    poms: dict[Path, ElementTree.Element] = {}
    wanted = None
    while file.is_file() and file not in poms:
        try:
            pom = ElementTree.fromstring(SourceFile.of(file).text().strip())
        except ElementTree.ParseError as error:
            warn(f"{file} is not well-formed XML, so the DL4J release is not read from it: {error}")
            break
        if wanted not in (None, _text(pom, "artifactId")):
            break
        poms[file], wanted = pom, _text(pom, "parent/artifactId")
        file = (file.parent / (_text(pom, "parent/relativePath") or "..")).resolve()
        file = file / "pom.xml" if file.is_dir() else file
    return list(poms.values())


def _all(element: ElementTree.Element, path: str) -> list[ElementTree.Element]:
    return element.findall("/".join(f"{{*}}{tag}" for tag in path.split("/")))


def _text(element: ElementTree.Element, path: str) -> str:
    return next(((each.text or "").strip() for each in _all(element, path)), "")

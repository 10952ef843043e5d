"""The DL4J release that a source file's project is built against. Build files are only read, never run."""

from dataclasses import dataclass
from pathlib import Path

from compat.common.errors import ConversionError
from compat.dl4j.java.projects import maven, scripts
from compat.dl4j.schema.releases import Release, release_named

_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "build.sbt")


@dataclass(frozen=True)
class Project:
    """A build ``file`` that depends on DL4J, and the ``versions`` that it names, as written."""

    file: Path
    versions: tuple[str, ...]

    @property
    def release(self) -> Release | None:
        """The release, if there is just one and it is known."""
        try:
            return release_named(self.versions[0]) if len(self.versions) == 1 else None
        except ConversionError:
            return None


def folders_around(source: Path) -> list[Path]:
    """Those that hold ``source``, innermost first, up to the top of its repository."""
    folders = list(source.parents)
    return folders[: next((depth for depth, x in enumerate(folders, 1) if (x / ".git").exists()), len(folders))]


def project_of(source: Path) -> Project | None:
    """The nearest build file that depends on DL4J."""
    folders = folders_around(source)
    for depth, folder in enumerate(folders):
        for file in (folder / name for name in _BUILD_FILES if (folder / name).is_file()):
            found = maven.dependencies(file) if file.suffix == ".xml" else scripts.dependencies(file, folders[depth:])
            if versions := _versions(found):
                return Project(file, versions)
    return None


def _versions(dependencies: list[tuple[str, str, str]]) -> tuple[str, ...]:
    """Those of the libraries that say most. The rest of DL4J, and then ND4J, are released under the same numbers."""
    dependencies = [(group, name, x.strip("[]").partition("_spark")[0]) for group, name, x in dependencies]
    ours = [(artifact, version) for group, artifact, version in dependencies if group == "org.deeplearning4j"]
    ranks = (
        [version for artifact, version in ours if artifact in ("deeplearning4j-core", "deeplearning4j-nn")],
        [version for artifact, version in ours if artifact.startswith(("deeplearning4j", "dl4j"))],
        [version for group, _, version in dependencies if group in ("org.deeplearning4j", "org.nd4j")],
    )
    return next((tuple(dict.fromkeys(filter(None, versions))) for versions in ranks if any(versions)), ())

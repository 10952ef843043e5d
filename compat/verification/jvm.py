"""Runs Java against a release of real DL4J, which Maven fetches the first time."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).parent / "java"

_JUDGE = tuple(SOURCES / f"{name}.java" for name in ("Batch", "Judge", "Launcher", "Network", "Recording", "Tensor"))
# A run is short, so start-up time counts for more than compiled speed.
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
# Older releases reach into the JDK's buffers.
_OPENED = tuple(f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "java.lang", "sun.nio.ch"))
# What the releases depend on without need, much of it large.
_UNUSED = "*:mkl *:datavec-data-image *:canova-nd4j-image *:canova-nd4j-codec ch.qos.logback:* *:ffmpeg-platform"
_POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
<modelVersion>4.0.0</modelVersion><groupId>dl4jax</groupId><artifactId>judge</artifactId><version>1</version>
<packaging>pom</packaging><dependencies>{}</dependencies></project>"""


class JavaError(RuntimeError):
    """Java or Maven is missing, or failed."""


@dataclass(frozen=True)
class Pipeline:
    """How DL4J's own classes turn raw data into features.

    Attributes:
        program: The class, in `SOURCES`, with ``static void prepare(Recording request, Recording reply)``.
        files: What it reads from the request.
        libraries: As in `Java`.
    """

    program: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    libraries: tuple[str, ...] = ()


@dataclass(frozen=True)
class Java:
    """The judge's classes with one release. What is fetched and compiled is kept under ``~/.cache/dl4jax``.

    Attributes:
        version: Maven's name for the release, such as ``"1.0.0-M2.1"``.
        libraries: More of the release's libraries, each as ``"group:artifact"``.
        sources: More Java files to compile.
        jars: The user's own classes. They come first, so a jar may bring its own DL4J.
    """

    version: str
    libraries: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    jars: tuple[Path, ...] = ()

    def classpath(self) -> str:
        """The release's jars."""
        pom = self._pom()
        listing = _cache() / f"{self.version}-{_digest([pom.encode()])}.classpath"
        if not listing.exists() or not all(Path(jar).exists() for jar in listing.read_text().split(os.pathsep)):
            with tempfile.TemporaryDirectory(dir=listing.parent) as scratch:
                project, found = Path(scratch, "pom.xml"), Path(scratch, "classpath")
                project.write_text(pom)
                goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
                _run(
                    "mvn",
                    "-q",
                    "-B",
                    "-f",
                    project,
                    f"-Djavacpp.platform={_platform()}",
                    f"-Dmdep.outputFile={found}",
                    goal,
                )
                found.replace(listing)
        return listing.read_text()

    def run(self, main: str, *arguments: object, **properties: object) -> str:
        """Run the class ``main`` with these system properties, and return what it printed."""
        jars = self.classpath()
        path = os.pathsep.join(map(str, (self._classes(jars), *self.jars, jars)))
        defined = [f"-D{name}={value}" for name, value in ({"oracle.release": self.version} | properties).items()]
        crashes = f"-XX:ErrorFile={_cache() / 'crash.log'}"
        return _run("java", *_QUICK_START, *_OPENED, crashes, *defined, "Launcher", main, *arguments, CLASSPATH=path)

    def _classes(self, jars: str) -> Path:
        sources = (*_JUDGE, *self.sources)
        classes = _cache() / f"{self.version}-{_digest([jars.encode(), *(path.read_bytes() for path in sources)])}"
        if not classes.exists():
            with tempfile.TemporaryDirectory(dir=classes.parent) as scratch:
                flags = [f"-J{flag}" for flag in _QUICK_START]
                _run("javac", *flags, "-nowarn", "-proc:none", "-d", f"{scratch}/classes", *sources, CLASSPATH=jars)
                try:
                    Path(scratch, "classes").rename(classes)
                except OSError:  # another process was quicker
                    if not classes.exists():
                        raise
        return classes

    def _pom(self) -> str:
        if not re.fullmatch(r"[\w.-]+", self.version):
            raise ValueError(f"{self.version!r} is not a version")
        network = "core" if self.version.startswith(("0.4", "0.5")) else "nn"
        names = (f"org.deeplearning4j:deeplearning4j-{network}", "org.nd4j:nd4j-native", *self.libraries)
        wanted = [f"{name}:{self.version}" for name in names]
        wanted += [f"org.nd4j:nd4j-native:{self.version}:{_platform()}", "org.slf4j:slf4j-nop:1.7.36"]
        exclusions = "".join(f"<exclusion>{_coordinates(name)}</exclusion>" for name in _UNUSED.split())
        entry = "<dependency>{}<exclusions>" + exclusions + "</exclusions></dependency>"
        return _POM.format("".join(entry.format(_coordinates(name)) for name in wanted))


def missing_programs() -> list[str]:
    """Those that `Java` needs and cannot find."""
    return [program for program in ("java", "javac", "mvn") if shutil.which(program) is None]


def _coordinates(name: str) -> str:
    parts = zip(("groupId", "artifactId", "version", "classifier"), name.split(":"), strict=False)
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in parts)


def _platform() -> str:
    system = {"Darwin": "macosx"}.get(platform.system(), platform.system().lower())
    return f"{system}-{ {'aarch64': 'arm64', 'AMD64': 'x86_64'}.get(platform.machine(), platform.machine()) }"


def _cache() -> Path:
    folder = Path.home() / ".cache" / "dl4jax" / "java"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def _run(program: str, *arguments: object, **variables: str) -> str:
    if (found := shutil.which(program)) is None:
        raise JavaError(f"running DL4J needs a JDK (11 or later) and Maven, but {program} is not on the PATH")
    # One thread fixes the order of sums, so an answer can be repeated to the bit.
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **variables}
    command = [found, *map(str, arguments)]
    result = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if result.returncode:
        lines = re.sub(r"\x1b\[[\d;]*m", "", result.stdout).splitlines()
        told = [
            line
            for line in lines
            if not re.match(r"\s*(at |\.\.\. \d|$)|\[ERROR\] *($|To see|Re-run|For more|\[Help)", line)
        ]
        raise JavaError(f"{program} failed with status {result.returncode}: " + "\n".join(told[-12:])[-2000:])
    return result.stdout

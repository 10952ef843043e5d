"""Builds and runs the Java driver against a release of real DL4J. See README.md for the commands."""

import argparse
import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from tests.oracle.recordings import FIXTURES, SOURCES, Recording, recordings, unzipped

NEWEST = "M2.1"
VERSIONS = {name: f"1.0.0-{name}" for name in (NEWEST, "M1.1", "beta7", "beta3")} | {"0.9.1": "0.9.1"}
POM = Path(__file__).parent / "pom.xml"
BUILD = Path(__file__).parents[2] / "build" / "oracle"

# The networks are tiny, so start-up time counts for more than compiled speed.
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
# Older releases reach into the JDK's buffers.
_OPENED = tuple(f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "java.lang", "sun.nio.ch"))


def classpath(release: str = NEWEST) -> str:
    """The jars of a release, which Maven fetches the first time."""
    cached = BUILD / release / f"classpath-{_digest([POM])}.txt"
    if not cached.exists() or not all(Path(jar).exists() for jar in cached.read_text().split(os.pathsep)):
        system = {"Darwin": "macosx"}.get(platform.system(), platform.system().lower())
        machine = {"aarch64": "arm64", "AMD64": "x86_64"}.get(platform.machine(), platform.machine())
        properties = [f"-Ddl4j.version={VERSIONS[release]}", f"-Djavacpp.platform={system}-{machine}"]
        _run("mvn", "-q", "-B", "-f", POM, *properties, f"-Dmdep.outputFile={cached}", "dependency:build-classpath")
    return cached.read_text()


def run_java(release: str, main: str, *arguments: object, trace: bool = False) -> None:
    """Runs one of the driver's main classes, compiling first if a source has changed."""
    sources = sorted([*(SOURCES / "driver").glob("*.java"), *(SOURCES / release).glob("*.java")])
    classes, jars = BUILD / release / "classes", classpath(release)
    stamp = classes / _digest(sources)
    if not stamp.exists():
        shutil.rmtree(classes, ignore_errors=True)
        flags = [f"-J{flag}" for flag in _QUICK_START]
        _run("javac", *flags, "-nowarn", "-proc:none", "-cp", jars, "-d", classes, *sources)
        stamp.touch()
    properties = [f"-Doracle.release={release}", f"-Doracle.trace={trace}", f"-XX:ErrorFile={BUILD}/crash-%p.log"]
    _run("java", *_QUICK_START, *_OPENED, *properties, "-cp", f"{classes}{os.pathsep}{jars}", main, *arguments)


def record(release: str, directory: Path, names: Sequence[str] = (), *, trace: bool = False) -> None:
    """Records the named cases, or all. A file whose content is unchanged is left alone."""
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        run_java(release, "Main", "record", scratch, *names, trace=trace)
        for fresh in Path(scratch).iterdir():
            kept = directory / fresh.name
            if not kept.exists() or _content(kept.read_bytes()) != _content(fresh.read_bytes()):
                shutil.copyfile(fresh, kept)


def record_random(seed: int, count: int, directory: Path, *, trace: bool = False) -> list[Recording]:
    """Records the random networks with seeds ``seed`` to ``seed + count - 1``."""
    run_java(NEWEST, "RandomNetworks", seed, count, directory, trace=trace)
    return [Recording(directory / f"random{number}.npz") for number in range(seed, seed + count)]


def write_request(path: Path, model_zip: bytes, arrays: Mapping[str, np.ndarray]) -> None:
    """Writes a request for `restore`. The arrays are named as in a recording, and have the model's dtype."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.zip", model_zip)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as entry:
                np.save(entry, np.ascontiguousarray(array))


def restore(directory: Path, release: str = NEWEST, *, trace: bool = False) -> list[Recording]:
    """Has DL4J answer each request in ``directory``. The replies go to its folder ``restored``."""
    run_java(release, "Main", "restore", directory / "restored", directory, trace=trace)
    return recordings(directory / "restored")


def _content(archive: bytes) -> dict[str, object]:
    """A zip without its timestamps, at any depth."""
    return {name: _content(data) if name.endswith(".zip") else data for name, data in unzipped(archive).items()}


def _digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


def _run(program: str, *arguments: object) -> None:
    if shutil.which(program) is None:
        raise SystemExit(f"Running real DL4J needs a JDK (11 or later) and Maven, but {program} is not on the PATH.")
    # One thread fixes the order of sums, so a recording can be repeated to the bit.
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    # DL4J chatters on standard output, so that is shown only after a failure.
    result = subprocess.run([program, *map(str, arguments)], env=environment, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise SystemExit(f"{result.stdout[-4000:]}\n{program} failed with status {result.returncode}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.oracle.driver", description=__doc__)
    parser.add_argument("--release", choices=[*VERSIONS, "all"], default=NEWEST)
    parser.add_argument("--trace", action="store_true", help="record each layer's output and print DL4J's stack traces")
    commands = parser.add_subparsers(dest="command", required=True)
    recorder = commands.add_parser("record", help="record the catalogue's cases")
    recorder.add_argument("names", nargs="*")
    recorder.add_argument("--into", type=Path, default=FIXTURES)
    randomiser = commands.add_parser("random", help=f"record seeded random networks, with {NEWEST}")
    randomiser.add_argument("seed", type=int)
    randomiser.add_argument("count", type=int)
    randomiser.add_argument("directory", type=Path)
    commands.add_parser("restore", help="answer the requests in a folder").add_argument("directory", type=Path)
    commands.add_parser("classpath", help="print the release's jars")
    options = parser.parse_args()

    if options.command == "random":
        record_random(options.seed, options.count, options.directory, trace=options.trace)
        return
    for release in VERSIONS if options.release == "all" else [options.release]:
        if options.command == "record":
            record(release, options.into / release, options.names, trace=options.trace)
        elif options.command == "restore":
            restore(options.directory, release, trace=options.trace)
        else:
            print(classpath(release))


if __name__ == "__main__":
    main()

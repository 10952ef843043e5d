"""Builds and runs the Java driver against a release of real DL4J. See README.md for the commands."""

import argparse
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from compat.verification.judging import zipped
from compat.verification.jvm import Java
from tests.oracle.recordings import FIXTURES, FOUND, SOURCES, Recording, recordings, unzipped

NEWEST = "M2.1"
VERSIONS = {name: f"1.0.0-{name}" for name in (NEWEST, "M1.1", "beta7", "beta3", "beta2", "alpha")} | {
    name: name for name in ("0.9.1", "0.8.0", "0.7.2", "0.6.0", "0.5.0", "0.4.0", "0.4-rc3.9")
}
"""Maven's name for each judge, newest first."""


def since(release: str, first: str) -> bool:
    """Whether ``release`` is ``first`` or a later one."""
    return list(VERSIONS).index(release) <= list(VERSIONS).index(first)


def classpath(release: str = NEWEST) -> str:
    """The jars of a release, which Maven fetches the first time."""
    return Java(VERSIONS[release]).classpath()


def run_cases(release: str, cases: Sequence[Path], directory: Path, names: Sequence[str] = (), *, trace=False) -> str:
    """Records the cases of the class Catalogue, which is among the sources ``cases``. Returns what DL4J printed."""
    java = Java(VERSIONS[release], sources=(*sorted((SOURCES / "driver").glob("*.java")), *cases))
    # Where Adam and RmsProp ignore a given epsilon, their own would magnify the rounding of single precision.
    dtype = "float" if since(release, "0.8.0") else "double"
    return java.run("Main", directory, *names, dtype=dtype, **{"oracle.release": release, "oracle.trace": trace})


def record(release: str, root: Path, names: Sequence[str] = (), *, trace: bool = False) -> None:
    """Records the named cases, or all, in the folders ``fixtures`` and ``found`` of ``root``."""
    catalogue = sorted((SOURCES / release).glob("*.java"))
    kinds = {FIXTURES.name: catalogue and [*catalogue, SOURCES / "DataFiles.java"]}
    kinds[FOUND.name] = list(SOURCES.glob(f"found/{release}.java"))
    for kind, cases in kinds.items():
        own = [name for name in names if any(f" {name}()" in path.read_text() for path in cases)]
        if cases and (own or not names):
            _record(release, cases, root / kind / release, own, trace)


def _record(release: str, cases: Sequence[Path], directory: Path, names: Sequence[str], trace: bool) -> None:
    """A file whose content is unchanged is left alone."""
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        print(run_cases(release, cases, Path(scratch), names, trace=trace), end="")
        for fresh in Path(scratch).iterdir():
            kept = directory / fresh.name
            if not kept.exists() or _content(kept.read_bytes()) != _content(fresh.read_bytes()):
                shutil.copyfile(fresh, kept)


def write_request(path: Path, model_zip: bytes, arrays: Mapping[str, np.ndarray]) -> None:
    """Writes a request for `restore`. The arrays are named as in a recording, and have the model's dtype."""
    path.write_bytes(zipped({"model.zip": model_zip, "keep": b"", **arrays}))


def restore(directory: Path, release: str = NEWEST, *, trace: bool = False) -> list[Recording]:
    """Has DL4J answer each request in ``directory``. The replies go to its folder ``restored``."""
    properties = {"oracle.release": release, "oracle.trace": trace}
    print(Java(VERSIONS[release]).run("Judge", directory, directory / "restored", **properties), end="")
    return recordings(directory / "restored")


def _content(archive: bytes) -> dict[str, object]:
    """A zip without its timestamps, at any depth."""
    return {name: _content(data) if name.endswith(".zip") else data for name, data in unzipped(archive).items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.oracle.driver", description=__doc__)
    parser.add_argument("--release", choices=[*VERSIONS, "all"], default=NEWEST)
    parser.add_argument("--trace", action="store_true", help="record each layer's output and print DL4J's stack traces")
    commands = parser.add_subparsers(dest="command", required=True)
    recorder = commands.add_parser("record", help="record the catalogue's cases")
    recorder.add_argument("names", nargs="*")
    recorder.add_argument("--into", type=Path, default=FIXTURES.parent)
    commands.add_parser("restore", help="answer the requests in a folder").add_argument("directory", type=Path)
    commands.add_parser("classpath", help="print the release's jars")
    options = parser.parse_args()

    for release in VERSIONS if options.release == "all" else [options.release]:
        if options.command == "record":
            record(release, options.into, options.names, trace=options.trace)
        elif options.command == "restore":
            restore(options.directory, release, trace=options.trace)
        else:
            print(classpath(release))


if __name__ == "__main__":
    main()

"""Compiles the C++ in ``source/``, once for each width of vector. Run this file to build inside a checkout.

The package's build runs it by its path, so it imports nothing of the package.
"""

import hashlib
import importlib.util
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent
SOURCE = FOLDER / "source"

# Not -ffast-math: it would lose NaN, and reorder the sums.
_FLAGS = ("-std=c++17", "-fPIC", "-fvisibility=hidden", "-pthread")
_KERNEL_FLAGS = ("-O3", "-ffp-contract=fast", "-fno-trapping-math", "-fno-math-errno")


class Width(NamedTuple):
    """One build of the kernels, whose vectors hold ``lanes`` floats."""

    name: str
    lanes: int
    flags: tuple[str, ...] = ()


PORTABLE = Width("portable", 4)
WIDTHS = (Width("avx512", 16, ("-mavx512f", "-mfma")), Width("avx2", 8, ("-mavx2", "-mfma")), PORTABLE)


class BuildError(Exception):
    """There is no compiler, or it failed."""


def library_path(width: Width, folder: Path = FOLDER) -> Path:
    """The name holds a digest of the source, so a library that was built from any other is never found."""
    files = sorted(path for path in SOURCE.iterdir() if path.suffix in (".cc", ".h"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    return folder / f"{width.name}-{platform.machine()}-{digest[:12]}.so"


def build(folder: Path = FOLDER, widths: Iterable[Width] | None = None, flags: Sequence[str] = ()) -> list[Path]:
    """The libraries for this kind of processor, made in ``folder`` unless they are there. Older ones are removed."""
    if os.name == "nt":
        raise BuildError("the kernels are written for Linux and macOS")
    if widths is None:
        widths = WIDTHS if platform.machine() == "x86_64" else (PORTABLE,)
    libraries = {width: library_path(width, folder) for width in widths}
    if missing := [width for width, path in libraries.items() if not path.exists()]:
        with tempfile.TemporaryDirectory(dir=folder) as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
            handler, kernels = Path(scratch, "handler.o"), Path(scratch, "kernels.cc")
            names = sorted(path.name for path in SOURCE.glob("*.cc") if path.name != "handler.cc")
            kernels.write_text("".join(f'#include "{name}"\n' for name in names))  # the standard headers are read once
            objects = {width: Path(scratch, f"{width.name}.o") for width in missing}
            jobs: list[tuple[str | Path, ...]] = [("-O1", "-isystem", _headers(), SOURCE / "handler.cc", "-o", handler)]
            for width, path in objects.items():
                jobs.append((*_KERNEL_FLAGS, *width.flags, f"-DLANES={width.lanes}", "-I", SOURCE, kernels, "-o", path))
            list(pool.map(lambda job: _compiler("-c", *job, *flags), jobs))
            for width, path in objects.items():
                # The handler comes first, so that where both hold a library function, its portable copy is kept.
                _compiler("-shared", handler, path, "-o", path.with_suffix(".so"), *flags)
                path.with_suffix(".so").replace(libraries[width])
    for path in set(folder.glob("*.so")) - set(libraries.values()):
        path.unlink()
    return list(libraries.values())


def _headers() -> Path:
    jaxlib = importlib.util.find_spec("jaxlib")
    if jaxlib is None or jaxlib.origin is None:
        raise BuildError("XLA's headers come with jaxlib, which is not installed")
    return Path(jaxlib.origin).parent / "include"


def _compiler(*arguments: str | Path) -> None:
    command = [*shlex.split(os.environ.get("CXX") or "c++"), *_FLAGS, *map(str, arguments)]
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except OSError as error:
        raise BuildError(f"the C++ compiler {command[0]!r} cannot be run: {error.strerror}") from error
    except subprocess.CalledProcessError as error:
        raise BuildError(f"{shlex.join(command)} failed:\n{error.stderr}") from error


if __name__ == "__main__":
    print(*build(), sep="\n")

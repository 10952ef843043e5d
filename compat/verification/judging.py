"""Puts questions to ``java/Judge.java``, whose comment gives the format, and reads its replies."""

import io
import json
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from compat.verification.jvm import Java

Entries = Mapping[str, bytes | ArrayLike]


@dataclass(frozen=True)
class Reply:
    """DL4J's arrays by name, and its error for each stage that it could not run."""

    arrays: dict[str, np.ndarray]
    failures: dict[str, str]

    def numbered(self, prefix: str, names: Sequence[str]) -> dict[str, np.ndarray]:
        """The arrays ``prefix_0``, ``prefix_1`` and so on, under ``names``."""
        keys = {name: f"{prefix}_{index}" for index, name in enumerate(names)}
        return {name: self.arrays[key] for name, key in keys.items() if key in self.arrays}


def numbered(prefix: str, names: Sequence[str], arrays: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
    """The inverse of `Reply.numbered`."""
    return {f"{prefix}_{index}": arrays[name] for index, name in enumerate(names) if name in arrays}


def zipped(entries: Entries) -> bytes:
    """A zip of files and of arrays, which are stored as ``.npy``."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in entries.items():
            if isinstance(content, bytes):
                archive.writestr(name, content)
            else:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, np.ascontiguousarray(content))
    return stream.getvalue()


def ask(java: Java, request: Entries, dtype: str) -> Reply:
    """DL4J's reply to ``request``, whose arrays are sent as ``dtype`` or, if that is narrower, as float32."""
    wide = "float64" if dtype == "float64" else "float32"
    entries = {name: item if isinstance(item, bytes) else np.asarray(item, wide) for name, item in request.items()}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "case.npz").write_bytes(zipped(entries))
        # Up to beta3 a network has the type of the whole process.
        java.run("Judge", scratch, Path(scratch, "replies"), dtype="double" if wide == "float64" else "float")
        with np.load(Path(scratch, "replies", "case.npz")) as reply:
            found = {name: reply[name] for name in reply.files}
    return Reply(found, json.loads(found.pop("case.json"))["failures"])

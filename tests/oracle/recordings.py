"""Reads what real DL4J recorded. README.md lists the entries of a recording."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

FIXTURES = Path(__file__).parent / "fixtures"
FOUND = Path(__file__).parent / "found"
SOURCES = Path(__file__).parent / "java"


@dataclass(frozen=True)
class Recording:
    """One case: ``recording["gradient"]`` is an array and ``recording.files["model.zip"]`` is bytes."""

    path: Path

    def __str__(self) -> str:
        return f"{self.path.parent.name}/{self.name}"

    def __contains__(self, name: str) -> bool:
        return name in self.files or f"{name}.npy" in self.files

    def __getitem__(self, name: str) -> np.ndarray:
        return np.load(io.BytesIO(self.files[f"{name}.npy"]))

    def get(self, name: str) -> np.ndarray | None:
        return self[name] if f"{name}.npy" in self.files else None

    @property
    def name(self) -> str:
        return self.path.stem

    @cached_property
    def files(self) -> Mapping[str, bytes]:
        return unzipped(self.path.read_bytes())

    @cached_property
    def facts(self) -> Mapping[str, Any]:
        return json.loads(self.files["case.json"])

    @property
    def release(self) -> str:
        return self.facts["release"]

    @property
    def failures(self) -> Mapping[str, str]:
        """DL4J's own error for each stage that it could not run."""
        return self.facts["failures"]

    @property
    def source(self) -> Path:
        """The Java file whose static method ``name`` builds the configuration."""
        return SOURCES / self.release / self.facts["source"]

    def arrays(self, prefix: str) -> tuple[np.ndarray, ...]:
        """The arrays ``prefix_0``, ``prefix_1`` and so on."""
        found: list[np.ndarray] = []
        while (name := f"{prefix}_{len(found)}") in self:
            found.append(self[name])
        return tuple(found)

    def masks(self, prefix: str) -> tuple[np.ndarray | None, ...]:
        """The mask, or None, of each array under ``prefix``, which is "input" or "label"."""
        names = (f"{prefix}_mask_{index}" for index in range(len(self.arrays(prefix))))
        return tuple(self.get(name) for name in names)


def recordings(directory: Path = FIXTURES, *, having: str = "case.json") -> list[Recording]:
    """Every recording below ``directory`` that has the given array or file, in name order."""
    found = (Recording(path) for path in sorted(directory.rglob("*.npz")))
    return [recording for recording in found if having in recording]


def recording(release: str, name: str) -> Recording:
    """One of the committed recordings."""
    return Recording(FIXTURES / release / f"{name}.npz")


def unzipped(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}

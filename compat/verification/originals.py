"""The user's model as a zip for DL4J to restore, and the release that should."""

import io
import json
import os
import re
from dataclasses import dataclass, replace
from typing import Any

from compat.common.nd4j_arrays import is_array, write_array
from compat.common.sources import SourceFile
from compat.dl4j.files.archives import CONFIGURATION, open_archive
from compat.dl4j.files.loading import read_weights, recognises
from compat.dl4j.schema.dialects import parse
from compat.dl4j.schema.releases import NEWEST, Release, release_named
from compat.verification.judging import zipped
from functional.core.files import decode_text

_NO_NOISE = {"dropout": 0.0, "idropout": None, "weightnoise": None, "usedropconnect": False}


@dataclass(frozen=True)
class Original:
    """The entries of a model zip. None of them has been through the converter."""

    entries: dict[str, bytes]

    @classmethod
    def of(cls, file: SourceFile, weights: Any = None, normalizer: Any = None) -> "Original | None":
        """What `compat.load` reads, given these arguments; ``None`` if that is not a trained DL4J model."""
        if not recognises(file):
            return None
        if file.is_folder or file.head.startswith(b"PK"):
            with open_archive(file) as archive:
                entries = {}
                for name in archive.names:
                    if name == CONFIGURATION or name.endswith((".bin", ".marker")):
                        with archive.open(name) as stream:
                            entries[name] = stream.read()
        elif weights is None:
            return None
        else:
            entries = {CONFIGURATION: file.read()}
        if weights is not None:
            entries = {name: content for name, content in entries.items() if not name.startswith("updater")}
            entries["coefficients.bin"] = _as_nd4j(weights)
        return cls(entries | ({} if normalizer is None else {"normalizer.bin": SourceFile.of(normalizer).read()}))

    @property
    def zip(self) -> bytes:
        """The file."""
        return zipped(self.entries)

    def maven_version(self, assumed: Release, version: str | None) -> str:
        """Maven's name for the release ``version``, or else for the one that wrote the file."""
        if version and re.fullmatch(r"0\.4-rc[\d.]+", version):  # many of these share one `Release`
            return version
        ours = b'"trainedAs"' in self.entries[CONFIGURATION]
        return (release_named(version) if version else NEWEST if ours else assumed).name.partition("-legacy")[0]

    def without_noise(self) -> "Original":
        """This model with no dropout and no weight noise, whose draws cannot be the same on both sides."""

        def quiet(value: Any) -> Any:
            if isinstance(value, dict):  # a DropoutLayer's old wrapper key is "dropout" too
                off = {key: _NO_NOISE[key.lower()] for key in value if key.lower() in _NO_NOISE and key != "dropout"}
                return {key: off[key] if key in off and item else quiet(item) for key, item in value.items()}
            return list(map(quiet, value)) if isinstance(value, list) else value

        data = parse(decode_text(self.entries[CONFIGURATION]))
        changed = {} if quiet(data) == data else {CONFIGURATION: json.dumps(quiet(data)).encode()}
        return replace(self, entries=self.entries | changed)


def _as_nd4j(weights: Any) -> bytes:
    if isinstance(weights, str | bytes | os.PathLike) and is_array((file := SourceFile.of(weights)).head):
        return file.read()
    write_array(stream := io.BytesIO(), read_weights(weights).reshape(1, -1))
    return stream.getvalue()

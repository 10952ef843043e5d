"""What real DL4J's zoo reports. ``python -m tests.compat.dl4j.zoo.record_zoo`` records it again."""

import tarfile
import tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
RECORDINGS = HERE / "recordings.tar.xz"

# Between the first and the last zoo, only what shows where a model changed is kept.
KEPT = {
    "1.0.0-M2.1": "*",
    "1.0.0-M1.1": "LeNet.default",
    "1.0.0-beta7": "[LU]*.default",
    "1.0.0-beta3": "[AUV]*.default",
    "1.0.0-beta2": "[RV]*.default",
    "1.0.0-beta": "[ARV]*.default",
    "1.0.0-alpha": "[ARTV]*.default",
    "0.9.1": "*",
}


@cache
def recorded() -> dict[str, str]:
    """By ``release/Model.variant.ending``: the configuration (json), or the input shape and pretrained files (txt)."""
    with tarfile.open(RECORDINGS) as archive:
        return {member.name: archive.extractfile(member).read().decode() for member in archive}


def pack(folder: Path) -> None:
    with tarfile.open(RECORDINGS, "w:xz") as archive:
        for release, pattern in KEPT.items():
            for path in sorted((folder / release).glob(f"{pattern}.*")):
                member = tarfile.TarInfo(f"{release}/{path.name}")
                member.size = path.stat().st_size
                with path.open("rb") as stream:
                    archive.addfile(member, stream)


if __name__ == "__main__":
    from compat.verification.jvm import Java

    with tempfile.TemporaryDirectory() as scratch:
        for version in KEPT:
            java = Java(version, ("org.deeplearning4j:deeplearning4j-zoo",), (HERE / "RecordZoo.java",))
            java.run("RecordZoo", Path(scratch, version))
        pack(Path(scratch))

"""What real DL4J's data classes made of small raw files. Each ``X.java`` here writes the files of ``X.zip``.

With a JDK and Maven, ``python -m tests.compat.dl4j.data.judge.recorded [X ...]`` records them again.
"""

import io
import json
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
LIBRARIES = (
    "org.deeplearning4j:deeplearning4j-datavec-iterators",
    "org.deeplearning4j:deeplearning4j-nlp",
    "org.datavec:datavec-data-image",
)
_OLDER = ["0.9.1", "1.0.0-alpha", "1.0.0-beta3", "1.0.0-beta7"]
RELEASES = {
    "Scalers": ([*_OLDER, "1.0.0-beta2", "1.0.0-M1.1", "1.0.0-M2", "1.0.0-M2.1"], ()),
    "OldTables": (_OLDER, ("org.datavec:datavec-api",)),
}
"""Those that run a program, and their libraries, if it is not the newest alone."""


class Recorded(dict):
    """The files that one program wrote, by name."""

    def json(self, name):
        return json.loads(self[name])

    def array(self, name):
        return np.load(io.BytesIO(self[f"{name}.npy"]))

    def unpack(self, folder):
        for name, content in self.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


@cache
def recorded(program):
    with zipfile.ZipFile(HERE / f"{program}.zip") as archive:
        return Recorded({name: archive.read(name) for name in archive.namelist()})


def record(program):
    from compat.verification.jvm import Java

    versions, libraries = RELEASES.get(program, (["1.0.0-M2.1"], LIBRARIES))
    with tempfile.TemporaryDirectory() as scratch:
        for version in versions:
            Java(version, libraries, (HERE / f"{program}.java",)).run(
                program, HERE, scratch, **{"file.encoding": "UTF-8"}
            )
        with zipfile.ZipFile(HERE / f"{program}.zip", "w") as archive:
            for path in sorted(filter(Path.is_file, Path(scratch).rglob("*"))):
                entry = zipfile.ZipInfo(path.relative_to(scratch).as_posix())
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    for name in sys.argv[1:] or [path.stem for path in HERE.glob("*.zip")]:
        record(name)

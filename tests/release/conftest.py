import tarfile

import pytest

from tests.release.surface import FIXTURES


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder with a checkpoint, exported source and expected numbers for each model."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(FIXTURES / "models.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder

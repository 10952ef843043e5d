import textwrap

import pytest

from compat.paddle.schema.draft import Draft, drafting


@pytest.fixture(autouse=True)
def fresh_names():
    """Automatic names count from 0 in each test, as in a new process."""
    with drafting(Draft()):
        yield


@pytest.fixture
def write(tmp_path):
    """Writes a file into a folder whose name has a space and Chinese characters."""
    folder = tmp_path / "my 模型"
    folder.mkdir()

    def write(name, text):
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    return write

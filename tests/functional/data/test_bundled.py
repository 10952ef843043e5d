import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from functional.data.bundled import load_mnist, parse_idx
from tests.mutations import outcomes

IMAGES = np.array([0x803, 2, 2, 2], ">u4").tobytes() + bytes(range(8))
LABELS = np.array([0x801, 2], ">u4").tobytes() + bytes([7, 3])


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that a server on loopback offers as MNIST's home."""
    (folder := tmp_path / "mirror").mkdir()
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(IMAGES))
    (folder / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(LABELS))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("DL4JAX_MNIST_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_mnist_is_downloaded_once(mirror, tmp_path):
    for _ in range(2):
        images, labels = load_mnist(True, tmp_path / "cache")
        assert (images[1].tolist(), labels.tolist()) == ([[4, 5], [6, 7]], [7, 3])
        for file in mirror.iterdir():
            file.unlink()


def test_a_failed_download_says_what_to_do_and_keeps_nothing(mirror, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"t10k-images-idx3-ubyte is not in .*DL4JAX_MNIST"):
        load_mnist(False, tmp_path / "cache")
    (mirror / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(IMAGES)[:-5])
    with pytest.raises(ValueError, match="cut short"):
        load_mnist(True, tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("original", [IMAGES, gzip.compress(IMAGES, mtime=0)], ids=["plain", "packed"])
def test_mutations_give_an_array_or_our_error(original, rng):
    assert outcomes(partial(parse_idx, name="x"), original, rng, 300) == {"read", "refused"}

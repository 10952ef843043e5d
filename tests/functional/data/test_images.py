import io

import jax
import numpy as np
import pytest
from PIL import Image

from functional.data.images import list_files, read_image
from tests.mutations import outcomes


def png(pixels):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "png")
    return io.BytesIO(stream.getvalue())


def test_resizing_is_bilinear_without_smoothing(rng):
    pixels = rng.integers(256, size=(9, 4, 3), dtype="u1")
    expected = jax.image.resize(pixels.astype("f4"), (4, 7, 3), "linear", antialias=False)
    np.testing.assert_allclose(read_image(png(pixels), (4, 7)), expected, atol=0.501)


def test_channels():
    colour, deep = np.array([[[255, 0, 10]]], "u1"), np.array([[40_000]], "u2")
    assert read_image(png(colour), bgr=True).tolist() == [[[10, 0, 255]]]
    assert read_image(png(colour), channels=1).item() == round(0.299 * 255 + 0.114 * 10)
    assert read_image(png(deep), channels=3).tolist() == [[[40_000] * 3]]


def test_listing_skips_what_systems_add_and_links_that_loop(tmp_path):
    (tmp_path / "a").mkdir()
    for name in ("a/2.png", "a/1.png", "a/._1.png", "Thumbs.db"):
        (tmp_path / name).touch()
    (tmp_path / "a/up").symlink_to(tmp_path)
    assert [path.name for path in list_files(tmp_path)] == ["1.png", "2.png"]


@pytest.mark.filterwarnings("ignore")
def test_mutations_give_pixels_or_our_error(rng):
    original = png(np.zeros((4, 4), "u1")).getvalue()
    assert outcomes(lambda data: read_image(io.BytesIO(data)), original, rng, 200) == {"read", "refused"}

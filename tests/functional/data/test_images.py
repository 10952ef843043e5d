import io

import numpy as np
import pytest
from PIL import Image

from functional.data.images import list_files, read_image
from tests.compat.dl4j.data.judge.recorded import HERE, recorded
from tests.mutations import outcomes


def png(pixels):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "png")
    return io.BytesIO(stream.getvalue())


@pytest.mark.parametrize("channels", [1, 3])
def test_resizing_and_grey_are_opencv_s(channels):
    expected = recorded("Images").array(f"files/colour.png/7-9-{channels}")[0].transpose(1, 2, 0)
    np.testing.assert_array_equal(read_image(HERE / "pictures/colour.png", (7, 9), channels, bgr=True), expected)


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

"""The loader and the image transforms, against real DataVec's pixels for the files in judge/pictures."""

import io
import random

import numpy as np
import pytest

import compat.dl4j as dl4j
from compat.dl4j import ImageTransformProcess, NativeImageLoader
from compat.dl4j.data.images.transforms import Chance
from tests.compat.dl4j.data.judge.recorded import HERE, recorded

pytestmark = pytest.mark.filterwarnings("error")

FILES = recorded("Images")
PICTURES = HERE / "pictures"
COLOUR = PICTURES / "colour.png"
TRANSFORMS = [name.removesuffix(".json") for name in FILES if name.endswith(".json")]


@pytest.mark.parametrize("picture", sorted(path.name for path in PICTURES.iterdir()))
def test_the_loader_gives_dl4j_s_pixels(picture):
    names = [name.removesuffix(".npy") for name in FILES if name.startswith(f"files/{picture}/")]
    assert len(names) >= 4
    for name in names:
        sizes = [] if name.endswith("as-is") else map(int, name.rpartition("/")[2].split("-"))
        ours = NativeImageLoader(*sizes).asMatrix(io.BytesIO((PICTURES / picture).read_bytes()))
        np.testing.assert_allclose(ours, FILES.array(name), 0, 1e-6, err_msg=name, strict=True)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_each_transform_gives_dl4j_s_pixels(name):
    process = ImageTransformProcess.fromJson(FILES[f"{name}.json"].decode())
    assert ImageTransformProcess.fromJson(process.toJson()) == process
    ours = NativeImageLoader(-1, -1, -1, process).asMatrix(COLOUR)
    np.testing.assert_array_equal(ours, FILES.array(name), strict=True)


def test_constructors_and_pipelines():
    inner = dl4j.MultiImageTransform(dl4j.FlipImageTransform(1), dl4j.RotateImageTransform(15))
    pipeline = dl4j.PipelineImageTransform(dl4j.CropImageTransform(1), inner)
    np.testing.assert_array_equal(NativeImageLoader(6, 8, 1, pipeline).asMatrix(COLOUR), FILES.array("pipeline"))
    np.testing.assert_array_equal(NativeImageLoader(6, 6, 3, True).asMatrix(COLOUR), FILES.array("centred"))
    reader = dl4j.ImageRecordReader(6, 8, 1, dl4j.ParentPathLabelGenerator())
    reader.initialize(dl4j.FileSplit(COLOUR), pipeline)
    np.testing.assert_array_equal(reader.next()[0], FILES.array("pipeline"))
    built = ImageTransformProcess.Builder().scaleImageTransform(2.5).build()
    assert built == ImageTransformProcess.fromJson(FILES["transforms/10ScaleImageTransform.json"].decode())


def test_a_generator_makes_a_transform_draw_and_prediction_leaves_that_out(rng):
    pixels = NativeImageLoader().asMatrix(COLOUR, False)[0].astype("uint8")
    flip, crop = dl4j.FlipImageTransform(random.Random(0)), dl4j.CropImageTransform(rng, 1)
    flips = {flip.transform(pixels).tobytes() for _ in range(40)}
    assert flips == {pixels[::down, ::across].tobytes() for down in (1, -1) for across in (1, -1)}
    assert {crop.transform(pixels).shape[0] for _ in range(40)} == {8, 9, 10}
    sometimes = dl4j.PipelineImageTransform.Builder().addImageTransform(dl4j.FlipImageTransform(1), 0.25).build()
    assert 35 < sum(not np.array_equal(sometimes.transform(pixels), pixels) for _ in range(200)) < 65

    jitter = [dl4j.RotateImageTransform(rng, 30), dl4j.WarpImageTransform(rng, 2), dl4j.ScaleImageTransform(rng, 3)]
    everything = dl4j.PipelineImageTransform(7, True, flip, crop, sometimes, *jitter, dl4j.RandomCropTransform(4, 6))
    np.testing.assert_array_equal(everything.run(pixels, Chance(None)), pixels[3:7, 4:10])


def test_a_transform_s_fault_names_the_file():
    with pytest.raises(ValueError, match=r"colour.png: it has \(10, 14\) pixels, too few for \(20, 20\)"):
        NativeImageLoader(8, 8, 3, dl4j.RandomCropTransform(20, 20)).asMatrix(COLOUR)
    with pytest.raises(TypeError, match="image transforms"):
        NativeImageLoader(8, 8, 3, "flip")

"""`verify` with raw data: DL4J's own readers make the features on its side."""

import numpy as np
import pandas as pd
import pytest

import compat
import compat.dl4j as dl4j
import functional
from compat.verification.pipelines import pipeline_for
from tests.compat.dl4j.files.test_preparing import FILES, PROCESS, SYSTEMS, load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return FILES.unpack(tmp_path_factory.mktemp("systems"))


def assert_verified(result):
    assert result.ok, result
    assert "features" in str(result)
    assert not any("as it is read here" in note for note in result.notes), result


def test_java_gets_a_file_as_it_is_if_it_can_read_that(folder):
    model, path = load("table"), folder / "table/raw.csv"
    files = pipeline_for(model, path).files
    assert (files["table_0"], files["skip_0"], files["features"]) == (path.read_bytes(), b"1", b"0 1 2 3 4 5 6 7")
    written = pipeline_for(model, pd.read_csv(path).iloc[:, -2::-1]).files["table_0"].decode()
    assert written.splitlines()[2] == path.read_text().splitlines()[3].rpartition(",")[0] + ",stay"


def test_what_is_random_has_no_counterpart(folder, rng):
    loader = dl4j.NativeImageLoader(8, 6, 3, dl4j.MultiImageTransform(dl4j.FlipImageTransform(rng)))
    assert pipeline_for(load("photos", prepare=loader), folder / "photos/raw") is None


@pytest.mark.usefixtures("live_dl4j")
@pytest.mark.parametrize("name", SYSTEMS)
def test_a_system_that_was_tuned_here_gives_the_same_answers_in_java(name, folder, tmp_path):
    model, raw = (
        load(name, **({"classes": ["neg", "pos"]} if name == "sentences" else {})),
        folder / name / SYSTEMS[name][0],
    )
    tuned, _ = functional.fit(model, raw, epochs=3)
    assert np.abs(tuned.predict(raw) - model.predict(raw)).max() > 1e-4
    compat.save(tuned, tmp_path / "tuned.zip")
    assert_verified(compat.verify(tmp_path / "tuned.zip", raw))


@pytest.mark.usefixtures("live_dl4j")
def test_transformed_images_and_a_vectoriser(folder):
    transform = dl4j.PipelineImageTransform(dl4j.CropImageTransform(1), dl4j.RotateImageTransform(20))
    loader = dl4j.NativeImageLoader(8, 6, 3, transform)
    assert_verified(compat.verify(folder / "photos/model.zip", folder / "photos/raw", prepare=loader))
    vectorizer = dl4j.TfidfVectorizer.Builder().setIterator(["a b c d", "e f g", "h a"]).build()
    vectorizer.fit()
    assert_verified(compat.verify(folder / "table/model.zip", ["a h h", "é c"], prepare=vectorizer, normalize=False))


@pytest.mark.usefixtures("live_dl4j")
def test_a_transform_that_dl4j_cannot_read_back_cannot_be_judged(folder):
    check = dl4j.TransformProcess.Builder(PROCESS.initialSchema).filter(dl4j.InvalidValueColumnCondition("age")).build()
    process = dl4j.TransformProcess(PROCESS.initialSchema, [*check.actionList, *PROCESS.actionList])
    result = compat.verify(folder / "table/model.zip", folder / "table/raw.csv", prepare=process)
    assert (result.status, "InvalidValueColumnCondition" in result.obstacle) == (2, True)

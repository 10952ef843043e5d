"""DL4J 0.4 and its release candidates. The Java programs in ``early/`` wrote the files beside them."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import compat
import functional
from compat import dl4j
from compat.dl4j.files.loading import configuration_of
from compat.dl4j.lowering.parameters import FlatLayout
from tests.oracle.recordings import unzipped

EARLY = Path(__file__).parent / "early"
BATCH = functional.Batch(np.array([[1, -0.5, 0.001], [0.5, 1, -0.002]], "f"), np.eye(2, dtype="f"))

pytestmark = pytest.mark.filterwarnings("ignore:.*before 0.4-rc3.5")


def assert_steps_as_recorded(model, name):
    flatten = FlatLayout(configuration_of(model)).flatten
    step = flatten(functional.train_step(model, BATCH)[0].params) - flatten(model.params)
    expected = np.array(json.loads((EARLY / f"{name}.step").read_text()))
    assert np.linalg.norm(step - expected) < 1e-5 * np.linalg.norm(expected)


@pytest.mark.parametrize("path", sorted(EARLY.glob("*.zip")), ids=lambda path: path.stem)
def test_adagrad_resumes_as_the_release_did(path):
    assert_steps_as_recorded(compat.load(path), path.stem)


def test_rmsprop_has_its_epsilon_under_the_root_in_rc3_4():
    assert_steps_as_recorded(compat.load(EARLY / "0.4-rc3.4.json", weights=EARLY / "0.4-rc3.4.bin"), "0.4-rc3.4")


@pytest.mark.parametrize("cut", [0, 3, 400, -20])
def test_damaged_serialised_state_costs_only_itself(cut):
    files = unzipped((EARLY / "0.4.0-with-updater.zip").read_bytes())
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content[:cut] if name == "updater.bin" else content)
    with pytest.warns(compat.ConversionWarning, match="updater.bin: it is damaged.*start afresh"):
        assert_steps_as_recorded(compat.load(stream.getvalue()), "0.4.0")


@pytest.mark.filterwarnings("ignore:.*back end")
@pytest.mark.parametrize("path", sorted(EARLY.glob("*.expected")), ids=lambda path: path.stem)
def test_a_release_candidate_s_weights_give_its_outputs(path):
    case = {key: np.reshape(values, shape) for key, (shape, values) in json.loads(path.read_text()).items()}
    version = "0.4-rc1.2" if "rc1.2" in path.name else None
    model = compat.load(path.with_suffix(".json"), weights=path.with_suffix(".bin"), version=version)
    np.testing.assert_allclose(model.predict(case["input"]), case["restored"], atol=1e-6)


def test_an_order_that_the_file_does_not_name_is_never_assumed_in_silence():
    files = {"source": EARLY / "0.4-rc1.2-mlp.json", "weights": EARLY / "0.4-rc1.2-mlp.bin"}
    for version in (None, "0.9.1"):
        with pytest.raises(compat.ConversionError, match=r"rc3.3' reads them by rows.*rc3.4' by columns"):
            compat.load(**files, version=version)
    with pytest.warns(compat.ConversionWarning, match="Check the predictions"):
        compat.load(**files, version="0.4-rc3.4")


def test_weights_without_visible_biases_load_under_a_newer_configuration():
    layers = dl4j.AutoEncoder.Builder().nIn(3).nOut(2).build(), dl4j.OutputLayer.Builder().nIn(2).nOut(2).build()
    text = dl4j.NeuralNetConfiguration.Builder().list(*layers).build().toJson().encode()
    weights = np.arange(14, dtype="float32")
    with pytest.raises(compat.ConversionError, match=r"14 parameters.*version='0.7.0'"):
        compat.load(text, weights=weights)
    with pytest.warns(compat.ConversionWarning, match="visible biases"):
        params = compat.load(text, weights=weights, version="0.6.0").params
    assert params["layer0"]["b"].tolist() == [6, 7]
    assert params["layer1"]["w"].tolist() == [[8, 10], [9, 11]]

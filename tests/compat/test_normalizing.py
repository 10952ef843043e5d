"""Real DL4J trained churn.zip behind a NormalizerStandardize, and wrote what it predicts for the unscaled features."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import compat
import functional
from compat.cli import main
from functional import PreparationWarning, Scaling, export
from tests.oracle.recordings import recording

FILES = Path(__file__).parent / "raw_data"
CHURN, CLASSES = FILES / "churn.zip", ["stay", "churn", "upgrade"]
X, JAVA = np.load(FILES / "churn_features.npy"), np.load(FILES / "churn_java_output.npy")

pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning", "error::functional.PreparationWarning")


@pytest.fixture(scope="module")
def model():
    return compat.load(CHURN, normalize=True, classes=CLASSES)


def saved(model):
    compat.save(model, stream := io.BytesIO())
    return stream.getvalue()


def without_objects(path):
    """The zip as it would be had nobody stored the names of its classes in it."""
    with zipfile.ZipFile(CHURN) as old, zipfile.ZipFile(path, "w") as new:
        for name in ("configuration.json", "coefficients.bin", "normalizer.bin"):
            new.writestr(name, old.read(name))
    return str(path)


def test_the_normaliser_runs_in_the_graph_and_goes_back_into_the_zip(model):
    np.testing.assert_allclose(model.predict(X), JAVA, atol=1e-5)
    assert model.classify(X) == [CLASSES[index] for index in JAVA.argmax(1)]
    with zipfile.ZipFile(CHURN) as old, zipfile.ZipFile(io.BytesIO(saved(model))) as new:
        assert new.read("normalizer.bin") == old.read("normalizer.bin")


def test_a_scaling_that_was_changed_here_replaces_the_zips(model):
    changed = model.with_scaling({model.graph.inputs[0].name: Scaling.of(np.arange(7), np.full(7, 50), 1)})
    np.testing.assert_allclose(compat.load(saved(changed), normalize=True).predict(X), changed.predict(X), atol=1e-6)


@pytest.mark.parametrize("layout", [None, "channels_last"])
def test_sequences_and_labels_are_scaled_as_dl4j_scaled_them(layout):
    case = recording("M2.1", "maskedRecurrentStack")
    features = case["input_0"].shape[1]
    normalizer = compat.dl4j.NormalizerStandardize(np.arange(features), np.full(features, 2.0), np.arange(4), [3.0] * 4)
    compat.dl4j.NormalizerSerializer().write(normalizer, stream := io.BytesIO())
    model = compat.load(case.files["model.zip"], normalizer=stream.getvalue(), normalize=True, layout=layout)
    order, mask = (0, 2, 1) if layout else (0, 1, 2), case["input_mask_0"]
    found = model.predict((2 * case["input_0"] + np.arange(features)[:, None]).transpose(order), mask=mask)
    expected = 3 * case["output_0"] + np.arange(4)[:, None]
    np.testing.assert_allclose((found.transpose(order) - expected) * mask[:, None], 0, atol=3e-5)


def test_a_normaliser_that_is_not_applied_is_warned_of_unless_that_is_meant(tmp_path):
    held, meant = compat.load(CHURN), compat.load(CHURN, normalize=False)
    for call in (lambda m: export.to_python(m, tmp_path / "m.py"), lambda m: functional.fit(m, (X, JAVA), epochs=0)):
        with pytest.warns(PreparationWarning, match="holds a normaliser that it does not apply"):
            call(held)
        call(meant)
    with pytest.raises(compat.ConversionError, match="holds no normaliser"):
        compat.load(recording("M2.1", "perceptron").files["model.zip"], normalize=True)


@pytest.mark.slow
def test_onnx_holds_the_normaliser_and_the_classes(model, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    export.to_onnx(model, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    np.testing.assert_allclose(session.run(None, {session.get_inputs()[0].name: X})[0], JAVA, atol=1e-5)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == CLASSES


def test_training_on_never_renumbers_the_classes(model, tmp_path, capsys):
    line = ["train", without_objects(tmp_path / "churn.zip"), "--data", str(FILES / "encoded.csv"), "--epochs", "1"]
    assert main(line) == 1
    assert "--classes" in capsys.readouterr().err
    assert not main([*line, "--classes", ",".join(CLASSES), "--out", str(tmp_path / "tuned.zip")])
    tuned = compat.load(tmp_path / "tuned.zip", normalize=True)
    assert (tuned.predict(X).argmax(1) == JAVA.argmax(1)).mean() > 0.9


def test_an_image_size_that_is_not_stored_is_not_guessed_in_silence(tmp_path):
    Image.new("RGB", (20, 18)).save(tmp_path / "photo.png")
    with pytest.warns(PreparationWarning) as caught:
        functional.prepare(compat.load(FILES / "pooled.zip", normalize=False), tmp_path / "photo.png")
    assert "own 20 by 18 pixels; --input-shape" in str(caught[0].message)


def test_the_command_line_takes_raw_rows_through_a_transform(tmp_path, capsys):
    arguments = [str(CHURN), "--prepare", str(FILES / "transform.json"), "--data", str(FILES / "raw.csv")]
    assert not main(["predict", *arguments, "--out", str(tmp_path / "y.npy")])
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), JAVA, atol=1e-5)
    assert main(["evaluate", *arguments, "--label", "colour"]) == 1
    assert "colour" in capsys.readouterr().err


def test_raw_data_is_scaled_even_where_the_normaliser_is_only_held(model):
    frame = dict(zip("abcdefg", X[:4].T, strict=True))
    records = [{name: column[row] for name, column in frame.items()} for row in range(4)]
    held = compat.load(CHURN, classes=CLASSES)
    np.testing.assert_allclose(held.predict(records), JAVA[:4], atol=1e-5)
    with pytest.warns(PreparationWarning, match="now in its graph"):
        trained, _ = functional.fit(held, [(records, JAVA[:4])], epochs=0)
    assert trained.graph == model.graph

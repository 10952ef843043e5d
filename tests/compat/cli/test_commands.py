import csv
import io
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import jax
import numpy as np
import pytest
from PIL import Image

import compat
import functional
from compat.dl4j import InputType
from functional.kernels.cpu.native import build, library
from tests.oracle.recordings import recording

PERCEPTRON = recording("M2.1", "perceptron")
COMMANDS = ("summary", "train", "predict", "evaluate", "convert", "run", "info")
FRUIT = "kind;grams;days\n" + "".join(
    f"{kind};{grams + n},5;{n % 3}\n"
    for n in range(8)
    for kind, grams in (("Apple" if n else "APPLE", 1000), ("=pear", 1020))
)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def fruit(configuration, tmp_path):
    configuration(InputType.feedForward(2), 2)
    (tmp_path / "fruit.csv").write_text(FRUIT, "utf-16")


@pytest.fixture
def perceptron(tmp_path):
    for name in ("model.zip", "normalized.zip", "standardize.bin", "dataset.bin"):
        (tmp_path / name).write_bytes(PERCEPTRON.files[name])


def test_help_imports_nothing_heavy():
    code = "import sys; from compat.cli import main; main(['--help']); print({'jax', 'numpy'} & set(sys.modules))"
    root = Path(compat.__file__).parents[1]
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=root).stdout
    assert printed.endswith("set()\n")
    assert all(command in printed for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(dl4jax, command):
    assert f"  dl4jax {command} " in dl4jax(f"{command} --help").out.partition("Examples:")[2]


def test_version(dl4jax):
    assert dl4jax("--version").out.startswith("dl4jax 0.")


def test_info_names_the_kernels_in_use_or_why_there_are_none(dl4jax, monkeypatch):
    monkeypatch.setattr(library, "library", lambda: library.Library(build.PORTABLE, ""))
    report = dl4jax("info --json").json
    device = jax.devices()[0]
    forms = "CPU" if device.platform == "cpu" else "accelerator"
    assert report["kernels"] == {"forms": forms, "native": "portable", "why_not_native": None}
    assert report["devices"] == {f"{device.platform}: {device.device_kind}": jax.device_count()}
    assert report["versions"]["numpy"] == np.__version__
    assert report["extras"]["onnx"] == all(map(find_spec, ("jax2onnx", "onnxruntime")))
    monkeypatch.setattr(library, "library", lambda: library.Unavailable("no compiler"))
    assert "slower JAX forms: no compiler" in dl4jax("info").out


def test_summary_shows_the_release_and_the_warnings(dl4jax, perceptron):
    model = compat.load("model.zip")
    np.save("bad.npy", np.full(model.num_params, np.nan, "float32"))
    found = dl4jax("summary model.zip --weights bad.npy --release 1.0.0-beta7 --json").json
    assert found["parameters"] == sum(layer["parameters"] for layer in found["layers"]) == model.num_params
    assert "beta7" in found["origin"]
    assert f"Warning: {found['warnings'][0]}" in dl4jax("summary model.zip --weights bad.npy").out


def test_classes_scaling_and_columns_reach_predict_evaluate_and_a_zip(dl4jax, fruit):
    trained = dl4jax("train net.json --data fruit.csv --scale standard --epochs 30 --out run --json").json
    assert (trained["train"]["accuracy"], trained["train"]["classes"]) == (1, ["=pear", "Apple"])
    Path("new.csv").write_text("note,Days,Grams\na,1,1026\nb,1,1001\n")
    predicted = rows(dl4jax("predict run --data new.csv").out)
    assert [row["class"] for row in predicted] == ["'=pear", "Apple"]
    Path("one.csv").write_text("apple,1002,0\n")
    assert dl4jax("evaluate run --data one.csv --json").json["confusion_matrix"] == [[0, 0], [0, 1]]
    assert "Classes: =pear, Apple" in dl4jax("convert run -o fruit.zip").err
    np.save("new.npy", [[1026, 1], [1001, 1]])
    from_zip = dl4jax("predict fruit.zip --data new.npy --json").json["predictions"]
    np.testing.assert_allclose(np.array(from_zip)[:, 1], [float(row["p(Apple)"]) for row in predicted], atol=1e-5)


def test_a_resumed_run_ends_as_an_unbroken_one(dl4jax, fruit):
    line = "train net.json --data fruit.csv --holdout 0.25 --json"
    whole = dl4jax(f"{line} --scale min-max --epochs 4 --out whole --tensorboard logs").json
    assert not dl4jax(f"{line} --scale min-max --epochs 2 --out run").status
    assert "--resume" in dl4jax(f"{line} --out run").err
    assert dl4jax(f"{line} --epochs 4 --out run --resume").json["epochs"] == whole["epochs"]
    assert list(Path("logs").rglob("events.*"))


def test_a_normaliser_in_or_beside_the_zip_is_applied(dl4jax, perceptron):
    model = compat.load("model.zip")
    scaled, raw = model.predict(PERCEPTRON["standardize_input_0"]), PERCEPTRON["output_0"]
    for line, expected in [
        ("normalized.zip", scaled),
        ("model.zip --normalizer standardize.bin", scaled),
        ("normalized.zip --scale none", raw),
    ]:
        assert not dl4jax(f"predict {line} --data dataset.bin --out y.npy").status
        np.testing.assert_allclose(np.load("y.npy"), expected, atol=1e-5)


def test_regression_is_reported_in_the_units_of_the_file(dl4jax, configuration):
    configuration(InputType.feedForward(1), 1, "IDENTITY", "MSE")
    x = np.arange(16.0)[:, None]
    np.savez("line.npz", x_train=x, y_train=5000 + 100 * x[:, 0], x_test=[[4.5]], y_test=[5460])
    dl4jax("train net.json --data line.npz --scale standard --scale-labels --epochs 150 --out run")
    assert float(rows(dl4jax("predict run --data line.npz").out)[0]["prediction"]) == pytest.approx(5450, abs=1)
    assert dl4jax("evaluate run --data line.npz --json").json["mae"] == pytest.approx(10, abs=1)


def test_image_folders(dl4jax, configuration):
    configuration(InputType.convolutional(2, 2, 3), 2)
    for name in ("red", "blue"):
        Path("pictures", name).mkdir(parents=True)
        for size in (3, 4):
            Image.new("RGB", (size, size), name).save(f"pictures/{name}/{size}.png")
    assert "does not store its image size" in dl4jax("train net.json --data pictures").err
    trained = dl4jax("train net.json --data pictures --input-shape 3,2,2 --epochs 20 --out run --json").json
    assert trained["train"]["accuracy"] == 1
    (row,) = rows(dl4jax("predict run --data pictures/red/4.png").out)
    blue_first = np.broadcast_to(np.array([0.0, 0, 1])[:, None, None], (1, 3, 2, 2))
    assert (row["file"], row["class"]) == ("4.png", "red")
    assert float(row["p(red)"]) == pytest.approx(functional.load("run").predict(blue_first)[0, 1])


def test_bundled_data_prints_test_accuracy(dl4jax, configuration):
    configuration(InputType.feedForward(4), 3)
    lines = dl4jax("train net.json --data iris --epochs 40").out.splitlines()
    assert float(next(line for line in lines if line.startswith("test accuracy")).split()[-1]) >= 0.9


def test_training_is_kept_when_its_format_refuses_the_model(dl4jax, fruit):
    line = "train net.json --data fruit.csv --scale pixels --epochs 1 --out"
    assert not dl4jax(f"{line} model.zip").status
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "jax2onnx", None)
        status, _, err = dl4jax(f"{line} model.onnx")
    (kept,) = Path().glob("model-*")
    assert (status, "pip install" in err, int(functional.load(kept).step)) == (1, True, 1)


def test_sequences_with_masks_give_a_row_a_step(dl4jax):
    case = recording("M2.1", "maskedRecurrentStack")
    Path("model.zip").write_bytes(case.files["model.zip"])
    np.savez("data.npz", features=case["input_0"], features_mask=case["input_mask_0"])
    found = rows(dl4jax("predict model.zip --data data.npz").out)
    values = [[float(value) for value in list(row.values())[-4:]] for row in found]
    assert (found[8]["example"], found[8]["step"]) == ("1", "1")
    np.testing.assert_allclose(values, case["output_0"].transpose(0, 2, 1).reshape(-1, 4), atol=1e-5)


def test_java_takes_values_from_set(dl4jax):
    Path("Net.java").write_text(
        "MultiLayerConfiguration conf = new NeuralNetConfiguration.Builder().seed(1).list()"
        ".layer(new OutputLayer.Builder().nIn(iter.inputColumns()).nOut(2).build()).build();"
    )
    assert "--set" in dl4jax("summary Net.java").err
    assert dl4jax("summary Net.java --json --set iter.inputColumns()=77").json["parameters"] == 156


def test_run_passes_arguments_on_and_shows_the_scripts_own_failure(dl4jax):
    Path("old.py").write_text("import sys\nprint sys.argv[1:], 7 / 2\nraise KeyError('mine')\n")
    status, out, err = dl4jax("run old.py --help -x")
    assert (status, out) == (1, "['--help', '-x'] 3\n")
    assert 'old.py", line 3' in err
    assert "compat" not in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("summary missing.zip", "there is no file missing.zip"),
        ("summary fruit.csv", "seems to be a table"),
        ("summary net.json --set novalue", "NAME=VALUE"),
        ("summary net.json --input-shape 3,a", "sizes such as"),
        ("summary net.json --limit elements=3", "beyond the limit"),
        ("train net.json", "--data"),
        ("train net.json --data digit", "built-in data sets"),
        ("train net.json --data net.json", "seems to be JSON"),
        ("train net.json --data fruit.csv --label colour", "its columns are kind, grams, days"),
        ("train net.json --data fruit.csv --label grams", "row 2, column 1 (kind): 'APPLE' is not a number"),
        ("train net.json --data fruit.csv --ignore days", "takes 2 features, but fruit.csv has 1"),
        ("train net.json --data fruit.csv --resume", "needs --out"),
        ("train net.json --data fruit.csv --out no/model.zip", "there is no folder no"),
        ("train net.json --data fruit.csv --process-index 0", "coordinator"),
        ("evaluate net.json --data fruit.csv", "--classes"),
        ("evaluate net.json --data fruit.csv --classes apple,plum", "row 3, column 1 (kind): '=pear' is not one of"),
        ("predict net.json --data fruit.csv --scale standard", "learnt by `dl4jax train`"),
        ("predict net.json --data fruit.csv --out fruit.csv", "would replace the data"),
        ("convert net.json -o net.pt", "--to"),
        ("convert net.json -o net.tar", "came from a Paddle model"),
    ],
)
def test_a_mistake_gets_a_short_message(dl4jax, fruit, line, message):
    status, _, err = dl4jax(line)
    assert status in (1, 2)
    assert message in err
    assert "Traceback" not in err
    assert sorted(path.name for path in Path().iterdir()) == ["fruit.csv", "net.json"]

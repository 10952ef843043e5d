from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import functional
from functional import Batch, Examples, Graph, Images, Input, Layer, PreparationWarning, Scaling, edits, export
from functional.activations import Sigmoid, Softmax
from functional.data import image_files
from functional.data.preparation import Preparation
from functional.data.steps import padded
from functional.layers import Dense, Flatten
from functional.losses import BinaryCrossEntropy, CrossEntropy, SquaredError

FRAME = pd.DataFrame({"grams": [1000.0, 20, 1100, 30], "days": [1, 2, 3, 4]})
KINDS = ["melon", "fig", "melon", "fig"]
X = FRAME.to_numpy()
SCALING, UNITS = Scaling((500.0, 2.0), (500.0, 2.0)), Scaling((100.0,), (10.0,))

pytestmark = pytest.mark.filterwarnings("error::functional.PreparationWarning")


def dense(outputs, *head):
    return functional.init(Graph.sequential(Input("x", (2,)), {"y": Dense(outputs)}, *head))


@pytest.fixture(scope="module")
def fruit():
    return functional.fit(dense(2, Softmax(), CrossEntropy()).with_scaling({"x": SCALING}), (FRAME, KINDS))[0]


def test_columns_are_found_by_name_in_any_form_of_table(fruit, tmp_path):
    z = (X - [500, 2]) / [500, 2] @ np.asarray(fruit.params["y"]["w"]) + np.asarray(fruit.params["y"]["b"])
    other = FRAME[["days", "grams"]].assign(note="x")
    other.to_csv(tmp_path / "new.csv", sep=";", index=False)
    for raw in (
        X,
        FRAME[["days", "grams"]],
        other,
        other.to_dict("list"),
        other.to_dict("records"),
        tmp_path / "new.csv",
    ):
        np.testing.assert_allclose(fruit.predict(raw), np.exp(z) / np.exp(z).sum(1, keepdims=True), atol=1e-6)
    assert fruit.classify(FRAME) == [("fig", "melon")[index] for index in z.argmax(1)]


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (FRAME[["days"]], "lacks columns that the model was trained on: grams"),
        (FRAME.assign(days=[1, None, 3, 4]), "row 1, column 'days': the cell is empty"),
        (FRAME.assign(days=[1, 2, "many", 4]), "row 2, column 'days': 'many' is not a number"),
        ("new.csv", r"pathlib\.Path"),
        (np.array([[1, 2], [np.nan, 1], [1, 2], [1, 2]]), "example 1 are NaN"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(fruit, raw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fruit.classify(raw)


def test_labels_are_scaled_for_the_loss_and_everything_else_is_in_their_units():
    plain, y = dense(1, functional.activations.Identity(), SquaredError()), np.array([[90.0], [100], [120], [130]])
    model = plain.with_scaling({"x": SCALING}, {"y": UNITS})
    inner = (X - [500, 2]) / [500, 2] @ np.asarray(plain.params["y"]["w"])
    np.testing.assert_allclose(model.predict(X), 100 + 10 * inner, rtol=1e-6)
    found = functional.evaluate(model, (X, y))
    assert found.mae == pytest.approx(np.abs(100 + 10 * inner - y).mean(), rel=1e-5)
    assert found.loss == pytest.approx(((inner - (y - 100) / 10) ** 2).mean(), rel=1e-5)
    with pytest.raises(ValueError, match="no output that scores classes"):
        model.classify(X)


def test_a_scaling_of_the_first_release_applies_to_files_and_not_to_arrays(fruit, tmp_path):
    old = fruit.with_scaling().attach(replace(fruit.attachment(Preparation), input_scalings=(SCALING,)))
    FRAME.to_csv(tmp_path / "new.csv", index=False)
    np.testing.assert_allclose(old.predict(tmp_path / "new.csv"), fruit.predict(X))
    np.testing.assert_allclose(old.predict(SCALING.apply(X)), fruit.predict(X), atol=1e-6)


def test_lists_of_names_are_the_classes_that_apply():
    model = dense(3, Sigmoid(), BinaryCrossEntropy())
    model = functional.fit(model, (X, labels := [["b", "a"], [], ["c"], ["a"]]), epochs=0)[0]
    assert functional.prepare(model, X, labels).labels.tolist() == [[1, 1, 0], [0, 0, 0], [0, 0, 1], [1, 0, 0]]
    model = model.replace(params={"y": {"w": np.array([[1.0, 0, -1], [0, 1, -1]], "f4"), "b": np.zeros(3, "f4")}})
    assert model.classify(np.array([[1, 1], [-1, -1], [-1, 2], [0, 0]])) == [["a", "b"], ["c"], ["b"], []]


def test_a_new_head_loses_the_old_names_and_keeps_the_scaling(fruit):
    assert edits.transfer(fruit, edits.freeze(fruit.graph, "y")).classes == ("fig", "melon")
    wider = edits.transfer(fruit, edits.replace_layer(fruit.graph, "y", Dense(3)))
    assert (wider.classes, wider.graph.inputs[0].scaling) == (None, SCALING)


def test_images_are_read_a_batch_at_a_time_at_the_size_of_the_model(tmp_path, monkeypatch):
    for name in ("red", "blue"):
        (tmp_path / name).mkdir()
        for size in range(3, 7):
            Image.new("RGB", (size, size), name).save(tmp_path / name / f"{size}.png")
    graph = Graph.sequential(Input("x", (2, 2, 3)), {"flat": Flatten(), "y": Dense(2)}, Softmax(), CrossEntropy())
    sizes, lay_out = [], image_files._laid_out
    monkeypatch.setattr(
        image_files, "_laid_out", lambda pixels, port: sizes.append(len(pixels)) or lay_out(pixels, port)
    )
    model = functional.init(graph, optimizer=functional.optimizers.Adam(0.2))
    model, _ = functional.fit(model, tmp_path, epochs=3, batch_size=4)
    assert (model.classes, max(sizes), int(model.step)) == (("blue", "red"), 4, 6)
    assert model.classify([tmp_path / "red/3.png", tmp_path / "blue/6.png"]) == ["red", "blue"]
    assert functional.prepare(model, tmp_path / "red/3.png").inputs[0, 0, 0].tolist() == [1, 0, 0]
    reversed_model = model.attach(Images(blue_first=True))
    assert functional.prepare(reversed_model, tmp_path / "red/3.png").inputs[0, 0, 0].tolist() == [0, 0, 255]


@dataclass(frozen=True)
class MeanWithPadding(Layer):
    def apply(self, params, x):
        return x.mean(1)

    def output_mask(self, *inputs):
        return None


@dataclass(frozen=True)
class Digits(functional.Reader):
    def read(self, raw, graph, labelled):
        rows = [np.array([[float(digit)] for digit in text]) for text in raw]

        def take(chosen, random):
            values, mask = padded([rows[row] for row in chosen])
            return Batch(values, input_mask=mask)

        return Examples(len(rows), take, lengths=[len(row) for row in rows])


def test_no_padding_is_added_where_it_would_change_a_number():
    graph = Graph.sequential(Input("x", (None, 1)), {"mean": MeanWithPadding()}, loss=SquaredError())
    model, texts, means = functional.init(graph).attach(Digits()), ["135", "8", "246"], [[3.0], [8], [4]]
    assert model.predict(texts).tolist() == means
    assert functional.evaluate(model, (texts, means)).mse == 0


def test_exports_hold_the_scaling_and_name_what_they_cannot_hold(fruit, tmp_path):
    import runpy

    import jax

    with pytest.warns(PreparationWarning, match="columns grams, days. Classes: fig, melon"):
        export.to_stablehlo(fruit, tmp_path / "m.stablehlo")
    with pytest.warns(PreparationWarning, match="Flax module has no place.*grams"):
        module = export.as_flax(fruit)
    export.to_python(fruit, tmp_path / "m.py")
    rebuilt = runpy.run_path(str(tmp_path / "m.py"))["load"]()
    function = jax.export.deserialize(bytearray((tmp_path / "m.stablehlo").read_bytes()))
    for found in (function.call(X.astype("f4")), module(X), rebuilt.predict(FRAME[["days", "grams"]])):
        np.testing.assert_allclose(found, fruit.predict(X), atol=1e-6)
    assert rebuilt.classes == module.classes == ("fig", "melon")

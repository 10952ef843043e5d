import numpy as np
import pandas as pd
import pytest

import functional
from functional import Graph, Input, PreparationWarning, layers, losses
from functional.activations import Softmax
from functional.data import series
from functional.data.series import Series

STEPS = {"b/10.csv": [[1, 2, 0], [3, 4, 1]], "b/9.csv": [[5, 6, 0]], "a/1.csv": [[7, 8, 0], [9, 0, 0], [1, 1, 1]]}
VALUES = [[[7, 8], [9, 0], [1, 1]], [[5, 6], [0, 0], [0, 0]], [[1, 2], [3, 4], [0, 0]]]


def model_of(*, pooled):
    steps = {"pool": layers.GlobalPool()} if pooled else {}
    return functional.init(
        Graph.sequential(Input("x", (None, 2)), steps | {"y": layers.Dense(2)}, Softmax(), losses.CrossEntropy())
    )


def write(folder, header, columns=slice(None)):
    for name, rows in STEPS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(np.array(rows)[:, columns], columns=header).to_csv(folder / name, index=False)
    return folder


def labelled(model, raw):
    model, examples = functional.model.preparing.labelled(model, functional.Batch(raw), learn=True)
    return model, examples.take(np.arange(examples.count), None)


@pytest.mark.parametrize("kept_bytes", [1 << 20, 50])
def test_a_folder_for_each_class_in_natural_order(kept_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(series, "_KEPT_BYTES", kept_bytes)
    model, batch = labelled(model_of(pooled=True), write(tmp_path, ["u", "v"], slice(2)))
    assert (model.classes, batch.labels["y"].tolist(), batch.inputs["x"].tolist()) == (("a", "b"), [0, 1, 1], VALUES)
    assert batch.input_mask["x"].sum(1).tolist() == [3, 1, 2]
    assert functional.prepare(model, [pd.DataFrame({"v": [2], "u": [1]})]).inputs.tolist() == [[[1, 2]]]
    with pytest.raises(ValueError, match="series 0 has no column 'v'"):
        functional.prepare(model, [pd.DataFrame({"w": [2], "u": [1]})])


def test_a_column_of_labels_for_each_step_or_for_the_last(tmp_path):
    _, batch = labelled(model_of(pooled=False), write(tmp_path, ["u", "v", "label"]))
    assert batch.labels["y"][..., 1].tolist() == [[0, 0, 1], [0, 0, 0], [0, 1, 0]]
    assert batch.label_mask["y"].tolist() == batch.input_mask["x"].tolist()
    with pytest.warns(PreparationWarning, match="last 1 of the 3 columns"):
        _, batch = labelled(model_of(pooled=True), write(tmp_path, ["u", "v", "w"]))
    assert (batch.inputs["x"].tolist(), batch.labels["y"].tolist()) == (VALUES, [1, 0, 1])
    ignoring = model_of(pooled=True).attach(Series(ignore=("u",)))
    assert functional.prepare(ignoring, tmp_path / "b/9.csv").inputs.tolist() == [[[6, 0]]]


def test_series_that_do_not_fit(tmp_path):
    with pytest.raises(ValueError, match=r"takes 2 features at each step, but .*1.csv has 1 columns"):
        functional.prepare(model_of(pooled=True), write(tmp_path, ["u"], slice(1)))
    (write(tmp_path, ["u", "v"], slice(2)) / "b/9.csv").write_text("u,v\n1,2\n3,\n")
    with pytest.raises(ValueError, match=r"9.csv, row 3, column 2 \(v\): the cell is empty"):
        functional.prepare(model_of(pooled=True), tmp_path)


def test_large_numbers_stay_different_classes():
    frames = [pd.DataFrame({"a": [1.0], "b": [2.0], "label": [code]}) for code in (1000001, 1000002)]
    assert labelled(model_of(pooled=True).attach(Series()), frames)[0].classes == ("1000001", "1000002")


def test_files_of_labels_are_spelt_like_those_of_features(tmp_path):
    for part, text in {"features": "1,250;2,500\n", "labels": "3,125\n"}.items():
        (tmp_path / part).mkdir()
        (tmp_path / part / "0.csv").write_text(text)
    graph = Graph.sequential(Input("x", (None, 2)), {"y": layers.Dense(1)}, loss=losses.SquaredError())
    batch = labelled(functional.init(graph).attach(Series(separator=";", decimal=",")), tmp_path)[1]
    assert batch.labels["y"].tolist() == [[[3.125]]]


def test_classes_for_just_the_steps_that_a_stride_leaves():
    steps = {"conv": layers.Conv(2, (2,), stride=2), "y": layers.Dense(2)}
    model = functional.init(Graph.sequential(Input("x", (None, 2)), steps, Softmax(), losses.CrossEntropy()))
    frames = [pd.DataFrame(np.ones((count, 2)), columns=["a", "b"]) for count in (4, 8)]
    assert list(map(len, model.attach(Series()).classify(frames))) == [2, 4]


def test_a_folder_s_name_as_a_str_is_told_to_be_a_path():
    model = functional.init(Graph.sequential(Input("x", (None, 2)), {"y": layers.Dense(2)})).attach(Series())
    with pytest.raises(TypeError, match=r"reads files, each given as a pathlib\.Path"):
        model.predict("series/new")

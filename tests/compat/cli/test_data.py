import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import functional
from compat.cli.data.feeding import for_predicting, for_training
from compat.cli.options import DataOptions
from functional import Graph, Input, Node, Output
from functional.activations import Sigmoid, Softmax
from functional.data.batch import read_batch
from functional.data.preparation import classes_of
from functional.data.series import Series
from functional.layers import Dense, Merge
from functional.losses import BinaryCrossEntropy, CrossEntropy, SquaredError
from functional.model.step import check_batch
from tests.mutations import outcomes

pytestmark = pytest.mark.filterwarnings("ignore::functional.PreparationWarning")


def dense(outputs, *head):
    return functional.init(Graph.sequential(Input("x", (2,)), {"y": Dense(outputs)}, *head))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def learnt(model, content, **options):
    Path("data").write_bytes(content.encode() if isinstance(content, str) else content)
    model, batch = trained_on(model, "data", **options)
    feed = read_batch(model.graph, batch)
    return {name: x.value.tolist() for name, x in (feed.inputs | feed.labels).items()}, classes_of(model)


def trained_on(model, data, **options):
    model, examples, _ = for_training(model, data, DataOptions(**options), None, None, scale_labels=False)
    return model, check_batch(model, examples.take(np.arange(examples.count), None))


def inputs_for(model, data):
    examples = for_predicting(model, data, DataOptions(), ["y"])[1]
    return examples.take(np.arange(examples.count), None).inputs["x"]


@pytest.mark.parametrize(
    ("labels", "ids", "classes"),
    [
        ("2 0 2.0", [2, 0, 2], None),
        ("3 1 2", [2, 0, 1], ("1", "2", "3")),
        ("10 -1 9", [2, 0, 1], ("-1", "9", "10")),
        ("c A b", [2, 0, 1], ("A", "b", "c")),
    ],
)
def test_classes_as_numbers_or_words(labels, ids, classes):
    arrays, found = learnt(dense(3, Softmax(), CrossEntropy()), "".join(f"0.5,7,{y}\n" for y in labels.split()))
    assert (arrays["y"], found.get("y")) == (ids, classes)


def test_one_output_stands_for_two_classes_and_a_squared_error_takes_one_hot_ones():
    text = "0.5,7,yes\n0.5,7,no\n"
    assert learnt(dense(1, Sigmoid(), BinaryCrossEntropy()), text)[0]["y"] == [[1], [0]]
    assert learnt(dense(3, Sigmoid(), SquaredError()), "0.5,7,2\n0.5,7,0\n")[0]["y"] == [[0, 0, 1], [1, 0, 0]]


def test_a_table_with_no_labels_trains_an_autoencoder_on_its_scaled_inputs():
    arrays, _ = learnt(dense(2, Sigmoid(), SquaredError()), "1,20\n3,10\n", scale="min-max")
    assert arrays["x"] == arrays["y"] == [[0, 1], [1, 0]]


def test_several_inputs_and_outputs_take_columns_in_turn_and_arrays_by_name():
    nodes = Node("both", Merge(), ("a", "b")), Node("c", Dense(2), ("both",)), Node("r", Dense(2), ("both",))
    outputs = Output("c", Softmax(), CrossEntropy()), Output("r", loss=SquaredError())
    model = functional.init(Graph((Input("a", (2,)), Input("b", (1,))), nodes, outputs))
    expected = {"a": [[1, 2], [6, 7]], "b": [[3], [8]], "c": [1, 0], "r": [[4, 5], [9, 10]]}
    assert learnt(model, "1,2,3,1,4,5\n6,7,8,0,9,10\n")[0] == expected
    assert learnt(model, "4,5,1,1,2,3\n9,10,0,6,7,8\n", label=["2", "0-1"])[0] == expected
    np.savez(stream := io.BytesIO(), **expected)
    assert learnt(model, stream.getvalue())[0] == expected


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": [[1, np.nan]] * 2, "y": [0, 1]}, r"holds nan at \[0, 1\]"),
        ({"x": [[1, 2]], "y": [0, 1]}, "same number of examples"),
        ({"x": np.array([{}]), "y": [0]}, "never opened"),
        ({"p": [[1, 2]], "q": [0]}, "no array named 'x'.*there are p, q"),
        ({"x": [[1, 2]] * 2, "y": [0, 0.5]}, "label 1: 0.5 is not a class"),
        ({"x": [[1, 2]] * 2, "y": [0, 7]}, "label 1: 7 is out of range"),
        ({"x": [[1, 2]] * 2}, "no labels"),
    ],
)
def test_bad_arrays_are_named(arrays, message):
    np.savez(stream := io.BytesIO(), **arrays)
    with pytest.raises(ValueError, match=message):
        learnt(dense(3, Softmax(), CrossEntropy()), stream.getvalue())


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, np.save])
@pytest.mark.filterwarnings("ignore")
def test_mutations_give_a_batch_or_our_error(save, rng):
    save(stream := io.BytesIO(), np.ones((40, 2)))
    model = dense(1)

    def read(data):
        Path("data").write_bytes(data)
        inputs_for(model, "data")

    assert outcomes(read, stream.getvalue(), rng, 300) == {"read", "refused"}


def test_remembered_indices_are_not_applied_to_a_narrower_table():
    Path("train.csv").write_text("1,900,0.5,7\n0,901,1.5,8\n")
    Path("new.csv").write_text("902,0.5,7\n")
    model, _ = trained_on(dense(3, Softmax(), CrossEntropy()), "train.csv", label=["0"], ignore=["1"])
    assert inputs_for(model, "train.csv").tolist() == [[0.5, 7], [1.5, 8]]
    with pytest.raises(ValueError, match="--ignore"):
        inputs_for(model, "new.csv")


def test_a_model_trained_on_the_digits_reads_image_files_in_their_range():
    graph = Graph.sequential(Input("x", (64,)), {"y": Dense(10)}, Softmax(), CrossEntropy())
    model, train = trained_on(functional.init(graph), "digits")
    assert (len(train.inputs["x"]) + len(inputs_for(model, "digits")), train.inputs["x"].max()) == (1797, 1)
    Image.new("L", (16, 16), 51).save("grey.png")
    np.testing.assert_allclose(inputs_for(model, "grey.png"), np.full((1, 64), 0.2), rtol=1e-6)


def test_spelling_options_reach_the_reader_of_series_that_a_model_holds(dl4jax, tmp_path):
    graph = functional.Graph.sequential(functional.Input("x", (None, 2)), {"y": functional.layers.GlobalPool()})
    functional.save(functional.init(graph).attach(Series()), tmp_path / "run")
    (tmp_path / "series").mkdir()
    (tmp_path / "series/0.csv").write_text("1,250;2,500\n")
    assert dl4jax("predict run --data series --separator ; --decimal , --json").json["predictions"] == [[1.25, 2.5]]

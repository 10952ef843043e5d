import csv
import io
from pathlib import Path

import numpy as np
import pytest

import functional
from compat import dl4j
from functional import Graph, Input, layers, losses
from functional.activations import ReLU, Sigmoid, Softmax


def columns(outcome, *names):
    assert not outcome.status, outcome.err
    return [tuple(row[name] for name in names) for row in csv.DictReader(io.StringIO(outcome.out))]


def write_series(**lengths):
    Path("series").mkdir()
    for name, length in lengths.items():
        Path("series", f"{name}.csv").write_text("a,b\n" + "0,0\n" * length)


def passing_on(weights, activation, loss):
    model = functional.init(Graph.sequential(Input("x", (2,)), {"y": layers.Dense(2)}, activation, loss))
    return model.replace(params={"y": {"w": np.float32(weights), "b": np.zeros(2, "f4")}}).with_classes(["p", "q"])


@pytest.mark.parametrize(
    ("layer", "counts"), [(layers.Conv(2, (2,), stride=2), (2, 4)), (layers.Upsample((2,)), (8, 16))]
)
def test_each_series_has_just_the_steps_of_its_own_output(dl4jax, layer, counts):
    steps = {"resized": layer, "y": layers.Dense(2)}
    functional.save(
        functional.init(Graph.sequential(Input("x", (None, 2)), steps, Softmax(), losses.CrossEntropy())), "m"
    )
    write_series(a=4, b=8)
    wanted = [
        (name, str(step)) for name, count in zip(("a.csv", "b.csv"), counts, strict=True) for step in range(count)
    ]
    assert columns(dl4jax("predict m --data series"), "file", "step") == wanted
    found = dl4jax("predict m --data series --json").json
    assert (tuple(found["lengths"]), np.shape(found["classes"])) == (counts, (2, counts[1]))
    assert tuple(map(len, functional.load("m").classify(Path("series")))) == counts


def test_the_steps_of_a_float64_network_with_time_last(dl4jax):
    strided = dl4j.Convolution1DLayer.Builder().kernelSize(2).stride(2).nIn(2).nOut(3).build()
    builder = dl4j.NeuralNetConfiguration.Builder().dataType("DOUBLE").list().layer(strided)
    Path("net.json").write_text(builder.layer(dl4j.RnnOutputLayer.Builder().nIn(3).nOut(2).build()).build().toJson())
    write_series(a=3, b=6)
    assert columns(dl4jax("predict net.json --data series"), "file") == [("a.csv",)] + [("b.csv",)] * 3


def test_a_step_whose_prediction_is_zero_is_no_filler(dl4jax):
    steps = {"conv": layers.Conv(1, (2,), stride=2)}
    functional.save(functional.init(Graph.sequential(Input("x", (None, 2)), steps, ReLU())), "m")
    write_series(a=2, b=4)
    assert columns(dl4jax("predict m --data series"), "file", "step") == [
        ("a.csv", "0"),
        ("b.csv", "0"),
        ("b.csv", "1"),
    ]


def test_an_ensemble_gives_rows_for_each_member(dl4jax):
    members = [passing_on(sign * np.eye(2), Softmax(), losses.CrossEntropy()) for sign in (1, -1)]
    functional.save(functional.stack(members), "m")
    Path("new.csv").write_text("a,b\n2,1\n1,2\n3,1\n")
    found = dl4jax("predict m --data new.csv")
    assert found.out.startswith("member,class,p(p),p(q)")
    assert columns(found, "member", "class") == list(zip("000111", "pqpqpq", strict=True))
    assert dl4jax("predict m --data new.csv --json").json["classes"] == [list("pqp"), list("qpq")]


def test_independent_classes_are_all_listed(dl4jax):
    functional.save(passing_on(np.eye(2), Sigmoid(), losses.BinaryCrossEntropy()), "m")
    Path("new.csv").write_text("a,b\n2,1\n-1,2\n-3,-1\n")
    assert columns(dl4jax("predict m --data new.csv"), "labels") == [("p, q",), ("q",), ("",)]
    assert dl4jax("predict m --data new.csv --json").json["labels"] == [["p", "q"], ["q"], []]

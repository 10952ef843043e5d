"""What a GPU or a TPU would run, as far as that can be checked without one."""

import tarfile

import jax
import numpy as np
import pytest

import functional
import zoo
from functional import Graph, Input
from functional.core.devices import targeting
from functional.layers import GRU, LSTM, Dense
from functional.losses import SquaredError
from tests.release import outcomes
from tests.release.surface import FIXTURES

IDS = np.ones((4, 6), "int32")
IN_CI = {"dl4j_batchNorm", "dl4j_encoderDecoder", "dl4j_truncated", "paddle_sequences", "tensorflow_clipped"}
with tarfile.open(FIXTURES / "models.tar.xz") as archive:
    CONVERTED = [name for name in archive.getnames() if "/" not in name and not name.startswith(("functional", "zoo"))]


def assert_lowers(model, batch):
    """`jax.export` refuses a call that only some installations have, such as a native kernel."""
    with model.numerics.scope(), targeting("gpu"):
        step = jax.jit(lambda model: functional.train_step(model, batch))
        exported = jax.export.export(step, platforms=("cuda", "tpu"))(model)
    assert len(exported.out_avals) == len(jax.tree.leaves(model)) + 1
    assert "dl4jax-" not in exported.mlir_module()


def marked(names, mark, where):
    return [pytest.param(name, marks=mark if where(name) else ()) for name in names]


@pytest.mark.promise
@pytest.mark.parametrize("name", marked(zoo.architectures(), pytest.mark.slow, lambda name: name != "bilstm"))
def test_the_zoo_lowers(name):
    model = jax.eval_shape(lambda: zoo.init(5, architecture=name))
    inputs = tuple(IDS if port.ids else np.ones((4, *port.shape), "float32") for port in model.graph.inputs)
    labels = np.ones(jax.eval_shape(lambda model: model.predict(inputs), model).shape[:-1], "int32")
    assert_lowers(model, functional.Batch(inputs, labels))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize("name", marked(CONVERTED, pytest.mark.promise, IN_CI.__contains__))
def test_converted_models_lower(name, tmp_path):
    with tarfile.open(FIXTURES / "models.tar.xz") as archive:
        archive.extractall(tmp_path, [file for file in archive if file.name.startswith(f"{name}/")], filter="data")
    with np.load(tmp_path / name / "expected.npz") as file:
        model, batch = functional.load(tmp_path / name / "checkpoint"), outcomes.batch_from(dict(file))
        trains = "update/loss" in file
    if trains:
        assert_lowers(model, batch)
    else:
        with model.numerics.scope(), targeting("gpu"):
            predict = jax.jit(lambda model: model.predict(batch.inputs, mask=batch.input_mask))
            assert jax.export.export(predict, platforms=("cuda", "tpu"))(model).platforms == ("cuda", "tpu")


@pytest.mark.parametrize("layer", [LSTM(3, peepholes=True), GRU(3)])
def test_each_loop_over_time_holds_one_product(layer):
    graph = Graph.sequential(Input("x", (5, 2)), {"in": Dense(2), "rnn": layer}, loss=SquaredError())
    model, batch = jax.eval_shape(lambda: functional.init(graph)), (np.ones((4, 5, 2)), np.ones((4, 5, 3)))

    def loops(jaxpr):
        for equation in jaxpr.eqns:
            if equation.primitive.name == "scan" and equation.params["length"] == 5:
                yield str(equation.params["jaxpr"]).count("dot_general")
            elif "jaxpr" in equation.params:
                yield from loops(equation.params["jaxpr"])

    with targeting("gpu"):
        assert list(loops(jax.make_jaxpr(lambda model: functional.train_step(model, batch))(model))) == [1, 1]

"""The released trainer. Expected values follow from Paddle 0.11's source."""

import jax
import numpy as np
import pytest

import compat
import functional
from compat.paddle import batch_of, parameters_of
from compat.paddle import v2 as paddle
from compat.paddle.v2 import activation, attr, data_type, layer, optimizer

ONE = [([1.0],)]


def line(x, **options):
    return layer.fc(x, 1, activation.Linear(), param_attr=attr.Param("w", initial_std=0, **options), bias_attr=False)


def trainer_of(cost, rule):
    parameters = paddle.parameters.create(cost)
    return paddle.trainer.SGD(cost, parameters, rule), parameters


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (
            {"learning_rate_schedule": "exp", "learning_rate_decay_a": 0.5, "learning_rate_decay_b": 1},
            -2 * (0.5 + 0.25),
        ),
        ({"momentum": 0.5}, -(1 + 1.5 + 1.75 + 1.875)),
    ],
)
def test_each_call_of_train_restarts_the_schedule_and_keeps_the_buffers(rule, expected):
    cost = layer.sum_cost(line(layer.data("x", data_type.dense_vector(1))))
    trainer, parameters = trainer_of(cost, optimizer.Momentum(learning_rate=1, **rule))
    for _ in range(2):
        trainer.train(lambda: [ONE, ONE])
    assert parameters["w"].item() == pytest.approx(expected)


def test_each_call_of_train_restarts_adam_s_count_and_the_average():
    cost = layer.sum_cost(line(layer.data("x", data_type.dense_vector(1))))
    rule = optimizer.Adam(0.5, 0.75, learning_rate=1, model_average=optimizer.ModelAverage(0.5))
    trainer, parameters = trainer_of(cost, rule)
    for _ in range(2):
        trainer.train(lambda: [ONE])
    expected = -1 - (0.25**0.5 / 0.5) * 0.75 / 0.4375**0.5
    assert parameters["w"].item() == pytest.approx(expected)
    assert parameters_of(compat.paddle.averaged(trainer.model))["w"].item() == pytest.approx(expected)


def test_a_rank_cost_has_no_coefficient():
    a, b, y = (layer.data(name, data_type.dense_vector(1)) for name in "aby")
    with pytest.warns(compat.ConversionWarning, match="coeff has no effect"):
        trainer, parameters = trainer_of(
            layer.rank_cost(line(a), line(b), y, coeff=0.1), optimizer.Momentum(learning_rate=1)
        )
    trainer.train(lambda: [[([1.0], [0.0], [1.0])]])
    assert parameters["w"].item() == pytest.approx(0.5)


def test_a_mean_that_excludes_nothing_divides_by_the_whole_window():
    x = layer.data("x", data_type.dense_vector(16), height=4, width=4)
    y = layer.img_pool(x, 3, stride=2, pool_type=paddle.pooling.Avg(), exclude_mode=False)
    np.testing.assert_allclose(paddle.infer(y, paddle.parameters.create(y), [(np.ones(16),)]) * 9, [[9, 6, 6, 4]], 1e-6)


def test_events_give_the_outputs_of_the_forward_pass_before_the_update():
    x = layer.data("x", data_type.dense_vector_sequence(1))
    y, seen = line(x), []
    trainer, _ = trainer_of(layer.sum_cost(y), optimizer.Momentum(learning_rate=1))

    def watch(event):
        if hasattr(event, "gm"):
            seen.append(event.gm.getLayerOutputs(y.name)[y.name]["value"].tolist())
            with pytest.raises(ValueError, match="no output of 'absent'"):
                event.gm.getLayerOutputs(["absent"])

    trainer.train(lambda: [[([[1], [2]],), ([[3]],)]] * 2, event_handler=watch)
    assert seen == [[[0], [0], [0]]] * 2 + [[[-6], [-12], [-18]]] * 3


@pytest.mark.parametrize("l2_rate", [0, 0.5])
def test_a_wide_sparse_input_is_never_made_dense(l2_rate):
    width = 1_000_000
    x, y = layer.data("x", data_type.sparse_float_vector(width)), layer.data("y", data_type.dense_vector(1))
    cost = layer.square_error_cost(line(x, l2_rate=l2_rate), y)
    trainer, parameters = trainer_of(cost, optimizer.Momentum(learning_rate=0.1))
    samples = [([(7, 1.0), (width - 1, 2.0), (7, 0.5)], [1.0]), ([(7, -1.0)], [2.0]), ([], [3.0])]
    rows, w = np.array([[1.5, 2], [-1, 0], [0, 0]]), np.zeros(2)
    for _ in range(2):
        w = w - 0.1 * (2 * rows.T @ (rows @ w - [1, 2, 3]) + l2_rate * w)
    model = trainer.model
    batch = batch_of(model, samples)
    assert batch.inputs["x"].shape == (3, 8, 2)

    trainer.train(lambda: [samples] * 2)
    for _ in range(2):
        model, _ = functional.train_step(model, batch)
    for trained in (parameters["w"], parameters_of(model)["w"].ravel()):
        np.testing.assert_allclose(trained[[7, -1]], w, 1e-5)
        assert np.count_nonzero(trained) == 2

    dense = np.zeros((1, width), "float32")
    dense[0, [7, -1]] = 1, 3
    np.testing.assert_allclose(model.predict(dense), [[w @ [1, 3]]], 1e-5)
    steps = jax.make_jaxpr(lambda model: model.procedure(model, functional.data.batch.read_batch(model.graph, batch)))
    whole = [step.primitive.name for step in steps(model).eqns if step.outvars[0].aval.size >= width]
    assert bool(l2_rate) or whole == ["scatter"]


def test_a_script_loads_without_its_data_set(write, monkeypatch, tmp_path):
    monkeypatch.setenv("PADDLE_DATA_HOME", str(tmp_path))
    script = """
        import paddle.v2 as paddle
        cost = paddle.layer.sum_cost(paddle.layer.fc(paddle.layer.data("x", paddle.data_type.dense_vector(784)), 1))
        trainer = paddle.trainer.SGD(cost, paddle.parameters.create(cost), paddle.optimizer.Momentum())
        trainer.train(paddle.batch(paddle.reader.shuffle(paddle.dataset.mnist.train(), 8), 8))
    """
    assert compat.load(write("train.py", script)).num_params == 785

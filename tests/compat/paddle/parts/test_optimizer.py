"""Each optimiser, schedule and option, against NumPy."""

import io

import numpy as np
import pytest

from compat import ConversionError, ConversionWarning
from compat.paddle import v2 as paddle
from compat.paddle.parts.optimizer import Rate
from compat.paddle.v2 import activation, attr, data_type, layer, optimizer
from tests.compat.paddle.formulas import close, train

STEPS, SIZE, RATE, L2 = 6, 4, 0.02, 0.3


def line(rng, **options):
    x = layer.data("x", data_type.dense_vector(3))
    y = layer.fc(x, 2, activation.Linear(), param_attr=attr.Param("w", **options), bias_attr=False)
    cost = layer.square_error_cost(y, layer.data("y", data_type.dense_vector(2)))
    parameters = paddle.parameters.create(cost)
    data = [(rng.standard_normal((SIZE, 3)), rng.standard_normal((SIZE, 2))) for _ in range(STEPS)]
    return cost, parameters, parameters.get("w").astype(float), data


def batches(data):
    return [list(zip(x, y, strict=True)) for x, y in data]


def trajectory(method, w, data, *, momentum=0.0, factor=1.0, clip=np.inf, l1=0.0):
    v = s = m = d = u = np.zeros_like(w)
    for t, (x, y) in enumerate(data, 1):
        g = (2 * x.T @ (x @ w - y)).clip(-clip, clip)
        rate = factor * RATE * (1 if method in ("AdaGrad", "Adamax") else (1 + 0.1 * t * SIZE) ** -0.5)
        if method == "Adam":
            m, s = 0.9 * m + 0.1 * g, 0.999 * s + 0.001 * g * g
            w = w - rate * np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (np.sqrt(s) + 1e-8)
        elif method == "Adamax":
            m, u = 0.9 * m + 0.1 * g, np.maximum(0.999 * u, abs(g))
            w = w - rate / (1 - 0.9**t) * m / u
        else:
            if method == "AdaGrad":
                s = s + g * g
            else:
                s = g * g if t == 1 and method != "AdaDelta" else 0.95 * s + 0.05 * g * g
            m = 0.95 * m + 0.05 * g if method == "RMSProp" else m
            r = 1 if method == "Momentum" else 1 / np.sqrt(s - m * m + 1e-6)
            if method == "AdaDelta":
                r = np.sqrt((d + 1e-6) / (s + 1e-6))
                d = 0.95 * d + 0.05 * (r * g) ** 2
            v = momentum * v - rate * r * (g + (0 if l1 else L2) * w)
            w = w + v
            if l1:
                w = np.sign(w) * np.maximum(abs(w) - rate * r * l1, 0) / (1 + rate * r * L2)
        yield w


def made(method, **options):
    schedule = {"learning_rate": RATE, "learning_rate_decay_a": 0.1, "learning_rate_decay_b": 0.5}
    return getattr(optimizer, method)(regularization=optimizer.L2Regularization(L2), **schedule, **options)


@pytest.mark.parametrize("method", ["Momentum", "AdaGrad", "DecayedAdaGrad", "RMSProp", "AdaDelta", "Adam", "Adamax"])
def test_each_method_with_a_schedule_l2_momentum_and_clipping(rng, method):
    factor = 100 if method == "AdaDelta" else 2
    cost, parameters, w, data = line(rng, learning_rate=factor, momentum=0.5)
    _, events = train(cost, parameters, made(method, gradient_clipping_threshold=4), batches(data))
    values = [w, *trajectory(method, w, data, momentum=0.5, factor=factor, clip=4)]
    close(parameters.get("w") - w.ravel(), (values[-1] - w).ravel(), 2e-6)
    close(
        [event.cost for event in events],
        [((x @ w - y) ** 2).sum() / SIZE for w, (x, y) in zip(values, data, strict=False)],
    )


def test_l1_shrinks_after_the_step(rng):
    cost, parameters, w, data = line(rng, l1_rate=6)
    train(cost, parameters, made("AdaGrad"), batches(data))
    close(parameters.get("w"), list(trajectory("AdaGrad", w, data, l1=6))[-1].ravel())


def test_model_averaging_changes_only_what_the_trainer_saves(rng):
    cost, parameters, w, data = line(rng)
    method = made("Momentum", momentum=0.9, model_average=optimizer.ModelAverage(0.5, max_average_window=2))
    trainer, _ = train(cost, parameters, method, batches(data[:5]))
    values = list(trajectory("Momentum", w, data[:5], momentum=0.9))
    trainer.save_parameter_to_tar(stream := io.BytesIO())
    saved = paddle.parameters.Parameters.from_tar(io.BytesIO(stream.getvalue()))
    close(saved.get("w"), np.mean(values[2:], 0))  # the windows are updates 3 and 4, and update 5
    close(parameters.get("w"), values[-1].ravel())


def test_sparse_and_static_parameters():
    ids = layer.data("ids", data_type.integer_value(3))
    tables = {"sparse": {"sparse_update": True, "l2_rate": 1}, "static": {"is_static": True}}
    rows = [
        layer.embedding(ids, 1, param_attr=attr.Param(name, initial_mean=1, initial_std=0, **own))
        for name, own in tables.items()
    ]
    cost = layer.sum_cost(layer.addto(rows))
    parameters = paddle.parameters.create(cost)
    with pytest.raises(ConversionError, match="adam refuses"):
        paddle.trainer.SGD(cost, parameters, optimizer.Adam())
    with pytest.warns(ConversionWarning, match="decays at every update"):
        train(cost, parameters, optimizer.Momentum(learning_rate=0.25), [[(0,), (0,)]])
    close(parameters.get("sparse"), np.array([0.5, 1, 1]) / 1.25)
    close(parameters.get("static"), [1, 1, 1])


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (Rate(2, "constant"), [2, 2, 2]),
        (Rate(2, "caffe_poly", 40, 2), [2 * 0.75**2, 2 * 0.5**2, 0]),
        (Rate(2, "exp", 0.5, 20), [2 * 0.5**0.5, 1, 2 * 0.5**2.5]),
        (Rate(2, "discexp", 0.5, 20), [2, 1, 0.5]),
        (Rate(2, "linear", 0.05, 0.3), [1.5, 1, 0.3]),
        (Rate(2, "manual", segments=((10, 1.0), (30, 0.1))), [2, 0.2, 0.2]),
        (Rate(2, "pass_manual", segments=((1, 1.0), (5, 0.5))), [2, 2, 1]),
    ],
)
def test_schedules(rate, expected):
    close(np.broadcast_to(rate.at(np.array([10, 20, 50]), np.arange(3)), 3), expected)

"""Layers without recurrence, against NumPy."""

import numpy as np
import pytest

from compat import ConversionError, ConversionWarning
from compat.paddle import v2 as paddle
from compat.paddle.v2 import activation, attr, data_type, layer, networks, pooling
from tests.compat.paddle.formulas import (
    close,
    differences,
    infer_each,
    randomised,
    sigmoid,
    softmax,
    summed_gradients,
    train,
)

LINEAR = activation.Linear()


def check(cases, parameters, samples):
    outputs = infer_each([output for output, _ in cases], parameters, samples)
    for actual, (output, expected) in zip(outputs, cases, strict=True):
        np.testing.assert_allclose(actual, expected, 2e-5, 2e-5, err_msg=output.name)


def test_activations(rng):
    x, values = layer.data("x", data_type.dense_vector(4)), np.array([[0.5, 2, 30, 100], [0.1, 1, 3, 9]])
    formulas = {
        "Tanh": np.tanh(values), "BRelu": values.clip(0, 24), "SoftRelu": np.log1p(np.exp(values.clip(-40, 40))),
        "STanh": 1.7159 * np.tanh(2 * values / 3), "SoftSign": values / (1 + values), "Square": values**2,
        "Log": np.log(values), "Sqrt": values**0.5, "Reciprocal": 1 / values, "Abs": values,
    }  # fmt: skip
    layers = [layer.addto(x, getattr(activation, name)()) for name in (*formulas, "Sigmoid", "Softmax")]
    *others, squashed, shares = infer_each(layers, paddle.parameters.create(layers), [(row,) for row in values])
    close(dict(zip(formulas, others, strict=True)), formulas)
    close(1 - squashed[0, 3], 1 - sigmoid(13.0), 2e-7)
    close(np.log(shares[0, :3]), [-64] * 3)


def test_rows(rng):
    a, b = (layer.data(name, data_type.dense_vector(3)) for name in "ab")
    k, ids = layer.data("k", data_type.dense_vector(1)), layer.data("ids", data_type.integer_value(5))
    bag, pairs = layer.data("bag", data_type.sparse_binary_vector(4)), layer.data("pairs", data_type.sparse_vector(4))
    with layer.mixed(3, name="m", act=activation.Sigmoid(), bias_attr=True) as mixed:
        mixed += layer.dotmul_operator(a, b, scale=2)
        mixed += layer.trans_full_matrix_projection(a, param_attr=attr.Param("_fc.w0"))
        mixed += layer.table_projection(ids)
        mixed += layer.dotmul_projection(b)
        mixed += layer.scaling_projection(a)
    fc, sparse = layer.fc([a, b], 3, name="fc"), layer.fc([bag, pairs], 2, LINEAR, "s", bias_attr=False)
    joined = layer.concat([layer.identity_projection(a, 1, 2), layer.full_matrix_projection(b, 2)], name="j")
    parameters, p = randomised([mixed, fc, sparse, joined], rng)
    x, y, z = rng.standard_normal((2, 3)), rng.standard_normal((2, 3)), rng.standard_normal((2, 1))
    samples = list(zip(x, y, z, [4, 0], [[1, 1, 3], []], [[(0, 0.5)], [(2, 2.0), (3, -1)]], strict=True))
    terms = 2 * x * y + x @ p["_fc.w0"].T + p["_m.w2"][[4, 0]] + y * p["_m.w3"] + x * p["_m.w4"]
    with pytest.warns(ConversionWarning, match="adds 2"):
        quirk = a - 2
    cases = [
        (mixed, sigmoid(terms + p["_m.wbias"])),
        (fc, np.tanh(x @ p["_fc.w0"] + y @ p["_fc.w1"] + p["_fc.wbias"])),
        (sparse, [[0, 2, 0, 1], [0] * 4] @ p["_s.w0"] + [[0.5, 0, 0, 0], [0, 0, 2, -1]] @ p["_s.w1"]),
        (joined, np.hstack([x[:, 1:], y @ p["_j.w1"]])),
        (layer.concat([a, k]), np.hstack([x, z])),
        (layer.dropout(a, 0.25), 0.75 * x),
        (layer.cos_sim(a, b, 5), 5 * (x * y).sum(1)[:, None] / np.sqrt((x * x).sum(1) * (y * y).sum(1))[:, None]),
        (2 - k * a + b * 3 - k + paddle.op.exp(a), 2 - z * x + 3 * y - z + np.exp(x)),
        (quirk, x + 2),
    ]
    check(cases, parameters, samples)
    assert paddle.infer(layer.max_id(a), parameters, samples, field="id").tolist() == x.argmax(1).tolist()


def test_sequences(rng):
    s, t = (layer.data(name, data_type.dense_vector_sequence(2)) for name in "st")
    row = layer.data("row", data_type.dense_vector(2))
    learned = layer.mixed(input=layer.context_projection(s, 4), name="c")
    conv = networks.sequence_conv_pool(s, 3, 2, "k")
    weights = layer.fc(s, 1, activation.SequenceSoftmax(), "w", bias_attr=False)
    parameters, p = randomised([learned, conv, weights], rng)
    xs, ts = ([rng.standard_normal((n, 2)) for n in lengths] for lengths in ([3, 1, 5], [2, 4, 1]))
    rows = rng.standard_normal((3, 2))

    def windows(x, before, after):
        padded = np.vstack([before, x, after])
        return np.array([padded[i : i + len(before) + len(after) + 1].ravel() for i in range(len(x))])

    def convolved(x):
        return np.tanh(windows(x, np.zeros((1, 2)), np.zeros((1, 2))) @ p["_k_conv_fc.w0"] + p["_k_conv_fc.wbias"])

    cases = [
        (layer.pooling(s), [x.max(0) for x in xs]),
        (layer.pooling(s, pooling.Avg()), [x.mean(0) for x in xs]),
        (layer.pooling(s, pooling.Sum()), [x.sum(0) for x in xs]),
        (layer.pooling(s, pooling.SquareRootN()), [x.sum(0) / len(x) ** 0.5 for x in xs]),
        (layer.first_seq(s), [x[0] for x in xs]),
        (layer.last_seq(s), [x[-1] for x in xs]),
        (layer.expand(row, s), np.repeat(rows, [3, 1, 5], 0)),
        (layer.seq_concat(s, t), np.vstack([part for pair in zip(xs, ts, strict=True) for part in pair])),
        (learned, np.vstack([windows(x, p["_c.w0"][:2], p["_c.w0"][2:]) for x in xs])),
        (conv, [convolved(x).max(0) for x in xs]),
        (weights, np.concatenate([softmax((x @ p["_w.w0"]).T).T for x in xs])),
    ]
    check(cases, parameters, list(zip(xs, ts, rows, strict=True)))


def pooled(x, size, stride, padding, reduce):
    counts = [-(-(n + 2 * padding - size) // stride) + 1 for n in x.shape[2:]]
    starts = [[i * stride - padding for i in range(count)] for count in counts]
    cells = [reduce(x[..., max(i, 0) : i + size, max(j, 0) : j + size], (2, 3)) for i in starts[0] for j in starts[1]]
    return np.stack(cells, -1).reshape(len(x), -1)


def test_images(rng):
    image = layer.data("image", data_type.dense_vector(4 * 5 * 6), height=5, width=6)
    conv = layer.img_conv(image, (3, 2), 6, "c", groups=2, stride=(2, 1), padding=(1, 0))
    cellwise = layer.img_conv(image, 1, 1, "u", act=LINEAR, shared_biases=False)
    head = layer.fc(layer.concat([conv, layer.addto([conv, conv])]), 2, LINEAR, "fc", bias_attr=False)
    parameters, p = randomised([head, cellwise], rng)
    x = rng.standard_normal((2, 4, 5, 6))
    padded, filters = np.pad(x, ((0, 0), (0, 0), (0, 0), (1, 1))), p["_c.w0"].reshape(6, 2, 2, 3)
    y = np.zeros((2, 6, 4, 3))
    for n, f, i, j in np.ndindex(y.shape):
        window = padded[n, f // 3 * 2 : f // 3 * 2 + 2, i : i + 2, 2 * j : 2 * j + 3]
        y[n, f, i, j] = max((window * filters[f]).sum() + p["_c.wbias"][f, 0], 0)
    y = y.reshape(2, -1)
    squares = np.stack([(x[:, max(c - 1, 0) : c + 3] ** 2).sum(1) for c in range(4)], 1)
    bordered = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
    window = {"pool_type": pooling.Avg(), "stride": 2, "padding": 1}
    cases = [
        (conv, y),
        (head, np.hstack([y, 2 * y]) @ p["_fc.w0"]),
        (cellwise, np.einsum("nchw,c->nhw", x, p["_u.w0"][0]).reshape(2, -1) + p["_u.wbias"].T),
        (layer.img_pool(image, 2), pooled(x, 2, 1, 0, np.max)),
        (layer.img_pool(image, 3, stride=2, padding=1), pooled(x, 3, 2, 1, np.max)),
        (layer.img_pool(image, 3, exclude_mode=True, **window), pooled(x, 3, 2, 1, np.mean)),
        (layer.img_pool(image, 3, exclude_mode=False, **window), pooled(bordered, 3, 2, 0, np.sum) / 9),
        (layer.img_pool(image, 6, stride=6), x.max((2, 3))),
        (layer.img_cmrnorm(image, 4, 0.8), (x * (1 + 0.2 * squares) ** -0.75).reshape(2, -1)),
    ]
    check(cases, parameters, [(row,) for row in x])


def test_the_release_decides_defaults():
    paddle.init(version="0.9")
    x = layer.data("x", data_type.dense_vector(1), height=1, width=1)
    layers = [layer.cos_sim(x, x), layer.img_pool(x, 3, pool_type=pooling.Avg(), padding=1)]
    with pytest.warns(ConversionWarning, match="padding is counted"):
        close(infer_each(layers, paddle.parameters.create(layers), [([18],)]), [[[5]], [[2]]])


def test_batch_norm_trains_and_then_uses_running_statistics(rng):
    image = layer.data("image", data_type.dense_vector(8))
    normed = layer.batch_norm(image, activation.Tanh(), "bn", num_channels=2)
    cost = layer.square_error_cost(normed, layer.data("y", data_type.dense_vector(8)))
    parameters = paddle.parameters.create(cost)
    assert [parameters.get(f"_bn.w{i}").tolist() for i in range(3)] == [[[1, 1]], [[0, 0]], [[0, 0]]]
    p = {"_bn.w0": np.array([[0.5, 2.0]]), "_bn.wbias": np.array([[0.1, -0.3]])}
    for name, value in p.items():
        parameters.set(name, value)
    x, y = 2 + 3 * rng.standard_normal((5, 2, 4)), rng.standard_normal((5, 8))

    def forward(mean, var):
        return np.tanh(p["_bn.w0"].T * (x - mean[:, None]) / np.sqrt(var[:, None] + 1e-5) + p["_bn.wbias"].T).reshape(
            5, 8
        )

    mean, var = x.mean((0, 2)), x.var((0, 2))
    event, gradients = summed_gradients(cost, parameters, list(zip(x, y, strict=True)))
    expected = differences(lambda: ((forward(mean, var) - y) ** 2).sum(), p)
    close(event.cost, ((forward(mean, var) - y) ** 2).sum() / 5)
    close(gradients, expected | {"_bn.w1": -0.1 * mean[None], "_bn.w2": -0.1 * var[None]})
    p = {name: value - expected[name] for name, value in p.items()}
    close(paddle.infer(normed, parameters, [(row,) for row in x]), forward(0.1 * mean, 0.1 * var), 1e-4)


def test_costs_and_their_options(rng):
    x, y = (layer.data(name, data_type.dense_vector(3)) for name in "xy")
    weight, label = layer.data("weight", data_type.dense_vector(1)), layer.data("label", data_type.integer_value(2))
    tags = layer.data("tags", data_type.sparse_binary_vector(3))
    h, score = layer.fc(x, 3, LINEAR, "h", bias_attr=False), layer.fc(x, 1, LINEAR, "s", bias_attr=False)
    costs = [
        layer.classification_cost(layer.addto(h, activation.Softmax()), label, weight),
        layer.square_error_cost(h, y, coeff=0.5),
        layer.huber_regression_cost(h, y, delta=0.7),
        layer.multi_binary_label_cross_entropy_cost(layer.addto(h, activation.Sigmoid()), tags),
        layer.rank_cost(score, weight, label),
        layer.huber_classification_cost(score, label),
    ]
    unreported = layer.sum_cost(h)
    parameters, p = randomised(costs, rng)
    xs, ys, ws, labels = rng.standard_normal((4, 3)), rng.standard_normal((4, 3)), rng.random(4), np.array([0, 1, 1, 0])
    hot = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0], [1, 1, 1]])

    def parts():
        h, s = xs @ p["_h.w0"], xs @ p["_s.w0"][:, 0]
        d, margin = abs(h - ys), (2 * labels - 1) * s
        return np.array([
            -(ws * np.log(softmax(h)[range(4), labels])).sum(),
            (d**2).sum(),
            np.where(d < 0.7, d**2 / 2, 0.7 * (d - 0.35)).sum(),
            -np.log(np.where(hot, sigmoid(h), 1 - sigmoid(h))).sum(),
            (np.log1p(np.exp(s - ws)) - labels * (s - ws)).sum(),
            np.where(margin < -1, -4 * margin, np.where(margin < 1, (1 - margin) ** 2, 0)).sum(),
            h.sum(),
        ])  # fmt: skip

    samples = list(zip(xs, ys, ws, labels, [row.nonzero()[0] for row in hot], strict=True))
    close([rows.sum() for rows in infer_each(costs, parameters, samples)], parts()[:6])
    event, gradients = summed_gradients(costs, parameters, samples, extra_layers=unreported)
    close(event.cost, parts()[:6].sum() / 4)
    close(gradients, differences(lambda: parts() @ [1, 0.5, 1, 1, 1, 1, 1], p))
    wrong = (xs @ p["_h.w0"]).argmax(1) != labels
    close(event.metrics, {"classification_error_evaluator": ws @ wrong / ws.sum()})


def test_error_clipping_bounds_each_element_of_the_summed_gradient():
    x = layer.data("x", data_type.dense_vector(1))
    h = layer.fc(x, 1, LINEAR, "h", attr.Param(initial_mean=1, initial_std=0), False, attr.Extra(3))
    cost = layer.square_error_cost(h, layer.data("y", data_type.dense_vector(1)))
    _, gradients = summed_gradients(cost, paddle.parameters.create(cost), [([1], [0]), ([10], [0])])
    close(gradients["_h.w0"], [[1 * 2 + 10 * 3]])


def test_dropout_is_not_inverted():
    x = layer.data("x", data_type.dense_vector(4000))
    cost = layer.sum_cost(layer.mixed(input=layer.scaling_projection(layer.dropout(x, 0.25), attr.Param("k"))))
    parameters = paddle.parameters.create(cost)
    parameters.set("k", [1])
    _, events = train(cost, parameters, paddle.optimizer.Momentum(learning_rate=0), [[(np.ones(4000),)]] * 2)
    assert all(abs(event.cost - 3000) < 100 for event in events)
    assert events[0].cost != events[1].cost


def test_names_shapes_and_initial_values():
    image = layer.data("image", data_type.dense_vector(2 * 8 * 8))
    conv = networks.simple_img_conv_pool(image, 5, 40, 2, num_channel=2)
    drawn = layer.fc(conv, 400, bias_attr=attr.Param(learning_rate=2))
    out = layer.fc(drawn, 50, param_attr=attr.Param(initial_min=1, initial_max=3))
    given = layer.fc(out, 1, param_attr=attr.Param(initializer=lambda name: np.full((50, 1), len(name))), name="g")
    parameters = paddle.parameters.create(given)
    expected = {
        "___conv_pool_0___conv.w0": ((1, 2000), 0, (2 / 50) ** 0.5),
        "___conv_pool_0___conv.wbias": ((40, 1), 0, 0),
        "___fc_layer_0__.w0": ((360, 400), 0, 360**-0.5),
        "___fc_layer_0__.wbias": ((1, 400), 0, 1),
        "___fc_layer_1__.w0": ((400, 50), 2, 3**-0.5),
        "___fc_layer_1__.wbias": ((1, 50), 0, 0),
        "_g.w0": ((50, 1), 5, 0),
        "_g.wbias": ((1, 1), 0, 0),
    }
    assert parameters.keys() == list(expected)
    for name, (shape, mean, std) in expected.items():
        values = parameters.get(name)
        assert values.shape == shape
        assert abs(values.mean() - mean) <= 0.15 * std
        assert abs(values.std() - std) <= 0.15 * std


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x, s: layer.maxout(input=x), "maxout_layer is not supported"),
        (lambda x, s: layer.nce(input=s, label=x), "nce_layer is not supported"),
        (lambda x, s: layer.SubsequenceInput(s), "nested sequence"),
        (lambda x, s: layer.last_seq(s, stride=2), "with a stride"),
        (lambda x, s: layer.fc(x, 2.5), "whole number"),
        (lambda x, s: layer.pooling(x), "needs a sequence, but 'x' is none"),
        (lambda x, s: layer.embedding(x, 2), "needs integers"),
        (lambda x, s: layer.addto([x, layer.fc(x, 3)]), "needs 4 columns"),
        (lambda x, s: layer.img_conv(x, 3, 1, num_channels=1), "larger than its padded input"),
        (lambda x, s: layer.classification_cost(layer.fc(x, 2), x), "needs a softmax"),
        (lambda x, s: layer.fc(layer.fc(x, 2, name="a"), 2, name="a"), "two different layers are named 'a'"),
        (lambda x, s: layer.fc(layer.fc(x, 2, None, "a"), 2, param_attr=attr.Param("_a.w0")), "'_a.w0' is shared"),
        (lambda x, s: layer.recurrent_group(lambda row: layer.memory("lost", 2), s), "remembers 'lost"),
    ],
)
def test_refusals(build, message):
    x, s = layer.data("x", data_type.dense_vector(4)), layer.data("s", data_type.dense_vector_sequence(4))
    with pytest.raises(ConversionError, match=message):
        paddle.inference.Inference(paddle.parameters.create(output := build(x, s)), output)

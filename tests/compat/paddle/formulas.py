"""Paddle's formulas in float64 NumPy, one sample at a time, and the helpers that compare with them."""

import itertools

import numpy as np

from compat.paddle import v2 as paddle


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def scan(step, xs, state, reverse=False):
    ys = []
    for x in xs[::-1] if reverse else xs:
        state = step(x, *state)
        ys.append(state[0])
    return np.array(ys[::-1] if reverse else ys)


def lstm(xs, w, b, reverse=False, act=np.tanh, state_act=np.tanh):
    n = b.size // 7
    b = b.reshape(7, n)

    def step(x, h, c):
        z = (x + h @ w.reshape(n, 4 * n)).reshape(4, n) + b[:4]
        c = sigmoid(z[1] + b[4] * c) * act(z[0]) + sigmoid(z[2] + b[5] * c) * c
        return sigmoid(z[3] + b[6] * c) * state_act(c), c

    return scan(step, xs, (np.zeros(n), np.zeros(n)), reverse)


def gru_step(x, h, w, b):
    n, x, w = h.size, x + b.ravel(), w.ravel()
    gates = sigmoid(x[: 2 * n] + h @ w[: 2 * n * n].reshape(n, 2 * n))
    candidate = np.tanh(x[2 * n :] + (gates[n:] * h) @ w[2 * n * n :].reshape(n, n))
    return (1 - gates[:n]) * h + gates[:n] * candidate


def gru(xs, w, b, reverse=False):
    return scan(lambda x, h: (gru_step(x, h, w, b),), xs, (np.zeros(b.size // 3),), reverse)


def crf_scores(xs, w):
    """The score of every path."""
    return {
        path: w[0, path[0]]
        + w[1, path[-1]]
        + sum(x[y] for x, y in zip(xs, path, strict=True))
        + sum(w[2 + a, b] for a, b in itertools.pairwise(path))
        for path in itertools.product(range(xs.shape[1]), repeat=len(xs))
    }


def randomised(layers, rng, scale=0.6):
    """Parameters with no zeros, and their values in float64."""
    parameters = paddle.parameters.create(layers)
    for name in parameters:
        parameters.set(name, scale * rng.standard_normal(parameters.get_shape(name)))
    return parameters, {name: parameters.get(name).astype(float) for name in parameters}


def infer_each(layers, parameters, samples, field="value"):
    """Every layer's output, from one compilation."""
    return paddle.inference.Inference(parameters, layers).infer(samples, field, flatten_result=False)


def train(cost, parameters, optimizer, batches, passes=1, **options):
    """The trainer, and its ``EndIteration`` events."""
    events, trainer = [], paddle.trainer.SGD(cost, parameters, optimizer, **options)
    trainer.train(lambda: batches, passes, events.append)
    return trainer, [event for event in events if isinstance(event, paddle.event.EndIteration)]


def summed_gradients(cost, parameters, batch, **options):
    """The event of one step of plain descent at rate 1, and the gradient that it shows."""
    before = {name: parameters.get(name).astype(float) for name in parameters}
    _, (event,) = train(cost, parameters, paddle.optimizer.Momentum(learning_rate=1), [batch], **options)
    return event, {name: value - parameters.get(name).reshape(value.shape) for name, value in before.items()}


def differences(function, values):
    """The gradient of ``function()``, which reads the arrays ``values``, by central differences."""
    gradients = {name: np.zeros(value.shape) for name, value in values.items()}
    for name, value in values.items():
        for place in np.ndindex(value.shape):
            for sign in (1, -1):
                value[place] += sign * 1e-6
                gradients[name][place] += sign * function() / 2e-6
                value[place] -= sign * 1e-6
    return gradients


def close(actual, expected, tolerance=2e-5):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for name in expected:
            np.testing.assert_allclose(actual[name], expected[name], tolerance, tolerance, err_msg=name)
    else:
        np.testing.assert_allclose(actual, expected, tolerance, tolerance)

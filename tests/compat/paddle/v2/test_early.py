"""The early trainer, whose update rule is a NumPy function."""

import itertools
import warnings

import numpy as np
import pytest

from compat.paddle import v2 as paddle
from compat.paddle.config.helpers import outputs, parse_network_config
from compat.paddle.layers import FUNCTIONS
from compat.paddle.lowering.storage import Slot
from compat.paddle.parts.graph_draft import Use
from compat.paddle.schema.network import Parameter
from compat.paddle.update_rules.optimizer import InPlaceRule
from tests.compat.paddle.formulas import close

X, Y = np.random.default_rng(1).standard_normal((2, 8, 2))


def network():
    guess = FUNCTIONS["fc_layer"](FUNCTIONS["data_layer"]("x", 2), 2, paddle.activation.Linear(), "f", bias_attr=False)
    outputs(FUNCTIONS["regression_cost"](guess, FUNCTIONS["data_layer"]("y", 2)))


def trained(rule, handler=None):
    """The pool's own array after four batches, and whether the rule was called back."""
    config = parse_network_config(network)
    pool = paddle.parameters.create(config)
    (array := pool.get_parameter("_f.w0"))[:] = 1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        paddle.trainer.SGDTrainer(update_equation=rule).train(
            lambda: ({"x": x, "y": y} for x, y in zip(X, Y, strict=True)),
            config,
            pool,
            event_handler=handler,
            batch_size=2,
            data_types=dict.fromkeys("xy", paddle.data_type.dense_vector(2)),
        )
    return array, any("callback" in str(warning.message) for warning in caught)


def by_hand(rule, states=0, *, reset=True, after=lambda batch, w: None):
    w, g, kept = np.ones((2, 2)), np.zeros((2, 2)), np.zeros((states, 2, 2))
    for batch, (x, y) in enumerate(zip(X.reshape(4, 2, 2), Y.reshape(4, 2, 2), strict=True)):
        g = (0 if reset else g) + 2 * x.T @ (x @ w - y)
        rule(w, g, *kept)
        after(batch, w)
    return w


def adaptive(v, g, squares, velocity=None):
    g[np.abs(g) > 5] = 5
    squares[:] += np.square(g)
    row = velocity[0]
    velocity *= 0.5
    row -= 0.01
    np.subtract(velocity, 0.1 * g / np.sqrt(squares + 1e-3), out=velocity)
    flat = v.reshape(-1)
    flat += velocity.T.T.ravel() / np.maximum(np.linalg.norm(velocity), 1)


@pytest.mark.parametrize("bug_compatible", [False, True])
def test_a_rule_with_views_and_states_is_traced(bug_compatible):
    paddle.init(bug_compatible=bug_compatible)
    values, called_back = trained(adaptive)
    close(values, by_hand(adaptive, 2, reset=not bug_compatible))
    assert not called_back


def counting():
    steps = [0]

    def rule(v, g):
        steps[0] += 1
        v -= 0.1 / steps[0] * g

    return rule


def test_a_rule_with_a_counter_is_called_back_and_sees_no_trial():
    values, called_back = trained(counting())
    close(values, by_hand(counting()))
    assert called_back


def test_the_handler_may_change_the_rules_constants_and_the_values():
    options = {"rate": 0.05}

    def rule(v, g):
        v -= options["rate"] * g

    def meddle(batch, w):
        if batch == 1:
            options["rate"] = 0.01
            w[0] = 0

    values, called_back = trained(rule, lambda event: meddle(event.batch_id, event.parameters.get_parameter("_f.w0")))
    options["rate"] = 0.05
    close(values, by_hand(rule, after=meddle))
    assert not called_back


class Annealed:
    rate = 1.0

    def __call__(self, v, g):
        self.rate /= 2
        v -= self.rate * g


def branching(v, g):
    if np.abs(g).max() > 1:
        v -= g


TICKS, GENERATOR = itertools.count(1), np.random.default_rng(0)


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (lambda v, g: np.add(v, np.random.normal(size=v.shape), out=v), "random"),
        (lambda v, g: np.add(v, GENERATOR.normal(), out=v), "Generator"),
        (lambda v, g: np.add(v, next(TICKS), out=v), "count"),
        (Annealed(), "changes something other"),
        (branching, "branches"),
    ],
)
def test_rules_that_cannot_be_traced(rule, reason):
    slot = Slot("f", "w", Use(Parameter(name="w", size=4, dims=(2, 2)), (2, 2)))
    with pytest.warns(UserWarning, match=f"callback.*{reason}"):
        assert InPlaceRule(rule, (slot,)).traced_if_faithful().fingerprint is None
    assert getattr(rule, "rate", 1.0) == 1.0

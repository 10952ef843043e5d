from dataclasses import replace

import jax
import numpy as np
import optax
import pytest
from flax import nnx

import functional
from functional import Graph, Input
from functional.activations import Sigmoid
from functional.export import as_flax
from functional.layers import BatchNorm, Dense, Dropout
from functional.losses import SquaredError
from functional.optimizers import SGD

X, Y = np.random.default_rng(0).normal(size=(2, 6, 3)).astype("float32")


class Outer(nnx.Module):
    def __init__(self, model):
        self.gain, self.inner = nnx.Param(jax.numpy.ones(3)), as_flax(model)

    def __call__(self, x):
        return self.inner(self.gain * x)


def test_trains_inside_a_flax_model_as_it_does_alone():
    layers = {"0": Dense(4), "a/b": BatchNorm(), "out": Dense(3)}
    graph = Graph.sequential(Input("x", (3,)), layers, Sigmoid(), SquaredError())
    graph = replace(graph, nodes=(replace(graph.nodes[0], frozen=True), *graph.nodes[1:]))
    model = functional.init(graph, optimizer=SGD(0.1))
    outer = Outer(model)

    @nnx.jit
    def step(outer, optimizer):
        loss, gradients = nnx.value_and_grad(lambda outer: ((outer(X) - Y) ** 2).mean())(outer)
        optimizer.update(outer, gradients)
        return loss

    loss = step(outer, nnx.Optimizer(outer, optax.sgd(0.1), wrt=nnx.Param))
    expected, expected_loss = functional.train_step(model, (X, Y))
    found = outer.inner.write_back(model)
    assert loss == pytest.approx(float(expected_loss), rel=1e-6)
    for part in ("params", "statistics"):
        jax.tree.map(
            lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), getattr(found, part), getattr(expected, part)
        )
    assert (outer.gain[...] != 1).all()
    outer.eval()
    np.testing.assert_allclose(outer.inner(X), expected.predict(X), atol=1e-6)
    np.testing.assert_allclose(jax.nn.sigmoid(outer.inner(X, activate=False)), expected.predict(X), atol=1e-6)


def test_dropout_follows_the_mode_and_draws_anew_under_jit():
    module = as_flax(functional.init(Graph.sequential(Input("x", (3,)), {"drop": Dropout(0.5)})), rngs=nnx.Rngs(1))
    call = nnx.jit(lambda module: module(X))
    assert (call(module) != call(module)).any()
    np.testing.assert_array_equal(nnx.view(module, deterministic=True)(X), X)

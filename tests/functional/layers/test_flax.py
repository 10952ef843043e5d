import jax
import numpy as np
import pytest
from flax import linen, nnx

import functional
from functional import Batch, Graph, Input
from functional.layers.flax import FlaxLayer
from functional.losses import SquaredError
from functional.optimizers import SGD

X, Y = np.random.default_rng(0).normal(size=(2, 6, 3)).astype("float32")


class Block(nnx.Module):
    def __init__(self, features, rngs):
        self.linear, self.norm = nnx.Linear(features, 3, rngs=rngs), nnx.BatchNorm(3, momentum=0.5, rngs=rngs)

    def __call__(self, x):
        return self.norm(self.linear(x))


class LinenBlock(linen.Module):
    @linen.compact
    def __call__(self, x, train):
        return linen.BatchNorm(not train, momentum=0.5, name="norm")(linen.Dense(3, name="linear")(x))


def model_of(module, shape=(3,), seed=0, **options):
    graph = Graph.sequential(Input("x", shape), {"flax": FlaxLayer(module, **options)}, loss=SquaredError())
    return functional.init(graph, seed, optimizer=SGD(0.1))


@pytest.mark.parametrize(
    "make", [lambda: Block(3, nnx.Rngs(1)), lambda: Block, LinenBlock], ids=["nnx", "class", "linen"]
)
def test_trains_as_flax_would(make):
    model, twin = model_of(make()), Block(3, nnx.Rngs(0))
    twin.linear.kernel[...] = model.params["flax"]["linear/kernel"]
    loss, gradients = nnx.value_and_grad(lambda twin: ((twin(X) - Y) ** 2).mean())(twin)
    nnx.update(twin, jax.tree.map(lambda value, slope: value - 0.1 * slope, nnx.state(twin, nnx.Param), gradients))
    twin.eval()
    model, found = functional.train_step(model, (X, Y))
    assert found == pytest.approx(float(loss), rel=1e-5)
    (mean,) = (value for name, value in model.statistics["flax"].items() if name.endswith("norm/mean"))
    np.testing.assert_allclose(mean, twin.norm.mean[...], atol=1e-6)
    np.testing.assert_allclose(model.predict(X), twin(X), atol=1e-5)


def test_a_given_module_keeps_its_values_and_a_class_follows_the_seed():
    block = Block(3, nnx.Rngs(1))
    model = model_of(block)
    np.testing.assert_array_equal(model.params["flax"]["linear/kernel"], block.linear.kernel[...])
    functional.train_step(model, (X, Y))
    assert not block.norm.mean[...].any()
    first, second = (model_of(Block, seed=seed).params["flax"]["linear/kernel"] for seed in (0, 1))
    assert (first != second).all()


@pytest.mark.parametrize(
    "make", [lambda: nnx.Dropout(0.5, rngs=nnx.Rngs(0)), lambda: linen.Dropout(0.5)], ids=["nnx", "linen"]
)
def test_dropout_draws_anew_at_each_update_and_only_in_training(make):
    model = model_of(make())
    losses = [float(functional.loss(model.replace(step=model.step + step), (X, Y))) for step in (0, 1, 0)]
    assert losses[0] == losses[2] != losses[1]
    np.testing.assert_array_equal(model.predict(X), X)


def test_masks():
    class Total(nnx.Module):
        def __call__(self, x, keep=None):
            return (x if keep is None else x * keep[..., None]).sum(1)

    class Shorten(nnx.Module):
        def __call__(self, x):
            return x[:, 1:]

    batch = Batch(X.reshape(2, 3, 3), input_mask=np.array([[1, 1, 0], [1, 0, 0]]))
    total = model_of(Total(), (None, 3), mask_argument="keep").predict(batch.inputs, mask=batch.input_mask)
    np.testing.assert_allclose(total, [X[0] + X[1], X[3]], 1e-6)
    with pytest.raises(ValueError, match="changes the length of a masked sequence"):
        model_of(Shorten(), (None, 3)).predict(batch.inputs, mask=batch.input_mask)


def tied():
    linear = nnx.Linear(3, 3, rngs=nnx.Rngs(0))
    return nnx.Sequential(linear, nnx.gelu, nnx.Dropout(0.5, rngs=nnx.Rngs(1)), linear)


@pytest.mark.parametrize(
    "make",
    [
        tied,
        lambda: lambda features, rngs: Block(features, rngs),
        pytest.param(lambda: Block, marks=pytest.mark.slow),
        lambda: linen.Sequential((linen.Dense(3, use_bias=False), linen.relu)),
    ],
    ids=["nnx", "function", "class", "linen"],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_loads_without_like(make, tmp_path):
    model = model_of(make())
    model = model.replace(params=jax.tree.map(lambda x: x + 1, model.params))
    functional.save(model, tmp_path)
    functional.save(functional.load(tmp_path), tmp_path)
    loaded = functional.load(tmp_path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert functional.loss(loaded, (X, Y)) == functional.loss(model, (X, Y))
    assert functional.load(tmp_path, like=loaded).graph == loaded.graph


def test_a_module_that_holds_a_lambda_still_needs_like(tmp_path):
    model = model_of(nnx.Sequential(lambda x: 2 * x))
    with pytest.warns(UserWarning, match="load will need like=model"):
        functional.save(model, tmp_path)
    with pytest.raises(functional.CheckpointError, match="pass like="):
        functional.load(tmp_path)

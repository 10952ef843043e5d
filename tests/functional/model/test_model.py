"""The promises of Model, `train_step` and `loss`."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import functional
from functional import Batch, Graph, Input, Node, Output, Share, chain, optimizers
from functional.activations import Softmax, Tanh
from functional.layers import BatchNorm, Dense, Dropout, Embedding, GlobalPool, Merge
from functional.losses import CrossEntropy, SquaredError
from functional.regularizers import MaxNorm, Penalty
from functional.schedules import Clock, Cosine, Exponential

X = np.random.default_rng(0).normal(size=(12, 4)).astype("float32")
Y = np.arange(12) % 3


def perceptron(**hidden):
    nodes = Node("hidden", Dense(5, Tanh()), ("x",), **hidden), Node("out", Dense(3), ("hidden",))
    return Graph((Input("x", (4,)),), nodes, (Output("out", Softmax(), CrossEntropy()),))


def cross_entropy(params, x=X, y=Y):
    z = jnp.tanh(x @ params["hidden"]["w"] + params["hidden"]["b"]) @ params["out"]["w"] + params["out"]["b"]
    return optax.softmax_cross_entropy_with_integer_labels(z, y).mean()


def assert_trees_close(actual, expected, atol=1e-6):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=atol), actual, expected)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (optimizers.SGD(0.1, 0.9, nesterov=True), optax.sgd(0.1, 0.9, nesterov=True)),
        (optimizers.Adam(0.01, weight_decay=0.1), optax.adamw(0.01, weight_decay=0.1)),
        (optimizers.RMSProp(Exponential(0.01, 0.5)), optax.rmsprop(optax.exponential_decay(0.01, 1, 0.5))),
        (
            optimizers.Clipped(optimizers.AdaDelta(), 0.1),
            optax.chain(optax.clip_by_global_norm(0.1), optax.adadelta(1, 0.95)),
        ),
        (optax.lion(0.01),) * 2,
    ],
    ids=["sgd", "adamw", "rmsprop", "clipped", "given"],
)
def test_steps_equal_a_hand_written_optax_loop(ours, theirs):
    model = functional.init(perceptron(), optimizer=ours)
    params, state = model.params, theirs.init(model.params)

    @jax.jit
    def step(params, state):
        loss, grads = jax.value_and_grad(cross_entropy)(params)
        updates, state = theirs.update(grads, state, params)
        return optax.apply_updates(params, updates), state, loss

    for _ in range(3):
        model, loss = functional.train_step(model, Batch(X, Y))
        params, state, expected = step(params, state)
        assert loss == pytest.approx(float(expected), abs=1e-6)
    assert_trees_close(model.params, params)
    assert (model.step, model.examples) == (3, 36)


def test_train_step_leaves_its_argument_usable():
    model = functional.init(perceptron())
    before = jax.tree.map(np.array, model)
    first, second = (functional.train_step(model, Batch(X, Y))[0] for _ in range(2))
    assert_trees_close(model, before, atol=0)
    assert_trees_close(first, second, atol=0)
    assert not np.array_equal(first.params["out"]["w"], model.params["out"]["w"])


def test_vmap_over_seeds_trains_an_ensemble():
    def train(seed):
        model = functional.init(perceptron(), seed, optimizer=optimizers.Adam(0.05))
        return jax.lax.scan(lambda model, _: functional.train_step(model, Batch(X, Y)), model, length=60)[1]

    curves = jax.vmap(train)(jnp.arange(3))
    assert (curves[:, -1] < curves[:, 0] / 2).all()
    assert len(set(curves[:, 0].tolist())) == 3
    np.testing.assert_allclose(curves[2], train(2), atol=1e-5)


def test_loss_is_differentiable_and_includes_penalties():
    model = functional.init(perceptron(penalties=(Penalty(l1=0.1, l2=0.3),)))

    def expected(params):
        w = params["hidden"]["w"]
        return cross_entropy(params) + 0.1 * jnp.abs(w).sum() + 0.15 * (w * w).sum()

    ours = jax.value_and_grad(lambda params: functional.loss(model.replace(params=params), Batch(X, np.eye(3)[Y])))
    assert_trees_close(ours(model.params), jax.value_and_grad(expected)(model.params))


def test_freezing_and_constraints_survive_a_new_optimiser():
    frozen = functional.init(perceptron(frozen=True, penalties=(Penalty(l2=1.0),)))
    limited = functional.init(perceptron(constraints=(MaxNorm(0.1),), fixed=("b",)))
    stepped = [functional.train_step(m.with_optimizer(optax.adamw(0.1)), (X, Y))[0] for m in (frozen, limited)]
    assert_trees_close(stepped[0].params["hidden"], frozen.params["hidden"], atol=0)
    np.testing.assert_allclose(np.linalg.norm(stepped[1].params["hidden"]["w"], axis=0), 0.1, rtol=1e-5)
    assert not stepped[1].params["hidden"]["b"].any()


def test_a_shared_parameter_is_stored_counted_and_updated_once():
    nodes = Node("a", Dense(4), ("x",)), Node("b", Dense(4), ("a",), shares=(Share("w", "a", "w"),))
    graph = Graph((Input("x", (4,)),), nodes, (Output("b", loss=SquaredError()),))
    model = functional.init(graph, optimizer=optimizers.SGD(1.0))
    assert model.num_params == 16 + 4 + 4
    w = model.params["a"]["w"]
    expected = w - jax.grad(lambda w: ((X @ w @ w - X) ** 2).mean())(w)
    np.testing.assert_allclose(functional.train_step(model, (X, X))[0].params["a"]["w"], expected, atol=1e-5)


def test_several_inputs_and_outputs_go_by_position_or_by_name():
    nodes = Node("both", Merge(), ("a", "b")), *chain("both", {"class": Dense(3)}), *chain("a", {"size": Dense(1)})
    outputs = Output("class", Softmax(), CrossEntropy()), Output("size", loss=SquaredError(), weight=2.0)
    model = functional.init(Graph((Input("a", (1,)), Input("b", (3,))), nodes, outputs))
    a, b = X[:, :1], X[:, 1:]
    classes, sizes = model.predict((a, b))
    expected = -np.log(classes[np.arange(12), Y]).mean() + 2 * ((sizes[:, 0] - Y) ** 2).mean()
    assert functional.loss(model, Batch({"b": b, "a": a}, {"size": Y, "class": Y})) == pytest.approx(expected)
    np.testing.assert_allclose(model.predict({"a": a}, outputs="size"), sizes, atol=1e-6)
    with pytest.raises(ValueError, match=r"expected 2 input array\(s\)"):
        model.predict(a)


def test_float64_is_real_and_does_not_leak():
    model = functional.init(perceptron(), numerics=functional.Numerics("float64"))
    x = X.astype("float64") + 1e-10
    hidden, out = (jax.tree.map(np.asarray, model.params[name]) for name in ("hidden", "out"))
    z = np.exp(np.tanh(x @ hidden["w"]) @ out["w"])
    np.testing.assert_allclose(model.predict(x), z / z.sum(1, keepdims=True), atol=1e-14)
    assert functional.train_step(model, (x, Y))[0].params["out"]["w"].dtype == np.float64
    assert jnp.zeros(1).dtype == np.float32
    with pytest.raises(ValueError, match=r"numerics\.scope"):
        jax.jit(functional.loss)(model, Batch(x, Y))


def test_statistics_move_and_noise_changes_only_in_training():
    layers = {"norm": BatchNorm(decay=0.75), "drop": Dropout(0.5), "out": Dense(3)}
    model = functional.init(Graph.sequential(Input("x", (4,)), layers, Softmax(), CrossEntropy()))
    statistics = functional.train_step(model, (X, Y))[0].statistics["norm"]
    assert_trees_close(statistics, {"mean": X.mean(0) / 4, "var": 0.75 + X.var(0) / 4})
    later = model.replace(step=model.step + 1)
    assert functional.loss(model, (X, Y)) != functional.loss(later, (X, Y))
    assert functional.loss(model, (X, Y), training=False) == functional.loss(later, (X, Y), training=False)


def test_cosine_schedule_rises_then_falls():
    rates = [Cosine(1.0, 12, warmup=2, final=0.2)(Clock(step)) for step in (0, 1, 2, 7, 12, 99)]
    np.testing.assert_allclose(rates, [0.5, 1, 1, 0.6, 0.2, 0.2], atol=1e-6)


def text_model():
    layers = {"table": Embedding(10, 4), "pool": GlobalPool(), "out": Dense(3)}
    return functional.init(Graph.sequential(Input("ids", (None,), ids=True), layers, Softmax(), CrossEntropy()))


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (Batch([[1, 10]], [0]), r"'table'.* 10 at \[0, 1\], out of range"),
        (Batch([[-1, 2]], [0]), r"-1 at \[0, 0\], out of range"),
        (Batch([[1.5, 2]], [0]), "whole numbers"),
        (Batch([[2**32 + 1, 2]], [0]), "whole numbers in range"),
        (Batch([[1, 2]], [3]), r"labels of output 'out' hold 3 at \[0\]"),
        (Batch([[1, 2]], [[0, 1]]), r"must be \[batch=1, features=3\]"),
        (Batch([1, 2], [0]), r"'table'.*\[batch, time\].*\[2\]"),
        (Batch([[1, 2]], [0], input_mask=[[1, 1, 0]]), r"mask of input 'ids' must have the shape \[1, 2\]"),
        (Batch([[1, 2], [3]], [0, 1]), "differ in length"),
        (Batch([[1, 2]], None), "no labels"),
    ],
)
def test_bad_batches_are_refused(batch, message):
    with pytest.raises(ValueError, match=message):
        functional.train_step(text_model(), batch)


def test_a_traced_id_or_label_out_of_range_gives_nan_not_a_number():
    for ids, label in ((10, 0), (-1, 0), (1, 3), (1, -1)):
        assert np.isnan(jax.jit(functional.loss)(text_model(), Batch(np.array([[ids]]), np.array([label]))))


def test_unknown_shapes_are_checked_at_the_first_call():
    graph = Graph((Input("x"),), (Node("dense", Dense(2), ("x",), in_features=4),), (Output("dense"),))
    model = functional.init(graph)
    assert model.summary().splitlines()[3].split() == ["dense", "Dense", "x", "?", "10"]
    with pytest.raises(ValueError, match=r"layer 'dense' \(Dense\) cannot take \[12, 3\].*expects 4 features"):
        model.predict(X[:, :3])
    with pytest.raises(ValueError, match=r"'dense'.*size of its input is unknown"):
        functional.init(replace(graph, nodes=chain("x", {"dense": Dense(2)})))


@dataclass(frozen=True)
class Unhashable(functional.Layer):
    sizes: list


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Graph((Input("x"),), chain("y", {"a": Dense(1)}), ()), "'a' reads 'y', which does not exist"),
        (lambda: Graph((Input("x"),), chain("b", {"a": Dense(1), "b": Dense(1)}), ()), "cycle"),
        (lambda: Graph((Input("x"),), chain("x", {"x": Dense(1)}), ()), "'x' is used twice"),
        (lambda: Graph((Input("x"),), (), (Output("y"),)), "'y' is neither"),
        (lambda: Node("a", Unhashable([1]), ("x",)), "tuples, not lists"),
        (lambda: GlobalPool("average"), "one of max, mean"),
        (lambda: functional.init(perceptron(fixed=("bias",))), "no parameter 'bias'"),
    ],
)
def test_bad_graphs_are_refused(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()

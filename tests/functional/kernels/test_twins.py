"""Every tuned kernel equals its plain twin, in value and gradient, over drawn shapes, masks and activations."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from functional import Context, Graph, Input, Node, Numerics, Output, Signal, activations
from functional.core.devices import targeting
from functional.graph.shapes import init_variables
from functional.layers import (
    GRU,
    LSTM,
    Bidirectional,
    Conv,
    Dense,
    GlobalPool,
    LastStep,
    Merge,
    Pool,
    RepeatOverTime,
    SimpleRNN,
)
from functional.model.execution import run
from tests.functional.kernels.drawing import MASKS, draw_mask, pick, seeds

MONOTONE = [activations.ReLU(), activations.Tanh(), activations.LeakyReLU(0.1), activations.Identity()]
ANY = [*MONOTONE, activations.GELU(), activations.Softsign()]
QUICK_TO_COMPILE = {"xla_backend_optimization_level": 0}


def assert_twins(rng, nodes, x, mask=None, carry=None, *, mark):
    """Compares the last node in float64. ``mark`` is a word in the tuned computation, to show that it ran."""
    name = nodes[-1].name
    graph = Graph(Input("x", x.shape[1:]), nodes, Output(name))
    shapes = jax.eval_shape(lambda: init_variables(graph, jax.random.PRNGKey(0))[0])
    params = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape) * leaf.size**-0.25, shapes)

    def outcome(tuned):
        def score(params, x, mask, carry):
            inputs, context = {"x": Signal(x, mask)}, Context(len(x), training=True)
            result = run(
                graph, params, {}, inputs, context, [name], carry=carry, numerics=Numerics("float64", tuned=tuned)
            )
            leaves = jax.tree.leaves((result.signals[name].value, result.carry))
            return sum(jnp.vdot(leaf, np.cos(np.arange(leaf.size))) for leaf in leaves), result

        return jax.jit(jax.grad(score, (0, 1, 3), has_aux=True), compiler_options=QUICK_TO_COMPILE), score

    with jax.enable_x64():
        (plain, _), (tuned, score) = outcome(False), outcome(True)
        assert mark in str(jax.make_jaxpr(score)(params, x, mask, carry))
        expected, actual = (function(params, x, mask, carry) for function in (plain, tuned))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-9, atol=1e-10), actual, expected)


@seeds(5, 36)
def test_recurrent_layers(seed):
    rng = np.random.default_rng(seed)
    steps, (batch, features) = rng.integers(2, 7), [(17, 64), (1, 2), (3, 5), (4, 1)][(seed + seed // 4) % 4]
    options = {"on_padding": ("hold", "reset", "ignore")[seed % 3], "reverse": pick(rng, [False, True])}
    gate = pick(rng, [activations.Sigmoid(), activations.HardSigmoid(0.2)])
    layer = LSTM(features, pick(rng, ANY), gate=gate, peepholes=seed % 2 == 0, **options)
    layer = SimpleRNN(features, pick(rng, ANY), **options) if seed % 5 == 4 else layer
    carry = {"rnn": {name: rng.normal(size=(batch, features)) for name in layer.state_names}}
    if seed % 7 == 5:
        layer, carry = Bidirectional(layer), None
    x, mask = rng.normal(size=(batch, steps, 3)), draw_mask(rng, MASKS[(seed + 1) % 4], batch, steps)
    if mask is not None and options["on_padding"] != "ignore":
        x[mask == 0] = np.nan
    assert_twins(rng, [Node("rnn", layer, "x")], x, mask, carry, mark="name=recur")


@seeds(2, 24)
def test_recurrent_layers_on_an_accelerator(seed):
    rng = np.random.default_rng(seed)
    options = {"on_padding": pick(rng, ["hold", "reset", "ignore"]), "reverse": pick(rng, [False, True])}
    layer = (partial(LSTM, peepholes=seed % 2 == 0), GRU, SimpleRNN)[seed % 3](5, pick(rng, ANY), **options)
    carry = {"rnn": {name: rng.normal(size=(3, 5)) for name in layer.state_names}}
    x, mask = rng.normal(size=(3, 4, 2)), draw_mask(rng, MASKS[(seed + 3) % 4], 3, 4)
    if mask is not None and options["on_padding"] != "ignore":
        x[mask == 0] = np.nan
    with targeting("gpu"):
        assert_twins(rng, [Node("rnn", layer, "x")], x, mask, carry, mark="name=_recur")


@seeds(3, 20)
def test_convolutions_with_global_max(seed):
    rng = np.random.default_rng(seed)
    batch, steps, channels = rng.integers(1, 5), rng.integers(16, 23), int(rng.integers(128, 140))
    nodes = []
    for index in range(rng.integers(1, 4)):
        options = {
            "padding": pick(rng, ["valid", "same", "causal", ((2, 1),)]),
            "mask_rule": pick(rng, ["any", "all"]),
            "use_bias": pick(rng, [True, False]),
            "zero_masked": pick(rng, [True, False]),
        }
        conv = Conv(int(rng.integers(1, 6)), (int(rng.integers(1, 8)),), pick(rng, ANY), **options)
        nodes += [Node(f"conv{index}", conv, "x"), Node(f"max{index}", GlobalPool(), f"conv{index}")]
    nodes.append(Node("all", Merge(), [node.name for node in nodes[1::2]]))
    x, mask = rng.normal(size=(batch, steps, channels)), draw_mask(rng, MASKS[seed % 4], batch, steps)
    assert_twins(rng, nodes, x, mask, mark="windows_times_kernels")


@seeds(2, 8)
def test_two_dimensional_convolutions_as_wide_as_the_vector(seed):
    rng = np.random.default_rng(seed)
    steps, width, activation = rng.integers(16, 23), int(rng.integers(64, 70)), pick(rng, ANY)
    convs = [
        Node(f"conv{k}", Conv(3, (k, width), activation, stride=(1, width), padding="same"), "x") for k in (2, 3, 5)
    ]
    nodes = [*convs, Node("all", Merge(), [conv.name for conv in convs]), Node("max", GlobalPool(), "all")]
    x = rng.normal(size=(3, steps, width, pick(rng, [1, 2])))
    assert_twins(rng, nodes, x, draw_mask(rng, MASKS[seed % 4], 3, steps), mark="windows_times_kernels")


@seeds(1, 8)
def test_wide_convolutions_by_winograd(seed):
    rng = np.random.default_rng(seed)
    steps, nodes = rng.integers(9, 14), []
    for k in (2, 4, 5):
        conv = Conv(43, (k,), pick(rng, ANY), padding=pick(rng, ["valid", "same", "causal"]), mask_rule="all")
        nodes += [Node(f"conv{k}", conv, "x"), Node(f"max{k}", GlobalPool(), f"conv{k}")]
    nodes.append(Node("all", Merge(), [node.name for node in nodes[1::2]]))
    x, mask = rng.normal(size=(9, steps, 128)), draw_mask(rng, MASKS[(seed + 1) % 4], 9, steps)
    assert_twins(rng, nodes, x, mask, mark="[5,128,129]")


def test_winograd_keeps_zeros_exact_and_padding_out(rng):
    """In float32, a window of zeros must reach the activation as 0, and huge padding must stay out of its tile."""
    nodes = [
        Node("conv", Conv(128, (3,), activations.ReLU(), padding="causal"), "x"),
        Node("max", GlobalPool(), "conv"),
    ]
    graph = Graph(Input("x"), nodes, Output("max"))
    params = {"conv": {"w": -rng.random((3, 128, 128), "float32"), "b": np.zeros(128, "float32")}}
    x, mask = rng.random((1, 8, 128), "float32"), np.float32([[1, 1, 1, 1, 1, 1, 0, 0]])
    x[:, 2:5], x[:, 6:] = 0, 1e20
    context, tuned = Context(1, training=True), Numerics()
    result = jax.jit(lambda: run(graph, params, {}, {"x": Signal(x, mask)}, context, ["max"], numerics=tuned))()
    assert not result.signals["max"].value.any()


@seeds(3, 20)
def test_convolution_with_max_pooling(seed):
    rng = np.random.default_rng(seed)
    axes = pick(rng, [1, 2, 2, 2])
    kernel, stride, window = (tuple(rng.integers(low, high, axes).tolist()) for low, high in ((2, 6), (1, 3), (1, 3)))
    options = {"stride": stride, "padding": pick(rng, ["valid", "same"]), "use_bias": pick(rng, [True, False])}
    nodes = [Node("conv", Conv(3, kernel, pick(rng, MONOTONE), **options), "x"), Node("pool", Pool(window), "conv")]
    if seed % 2:
        second = Conv(2, (3,) * axes, pick(rng, MONOTONE), padding=((2, 2),) * axes)
        nodes += [Node("conv2", second, "pool"), Node("pool2", Pool((2,) * axes), "conv2")]
    x = rng.normal(size=(rng.integers(8, 12), *rng.integers(8, 13, axes), rng.integers(1, 4)))
    assert_twins(rng, nodes, x, mark="ends_swapped")


@seeds(1, 8)
def test_convolution_and_pooling_apart(seed):
    rng = np.random.default_rng(seed)
    conv = Conv(3, (3, 2), pick(rng, [activations.Softmax(), activations.GELU()]), padding="same", stride=seed % 2 + 1)
    nodes = [Node("conv", conv, "x"), Node("pool", Pool((3, int(rng.integers(1, 4)))), "conv")]
    assert_twins(rng, nodes, rng.normal(size=(8, 7, 8, 2)), mark="name=correlate")


@seeds(2, 24)
def test_gradients_of_a_convolution_in_channels_last_form(seed):
    rng = np.random.default_rng(seed)
    axes = seed % 3 + 1
    kernel, stride, dilation = (tuple(rng.integers(1, 4, axes).tolist()) for _ in range(3))
    padding = pick(rng, ["valid", "same", "causal", tuple(map(tuple, rng.integers(5, size=(axes, 2)).tolist()))])
    conv = Conv(3, kernel, pick(rng, ANY), stride=stride, dilation=dilation, padding=padding)
    x = rng.normal(size=(2, *rng.integers(7, 10, axes), 5))
    assert_twins(rng, [Node("conv", conv, "x")], x, mark="name=correlate")


def test_of_equal_values_the_first_gets_the_gradient(rng):
    x = rng.integers(2, size=(2, 5, 6, 3)).astype(float)
    assert_twins(rng, [Node("pool", Pool((2, 3)), "x")], x, mark="first_maximum")


@seeds(2, 12)
def test_bidirectional_layers_packed_into_lanes(seed):
    rng = np.random.default_rng(seed)
    batch, steps = rng.integers(16, 20), rng.integers(2, 10)
    layer = LSTM(64, on_padding=("hold", "reset")[seed % 2], peepholes=seed % 4 == 3, reverse=seed % 5 == 4)
    x, mask = (
        rng.normal(size=(batch, steps, 3)),
        draw_mask(rng, ("weights", "weights", "padded")[seed % 3], batch, steps),
    )
    x[mask == 0] = np.nan
    assert_twins(rng, [Node("both", Bidirectional(layer, pick(rng, ["concat", "mean"])), "x")], x, mask, mark="argsort")


@seeds(1, 8)
def test_an_input_that_is_the_same_at_every_step(seed):
    rng = np.random.default_rng(seed)
    batch, features = [(3, 2), (16, 64)][seed % 2]
    nodes = [
        Node("last", LastStep(), "x"),
        Node("repeated", RepeatOverTime(), ("last", "x")),
        Node("dense", Dense(2, pick(rng, ANY)), "x"),
        Node("all", Merge(), rng.permutation(["x", "repeated", "dense"]).tolist()),
        Node("rnn", LSTM(features, on_padding=("hold", "reset", "ignore")[seed % 3]), "all"),
    ]
    x, mask = rng.normal(size=(batch, 4, 3)), draw_mask(rng, MASKS[(seed + 3) % 4], batch, 4)
    assert_twins(rng, nodes, x, mask, mark="name=recur")

"""The native kernels equal the plain layers, in value and gradient, at each width of vector that this machine has."""

import ctypes.util
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import functional
from functional import Context, Graph, Input, Node, Numerics, Output, Signal
from functional.activations import GELU, Identity, ReLU, Softmax, Tanh
from functional.graph.shapes import init_variables
from functional.kernels.cpu.native import build, library
from functional.kernels.cpu.native.windows import Convolution
from functional.kernels.cpu.rows import TunedCrossEntropy
from functional.layers import (
    GRU,
    LSTM,
    Activate,
    BatchNorm,
    Bidirectional,
    Conv,
    Dense,
    Embedding,
    GlobalPool,
    LastStep,
    LayerNorm,
    Merge,
    MultiHeadAttention,
    Pool,
    RepeatOverTime,
    SimpleRNN,
    TransformerBlock,
)
from functional.model.execution import run
from functional.model.update import apply_gradients
from functional.optimizers import Adam, Clipped
from functional.schedules import InverseSqrt
from tests.functional.kernels.drawing import MASKS, draw_mask, needs_native, pick, seeds

pytestmark = needs_native
SANITIZED = "DL4JAX_TEST_SANITIZED"
SANITIZED_WIDTH = build.Width("sanitized", 16)  # AVX-512's tiles, which the compiler cuts up to suit any processor


def each_library():
    """Puts each in use in turn."""
    folder = os.environ.get(SANITIZED)
    for width in [SANITIZED_WIDTH] if folder else library.usable_widths():
        found = library.load(width, build.library_path(width, Path(folder or build.FOLDER)))
        with mock.patch.object(library, "library", return_value=found):
            yield


def assert_twins(rng, nodes, x, mask=None, carry=None, *, kernel):
    """Compares the last node, its gradients, the state and the statistics with the plain layers' in float64."""
    name = nodes[-1].name
    graph = Graph(Input("x", x.shape[1:]), nodes, Output(name))
    shapes, kept = jax.eval_shape(lambda: init_variables(graph, jax.random.PRNGKey(0)))
    params = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape) * (leaf.size / leaf.shape[-1] + 3) ** -0.5, shapes)
    arrays = jax.tree.map(np.float32, (params, x, carry, mask, jax.tree.map(lambda leaf: rng.random(leaf.shape), kept)))

    def outcome(numerics):
        def score(params, x, carry, mask, statistics):
            inputs, context = {"x": Signal(x, mask)}, Context(len(x), training=True)
            result = run(graph, params, statistics, inputs, context, [name], carry=carry, numerics=numerics)
            leaves = jax.tree.leaves((result.signals[name].value, result.carry))
            return sum(jnp.vdot(leaf, np.cos(np.arange(leaf.size))) for leaf in leaves), result

        given = jax.tree.map(lambda array: array.astype(numerics.dtype), arrays)
        with numerics.scope():
            lowered = jax.jit(jax.grad(score, (0, 1, 2), has_aux=True)).lower(*given)
            assert (f'kernel = "{kernel}"' in lowered.as_text()) == numerics.tuned
            return jax.device_get(lowered.compile({"xla_backend_optimization_level": 0})(*given))

    def assert_close(actual, expected):
        np.testing.assert_allclose(
            actual, expected, rtol=0, atol=2e-5 * max(1, np.abs(expected).max()), equal_nan=False
        )

    expected = outcome(Numerics("float64", tuned=False))
    for _ in each_library():
        jax.tree.map(assert_close, outcome(Numerics()), expected)


@seeds(3, 36)
def test_recurrent_layers(seed):
    rng = np.random.default_rng(seed)
    batch, units, steps = [(7, 21, 5), (1, 3, 2), (19, 70, 23), (4, 16, 3), (33, 48, 9)][seed % 5]
    options = {"on_padding": ("hold", "reset", "ignore")[seed % 3], "reverse": pick(rng, [False, True])}
    kinds = [LSTM(units, peepholes=True, **options), GRU(units, **options), LSTM(units, **options)]
    layer = [*kinds, SimpleRNN(units, **options)][(seed + seed // 12) % 4]
    carry = {"rnn": {name: rng.normal(size=(batch, units)) for name in layer.state_names}}
    if seed % 9 == 4:
        carry["rnn"]["h"][:] = 0
    if seed % 7 == 2:
        layer, carry = Bidirectional(layer), None
    x = rng.normal(size=(batch, steps, pick(rng, [1, 5, 37, 300])))
    mask = draw_mask(rng, MASKS[(seed + 3 + seed // 4) % 4], batch + 1, steps)
    mask = None if mask is None else mask[:batch]
    if mask is not None and options["on_padding"] != "ignore":
        x[mask == 0] = np.nan
    assert_twins(rng, [Node("rnn", layer, "x")], x, mask, carry, kernel="recur_backward")


@seeds(1, 8)
def test_one_hot_inputs_to_a_recurrent_layer(seed):
    """With rows of zeros, values other than 1, and in the third of each four a late row that is not one-hot."""
    rng = np.random.default_rng(seed)
    batch, steps, width = [(7, 9, 21), (2, 5, 16), (33, 20, 50)][seed % 3]
    x = np.eye(width + 2)[rng.integers(width + 2, size=(batch, steps)), :width] * rng.normal(size=(batch, steps, 1))
    x[-1, -1, :2] += seed % 4 == 2
    layer, mask = (GRU, LSTM, SimpleRNN)[seed // 2 % 3](43), draw_mask(rng, MASKS[(seed + 2) % 4], batch, steps)
    assert_twins(rng, [Node("rnn", layer, "x")], x, mask, kernel="recur_backward")


@seeds(0, 2)
def test_a_batch_that_is_all_padding(seed):
    rng = np.random.default_rng(seed)
    layer, carry = GRU(5, on_padding=("hold", "reset")[seed]), {"rnn": {"h": rng.normal(size=(2, 5))}}
    assert_twins(rng, [Node("rnn", layer, "x")], np.ones((2, 3, 4)), np.zeros((2, 3)), carry, kernel="recur")


@seeds(0, 4)
def test_an_input_that_is_the_same_at_every_step(seed):
    rng = np.random.default_rng(seed)
    nodes = [
        Node("last", LastStep(), "x"),
        Node("repeated", RepeatOverTime(), ("last", "x")),
        Node("all", Merge(), ("x", "repeated")),
        Node("rnn", (LSTM, GRU)[seed % 2](9, on_padding=("hold", "reset", "ignore")[seed % 3]), "all"),
    ]
    assert_twins(rng, nodes, rng.normal(size=(7, 4, 3)), draw_mask(rng, MASKS[seed], 7, 4), kernel="recur")


@seeds(3, 40)
def test_convolutions(seed):
    rng = np.random.default_rng(seed)
    axes, channels, features = pick(rng, [1, 2, 2]), [16, 3, 1, 21, 32][seed % 5], pick(rng, [1, 7, 16, 24, 50, 75])
    kernel, stride, dilation = (tuple(rng.integers(1, high, axes).tolist()) for high in (5, 4, 3))
    padding = pick(rng, ["valid", "same", "causal", tuple(map(tuple, rng.integers(-1, 5, (axes, 2)).tolist()))])
    stride, padding = (1, pick(rng, ["same", "causal"])) if seed % 4 == 0 else (stride, padding)
    options = {"stride": stride, "dilation": dilation, "padding": padding, "use_bias": seed % 3 != 1}
    x = rng.normal(size=(pick(rng, [1, 7, 12]), *rng.integers(9, pick(rng, [12, 30]), axes), channels))
    conv = Conv(features, kernel, pick(rng, [Identity(), Tanh()]), **options)
    assert_twins(rng, [Node("conv", conv, "x")], x, kernel="convolve_weights_backward")


@seeds(1, 12)
def test_convolutions_by_minimal_filtering(seed):
    rng = np.random.default_rng(seed)
    shape = [(7, 9, 7, 21), (1, 17, 16, 16), (12, 20, 22, 32), (1, 4, 203, 19), (19, 4, 5, 70)][seed % 5]
    padding = pick(rng, ["valid", "same", "causal", tuple(map(tuple, rng.integers(0, 5, (2, 2)).tolist()))])
    padding = ((-1, 3), (2, -1)) if seed % 6 == 4 else padding
    conv = Conv(pick(rng, [16, 24, 50, 75]), (3, 3), padding=padding, use_bias=seed % 3 != 1)
    assert_twins(rng, [Node("conv", conv, "x")], rng.normal(size=shape), kernel="winograd_weights_backward")


def test_minimal_filtering_keeps_each_output_to_its_own_window(rng):
    """Zeros stay exact beside large values, and NaN reaches the nine outputs that read it."""
    x, w = np.zeros((1, 18, 18, 16), "float32"), rng.standard_normal((3, 3, 16, 16), "float32")
    x[0, 4, 5], x[0, 11, 12, 3] = 1e9 * rng.random(16), np.nan
    y = Convolution(Conv(16, (3, 3)))(x, w, np.zeros(16, "float32"))[0]
    large, spoilt = np.zeros((2, 16, 16, 16), bool)
    large[2:5, 3:6] = spoilt[9:12, 10:13] = True
    np.testing.assert_array_equal(np.isnan(y), spoilt)
    np.testing.assert_array_equal(y != 0, large | spoilt)


@seeds(1, 12)
def test_max_pooling_where_the_first_of_equal_values_wins(seed):
    rng = np.random.default_rng(seed)
    axes = pick(rng, [1, 2, 2])
    kernel, stride = (tuple(rng.integers(low, 4, axes).tolist()) for low in (2, 1))
    pool = Pool(kernel, stride=stride, padding=pick(rng, ["valid", "same", ((1, 0),) * axes]), ceil=seed % 3 == 1)
    x = rng.integers(-3, 1, (pick(rng, [1, 7]), *rng.integers(5, 12, axes), pick(rng, [1, 8, 21])))
    assert_twins(rng, [Node("pool", pool, "x")], x, kernel="max_pool_backward")


@seeds(0, 3)
def test_convolution_with_max_pooling(seed):
    rng = np.random.default_rng(seed)
    nodes = [Node("conv", Conv(20, (3, 3), pick(rng, [ReLU(), Tanh()])), "x"), Node("pool", Pool((2, 2)), "conv")]
    assert_twins(rng, nodes, rng.normal(size=(7, 9, 10, seed + 1)), kernel="max_pool")


@seeds(1, 6)
def test_convolutions_with_a_global_maximum(seed):
    rng, nodes = np.random.default_rng(seed), []
    for width in (2, 5) if seed % 2 else (3,):
        conv = Conv(int(rng.integers(65, 80)), (width,), ReLU(), padding=pick(rng, ["valid", "same", "causal"]))
        nodes += [Node(f"conv{width}", conv, "x"), Node(f"max{width}", GlobalPool(), f"conv{width}")]
    nodes.append(Node("all", Merge(), [node.name for node in nodes[1::2]]))
    x, mask = rng.normal(size=(7, 11, 131)), draw_mask(rng, MASKS[(seed + 1) % 4], 7, 11)
    assert_twins(rng, nodes, x, mask, kernel="winners_backward")


@seeds(0, 6)
def test_wide_convolutions_with_a_global_maximum(seed):
    rng, nodes = np.random.default_rng(seed), []
    for width in (2, 4, 5):
        conv = Conv(int(rng.integers(43, 48)), (width,), ReLU(), padding=pick(rng, ["valid", "same", "causal"]))
        nodes += [Node(f"conv{width}", conv, "x"), Node(f"max{width}", GlobalPool(), f"conv{width}")]
    nodes.append(Node("all", Merge(), [node.name for node in nodes[1::2]]))
    batch, steps = [(7, 11), (1, 9), (2, 401)][seed % 3]
    x, mask = rng.normal(size=(batch, steps, 131)), draw_mask(rng, MASKS[seed % 4], batch + 1, steps)
    assert_twins(rng, nodes, x, None if mask is None else mask[:batch], kernel="winograd")


@seeds(1, 10)
def test_batch_normalisation(seed):
    rng = np.random.default_rng(seed)
    shape = [(7, 5, 6, 21), (9, 3), (3, 11, 300), (16, 20, 21, 16), (1, 4, 4, 1)][seed % 5]
    nodes = [Node("norm", BatchNorm(0.8, 1e-3, affine=seed % 3 != 2), "x"), Node("relu", Activate(ReLU()), "norm")]
    assert_twins(rng, nodes[: 2 - seed % 2], rng.normal(5, 2, shape), kernel="normalize_backward")


@seeds(1, 6)
def test_dense_layers_on_many_rows(seed):
    rng = np.random.default_rng(seed)
    dense = Dense(pick(rng, [77, 130, 256]), (GELU(), Tanh(), Identity())[seed % 3], use_bias=seed % 4 != 3)
    x, mask = rng.normal(0, 3, (7, 31, pick(rng, [257, 300]))), draw_mask(rng, MASKS[seed % 4], 7, 31)
    assert_twins(rng, [Node("dense", dense, "x")], x, mask, kernel="dense_backward")


@seeds(0, 5)
def test_layer_normalisation(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(3, 2, [(7, 21), (1, 3), (5, 41, 64), (2, 3, 4, 35), (3, 1)][seed])
    assert_twins(rng, [Node("norm", LayerNorm(1e-2, affine=seed != 1), "x")], x, kernel="normalize_rows_backward")


@seeds(1, 12)
def test_attention(seed):
    rng = np.random.default_rng(seed)
    batch, steps, heads, size = [(7, 11, 3, 5), (1, 1, 1, 4), (2, 37, 2, 24), (5, 16, 4, 16)][seed % 4]
    options = {"causal": seed % 3 == 1, "dropout": 0.3 * (seed % 5 == 2)}
    nodes = [Node("y", TransformerBlock(heads, attention_dropout=options["dropout"], causal=options["causal"]), "x")]
    if seed % 2:
        nodes = [Node("y", MultiHeadAttention(heads, use_bias=seed != 3, **options), "x")]
    if seed % 6 == 5:
        nodes = [Node("short", Pool((1,), stride=3), "x"), Node("y", MultiHeadAttention(heads), ("x", "short"))]
    x, mask = rng.normal(size=(batch, steps, heads * size)), draw_mask(rng, MASKS[(seed + 2) % 3], batch, steps)
    assert_twins(rng, nodes, x, mask, kernel="attend_backward")


@seeds(1, 4)
def test_cross_entropy_of_many_classes(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal((0, -500, 30, 0)[seed], (1, 5, 40, 0)[seed], (7, (131, 128, 1001, 140)[seed])).astype("float32")
    labels = np.float32(rng.random(z.shape) * (rng.random(z.shape) < 0.02))
    shifted = np.float64(z) - z.max(1, keepdims=True)
    logs, weights = shifted - np.log(np.exp(shifted).sum(1, keepdims=True)), np.float32(rng.random(7))
    slopes = weights[:, None] * (np.exp(logs) * labels.sum(1, keepdims=True) - labels)
    for _ in each_library():
        losses, pull_back = jax.vjp(lambda z: TunedCrossEntropy()(z, Signal(labels, weights), Softmax()), z)
        np.testing.assert_allclose(losses, -weights * (labels * logs).sum(1), rtol=1e-5)
        np.testing.assert_allclose(pull_back(np.ones(7, "float32"))[0], slopes, atol=2e-6)


@seeds(1, 4)
def test_adam_on_a_large_table(seed):
    """Three steps beside optax. Rows are read in one step, in all or in none."""
    rng = np.random.default_rng(seed)
    decayed, scheduled = Adam(0.1, 0.8, 0.9, 1e-3, weight_decay=0.2), Adam(InverseSqrt(0.1, 2))
    optimizer = (Clipped(scheduled, 0.5), decayed, Adam(0.1), Adam(0.1, eps=0))[seed]
    graph = Graph.sequential(Input("x", (2,)), {"table": Embedding(7001, 77, use_bias=True)})
    params = {"table": {"w": rng.standard_normal((7001, 77), "float32"), "b": np.ones(77, "float32")}}
    slopes = np.float32(rng.normal(size=(3, 7001, 77)) * (rng.random((3, 7001, 1)) < 0.4))
    grads = {"table": {"w": slopes, "b": slopes.sum(1)}}

    def trained(tuned):
        model = functional.init(graph, optimizer=optimizer, variables=(params, {})).with_numerics(tuned=tuned)
        steps = jax.jit(partial(jax.lax.scan, lambda model, g: (apply_gradients(model, g, 1), None)))
        assert ('kernel = "adam"' in steps.lower(model, grads).as_text()) == tuned
        return jax.tree.leaves(steps(model, grads))

    expected = trained(False)
    for _ in each_library():
        jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-6), trained(True), expected)


@pytest.mark.slow
def test_every_kernel_under_address_sanitizer(tmp_path):
    runtime = subprocess.check_output(["c++", "-print-file-name=libasan.so"], text=True).strip()
    if not os.path.isabs(runtime):
        pytest.skip("needs GCC's AddressSanitizer")
    build.build(tmp_path, [SANITIZED_WIDTH], ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"])
    preloaded = f"{runtime} {ctypes.util.find_library('stdc++')}"  # the sanitizer must find C++'s `throw` as it starts
    variables = {SANITIZED: str(tmp_path), "LD_PRELOAD": preloaded, "ASAN_OPTIONS": "detect_leaks=0"}
    first_seeds = " or ".join(f"[{seed}]" for seed in range(5))
    command = [sys.executable, "-m", "pytest", "-qsx", __file__, "-k", first_seeds]
    subprocess.run(command, env=os.environ | variables, check=True)

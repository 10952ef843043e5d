"""What a rewrite must leave alone: other readers, subclasses, sharing, freezing, errors and transformations."""

from dataclasses import dataclass, fields

import jax
import numpy as np
import pytest

import functional
from functional import Graph, Input, Node, Output, Share, chain
from functional.activations import ReLU, Softmax
from functional.core.devices import targeting
from functional.kernels import backend, backends, compiling
from functional.kernels.backends import CPU
from functional.layers import (
    GRU,
    LSTM,
    BatchNorm,
    Bidirectional,
    Conv,
    Dense,
    Flatten,
    GlobalPool,
    LayerNorm,
    Merge,
    MultiHeadAttention,
    Pool,
    SimpleRNN,
)
from functional.losses import CrossEntropy
from functional.optimizers import SGD

IMAGE = {"conv": Conv(2, (3, 3), ReLU()), "pool": Pool((2, 2)), "flat": Flatten(), "out": Dense(2)}


def classifier(source, nodes, seed=0, **output):
    return functional.init(
        Graph(source, nodes, Output("out", Softmax(), CrossEntropy(), **output)), seed, optimizer=SGD(0.1)
    )


def assert_same_step(model, batch):
    tuned, plain = (functional.train_step(model.with_numerics(tuned=tuned), batch) for tuned in (True, False))
    for actual, expected in zip(jax.tree.leaves(tuned), jax.tree.leaves(plain), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-6)


def test_a_signal_that_is_wanted_is_not_fused_away():
    nodes = chain("x", IMAGE)
    assert "conv" not in [node.name for node in CPU.tune(nodes, ("out",))]
    assert "conv" in [node.name for node in CPU.tune(nodes, ("out", "conv"))]


def test_subclasses_are_left_as_they_are():
    @dataclass(frozen=True)
    class OwnLSTM(LSTM):
        pass

    nodes = chain("x", {"rnn": OwnLSTM(2)})
    assert CPU.tune(nodes, ("rnn",)) == nodes


def test_other_back_ends_get_the_plain_convolution():
    nodes = chain("x", IMAGE)
    with targeting("gpu"):
        assert backend().tune(nodes, ("out",)) == nodes


def test_arrays_on_the_cpu_get_its_back_end_where_the_default_is_an_accelerator(monkeypatch):
    model = classifier(Input("x", (2,)), chain("x", {"out": Dense(2)}))
    placed = jax.device_put(model, jax.devices("cpu")[0])
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    with model.numerics.scope(model.params):
        assert backend() is backends.ACCELERATOR
    with model.numerics.scope(placed.params):
        assert backend() is CPU
    assert compiling.tuned_jit(lambda model: backend() is CPU)(placed)


def test_shared_and_frozen_parameters_survive_fusion(rng):
    nodes = [
        Node("a", Conv(2, (2,)), "x"),
        Node("b", Conv(2, (2,), ReLU()), "x", shares=Share("w", "a", "w"), fixed="b"),
        Node("c", Conv(2, (3,)), "x", frozen=True),
        *(Node(f"max_{name}", GlobalPool(), name) for name in "abc"),
        Node("all", Merge(), ("max_a", "max_b", "max_c")),
        Node("out", Dense(2), "all"),
    ]
    assert_same_step(classifier(Input("x", (8, 128)), nodes), (rng.normal(size=(2, 8, 128)), [0, 1]))


@pytest.mark.parametrize("reduction", ["examples", "positions"])
def test_a_loss_by_rows_is_the_loss_by_sequences(rng, reduction):
    model = classifier(Input("x", (4, 2)), chain("x", {"out": Dense(3)}), reduction=reduction, weight=0.5)
    mask = rng.integers(3, size=(5, 4)) / 2
    assert_same_step(model, functional.Batch(rng.normal(size=(5, 4, 2)), rng.integers(3, size=(5, 4)), mask))


@pytest.mark.slow
def test_a_loss_of_many_classes_is_the_plain_one(rng):
    model = classifier(Input("x", (4, 2)), chain("x", {"out": Dense(131)}))
    mask = rng.integers(3, size=(5, 4)) / 2
    assert_same_step(model, functional.Batch(rng.normal(size=(5, 4, 2)), rng.integers(131, size=(5, 4)), mask))


def test_an_error_names_the_layer_that_the_user_wrote():
    nodes = [Node("conv", IMAGE["conv"], "x", in_features=1), Node("out", Pool((2, 2)), "conv")]
    model = functional.init(Graph(Input("x"), nodes, Output("out")))
    with pytest.raises(ValueError, match=r"layer 'conv' \(Conv\).*expects 1 features, not 2"):
        model.predict(np.ones((8, 6, 6, 2)))


def test_an_ensemble_trains_on_the_tuned_kernels(rng):
    batch = rng.normal(size=(8, 6, 6, 1)), rng.integers(2, size=8)

    def trained(seed):
        return functional.train_step(classifier(Input("x", (6, 6, 1)), chain("x", IMAGE), seed), batch)[0].params

    together = jax.jit(jax.vmap(trained))(np.arange(2))
    np.testing.assert_allclose(together["conv"]["w"][1], trained(1)["conv"]["w"], atol=1e-6)


def test_an_unknown_compiler_option_is_dropped(monkeypatch):
    monkeypatch.setattr(backends, "CPU", backends.Backend("CPU", compiler_options={"xla_cpu_no_such_option": True}))
    assert compiling.tuned_jit(lambda x: x + 1)(1) == 2


def test_the_kernels_know_every_option_of_the_layers_that_they_replace():
    """A new option must be honoured by the tuned twin, or rule it out, before it is listed here."""
    known = {
        Bidirectional: "layer mode",
        Conv: "features kernel activation use_bias groups stride dilation padding mask_rule zero_masked",
        BatchNorm: "decay eps affine initial_scale initial_offset count_padding",
        GRU: "features activation gate reset_after on_padding reverse",
        CrossEntropy: "",
        Dense: "features activation use_bias zero_masked",
        LayerNorm: "eps affine",
        MultiHeadAttention: "heads features head_size causal dropout use_bias",
        LSTM: "features activation gate peepholes on_padding reverse forget_bias",
        Pool: "kernel kind p stride dilation padding count_padding ceil mask_rule zero_masked",
        SimpleRNN: "features activation on_padding reverse",
    }
    for kind, names in known.items():
        assert {field.name for field in fields(kind) if not field.name.endswith("_init")} == set(names.split())

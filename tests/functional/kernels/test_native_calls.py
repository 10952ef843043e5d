"""A native kernel under JAX's transformations, on other platforms, and where its library is missing or stale."""

import re
import shutil
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import functional
from functional import Graph, Input
from functional.activations import ReLU, Softmax, Tanh
from functional.kernels.cpu.native import build, library
from functional.kernels.cpu.native.recurrence import Recurrence
from functional.kernels.cpu.native.windows import Convolution
from functional.layers import LSTM, Activate, BatchNorm, Conv, Dense, GlobalPool, Pool
from functional.losses import CrossEntropy
from functional.optimizers import Adam
from tests.functional.kernels.drawing import needs_native
from tests.functional.tiny import run_python

CONVOLUTION, RECURRENCE = Convolution(Conv(3, (2,), stride=2)), Recurrence(LSTM(2))


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, "float32") for shape in shapes]


def convolved(function, x, w):
    return jnp.sin(function(x, w, jnp.ones(3))).sum()


def for_two(function):
    return lambda x, w: jax.vmap(function, (None, 1))(x, jnp.stack([w, -w], 1))


def assert_close(actual, expected):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5), actual, expected)


def every_kernel(size=3):
    """A model with each kind of kernel, and a batch."""
    layers = {"conv": Conv(size, (3,), Tanh()), "pool": Pool((2,)), "norm": BatchNorm(), "relu": Activate(ReLU())}
    layers |= {"rnn": LSTM(size), "mean": GlobalPool("mean"), "out": Dense(2)}
    graph = Graph.sequential(Input("x", (4 * size, size)), layers, Softmax(), CrossEntropy())
    return functional.init(graph), functional.Batch(*normal((8, 4 * size, size)), np.arange(8) % 2)


def gradients(model, batch):
    return jax.grad(lambda params: functional.loss(model.replace(params=params), batch))(model.params)


@needs_native
@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda f: jax.grad(f, (0, 1)), id="eager"),
        pytest.param(lambda f: jax.jit(jax.jacfwd(f, (0, 1))), id="forward"),
        pytest.param(lambda f: jax.jit(for_two(jax.grad(f, 1))), id="vmap of grad"),
        pytest.param(lambda f: jax.jit(jax.grad(lambda *x: for_two(f)(*x).prod(), (0, 1))), id="grad of vmap"),
        pytest.param(lambda f: jax.jit(jax.jacrev(jax.jacfwd(f), 1)), id="mixed", marks=pytest.mark.slow),
        pytest.param(lambda f: jax.jit(jax.jacfwd(jax.jacfwd(f), 1)), id="forward twice", marks=pytest.mark.slow),
        pytest.param(lambda f: jax.jit(jax.hessian(f, 1)), id="hessian"),
        pytest.param(lambda f: jax.jit(jax.jacrev(jax.grad(f), 1)), id="twice", marks=pytest.mark.slow),
        pytest.param(lambda f: jax.jit(jax.grad(jax.checkpoint(f))), id="checkpoint", marks=pytest.mark.slow),
    ],
)
def test_transformations(transform):
    forms = CONVOLUTION, CONVOLUTION.plain
    assert_close(*(transform(partial(convolved, form))(*normal((2, 5, 2), (2, 2, 3))) for form in forms))


@needs_native
@pytest.mark.slow
@pytest.mark.promise
def test_a_second_derivative_an_ensemble_and_forward_mode_on_a_whole_model():
    model, batch = every_kernel()

    def curvature(model):
        def slope(params):
            return sum(jnp.vdot(x, x) for x in jax.tree.leaves(gradients(model.replace(params=params), batch)))

        return jax.grad(slope)(model.params)

    def ensemble(model):
        return jax.vmap(gradients, (0, None))(jax.tree.map(lambda x: jnp.stack([x, 2 * x]), model), batch)

    def along(model):
        return jax.jvp(lambda params: functional.loss(model.replace(params=params), batch), *[[model.params]] * 2)

    for function in (curvature, ensemble, along):
        assert_close(*(jax.jit(function)(model.with_numerics(tuned=tuned)) for tuned in (True, False)))


@needs_native
@pytest.mark.slow
def test_a_mask_of_weights_has_its_gradient():
    w, u, b, h, c, x, mask = normal((3, 8), (2, 8), 8, (4, 2), (4, 2), (4, 5, 3), (4, 5))

    def gradient(form):
        return jax.jit(jax.grad(lambda mask: form({"w": w, "u": u, "b": b}, {"h": h, "c": c}, x, mask)[0].sum()))(mask)

    assert_close(gradient(RECURRENCE), gradient(RECURRENCE.plain))


@needs_native
@pytest.mark.slow
def test_a_step_of_adam_on_a_large_array_is_mapped_and_differentiated():
    graph = Graph.sequential(Input("x", (1024,)), {"out": Dense(512)}, Softmax(), CrossEntropy())
    model, (x,) = functional.init(graph, optimizer=Adam(0.1, eps=1e-2)), normal((3, 1024))

    def moved(model, scale):
        return functional.train_step(model, (x * scale, np.arange(3)))[0].params

    def both(model):
        return jax.vmap(partial(moved, model))(jnp.array([1.0, 0.5])), jax.jvp(partial(moved, model), [1.0], [1.0])

    assert_close(*(jax.jit(both)(model.with_numerics(tuned=tuned)) for tuned in (True, False)))


@needs_native
def test_exports_and_other_platforms_get_the_plain_twin():
    step, arguments = jax.jit(jax.grad(lambda x, w: convolved(CONVOLUTION, x, w), (0, 1))), normal((2, 5, 2), (2, 2, 3))
    traced = step.trace(*arguments)
    assert "dl4jax-" in traced.lower().as_text()
    assert "dl4jax-" not in traced.lower(lowering_platforms=("cuda",)).as_text()
    exported = jax.export.export(step)(*arguments)
    assert "dl4jax-" not in exported.mlir_module()
    assert_close(exported.call(*arguments), step(*arguments))


@needs_native
def test_nan_is_never_lost():
    model, (x, *_) = every_kernel()
    x[1, 5, 0] = np.nan
    assert np.isnan(model.predict(x)).any(1).tolist() == [False, True, *[False] * 6]


@needs_native
@pytest.mark.slow
@pytest.mark.parametrize(("node", "name"), [("conv", "w"), ("conv", "b"), ("rnn", "w"), ("rnn", "u"), ("rnn", "b")])
def test_parameters_of_a_wrong_shape_are_reported_and_not_read(node, name):
    model, batch = every_kernel()
    wrong = model.params | {node: model.params[node] | {name: model.params[node][name][..., :2]}}
    with pytest.raises(ValueError, match=r"layer '\w+' \(\w+\) cannot take"):
        functional.loss(model.replace(params=wrong), batch)


@needs_native
@pytest.mark.slow
@pytest.mark.promise
def test_the_bits_are_the_same_with_any_number_of_threads(monkeypatch):
    code = """
import hashlib, jax, numpy as np
from functional.kernels.cpu.native.normalization import Normalization
from tests.functional.kernels.test_native_calls import *
x, w, b, v, u, h, scale = normal((13, 90, 70), (3, 70, 70), 280, (70, 280), (70, 280), (13, 70), 70)
square, mask = normal((3, 3, 70, 70))[0] / 25, (x[..., 0] < 1) * 1.0
def recur(v, u, b, x):
    return Recurrence(LSTM(70))({"w": v / 9, "u": u / 9, "b": b}, {"h": h, "c": h}, x, mask)[0]
def results(x, w, square, b, v, u, scale):
    y = Convolution(Conv(70, (3,), padding="same"))(x, w, b[:70])
    y = Convolution(Conv(70, (3, 3), padding="same"))(y.reshape(13, 9, 10, 70), square, b[:70]).reshape(y.shape)
    y = Normalization(1e-5, True)(y, scale, b[:70])[0]
    return recur(v, u, b, y) + recur(v, u, b, jax.nn.one_hot(x.argmax(2), 70))
both = jax.jit(lambda *a: jax.vjp(results, *a)[1](results(*a)))
for _ in range(3):
    d_x, d_w, d_square, _, *others = both(x, w, square, b, v, u, scale)  # XLA sums the gradient of b
    print(hashlib.sha256(b"".join(np.asarray(d).tobytes() for d in (d_x, d_w, d_square, *others))).hexdigest())
"""
    digests = []
    for threads in ("1", "2", "7"):
        monkeypatch.setenv("NPROC", threads)  # the size of XLA's pool
        digests += run_python("-c", code).split()
    assert len(digests) == 9
    assert len(set(digests)) == 1


@pytest.mark.slow
@pytest.mark.promise
def test_sharded_arrays_give_the_same_gradients():
    code = """
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P
from tests.functional.kernels.test_native_calls import *
model, batch = every_kernel()
mesh = jax.make_mesh((2,), ("rows",), (AxisType.Auto,))
rows, whole = NamedSharding(mesh, P("rows")), NamedSharding(mesh, P())
step = jax.jit(gradients)
expected = step(model, batch)
assert_close(step(jax.device_put(model, whole), jax.device_put(batch, rows)), expected)
assert_close(jax.jit(gradients, out_shardings=whole)(model, batch), expected)
assert_close(step(jax.device_put(model, jax.devices()[1]), batch), expected)
apart = jax.shard_map(lambda x: model.predict(x), mesh=mesh, in_specs=P("rows"), out_specs=P("rows"), check_vma=False)
assert_close(jax.jit(apart)(jax.device_put(batch.inputs, rows)), model.predict(batch.inputs))
"""
    run_python("-c", code, devices=2)


def test_a_library_of_other_source_is_not_used(tmp_path, monkeypatch):
    monkeypatch.delenv(library.VARIABLE, raising=False)
    monkeypatch.setattr(build, "SOURCE", shutil.copytree(build.SOURCE, tmp_path / "source"))
    with (build.SOURCE / "cells.h").open("a") as file:
        print("// changed", file=file)
    assert re.match("they are not built.*build.py", library.library.__wrapped__().reason)


def test_the_variable_turns_the_kernels_off_or_is_refused(monkeypatch):
    monkeypatch.setenv(library.VARIABLE, "OFF")
    assert library.library.__wrapped__() == library.Unavailable("DL4JAX_NATIVE is off")
    monkeypatch.setenv(library.VARIABLE, "sse")
    with pytest.raises(ValueError, match="one of avx512, avx2, portable or off, not 'sse'"):
        library.library.__wrapped__()


def test_a_build_without_a_compiler_says_so_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(tmp_path / "no-compiler"))
    with pytest.raises(build.BuildError, match="no-compiler' cannot be run"):
        build.build(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(shutil.which("c++") is None, reason="needs a C++ compiler")
def test_where_there_is_a_compiler_the_kernels_are_built():
    """Otherwise a fault in the build would only turn these tests into skips."""
    assert build.library_path(build.PORTABLE).exists(), f"run: python {build.__file__}"

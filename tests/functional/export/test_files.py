"""What the exported files look like, and what is said when there can be none."""

import runpy
import sys
from dataclasses import dataclass, replace

import jax
import numpy as np
import optax
import pytest

import functional
from functional import Graph, Input, Layer, export
from functional.activations import ReLU, Softmax
from functional.core.static import Static
from functional.initializers import Normal
from functional.layers import LSTM, BatchNorm, Conv, Dense, Flatten
from functional.losses import CrossEntropy


@dataclass(frozen=True)
class Words(Static):
    words: tuple[str, ...]


@dataclass(frozen=True)
class OnlyWhenSymbolic(Layer):
    """A comparison for equality with a symbolic size is false, whatever the size turns out to be."""

    def apply(self, params, x):
        return x if x.shape[0] == 1 else -x


def model_of(layers, shape=(3,), **options):
    return functional.init(Graph.sequential(Input("x", shape), layers, Softmax(), CrossEntropy()), **options)


def exported(path):
    return jax.export.deserialize(bytearray(path.read_bytes()))


def test_source_is_short_and_plain(tmp_path):
    shared = Normal(std=0.25, mean=0.5, cutoff=2.0)
    layers = {"hidden": Dense(4, ReLU(), weight_init=shared), "out": Dense(2, weight_init=shared)}
    export.to_python(model_of(layers), tmp_path / "net.py")
    text = (tmp_path / "net.py").read_text()
    assert "from functional.layers import Dense\n" in text
    assert "NORMAL = Normal(std=0.25, mean=0.5, cutoff=2.0)\n" in text
    assert '        Node("hidden", Dense(features=4, activation=ReLU(), weight_init=NORMAL), "x"),\n' in text
    assert len(text.splitlines()) < 35
    assert runpy.run_path(str(tmp_path / "net.py"))["init"](1).num_params == 26


def test_names_stay_text(tmp_path):
    names = ['"); raise SystemExit("', "'''\"\"\"\n{x}\\", "层 1/a%2Fb", "\0\r\u2028#", "class", "file"]
    model = model_of({name: Dense(3) for name in names})
    export.to_python(model, tmp_path / "网 络.py")
    rebuilt = runpy.run_path(str(tmp_path / "网 络.py"))["load"]()
    assert rebuilt.graph == model.graph
    jax.tree.map(np.testing.assert_array_equal, rebuilt.params, model.params)


def test_long_data_lies_with_the_weights(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, Words.__module__, sys.modules[__name__])
    words = Words(tuple(f"word{index}" for index in range(1000)))
    export.to_python(model_of({"out": Dense(2)}).attach(words), tmp_path / "net.py")
    assert "word999" not in (tmp_path / "net.py").read_text()
    assert runpy.run_path(str(tmp_path / "net.py"))["load"]().attachments == (words,)


def test_an_optax_optimiser_is_said_to_be_missing(tmp_path):
    export.to_python(model_of({"out": Dense(2)}, optimizer=optax.sgd(0.1)), tmp_path / "net.py")
    assert "# The original's optimizer was code, and is not included." in (tmp_path / "net.py").read_text()


def test_a_class_that_cannot_be_imported_is_refused_and_the_old_file_stays(tmp_path):
    @dataclass(frozen=True)
    class Local(Dense):
        pass

    (tmp_path / "net.py").write_text("old")
    with pytest.raises(ValueError, match="Local cannot be imported"):
        export.to_python(model_of({"out": Local(2)}), tmp_path / "net.py")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("net.py", "old")]


def test_npz_names(tmp_path):
    model = model_of({"a/b": Dense(2), "norm": BatchNorm(affine=False)})
    export.to_npz(model, tmp_path / "weights.npz")
    with np.load(tmp_path / "weights.npz") as stored:
        assert set(stored) == {"params/a%2Fb/w", "params/a%2Fb/b", "statistics/norm/mean", "statistics/norm/var"}
    jax.tree.map(
        np.testing.assert_array_equal, export.read_npz(tmp_path / "weights.npz"), (model.params, model.statistics)
    )
    (tmp_path / "weights.npz").write_bytes((tmp_path / "weights.npz").read_bytes()[:-30])
    with pytest.raises(ValueError, match="damaged"):
        export.read_npz(tmp_path / "weights.npz")


def test_batch_and_time_are_free_and_time_is_at_least_the_window(tmp_path, rng):
    model = model_of({"conv": Conv(2, 3), "lstm": LSTM(2)}, (None, 3))
    export.to_stablehlo(model, tmp_path / "net.bin")
    function, x = exported(tmp_path / "net.bin"), rng.normal(size=(2, 3, 3)).astype("float32")
    assert str(function.in_avals[0]) == "float32[batch,time,3]"
    np.testing.assert_allclose(function.call(x), model.predict(x), atol=1e-6)
    with pytest.raises(ValueError, match=r"time >= 3|refining shapes"):
        function.call(x[:, :2])


def test_a_shape_that_the_model_lacks_must_be_given(tmp_path):
    model = model_of({"flat": Flatten(), "out": Dense(2)}, (2, 2, 3))
    model = model.replace(graph=replace(model.graph, inputs=Input("x", (None, None, 3))))
    with pytest.raises(ValueError, match=r"(?s)'x' as \[batch, height, width, 3\].*input_shape"):
        export.to_stablehlo(model, tmp_path / "net.mlir")
    with pytest.raises(ValueError, match=r"has the shape \(None, None, 3\), not \(3, 2, 2\)"):
        export.to_stablehlo(model, tmp_path / "net.mlir", input_shape=(3, 2, 2))
    export.to_stablehlo(model, tmp_path / "net.mlir", input_shape=(2, 2, 3))
    assert "tensor<?x2x2x3xf32>" in (tmp_path / "net.mlir").read_text()


def test_an_export_that_computes_something_else_is_not_written(tmp_path):
    with pytest.raises(ValueError, match="the export's 'odd' differs from the model's"):
        export.to_stablehlo(model_of({"odd": OnlyWhenSymbolic()}), tmp_path / "net.bin")
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax2onnx", None)
    with pytest.raises(ImportError, match="pip install jax2onnx onnxruntime"):
        export.to_onnx(model_of({"out": Dense(2)}), tmp_path / "net.onnx")


def test_writing_onnx_leaves_jax_as_it_was(tmp_path):
    pytest.importorskip("jax2onnx", reason="needs the onnx extra")
    export.to_onnx(model_of({"out": Dense(2)}), tmp_path / "net.onnx")
    assert jax.numpy.cumsum(np.ones((1, 2)), 1).tolist() == [[1, 2]]

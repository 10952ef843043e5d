"""Stand-ins for SameDiff layers, against what real DL4J recorded with OwnLayers.java."""

import io
import json
from dataclasses import dataclass, replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import compat
import functional
from compat import dl4j
from compat.cli import main
from compat.dl4j.schema.records import FAMILIES
from tests.oracle.defects import ScaledGradient
from tests.oracle.recordings import unzipped

pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning")

SOURCE = Path(__file__).parent / "OwnLayers.java"
FILES = unzipped(SOURCE.with_suffix(".zip").read_bytes())
X, Y, OUTPUT = (np.load(io.BytesIO(FILES[f"{name}.npy"])) for name in ("input", "label", "output"))


@dataclass(frozen=True)
class Bend(functional.Layer):
    def apply(self, params, x):
        return 2 * x + x * x


@dataclass(frozen=True)
class Product(functional.Layer):
    def apply(self, params, x, y):
        return x * y


@dataclass(frozen=True)
class Gate(functional.Layer):
    def apply(self, params, x):
        return jnp.tanh(x @ params["W"] + params["b"])


@dataclass(frozen=True)
class DrawnGate(functional.Layer):
    width: int = 3

    def init(self, key, x):
        return {"b": jnp.full(self.width, 0.3), "w": jax.random.normal(key, (x.features, self.width))}

    def apply(self, params, x):
        return jnp.tanh(x @ params["w"] + params["b"])


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "members", dict(family.members))
    dl4j.register("OwnLayers$Bend", Bend())
    dl4j.register("OwnLayers$Product", Product())


@pytest.mark.parametrize("gate", [Gate(), DrawnGate()], ids=["arrays by their keys", "arrays of its own"])
def test_it_predicts_as_dl4j_did(gate):
    with pytest.raises(compat.ConversionError, match=r"register\('OwnLayers\$Gate'"):
        compat.load(FILES["model.zip"])
    dl4j.register("OwnLayers$Gate", gate)
    np.testing.assert_allclose(compat.load(FILES["model.zip"]).predict(X), OUTPUT, atol=1e-6)


def test_it_trains_as_dl4j_did_but_for_the_doubled_gradients():
    dl4j.register("OwnLayers$Gate", Gate())
    with pytest.warns(compat.ConversionWarning, match="doubles"):
        model = compat.load(FILES["model.zip"])
    doubled = ("bend", "product", "gate")
    nodes = [replace(x, layer=ScaledGradient(x.layer, 2)) if x.name in doubled else x for x in model.graph.nodes]
    model = model.replace(graph=replace(model.graph, nodes=tuple(nodes)))
    for _ in range(3):
        model, _ = functional.train_step(model, functional.Batch(X, Y))
    theirs = compat.load(FILES["trained.zip"]).params
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), model.params, theirs)


def test_a_saved_zip_declares_what_dl4j_s_did():
    dl4j.register("OwnLayers$Gate", Gate())
    compat.save(compat.load(FILES["trained.zip"]), saved := io.BytesIO())
    ours, theirs = (json.loads(unzipped(x)["configuration.json"]) for x in (saved.getvalue(), FILES["trained.zip"]))
    ours, theirs = (each["vertices"]["gate"]["layerConf"]["layer"] for each in (ours, theirs))
    assert all(ours[key] == theirs[key] for key in ("@class", "layerParams", "updater", "regularization", "width"))


def test_in_source_the_stand_in_says_what_arrays_there_are():
    dl4j.register("Gate", DrawnGate())
    weights = dl4j.ComputationGraph.load(FILES["model.zip"]).params()
    model = compat.load(SOURCE, name="configuration", weights=weights, version="M2.1")
    np.testing.assert_allclose(model.predict(X), OUTPUT, atol=1e-6)


def test_arrays_that_do_not_fit_are_refused():
    dl4j.register("OwnLayers$Gate", DrawnGate(4))
    with pytest.raises(ValueError, match=r"gate.*stand-in draws .*\(5, 4\).* declares .*\(5, 3\)"):
        compat.load(FILES["model.zip"]).predict(X)
    dl4j.register("OwnLayers$Gate", Gate())
    dl4j.register("OwnLayers$Bend", DrawnGate())
    with pytest.raises(compat.ConversionError, match="the Java class has none"):
        compat.load(FILES["model.zip"])


def test_the_command_line_takes_a_plugin(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.zip").write_bytes(FILES["model.zip"])
    Path("gates.py").write_text(
        "import dataclasses, compat, functional\n"
        "@dataclasses.dataclass(frozen=True)\n"
        "class Linear(functional.Layer):\n"
        "    def apply(self, params, x): return x @ params['W']\n"
        "compat.dl4j.register('OwnLayers$Gate', Linear())\n"
    )
    assert main(["summary", "model.zip"]) == 1
    assert "--plugin" in capsys.readouterr().err
    assert not main(["convert", "model.zip", "--plugin", "gates.py", "-o", "run.ckpt"])
    capsys.readouterr()
    assert not main(["summary", "run.ckpt", "--plugin", "gates.py", "--json"])
    assert json.loads(capsys.readouterr().out)["parameters"] == 25 + 18 + 8

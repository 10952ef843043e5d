"""Every kind of model that the zoo and the converters make survives `functional.save` and `functional.load`."""

import json
import zipfile
from pathlib import Path

import jax
import numpy as np
import pytest

import compat
import functional
import zoo
from functional.checkpoints.records import describe_model, from_record, to_record
from tests.functional.tiny import assert_identical, run_python

pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning")

TESTS = Path(__file__).parent
DL4J = sorted(path for path in TESTS.glob("oracle/fixtures/*/*.npz") if "model.zip" in zipfile.ZipFile(path).namelist())
TENSORFLOW = sorted(TESTS.glob("compat/tensorflow/fixtures/*-tf1.npz"))


def from_dl4j(path):
    with zipfile.ZipFile(path) as archive:
        data = archive.read("trained.zip" if "trained.zip" in archive.namelist() else "model.zip")
    return compat.load(data, version=path.parent.name)


def from_tensorflow(path):
    with np.load(path) as arrays:
        weights = {name.removeprefix("initial/"): arrays[name] for name in arrays if name.startswith("initial/")}
        return compat.load(arrays["graph"].tobytes(), weights=weights)


def assert_is_described(model):
    """All but the writing of the arrays, which does not depend on the model."""
    assert describe_model(model)[1] == {}
    record, arrays = to_record(model)
    rebuilt = from_record(json.loads(json.dumps(record, allow_nan=False)), arrays, None, None)
    assert jax.tree.structure(rebuilt) == jax.tree.structure(model)
    assert all(a is b for a, b in zip(jax.tree.leaves(rebuilt), jax.tree.leaves(model), strict=True))
    assert json.dumps(to_record(rebuilt)[0]) == json.dumps(record)


@pytest.mark.parametrize("architecture", zoo.architectures())
def test_the_zoo(architecture):
    assert_is_described(jax.eval_shape(lambda: zoo.init(5, architecture=architecture)))


@pytest.mark.slow
@pytest.mark.parametrize("path", DL4J + TENSORFLOW, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_every_recorded_model(path):
    assert_is_described(from_dl4j(path) if path in DL4J else from_tensorflow(path))


def test_a_process_that_imports_only_functional_finds_the_classes(tmp_path):
    models = {
        "zoo": zoo.init(2, vector_size=3, filters=2, widths=(2,)),
        "dl4j": from_dl4j(TESTS / "oracle/fixtures/M2.1/adamFamily.npz"),
        "tensorflow": from_tensorflow(TESTS / "compat/tensorflow/fixtures/adam-tf1.npz"),
    }
    for name, model in models.items():
        functional.save(model, tmp_path / name)
    program = "import sys, functional as f\nfor name in sys.argv[1:]: f.save(f.load(name), name + '-again')"
    run_python("-c", program, *(tmp_path / name for name in models))
    for name, model in models.items():
        assert_identical(functional.load(tmp_path / f"{name}-again"), model)

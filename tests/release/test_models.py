"""Checkpoints and Python source that the release wrote still open, and still mean the same. See record.py."""

import importlib.util
import json
import re
import tarfile

import numpy as np
import pytest

import functional
from tests.release import outcomes
from tests.release.surface import FIXTURES, released

pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning", "error:.*could not be rebuilt")

with tarfile.open(FIXTURES / "models.tar.xz") as archive:
    NAMES = [name for name in archive.getnames() if "/" not in name]
QUICK = {"dl4j_batchNorm", "dl4j_graph", "functional_rows", "tensorflow_clipped", "zoo_text_cnn"}
BASES = """
Activation Affine Constraint Convolution Cost Distribution Initializer Layer Loss LossWrapper Optimizer Port
Pretrainable Procedure Rearrangement Recurrent Rule Schedule TiedWeights TunedRecurrent Units Weighted Windowed
Wrapper _Activated _HasKernel _Projected
"""
HOLDING_CODE = "FlaxLayer Given InPlaceRule"


def imported(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def assert_close(actual, expected, tolerance):
    assert actual.keys() == expected.keys()
    for name, x in expected.items():
        np.testing.assert_allclose(actual[name], x, tolerance, tolerance, err_msg=name, strict=True)


def test_the_models_hold_every_class_that_a_file_can(models):
    texts = (json.dumps(json.loads(path.read_text())) for path in models.glob("*/checkpoint/*/latest.json"))
    held = {name for text in texts for name in re.findall(r'"class": "([\w.]+)"', text)}
    others = {name.rpartition(".")[2] for name in released("classes").keys() - held}
    assert others <= {*BASES.split(), *HOLDING_CODE.split()}


@pytest.mark.parametrize("name", NAMES)
def test_the_checkpoint_opens_and_the_source_describes_the_same_model(models, name):
    """Source leaves out every default and a checkpoint none, so the two agree only while the defaults stay."""
    model, source = functional.load(models / name / "checkpoint"), imported(models / name / "exported.py")
    assert model.graph == source.GRAPH
    assert model.optimizer == source.OPTIMIZER
    assert model.procedure == getattr(source, "PROCEDURE", functional.Standard())
    assert model.numerics == getattr(source, "NUMERICS", functional.Numerics())
    params, statistics = functional.export.read_npz(source.WEIGHTS)
    assert_close(outcomes.variables(model), outcomes.variables(model.replace(params=params, statistics=statistics)), 0)


@pytest.mark.parametrize("name", [pytest.param(x, marks=() if x in QUICK else pytest.mark.slow) for x in NAMES])
@pytest.mark.promise
def test_it_predicts_and_trains_as_it_did(models, name):
    with np.load(models / name / "expected.npz") as file:
        expected = dict(file)
    model, batch = functional.load(models / name / "checkpoint"), outcomes.batch_from(expected)
    assert_close(outcomes.predictions(model, batch), outcomes.group(expected, "prediction"), 1e-5)
    if update := outcomes.group(expected, "update"):
        assert_close(outcomes.next_update(model, batch), update, 1e-5)
    if name != "functional_absent_optimizer":  # its source never could make a fresh optimiser
        exported = imported(models / name / "exported.py").load()
        assert exported.attachments == model.attachments
        assert_close(outcomes.predictions(exported, batch), outcomes.group(expected, "prediction"), 1e-5)

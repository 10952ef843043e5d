"""`compat.verify` with real DL4J: `make conformance`."""

import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

import compat
from compat import dl4j
from compat.cli import main
from compat.verification import live
from compat.verification.jvm import Java
from tests.compat.verification.test_verifying import DATA, REPLY, ZIP, plant, with_wrong_activation
from tests.oracle.recordings import FOUND, Recording, recording, unzipped

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("live_dl4j")]

SHARED = Path(__file__).resolve().parents[4] / "shared" / "dl4j"
NOT_RUN = {
    "050_ModelSerializer_Regression_CNN_1": "it lacks a preprocessor",
    "080_ModelSerializer_Regression_CNN_1": "its preprocessor contradicts its last layer",
}
HALVING = """
import org.deeplearning4j.nn.conf.preprocessor.BaseInputPreProcessor;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.workspace.*;
import org.nd4j.linalg.api.ndarray.INDArray;

public class Halve extends BaseInputPreProcessor {
    public INDArray preProcess(INDArray x, int size, LayerWorkspaceMgr memory) {
        return memory.dup(ArrayType.ACTIVATIONS, x).divi(2);
    }

    public INDArray backprop(INDArray slope, int size, LayerWorkspaceMgr memory) {
        return memory.dup(ArrayType.ACTIVATION_GRAD, slope).divi(2);
    }

    public InputType getOutputType(InputType given) {
        return given;
    }
}
"""


def shared_zips():
    """Those of a user's own Java layer are left out, since its class is not among the files."""
    found = (path for path in sorted(SHARED.rglob("*")) if path.suffix != ".npz" and "custom" not in str(path))
    return [path for path in found if path.is_file() and zipfile.is_zipfile(path) and path.stem not in NOT_RUN]


@pytest.mark.parametrize("path", shared_zips(), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_shared_zip_agrees(path):
    result = compat.verify(path)
    assert result.ok, str(result)


def test_the_recorded_reply_is_dl4j_s_and_a_planted_error_is_found(monkeypatch):
    replies, ask = [], live.ask
    monkeypatch.setattr(live, "ask", lambda *given: replies.append(ask(*given)) or replies[-1])
    plant(monkeypatch, with_wrong_activation)
    assert compat.verify(ZIP, DATA).conclusion == "They differ, first in layer 'layer1'."
    for name, recorded in np.load(REPLY).items():
        np.testing.assert_allclose(replies[0].arrays[name], recorded, atol=1e-6)


def test_a_documented_difference_is_named_as_such():
    case = recording("M2.1", "truncated")
    result = compat.verify(case.files["model.zip"])
    assert result.ok
    assert any(check.verdict == "documented" and "truncated BPTT" in check.note for check in result.checks)
    replayed = compat.verify(case.files["model.zip"], bug_compatible=True)
    assert {check.verdict for check in replayed.checks} == {"agrees"}


@pytest.mark.parametrize("name", ["imageNormalisation", "yolo", "maskedEncoderDecoder", "classificationLosses"])
def test_drawn_examples_suit_every_kind_of_network(name):
    result = compat.verify(recording("M2.1", name).files["trained.zip"])
    assert result.ok, str(result)
    assert "not compared" not in {check.verdict for check in result.checks}


def test_the_release_that_wrote_the_zip_is_the_judge():
    result = compat.verify(Recording(FOUND / "0.4.0" / "serialisedState.npz").files["trained.zip"])
    assert "DL4J 0.4.0" in result.against
    assert {check.verdict for check in result.checks} == {"agrees"}


def test_a_release_that_scans_its_jars_for_operations_finds_them():
    result = compat.verify(Recording(FOUND / "beta3" / "absoluteError.npz").files["model.zip"])
    assert {check.verdict for check in result.checks} == {"agrees"}, str(result)


@pytest.mark.parametrize(("factor", "status"), [(0.5, 0), (0.6, 1)])
def test_a_stand_in_is_judged_by_the_user_s_own_class(factor, status, tmp_path, monkeypatch):
    (tmp_path / "Halve.java").write_text(HALVING)
    subprocess.run(["javac", "-proc:none", "-cp", Java("1.0.0-M2.1").classpath(), tmp_path / "Halve.java"], check=True)
    files = unzipped(recording("M2.1", "perceptron").files["model.zip"])
    plain, halved = b'"inputPreProcessors" : { }', b'"inputPreProcessors" : {"1": {"@class": "Halve"}}'
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content.replace(plain, halved))
    monkeypatch.setattr(dl4j.InputPreProcessor, "members", dict(dl4j.InputPreProcessor.members))
    (plugin := tmp_path / "standins.py").write_text(
        f"from compat.dl4j import register\nfrom functional.layers import Rescale\nregister('Halve', Rescale({factor}))"
    )
    command = ["verify", str(tmp_path / "model.zip"), "--classpath", str(tmp_path)]
    assert main(command) == 2
    assert (main([*command, "--plugin", str(plugin)]) or 0) == status
    assert compat.verify(tmp_path / "model.zip", classpath=tmp_path).status == status
    assert "Halve" in compat.verify(tmp_path / "model.zip").obstacle

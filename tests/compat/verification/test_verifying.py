"""`compat.verify` with no Java: on saved outputs, and on a reply that real DL4J once gave."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import compat
import functional
from compat import dl4j
from compat.cli import main
from compat.common.nd4j_arrays import write_array
from compat.verification import live, verifying
from compat.verification.comparing import compare
from compat.verification.drawing import draw_inputs
from compat.verification.judging import Reply
from compat.verification.originals import Original
from compat.verification.report import Check, Verification
from functional import activations, layers
from tests.oracle.recordings import recording

REPLY = Path(__file__).parent / "reply.npz"
"""What M2.1 answered for `ZIP` and `DATA`. A live test checks that it still does."""
CASE = recording("M2.1", "perceptron")
ZIP, DATA, OUTPUT = CASE.files["normalized.zip"], CASE["input_0"], CASE["output_0"]


@pytest.fixture
def recorded_judge(monkeypatch):
    monkeypatch.setattr(verifying, "missing_programs", list)
    monkeypatch.setattr(live, "ask", lambda *_: Reply(dict(np.load(REPLY)), {}))


def plant(monkeypatch, spoil):
    """Every model that is loaded from now on has an error."""
    for module in (verifying, live):
        monkeypatch.setattr(module, "load", lambda *given, **options: spoil(compat.load(*given, **options)))


def with_wrong_activation(model, name="layer1"):
    def spoil(node):
        is_chosen = node.name == name and isinstance(node.layer, layers.Dense)
        return replace(node, layer=replace(node.layer, activation=activations.Softsign())) if is_chosen else node

    return model.replace(graph=replace(model.graph, nodes=tuple(map(spoil, model.graph.nodes))))


def with_wrong_scaling(model):
    return model.with_scaling({"input": functional.Scaling((0.0,), (2.0,), None)})


def with_wrong_pipeline(model):
    return model.replace(optimizer=replace(model.optimizer, mini_batch=False, pipeline="beta3"), step=model.step + 3)


@pytest.mark.usefixtures("recorded_judge")
class TestAgainstDl4j:
    def test_a_true_conversion_agrees_in_every_stage(self):
        result = compat.verify(ZIP, DATA)
        assert (result.ok, result.status, result.changed_classes) == (True, 0, (0, 3))
        assert {(check.stage, check.verdict) for check in result.checks} == {
            (stage, "agrees") for stage in ("features", "layer", "output", "update")
        }

    @pytest.mark.parametrize(
        ("spoil", "stage", "name"),
        [
            (with_wrong_scaling, "features", "input"),
            (with_wrong_activation, "layer", "layer1"),
            (with_wrong_pipeline, "update", "layer0"),
        ],
    )
    def test_a_planted_error_is_found_where_it_is(self, monkeypatch, spoil, stage, name):
        plant(monkeypatch, spoil)
        result = compat.verify(ZIP, DATA)
        assert (result.status, result.first_difference.stage, result.first_difference.name) == (1, stage, name)
        assert repr(name) in str(result).splitlines()[-1]

    def test_what_dl4j_cannot_run_is_not_a_difference(self, monkeypatch):
        monkeypatch.setattr(live, "ask", lambda *_: Reply({}, {"restore": "ClassNotFoundException: Mine"}))
        result = compat.verify(ZIP, DATA)
        assert (result.ok, result.status) == (False, 2)
        assert "could not open the model: ClassNotFoundException: Mine" in str(result)


def test_a_documented_difference_excuses_only_the_layers_that_its_gradient_reaches():
    model, known = compat.load(ZIP), [compat.common.errors.KnownDifference("a defect", ["layer1"])]
    verdicts = [
        live._excused(Check("update", node.name, "differs"), model, known).verdict for node in model.graph.nodes
    ]
    assert verdicts == ["documented", "documented", *["differs"] * (len(verdicts) - 2)]


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        ([1, np.nan], [1, 2], "differs"),
        ([1, 2], [1, np.nan], "differs"),
        ([1e-9, 2e-9], [1e-9, 3e-9], "differs"),
        ([1, 2, 3], [1, 2], "differs"),
        ([1, np.inf], [1, np.inf], "agrees"),
        ([np.nan], [np.nan], "not compared"),
    ],
)
def test_odd_values_are_never_taken_for_agreement(ours, theirs, verdict):
    (check,) = compare("output", compat.load(ZIP), lambda _: {"y": np.array(ours)}, {"y": np.array(theirs)})
    assert check.verdict == verdict


def saved(array, kind):
    stream = io.BytesIO()
    if kind == "printed":  # INDArray.toString()
        return ("[" + ",\n ".join("[" + ", ".join(f"{x:9.4f}" for x in row) + "]" for row in array) + "]").encode()
    writers = {"bin": write_array, "npy": np.save, "csv": lambda *pair: np.savetxt(*pair, delimiter=";")}
    writers[kind](stream, array)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["bin", "npy", "csv", "printed"])
def test_saved_outputs_are_a_judge(kind):
    assert compat.verify(CASE.files["model.zip"], DATA, saved(OUTPUT, kind)).ok
    wrong = compat.verify(CASE.files["model.zip"], DATA, saved(np.roll(OUTPUT, 1, 1), kind))
    assert (wrong.status, wrong.changed_classes) == (1, (3, 3))


def test_outputs_for_other_examples_are_an_error():
    with pytest.raises(ValueError, match=r"shape \[2, \d\], but for this data the model gives \[3, \d\]"):
        compat.verify(ZIP, DATA, OUTPUT[:2])


def test_the_command_s_status_says_agree_differ_or_could_not_tell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    files = {"m.zip": ZIP, "x.bin": saved(DATA, "bin"), "y.csv": saved(OUTPUT, "csv")}
    for name, content in files.items():
        Path(name).write_bytes(content)
    for line, status, said in [
        ("m.zip --data x.bin --expected y.csv --no-normalize --report r.html", 0, "They agree."),
        ("m.zip --data x.bin --expected y.csv", 1, "They differ, first in output"),
        ("m.zip", 2, "Install a JDK (11 or later) and Maven"),
        ("m.zip --expected y.csv", 2, "go with the data"),
        ("y.csv", 2, "error: "),
    ]:
        assert main(["verify", *line.split()]) == status
        assert said in "".join(capsys.readouterr())
    assert "They agree." in Path("r.html").read_text()
    assert compat.verify("m.zip", "x.bin", "y.csv", normalize=False).ok


def test_names_stay_text_in_the_report_and_a_long_table_is_short(tmp_path):
    checks = [Check("layer", f"<b>{n}", "differs" if n >= 20 else "agrees", n * 1e-7, 1e-4) for n in range(30)]
    result = Verification("<script>.zip", "DL4J", tuple(checks), notes=("<i>",))
    result.save_report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.count("&lt;b&gt;") == 31
    assert not any(tag in page + result._repr_html_() for tag in ("<b>", "<script>", "<i>"))
    assert "<b>20 and 9 more" in str(result)
    assert len(str(result).splitlines()) < 12


@pytest.mark.parametrize(("name", "shape"), [("channelsLastImages", (5, 7, 2)), ("embeddedSequences", (12,))])
def test_inputs_are_drawn_in_a_shape_that_the_file_only_implies(name, shape):
    model = compat.load(recording("M2.1", name).files["model.zip"])
    first, *others = draw_inputs(model, np.random.default_rng(0), None, live.flattened_images(model))
    (x,) = first.inputs.values()
    assert x.shape[1:] == shape
    assert bool(first.input_mask) == bool(others) == (len(shape) == 1)
    assert np.isfinite(model.predict(first.inputs, mask=first.input_mask)[0]).all()


def test_the_update_is_compared_without_noise():
    layer = dl4j.OutputLayer.Builder().nIn(2).nOut(2).dropOut(0.5).weightNoise(dl4j.DropConnect(0.5)).build()
    noisy = dl4j.NeuralNetConfiguration.Builder().list(layer).build()
    quiet = Original({"configuration.json": noisy.toJson().encode()}).without_noise()
    layer = type(noisy).fromJson(quiet.entries["configuration.json"].decode()).getConf(0).layer
    assert (layer.iDropout, layer.weightNoise) == (None, None)
    assert quiet.without_noise() == quiet

"""Masks through wrappers. ``last_step/Record.java`` wrote the files beside it, with DL4J 1.0.0-M2.1."""

import json
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import compat
import functional
from compat import dl4j
from tests.oracle import driver, judge
from tests.oracle.defects import emptied_examples
from tests.oracle.networks import draw_networks
from tests.oracle.recordings import FOUND, Recording, recordings
from tests.oracle.sequences import pairs_never_met

pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning")


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("last_step/*.zip")), ids=lambda path: path.stem)
def test_the_last_step_s_layer_sees_the_mask(path):
    case = {key: np.array(value, "f") for key, value in json.loads(path.with_suffix(".json").read_text()).items()}
    model = compat.load(path)
    fitted, _ = functional.train_step(model, functional.Batch(case["x"], case["y"], input_mask=case["mask"]))
    for each, expected in ((model, "output"), (fitted, "output_after_fit")):
        np.testing.assert_allclose(each.predict(case["x"], mask=case["mask"]), case[expected], atol=1e-6)


def test_a_mask_zero_layer_that_would_mask_features_is_refused():
    cell = dl4j.LSTM.Builder().nIn(2).nOut(2).dataFormat(dl4j.RNNFormat.NWC).build()
    conf = dl4j.NeuralNetConfiguration.Builder().list(dl4j.MaskZeroLayer(dl4j.Bidirectional(cell), 0)).build()
    with pytest.raises(compat.ConversionError, match="takes the features for the time steps"):
        dl4j.to_model(conf)


def test_an_example_with_no_last_step_is_the_only_one_to_differ_and_the_user_is_told():
    case = Recording(FOUND / "beta3" / "emptiedExample.npz")
    with pytest.warns(compat.ConversionWarning, match="masks every step of an example"):
        model = compat.load(case.files["model.zip"])
    differs = np.abs(model.predict(case["input_0"]) - case["output_0"]).max(1) > judge.OUTPUT_TOLERANCE
    assert differs.tolist() == emptied_examples(case, model).tolist() == [False, True, False]


@pytest.mark.parametrize("release", [driver.NEWEST, "beta2", "0.4.0"])
def test_a_hundred_random_networks_have_every_pair_of_choices(release):
    plans = [network.plan for network in islice(draw_networks(release, 0), 100) if network.plan]
    assert not pairs_never_met(plans, release)
    assert pairs_never_met([plan for plan in plans if plan.mask != "left"], release)


@pytest.mark.parametrize("case", recordings(FOUND), ids=str)
def test_what_random_networks_found_stays_mended(case):
    assert "outputs" in judge.judge_briefly(case, tuned=False)

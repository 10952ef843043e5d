"""Checks that run real DL4J: `make conformance`."""

import io

import numpy as np
import pytest

import compat
import functional
from compat.dl4j.lowering.parameters import FlatLayout
from tests.oracle import campaign, driver, judge
from tests.oracle.defects import left_out, with_defects
from tests.oracle.recordings import recordings
from tests.oracle.sequences import pairs_never_met

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("live_dl4j"),
    pytest.mark.filterwarnings("ignore::compat.ConversionWarning"),
]

NOT_RESTORED = {
    "M2.1/rampSchedule": "DL4J cannot read a RampSchedule",
    "beta7/learnedAttention": "M2.1 cannot run this layer, even when it has built it",
    "beta7/sequenceBatchNorm": "M2.1 has no use for the preprocessors round this layer",
    "0.9.1/batchPreprocessors": "1.0.0 has removed these preprocessors",
    "0.9.1/boltzmannMachines": "1.0.0 has removed RBM",
    "0.9.1/pretrainedBoltzmannMachine": "1.0.0 has removed RBM",
}


@pytest.mark.parametrize("release", driver.VERSIONS)
def test_random_networks_agree(release, tmp_path):
    outcome = campaign.run(release, 100, tmp_path, train_every=2)
    assert not outcome.disagreements
    assert not pairs_never_met(outcome.plans, release)
    assert outcome.counts["training"] > 30  # of 50: DL4J itself fails on some


def test_a_few_random_networks_agree(tmp_path):
    outcome = campaign.run(driver.NEWEST, 20, tmp_path, seed=1)
    assert not outcome.disagreements
    assert outcome.counts["training"] > 10


def test_dl4j_restores_our_zips(tmp_path, recwarn):
    cases, models, disagreements = {}, {}, {}
    for case in recordings(having="output_0"):
        if str(case) in NOT_RESTORED:
            continue
        name, is_trained = str(case).replace("/", "-"), "resumed_parameters" in case
        model, saved = judge.load(case, "trained.zip" if is_trained else "model.zip"), io.BytesIO()
        recwarn.clear()
        compat.save(model, saved, updater_state=case.name != "adaBelief")  # M2.1 cannot set that updater up
        if any("differently" in str(warning.message) for warning in recwarn):
            continue  # the user is told that today's DL4J computes something else
        arrays = {key[:-4]: case[key[:-4]] for key in case.files if key.startswith(("input_", "label_"))}
        resumes = is_trained and case.release == driver.NEWEST and "resumed_parameters" not in left_out(case)
        given = {key: array for key, array in arrays.items() if resumes or key.startswith("input_")}
        driver.write_request(tmp_path / f"{name}.npz", saved.getvalue(), given)
        cases[name], models[name] = case, model
    replies = driver.restore(tmp_path)
    assert len(replies) == len(cases)
    for reply in replies:
        case, model = cases[reply.name], models[reply.name]
        try:
            assert not reply.failures, reply.failures
            outputs = model.predict(case.arrays("input"), mask=case.masks("input"), outputs=output_names(model))
            for ours, theirs in zip(outputs, reply.arrays("output"), strict=True):
                judge.assert_close(ours, theirs, judge.OUTPUT_TOLERANCE, "output")
            if "resumed_parameters" in reply:
                resumed = functional.train_step(with_defects(case, model), judge.batch_of(case))[0]
                layout = FlatLayout(judge.configuration_of(model))
                flat = layout.flatten(resumed.params, resumed.statistics)
                judge.assert_same_arrays(layout, flat, np.ravel(reply["resumed_parameters"]), "resumed")
        except AssertionError as error:
            disagreements[reply.name] = str(error)[:300]
    assert not disagreements


def output_names(model):
    return [port.name for port in model.graph.outputs]

"""The converter against everything that real DL4J recorded."""

import json
import warnings

import numpy as np
import pytest

import compat
from compat import dl4j
from compat.dl4j.conf.configuration import read_network
from compat.dl4j.data.transform.cells import DataVecRecord
from compat.dl4j.lowering.parameters import FlatLayout
from compat.dl4j.schema.records import FAMILIES
from tests.oracle import judge
from tests.oracle.recordings import recording, recordings

pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning")


@pytest.mark.parametrize("case", recordings(having="output_0"), ids=str)
def test_follows_dl4j(case):
    judge.judge(case)


UNRECORDED = {
    "Convolution2D": "another name for ConvolutionLayer",
    "Pooling1D": "another name for Subsampling1DLayer",
    "Pooling2D": "another name for SubsamplingLayer",
    "WeightInitNormalized": "removed in 0.7.0",
    "WeightInitSize": "removed in 0.7.0",
    "WeightInitVI": "removed in 0.7.0",
    "KerasFlattenRnnPreprocessor": "made only by the Keras import",
    "PermutePreprocessor": "made only by the Keras import",
    "ReshapePreprocessor": "made only by the Keras import",
    "TensorFlowCnnToFeedForwardPreProcessor": "made only by the Keras import",
    "BinomialSamplingPreProcessor": "random even in inference",
}


def names_in(data):
    """Class names, and the keys that old dialects wrap objects in."""
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield str(value.rpartition(".")[2] if key in ("@class", "type") and isinstance(value, str) else key).lower()
        if isinstance(value, dict | list):
            yield from names_in(value)


def test_every_record_has_a_case():
    usable = [case for case in recordings() if "output_0" in case or "moments" in case.facts]
    seen = {name for case in usable for name in names_in(json.loads(case.files["configuration.json"]))}
    for family in FAMILIES.values():
        if issubclass(family, DataVecRecord):  # they are judged in tests/compat/dl4j/data
            continue
        ours = {kind for kind in family.members.values() if kind.__module__.startswith("compat.dl4j.")}
        unseen = ours - {kind for name, kind in family.members.items() if name in seen}
        assert {kind.__name__ for kind in unseen} <= UNRECORDED.keys()


@pytest.mark.parametrize("case", [case for case in recordings() if "moments" in case.facts], ids=str)
def test_fresh_parameters_have_dl4j_s_distribution(case):
    model = compat.load(case.files["configuration.json"])
    table = FlatLayout(judge.configuration_of(model)).table(model.params, model.statistics)
    assert len(table) == len(case.facts["moments"])
    positions = {node: str(index) for index, node in enumerate(dict.fromkeys(node for node, _ in table))}
    for (node, key), ours in table.items():
        moments = case.facts["moments"]
        theirs = moments.get(f"{node}_{key}") or moments[f"{positions[node]}_{key}"]
        # Five standard errors of the difference of two samples; skewed ones have a noisier deviation.
        allowed = 5 * theirs["std"] * np.sqrt(2 / ours.size) + 1e-6
        assert ours.mean() == pytest.approx(theirs["mean"], abs=allowed), (node, key)
        assert ours.std() == pytest.approx(theirs["std"], abs=allowed), (node, key)
        if theirs["max"] - theirs["min"] < 4.7 * theirs["std"] and ours.size > 500:  # bounded, so the range is telling
            assert np.ptp(ours) == pytest.approx(theirs["max"] - theirs["min"], rel=0.05), (node, key)


def test_a_ramp_schedule_is_refused_from_a_file_and_followed_when_built():
    case = recording("M2.1", "rampSchedule")
    with pytest.raises(compat.ConversionError, match="RampSchedule without its settings"):
        judge.judge_training(case, judge.load(case))
    conf = judge.configuration_of(judge.load(case))
    conf.getConf(0).getLayer().setIUpdater(dl4j.Sgd(dl4j.RampSchedule(dl4j.FixedSchedule(0.2), 3)))
    judge.judge_training(case, dl4j.to_model(conf, weights=judge.stored(case, "model.zip", "coefficients.bin")))


@pytest.mark.parametrize("case", recordings(having="configuration.yaml"), ids=str)
def test_yaml_reads_as_the_json_does(case):
    from_json, from_yaml = (compat.load(case.files[f"configuration.{kind}"]) for kind in ("json", "yaml"))
    assert from_yaml.origin == from_json.origin
    conf = judge.configuration_of(from_json)
    assert type(conf).fromYaml(conf.toYaml()) == conf


@pytest.mark.parametrize("case", recordings(having="output_0"), ids=str)
def test_every_key_that_dl4j_writes_is_understood(case):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        conf = read_network(json.loads(case.files["configuration.json"]))[0]
        assert type(conf).fromJson(conf.toJson()) == conf
    assert not [str(warning.message) for warning in caught if "has no setting" in str(warning.message)]

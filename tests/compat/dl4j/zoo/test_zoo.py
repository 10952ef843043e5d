"""The zoo against the configurations that real DL4J builds."""

import re
from pathlib import Path

import numpy as np
import pytest

import compat
from compat import dl4j
from compat.dl4j.lowering.parameters import FlatLayout
from tests.compat.dl4j.java.snippets import differences
from tests.compat.dl4j.zoo.record_zoo import recorded

CHANGED = {
    "seed": 5,
    "numClasses": 3,
    "updater": dl4j.AdaGrad(0.25, 1e-6),
    "weightInit": "UNIFORM",
    "transferFunction": "tanh",
    "embeddingSize": 16,
    "maxLength": 9,
    "totalUniqueCharacters": 11,
    "nBoxes": 2,
    "priorBoxes": ((1, 2), (3, 4)),
}
"""As in RecordZoo.java."""

DIFFERENCES = {
    r".*": "poolingDimensions",  # DL4J spells out the default, which is every spatial axis
    r"(0.9.1|.*alpha)/VGG.*": "seed",  # DL4J ignores the seed, and takes the time
    r"0.9.1/(Face.*|(Alex|Incep).*changed.*)": r"(bottleneck.layerConf|8).layer.nin",  # its fixed size cannot run
    r"0.9.1/ResNet50.*": r"iupdater.(epsilon|rmsDecay)",  # of the normalisations, whose rate is 0
}


def model_of(case):
    release, name, variant = re.fullmatch(r"(.*)/(\w+)\.(\w+)\.json", case).groups()
    kind, shape = getattr(dl4j, name), (9, 11) if name.startswith("Text") else (2, 256, 320)
    if release in ("0.9.1", "1.0.0-alpha"):
        model = kind(7, 5, 2 if variant == "changed" else 1) if release == "0.9.1" else kind(7, 5)
        if variant == "changed":
            model.setInputShape([shape])
        return model
    builder = kind.builder().version(release).numClasses(7)
    for setting, value in (CHANGED | {"inputShape": shape}).items() if variant == "changed" else ():
        if setting in kind.fields:
            getattr(builder, setting)(value)
    return builder.build()


def marked(case):
    is_quick = re.search(r"M2.1/.*changed|0.9.1/(Alex|Goog|Text).*default|/(LeNet|VGG16)\.default", case)
    return pytest.param(case, marks=[] if is_quick else [pytest.mark.slow])


@pytest.mark.parametrize("case", [marked(name) for name in recorded() if name.endswith(".json")])
def test_the_configuration_is_dl4j_s(case):
    model = model_of(case)
    ours = model.conf()
    real = type(ours).fromJson(recorded()[case], model.release.name)
    allowed = "|".join(fields for cases, fields in DIFFERENCES.items() if re.fullmatch(cases, case))
    assert [step.name for step in ours.declared_steps()] == [step.name for step in real.declared_steps()]
    assert [
        each for each in differences(ours.to_json(), real.to_json()) if not re.search(f"({allowed})$", each[0])
    ] == []


@pytest.mark.parametrize("case", [name for name in recorded() if re.search(r"(M2.1/.*|GoogLeNet).default.txt", name)])
def test_the_input_shape_and_the_pretrained_files_are_dl4j_s(case):
    model, (shape, *files) = model_of(case.replace(".txt", ".json")), recorded()[case].splitlines()
    assert f"shape {list(model.metaData().getInputShape()[0])}" == shape
    theirs = {kind: (url.rpartition("/")[2], int(checksum)) for kind, url, checksum in map(str.split, files)}
    assert {kind: model.published_as(kind) for kind in dl4j.PretrainedType if model.pretrainedAvailable(kind)} == theirs


def test_nasnet_is_the_paper_s_mobile_network():
    """DL4J cannot build its own. Keras publishes 5,326,716 parameters for the same design."""
    assert "1.0.0-M2.1/NASNet.default.error" in recorded()
    mobile = dl4j.NASNet.builder().numClasses(1000).numBlocks(4).stemFilters(32).skipReduction(False).build()
    with pytest.warns(compat.ConversionWarning, match="network of the paper"):
        assert FlatLayout(mobile.conf()).size == 5_326_716


def test_init_gives_a_network_that_runs():
    network = dl4j.LeNet.builder().numClasses(3).inputShape([1, 8, 4]).build().init()
    assert network.numParams() == (25 * 20 + 20) + (25 * 20 * 50 + 50) + (2 * 50 * 500 + 500) + (500 * 3 + 3)
    np.testing.assert_allclose(network.output(np.ones((2, 32), "float32")).sum(1), 1, rtol=1e-5)


def test_a_classifier_needs_its_number_of_classes():
    with pytest.raises(compat.ConversionError, match="VGG16 needs numClasses"):
        dl4j.VGG16.builder().build().conf()


def test_pretrained_weights_come_from_dl4j_s_cache_or_are_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    model, folder = dl4j.LeNet.builder().build(), tmp_path / ".deeplearning4j" / "models" / "lenet"
    with pytest.raises(compat.ConversionError, match="no IMAGENET weights for LeNet; it has MNIST"):
        model.initPretrained()
    with pytest.raises(compat.ConversionError, match=f"lenet_dl4j_mnist_inference.zip, which is not in {folder}"):
        model.initPretrained("MNIST")
    conf = dl4j.NeuralNetConfiguration.Builder().list(dl4j.OutputLayer(nIn=2, nOut=2)).build()
    dl4j.MultiLayerNetwork(conf, np.arange(6.0)).save(tmp_path / "own.zip")
    assert model.initPretrained("MNIST", weights=tmp_path / "own.zip").params().tolist() == [0, 1, 2, 3, 4, 5]
    folder.mkdir(parents=True)
    (tmp_path / "own.zip").rename(folder / "lenet_dl4j_mnist_inference.zip")
    with pytest.warns(compat.ConversionWarning, match="checksum differs"):
        assert model.initPretrained(dl4j.PretrainedType.MNIST).params().tolist() == [0, 1, 2, 3, 4, 5]

import io

import numpy as np
import pytest

import compat
from compat import ConversionError
from compat.dl4j import ModelGuesser, ModelSerializer
from compat.dl4j import data as dl4j
from compat.dl4j.data import DataSet, MultiDataSet, NormalizerSerializer, NormalizerStandardize, ViewIterator
from compat.dl4j.data.normalizer_files import StoredNormalizer
from tests.compat.dl4j.data.judge.recorded import recorded
from tests.mutations import outcomes
from tests.oracle.recordings import recording, recordings

SERIALIZER = NormalizerSerializer.getDefault()
# As tests/oracle/java/DataFiles.java makes them.
FRESH = {
    "standardize": NormalizerStandardize,
    "standardize_labels": NormalizerStandardize,
    "min_max": dl4j.NormalizerMinMaxScaler,
    "min_max_labels": lambda: dl4j.NormalizerMinMaxScaler(-1, 2),
    "image": lambda: dl4j.ImagePreProcessingScaler(-0.5, 1.5, 4),
    "multi_standardize": dl4j.MultiNormalizerStandardize,
    "multi_standardize_labels": dl4j.MultiNormalizerStandardize,
    "multi_min_max": dl4j.MultiNormalizerMinMaxScaler,
    "multi_min_max_labels": lambda: dl4j.MultiNormalizerMinMaxScaler(-1, 2),
    "multi_hybrid": lambda: (
        dl4j.MultiNormalizerHybrid().standardizeAllInputs().minMaxScaleInput(1, -1, 2).standardizeOutput(1)
    ),
}
CASES = [
    pytest.param(case, name, id=f"{case}-{name}")
    for case in recordings(having="dataset.bin") + recordings(having="multidataset.bin")
    for name in FRESH
    if f"{name}.bin" in case
]


def written(normalizer):
    SERIALIZER.write(normalizer, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(("case", "name"), CASES)
def test_fitted_and_restored_normalisers_transform_as_dl4j_did(case, name):
    def load():
        return (
            MultiDataSet().load(case.files["multidataset.bin"])
            if "multi" in name
            else DataSet().load(case.files["dataset.bin"])
        )

    fitted, stored = FRESH[name](), case.files[f"{name}.bin"]
    if name.endswith("labels"):
        fitted.fitLabel(True)
    fitted.fit(ViewIterator(load(), 2))
    for normalizer in (fitted, SERIALIZER.restore(stored), fitted.stored.restore()):
        normalizer.transform(data := load())
        expected = case.arrays(f"{name}_input") + case.arrays(f"{name}_label")
        for ours, theirs in zip(data.groups[0] + data.groups[1], expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)
    if case.release == "M2.1":
        assert written(SERIALIZER.restore(stored)) == stored
        assert len(written(fitted)) == len(stored)


def test_arrays_change_in_place_and_revert(rng):
    x, y = rng.normal(5, 3, (20, 3)), rng.normal(100, 10, (20, 1))
    x[:, 1] = 7
    normalizer = NormalizerStandardize()
    normalizer.fitLabel(True)
    normalizer.fit(DataSet(x, y))
    features, labels = x.copy(), y.copy()
    normalizer.transform(features)
    normalizer.transformLabel(labels)
    np.testing.assert_allclose([features.mean(0), features.std(0)], [[0, 0, 0], [1, 0, 1]], atol=1e-12)
    normalizer.revertFeatures(features)
    normalizer.revertLabels(labels)
    np.testing.assert_allclose(np.hstack([features, labels]), np.hstack([x, y]))


def test_an_iterator_scales_each_pass_once():
    iterator = ViewIterator(DataSet(np.full((3, 2), 255, "uint8"), np.eye(3)), 2)
    iterator.setPreProcessor(dl4j.ImagePreProcessingScaler())
    assert [batch.getFeatures().max() for _ in range(2) for batch in iterator] == [1, 1, 1, 1]


def test_misuse_is_named():
    with pytest.raises(ValueError, match="fit it first"):
        NormalizerStandardize().transform(np.ones((2, 2)))
    with pytest.raises(TypeError, match="floats"):
        NormalizerStandardize([0], [2]).transform(np.ones((2, 1), int))
    with pytest.raises(ValueError, match="learnt on 1 features"):
        NormalizerStandardize([0], [2]).transform(np.ones((2, 3)))
    with pytest.raises(ConversionError, match="Java-serialised"):
        SERIALIZER.restore(b"\xac\xed\x00\x05" + bytes(20))


@pytest.mark.parametrize("name", ["multi_hybrid", "multi_min_max_labels"])
def test_mutations_give_a_normaliser_or_our_error(name, rng):
    original = recording("M2.1", "maskedEncoderDecoder").files[f"{name}.bin"]
    assert outcomes(SERIALIZER.restore, original, rng, 500, ConversionError) == {"read", "refused"}


SEEN = np.float32([[1, 0, 5, -1e-5, -2.5e-5], [2, 0, 5, 0, 0], [3, 0, 5, 1e-5, 2.5e-5]])


def transformed(normalizer, array):
    normalizer.fit(dl4j.DataSet(SEEN, np.zeros((3, 1))))
    normalizer.transform(array := np.float32(array))
    return array.ravel()


@pytest.mark.parametrize("version", [name.removesuffix(".json") for name in recorded("Scalers")])
def test_constant_columns_and_vgg16_s_means_are_as_in_each_release(version):
    real, fresh = recorded("Scalers").json(f"{version}.json"), [[2, 1, 6, 1, 1]]
    standardize = dl4j.NormalizerStandardize(version=version)
    np.testing.assert_allclose(transformed(standardize, fresh), real["standardize"], 1e-6)
    standardize.stored.restore().transform(again := np.float32(fresh))  # a file is read by the newest rule
    np.testing.assert_allclose(again[0], real["standardize"], 1e-6)
    np.testing.assert_allclose(transformed(dl4j.NormalizerMinMaxScaler(), fresh), real["minMax"], 1e-6)
    vgg16 = dl4j.VGG16ImagePreProcessor(version=version)
    np.testing.assert_allclose(transformed(vgg16, np.zeros((1, 3, 1, 1))), real["vgg16"], 1e-6)


def test_the_image_scaler_scales_labels_that_it_is_given():
    scaler, labels = dl4j.ImagePreProcessingScaler(), np.full((1, 3, 1, 1), 51.0)
    scaler.transformLabel(labels)
    np.testing.assert_allclose(labels.ravel(), recorded("Scalers").json("1.0.0-M2.1.json")["transformLabel"])
    scaler.revertLabels(labels)
    np.testing.assert_allclose(labels, 51)


@pytest.mark.parametrize(("version", "divisor"), [(None, 1), ("1.0.0-beta7", 1e-5)])
def test_a_zip_s_normaliser_follows_its_release(version, divisor, tmp_path):
    model = compat.load(recorded("Systems")["table/model.zip"], version=version)
    compat.save(model, tmp_path / "again.zip")
    for normalizer in (
        model.attachment(StoredNormalizer).restore(),
        ModelGuesser.loadNormalizer(tmp_path / "again.zip"),
    ):
        assert normalizer.scaling(0, 0).divisor[7] == pytest.approx(divisor)  # that column was always 7


def test_a_zip_that_m2_may_have_written_says_which_rule_it_takes(tmp_path):
    (path := tmp_path / "model.zip").write_bytes(
        next(case for case in recordings() if str(case).startswith("beta7") and "model.zip" in case.files).files[
            "model.zip"
        ]
    )
    ModelSerializer.addNormalizerToModel(path, NormalizerStandardize([0.0, 0.0], [2.0, 1e-5]))
    with pytest.warns(compat.ConversionWarning, match="never varied. It is divided by 1e-5"):
        assert ModelSerializer.restoreNormalizerFromFile(path).scaling(0, 0).divisor == pytest.approx((2, 1e-5))
    stored = compat.load(path, version="1.0.0-M2").attachment(StoredNormalizer)
    assert stored.restore().scaling(0, 0).divisor == (2, 1)

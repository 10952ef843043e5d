import io

import numpy as np
import pytest

from compat import ConversionError
from compat.dl4j import data as dl4j
from compat.dl4j.data import DataSet, MultiDataSet, NormalizerSerializer, NormalizerStandardize, ViewIterator
from tests.mutations import outcomes
from tests.oracle.recordings import recording, recordings

SERIALIZER = NormalizerSerializer.getDefault()
# As tests/oracle/java/driver/DataFiles.java makes them.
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

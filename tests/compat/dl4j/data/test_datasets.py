import io

import numpy as np
import pytest

import compat
import functional
from compat.dl4j.data import DataSet, IrisDataSetIterator, ListDataSetIterator, MnistDataSetIterator, MultiDataSet
from tests.mutations import outcomes
from tests.oracle.recordings import recording, recordings

SAVED = [
    pytest.param(kind, case, name, id=str(case))
    for kind, name in ((DataSet, "dataset.bin"), (MultiDataSet, "multidataset.bin"))
    for case in recordings(having=name)
]


def saved(data):
    data.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(("kind", "case", "name"), SAVED)
def test_files_of_real_dl4j(kind, case, name):
    data = kind().load(case.files[name])
    expected = MultiDataSet(case.arrays("input"), case.arrays("label"), case.masks("input"), case.masks("label"))
    assert (data.toMultiDataSet() if kind is DataSet else data) == expected
    assert kind().load(saved(data)) == data
    if case.release == "M2.1":
        assert len(saved(data)) == len(case.files[name])


def test_saved_mnist_batch(shared):
    data = DataSet().load(shared / "dl4j/dataset-mnist/mnist-train-0.bin")
    assert data.getFeatures().shape == (64, 784)
    assert data.getFeatures().sum(dtype=float) == pytest.approx(7216.098, abs=1e-2)
    assert data.getLabels().argmax(1)[:10].tolist() == [6, 7, 7, 4, 5, 8, 6, 4, 5, 6]
    assert not data.hasMaskArrays()


def test_labels_that_are_the_features_stay_so():
    x = np.arange(6.0).reshape(3, 2)
    data = DataSet().load(saved(DataSet(x, x)))
    data.shuffle(1)
    assert data.getLabels() is data.getFeatures()


@pytest.mark.parametrize(("kind", "case"), [(DataSet, "perceptron"), (MultiDataSet, "maskedEncoderDecoder")])
@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
def test_mutations_give_data_or_our_error(kind, case, rng):
    original = recording("M2.1", case).files[f"{kind.__name__.lower()}.bin"]
    assert outcomes(kind().load, original, rng, 500, compat.ConversionError) == {"read", "refused"}


def test_merging_pads_and_masks_sequences():
    long, short = DataSet(np.ones((1, 1, 3)), [[0, 1]]), DataSet(np.full((1, 1, 2), 2), [[1, 0]], [[0, 1]])
    features, labels, mask, label_mask = DataSet.merge([long, short]).batch
    assert features.tolist() == [[[1, 1, 1]], [[2, 2, 0]]]
    assert (labels.tolist(), mask.tolist(), label_mask) == ([[0, 1], [1, 0]], [[1, 1, 1], [0, 1, 0]], None)


def test_shuffling_and_splitting_keep_rows_together():
    data = DataSet(np.arange(10)[:, None], -np.arange(10)[:, None])
    data.shuffle(0)
    split = data.splitTestAndTrain(0.65)
    assert (split.getTrain().numExamples(), split.getTest().numExamples()) == (6, 4)
    whole = DataSet.merge(split)
    assert sorted(whole.getFeatures().ravel()) == list(range(10)) != whole.getFeatures().ravel().tolist()
    assert np.array_equal(whole.getFeatures(), -whole.getLabels())


def test_java_and_python_iteration():
    iterator = ListDataSetIterator(DataSet(np.zeros((5, 3)), np.zeros((5, 2))).asList(), 2)
    assert (iterator.inputColumns(), iterator.totalOutcomes(), iterator.batch()) == (3, 2, 2)
    assert [iterator.next().numExamples(), iterator.next(3).numExamples(), iterator.hasNext()] == [2, 3, False]
    with pytest.raises(IndexError, match="reset"):
        iterator.next()
    assert [batch.numExamples() for batch in iterator] == [2, 2, 1]


def test_functional_takes_data_sets_and_iterators():
    case = recording("M2.1", "perceptron")
    model, data = compat.load(case.files["model.zip"]), DataSet().load(case.files["dataset.bin"])
    expected = functional.evaluate(model, (case["input_0"], case["label_0"])).loss
    for given in (data, ListDataSetIterator(data.asList(), 3)):
        assert functional.evaluate(model, given).loss == pytest.approx(expected)


def test_iris():
    first, second = IrisDataSetIterator(100, 120)
    assert (first.labelCounts(), second.labelCounts()) == ({0: 50, 1: 50}, {2: 20})
    np.testing.assert_allclose(first.getFeatures()[[0, 37]], [[5.1, 3.5, 1.4, 0.2], [4.9, 3.1, 1.5, 0.1]])


def test_mnist_overloads(tmp_path, monkeypatch):
    monkeypatch.setenv("DL4JAX_MNIST", str(tmp_path))
    monkeypatch.setenv("DL4JAX_MNIST_URL", (tmp_path / "nowhere").as_uri())
    for part, count in (("train", 9), ("t10k", 4)):
        pixels = np.repeat(np.arange(count, dtype="u1") * 10, 784).tobytes()
        (tmp_path / f"{part}-images-idx3-ubyte").write_bytes(np.array([0x803, count, 28, 28], ">u4").tobytes() + pixels)
        (tmp_path / f"{part}-labels-idx1-ubyte").write_bytes(
            np.array([0x801, count], ">u4").tobytes() + bytes(range(count))
        )
    assert MnistDataSetIterator(9, 6, True).next().getFeatures()[:, 0].tolist() == [0, 0, 0, 0, 1, 1]
    assert MnistDataSetIterator(9, False, 1).next().numExamples() == 4
    iterator = MnistDataSetIterator(9, 5, False, True, True, 3)
    (first,), (second,) = iterator, iterator
    classes = [batch.getLabels().argmax(1).tolist() for batch in (first, second)]
    assert classes[0] != classes[1]
    assert sorted(classes[0]) == sorted(classes[1])
    np.testing.assert_allclose(first.getFeatures()[:, 0] * 25.5, classes[0], rtol=1e-6)

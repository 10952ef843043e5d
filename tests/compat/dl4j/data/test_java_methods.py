"""The data classes' Java-style methods, by table. Expected values are worked by hand, or come from scikit-learn."""

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

from compat import dl4j as d
from tests.java_calls import assert_gives, by_name

# Actual class by predicted class: [[2, 1, 0], [0, 2, 0], [1, 0, 1]].
ACTUAL, PREDICTED = [0, 0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 1, 0, 2]
SCORES, POSITIVE = np.array([0.9, 0.8, 0.7, 0.6, 0.4, 0.3, 0.2]), np.array([1, 1, 1, 0, 1, 0, 0])
X, Y = np.arange(10.0).reshape(5, 2), np.eye(3)[[0, 1, 2, 1, 0]]
ROWS = [[1, 10, 0], [2, 20, 1], [3, 30, 2], [4, 40, 1], [5, 50, 0]]


def evaluated(evaluation, labels, predictions):
    evaluation.eval(labels, predictions)
    return evaluation


@by_name(
    [
        ("truePositives", (), {0: 2, 1: 2, 2: 1}),
        ("falsePositives", (), {0: 1, 1: 1, 2: 0}),
        ("falseNegatives", (), {0: 1, 1: 0, 2: 1}),
        ("trueNegatives", (), {0: 3, 1: 4, 2: 5}),
        ("falseAlarmRate", (), ((1 / 4 + 1 / 5 + 0) / 3 + (1 / 3 + 0 + 1 / 2) / 3) / 2),
        ("classCount", (0,), 3),
        ("getLabelsList", (), ["a", "b", "c"]),
        ("getClassLabel", (2,), "c"),
        ("getAxis", (), 1),
        ("scoreForMetric", ("ACCURACY",), 5 / 7),
        ("scoreForMetric", ("PRECISION",), metrics.precision_score(ACTUAL, PREDICTED, average="macro")),
        ("scoreForMetric", ("RECALL",), metrics.recall_score(ACTUAL, PREDICTED, average="macro")),
        ("scoreForMetric", ("GMEASURE",), (2 / 3 + (2 / 3) ** 0.5 + 0.5**0.5) / 3),
        ("scoreForMetric", ("MCC",), (5 / 12 + 8 / 120**0.5 + 5 / 60**0.5) / 3),
        ("getValue", ("F1",), metrics.f1_score(ACTUAL, PREDICTED, average="macro")),
        ("getConfusionMatrix.getActualTotal", (1,), 2),
        ("getConfusionMatrix.getPredictedTotal", (1,), 3),
        ("getConfusionMatrix.getClasses", (), [0, 1, 2]),
    ]
)
def test_evaluation(call, arguments, expected):
    evaluation = evaluated(d.Evaluation(), np.eye(3)[ACTUAL], np.eye(3)[PREDICTED])
    evaluation.setLabelsList(["a", "b", "c"])
    assert_gives(evaluation, call, arguments, expected)


@pytest.mark.parametrize("method", ["confusionMatrix", "confusionToString"])
def test_the_confusion_matrix_as_text(method):
    evaluation = evaluated(d.Evaluation(["a", "b", "c"]), np.eye(3)[ACTUAL], np.eye(3)[PREDICTED])
    assert getattr(evaluation, method)().splitlines()[2:5] == [" 2 1 0 | 0 = a", " 0 2 0 | 1 = b", " 1 0 1 | 2 = c"]


def test_series_with_the_classes_last():
    evaluation = d.Evaluation()
    evaluation.setAxis(-1)
    evaluation.evalTimeSeries(np.eye(3)[[ACTUAL]], np.eye(3)[[PREDICTED]], [[1, 1, 1, 1, 1, 0, 0]])
    assert (evaluation.getAxis(), evaluation.accuracy()) == (-1, 4 / 5)


# From the highest score down, and without the points inside a straight run, as DL4J gives a curve.
FPR, TPR = [0, 0, 1 / 3, 1 / 3, 1], [0, 3 / 4, 3 / 4, 1, 1]
PRECISION, RECALL = [4 / 7, 4 / 5, 3 / 4, 1, 1], [1, 1, 3 / 4, 3 / 4, 0]
AUCPR = 3 / 4 + (3 / 4 + 4 / 5) / 8


@by_name(
    [
        ("getCountActualPositive", (), 4),
        ("getCountActualNegative", (), 3),
        ("scoreForMetric", ("AUROC",), metrics.roc_auc_score(POSITIVE, SCORES)),
        ("getValue", ("AUPRC",), AUCPR),
        ("getRocCurve.numPoints", (), 5),
        ("getRocCurve.getThreshold", (), [1, 0.7, 0.6, 0.4, 0]),
        ("getRocCurve.getThreshold", (1,), 0.7),
        ("getRocCurve.getX", (), FPR),
        ("getRocCurve.getY", (), TPR),
        ("getRocCurve.getFpr", (), FPR),
        ("getRocCurve.getTpr", (), TPR),
        ("getRocCurve.getFalsePositiveRate", (2,), 1 / 3),
        ("getRocCurve.getTruePositiveRate", (2,), 3 / 4),
        ("getPrecisionRecallCurve.getPrecision", (), PRECISION),
        ("getPrecisionRecallCurve.getRecall", (), RECALL),
        ("getPrecisionRecallCurve.calculateAUPRC", (), AUCPR),
    ]
)
def test_roc(call, arguments, expected):
    assert_gives(evaluated(d.ROC(), POSITIVE[:, None], SCORES[:, None]), call, arguments, expected)


def test_a_roc_can_keep_every_point():
    columns = POSITIVE[:, None], SCORES[:, None]
    single, several = evaluated(d.ROC(0, False), *columns), evaluated(d.ROCBinary(0, False), *columns)
    for curve in single.getRocCurve(), several.getRocCurve(0):
        np.testing.assert_allclose(curve.getThreshold(), [1, *SCORES, 0])


@by_name(
    [
        ("getNumClasses", (), 2),
        ("calculateAverageAUC", (), (11 / 12 + 1) / 2),
        ("calculateAverageAUCPR", (), (AUCPR + 1) / 2),
        ("scoreForMetric", ("AUROC",), (11 / 12 + 1) / 2),
        ("getValue", ("AUPRC",), (AUCPR + 1) / 2),
    ]
)
def test_roc_of_several_classes(call, arguments, expected):
    roc = evaluated(d.ROCMultiClass(), np.eye(2)[POSITIVE], np.stack([1 - POSITIVE, SCORES], 1))
    assert_gives(roc, call, arguments, expected)
    np.testing.assert_allclose([roc.getRocCurve(1).getY(), roc.getPrecisionRecallCurve(1).getY()], [TPR, PRECISION])


@by_name(
    [
        ("numColumns", (), 2),
        ("scoreForMetric", ("MSE",), metrics.mean_squared_error(X, X**0.5)),
        ("scoreForMetric", ("MAE",), metrics.mean_absolute_error(X, X**0.5)),
        ("getValue", ("R2",), metrics.r2_score(X, X**0.5)),
    ]
)
def test_regression(call, arguments, expected):
    assert_gives(evaluated(d.RegressionEvaluation(), X, X**0.5), call, arguments, expected)


@by_name(
    [
        ("numInputs", (), 2),
        ("numOutcomes", (), 3),
        ("getFeatureMatrix", (), X),
        ("getLabelNamesList", (), ["a", "b", "c"]),
        ("getLabelName", (1,), "b"),
    ]
)
def test_a_data_set(call, arguments, expected):
    data = d.DataSet(X, Y)
    data.setLabelNames("abc")
    assert_gives(data, call, arguments, expected)


def test_parts_of_data_sets():
    data, several = d.DataSet(X, Y), d.MultiDataSet([X, X], [Y])
    np.testing.assert_array_equal(data.getRange(1, 3).getLabels(), Y[1:3])
    assert [part.getFeatures()[:, 0].tolist() for part in data.batchBy(2)] == [[0, 2], [4, 6], [8]]
    assert (several.numFeatureArrays(), several.numLabelsArrays()) == (2, 1)


def test_iterators_count_their_examples():
    data = d.DataSet(X, Y)
    records = d.RecordReaderDataSetIterator(d.CollectionRecordReader(ROWS), 2, 2, 3)
    for iterator in d.ListDataSetIterator(data.asList(), 2), d.ViewIterator(data, 2), records:
        assert (iterator.totalExamples(), iterator.resetSupported(), iterator.getPreProcessor()) == (5, True, None)


def test_an_iterator_that_is_cut_short_and_scaled():
    scaler = d.NormalizerMinMaxScaler()
    scaler.setFeatureStats([0, 0], [10, 20])
    builder = d.RecordReaderDataSetIterator.Builder(d.CollectionRecordReader(ROWS), 2).classification(2, 3)
    iterator = builder.maxNumBatches(1).preProcessor(scaler).build()
    assert (iterator.totalExamples(), iterator.getPreProcessor()) == (2, scaler)
    np.testing.assert_allclose(iterator.next().getFeatures(), [[0.1, 0.5], [0.2, 1]], 1e-6)
    assert not iterator.hasNext()


@pytest.mark.parametrize(("mode", "mask"), [("ALIGN_START", [1, 0]), ("ALIGN_END", [0, 1])])
def test_columns_of_series_as_inputs_and_outputs(mode, mask):
    long, short = d.CollectionSequenceRecordReader([ROWS[:2]]), d.CollectionSequenceRecordReader([ROWS[2:3]])
    assert long.sequenceRecord() == ROWS[:2]
    long.reset()
    builder = d.RecordReaderMultiDataSetIterator.Builder(1).sequenceAlignmentMode(mode)
    builder.addSequenceReader("long", long).addSequenceReader("short", short)
    iterator = builder.addInputOneHot("long", 2, 3).addOutput("short", 0, 1).build()
    data = iterator.next()
    assert iterator.totalExamples() == 1
    np.testing.assert_array_equal(data.getFeatures(0), [[[1, 0], [0, 1], [0, 0]]])
    np.testing.assert_array_equal(data.getLabels(0), [np.outer([3, 30], mask)])
    np.testing.assert_array_equal(data.getLabelsMaskArray(0), [mask])


def test_a_scaler_with_given_extremes():
    scaler, data = d.NormalizerMinMaxScaler(-1, 3), d.DataSet(X.copy(), Y.copy())
    assert (scaler.getType(), scaler.isFitLabel()) == ("MIN_MAX", False)
    scaler.fitLabel(True)
    scaler.setFeatureStats([0, 1], [8, 5])
    scaler.setLabelStats([0, 0, 0], [1, 2, 4])
    scaler.preProcess(data)
    assert (scaler.getTargetMin(), scaler.getTargetMax(), scaler.isFitLabel()) == (-1, 3, True)
    np.testing.assert_allclose(data.getFeatures(), (X - [0, 1]) / [8, 4] * 4 - 1)
    np.testing.assert_allclose(data.getLabels(), Y / [1, 2, 4] * 4 - 1)


STANDARD, UNIT = (X - X.mean(0)) / X.std(0), (X - X.min(0)) / 8


@by_name(
    [
        ("minMaxScaleAllInputs", (), [UNIT, UNIT, X, X]),
        ("standardizeInput", (1,), [X, STANDARD, X, X]),
        ("standardizeAllOutputs", (), [X, X, STANDARD, STANDARD]),
        ("minMaxScaleAllOutputs", (1, 3), [X, X, 1 + 2 * UNIT, 1 + 2 * UNIT]),
        ("minMaxScaleOutput", (0,), [X, X, UNIT, X]),
    ]
)
def test_a_hybrid_scales_only_what_is_chosen(call, arguments, expected):
    data = d.MultiDataSet([X.copy(), X.copy()], [X.copy(), X.copy()])
    normalizer = getattr(d.MultiNormalizerHybrid(), call)(*arguments)
    normalizer.fit(data)
    normalizer.preProcess(data)
    np.testing.assert_allclose([*data.getFeatures(), *data.getLabels()], expected, atol=1e-4)


def test_images_and_their_labels(tmp_path):
    for name in "cat", "dog":
        (tmp_path / name).mkdir()
        Image.fromarray(np.uint8([[[1, 2, 3], [4, 5, 6]]])).save(path := tmp_path / name / "a_big_one.png")
    loader, labels = d.NativeImageLoader(1, 2, 3), d.ParentPathLabelGenerator()
    assert loader.asMatrix(path).tolist() == [[[[3, 6]], [[2, 5]], [[1, 4]]]]
    assert loader.asMatrix(path, False).tolist() == [[[[3, 2, 1], [6, 5, 4]]]]
    assert loader.asRowVector(path).tolist() == [[3, 6, 2, 5, 1, 4]]
    assert (labels.getLabelForPath(path), labels.inferLabelClasses()) == ("dog", True)
    assert d.PatternPathLabelGenerator("_", 1).getLabelForPath(path) == "big"
    reader = d.ImageRecordReader(1, 2, 3, labels)
    reader.initialize(d.FileSplit(tmp_path))
    assert reader.numLabels() == 2

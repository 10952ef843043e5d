import json

import numpy as np
import pytest

from compat import ConversionError
from compat.dl4j.data import ROC, Evaluation, EvaluationAveraging, RegressionEvaluation, ROCMultiClass

# The expected figures for these rows are those that DL4J 1.0.0-M2.1 printed. Class 3 is neither present nor predicted.
SCORES = np.array(
    [
        [0.5, 0.3, 0.15, 0.05],
        [0.2, 0.45, 0.25, 0.1],
        [0.1, 0.6, 0.28, 0.02],
        [0.35, 0.33, 0.31, 0.01],
        [0.7, 0.12, 0.1, 0.08],
        [0.05, 0.55, 0.22, 0.18],
        [0.3, 0.4, 0.26, 0.04],
    ]
)
LABELS = np.eye(4)[[0, 1, 2, 2, 0, 0, 1]]
FOUR, ONE = (LABELS, SCORES), (LABELS[:, :1], SCORES[:, :1])
TWO = tuple(np.hstack([1 - array, array]) for array in ONE)
MACRO, MICRO = EvaluationAveraging.Macro, EvaluationAveraging.Micro


def after(evaluation, *arrays):
    evaluation.eval(*arrays)
    return evaluation


@pytest.mark.parametrize(
    ("arguments", "arrays", "expected"),
    [
        (
            (list("abcd"), 2),
            FOUR,
            ".571429 .714286 .583333 .555556 .666667 .583333 .666667 .571429 .75 .1625 .333333 .343443 .428571",
        ),
        (
            (np.array([[1, 0.5, 2, 1]]),),
            FOUR,
            ".571429 .571429 .7 .555556 .685714 .7 .685714 .571429 .741758 .15 .333333 .362238 .428571",
        ),
        ((), ONE, ".714286 .714286 1 .333333 .5 .833333 .5 .5 .384615 0 .666667 .696923 .428571"),
        ((0.25,), TWO, ".571429 .571429 .5 .666667 .571429 .583333 .571429 .571429 .625 .5 .333333 .577350 .142857"),
        ((2, 0), TWO, ".714286 .714286 .666667 1 .8 .833333 .5 .5 .384615 .666667 0 .696923 .428571"),
    ],
    ids=["top two", "costs", "one column", "threshold", "positive class 0"],
)
def test_averages_are_those_of_dl4j(arguments, arrays, expected):
    e = after(Evaluation(*arguments), *arrays)
    figures = [e.accuracy(), e.topNAccuracy(), e.precision(), e.recall(), e.f1(), e.precision(MACRO), e.f1(MACRO)]
    figures += [e.f1(MICRO), e.fBeta(2, MACRO), e.falsePositiveRate(), e.falseNegativeRate(), e.gMeasure(MACRO)]
    assert [*figures, e.matthewsCorrelation(MICRO)] == pytest.approx(list(map(float, expected.split())), abs=1e-6)


@pytest.mark.parametrize(
    ("steps", "column", "areas"),
    [(0, 0, (2 / 3, 0.7936508)), (0, 1, (0.6, 0.2916667)), (10, 0, (2 / 3, 0.7936508)), (10, 1, (0.6, 0.25))],
)
def test_areas_are_those_of_dl4j(steps, column, areas):
    roc = after(ROC(steps), LABELS[:, [column]], SCORES[:, [column]])
    assert (roc.calculateAUC(), roc.calculateAUCPR()) == pytest.approx(areas)
    assert after(ROCMultiClass(steps), *FOUR).calculateAUCPR(column) == pytest.approx(areas[1])


def test_equal_scores_count_half():
    assert after(ROC(), [[1], [0], [1], [0]], [[0.5]] * 4).calculateAUC() == 0.5


def test_regression_is_that_of_dl4j():
    e = after(RegressionEvaluation(), *FOUR)
    figures = [e.meanSquaredError(1), e.meanAbsoluteError(1), e.rootMeanSquaredError(1), e.relativeSquaredError(1)]
    figures += [e.pearsonCorrelation(1), e.rSquared(1), e.relativeSquaredError(3), e.averageMeanSquaredError()]
    assert figures == pytest.approx([0.2197571, 0.4357143, 0.4687826, 1.07681, 0.1353361, -0.07681, np.inf, 0.15365])
    assert "2.19757e-01" in e.stats()


@pytest.mark.parametrize("kind", [Evaluation, RegressionEvaluation, ROCMultiClass])
def test_masked_steps_and_merging_change_nothing(kind):
    labels, scores = LABELS[:, :3], SCORES[:, :3]
    padded = (
        np.vstack([rows, np.full((1, 3), np.nan)]).reshape(2, 4, 3).transpose(0, 2, 1) for rows in (labels, scores)
    )
    merged = after(kind(), labels[:3], scores[:3])
    merged.merge(after(kind(), labels[3:], scores[3:]))
    whole = after(kind(), labels, scores).stats()
    assert after(kind(), *padded, [[1, 1, 1, 1], [1, 1, 1, 0]]).stats() == whole == merged.stats()


def test_stats_names_the_classes_and_those_left_out():
    text = after(Evaluation(list("abcd")), *FOUR).stats()
    assert " Accuracy:        0.5714" in text
    assert " 1 1 0 0 | 2 = c" in text
    assert "precision and F1, where it is 0/0: classes [2, 3]" in text


def test_bad_arrays_are_refused_and_not_counted():
    evaluation = Evaluation(3)
    for arrays, message in [
        (FOUR, "has 3 classes"),
        ((LABELS, SCORES[:2]), "one shape"),
        ((LABELS, SCORES * np.nan), "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluation.eval(*arrays)
    assert evaluation.getNumRowCounter() == 0


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"confusion": 3}', json.dumps({"@class": "a.ROC"})])
def test_other_json_is_refused(text):
    with pytest.raises(ConversionError, match="cannot read"):
        Evaluation.fromJson(text)


def test_json_of_real_dl4j(shared):
    folder = shared / "dl4j/eval-100b"
    e = Evaluation.fromJson((folder / "evaluation.json").read_text())
    assert e.getConfusionMatrix().matrix.tolist() == [[45, 5, 0], [0, 26, 24], [0, 4, 46]]
    assert [e.accuracy(), e.precision(), e.recall(), e.f1()] == pytest.approx([0.78, 0.8, 0.78, 0.7753], abs=1e-4)
    roc = ROCMultiClass.fromJson((folder / "rocMultiClass.json").read_text())
    assert [roc.calculateAUC(c) for c in range(3)] == pytest.approx([0.9838, 0.7934, 0.9544], abs=1e-4)
    assert roc.calculateAUCPR(1) == pytest.approx(0.644454, abs=1e-5)
    r = RegressionEvaluation.fromJson((folder / "regressionEvaluation.json").read_text())
    for figure, expected in [
        (r.meanSquaredError, [0.0653809, 0.171850, 0.103194]),
        (r.meanAbsoluteError, [0.219112, 0.346236, 0.269759]),
        (r.rSquared, [0.705786, 0.226677, 0.535626]),
        (r.pearsonCorrelation, [0.910015, 0.483498, 0.772518]),
    ]:
        assert [figure(column) for column in range(3)] == pytest.approx(expected, abs=1e-5)

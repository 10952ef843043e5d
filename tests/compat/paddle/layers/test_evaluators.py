import numpy as np
import pytest
from sklearn import metrics

from compat.paddle.layers.evaluators import Auc, Chunk, PrecisionRecall
from tests.compat.paddle.formulas import close


def test_auc_and_precision_match_scikit_learn(rng):
    y, labels, weights = rng.random((60, 3)).round(1), rng.integers(3, size=60), rng.random(60)
    auc, scores = Auc("auc", ()), PrecisionRecall("pr", ())
    expected = metrics.roc_auc_score(labels == 2, y[:, 2], sample_weight=weights)
    close(auc.report(auc.tally(None, y, labels == 2, weights)), {"auc": expected})
    halves = [scores.tally(None, y[part], labels[part]) for part in (slice(20), slice(20, 60))]
    report = scores.report(np.concatenate(halves))
    close(report["pr.macro-average-precision"], metrics.precision_score(labels, y.argmax(1), average="macro"))
    close(report["pr.micro-average-recall"], metrics.recall_score(labels, y.argmax(1), average="micro"))


@pytest.mark.parametrize(
    ("scheme", "said", "true", "counts"),
    [
        ("IOB", [0, 1, 4, 2, 3, 3], [0, 1, 4, 2, 2, 3], [2, 3, 4]),
        ("IOE", [0, 1, 0, 1, 4, 2], [0, 0, 0, 1, 4, 2], [1, 3, 2]),
        ("IOBES", [3, 0, 1, 2, 8, 7], [3, 0, 2, 8, 8, 7], [2, 3, 3]),
    ],
)
def test_chunks_end_with_their_sequence(scheme, said, true, counts):
    starts = np.array([1, 0, 0, 0, 0, 1], bool)
    assert Chunk("c", (), scheme, 2, ()).tally(starts, np.array(said), np.array(true)).tolist() == [counts]

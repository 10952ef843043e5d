"""Blocks and CTC, against loops over every cell and every alignment."""

from itertools import groupby, product

import numpy as np
import pytest

from compat.paddle import v2 as paddle
from compat.paddle.v2 import activation, data_type, layer
from tests.compat.paddle.formulas import softmax


def test_blocks_run_along_the_rows_and_overhang_with_zeros(rng):
    image = rng.normal(size=(2, 4, 5))
    x = layer.data("x", data_type.dense_vector(40), height=4, width=5)
    y = layer.block_expand(x, block_x=2, block_y=3, stride_x=2, stride_y=2, padding_x=1)
    padded = np.pad(image, ((0, 0), (0, 1), (1, 2)))
    blocks = [padded[:, top : top + 3, left : left + 2].ravel() for top in (0, 2) for left in (0, 2, 4, 6)]
    np.testing.assert_allclose(paddle.infer(y, paddle.parameters.create(y), [(image.ravel(),)]), blocks, 1e-6)


def by_enumeration(chances, text, blank):
    paths = product(range(3), repeat=len(chances))
    fitting = [path for path in paths if [k for k, _ in groupby(path) if k != blank] == text]
    return -np.log(sum(chances[range(len(path)), path].prod() for path in fitting)) if fitting else 0.0


@pytest.mark.parametrize(("warp", "norm_by_times"), [(False, False), (True, True)])
def test_the_cost_sums_over_all_alignments(rng, warp, norm_by_times):
    x, text = layer.data("x", data_type.dense_vector_sequence(2)), layer.data("y", data_type.integer_value_sequence(2))
    scores = layer.fc(x, 3, activation.Linear() if warp else activation.Softmax(), "scores", bias_attr=False)
    cost = (layer.warp_ctc if warp else layer.ctc)(scores, text, norm_by_times=norm_by_times)
    texts = [[1, 2], [2, 2], [1, 1]] if warp else [[0, 1], [1, 1], [0, 0]]  # the last cannot fit its two steps
    samples = [(rng.normal(size=(steps, 2)), text) for steps, text in zip((4, 3, 2), texts, strict=True)]
    parameters, events = paddle.parameters.create(cost), []
    w = parameters["_scores.w0"].astype(float)

    def total(w, per_step=False):
        costs = (by_enumeration(softmax(x @ w), text, 0 if warp else 2) / len(x) ** per_step for x, text in samples)
        return sum(costs)

    paddle.trainer.SGD(cost, parameters, paddle.optimizer.Momentum(learning_rate=1)).train(
        lambda: [samples], event_handler=events.append
    )
    assert events[-2].cost == pytest.approx(total(w) / 3, 1e-5)
    nudges = 1e-5 * np.eye(6).reshape(6, 2, 3)
    gradient = [(total(w + d, norm_by_times) - total(w - d, norm_by_times)) / 2e-5 for d in nudges]
    np.testing.assert_allclose(w.ravel() - parameters["_scores.w0"], gradient, atol=1e-4)

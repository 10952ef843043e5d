import numpy as np
import pytest

import functional
from functional import Graph, Input, saliency
from functional.activations import Softmax, Tanh
from functional.layers import Dense, Dropout, Embedding, GlobalPool
from functional.losses import CrossEntropy


def test_a_tokens_score_is_its_part_in_the_logit():
    layers = {"embedding": Embedding(6, 4), "drop": Dropout(0.5), "sum": GlobalPool("sum"), "out": Dense(3)}
    graph = Graph.sequential(Input("x", (None,), ids=True, padding_id=0), layers, Softmax(), CrossEntropy())
    model, ids = functional.init(graph).with_classes(["a", "b", "c"]), np.array([[1, 2, 3], [5, 4, 0]])
    table, w = (np.asarray(model.params[name]["w"]) for name in ("embedding", "out"))
    parts = table[ids] @ w * (ids != 0)[..., None]
    np.testing.assert_allclose(saliency(model, ids, target="b", method="product"), parts[..., 1], atol=1e-6)
    lengths = np.linalg.norm(w, axis=0)[parts.sum(1).argmax(1)]
    np.testing.assert_allclose(saliency(model, ids), lengths[:, None] * (ids != 0), atol=1e-6)
    for wrong, message in (("d", "nor one of the names"), (3, "out of range"), ([0, 1, 2], "one for each of the 2")):
        with pytest.raises(ValueError, match=message):
            saliency(model, ids, target=wrong)


def test_integrated_scores_of_pixels_add_up_to_the_rise_of_the_logit(rng):
    layers = {"hidden": Dense(4, Tanh()), "mean": GlobalPool("mean"), "out": Dense(2)}
    model = functional.init(Graph.sequential(Input("x", (3, 4, 5), channels_first=True), layers, Softmax()))
    x, targets = rng.normal(size=(2, 3, 4, 5)), [1, 0]
    scores = saliency(model, x, target=targets, method="integrated")
    rise = model.predict(x, logits=True) - model.predict(0 * x, logits=True)
    assert scores.shape == (2, 4, 5)
    np.testing.assert_allclose(scores.sum((1, 2)), rise[[0, 1], targets], atol=1e-4)

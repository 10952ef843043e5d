import numpy as np
import pytest

import functional
from functional import Graph, Input
from functional.activations import Softmax
from functional.generation.decoding import Decoding, generate
from functional.initializers import Normal
from functional.layers import Bidirectional, Conv, Dense, SimpleRNN

PROMPT = np.array([[0, 3], [2, 1]])


def one_hot_model(layer=SimpleRNN(6, weight_init=Normal(2), on_padding="ignore")):
    layers = {"rnn": layer, "out": Dense(4, weight_init=Normal())}
    return functional.init(Graph.sequential(Input("x", (4, None), channels_first=True), layers, Softmax()))


@pytest.fixture(scope="module")
def model():
    return one_hot_model()


def probabilities(model, ids):
    return model.predict(np.eye(4)[ids].swapaxes(1, 2)).swapaxes(1, 2)


def test_greedy_ids_and_scores_are_those_of_a_whole_pass(model):
    result = generate(model, PROMPT, max_length=5)
    expected = probabilities(model, np.hstack([PROMPT, result.ids]))[:, 1:-1]
    np.testing.assert_array_equal(result.ids, expected.argmax(-1))
    np.testing.assert_allclose(result.scores, np.log(expected.max(-1)).sum(1), rtol=1e-5)


def test_a_prompts_padding_is_skipped_wherever_it_stands(model):
    padded = generate(model, [[9, 0, 3], [2, 1, 9]], mask=[[0, 1, 1], [1, 1, 0]], max_length=5)
    np.testing.assert_allclose(padded.scores, generate(model, PROMPT, max_length=5).scores, rtol=1e-5)


@pytest.mark.parametrize("top_k", [None, 2])
def test_samples_follow_the_tempered_distribution(model, top_k):
    prompts = np.full((4000, 1), 2)
    first, again, other = (
        generate(model, prompts, max_length=1, temperature=2, top_k=top_k, seed=n) for n in (0, 0, 1)
    )
    weights = np.sqrt(probabilities(model, prompts[:1])[0, 0])
    weights *= weights >= np.sort(weights)[-(top_k or 4)]
    np.testing.assert_allclose(np.bincount(first.ids[:, 0], minlength=4) / 4000, weights / weights.sum(), atol=0.03)
    assert (first.ids == again.ids).all()
    assert (first.ids != other.ids).any()


def test_n_best_leaves_out_the_end_id_and_forbidden_ids(model):
    result = generate(model, max_length=2, beam_width=4, n_best=4, decoding=Decoding(None, 0, 1, never=(0, 2)))
    written = [tuple(ids[:n]) for ids, n in zip(result.ids[0].tolist(), result.lengths[0], strict=True)]
    assert sorted(written[:3]) == [(), (3,), (3, 3)]
    assert result.scores[0, 3] == -np.inf


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (None, {}, "needs a prompt"),
        ([[1, 4]], {}, r"holds 4 at \[0, 1\]"),
        ([[0.5]], {}, "integer ids"),
        (PROMPT, {"beam_width": 0}, "at least 1"),
        (PROMPT, {"beam_width": 2, "temperature": 1}, "not both"),
        (PROMPT, {"top_k": 2}, "temperature above 0"),
        (PROMPT, {"temperature": -1}, "at least 0"),
        (PROMPT, {"n_best": 3, "beam_width": 2}, "at least n_best"),
        (PROMPT, {"decoding": Decoding(end_id=4)}, "out of range for 4 ids"),
        (PROMPT, {"decoding": Decoding("y")}, "does not depend on an input 'y'"),
    ],
)
def test_bad_calls_are_refused(model, inputs, options, message):
    with pytest.raises(ValueError, match=message):
        generate(model, inputs, **options)


@pytest.mark.parametrize("layer", [Bidirectional(SimpleRNN(2)), Conv(2, (2,), padding="causal")])
def test_a_layer_that_one_step_at_a_time_would_falsify_is_refused(layer):
    with pytest.raises(ValueError, match="reads several time steps"):
        generate(one_hot_model(layer), PROMPT)


@pytest.mark.parametrize("beam_width", [None, 2])
def test_nan_is_reported(model, beam_width):
    broken = model.replace(params=model.params | {"out": model.params["out"] | {"b": np.full(4, np.nan, "float32")}})
    with pytest.raises(ValueError, match="NaN"):
        generate(broken, PROMPT, max_length=5, beam_width=beam_width)

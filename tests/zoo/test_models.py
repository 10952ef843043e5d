import jax
import numpy as np
import pytest

import functional
import zoo
from functional import generate

pytestmark = pytest.mark.promise

TEXTS = ["good", "a good film", "a bad film", "bad"]
VOCABULARY = zoo.Vocabulary.fit(TEXTS)
IDS = VOCABULARY.encode(TEXTS)
SMALL = {"vocabulary": VOCABULARY, "embedding_size": 16}
VECTORS = zoo.WordVectors(VOCABULARY.tokens, np.eye(4))


def trained(model, data, epochs):
    return functional.fit(model, data, epochs=epochs)[0]


def padded(ids):
    return np.pad(ids, ((0, 0), (0, 4)))


def abstract(*arguments, **options):
    return jax.eval_shape(lambda: zoo.init(*arguments, **options))


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"filters": 16}, [1, 1, 0, 0]),
        pytest.param({"architecture": "bilstm", "hidden_size": 16}, [1, 1, 0, 0], marks=pytest.mark.slow),
        pytest.param({"architecture": "bilstm", "hidden_size": 16, "tagger": True}, IDS % 2, marks=pytest.mark.slow),
    ],
)
def test_text_models_learn_untuned_and_ignore_padding(options, labels):
    model = trained(zoo.init(2, 0, **SMALL, **options), (IDS, np.array(labels)), 150)
    probabilities = model.predict(padded(zoo.encode(TEXTS, model)))
    alone = model.predict(zoo.encode(TEXTS[0], model))[0]  # one word, which is shorter than any filter
    if options.get("tagger"):
        np.testing.assert_array_equal(probabilities[:, :3].argmax(-1) * (IDS > 0), labels)
        np.testing.assert_allclose(probabilities[0, :1], alone, atol=1e-5)
    else:
        np.testing.assert_array_equal(probabilities.argmax(-1), labels)
        np.testing.assert_allclose(probabilities[0], alone, atol=1e-5)


def test_ready_vectors_need_no_mask():
    model = zoo.init(2, 0, architecture="bilstm", vector_size=4, hidden_size=16)
    among_others, alone = (model.predict(VECTORS.encode(texts))[0] for texts in (TEXTS, TEXTS[0]))
    np.testing.assert_allclose(among_others, alone, atol=1e-6)


@pytest.mark.parametrize("frozen", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_given_embeddings_are_fixed_or_fine_tuned(frozen):
    model = zoo.init(2, 0, vocabulary=VOCABULARY, embeddings=VECTORS, freeze_embeddings=frozen, widths=[2], filters=16)
    np.testing.assert_array_equal(model.params["embedding"]["w"][4:], np.eye(4))
    after, _ = functional.train_step(model, functional.Batch(IDS, np.array([1, 1, 0, 0])))
    assert np.array_equal(after.params["embedding"]["w"], model.params["embedding"]["w"]) == frozen


@pytest.mark.parametrize("attention", [pytest.param(False, marks=pytest.mark.slow), True])
def test_seq2seq_learns_to_write_its_targets(attention):
    answers = ["bon", "un bon film", "un mauvais film", "mauvais"]
    french = zoo.Vocabulary.fit(answers)
    options = SMALL | {"target_vocabulary": french, "hidden_size": 16, "attention": attention}
    batch = zoo.teacher_forcing(IDS, french.encode(answers))
    model = trained(zoo.init(len(french), 0, architecture="seq2seq", **options), batch, 200)
    result = generate(model, padded(IDS), max_length=6, beam_width=2)
    assert zoo.decode(result.ids, model) == answers
    forced = np.take_along_axis(model.predict(batch.inputs), batch.labels[..., None], -1)[..., 0]
    np.testing.assert_allclose(result.scores, (np.log(forced) * (batch.labels > 0)).sum(1), atol=1e-4)


@pytest.mark.slow
def test_a_beam_of_one_is_greedy_and_the_alignment_skips_padding():
    model = zoo.init(8, 0, architecture="seq2seq", **SMALL, hidden_size=16, attention=True)
    np.testing.assert_array_equal(generate(model, IDS, beam_width=1).ids, generate(model, IDS).ids)
    weights = model.predict(zoo.teacher_forcing(IDS, IDS).inputs, outputs="alignment")
    np.testing.assert_allclose((weights[:, :2] * (IDS[:, None] > 0)).sum(-1), 1, atol=1e-6)


@pytest.mark.slow
def test_char_lstm_continues_a_prompt():
    letters = zoo.Vocabulary.fit("abcd", "char")
    model = zoo.init(len(letters), 0, architecture="char_lstm", vocabulary=letters, hidden_size=16)
    model = trained(model, zoo.next_token(letters.encode("abcd" * 12), 9), 200)
    result = generate(model, zoo.encode(["b", "abcd"], model), max_length=5, temperature=0.2)
    assert zoo.decode(result.ids, model) == ["cdabc", "abcda"]


@pytest.mark.parametrize(
    ("architecture", "labels", "parameters", "statistics"),
    [("lenet", 10, 431_080, 0), ("vgg16", 1000, 138_357_544, 0), ("resnet50", 1000, 25_557_032, 53_120)],
)
def test_standard_parameter_counts(architecture, labels, parameters, statistics):
    model = abstract(labels, architecture=architecture)
    assert sum(leaf.size for leaf in jax.tree.leaves(model.params)) == parameters
    assert model.num_params == parameters + statistics


@pytest.mark.slow
@pytest.mark.parametrize(("architecture", "size"), [("lenet", 8), ("vgg16", 32), ("resnet50", 32)])
def test_image_models_learn_untuned(rng, architecture, size):
    model = zoo.init(2, 0, architecture=architecture, input_shape=(size, size, 1))
    labels = np.arange(4) % 2
    images = rng.normal(size=(2, size, size, 1))[labels]
    losses = functional.fit(model, (images, labels), epochs=8)[1].loss
    assert losses[-1] < 0.8 * losses[0]


def test_the_default_model_reads_the_default_vocabulary():
    model = abstract(num_labels=6, seed=0)
    assert jax.eval_shape(lambda model: model.predict(zoo.encode(TEXTS)), model).shape == (4, 6)
    np.testing.assert_array_equal(zoo.encode(TEXTS, abstract(2, vocab_size=9)), zoo.encode(TEXTS, vocab_size=9))


@pytest.mark.slow
def test_the_vocabulary_is_saved_with_the_model(tmp_path):
    functional.save(zoo.init(2, 0, **SMALL, filters=16), tmp_path / "run")
    np.testing.assert_array_equal(zoo.encode(TEXTS, functional.load(tmp_path / "run")), IDS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"architecture": "textcnn"}, "did you mean 'text_cnn'.*bilstm, seq2seq"),
        ({"filter": 3}, "did you mean 'filters'.*vocab_size"),
        ({"num_labels": 1}, "at least 2"),
        ({"filters": 2.5}, "filters must be a whole number"),
        ({"vocab_size": 0}, "vocab_size must be a whole number"),
        ({"widths": 3}, "widths must be a tuple"),
        ({"freeze_embeddings": "no"}, "True or False"),
        ({"vector_size": 3, "vocab_size": 9}, "has no vocabulary"),
        ({"vocabulary": VOCABULARY, "vocab_size": 9}, "has 8 ids"),
        ({"vocabulary": VOCABULARY, "embeddings": np.ones((4, 2))}, r"\[8, size\]"),
        ({"embeddings": VECTORS}, "fitted vocabulary"),
        ({"architecture": "vgg16", "input_shape": (3, 224, 224)}, r"\(height, width, channels\)"),
        ({"architecture": "resnet50", "input_shape": (3, 224, 224)}, r"\(height, width, channels\)"),
    ],
)
def test_a_wrong_option_gets_the_right_ones(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        abstract(**{"num_labels": 2} | options)

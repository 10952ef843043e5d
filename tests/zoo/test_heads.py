import jax
import numpy as np
import optax
import pytest

import functional
import zoo
from functional.data.buckets import padding_is_harmless
from functional.optimizers import SGD

TEXTS = ["good", "a good film", "a bad film", "bad"]
SMALL = {"vocabulary": zoo.Vocabulary.fit(TEXTS), "embedding_size": 16}
IDS = SMALL["vocabulary"].encode(TEXTS)


def abstract(*arguments, **options):
    return jax.eval_shape(lambda: zoo.init(*arguments, **options))


@pytest.mark.parametrize("architecture", ["text_cnn", "bilstm", "transformer", "lenet", "vgg16", "resnet50"])
def test_every_classifier_takes_a_task(architecture):
    kind = zoo.models.catalogue._ARCHITECTURES[architecture]
    ports = [kind(task=task).graph(1).outputs[0] for task in ("multilabel", "regression")]
    names = [(type(port.activation).__name__, type(port.loss).__name__) for port in ports]
    assert names == [("Sigmoid", "BinaryCrossEntropy"), ("Identity", "SquaredError")]


@pytest.mark.slow
@pytest.mark.promise
@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"task": "multilabel", "filters": 16}, [[1, 0], [1, 1], [0, 1], [0, 0]]),
        ({"task": "regression", "architecture": "transformer", "layers": 1}, [[2], [1], [-1], [-2]]),
        ({"architecture": "transformer", "positions": "sinusoidal", "pooling": "first"}, np.eye(2)[[1, 1, 0, 0]]),
    ],
)
def test_tasks_are_learnt_untuned_and_padding_is_ignored(options, labels):
    labels = np.array(labels, "float32")
    model, _ = functional.fit(zoo.init(labels.shape[1], 0, **SMALL, **options), (IDS, labels), epochs=600)
    np.testing.assert_allclose(model.predict(IDS), labels, atol=0.3)
    np.testing.assert_allclose(model.predict(np.pad(IDS, ((0, 0), (3, 2)))), model.predict(IDS), atol=1e-5)


def test_a_crf_tagger_classifies_and_is_evaluated_by_its_likeliest_path():
    """The paths are AB (40%), BC (35%) and CC (25%), so the likeliest classes one by one are A and C."""
    model = zoo.init(3, 0, architecture="bilstm", tagger=True, crf=True, hidden_size=2, **SMALL).with_classes([*"ABC"])
    w = np.log([[1, 1, 1], [1, 1, 1], [1e-9, 0.4, 1e-9], [1e-9, 1e-9, 0.35], [1e-9, 1e-9, 0.25]], dtype="float32")
    model = model.replace(params=jax.tree.map(np.zeros_like, model.params) | {"output": {"w": w}})
    np.testing.assert_allclose(model.predict(["a film"])[0], [[0.4, 0.35, 0.25], [0, 0.4, 0.6]], atol=1e-5)
    assert list(model.classify(["a film"])[0]) == ["A", "B"]
    evaluation = functional.evaluate(model, (["a film"], [["A", "B"]]))
    assert (evaluation.accuracy, evaluation.loss) == (1, pytest.approx(-np.log(0.4) / 2))


def test_an_optimizer_replaces_the_architectures_own():
    assert abstract(2, architecture="lenet", optimizer=SGD(0.5)).optimizer == SGD(0.5)
    assert not jax.tree.leaves(abstract(2, architecture="lenet", optimizer=optax.sgd(0.1)).opt_state)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "multi-label"}, "task must be one of classification, multilabel, regression"),
        ({"architecture": "char_lstm", "task": "regression"}, "has no option 'task'"),
        ({"architecture": "bilstm", "crf": True}, "needs tagger=True"),
        ({"architecture": "transformer", "tagger": True, "pooling": "first"}, "has no pooling"),
        ({"architecture": "transformer", "heads": 3}, "3 heads do not divide 128 features"),
        ({"optimizer": "adam"}, "expected an optax transformation"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        abstract(2, **options)


@pytest.mark.parametrize("architecture", ["bilstm", "transformer"])
def test_texts_of_any_length_share_a_taggers_compilation(architecture):
    kind = zoo.models.catalogue._ARCHITECTURES[architecture]
    assert padding_is_harmless(kind(tagger=True, crf=True).graph(3))


@pytest.mark.parametrize(
    ("options", "eps"),
    [({"vocab_size": 9}, 1e-3), ({"vocab_size": 9, "task": "regression"}, 1e-8), ({"vector_size": 3}, 1e-8)],
)
def test_only_the_usual_text_cnn_has_an_optimiser_that_presumes_the_scale_of_its_loss(options, eps):
    assert jax.eval_shape(lambda: zoo.init(2, **options)).optimizer.eps == eps

"""Pretrained starts against what `transformers` computed for the same files."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import functional
import zoo
from functional import edits
from tests.zoo.pretrained import tiny
from zoo.pretrained.bert import Bert

EXPECTED = json.loads(tiny.RECORD.read_text())


def start(folder, kind, labels=3, **options):
    options |= {"architecture": "resnet50", "input_shape": (12, 12, 3)} if kind == "resnet" else {}
    return zoo.init(labels, 0, pretrained=folder, **{"architecture": "transformer"} | options)


def states(model, texts):
    return model.predict(texts, outputs=model.graph["features"].inputs[0])


@pytest.mark.parametrize("kind", ["bert", pytest.param("distilbert", marks=pytest.mark.slow)])
def test_an_encoder_and_its_tokeniser_match_and_load_without_their_files(tmp_path_factory, tmp_path, kind):
    folder = tiny.write(tmp_path_factory.mktemp("hub"), kind)
    functional.save(start(folder, kind), tmp_path)
    shutil.rmtree(folder)
    model = functional.load(tmp_path)
    ids = zoo.encode(tiny.TEXTS, model)
    assert ids.tolist() == EXPECTED[kind]["ids"]
    for given in (tiny.TEXTS, ids):
        np.testing.assert_allclose(states(model, given), EXPECTED[kind]["states"], atol=1e-5)


def test_a_resnet_matches_on_arrays_and_on_files(tmp_path):
    model, expected = start(tiny.write(tmp_path, "resnet"), "resnet"), EXPECTED["resnet"]
    features, probabilities = model.predict(tiny.IMAGE, outputs=["features", "output"])
    np.testing.assert_allclose(features, expected["features"], atol=1e-4, rtol=1e-5)
    np.testing.assert_allclose(probabilities, expected["output"], atol=1e-4)
    photo = model.predict([tiny.photograph(tmp_path / "photo.png")], outputs=["features", "output"])[0]
    np.testing.assert_allclose(photo, expected["photo"], atol=1e-4, rtol=1e-5)
    assert model.classes == ("b (0)", "a", "b (2)")


def test_old_names_shards_and_bfloat16_are_read(tmp_path):
    expected, whole = Bert(tiny.write(tmp_path, "bert")).params(), tmp_path / "model.safetensors"
    arrays = [
        (name.removeprefix("bert.").replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"), x)
        for name, x in load_file(whole).items()
    ]
    whole.unlink()
    for part in range(2):
        shard = {name: x.astype("bfloat16") for name, x in arrays[part::2]}
        save_file(shard, tmp_path / f"model-0000{part + 1}-of-00002.safetensors")
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=0.02), Bert(tmp_path).params(), expected)


def test_a_cased_word_is_not_taken_for_the_padding_and_long_texts_are_cut(tmp_path):
    tokenizer, padding = Bert(tiny.write(tmp_path, "bert")).tokenizer(512)
    assert tiny.WORDS[padding] == "[PAD]"
    assert len(tokenizer.encode("good " * 40).ids) == 16


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"model_type": "roberta"}, {}, "model_type='roberta'; this architecture takes 'bert' or 'distilbert'"),
        ({"hidden_act": "gelu_new"}, {}, "hidden_act='gelu_new'"),
        ({"position_embedding_type": "relative_key"}, {}, "relative_key"),
        ({"is_decoder": True}, {}, "is_decoder=True"),
        ({"num_hidden_layers": 3}, {}, "no array 'encoder.layer.2."),
        ({"intermediate_size": 5}, {}, r"block1/expand/w the shape \(4, 6\), but its config implies \(4, 5\)"),
        ({"tokenizer_class": "BertJapaneseTokenizer"}, {}, "needs a tokenizer.json"),
        ({}, {"layers": 2}, "the pretrained model decides layers"),
    ],
)
def test_what_cannot_be_honoured_is_named(tmp_path, changes, options, message):
    with pytest.raises(ValueError, match=message):
        start(tiny.write(tmp_path, "bert", **changes), "bert", **options)


def test_a_pickle_is_never_read(tmp_path):
    (tiny.write(tmp_path, "bert") / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(ValueError, match=r"has no model\.safetensors"):
        start(tmp_path, "bert")


@pytest.mark.slow
@pytest.mark.promise
def test_a_frozen_encoder_stays_while_its_tagger_learns_words_from_their_first_pieces(tmp_path):
    model = start(tiny.write(tmp_path, "bert"), "bert", 2, tagger=True, crf=True, dropout=0.0)
    frozen = edits.transfer(model, edits.freeze(model.graph, "block1")).with_optimizer(functional.optimizers.Adam(0.03))
    words, tags = [["good", "films"], ["films", "bad"]], [["ADJ", "NOUN"], ["NOUN", "ADJ"]]
    trained, _ = functional.fit(frozen, (words, tags), epochs=200)
    assert [list(row) for row in trained.classify(words)] == tags
    jax.tree.map(np.testing.assert_array_equal, trained.params["block1"], model.params["block1"])


@pytest.mark.slow
@pytest.mark.promise
def test_real_models_from_the_hub():
    """The expected values are those of transformers 5.27."""
    model = zoo.init(6, 0, architecture="transformer", pretrained="sentence-transformers/all-MiniLM-L6-v2")
    first_feature = [-0.013756, -0.30126, 0.501633, 0.829421, -0.160411, 0.022577]
    np.testing.assert_allclose(states(model, ["Who wrote Hamlet?"])[0, :, 0], first_feature, atol=1e-4)
    model = zoo.init(1000, 0, architecture="resnet50", pretrained="microsoft/resnet-50")
    photo = Path(find_spec("sklearn").origin).parent / "datasets/images/china.jpg"
    probabilities = model.predict([photo])[0]
    np.testing.assert_allclose(probabilities[[698, 599, 975]], [0.99958, 0.000226, 2.9e-05], atol=1e-4)


@pytest.mark.slow
def test_an_encoder_is_exported_for_texts_of_any_length(tmp_path):
    model, path = start(tiny.write(tmp_path, "distilbert"), "distilbert"), tmp_path / "model.stablehlo"
    with pytest.warns(UserWarning, match="subwords"):
        functional.export.to_stablehlo(model, path)
    exported, ids = jax.export.deserialize(bytearray(path.read_bytes())), zoo.encode(tiny.TEXTS, model)
    np.testing.assert_allclose(exported.call(ids), model.predict(ids), atol=1e-6)
    assert np.isnan(exported.call(np.full((1, 17), 6, "int32"))).all()

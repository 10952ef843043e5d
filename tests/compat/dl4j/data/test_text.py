"""Tokenisers, the sentence iterator and the vectorisers, against real DL4J's results."""

import io

import numpy as np
import pytest

import compat.dl4j as dl4j
from compat import ConversionError
from compat.dl4j import CnnSentenceDataSetIterator, WordVectorSerializer
from tests.compat.dl4j.data.judge.recorded import recorded
from tests.mutations import outcomes

pytestmark = pytest.mark.filterwarnings("error")

FILES = recorded("Words")
FACTS = FILES.json("facts.json")
SENTENCES = FACTS["sentences"]


def with_step(factory, step):
    factory.setTokenPreProcessor(step)
    return factory


COMMON = with_step(dl4j.DefaultTokenizerFactory(), dl4j.CommonPreprocessor())
ENDINGS = dl4j.CompositePreProcessor(dl4j.LowCasePreProcessor(), dl4j.EndingPreProcessor())
FACTORIES = {
    "plain": dl4j.DefaultTokenizerFactory(),
    "common": COMMON,
    "composite": with_step(dl4j.DefaultTokenizerFactory(), ENDINGS),
    "grams": with_step(dl4j.NGramTokenizerFactory(COMMON, 1, 2), dl4j.LowCasePreProcessor()),
    "bareGrams": dl4j.NGramTokenizerFactory(COMMON, 2, 3),
}


@pytest.mark.parametrize("name", FACTORIES)
def test_tokens(name):
    assert [FACTORIES[name].create(text).getTokens() for text in SENTENCES] == FACTS[f"tokens {name}"]


@pytest.mark.parametrize(
    ("name", "form", "settings"),
    [
        ("default", "CNN2D", {}),
        ("across", "CNN2D", {"sentencesAlongHeight": False, "maxSentenceLength": 4, "tokenizerFactory": COMMON}),
        ("zeros", "CNN1D", {"unknownWordHandling": "UseUnknownVector", "useNormalizedWordVectors": False}),
        ("unknown", "RNN", {"unknownWordHandling": "UseUnknownVector", "maxSentenceLength": 2}),
    ],
)
def test_the_sentence_iterator(name, form, settings):
    vectors = WordVectorSerializer.readWord2VecModel(FILES["unknown.zip" if name == "unknown" else "known.zip"])
    builder = CnnSentenceDataSetIterator.Builder(form).wordVectors(vectors)
    builder.sentenceProvider(dl4j.CollectionLabeledSentenceProvider(SENTENCES, FACTS["labels"], None))
    for method, value in settings.items():
        getattr(builder, method)(value)
    iterator = builder.build()
    (data,) = iterator
    np.testing.assert_allclose(data.getFeatures(), FILES.array(f"{name}_features"), 1e-6, strict=True)
    np.testing.assert_array_equal(data.getLabels(), FILES.array(f"{name}_labels"))
    mask = FILES.array(f"{name}_mask") if f"{name}_mask.npy" in FILES else None
    np.testing.assert_array_equal(data.getFeaturesMaskArray(), mask, strict=True)
    np.testing.assert_allclose(
        iterator.loadSingleSentence(SENTENCES[4]), FILES.array(f"{name}_single"), 1e-6, strict=True
    )


def test_word_vectors():
    vectors = WordVectorSerializer.loadStaticModel(FILES["known.zip"])
    assert vectors.similarity("good", "film") == pytest.approx(FACTS["similarity"], abs=1e-6)
    assert vectors.wordsNearest("good", 3) == FACTS["nearest"]
    np.testing.assert_allclose(vectors.getWordVectorsMean(["good", "zzz", "film"]), FILES.array("mean"), 1e-6)
    assert vectors.getWordVector("Good") is None
    WordVectorSerializer.writeWordVectors(vectors, stream := io.BytesIO())
    again = WordVectorSerializer.readWord2VecModel(stream.getvalue())
    assert (again.vocab().words(), again.getWeights().tolist()) == (
        vectors.vocab().words(),
        vectors.getWeights().tolist(),
    )


@pytest.mark.parametrize("name", ["words/binary.zip", "words/full.txt", "words/sequence.txt", "words/table.txt"])
def test_a_damaged_file_is_refused_or_read(name, rng):
    assert "refused" in outcomes(WordVectorSerializer.readWord2VecModel, FILES[name], rng, 100, ConversionError)


@pytest.mark.parametrize("name", ["tfidf", "bag"])
def test_vectorisers_number_and_weigh_words_as_dl4j_does(name):
    def builder():
        if name == "bag":
            return dl4j.BagOfWordsVectorizer.Builder().setMinWordFrequency(2)
        return dl4j.TfidfVectorizer.Builder().setTokenizerFactory(COMMON).setStopWords(["a"]).setMinWordFrequency(1)

    vocabulary = WordVectorSerializer.readVocabCache(FILES[f"{name}.vocab"])
    fitted = builder().setIterator(dl4j.CollectionSentenceIterator(FACTS["corpus"])).build()
    fitted.fit()
    assert fitted.getVocabCache().words() == vocabulary.words()
    for vectorizer in (fitted, builder().setVocab(vocabulary).build()):
        np.testing.assert_allclose(
            np.vstack([*map(vectorizer.transform, FACTS["corpus"][:8])]), FILES.array(name), 1e-6
        )


def test_files_as_sentences(tmp_path):
    (tmp_path / "a.txt").write_text("good film\nbad film\n")
    assert dl4j.BasicLineIterator(tmp_path / "a.txt") == ["good film", "bad film"]
    provider = dl4j.FileLabeledSentenceProvider({"z": [tmp_path / "a.txt"], "y": [tmp_path / "a.txt"]}, None)
    vectorizer = dl4j.BagOfWordsVectorizer.Builder().setIterator(provider).build()
    vectorizer.fit()
    data = vectorizer.vectorize("film film", "y")
    assert (data.getFeatures().tolist(), data.getLabels().tolist()) == ([[4, 0, 0]], [[0, 1]])

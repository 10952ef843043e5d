import unicodedata

import numpy as np
import pytest

import zoo
from functional import Batch


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It's 3 o'clock!", ["it", "'", "s", "3", "o", "'", "clock", "!"]),
        ("Привет, Мир", ["привет", ",", "мир"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("مَرحبا بالعالم", ["مَرحبا", "بالعالم"]),
        ("JAXで書く", ["jax", "で", "書", "く"]),
        ("안녕 세상", ["안녕", "세상"]),
        ("น้ำดี", ["น้ำ", "ดี"]),
        ("ok👍🏽", ["ok", "👍🏽"]),
        (unicodedata.normalize("NFD", "Café"), ["café"]),
        (["New York", "U.S."], ["new york", "u.s."]),
    ],
)
def test_words_in_any_script(text, tokens):
    assert zoo.tokenize(text) == tokens


def test_the_default_vocabulary_is_the_same_in_every_process():
    crc32_check_value = 0xCBF43926
    assert zoo.encode(["123456789", ""], vocab_size=104).tolist() == [[4 + crc32_check_value % 100], [0]]
    assert zoo.encode("one two three", length=2).shape == (1, 2)


def test_a_fitted_vocabulary_keeps_the_commonest_tokens_and_decodes():
    vocabulary = zoo.Vocabulary.fit(["c b a", "b a", "a"], size=6)
    assert vocabulary.tokens == zoo.Vocabulary.fit(["c b a", "b a", "a"], min_count=2).tokens == ("a", "b")
    assert vocabulary.decode(vocabulary.encode(["C b", "a"])) == ["<unk> b", "a"]
    assert vocabulary.decode([[1, 4, 2, 5]]) == ["a"]
    letters = zoo.Vocabulary.fit(["Añ b\n"], "char")
    assert zoo.decode(zoo.encode(["b\nAñ "], letters), letters) == ["b\nAñ "]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: zoo.encode(["fine", float("nan")]), "not nan"),
        (lambda: zoo.encode([b"bytes"]), "must be a string"),
        (lambda: zoo.encode(["a"], 100), "Vocabulary or a Model"),
        (lambda: zoo.encode(["a"], length=0), "at least 1"),
        (lambda: zoo.Vocabulary.fit([" "]), "no token"),
        (lambda: zoo.Vocabulary(("a", "A")), "listed twice"),
        (lambda: zoo.Vocabulary(("a",)).decode([[-1]]), "out of range"),
        (lambda: zoo.teacher_forcing([[4]], [[4, 2]]), "must not hold"),
        (lambda: zoo.teacher_forcing([[4]], [[0, 4]]), "at the end"),
        (lambda: zoo.by_length(([[4], [5]], [0])), "same number"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_next_token_pairs_every_neighbour_once():
    inputs, labels, *_ = zoo.next_token([[4, 5, 6, 7, 8], [9, 4, 0, 0, 0]], 3)
    assert inputs.tolist() == [[4, 5, 6], [7, 0, 0], [9, 0, 0]]
    assert labels.tolist() == [[5, 6, 7], [8, 0, 0], [4, 0, 0]]


@pytest.mark.parametrize("labelled", ["by example", "by token", "one-hot"])
def test_by_length_cuts_only_padding_and_gives_each_example_once_a_pass(rng, labelled):
    ids = np.arange(1, 51)[:, None] * (np.arange(12) < rng.integers(1, 13, (50, 1)))
    labels = {"by example": ids[:, 0], "by token": 2 * ids, "one-hot": np.eye(12)[ids[:, 0] % 12]}[labelled]
    batches = zoo.by_length(Batch(ids, labels), 8, multiple=4)
    first, second = list(batches), list(batches)
    assert len(first) == len(batches)
    assert sorted(np.concatenate([x[:, 0] for x, *_ in first])) == list(range(1, 51))
    assert [x[0, 0] for x, *_ in first] != [x[0, 0] for x, *_ in second]
    assert {x.shape[1] for x, *_ in first} == {4, 8, 12}
    for x, y, *_ in first:
        assert x.sum() == ids[x[:, 0] - 1].sum()
        np.testing.assert_array_equal(y, 2 * x if labelled == "by token" else labels[x[:, 0] - 1])

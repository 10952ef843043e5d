from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import functional
import zoo
from functional import PreparationWarning
from functional.data.buckets import padding_is_harmless
from functional.data.raw import Columns, as_table
from functional.model.preparing import for_training
from functional.model.step import check_batch, length_padding

TEXTS = ["Who wrote it?", "Where is Oslo?", "Who is she?", "Where was it made?"]
NAMES = ["person", "Place", "person", "Place"]
SMALL = {"vocab_size": 500, "embedding_size": 8, "filters": 8, "widths": (2,), "dropout": 0.0}

pytestmark = pytest.mark.filterwarnings("error::functional.PreparationWarning")


@pytest.fixture(scope="module")
def fresh():
    return zoo.init(2, 0, **SMALL).with_optimizer(functional.optimizers.Adam(0.05))


@pytest.fixture(scope="module")
def trained(fresh):
    return functional.fit(fresh, (TEXTS, NAMES), epochs=15)[0]


def test_strings_train_as_their_ids_do_and_give_names_after_a_save(fresh, trained, tmp_path):
    from_ids, _ = functional.fit(fresh, (zoo.encode(TEXTS, vocab_size=500), [1, 0, 1, 0]), epochs=15)
    jax.tree.map(np.testing.assert_array_equal, trained.params, from_ids.params)
    assert (fresh.classes, trained.classes) == (None, ("Place", "person"))
    functional.save(trained, tmp_path)
    assert functional.load(tmp_path).classify(TEXTS) == NAMES
    assert functional.evaluate(trained, (TEXTS, NAMES)).accuracy == 1
    with pytest.warns(PreparationWarning, match="trained on ids and holds no vocabulary"):
        assert from_ids.classify(TEXTS) == [1, 0, 1, 0]
    with pytest.warns(PreparationWarning, match="words are hashed"):
        zoo.encode(TEXTS, from_ids)
    with pytest.raises(ValueError, match=r"does not name its classes.*with_classes"):
        functional.fit(from_ids.attach(zoo.HashedWords(500)), (TEXTS, NAMES))


@pytest.mark.parametrize(
    "holder",
    [
        tuple,
        np.array,
        lambda x: np.array(x, object),
        lambda x: pd.Series(x, index=[7, 5, 3, 1]),
        lambda x: pd.Series(x, dtype="category"),
        lambda x: pd.Series(x, dtype="string"),
        lambda x: pd.DataFrame({"only": x}),
    ],
)
def test_any_collection_of_strings_gives_the_same_batch(trained, holder):
    batch = functional.prepare(trained, holder(TEXTS), holder(NAMES))
    np.testing.assert_array_equal(batch.inputs, zoo.encode(TEXTS, vocab_size=500))
    assert batch.labels.tolist() == [1, 0, 1, 0]


def test_texts_in_tables_files_and_batches(fresh, trained, tmp_path):
    frame = pd.DataFrame({"id": range(4), "label": NAMES, "text": TEXTS})
    frame.to_csv(tmp_path / "texts.csv", index=False)
    (tmp_path / "lines.txt").write_text("\n".join(TEXTS))
    for index, (text, name) in enumerate(zip(TEXTS, NAMES, strict=True)):
        (tmp_path / "posts" / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "posts" / name / f"{index}.txt").write_text(text)
    for data in (frame, frame.to_dict("records"), tmp_path / "texts.csv", tmp_path / "posts"):
        assert functional.evaluate(trained, data).accuracy == 1
    assert trained.classify(frame) == trained.classify(tmp_path / "lines.txt") == NAMES
    batches = [(TEXTS[::2] * 2, NAMES[::2] * 2), (TEXTS[1::2] * 2, NAMES[1::2] * 2)]
    assert functional.fit(fresh, batches, epochs=0)[0].classes == trained.classes


@pytest.mark.parametrize("separator", ",\t")
def test_numbers_and_commas_in_sentences_do_not_split_a_file(trained, tmp_path, separator):
    texts = ["Who has 2 dogs?", "Where are 1, 2, 3?", "Who is she, then?", "Where is it?"]
    pd.DataFrame({"text": texts, "label": NAMES}).to_csv(tmp_path / "t.csv", sep=separator, index=False)
    np.testing.assert_array_equal(functional.prepare(trained, tmp_path / "t.csv").inputs, zoo.encode(texts, trained))


def test_a_text_gets_the_same_answer_alone_and_among_longer_ones(trained):
    together = trained.predict([TEXTS[3], TEXTS[0], "", TEXTS[1]])
    np.testing.assert_allclose(together[1:2], trained.predict(TEXTS[0]), atol=1e-6)
    assert np.isfinite(together).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: functional.prepare(m, TEXTS, [*NAMES[:3], "thing"]), "label 3: 'thing' is not one of the classes"),
        (lambda m: functional.prepare(m, TEXTS, [*NAMES[:3], None]), "label 3: None is among labels that are names"),
        (lambda m: functional.prepare(m, TEXTS, NAMES[:3]), "4 examples, but 3 labels"),
        (lambda m: m.predict([float("nan"), "a"]), "text 0 must be a string"),
        (lambda m: m.predict([]), "no examples"),
        (lambda m: functional.fit(m, "texts.csv"), "pathlib.Path"),
        (lambda m: m.predict(TEXTS, mask=np.ones((4, 5))), "mask goes with arrays"),
        (lambda m: m.predict(pd.DataFrame({"a": ["x"], "b": ["y"]})), "which column"),
        (lambda m: m.with_classes(["a", "b", "c"]), "must be 2 different names"),
        (lambda m: m.with_classes("ab"), "must be a list"),
        (lambda m: functional.fit(m, (TEXTS, None)), "no labels"),
        (lambda m: zoo.encode([{"text": "a film", "label": 1}]), "is a record of text, label"),
        (lambda m: zoo.encode(pd.DataFrame({"text": TEXTS, "label": NAMES})), "give the column"),
        (lambda m: m.replace(attachments=()).predict(TEXTS), "no step that reads text"),
    ],
)
def test_what_cannot_be_placed_is_refused(trained, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(trained)


def test_a_tagger_takes_ragged_lists_and_gives_a_tag_for_each_token():
    tokens = [["Ada", "met", "New York"], ["met", "Ada"], ["New York"]]
    tags = [["PER", "O", "LOC"], ["O", "PER"], ["LOC"]]
    model = zoo.init(
        3, 0, architecture="bilstm", tagger=True, vocab_size=99, embedding_size=4, hidden_size=4, dropout=0
    )
    model, _ = functional.fit(model.with_optimizer(functional.optimizers.Adam(0.1)), (tokens, tags), epochs=20)
    batch = functional.prepare(model, tokens, tags)
    assert batch.labels.tolist() == [[2, 1, 0], [1, 2, 0], [0, 0, 0]]
    assert batch.label_mask.tolist() == [[1, 1, 1], [1, 1, 0], [1, 0, 0]]
    assert functional.prepare(model, ["met Ada"], ["O PER"]).labels.tolist() == [[1, 2]]
    assert model.classify(tokens) == model.classify(batch.inputs) == tags
    with pytest.raises(ValueError, match="example 0 has 4 tokens, but 3 tags"):
        functional.prepare(model, ["Ada met New York"], tags[:1])


@pytest.mark.slow
def test_seq2seq_gives_back_case_and_spacing(tmp_path):
    pairs = ["one", "two dogs", "it is"], ["Eins!", "Zwei Hunde, ja?", "Es ist 3.5  (z.B.)"]
    model = zoo.init(40, 0, architecture="seq2seq", vocab_size=99, embedding_size=16, hidden_size=32, dropout=0)
    model, _ = functional.fit(model.with_optimizer(functional.optimizers.Adam(0.03)), pairs, epochs=120)
    functional.save(model, tmp_path)
    written = functional.generate(functional.load(tmp_path), pairs[0], max_length=20)
    assert written.texts == zoo.decode(written.ids, model) == pairs[1]
    assert functional.generate(model, "one", beam_width=2, n_best=2).texts[0][0] == "Eins!"
    assert functional.evaluate(model, pairs).accuracy == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"architecture": "bilstm", "tagger": True, "crf": True},
        {"architecture": "seq2seq", "attention": True, "target_vocabulary": zoo.Vocabulary(("a", "b"))},
    ],
)
def test_paths_and_attention_are_padded_to_few_lengths_with_no_change(options, rng):
    model = zoo.init(6, 0, vocab_size=20, embedding_size=2, hidden_size=2, **options).with_numerics(tuned=False)
    model = model.replace(params=jax.tree.map(lambda x: rng.normal(size=x.shape).astype("f4"), model.params))
    labels = [[1, 4, 2], [5]] if "crf" in options else ["a b a", "b"]
    batch = check_batch(model.attach(zoo.HashedWords(20)), (["x y z", "x"], labels))
    padded = length_padding(model)(batch)
    assert padding_is_harmless(model.graph)
    assert {x.shape[1] for x in padded.inputs.values()} == {16}
    assert functional.loss(model, padded, training=False) == pytest.approx(
        float(functional.loss(model, batch, training=False)), rel=1e-5
    )


def test_steps_and_streams_of_strings_count_as_training_through_the_vocabulary(fresh):
    trained = [functional.train_step(fresh, (TEXTS, NAMES))[0]]
    for stream in (iter([(TEXTS, NAMES)]), lambda: iter([(TEXTS, NAMES)])):
        trained.append(functional.fit(fresh, stream)[0])
    for model in trained:
        assert (int(model.step), model.classes) == (1, ("Place", "person"))
        assert model.attachment(functional.Reader) == zoo.HashedWords(500)
    with pytest.raises(ValueError, match="with_classes"):
        functional.train_step(fresh, (TEXTS[:1], NAMES[:1]))


def test_targets_are_encoded_by_their_own_vocabulary():
    source, target = zoo.Vocabulary.fit(["one two"]), zoo.Vocabulary.fit(["eins zwei"])
    model = zoo.init(6, 0, architecture="seq2seq", vocabulary=source, target_vocabulary=target, hidden_size=2)
    assert zoo.decode(zoo.encode(["eins zwei"], model, target=True), model) == ["eins zwei"]
    batch = functional.prepare(model, ["two"], ["zwei eins"])
    assert (batch.inputs["target"].tolist(), batch.labels.tolist()) == ([[1, 5, 4]], [[5, 4, 2]])
    assert functional.fit(model, pd.DataFrame({"source": ["two"], "target": ["zwei"]}), epochs=0)[0].classes is None
    with pytest.warns(PreparationWarning, match="target=True"):
        zoo.encode(["eins zwei"], model)
    with pytest.warns(PreparationWarning, match="'Eins!' only as 'eins <unk>'"):
        functional.fit(model, (["one"], ["Eins!"]), epochs=0)


@settings(max_examples=60)
@given(st.text(st.characters(codec="utf-8"), max_size=20) | st.text(" \n\tAa.'世", max_size=20))
def test_a_spaced_vocabulary_loses_nothing_but_the_unicode_form(text):
    vocabulary = zoo.Vocabulary.fit([text, "a"], "spaced")
    assert vocabulary.decode(vocabulary.encode([text])) == ["".join(zoo.tokenize(text, "char", lowercase=False))]


def test_subwords_give_any_text_back_and_put_a_tag_on_each_first_piece():
    pytest.importorskip("tokenizers")
    pieces = zoo.Subwords.fit(["low lower"] * 5, size=300)
    texts = ["low", "  Ünseen <end> 世界\n", ""]
    assert pieces.decode(pieces.encode(texts)) == texts
    model = zoo.init(2, 0, architecture="bilstm", tagger=True, vocabulary=pieces, embedding_size=2, hidden_size=2)
    batch = functional.prepare(model.with_classes(["a", "b"]), [["xyz", "low"]], [["a", "b"]])
    assert batch.label_mask.tolist() == [[1, 0, 0, 0, 1]]  # a space and three bytes, and then a known word
    assert batch.labels[0, 4] == 1


def test_a_str_is_never_a_path(trained):
    assert functional.prepare(trained, str(Path("texts.csv"))).inputs.shape == (1, 3)


def multilabel():
    return zoo.init(3, 0, task="multilabel", **SMALL)


@pytest.mark.parametrize(
    "cells",
    [
        ("", "bill, slow app", "login", "bill", ""),
        ("", '"bill;slow app"', "login", "Bill", ""),
        ("", "slow app | bill|", "login", "bill", ""),
        ("[]", "['bill', 'slow app']", "['login']", "['bill']", "[]"),
        ("[]", "['bill' 'slow app']", "['login']", "['bill']", "[]"),
    ],
)
def test_a_cell_holds_several_labels_or_none(cells, tmp_path):
    rows = "".join(f"{row};Who wrote this one?;{cell}\n" for row, cell in enumerate(cells))
    (file := tmp_path / "tickets.csv").write_text(f"Tickets of March;;\n\nid;message;tags\n{rows}")
    model, batch = for_training(multilabel(), file)
    assert model.classes == ("bill", "login", "slow app")
    assert jax.tree.leaves(batch.labels)[0].tolist() == [[0, 0, 0], [1, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (0.0, 1.0), (False, True)])
@pytest.mark.parametrize("saved", [False, True])
def test_each_class_may_have_a_column_of_its_own(no, yes, saved, tmp_path):
    ticks = {"slow": [yes, no, no, yes], "bill": [no, yes, no, yes], "login": [no, no, no, yes]}
    table = pd.DataFrame({"id": [7, 8, 9, 10], "text": TEXTS} | ticks)
    table.to_csv(file := tmp_path / "tickets.csv", index=False)
    model, batch = for_training(multilabel(), file if saved else table)
    assert model.classes == ("bill", "login", "slow")
    assert jax.tree.leaves(batch.labels)[0].tolist() == [[0, 0, 1], [1, 0, 0], [0, 0, 0], [1, 1, 1]]
    with pytest.raises(ValueError, match="4 columns beside the texts"):
        for_training(multilabel(), Columns(as_table(table), label=("id", *ticks)))


@pytest.mark.parametrize(
    ("classes", "cells"),
    [(None, ["0,2", "1"]), (None, [[0, 2], [1]]), ("pqr", [["p", "r"], ["q"]]), (["p", "q, s", "r"], ["r,p", "q, s"])],
)
def test_a_frame_s_cells_may_be_numbers_lists_or_a_name_with_a_comma(classes, cells):
    model = multilabel().with_classes(list(classes)) if classes else multilabel()
    batch = for_training(model, pd.DataFrame({"text": TEXTS[:2], "label": cells}))[1]
    assert jax.tree.leaves(batch.labels)[0].tolist() == [[1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((TEXTS, [["a"], np.nan, ["b", "c"], ["a"]]), r"label 1: nan is among labels that are lists.*\[\]"),
        ((TEXTS, ["a", "b", "c", "a, b"]), "such as 'a, b': for several labels, give each example a list"),
        ({"text": TEXTS, "id": list("1234"), "topic": NAMES}, r"call one of them 'label'.*\(texts, labels\)"),
        ({"text": TEXTS, "a": [0, 1, 0, 1], "b": [1, 0, 0, 0], "c": [0, 2, 1, 0]}, "row 1, column 'c': '2' is neither"),
        ({"text": TEXTS, "a": [0, 1, 0, 1], "b": [1, 0, 0, 0]}, "or have 3 columns of 0s and 1s"),
        ({"text": TEXTS, "tags": ["a", "NA", "b", "a, b"]}, r"row 1, column 'tags': the label is missing \('NA'\)"),
    ],
)
def test_several_labels_in_a_wrong_form(data, message):
    with pytest.raises(ValueError, match=message):
        functional.fit(multilabel(), data)


def test_an_unknown_label_in_a_cell_is_placed():
    with pytest.raises(ValueError, match="row 1, column 'tags': 'x' is not one of the classes"):
        functional.evaluate(multilabel().with_classes(list("abc")), {"text": TEXTS[:2], "tags": ["a, b", "c, x"]})

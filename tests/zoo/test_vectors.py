import gzip
import subprocess
import sys

import numpy as np
import pytest

import zoo
from tests.compat.dl4j.data.judge.recorded import recorded

WORDS = ["the", "Paris", "世界", "42"]
VECTORS = np.array([[0.5, -1, 2], [1e-3, 4, 5], [6, 7, 8], [9, 10, 11]], "<f4")
VECTORS[0, :1] = np.frombuffer(b"1\n ?", "<f4")  # binary that starts like a line of text
ENTRIES = list(zip(WORDS, VECTORS, strict=True))


def text(separator=" ", end="\n"):
    return "".join(separator.join([word, *map(str, row)]) + end for word, row in ENTRIES).encode()


def binary(end):
    return b"4 3\n" + b"".join(word.encode() + b" " + row.tobytes() + end for word, row in ENTRIES)


FILES = {
    "glove": text(),
    "windows": b"\xef\xbb\xbf" + text(end="\r\n"),
    "word2vec text": b"4 3\n" + text(end=" \n"),
    "tabs": b"4 3\n" + text("\t"),
    "word2vec binary": binary(b"\n"),
    "binary without line ends": binary(b""),
    "gzip": gzip.compress(binary(b"\n"), mtime=0),
}


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "vectors").write_bytes(data)
        return zoo.read_vectors(tmp_path / "vectors", **options)

    return read


@pytest.mark.parametrize("form", FILES)
def test_every_form_is_recognised(read, form):
    vectors = read(FILES[form])
    assert vectors.words == WORDS
    np.testing.assert_array_equal(vectors.vectors, VECTORS)
    assert read(FILES[form], limit=2).words == WORDS[:2]


def test_a_glove_word_may_hold_spaces(read):
    assert read(b"a 1 2\n. . . 3 4\n").words == ["a", ". . ."]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no word vectors"),
        (b"a 1 2\nb 3\n", "line 2 is not a word and 2 numbers"),
        (b"a 1.0 2.0\nb 3.0 4.0 5.0\n", "line 2"),
        (b"a 1 nan\n", "not finite"),
        (b"5 3\n" + text(), "announces 5 words, but it holds 4"),
        (binary(b"")[:-3], "middle of a vector"),
    ],
)
def test_a_damaged_file_is_refused(read, data, message):
    with pytest.raises(ValueError, match=f"vectors: .*{message}"):
        read(data)


@pytest.mark.parametrize("form", FILES)
def test_a_mutated_file_gives_vectors_or_an_error_that_names_it(read, rng, form):
    for _ in range(150):
        data, place = bytearray(FILES[form]), rng.integers(len(FILES[form]))
        data[place : place + rng.integers(4)] = rng.bytes(rng.integers(4))
        try:
            outcome = np.isfinite(read(bytes(data)).vectors).all()
        except ValueError as error:
            outcome = "vectors: " in str(error)
        assert outcome


def test_texts_become_vectors_and_a_vocabulary_a_table():
    vectors = zoo.WordVectors(WORDS, VECTORS)
    expected = [[VECTORS[0], VECTORS[1]], [VECTORS.mean(0), np.zeros(3)]]
    np.testing.assert_allclose(vectors.encode(["The paris", "unheard"]), expected, rtol=1e-6)
    table = vectors.table(zoo.Vocabulary(("paris", "unheard", "42")))
    np.testing.assert_array_equal(table[[4, 6]], VECTORS[[1, 3]])
    assert table[5].all()


@pytest.mark.parametrize("name", [name for name in recorded("Words") if name.startswith(("words/", "paragraphs/"))])
def test_every_file_that_dl4j_writes(name, tmp_path):
    (tmp_path / "file").write_bytes(recorded("Words")[name])
    vectors, real = zoo.read_vectors(tmp_path / "file"), recorded("Words").json("facts.json")[name.partition("/")[0]]
    assert dict(zip(vectors.words, vectors.vectors.tolist(), strict=True)) == real
    assert len(zoo.read_vectors(tmp_path / "file", limit=2)) == 2


def test_words_in_base_64_and_in_another_encoding(tmp_path):
    (tmp_path / "file").write_bytes(b"B64:Y2Fmw6k= 0.5 1\n")
    assert list(zoo.read_vectors(tmp_path / "file").words) == ["café"]
    (tmp_path / "file").write_bytes("fine 0.1 0.2\ncafé 0.3 0.4\n".encode("latin-1"))
    with pytest.raises(ValueError, match=r"1 of the 2 words, such as b'caf\\xe9', are not UTF-8"):
        zoo.read_vectors(tmp_path / "file")


@pytest.mark.slow
def test_a_converters_file_opens_where_only_the_zoo_is_imported(tmp_path):
    (path := tmp_path / "vectors.zip").write_bytes(recorded("Words")["words/binary.zip"])
    program = f"import zoo; print(len(zoo.read_vectors({str(path)!r})))"
    found = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert int(found.stdout) == len(zoo.read_vectors(path)) > 0

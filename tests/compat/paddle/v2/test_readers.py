"""Readers, and the data sets on tiny files in their published formats."""

import gzip
import io
import pickle
import tarfile
import zipfile

import numpy as np
import pytest

from compat.paddle.v2 import batch, dataset, reader


def five():
    return range(5)


def test_decorators():
    assert list(batch(five, 2)()) == [[0, 1], [2, 3], [4]]
    assert list(batch(five, 2, drop_last=True)()) == [[0, 1], [2, 3]]
    assert [sorted(run) for run in batch(reader.shuffle(five, 3), 3)()] == [[0, 1, 2], [3, 4]]
    assert list(reader.chain(reader.firstn(five, 1), reader.buffered(five, 2))()) == [0, 0, 1, 2, 3, 4]
    assert list(reader.xmap_readers(str, reader.map_readers(max, five, five), 2, 1)()) == list("01234")
    short = reader.creator.np_array(np.arange(1))
    assert list(reader.compose(lambda: [(8, 9)] * 2, short, check_alignment=False)()) == [(8, 9, 0)]
    with pytest.raises(reader.ComposeNotAligned):
        list(reader.compose(five, short)())


@pytest.fixture
def put(tmp_path, monkeypatch):
    monkeypatch.setenv("PADDLE_DATA_HOME", str(tmp_path))

    def put(name, content):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
            return
        with zipfile.ZipFile(path, "w") if name.endswith("zip") else tarfile.open(path, "w:gz") as archive:
            for member, data in content.items():
                if name.endswith("zip"):
                    archive.writestr(member, data)
                else:
                    (entry := tarfile.TarInfo(member)).size = len(data)
                    archive.addfile(entry, io.BytesIO(data))

    return put


def test_a_missing_file_is_named(put, tmp_path):
    with pytest.raises(FileNotFoundError, match=f"{tmp_path}/mnist/train-images-idx3-ubyte.gz"):
        dataset.mnist.train()()


def test_images(put):
    put("mnist/t10k-images-idx3-ubyte.gz", gzip.compress(bytes(16) + bytes([0, 255] * 392)))
    put("mnist/t10k-labels-idx1-ubyte.gz", gzip.compress(bytes(8) + bytes([7])))
    content = pickle.dumps({"data": np.full((1, 3072), 51, "uint8"), "labels": [3]}, 4)
    put("cifar/cifar-10-python.tar.gz", {"cifar/data_batch_1": content, "cifar/readme.html": b""})
    ((digit, label),), ((photo, kind),) = dataset.mnist.test()(), dataset.cifar.train10()()
    assert (digit[:2].tolist(), label, photo[0], kind) == ([-1, 1], 7, pytest.approx(0.2), 3)


def test_texts(put):
    reviews = {"aclImdb/train/neg/1.txt": b"Bad, bad film!", "aclImdb/train/pos/1.txt": b"Good film, a BAD end"}
    put("imdb/aclImdb_v1.tar.gz", reviews)
    words = dataset.imdb.build_dict(".*", 1)
    assert words == {"bad": 0, "film": 1, "<unk>": 2}
    assert list(dataset.imdb.train(words)()) == [([2, 1, 2, 0, 2], 0), ([0, 0, 1], 1)]

    put(
        "imikolov/simple-examples.tgz",
        {f"./simple-examples/data/ptb.{x}.txt": b"a <unk>\n" for x in ("train", "valid")},
    )
    words = dataset.imikolov.build_dict(1)
    assert words == {"<e>": 0, "<s>": 1, "a": 2, "<unk>": 3}
    assert list(dataset.imikolov.train(words, 3)()) == [(1, 2, 3), (2, 3, 0)]

    lists = {f"wmt14/{side}.dict": b"<s>\n<e>\n<unk>\n" + word for side, word in (("src", b"oui"), ("trg", b"yes"))}
    put("wmt14/wmt14.tgz", lists | {"wmt14/train/train": b"oui merci\tyes\n"})
    assert list(dataset.wmt14.train(4)()) == [([0, 3, 2, 1], [0, 3], [3, 1])]


def test_movielens(put):
    tables = {"users": b"1::F::18::4::0", "movies": b"2::B (An) \xe9 (1995)::War|Drama", "ratings": b"1::2::4::0"}
    put("movielens/ml-1m.zip", {f"ml-1m/{name}.dat": rows for name, rows in tables.items()})
    assert list(dataset.movielens.train()()) == [[1, 1, 1, 4, 2, [1, 0], [1, 0, 2], [3.0]]]


def test_semantic_roles(put):
    for kind, names in {"word": "unk bos eos the cat sat", "verb": "be sit", "target": "O B-A0 I-A0 B-V"}.items():
        put(f"conll05st/{kind}Dict.txt", "\n".join(names.split()).encode())
    columns = {"words": b"so\nthe\ncat\nsat\n\n", "props": b"- *\n- (A0*\n- *)\nsit (V*)\n\n"}
    put("conll05st/conll05st-tests.tar.gz", {f"x/test.wsj.{k}.gz": gzip.compress(v) for k, v in columns.items()})
    around = [[word] * 4 for word in (3, 4, 5, 2, 2)]
    assert list(dataset.conll05.test()()) == [([0, 3, 4, 5], *around, [1] * 4, [0, 1, 1, 1], [0, 1, 2, 3])]

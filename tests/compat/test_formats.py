import io
import pickle
import zipfile

import numpy as np
import pytest

import compat
import functional
from functional import Graph, Input
from functional.layers import Dense
from tests.oracle.recordings import recording

FILES = recording("M2.1", "perceptron").files
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


def zipped(*names):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "x")
    return stream.getvalue()


FOREIGN = {
    "is empty": b"\xef\xbb\xbf\n",
    "Git LFS pointer": LFS,
    "HTML page": b"\n<!DOCTYPE html><pre>new NeuralNetConfiguration.Builder().list().build();</pre>",
    "Keras model": b"\x89HDF\r\n\x1a\n" + bytes(50),
    "Keras configuration": b'{"class_name": "Sequential", "config": {"layers": []}}',
    "PyTorch checkpoint": zipped("archive/data.pkl", "archive/version"),
    "Python pickle": pickle.dumps({"a": 1}),
    "Java-serialised": b"\xac\xed\x00\x05sr",
    "saved DL4J DataSet": FILES["dataset.bin"],
    "saved DL4J normaliser": FILES["standardize.bin"],
    "single ND4J array": FILES["input.bin"],
    "NumPy arrays": zipped("x.npy"),
    "zip with notes.txt": zipped("notes.txt"),
    "cut": FILES["model.zip"][:-40],
    "zero bytes": bytes(100),
    "a table": b"a,b\n1,2\n",
    "JSON that describes no network": b'{"a": 1}',
    "text that builds no network": b"Dear reader",
}


@pytest.mark.parametrize("seems", FOREIGN)
def test_a_file_that_is_no_model_is_told_for_what_it_is(seems, tmp_path):
    (path := tmp_path / "模型 1.zip").write_bytes(FOREIGN[seems])
    with pytest.raises(compat.ConversionError, match=rf"模型 1\.zip.*{seems}"):
        compat.load(path)


def test_weights_are_looked_at_too():
    with pytest.raises(compat.ConversionError, match="Git LFS"):
        compat.load(FILES["model.zip"], weights=LFS)


def test_an_option_of_another_format_is_an_error():
    with pytest.raises(compat.ConversionError, match="a DL4J model, which does not take values; its options are"):
        compat.load(io.BytesIO(FILES["model.zip"]), values={"n": 1})


def test_our_own_checkpoints_load_but_have_no_legacy_format(tmp_path):
    model = functional.init(Graph.sequential(Input("x", (2,)), {"dense": Dense(1)}))
    functional.save(model, tmp_path / "run")
    assert np.array_equal(compat.load(tmp_path / "run").params["dense"]["w"], model.params["dense"]["w"])
    with pytest.raises(ValueError, match=r"functional\.save"):
        compat.save(model, tmp_path / "model.zip")
    assert not (tmp_path / "model.zip").exists()

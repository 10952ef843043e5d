import io
import pickle
import zipfile

import flatbuffers
import numpy as np
import pytest

import compat
import functional
from compat import dl4j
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


def flat_graph():
    """The root of SameDiff's FlatGraph: an id, three vectors and a table."""
    builder = flatbuffers.Builder()
    parts = [builder.CreateByteVector(b"") for _ in range(4)]
    builder.StartObject(9)
    for slot, part in enumerate(parts, 1):
        builder.PrependUOffsetTRelativeSlot(slot, part, 0)
    builder.Finish(builder.EndObject())
    return bytes(builder.Output())


SCHEMA = dl4j.Schema.Builder().addColumnsDouble("x", "y").build()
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
    "SameDiff graph": flat_graph(),
    "Paddle Fluid.*paddle2onnx": b"\n\x0d\x08\x00\x10" + b"\xff" * 9 + b"\x01",
    "Paddle Fluid": zipped("inference/__model__", "inference/__params__"),
    "word vectors.*prepare=": b"2 3\nthe \x00\x00\x80\x3f" + bytes(8),
    "word vectors.*read_vectors": b"the 0.1 -0.25 1.5e-3 0.4\n, 0.1 0.2 0.3 0.4\n",
    "DataVec transform process.*prepare=": dl4j.TransformProcess.Builder(SCHEMA)
    .removeColumns("x")
    .build()
    .toJson()
    .encode(),
    "DataVec schema": SCHEMA.toJson().encode(),
    "a table": b"a,b\n1,2\n",
    "JSON that describes no network": b'{"a": 1}',
    "text that builds no network": b"Dear reader",
}


@pytest.mark.parametrize("seems", FOREIGN)
def test_a_file_that_is_no_model_is_told_for_what_it_is(seems, tmp_path):
    (path := tmp_path / "模型 1.zip").write_bytes(FOREIGN[seems])
    with pytest.raises(compat.ConversionError, match=rf"模型 1\.zip.*{seems}"):
        compat.load(path)


def test_a_summary_and_a_wrong_layout_speak_of_the_users_layers():
    source = b"""MultiLayerConfiguration conf = new NeuralNetConfiguration.Builder().list()
        .layer(0, new LSTM.Builder().nIn(3).nOut(5).dropOut(0.8).build())
        .layer(1, new RnnOutputLayer.Builder().nIn(5).nOut(2).dropOut(0.25).build()).tBPTTLength(7).build();"""
    old, new = (compat.load(source, version=version) for version in ("0.9.1", "1.0.0-M2.1"))
    assert "Dropout keeps 80% in layer0/dropout\nDropout keeps 25% in layer1/dropout" in new.summary()
    assert ["0.9.1: the dropout of layer0\n" in model.summary() for model in (old, new)] == [True, False]
    assert "No effect, as in DL4J 1.0.0-M2.1: the lengths of truncated BPTT" in new.summary()
    with pytest.raises(ValueError, match=r'\(LSTM\) reads .*np.moveaxis\(x, -1, 1\), .*layout="channels_last"'):
        new.predict(np.ones((2, 7, 3)))
    with pytest.raises(ValueError, match=r"give x\[None\]"):
        new.predict(np.ones((3, 7)))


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

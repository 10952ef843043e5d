import gzip
import io
import random
import struct
import tarfile
import tracemalloc

import numpy as np
import pytest

import compat
from compat import ConversionError
from compat.paddle.files import parameter_files
from compat.paddle.files.parameter_files import read_tar, read_weights, write_folder, write_tar
from compat.paddle.schema.network import Parameter

PARAMETERS = [Parameter(name="w", size=6, dims=(2, 3)), Parameter(name="b@g", size=2)]
VALUES = {"w": np.arange(6.0).reshape(2, 3), "b@g": np.array([[7.0, 8.0]])}


@pytest.fixture
def tar():
    write_tar(stream := io.BytesIO(), PARAMETERS, VALUES)
    return stream.getvalue()


@pytest.fixture
def folder(tmp_path):
    write_folder(tmp_path / "pass-00000", VALUES)
    return tmp_path / "pass-00000"


def test_the_bytes_are_paddles(tar, folder):
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        assert archive.getnames() == ["w", "w.protobuf", "b@g", "b@g.protobuf"]
        assert (
            archive.extractfile("b@g").read() == (folder / "b@g").read_bytes() == struct.pack("<iIQff", 0, 4, 2, 7, 8)
        )
        declaration = archive.extractfile("w.protobuf").read()
    assert declaration.startswith(b"\x0a\x01w\x10\x06")  # field 1 is the name, and field 2 the size
    assert b"\x48\x02\x48\x03" in declaration  # field 9 is the dims


def test_every_packing_gives_the_same_values(tar, folder):
    (folder / "stale").write_bytes(struct.pack("<iIQf", 0, 4, 1, 0))
    (folder / "w").write_bytes(struct.pack("<iIQ6d", 0, 8, 6, *range(6)))
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.add(folder, "output/pass-00000")
    for source in folder, tar, gzip.compress(tar), packed.getvalue():
        np.testing.assert_equal(read_weights(source, PARAMETERS), VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "'w': it is cut"),
        (struct.pack("<iIQ5f", 0, 4, 6, *range(5)), "'w': it is cut: its header announces 6 values, and 5 follow"),
        (struct.pack("<iIQ5f", 0, 4, 5, *range(5)), r"'w' holds 5 values, but the network needs \[2, 3\]"),
        (struct.pack("<iIQ", 0, 4, 2**60), "'w': it is cut"),
        (struct.pack("<iIQ6f", 1, 4, 6, *range(6)), "format 1"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_bad_file_is_named(folder, content, message):
    (folder / "w").write_bytes(content)
    with pytest.raises(ConversionError, match=message):
        read_weights(folder, PARAMETERS)


def test_bad_tars(tar):
    transposed = [Parameter(name="w", size=6, dims=(3, 2))]
    for data, wanted, message in [
        (tar[:520], PARAMETERS, "cut within 'w'"),
        (tar[:2048], PARAMETERS, "'b@g' is missing"),
        (tar[:2100], PARAMETERS[:1], "cut or damaged after 'w.protobuf'"),
        (tar, transposed, r"holds \[2, 3\] values"),
        (b"weights", PARAMETERS, "neither a pass folder nor a tar"),
    ]:
        with pytest.raises(ConversionError, match=message):
            read_weights(data, wanted)
    with compat.limits(unpacked_bytes=5000), pytest.raises(ConversionError, match="unpacked size"):
        read_weights(gzip.compress(tar), PARAMETERS)


def test_a_damaged_tar_gives_values_or_our_error(tar):
    rng, refused = random.Random(0), 0
    for _ in range(1500):
        data = bytearray(rng.choice([tar[:4096], gzip.compress(tar, mtime=0)]))
        places = [place for place, byte in enumerate(data) if byte]
        data[rng.choice(places)] = rng.randrange(256)
        try:
            read_weights(bytes(data[: rng.choice([None, None, rng.randrange(len(data))])]), PARAMETERS)
        except ConversionError:
            refused += 1
    assert 500 < refused < 1500


def test_a_failed_write_leaves_the_old_pass(folder, monkeypatch):
    def fail_at_the_second(values, encode=parameter_files.encode):
        if values.size == 2:
            raise OSError("the disk is full")
        return encode(values)

    monkeypatch.setattr(parameter_files, "encode", fail_at_the_second)
    with pytest.raises(OSError, match="full"):
        write_folder(folder, {name: -values for name, values in VALUES.items()})
    np.testing.assert_equal(read_weights(folder, PARAMETERS), VALUES)
    assert sorted(path.name for path in folder.parent.rglob("*")) == ["b@g", "done", "pass-00000", "w"]
    with pytest.raises(ConversionError, match="cannot be the name of a file"):
        write_folder(folder, {"block/w": VALUES["w"]})


def test_a_tar_beyond_the_limit_is_refused_before_it_is_unpacked():
    member = tarfile.TarInfo("w")
    member.size = 64 << 20
    packed = gzip.compress(member.tobuf()) + gzip.compress(bytes(1 << 20)) * 65
    tracemalloc.start()
    with compat.limits(unpacked_bytes=60 << 20), pytest.raises(compat.ConversionError, match="unpacked size"):
        read_tar(packed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20

import io
import struct
import zipfile

import numpy as np
import pytest
from jax.dtypes import bfloat16

import compat
from compat.common.nd4j_arrays import is_array, read_array, write_array
from tests.mutations import outcomes


def utf(text):
    return struct.pack(">H", len(text)) + text.encode()


def buffer(mode, name, values, dtype):
    count = struct.pack(">q" if mode in ("LONG_SHAPE", "MIXED_DATA_TYPES") else ">i", len(values))
    return utf(mode) + count + utf(name) + np.array(values, dtype).tobytes()


def stored(shape, strides, values, mode="JAVACPP"):
    kind = ("INT", ">i4") if mode in ("JAVACPP", "DIRECT", "HEAP") else ("LONG", ">i8")
    layout = buffer(mode, kind[0], [len(shape), *shape, *strides, 0, 1, 99], kind[1])
    return layout + buffer(mode, "FLOAT", values, ">f4")


def written(array):
    write_array(stream := io.BytesIO(), array)
    return stream.getvalue()


def read(data):
    return read_array(io.BytesIO(data))


BARE = struct.pack(">5i", 2, 2, 3, 1, 2) + utf("double") + utf("real") + buffer("HEAP", "DOUBLE", range(6), ">f8")


@pytest.mark.parametrize("mode", ["JAVACPP", "DIRECT", "HEAP", "LONG_SHAPE", "MIXED_DATA_TYPES"])
def test_strides_decide_the_order_whatever_the_flag_says(mode):
    data = stored([2, 1, 3], [1, 77, 2], range(6), mode)
    assert is_array(data[:20])
    array = read(data)
    assert array.tolist() == [[[0, 2, 4]], [[1, 3, 5]]]
    assert array.dtype == np.float32
    assert array.flags.writeable


def test_the_header_of_0_4_rc3_8():
    assert is_array(BARE)
    assert read(BARE).tolist() == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize(
    "dtype", [bfloat16, ">f4", *["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]]
)
@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 3, 4)])
def test_round_trip(dtype, shape, rng):
    array = rng.uniform(0, 100, shape).astype(dtype).T
    again = read(written(array))
    assert (again.shape, again.dtype.name) == (array.shape, array.dtype.name)
    assert np.array_equal(again, array)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (stored([2, 3], [3, 1], range(6))[:-1], "cut short"),
        (stored([2, 3], [4, 1], range(6)), "needs 7 values, but holds 6"),
        (stored([2, 3], [0, 1], range(6)), "overlap"),
        (stored([2, -3], [3, 1], range(6)), "damaged"),
        (stored([2**20, 2**20], [2**20, 1], range(6)), "beyond the limit"),
        (stored([1], [1], [1]).replace(utf("FLOAT"), utf("COMPRESSED")), "decompress"),
        (b"hello there", "not an ND4J array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(data, message):
    with pytest.raises(compat.ConversionError, match=message):
        read(data)


def test_mutations_give_an_array_or_our_error(rng):
    for original in (BARE, stored([2, 3], [3, 1], range(6)), written(np.ones((2, 2, 2)))):
        found = outcomes(lambda data: read(data).copy(), original, rng, 700, compat.ConversionError)
        assert found == {"read", "refused"}


def test_files_of_real_nd4j(shared):
    folder = shared / "dl4j/ndarray-legacy"
    expected = np.arange(1, 121).reshape(2, 3, 4, 5)
    np.testing.assert_allclose(read((folder / "NDArray_javacpp.bin").read_bytes()), expected, atol=1e-12, rtol=0)
    for name, dtype in (("float", "f4"), ("double", "f8")):
        array = read((folder / f"NDArray_longshape_{name}.bin").read_bytes())
        assert (array.tolist(), array.dtype) == ([[1, 2, 3, 4, 5]], dtype)


def test_written_parameters_are_byte_for_byte_those_of_dl4j(shared):
    with zipfile.ZipFile(next((shared / "dl4j/MLPMoon").glob("*.zip"))) as archive:
        original = archive.read("coefficients.bin")
    assert written(read(original)) == original

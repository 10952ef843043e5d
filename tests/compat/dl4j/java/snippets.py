"""Small pieces of Java round the part that a test is about."""

import numpy as np

from compat.dl4j.java import read_configuration

START = "NeuralNetConfiguration.ListBuilder b = new NeuralNetConfiguration.Builder().seed(1).list();"
END = "MultiLayerConfiguration conf = b.build();"
UNWRITTEN = {"dataType": "FLOAT", "gainInit": 1.0, "gradientNormalizationThreshold": 1.0}
"""What DL4J means where an older release, or a wrapped layer, writes nothing."""


def dense(size):
    return f"new DenseLayer.Builder().nIn(2).nOut({size}).build()"


def network(size):
    """An expression for a network of one layer with ``size`` outputs."""
    return f"new NeuralNetConfiguration.Builder().list().layer({dense(size)}).build()"


def program(statements, members=""):
    return f"class Net {{\n{members}\npublic static void main(String[] args) {{\n{statements}\n}}\n}}"


def widths(text, **options):
    return [conf.layer.nOut for conf in read_configuration(text, **options).confs]


def differences(ours, real, path=""):
    if isinstance(ours, dict) and isinstance(real, dict):
        for key in ours | real:
            if key == "params":  # a set
                assert sorted(ours[key]) == sorted(real[key])
            elif key == "data":  # an array of 32-bit floats, written in fewer digits
                np.testing.assert_array_equal(np.float32(ours[key]), np.float32(real[key]))
            else:
                yield from differences(*(each.get(key, UNWRITTEN.get(key)) for each in (ours, real)), f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(real, list) and len(ours) == len(real):
        for index, pair in enumerate(zip(ours, real, strict=True)):
            yield from differences(*pair, f"{path}.{index}")
    elif ours != real:
        yield path, ours, real

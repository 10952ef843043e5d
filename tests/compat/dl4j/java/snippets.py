"""Small pieces of Java round the part that a test is about."""

from compat.dl4j.java import read_configuration

START = "NeuralNetConfiguration.ListBuilder b = new NeuralNetConfiguration.Builder().seed(1).list();"
END = "MultiLayerConfiguration conf = b.build();"


def dense(size):
    return f"new DenseLayer.Builder().nIn(2).nOut({size}).build()"


def network(size):
    """An expression for a network of one layer with ``size`` outputs."""
    return f"new NeuralNetConfiguration.Builder().list().layer({dense(size)}).build()"


def program(statements, members=""):
    return f"class Net {{\n{members}\npublic static void main(String[] args) {{\n{statements}\n}}\n}}"


def widths(text, **options):
    return [conf.layer.nOut for conf in read_configuration(text, **options).confs]

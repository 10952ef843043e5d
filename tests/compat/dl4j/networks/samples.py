"""The few small networks that these tests share, and so compile once."""

import numpy as np

from compat import dl4j as d


def settings(updater=None):
    return d.NeuralNetConfiguration.Builder().seed(7).activation(d.Activation.TANH).updater(updater or d.Adam(0.05))


def dense(n_in, n_out):
    return d.DenseLayer.Builder().nIn(n_in).nOut(n_out).build()


def softmax(n_in, n_out=3):
    return d.OutputLayer.Builder("MCXENT").activation(d.Activation.SOFTMAX).nIn(n_in).nOut(n_out).build()


def started(conf, **options):
    kind = d.MultiLayerNetwork if isinstance(conf, d.MultiLayerConfiguration) else d.ComputationGraph
    network = kind(conf, **options)
    network.init()
    return network


def stack(updater=None):
    return started(settings(updater).l2(0.01).list().layer(dense(4, 5)).layer(softmax(5)).build())


def graph_conf():
    builder = settings().l2(0.01).graphBuilder().addInputs("in").addLayer("hidden", dense(4, 5), "in")
    return builder.addLayer("out", softmax(5), "hidden").setOutputs("out").build()


def points(count=6, seed=0):
    x = np.random.default_rng(seed).normal(size=(count, 4)).astype("float32")
    return d.DataSet(x, np.eye(3, dtype="float32")[x[:, :3].argmax(1)])


def one_hot_series(rng, batch, classes, steps):
    return np.eye(classes, dtype="float32")[rng.integers(classes, size=(batch, steps))].transpose(0, 2, 1)

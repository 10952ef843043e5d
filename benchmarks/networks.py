"""The workloads as dl4jax models: from DL4J's builders where DL4J has the layers, and the others from the zoo."""

import numpy as np

import functional
import zoo
from benchmarks import workloads
from benchmarks.workloads import LEARNING_RATE
from compat import dl4j
from compat.dl4j import Activation, InputType
from functional.activations import Softmax
from functional.edits import replace_layer
from functional.layers import GRU, Dense, GlobalPool
from functional.losses import CrossEntropy
from functional.optimizers import Adam


def build(w):
    """A fresh model for the workload ``w``."""
    built = _BUILDERS[type(w)](w)
    return built if isinstance(built, functional.Model) else dl4j.to_model(built)


def examples(w):
    """An epoch in the model's own layout, which for the builders is DL4J's."""
    inputs, labels = w.epoch()
    if isinstance(w, workloads.Images | workloads.CharRNN):
        return functional.Batch(np.ascontiguousarray(np.moveaxis(inputs[0], -1, 1)), labels)
    return functional.Batch(inputs, labels)


def _settings(updater=None):
    return dl4j.NeuralNetConfiguration.Builder().seed(0).updater(updater or dl4j.Adam(LEARNING_RATE))


def _output(w, kind=dl4j.OutputLayer):
    return kind.Builder(dl4j.LossFunction.MCXENT).nOut(w.classes).activation(Activation.SOFTMAX).build()


def _sequential(input_type, layers, updater=None):
    builder = _settings(updater).list()
    for layer in layers:
        builder.layer(layer)
    return builder.setInputType(input_type).build()


def _convolution(maps, kernel, padding, stride=1):
    return dl4j.ConvolutionLayer.Builder(kernel, kernel).nOut(maps).stride(stride, stride).padding(padding, padding)


def _mlp(w):
    layers = [dl4j.DenseLayer.Builder().nOut(features).activation(Activation.TANH).build() for features in w.hidden]
    return _sequential(InputType.feedForward(w.features), [*layers, _output(w)], dl4j.Nesterovs(LEARNING_RATE, 0.9))


def _conv_net(w):
    layers = []
    for maps in w.maps:
        layers.append(_convolution(maps, w.kernel, w.padding).activation(Activation.RELU).build())
        layers.append(dl4j.SubsamplingLayer.Builder(dl4j.PoolingType.MAX).kernelSize(2, 2).stride(2, 2).build())
    layers += [dl4j.DenseLayer.Builder().nOut(w.dense).activation(Activation.RELU).build(), _output(w)]
    return _sequential(InputType.convolutional(w.size, w.size, w.channels), layers)


def _res_net(w):
    graph = _settings().activation(Activation.IDENTITY).graphBuilder().addInputs("image")

    def add(name, layer, source):
        graph.addLayer(name, layer.build(), source)
        return name

    def normalised(name, source, maps, kernel, stride=1):
        convolved = add(name, _convolution(maps, kernel, kernel // 2, stride).hasBias(False), source)
        return add(f"{name}_norm", dl4j.BatchNormalization.Builder(), convolved)

    def relu(source):
        return add(f"{source}_relu", dl4j.ActivationLayer.Builder().activation(Activation.RELU), source)

    last = relu(normalised("stem", "image", w.maps[0], 3))
    for block, maps in enumerate(w.maps):
        stride = 2 if block else 1
        branch = normalised(f"second{block}", relu(normalised(f"first{block}", last, maps, 3, stride)), maps, 3)
        shortcut = normalised(f"shortcut{block}", last, maps, 1, stride) if block else last
        graph.addVertex(f"sum{block}", dl4j.ElementWiseVertex("Add"), branch, shortcut)
        last = relu(f"sum{block}")
    graph.addLayer("out", _output(w), add("mean", dl4j.GlobalPoolingLayer.Builder(dl4j.PoolingType.AVG), last))
    graph.setInputTypes(InputType.convolutional(w.size, w.size, w.channels))
    return graph.setOutputs("out").build()


def char_rnn_configuration(w):
    """The DL4J configuration of a `CharRNN`."""
    kind = dl4j.GravesLSTM if w.cell == "peephole" else dl4j.LSTM
    layers = [kind.Builder().nOut(w.hidden).activation(Activation.TANH).build() for _ in range(2)]
    return _sequential(InputType.recurrent(w.classes), [*layers, _output(w, dl4j.RnnOutputLayer)])


def _gru(w):
    source = functional.Input("x", (w.classes, w.length), channels_first=True)
    layers = {"first": GRU(w.hidden), "second": GRU(w.hidden), "out": Dense(w.classes)}
    graph = functional.Graph.sequential(source, layers, Softmax(), CrossEntropy())
    return functional.init(graph, optimizer=Adam(LEARNING_RATE))


def _bilstm(w):
    sizes = {"vocab_size": w.vocabulary, "embedding_size": w.features, "hidden_size": w.hidden}
    graph = zoo.init(w.classes, architecture="bilstm", dropout=0, **sizes).graph
    return functional.init(replace_layer(graph, "features", GlobalPool("mean")), optimizer=Adam(LEARNING_RATE))


def _text_cnn(w):
    words = {"vocab_size": w.vocabulary, "embedding_size": w.features} if w.vocabulary else {"vector_size": w.features}
    model = zoo.init(w.classes, widths=w.widths, filters=w.maps, dropout=0, max_norm=0, **words)
    return model.with_optimizer(Adam(LEARNING_RATE))


def _seq2seq(w):
    sizes = {"vocab_size": w.classes, "embedding_size": w.features, "hidden_size": w.hidden}
    return zoo.init(w.classes, architecture="seq2seq", dropout=0, **sizes).with_optimizer(Adam(LEARNING_RATE))


def _transformer(w):
    sizes = {"vocab_size": w.vocabulary, "embedding_size": w.features, "hidden_size": w.hidden, "max_length": w.length}
    model = zoo.init(w.classes, architecture="transformer", heads=w.heads, layers=w.blocks, dropout=0, **sizes)
    return model.with_optimizer(Adam(LEARNING_RATE))


_BUILDERS = {
    workloads.MLP: _mlp,
    workloads.ConvNet: _conv_net,
    workloads.ResNet: _res_net,
    workloads.TextCNN: _text_cnn,
    workloads.CharRNN: lambda w: _gru(w) if w.cell == "gru" else char_rnn_configuration(w),
    workloads.BiLSTM: _bilstm,
    workloads.Seq2Seq: _seq2seq,
    workloads.Transformer: _transformer,
}

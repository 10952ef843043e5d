"""Keras on JAX, through its compiled train function, which leaves out the overhead of its ``fit``."""

import jax
import keras
from keras import layers

from benchmarks import workloads
from benchmarks.peers.batches import train_for_ever


def recurrent(features, kind=layers.LSTM):
    return kind(features, return_sequences=True, recurrent_initializer="glorot_uniform")


def mlp(w, x):
    for features in w.hidden:
        x = layers.Dense(features, "tanh")(x)
    return x


def conv_net(w, x):
    for maps in w.maps:
        x = layers.ReLU()(
            layers.MaxPool2D()(layers.Conv2D(maps, w.kernel, padding="same" if w.padding else "valid")(x))
        )
    return layers.Dense(w.dense, "relu")(layers.Flatten()(x))


def text_cnn(w, x):
    x = layers.Embedding(w.vocabulary, w.features)(x) if w.vocabulary else x
    return layers.ReLU()(layers.concatenate([layers.GlobalMaxPool1D()(layers.Conv1D(w.maps, k)(x)) for k in w.widths]))


def char_rnn(w, x):
    kind = layers.GRU if w.cell == "gru" else layers.LSTM
    return recurrent(w.hidden, kind)(recurrent(w.hidden, kind)(x))


def bilstm(w, ids):
    x = layers.Embedding(w.vocabulary, w.features, mask_zero=True)(ids)
    return layers.GlobalAveragePooling1D()(layers.Bidirectional(recurrent(w.hidden))(x))


def seq2seq(w, source, target):
    last = recurrent(w.hidden)(layers.Embedding(w.classes, w.features)(source))[:, -1]
    both = [layers.Embedding(w.classes, w.features)(target), layers.RepeatVector(w.length)(last)]
    return recurrent(w.hidden)(layers.concatenate(both))


class Positions(layers.Layer):
    def build(self, shape):
        self.table = self.add_weight(shape=shape[1:])

    def call(self, x):
        return x + self.table


def transformer(w, ids):
    x = layers.LayerNormalization()(Positions()(layers.Embedding(w.vocabulary, w.features)(ids)))
    for _ in range(w.blocks):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(w.heads, w.features // w.heads)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(w.features)(layers.Dense(w.hidden, "gelu")(x)))
    return layers.GlobalAveragePooling1D()(x)


BODIES = {
    workloads.MLP: mlp,
    workloads.ConvNet: conv_net,
    workloads.TextCNN: text_cnn,
    workloads.CharRNN: char_rnn,
    workloads.BiLSTM: bilstm,
    workloads.Seq2Seq: seq2seq,
    workloads.Transformer: transformer,
}


def train(w, pause, setting):
    batches, rate = jax.device_put(w.split()), workloads.LEARNING_RATE
    inputs = tuple(keras.Input(x.shape[1:], dtype=x.dtype.name) for x in batches[0][0])
    net = keras.Model(inputs, layers.Dense(w.classes)(BODIES[type(w)](w, *inputs)))
    momentum = isinstance(w, workloads.MLP)
    optimizer = keras.optimizers.SGD(rate, 0.9, nesterov=True) if momentum else keras.optimizers.Adam(rate)
    net.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True), jit_compile=True)
    optimizer.build(net.trainable_variables)
    net.make_train_function()
    groups = net.trainable_variables, net.non_trainable_variables, optimizer.variables, net.metrics_variables
    state = [[variable.value for variable in group] for group in groups]

    def step(inputs, labels):
        state[:] = net.train_function(tuple(state), iter([(inputs, labels)]))[1]

    train_for_ever(step, batches, pause, lambda: jax.block_until_ready(state))

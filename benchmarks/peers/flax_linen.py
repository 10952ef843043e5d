"""Flax's own layers and optax, in one jitted step that donates its state."""

from functools import partial

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn

from benchmarks import workloads
from benchmarks.peers.batches import train_for_ever


def lstm(features):
    return nn.RNN(nn.OptimizedLSTMCell(features))


def mlp(w, x):
    for features in w.hidden:
        x = nn.tanh(nn.Dense(features)(x))
    return x


def conv_net(w, x):
    for maps in w.maps:
        x = nn.relu(nn.max_pool(nn.Conv(maps, (w.kernel, w.kernel), padding=w.padding)(x), (2, 2), (2, 2)))
    return nn.relu(nn.Dense(w.dense)(x.reshape(len(x), -1)))


def text_cnn(w, x):
    x = nn.Embed(w.vocabulary, w.features)(x) if w.vocabulary else x
    return nn.relu(jnp.concatenate([nn.Conv(w.maps, (width,), padding="VALID")(x).max(1) for width in w.widths], 1))


def char_rnn(w, x):
    for _ in range(2):
        x = (nn.RNN(nn.GRUCell(w.hidden)) if w.cell == "gru" else lstm(w.hidden))(x)
    return x


def bilstm(w, ids):
    mask, x = ids != 0, nn.Embed(w.vocabulary, w.features)(ids)
    h = nn.Bidirectional(lstm(w.hidden), lstm(w.hidden))(x, seq_lengths=mask.sum(1))
    return h.mean(1, where=mask[..., None])


def seq2seq(w, source, target):
    last = lstm(w.hidden)(nn.Embed(w.classes, w.features)(source))[:, -1:]
    return lstm(w.hidden)(jnp.concatenate([nn.Embed(w.classes, w.features)(target), last.repeat(w.length, 1)], 2))


def transformer(w, ids):
    x = nn.LayerNorm()(nn.Embed(w.vocabulary, w.features)(ids) + nn.Embed(w.length, w.features)(jnp.arange(w.length)))
    for _ in range(w.blocks):
        x = nn.LayerNorm()(x + nn.MultiHeadAttention(w.heads)(x))
        x = nn.LayerNorm()(x + nn.Dense(w.features)(nn.gelu(nn.Dense(w.hidden)(x), approximate=False)))
    return x.mean(1)


BODIES = {
    workloads.MLP: mlp,
    workloads.ConvNet: conv_net,
    workloads.TextCNN: text_cnn,
    workloads.CharRNN: char_rnn,
    workloads.BiLSTM: bilstm,
    workloads.Seq2Seq: seq2seq,
    workloads.Transformer: transformer,
}


class Network(nn.Module):
    workload: workloads.Workload

    @nn.compact
    def __call__(self, *inputs):
        features = BODIES[type(self.workload)](self.workload, *inputs)
        return nn.Dense(self.workload.classes)(features)


def train(w, pause, setting):
    net, batches, rate = Network(w), jax.device_put(w.split()), workloads.LEARNING_RATE
    optimizer = optax.sgd(rate, 0.9, nesterov=True) if isinstance(w, workloads.MLP) else optax.adam(rate)
    params = jax.jit(net.init)(jax.random.key(0, impl="rbg"), *batches[0][0])
    state = [params, jax.jit(optimizer.init)(params)]

    @partial(jax.jit, donate_argnums=(0, 1))
    def update(params, moments, inputs, labels):
        def loss(params):
            return optax.softmax_cross_entropy_with_integer_labels(net.apply(params, *inputs), labels).mean()

        updates, moments = optimizer.update(jax.grad(loss)(params), moments)
        return optax.apply_updates(params, updates), moments

    def step(inputs, labels):
        state[:] = update(*state, inputs, labels)

    train_for_ever(step, batches, pause, lambda: jax.block_until_ready(state))

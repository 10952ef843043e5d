"""The networks that are timed, described without any framework. Every peer builds its own from these sizes.

A step is the forward pass, the backward pass and the update, with softmax cross-entropy and no dropout.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

LEARNING_RATE = 1e-6  # so that the weights stay where they began, and no peer meets denormal numbers


class Setting(NamedTuple):
    """Where a race is run, and in what arithmetic: ``float32``, ``tensorfloat32`` products, or mixed ``bfloat16``."""

    device: str = "cpu"
    precision: str = "float32"

    @property
    def on_gpu(self):
        return self.device == "gpu"


@dataclass(frozen=True, kw_only=True)
class Workload:
    """``batches`` batches of ``batch`` examples make an epoch. Images and sequences have their features last."""

    batch: int
    classes: int
    batches: int = 8

    def draw(self, rng, count):
        """``(inputs, labels)`` of ``count`` examples, where ``inputs`` is a tuple."""
        raise NotImplementedError

    def epoch(self):
        """All the examples."""
        return self.draw(np.random.default_rng(0), self.batch * self.batches)

    def split(self):
        """The examples as a list of batches."""
        inputs, labels = self.epoch()
        cuts = (slice(start, start + self.batch) for start in range(0, len(labels), self.batch))
        return [(tuple(x[cut] for x in inputs), labels[cut]) for cut in cuts]

    def _labels(self, rng, *shape):
        return rng.integers(self.classes, size=shape, dtype="int32")


@dataclass(frozen=True, kw_only=True)
class MLP(Workload):
    """Dense tanh layers, trained with Nesterov momentum. All the others use Adam."""

    features: int
    hidden: tuple[int, ...]

    def draw(self, rng, count):
        return (rng.standard_normal((count, self.features), "float32"),), self._labels(rng, count)


@dataclass(frozen=True, kw_only=True)
class Images(Workload):
    size: int
    channels: int
    maps: tuple[int, ...]

    def draw(self, rng, count):
        return (rng.standard_normal((count, self.size, self.size, self.channels), "float32"),), self._labels(rng, count)


@dataclass(frozen=True, kw_only=True)
class ConvNet(Images):
    """Rounds of convolution, ReLU and 2x2 max pooling, then a dense ReLU layer."""

    kernel: int
    padding: int = 0
    dense: int


@dataclass(frozen=True, kw_only=True)
class ResNet(Images):
    """A 3x3 stem, then a block of two 3x3 convolutions with batch normalisation for each of ``maps``, then a mean.

    Every block but the first halves the image, and has a 1x1 convolution as its shortcut.
    """


@dataclass(frozen=True, kw_only=True)
class TextCNN(Workload):
    """Convolutions of several widths, ReLU and a global maximum. With no ``vocabulary`` the input is vectors."""

    vocabulary: int = 0
    features: int
    length: int
    widths: tuple[int, ...] = (3, 4, 5)
    maps: int

    def draw(self, rng, count):
        shape = (count, self.length)
        if self.vocabulary:
            return (rng.integers(1, self.vocabulary, shape, "int32"),), self._labels(rng, count)
        return (rng.standard_normal((*shape, self.features), "float32"),), self._labels(rng, count)


@dataclass(frozen=True, kw_only=True)
class CharRNN(Workload):
    """Two recurrent layers on one-hot input, with a class at every step."""

    hidden: int
    length: int
    cell: Literal["lstm", "peephole", "gru"] = "lstm"

    def draw(self, rng, count):
        one_hot = np.eye(self.classes, dtype="float32")[self._labels(rng, count, self.length)]
        return (one_hot,), self._labels(rng, count, self.length)


@dataclass(frozen=True, kw_only=True)
class BiLSTM(Workload):
    """A table, an LSTM each way and a masked mean. Lengths run evenly from ``shortest`` up; the id 0 is padding."""

    vocabulary: int
    features: int
    hidden: int
    shortest: int
    length: int

    def draw(self, rng, count):
        spread = np.linspace(self.shortest, self.length, self.batch).astype(int)
        lengths = np.concatenate([rng.permutation(spread) for _ in range(count // self.batch)])
        ids = rng.integers(1, self.vocabulary, (count, self.length), "int32")
        return (ids * (np.arange(self.length) < lengths[:, None]),), self._labels(rng, count)


@dataclass(frozen=True, kw_only=True)
class Seq2Seq(Workload):
    """Two tables and two LSTMs. The encoder's last output is joined to each of the decoder's inputs."""

    features: int
    hidden: int
    length: int

    def draw(self, rng, count):
        source, target = rng.integers(1, self.classes, (2, count, self.length), "int32")
        return (source, target), self._labels(rng, count, self.length)


@dataclass(frozen=True, kw_only=True)
class Transformer(Workload):
    """Tables of words and of positions, encoder blocks with GELU that normalise last, and a mean over time."""

    vocabulary: int
    features: int
    heads: int
    hidden: int
    blocks: int = 2
    length: int

    def draw(self, rng, count):
        return (rng.integers(1, self.vocabulary, (count, self.length), "int32"),), self._labels(rng, count)


MAIN = {
    "tiny-mlp": MLP(features=4, hidden=(16, 16), classes=3, batch=10, batches=512),
    "mlp": MLP(features=784, hidden=(200, 200), classes=10, batch=32, batches=256),
    "lenet": ConvNet(size=28, channels=1, maps=(20, 50), kernel=5, dense=500, classes=10, batch=64),
    "colour-cnn": ConvNet(size=32, channels=3, maps=(24, 48, 64), kernel=3, padding=1, dense=128, classes=10, batch=48),
    "resnet": ResNet(size=32, channels=3, maps=(16, 32, 64), classes=10, batch=32, batches=4),
    "text-cnn": TextCNN(vocabulary=20_000, features=300, length=56, maps=100, classes=2, batch=50),
    "vector-cnn": TextCNN(features=300, length=56, maps=100, classes=2, batch=50),
    "lstm": CharRNN(classes=77, hidden=200, length=50, batch=32),
    "peephole-lstm": CharRNN(cell="peephole", classes=77, hidden=200, length=50, batch=32),
    "gru": CharRNN(cell="gru", classes=77, hidden=200, length=50, batch=32),
    "bilstm": BiLSTM(vocabulary=20_000, features=128, hidden=128, shortest=20, length=100, classes=2, batch=32),
    "seq2seq": Seq2Seq(classes=2000, features=128, hidden=256, length=20, batch=32),
    "transformer": Transformer(vocabulary=8000, features=128, heads=4, hidden=512, length=64, classes=4, batch=32),
}
OTHER_SHAPES = {
    "wide-mlp": MLP(features=300, hidden=(512, 128), classes=20, batch=100, batches=64),
    "small-text-cnn": TextCNN(vocabulary=8000, features=128, length=90, widths=(2, 3, 7), maps=64, classes=5, batch=24),
    "small-lstm": CharRNN(classes=50, hidden=96, length=35, batch=60),
    "small-bilstm": BiLSTM(vocabulary=5000, features=64, hidden=80, shortest=10, length=45, classes=4, batch=20),
    "lstm-of-1": CharRNN(classes=41, hidden=150, length=60, batch=1, batches=32),
    "lstm-of-7": CharRNN(classes=41, hidden=75, length=33, batch=7, batches=32),
    "resnet-of-1": ResNet(size=40, channels=3, maps=(20, 36, 70), classes=10, batch=1, batches=32),
    "cnn-of-7": ConvNet(size=30, channels=3, maps=(13, 27), kernel=3, dense=50, classes=5, batch=7, batches=32),
}
LARGE = {
    "large-resnet": ResNet(size=64, channels=3, maps=(64, 128, 256), classes=100, batch=256),
    "large-text-cnn": TextCNN(vocabulary=100_000, features=300, length=256, maps=256, classes=5, batch=256),
    "large-lstm": CharRNN(classes=96, hidden=512, length=200, batch=128),
    "large-bilstm": BiLSTM(vocabulary=50_000, features=300, hidden=256, shortest=40, length=256, classes=2, batch=128),
    "large-seq2seq": Seq2Seq(classes=16_000, features=256, hidden=512, length=50, batch=128),
    "large-transformer": Transformer(
        vocabulary=30_000, features=512, heads=8, hidden=2048, blocks=6, length=128, classes=4, batch=64
    ),
}
"""For a GPU."""

WORKLOADS = MAIN | OTHER_SHAPES | LARGE

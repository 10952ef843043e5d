"""Configuration D of Simonyan and Zisserman (2015)."""

from dataclasses import dataclass

from functional import Graph, Layer, chain
from functional.activations import ReLU
from functional.initializers import HeNormal, Normal
from functional.layers import Conv, Dense, Dropout, Flatten, Pool
from functional.optimizers import Adam
from zoo.models.base import image
from zoo.models.heads import Predictor


@dataclass(frozen=True, kw_only=True)
class VGG16(Predictor):
    """Thirteen 3x3 convolutions and three dense layers: ``[batch, height, width, channels] -> [batch, labels]``."""

    input_shape: tuple[int, ...] = (224, 224, 3)
    dropout: float = 0.5

    optimizer = Adam(1e-4)

    def graph(self, num_labels: int) -> Graph:
        source = image(self.input_shape, smallest=32)
        layers: dict[str, Layer] = {}
        for block, (depth, width) in enumerate(((2, 64), (2, 128), (3, 256), (3, 512), (3, 512)), 1):
            for number in range(1, depth + 1):
                layers[f"conv{block}_{number}"] = Conv(width, (3, 3), ReLU(), padding="same", weight_init=HeNormal())
            layers[f"pool{block}"] = Pool((2, 2))
        layers["flat"] = Flatten()
        for number in (6, 7):
            layers[f"fc{number}"] = Dense(4096, ReLU(), weight_init=HeNormal())
            layers[f"dropout{number}"] = Dropout(self.dropout)
        layers["output"] = Dense(num_labels, weight_init=Normal(0.001))
        return Graph((source,), chain(source.name, layers), (self.output(),))

"""LeNet, in the form that Caffe and Deeplearning4j made common."""

from dataclasses import dataclass

from functional import Graph, chain
from functional.activations import ReLU
from functional.layers import Conv, Dense, Flatten, Pool
from zoo.models.base import image
from zoo.models.heads import Predictor


@dataclass(frozen=True, kw_only=True)
class LeNet(Predictor):
    """Two rounds of 5x5 convolution and pooling: ``[batch, height, width, channels] -> [batch, labels]``.

    Images under 16 pixels either way are padded at each convolution, since they would otherwise run out.
    """

    input_shape: tuple[int, ...] = (28, 28, 1)

    def graph(self, num_labels: int) -> Graph:
        source, small = image(self.input_shape, smallest=4), min(self.input_shape[:2]) < 16
        layers = {
            "conv1": Conv(20, (5, 5), ReLU(), padding="same" if small else "valid"),
            "pool1": Pool((2, 2)),
            "conv2": Conv(50, (5, 5), ReLU(), padding="same" if small else "valid"),
            "pool2": Pool((2, 2)),
            "flat": Flatten(),
            "features": Dense(500, ReLU()),
            "output": Dense(num_labels),
        }
        return Graph((source,), chain(source.name, layers), (self.output(),))

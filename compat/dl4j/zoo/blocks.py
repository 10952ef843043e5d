"""Short names for the layers that the zoo's tables are made of, and a graph that is written as chains of them."""

from typing import Any

from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.convolution import ConvolutionLayer
from compat.dl4j.layers.dense import ActivationLayer
from compat.dl4j.layers.outputs import OutputLayer
from compat.dl4j.layers.pooling import SubsamplingLayer
from compat.dl4j.layers.vertices import GraphVertex
from compat.dl4j.parts.weights import Distribution, NormalDistribution, TruncatedNormalDistribution
from compat.dl4j.schema.releases import Release

SAME: dict[str, Any] = {"convolutionMode": "Same"}


def conv(channels: int, kernel: int | tuple[int, int] = 1, stride: int = 1, padding: int = 0, **more: Any) -> Layer:
    return ConvolutionLayer(nOut=channels, kernelSize=kernel, stride=stride, padding=padding, **more)


def pool(kernel: int, stride: int = 2, padding: int = 0, kind: str = "MAX", **more: Any) -> Layer:
    return SubsamplingLayer(poolingType=kind, kernelSize=kernel, stride=stride, padding=padding, **more)


def activation(function: Any = "relu") -> Layer:
    return ActivationLayer(activationFn=function)


def softmax(classes: int, loss: str = "NEGATIVELOGLIKELIHOOD", **more: Any) -> Layer:
    return OutputLayer(nOut=classes, lossFn=loss, activationFn="softmax", **more)


def wide_normal(release: Release) -> Distribution:
    """What the residual networks draw their weights from."""
    return (NormalDistribution if release.precedes("1.0.0-beta") else TruncatedNormalDistribution)(0, 0.5)


class Chain:
    """Adds to a graph. Each step reads the one before it, unless its inputs are named."""

    def __init__(self, graph: GraphBuilder, last: str = "input") -> None:
        self.graph, self.last = graph, last

    def add(self, name: str, step: Layer | GraphVertex, *inputs: str) -> str:
        """Returns ``name``."""
        add: Any = self.graph.addLayer if isinstance(step, Layer) else self.graph.addVertex
        add(name, step, *(inputs or [self.last]))
        self.last = name
        return name

    def extend(self, steps: dict[str, Layer], source: str | None = None) -> str:
        """Add ``steps`` one after another, from ``source``. Returns the last one's name."""
        self.last = source or self.last
        for name, step in steps.items():
            self.add(name, step)
        return self.last

    def finish(self, name: str, output: Layer) -> GraphBuilder:
        return self.graph.setOutputs(self.add(name, output))

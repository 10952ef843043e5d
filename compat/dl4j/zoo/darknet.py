"""Darknet-19 and the detectors built on it, after Redmon and Farhadi, 2016."""

from typing import Any

from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.layers.detection import Yolo2OutputLayer
from compat.dl4j.layers.normalization import BatchNormalization
from compat.dl4j.layers.outputs import LossLayer
from compat.dl4j.layers.pooling import GlobalPoolingLayer
from compat.dl4j.layers.spatial import SpaceToDepthLayer
from compat.dl4j.layers.vertices import MergeVertex
from compat.dl4j.parts.activations import Activation, ActivationLReLU
from compat.dl4j.parts.updaters import Adam, Nesterovs
from compat.dl4j.parts.weights import IWeightInit
from compat.dl4j.zoo.base import GraphModel, PretrainedType
from compat.dl4j.zoo.blocks import SAME, Chain, activation, conv, pool

# Each stage alternates 3x3 convolutions with 1x1 ones of half the width. All but the last end in pooling.
_STAGES = ((32, 1), (64, 1), (128, 3), (256, 3), (512, 5), (1024, 5))


def add_block(graph: GraphBuilder, number: int, *rest: Any) -> GraphBuilder:
    """``DarknetHelper.addLayers(graph, number, [input,] kernel, nIn, nOut, pool[, poolStride])``."""
    earlier = (f"{kind}_{number - 1}" for kind in ("maxpooling2d", "activation", "concatenate"))
    found = next((name for name in earlier if name in graph.getVertices()), "input")
    source = rest[0] if isinstance(rest[0], str) else found
    kernel, inward, outward, window, *stride = rest[isinstance(rest[0], str) :]
    linear: dict[str, Any] = {"weightInitFn": "XAVIER", "activationFn": Activation.IDENTITY}
    block = {
        f"convolution2d_{number}": conv(outward, kernel, nIn=inward, hasBias=False, **SAME, **linear),
        f"batchnormalization_{number}": BatchNormalization(nIn=outward, nOut=outward, **linear),
        f"activation_{number}": activation(ActivationLReLU(0.1)),
    }
    if window > 0:
        block[f"maxpooling2d_{number}"] = pool(window, *(stride or [window]), **SAME)
    Chain(graph).extend(block, source)
    return graph


def _add_backbone(graph: GraphBuilder) -> None:
    """Blocks 1 to 18."""
    blocks = [(channels, index, count) for channels, count in _STAGES for index in range(count)]
    for number, (channels, index, count) in enumerate(blocks, 1):
        kernel, width = (1, channels // 2) if index % 2 else (3, channels)
        add_block(graph, number, kernel, 0, width, 2 if index == count - 1 and number < len(blocks) else 0)


class Darknet19(GraphModel):
    """The classifier. With an ``inputShape`` of 448 by 448, its pretrained weights are those for that size."""

    weightInit: IWeightInit = "RELU"  # type: ignore[assignment]
    updater = Nesterovs(1e-3, 0.9)

    published = {"IMAGENET": ("darknet19_dl4j_inference.v2.zip", 691100891)}

    def published_as(self, kind: PretrainedType) -> tuple[str, int]:
        usual = super().published_as(kind)
        return ("darknet19_448_dl4j_inference.v2.zip", 1054319943) if self.shape[1:] == (448, 448) else usual

    def graphBuilder(self) -> GraphBuilder:
        chain = Chain(self.settings("identity", self.weightInit, l2=1e-5).graphBuilder(), "activation_18")
        _add_backbone(chain.graph)
        chain.add("convolution2d_19", conv(self.classes, weightInitFn="RELU", **SAME))
        chain.extend({"globalpooling": GlobalPoolingLayer("AVG"), "softmax": activation("softmax")})
        return chain.finish("loss", LossLayer(lossFn="NEGATIVELOGLIKELIHOOD"))


class Detector(GraphModel):
    """It predicts ``nBoxes`` boxes for each cell of 32 by 32 pixels. ``priorBoxes`` are their sizes, in cells."""

    nBoxes: int = 5
    priorBoxes: tuple[tuple[float, ...], ...] = ()
    updater = Adam(1e-3)

    def add_features(self, graph: GraphBuilder) -> int:
        """Returns the number of the last block."""
        raise NotImplementedError

    def graphBuilder(self) -> GraphBuilder:
        graph = self.settings("identity", "RELU", l2=1e-5).gradientNormalization("RenormalizeL2PerLayer").graphBuilder()
        chain = Chain(graph, f"activation_{(number := self.add_features(graph))}")
        chain.add(f"convolution2d_{number + 1}", conv(self.nBoxes * (5 + self.numClasses), **SAME))
        return chain.finish("outputs", Yolo2OutputLayer(boundingBoxes=self.priorBoxes))


class TinyYOLO(Detector):
    priorBoxes = ((1.08, 1.19), (3.42, 4.41), (6.63, 11.38), (9.42, 5.11), (16.62, 10.52))

    default_shape = (3, 416, 416)
    published = {"IMAGENET": ("tiny-yolo-voc_dl4j_inference.v2.zip", 1256226465)}

    def add_features(self, graph: GraphBuilder) -> int:
        for number, stride in enumerate((2, 2, 2, 2, 2, 1, 0, 0), 1):
            add_block(graph, number, 3, 0, min(8 << number, 1024), 2 if stride else 0, stride)
        return number


class YOLO2(Detector):
    priorBoxes = ((0.57273, 0.677385), (1.87446, 2.06253), (3.33843, 5.47434), (7.88282, 3.52778), (9.77052, 9.16828))

    DEFAULT_PRIOR_BOXES = priorBoxes
    default_shape = (3, 608, 608)
    published = {"IMAGENET": ("yolo2_dl4j_inference.v3.zip", 3658373840)}

    def add_features(self, graph: GraphBuilder) -> int:
        _add_backbone(graph)
        for number in (19, 20):
            add_block(graph, number, 3, 0, 1024, 0)
        chain = Chain(add_block(graph, 21, "activation_13", 1, 0, 64, 0), "activation_21")  # the fine features
        chain.add(
            "concatenate_21", MergeVertex(), chain.add("rearrange_21", SpaceToDepthLayer(blockSize=2)), "activation_20"
        )
        add_block(graph, 22, chain.last, 3, 0, 1024, 0)
        return 22

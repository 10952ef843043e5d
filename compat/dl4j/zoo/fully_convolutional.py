"""SqueezeNet and U-Net, which have no dense layers."""

from compat.common.sources import Readable
from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.layers.dense import DropoutLayer
from compat.dl4j.layers.outputs import CnnLossLayer, LossLayer
from compat.dl4j.layers.pooling import GlobalPoolingLayer
from compat.dl4j.layers.spatial import Upsampling2D
from compat.dl4j.layers.vertices import MergeVertex
from compat.dl4j.networks.networks import Network
from compat.dl4j.parts.weights import IWeightInit
from compat.dl4j.zoo.base import GraphModel, PretrainedType
from compat.dl4j.zoo.blocks import SAME, Chain, activation, conv, pool


class SqueezeNet(GraphModel):
    """Version 1.1 of Iandola et al., 2016. As in DL4J, a sigmoid comes before each ReLU."""

    weightInit: IWeightInit = "RELU"  # type: ignore[assignment]

    default_shape = (3, 227, 227)
    published = {"IMAGENET": ("squeezenet_dl4j_inference.v2.zip", 3711411239)}

    def graphBuilder(self) -> GraphBuilder:
        chain = Chain(self.settings("sigmoid", self.weightInit, l2=5e-5).graphBuilder())
        chain.extend({"conv1": conv(64, 3, 2), "conv1_act": activation(), "pool1": pool(3)})
        for number in range(2, 10):
            fire, width = f"fire{number}", 16 * (number // 2)
            squeezed = chain.extend({f"{fire}_sq1x1": conv(width), f"{fire}_relu_sq1x1": activation()})
            expansions = {"exp1x1": conv(4 * width), "exp3x3": conv(4 * width, 3, **SAME)}
            ends = [
                chain.extend({f"{fire}_{name}": layer, f"{fire}_relu_{name}": activation()}, squeezed)
                for name, layer in expansions.items()
            ]
            chain.add(fire, MergeVertex(), *ends)
            if number in (3, 5):
                chain.add(f"pool{number}", pool(3))
        chain.extend({"drop9": DropoutLayer(dropOut=0.5), "conv10": conv(self.classes), "conv10_act": activation()})
        chain.extend({"avg_pool": GlobalPoolingLayer("AVG"), "softmax": activation("softmax")})
        return chain.finish("loss", LossLayer(lossFn="MCXENT"))

    def initPretrained(
        self, kind: PretrainedType = PretrainedType.IMAGENET, weights: Readable | None = None
    ) -> Network:
        network = super().initPretrained(kind, weights)
        for step in network.getConfiguration().declared_steps():
            if isinstance(step.vertex.held_layer, GlobalPoolingLayer):
                step.vertex.held_layer.collapseDimensions = True  # so that it gives rows, as the untrained one does
        return network


class UNet(GraphModel):
    """After Ronneberger, Fischer and Brox, 2015. It gives one probability a pixel, whatever ``numClasses`` is."""

    weightInit: IWeightInit = "RELU"  # type: ignore[assignment]

    default_shape = (3, 512, 512)
    published = {"SEGMENT": ("unet_dl4j_segment_inference.v1.zip", 712347958)}

    def graphBuilder(self) -> GraphBuilder:
        chain, skips = Chain(self.settings("relu", self.weightInit, l2=5e-5).graphBuilder()), list[str]()
        for level, channels in enumerate((64, 128, 256, 512, 1024, 512, 256, 128, 64), 1):
            if level > 5:
                larger = chain.extend({f"up{level}-1": Upsampling2D(size=2), f"up{level}-2": conv(channels, 2, **SAME)})
                chain.add(f"merge{level}", MergeVertex(), skips.pop(), larger)
            chain.extend({f"conv{level}-{index}": conv(channels, 3, **SAME) for index in (1, 2)})
            if level in (4, 5):
                chain.add(f"drop{level}", DropoutLayer(dropOut=0.5, activationFn="sigmoid"))
            if level < 5:
                skips.append(chain.last)
                chain.add(f"pool{level}", pool(2))
        chain.add("conv9-3", conv(2, 3, **SAME))
        kernel = 3 if self.release.precedes("1.0.0-beta6") else 1
        if self.release.precedes("1.0.0-beta4"):
            chain.add("conv10", conv(1, kernel, activationFn="sigmoid", **SAME))
            return chain.finish("output", CnnLossLayer(lossFn="MCXENT", activationFn="softmax"))
        chain.add("conv10", conv(1, kernel, activationFn="identity", **SAME))
        return chain.finish("output", CnnLossLayer(lossFn="XENT", activationFn="sigmoid"))

"""ResNet-50 and Xception, whose blocks add to their inputs."""

from compat.dl4j.conf.configuration import NetworkConfiguration
from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.convolution import SeparableConvolution2D
from compat.dl4j.layers.normalization import BatchNormalization
from compat.dl4j.layers.pooling import GlobalPoolingLayer
from compat.dl4j.layers.spatial import ZeroPaddingLayer
from compat.dl4j.layers.vertices import ElementWiseVertex
from compat.dl4j.parts.updaters import RmsProp
from compat.dl4j.parts.weights import IWeightInit
from compat.dl4j.zoo.base import GraphModel
from compat.dl4j.zoo.blocks import SAME, Chain, activation, conv, pool, softmax, wide_normal


class ResNet50(GraphModel):
    """After He et al., 2015. As in DL4J, the first stage halves the image too, and the last pooling takes maxima."""

    weightInit: IWeightInit | None = None
    updater = RmsProp(0.1, 0.96, 0.001)

    published = {"IMAGENET": ("resnet50_dl4j_inference.v3.zip", 3914447815)}

    def conf(self) -> NetworkConfiguration:
        return self.graphBuilder().build()

    def graphBuilder(self) -> GraphBuilder:
        """Its layers, with the input declared."""
        settings = self.settings("identity", self.weightInit or wide_normal(self.release), l2=5e-5).l1(1e-7)
        chain = Chain(settings.graphBuilder().addInputs("input").setInputTypes(self.images()))
        chain.extend({"stem-zero": ZeroPaddingLayer(padding=3), "stem-cnn1": conv(64, 7, 2)})
        chain.extend({"stem-batch1": BatchNormalization(), "stem-act1": activation(), "stem-maxpool1": pool(3)})
        for stage, blocks in enumerate(("abc", "abcd", "abcdef", "abc"), 2):
            for block in blocks:
                _add_bottleneck(chain, f"{stage}{block}_branch", 16 << stage, projects=block == "a")
        chain.add("avgpool", pool(3))
        for vertex in chain.graph.getVertices().values() if self.release.precedes("1.0.0-beta2") else ():
            if isinstance(layer := vertex.held_layer, BatchNormalization):  # early on, these had zeros for settings
                layer.l1 = layer.l2 = 0.0
                layer.learningRate = 0.0 if self.release.flat_hyperparameters else None
        return chain.finish("output", softmax(self.classes))


def _add_bottleneck(chain: Chain, name: str, width: int, *, projects: bool) -> None:
    shortcut = chain.last
    parts = {"2a": conv(width, 1, 2 if projects else 1), "2b": conv(width, 3, **SAME), "2c": conv(4 * width)}
    for part, layer in parts.items():
        end = chain.extend({f"res{name}{part}": layer, f"bn{name}{part}": BatchNormalization()})
        if part != "2c":
            chain.add(f"act{name}{part}", activation())
    if projects:
        shortcut = chain.extend({f"res{name}1": conv(4 * width, 1, 2), f"bn{name}1": BatchNormalization()}, shortcut)
    chain.add(f"short{name}", ElementWiseVertex("Add"), end, shortcut)
    chain.add(f"res{name}", activation())


class Xception(GraphModel):
    """After Chollet, 2016. As in DL4J, a sigmoid follows each convolution and each normalisation."""

    weightInit: IWeightInit = "RELU"  # type: ignore[assignment]

    default_shape = (3, 299, 299)
    published = {"IMAGENET": ("xception_dl4j_inference.v2.zip", 3277876097)}

    def graphBuilder(self) -> GraphBuilder:
        chain = Chain(self.settings("sigmoid", self.weightInit, l2=4e-5).graphBuilder())
        for name, layer in (("conv1", conv(32, 3, 2, hasBias=False)), ("conv2", conv(64, 3, hasBias=False))):
            chain.extend(_normalised(f"block1_{name}", layer) | {f"block1_{name}_act": activation()})
        for block, widths in enumerate([(128, 128), (256, 256), (728, 728), *[(728, 728, 728)] * 8, (728, 1024)], 2):
            source = shortcut = chain.last
            if halves := len(widths) == 2:
                projection = conv(widths[-1], 1, 2, hasBias=False, **SAME)
                shortcut = f"residual{block - 1}"
                chain.extend({f"{shortcut}_conv": projection, shortcut: BatchNormalization()})
            steps: dict[str, Layer] = {}
            for index, width in enumerate(widths, 1):
                if (block, index) != (2, 1):  # the first block's input is activated already
                    steps[f"block{block}_sepconv{index - (block == 2)}_act"] = activation()
                steps |= _normalised(f"block{block}_sepconv{index}", _separable(width))
            steps |= {f"block{block}_pool": pool(3, **SAME)} if halves else {}
            chain.add(f"add{block - 1}", ElementWiseVertex("Add"), chain.extend(steps, source), shortcut)
        for name, width in (("block14_sepconv1", 1536), ("block14_sepconv2", 2048)):
            chain.extend(_normalised(name, _separable(width)) | {f"{name}_act": activation()})
        chain.add("avg_pool", GlobalPoolingLayer("AVG"))
        return chain.finish("predictions", softmax(self.classes, "MCXENT"))


def _separable(channels: int) -> Layer:
    return SeparableConvolution2D(nOut=channels, kernelSize=3, hasBias=False, **SAME)


def _normalised(name: str, layer: Layer) -> dict[str, Layer]:
    return {name: layer, f"{name}_bn": BatchNormalization()}

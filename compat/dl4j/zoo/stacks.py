"""The models that are one stack of layers."""

from typing import Any, ClassVar

from compat.common.errors import ConversionError
from compat.dl4j.conf.configuration import NetworkConfiguration
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.dense import DenseLayer, DropoutLayer
from compat.dl4j.layers.normalization import BatchNormalization, LocalResponseNormalization
from compat.dl4j.layers.outputs import RnnOutputLayer
from compat.dl4j.layers.pooling import GlobalPoolingLayer
from compat.dl4j.layers.preprocessors import CnnToFeedForwardPreProcessor
from compat.dl4j.layers.recurrent import GravesLSTM
from compat.dl4j.layers.vertices import PreprocessorVertex
from compat.dl4j.parts.updaters import Nesterovs, RmsProp
from compat.dl4j.parts.weights import GaussianDistribution, NormalDistribution
from compat.dl4j.zoo.base import PretrainedType, ZooModel
from compat.dl4j.zoo.blocks import Chain, activation, conv, pool, softmax


def _listed(settings: Any, layers: dict[str, Layer]) -> Any:
    for name, layer in layers.items():
        layer.layerName = name
    return settings.list(*layers.values())


class LeNet(ZooModel):
    """After LeCun et al., 1998. It takes images as rows."""

    published = {"MNIST": ("lenet_dl4j_mnist_inference.zip", 1906861161)}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.inputShape or (self.default_shape if self.release.precedes("1.0.0-M1") else (1, 28, 28))

    def conf(self) -> NetworkConfiguration:
        layers = {"cnn1": conv(20, 5), "maxpool1": pool(2), "cnn2": conv(50, 5), "maxpool2": pool(2)}
        layers |= {"ffn1": DenseLayer(nOut=500), "output": softmax(self.classes, "MCXENT")}
        builder = _listed(self.settings("relu", "XAVIER", mode="Same"), layers)
        conf: NetworkConfiguration = builder.setInputType(self.images(flat=True)).build()
        return conf


class AlexNet(ZooModel):
    """After Krizhevsky, Sutskever and Hinton, 2012. Up to 1.0.0-alpha it is narrower, and takes images as rows."""

    updater = Nesterovs(0.01, 0.9)

    def conf(self) -> NetworkConfiguration:
        is_early = self.release.precedes("1.0.0-beta")
        settings = self.settings("relu", NormalDistribution(0, 0.01), l2=5e-4, mode="Same").miniBatch(False)
        settings.gradientNormalization("RenormalizeL2PerLayer").biasUpdater(Nesterovs(0.02, 0.9))
        narrow = (GaussianDistribution if self.release.precedes("1.0.0-beta4") else NormalDistribution)(0, 0.005)
        cut: dict[str, Any] = {"convolutionMode": "Truncate"}
        if is_early:
            settings.dropOut(0.5)
            layers = {
                "cnn1": conv(64, 11, 4, 2, **cut),
                "maxpool1": pool(3, 2, 1, **cut),
                "cnn2": conv(192, 5, 2, 2, biasInit=1, **cut),
                "maxpool2": pool(3),
                "cnn3": conv(384, 3, 1, 1),
                "cnn4": conv(256, 3, 1, 1, biasInit=1),
                "cnn5": conv(256, 3, 1, 1, biasInit=1),
                "maxpool3": pool(3, 7),
            }
        else:
            layers = {
                "cnn1": conv(96, 11, 4, **cut),
                "layer1": LocalResponseNormalization(),
                "maxpool1": pool(3, 2, 1),
                "cnn2": conv(256, 5, 1, 2, biasInit=1, **cut),
                "maxpool2": pool(3, **cut),
                "layer5": LocalResponseNormalization(),
                "cnn3": conv(384, 3),
                "cnn4": conv(384, 3, biasInit=1),
                "cnn5": conv(256, 3, biasInit=1),
                "maxpool3": pool(3, **cut),
            }
        layers["ffn1"] = DenseLayer(nOut=4096, biasInit=1, weightInitFn=narrow)
        layers["ffn2"] = DenseLayer(nOut=4096, biasInit=1, weightInitFn=narrow, dropOut=0.5)
        late = softmax(self.classes, weightInitFn=narrow, biasInit=0.1)
        layers["output"] = softmax(self.classes) if is_early else late
        conf: NetworkConfiguration = _listed(settings, layers).setInputType(self.images(flat=is_early)).build()
        return conf


class SimpleCNN(ZooModel):
    """A small all-convolutional classifier. As in DL4J it has no loss, so it cannot be trained as it is."""

    default_shape = (3, 48, 48)

    def conf(self) -> NetworkConfiguration:
        layers = []
        for channels, kernel in ((16, 7), (32, 5), (64, 3), (128, 3)):
            layers += [conv(channels, kernel), BatchNormalization(), conv(channels, kernel), BatchNormalization()]
            layers += [activation(), pool(2, kind="AVG"), DropoutLayer(dropOut=0.5)]
        layers += [conv(256, 3), BatchNormalization(), conv(self.classes, 3)]
        layers += [GlobalPoolingLayer("AVG"), activation("softmax")]
        layers[0].layerName = "image_array"
        builder = self.settings("identity", "RELU", mode="Same").list(*layers)
        conf: NetworkConfiguration = builder.setInputType(self.images()).build()
        return conf


class TextGenerationLSTM(ZooModel):
    """A character model, after Graves, 2013. ``inputShape`` is the length and the number of characters."""

    maxLength: int = 40
    totalUniqueCharacters: int = 47
    updater = RmsProp(0.01)

    repeats = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.inputShape or (self.maxLength, self.characters)

    @property
    def characters(self) -> int:
        """The old constructors give this as their number of labels."""
        return self.numClasses if self.release.precedes("1.0.0-beta") else self.totalUniqueCharacters

    def conf(self) -> NetworkConfiguration:
        if len(self.shape) != 2:
            raise ConversionError(f"inputShape is the length and the number of characters, not {list(self.shape)}")
        layers = [GravesLSTM(nIn=size, nOut=256) for size in (self.shape[1], 256)]
        output = RnnOutputLayer(nIn=256, nOut=self.characters, activationFn="softmax", lossFn="MCXENT")
        builder = self.settings("tanh", "XAVIER", l2=1e-3).seed(12345).list(*layers, output)  # DL4J ignores the seed
        conf: NetworkConfiguration = builder.backpropType("TruncatedBPTT").tBPTTLength(50).build()
        return conf


class VGG(ZooModel):
    """After Simonyan and Zisserman, 2014. ``depths`` counts the convolutions before each pooling."""

    updater = Nesterovs()

    repeats = False
    depths: ClassVar[tuple[int, ...]]

    def features(self) -> dict[str, Layer]:
        """The convolutional part, under the names that it has in the pretrained files."""
        layers: dict[str, Layer] = {}
        for block, (channels, depth) in enumerate(zip((64, 128, 256, 512, 512), self.depths, strict=True), 1):
            layers |= {f"block{block}_conv{index + 1}": conv(channels, 3, 1, 1) for index in range(depth)}
            layers[f"block{block}_pool"] = pool(2)
        return layers

    def hidden(self) -> list[Layer]:
        """The dense layers before the output."""
        raise NotImplementedError

    def conf(self) -> NetworkConfiguration:
        layers = [*self.features().values(), *self.hidden(), softmax(self.classes)]
        settings, kind = self.settings("relu", "XAVIER"), self.images(flat=True)
        if self.release.precedes("1.0.0-beta"):
            layers[-1].layerName = "output"
            conf: NetworkConfiguration = settings.list(*layers).setInputType(kind).build()
            return conf
        chain = Chain(settings.graphBuilder().addInputs("in").setInputTypes(kind), "in")
        return chain.graph.setOutputs(chain.extend({str(index): each for index, each in enumerate(layers)})).build()

    def pretrained_outline(self, kind: PretrainedType) -> NetworkConfiguration | None:
        if kind != PretrainedType.IMAGENET:
            return None
        graph = self.settings("relu", "XAVIER").graphBuilder().addInputs("input_1")
        chain = Chain(graph.setInputTypes(type(self)().images()), "input_1")
        chain.extend(self.features())
        chain.add("flatten", PreprocessorVertex(CnnToFeedForwardPreProcessor(7, 7, 512)))
        chain.extend({name: DenseLayer(nOut=4096) for name in ("fc1", "fc2")})
        return chain.finish("predictions", DenseLayer(nOut=1000, activationFn="softmax")).build()


class VGG16(VGG):
    """VGG's configuration D. Up to 1.0.0-beta2, DL4J leaves out its two hidden dense layers."""

    depths = (2, 2, 3, 3, 3)
    published = {
        "IMAGENET": ("vgg16_dl4j_inference.zip", 3501732770),
        "CIFAR10": ("vgg16_dl4j_cifar10_inference.v1.zip", 2192260131),
        "VGGFACE": ("vgg16_dl4j_vggface_inference.v1.zip", 2706403553),
    }

    def hidden(self) -> list[Layer]:
        return [] if self.release.precedes("1.0.0-beta3") else [DenseLayer(nOut=4096, dropOut=0.5) for _ in range(2)]


class VGG19(VGG):
    """VGG's configuration E, of whose two hidden dense layers DL4J has one."""

    depths = (2, 2, 4, 4, 4)
    published = {"IMAGENET": ("vgg19_dl4j_inference.zip", 2782932419)}

    def hidden(self) -> list[Layer]:
        return [DenseLayer(nOut=4096)]

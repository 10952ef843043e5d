"""What the zoo's models share: their settings, their two forms of constructor, and their pretrained files."""

import zlib
from collections.abc import Callable
from enum import auto
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from compat.common.errors import ConversionError, warn
from compat.common.sources import Readable, SourceFile
from compat.dl4j.conf.configuration import MultiLayerConfiguration, NetworkConfiguration
from compat.dl4j.conf.network_builders import Builder, GraphBuilder
from compat.dl4j.files.loading import load
from compat.dl4j.networks.networks import ComputationGraph, MultiLayerNetwork, Network
from compat.dl4j.networks.serializer import network_of
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.updaters import AdaDelta, IUpdater, RatedUpdater
from compat.dl4j.schema.builders import Buildable
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.schema.records import Record, option
from compat.dl4j.schema.releases import NEWEST, Release, release_named
from functional import Model


class PretrainedType(JavaEnum):
    """The data that a model was trained on."""

    IMAGENET = auto()
    IMAGENETLARGE = auto()
    MNIST = auto()
    CIFAR10 = auto()
    VGGFACE = auto()
    SEGMENT = auto()


class ModelMetaData(Record):
    """The shape of one example at each input, and the number of outputs."""

    inputShape: tuple[tuple[int, ...], ...] = ()
    numOutputs: int = 1


class ZooModel(Buildable):
    """``LeNet.builder().numClasses(10).build()``, or as in 0.9.1, ``LeNet(numLabels, seed, iterations)``.

    The zoo changed between releases, so the second form gives 0.9.1's network, and ``LeNet(numLabels, seed)`` that of
    1.0.0-alpha. ``version`` names another release.

    Attributes:
        published: For each `PretrainedType`, the name of DL4J's file and its Adler-32 checksum.
        repeats: Whether DL4J heeds ``iterations``.
        default_shape: The ``inputShape`` where none is given.
    """

    numClasses: int = option(0, "numLabels")
    seed: int = 1234
    inputShape: tuple[int, ...] | None = None
    updater: IUpdater = AdaDelta()
    iterations: int = 1
    version: str | None = None

    published: ClassVar[dict[str, tuple[str, int]]] = {}
    repeats: ClassVar[bool] = True
    default_shape: ClassVar[tuple[int, ...]] = (3, 224, 224)

    def take_arguments(self, signatures: tuple[str, ...], arguments: tuple[Any, ...]) -> None:
        numbers = tuple(each for each in arguments if not isinstance(each, JavaEnum))  # less the workspace mode
        super().take_arguments(("numClasses seed iterations", "numClasses seed"), numbers)
        if numbers:
            self.version = "0.9.1" if len(numbers) == 3 else "1.0.0-alpha"

    @property
    def release(self) -> Release:
        """The release whose zoo this model is from."""
        return release_named(self.version) if self.version else NEWEST

    @property
    def shape(self) -> tuple[int, ...]:
        """One example: channels, width and height."""
        return self.inputShape or self.default_shape

    def modelName(self) -> str:
        return type(self).__name__.lower()

    def metaData(self) -> ModelMetaData:
        return ModelMetaData(inputShape=(self.shape,))

    def setInputShape(self, shapes: Any) -> None:
        """Takes a shape for each input, of which there is one: ``[[channels, width, height]]``."""
        self.inputShape = shapes[0]

    # Untrained

    def conf(self) -> NetworkConfiguration:
        """The configuration."""
        raise NotImplementedError

    def init(self) -> Network:
        """The network, with fresh parameters."""
        conf = self.conf()
        network = MultiLayerNetwork(conf) if isinstance(conf, MultiLayerConfiguration) else ComputationGraph(conf)
        network.init()
        return network

    def settings(self, activation: str, scheme: Any, *, l2: float = 0.0, mode: str = "Truncate") -> Any:
        """The start of its configuration."""
        builder: Any = Builder(version=self.release.name).seed(self.seed).updater(self.updater)
        builder.activationFn(activation).weightInit(scheme).l2(l2).convolutionMode(mode)
        if self.release.flat_hyperparameters:
            builder.regularization(True).iterations(self.iterations if self.repeats else 1)
            builder.learningRate(self.updater.learningRate if isinstance(self.updater, RatedUpdater) else None)
        return builder

    def images(self, *, flat: bool = False) -> InputType:
        """The type of its input, which some models take as rows."""
        if len(self.shape) != 3:
            raise ConversionError(f"inputShape is channels, width and height, not {list(self.shape)}")
        return (InputType.convolutionalFlat if flat else InputType.convolutional)(*reversed(self.shape))

    @property
    def classes(self) -> int:
        """``numClasses``, which has no default."""
        if self.numClasses < 1:
            raise ConversionError(f"{type(self).__name__} needs numClasses(...), unless initPretrained() gives it")
        return self.numClasses

    # Pretrained

    def pretrainedAvailable(self, kind: PretrainedType) -> bool:
        return PretrainedType.valueOf(kind) in self.published

    def initPretrained(
        self, kind: PretrainedType = PretrainedType.IMAGENET, weights: Readable | None = None
    ) -> Network:
        """The trained network, from ``weights`` or else from DL4J's cache folder. Nothing is downloaded.

        As in DL4J, the file decides the layers and their names, whatever ``numClasses`` and ``inputShape`` say.
        """
        return network_of(load(self.pretrained_file(kind, weights), version=self.release.name))

    def pretrained_outline(self, kind: PretrainedType) -> NetworkConfiguration | None:
        """The layers in the pretrained file, where they are known without it."""
        return None

    def published_as(self, kind: PretrainedType) -> tuple[str, int]:
        """The name and the checksum of DL4J's file."""
        if not self.pretrainedAvailable(kind):
            others = f"; it has {', '.join(self.published)}" if self.published else ""
            raise ConversionError(f"DL4J has no {kind} weights for {type(self).__name__}{others}")
        return self.published[PretrainedType.valueOf(kind)]

    def pretrained_file(self, kind: PretrainedType, weights: Readable | None) -> SourceFile:
        """``weights``, or else the file where DL4J keeps its downloads."""
        (name, checksum), cache = self.published_as(kind), Path.home() / ".deeplearning4j"
        if weights is not None:
            return SourceFile.of(weights)
        folders = cache / "models" / self.modelName(), cache  # the second is 0.9's
        names = name, name.partition(".")[0] + ".*zip"  # older releases have earlier editions of some
        if (found := next((path for each in names for x in folders for path in sorted(x.glob(each))), None)) is None:
            raise MissingWeights(
                f"{type(self).__name__}'s {kind} weights are in DL4J's file {name}, which is not in "
                f"{folders[0]}. Copy it there from a machine on which the program has run, or give it as "
                "weights="
            )
        if _adler32(found) != checksum:
            warn(f"{found} is not the file that the last release of this model fetches: its checksum differs")
        return SourceFile.of(found)


class GraphModel(ZooModel):
    """A model that is a graph, and has one input of this name."""

    input_name: ClassVar[str] = "input"

    def graphBuilder(self) -> GraphBuilder:
        """Its layers, before the input is declared."""
        raise NotImplementedError

    def conf(self) -> NetworkConfiguration:
        return self.graphBuilder().addInputs(self.input_name).setInputTypes(self.images()).build()


class MissingWeights(ConversionError):
    """A pretrained file is not at hand. ``outline`` makes the model with zeros for weights, if its layers are known."""

    outline: Callable[[], Model] | None = None


def _adler32(path: Path) -> int:
    checksum = 1
    with path.open("rb") as stream:
        for block in iter(partial(stream.read, 1 << 20), b""):
            checksum = zlib.adler32(block, checksum)
    return checksum

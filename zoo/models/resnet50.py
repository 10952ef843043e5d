"""The 50-layer residual network of He, Zhang, Ren and Sun (2016), striding in its 3x3 convolutions."""

from dataclasses import dataclass

from jax import Array

from functional import Graph, Layer, Model, Node, chain
from functional.activations import ReLU
from functional.initializers import HeNormal, Normal
from functional.layers import Activate, BatchNorm, Conv, Dense, ElementWise, GlobalPool, Pool
from functional.optimizers import Adam
from zoo.models.base import image
from zoo.models.heads import Predictor
from zoo.pretrained.files import Location
from zoo.pretrained.resnet import Layout, ResNet


@dataclass(frozen=True, kw_only=True)
class ResNet50(Predictor):
    """Sixteen bottleneck blocks with shortcuts: ``[batch, height, width, channels] -> [batch, labels]``.

    Attributes:
        pretrained: A folder, or a name on the Hugging Face Hub. The model then reads RGB values from 0 to 1, and keeps
            the last layer and its class names if they are for ``num_labels`` classes.
    """

    input_shape: tuple[int, ...] = (224, 224, 3)
    pretrained: Location | None = None

    def graph(self, num_labels: int, layout: Layout = Layout()) -> Graph:
        source = image(self.input_shape, smallest=8)
        stem = _conv("stem", layout.stem, 7, stride=2) | {"stem_relu": Activate(ReLU())}
        nodes = chain(source.name, stem | {"pool": Pool((3, 3), stride=2, padding=((1, 1), (1, 1)))})
        for block in layout.blocks():
            nodes += _bottleneck(block.name, nodes[-1].name, block.width, block.stride, project=block.projects)
        head = {"features": GlobalPool("mean"), "output": Dense(num_labels, weight_init=Normal(0.01))}
        return Graph((source,), nodes + chain(nodes[-1].name, head), (self.output(),))

    def build(self, num_labels: int, seed: int | Array) -> Model:
        if self.pretrained is None:
            return super().build(num_labels, seed)
        stored = ResNet(self.pretrained)
        if self.input_shape[-1] != (channels := stored.config.get("num_channels", 3)):
            raise stored.error(f"reads images of {channels} channels, but input_shape is {self.input_shape}")
        params, statistics = stored.variables()
        if keeps_head := self.task == "classification" and stored.labels == num_labels:
            params["output"] = stored.dense("classifier.1")
        model = stored.model(self.graph(num_labels, stored.layout), seed, Adam(1e-4), params, statistics)
        model = model.attach(stored.reader()).with_scaling(stored.scaling("image"))
        return model.with_classes(names) if keeps_head and (names := stored.classes()) else model


def _bottleneck(name: str, source: str, width: int, stride: int, *, project: bool) -> tuple[Node, ...]:
    layers = _conv(f"{name}_1", width, 1) | {f"{name}_1_relu": Activate(ReLU())}
    layers |= _conv(f"{name}_2", width, 3, stride) | {f"{name}_2_relu": Activate(ReLU())}
    branch = chain(source, layers | _conv(f"{name}_3", 4 * width, 1, scale=0.0))  # so each block starts as its shortcut
    shortcut = chain(source, _conv(f"{name}_shortcut", 4 * width, 1, stride) if project else {})
    total = Node(f"{name}_sum", ElementWise("add"), (branch[-1].name, shortcut[-1].name if project else source))
    return (*branch, *shortcut, total, Node(name, Activate(ReLU()), (total.name,)))


def _conv(name: str, width: int, size: int, stride: int = 1, scale: float = 1.0) -> dict[str, Layer]:
    pads = ((size // 2, size // 2),) * 2
    conv = Conv(width, (size, size), stride=stride, padding=pads, use_bias=False, weight_init=HeNormal())
    return {name: conv, f"{name}_norm": BatchNorm(initial_scale=scale)}

"""The 50-layer residual network of He, Zhang, Ren and Sun (2016), striding in its 3x3 convolutions."""

from dataclasses import dataclass

from functional import Graph, Layer, Node, chain
from functional.activations import ReLU
from functional.initializers import HeNormal, Normal
from functional.layers import Activate, BatchNorm, Conv, Dense, ElementWise, GlobalPool, Pool
from zoo.models.base import Architecture, classes, image


@dataclass(frozen=True, kw_only=True)
class ResNet50(Architecture):
    """Sixteen bottleneck blocks with shortcuts: ``[batch, height, width, channels] -> [batch, labels]``."""

    input_shape: tuple[int, ...] = (224, 224, 3)

    def graph(self, num_labels: int) -> Graph:
        source = image(self.input_shape, smallest=8)
        pool = Pool((3, 3), stride=2, padding=((1, 1), (1, 1)))
        nodes = chain(source.name, _conv("stem", 64, 7, stride=2) | {"stem_relu": Activate(ReLU()), "pool": pool})
        for stage, (depth, width) in enumerate(((3, 64), (4, 128), (6, 256), (3, 512)), 2):
            for block in "abcdef"[:depth]:
                stride = 2 if block == "a" and stage > 2 else 1
                nodes += _bottleneck(f"res{stage}{block}", nodes[-1].name, width, stride, project=block == "a")
        head = {"features": GlobalPool("mean"), "output": Dense(num_labels, weight_init=Normal(0.01))}
        return Graph((source,), nodes + chain(nodes[-1].name, head), (classes(),))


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

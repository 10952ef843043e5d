"""NASNet-A, after Zoph et al., 2017."""

from dataclasses import dataclass
from typing import Any

from compat.common.errors import warn
from compat.dl4j.conf.configuration import NetworkConfiguration
from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.convolution import SeparableConvolution2D
from compat.dl4j.layers.normalization import BatchNormalization
from compat.dl4j.layers.pooling import GlobalPoolingLayer
from compat.dl4j.layers.spatial import Cropping2D, ZeroPaddingLayer
from compat.dl4j.layers.vertices import ElementWiseVertex, MergeVertex
from compat.dl4j.parts.weights import IWeightInit
from compat.dl4j.zoo.base import GraphModel
from compat.dl4j.zoo.blocks import SAME, Chain, activation, conv, pool, softmax

# Figure 4 of the paper. Each state is the sum of two operations on earlier states, of which 0 is the input before last
# and 1 the last. A number is a separable convolution's size. Then come the states that the cell's output joins.
Cell = tuple[list[tuple[tuple[int | str, int], ...]], tuple[int, ...]]
_NORMAL: Cell = (
    [((5, 1), (3, 0)), ((5, 0), (3, 0)), (("AVG", 1), ("", 0)), (("AVG", 0), ("AVG", 0)), ((3, 1), ("", 1))],
    (0, 2, 3, 4, 5, 6),
)
_REDUCING: Cell = (
    [((5, 1), (7, 0)), (("MAX", 1), (7, 0)), (("AVG", 1), (5, 0)), (("AVG", 2), ("", 3)), ((3, 2), ("MAX", 1))],
    (3, 4, 5, 6),
)


@dataclass(frozen=True)
class _Features:
    """A step of the graph, whose image has been halved ``level`` times."""

    name: str
    channels: int
    level: int


class NASNet(GraphModel):
    """No release of DL4J can build its own NASNet, so only the pretrained files have DL4J's layer names.

    ``numBlocks(4).stemFilters(32).skipReduction(False)`` gives the paper's mobile network.
    """

    weightInit: IWeightInit = "RELU"  # type: ignore[assignment]
    numBlocks: int = 6
    penultimateFilters: int = 1056
    stemFilters: int = 96
    filterMultiplier: int = 2
    skipReduction: bool = True

    published = {
        "IMAGENET": ("nasnetmobile_dl4j_inference.v1.zip", 3082463801),
        "IMAGENETLARGE": ("nasnetlarge_dl4j_inference.v1.zip", 321395591),
    }

    def conf(self) -> NetworkConfiguration:
        warn("DL4J's NASNet fails in init(), so this is the network of the paper, under layer names of its own")
        return super().conf()

    def graphBuilder(self) -> GraphBuilder:
        chain = Chain(self.settings("identity", self.weightInit, l2=5e-5).graphBuilder())
        chain.extend({"stem_conv1": conv(self.stemFilters, 3, 2, hasBias=False), "stem_bn1": _normalisation()})
        filters, growth = self.penultimateFilters // 24, self.filterMultiplier
        before, last = None, _Features(chain.last, self.stemFilters, 1)
        for number in (1, 2):
            before, last = (
                last,
                _add_cell(chain, f"stem{number}", _REDUCING, before, last, filters // growth ** (3 - number)),
            )
        for stage in range(3):
            if stage:
                reduced = _add_cell(chain, f"reduction{stage}", _REDUCING, before, last, filters * growth**stage)
                before, last = before if self.skipReduction else last, reduced
            for block in range(self.numBlocks):
                name = f"normal{stage * self.numBlocks + block}"
                before, last = last, _add_cell(chain, name, _NORMAL, before, last, filters * growth**stage)
        chain.extend({"act": activation(), "avg_pool": GlobalPoolingLayer("AVG")})
        return chain.finish("output", softmax(self.classes, "MCXENT"))


def _normalisation() -> Layer:
    return BatchNormalization(decay=0.9997, eps=1e-3)


def _add_cell(
    chain: Chain, name: str, cell: Cell, before: _Features | None, last: _Features, filters: int
) -> _Features:
    (sums, joined), reduces = cell, cell is _REDUCING
    states = [_fitted(chain, f"{name}_before", before, last.level, filters) if before else last.name]
    states.append(_projected(chain, f"{name}_last", last.name, filters))
    for number, terms in enumerate(sums, 2):
        ends = [
            chain.extend(
                _operation(f"{name}_{number}{side}", kind, filters, 2 if reduces and state < 2 else 1), states[state]
            )
            for side, (kind, state) in zip("ab", terms, strict=True)
        ]
        states.append(chain.add(f"{name}_{number}", ElementWiseVertex("Add"), *ends))
    chain.add(name, MergeVertex(), *(states[number] for number in joined))
    return _Features(name, filters * len(joined), last.level + reduces)


def _operation(name: str, kind: int | str, filters: int, stride: int) -> dict[str, Layer]:
    if isinstance(kind, str):
        return {name: pool(3, stride, kind=kind, **SAME)} if kind else {}
    steps: dict[str, Layer] = {}
    for index, step in enumerate((stride, 1), 1):
        separable = SeparableConvolution2D(nOut=filters, kernelSize=kind, stride=step, hasBias=False, **SAME)
        steps |= {
            f"{name}_act{index}": activation(),
            f"{name}_conv{index}": separable,
            f"{name}_bn{index}": _normalisation(),
        }
    return steps


def _projected(chain: Chain, name: str, source: str, filters: int) -> str:
    steps = {f"{name}_act": activation(), f"{name}_conv": conv(filters, hasBias=False), f"{name}_bn": _normalisation()}
    return chain.extend(steps, source)


def _fitted(chain: Chain, name: str, source: _Features, level: int, filters: int) -> str:
    """``source`` at the size and width of the cell that reads it."""
    if source.level == level:
        return source.name if source.channels == filters else _projected(chain, name, source.name, filters)
    active = chain.add(f"{name}_act", activation(), source.name)
    shift: dict[str, Any] = {
        f"{name}_pad": ZeroPaddingLayer(padding=(0, 1, 0, 1)),
        f"{name}_crop": Cropping2D(cropping=(1, 0, 1, 0)),
    }
    halves = [
        chain.extend(steps | {f"{name}_conv{index}": conv(filters // 2, 1, 2, hasBias=False)}, active)
        for index, steps in enumerate(({}, shift), 1)
    ]
    chain.add(f"{name}_join", MergeVertex(), *halves)
    return chain.add(f"{name}_bn", _normalisation())

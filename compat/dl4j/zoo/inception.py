"""The Inception family, whose blocks run several branches and join their channels."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from compat.dl4j.conf.configuration import NetworkConfiguration
from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.dense import DenseLayer
from compat.dl4j.layers.normalization import BatchNormalization, LocalResponseNormalization
from compat.dl4j.layers.outputs import CenterLossOutputLayer
from compat.dl4j.layers.vertices import ElementWiseVertex, L2NormalizeVertex, MergeVertex, ScaleVertex
from compat.dl4j.parts.activations import IActivation
from compat.dl4j.parts.updaters import Adam, Nesterovs, RmsProp
from compat.dl4j.zoo.base import GraphModel
from compat.dl4j.zoo.blocks import SAME, Chain, activation, conv, pool, softmax, wide_normal

# Table 1 of the paper: 1x1, 3x3 reduce, 3x3, 5x5 reduce, 5x5, and the pooling's projection.
_GOOGLENET = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}


class GoogLeNet(GraphModel):
    """After Szegedy et al., 2014, without the side classifiers. It is 0.9.1's: later releases dropped it.

    As in DL4J, nothing reads ``max3``, so the untrained network fits images of 128 by 128, not the paper's 224.
    """

    updater = Nesterovs(0.01, 0.9)
    version = "0.9.1"

    published = {"IMAGENET": ("googlenet_dl4j_inference.zip", 3337733202)}

    def conf(self) -> NetworkConfiguration:
        return self.graphBuilder().addInputs("input").build()

    def graphBuilder(self) -> GraphBuilder:
        def unit(inward: int, outward: int, kernel: int = 1, stride: int = 1) -> Layer:
            return conv(outward, kernel, stride, kernel // 2, nIn=inward, biasInit=0.2)

        settings = self.settings("relu", "XAVIER", l2=2e-4).biasUpdater(Nesterovs(0.02, 0.9))
        chain = Chain(
            settings.learningRateDecayPolicy("Step").lrPolicyDecayRate(0.96).lrPolicySteps(320e3).graphBuilder()
        )
        chain.extend({"cnn1": unit(self.shape[0], 64, 7, 2), "max1": pool(3), "lrn1": LocalResponseNormalization(k=5)})
        chain.extend({"cnn2": unit(64, 64), "cnn3": unit(64, 192, 3), "lrn2": LocalResponseNormalization(k=5)})
        source, inward = chain.add("max2", pool(3)), 192
        for name, (single, before3, three, before5, five, pooled) in _GOOGLENET.items():
            for step, layer in enumerate([unit(inward, single), unit(inward, before3), unit(inward, before5)], 1):
                chain.add(f"{name}-cnn{step}", layer, source)
            chain.add(f"{name}-max1", pool(3, 1, 1), source)
            chain.add(f"{name}-cnn4", unit(before3, three, 3), f"{name}-cnn2")
            chain.add(f"{name}-cnn5", unit(before5, five, 5), f"{name}-cnn3")
            chain.add(f"{name}-cnn6", unit(inward, pooled), f"{name}-max1")
            source = chain.add(f"{name}-depthconcat1", MergeVertex(), *(f"{name}-cnn{step}" for step in (1, 4, 5, 6)))
            inward = single + three + five + pooled
            if name in ("3b", "4e"):
                chain.add(f"max{name[0]}", pool(3))
                source = chain.last if name == "4e" else source
        chain.extend({"avg3": pool(7, 1, kind="AVG"), "fc1": DenseLayer(nIn=1024, nOut=1024, dropOut=0.4)})
        return chain.finish("output", softmax(self.classes, nIn=1024))


def _centre_loss(classes: int, loss: str, **more: Any) -> Layer:
    return CenterLossOutputLayer(nOut=classes, lossFn=loss, activationFn="softmax", alpha=0.9, lambda_=1e-4, **more)


class FaceNetNN4Small2(GraphModel):
    """OpenFace's smaller form of NN4 (Schroff, Kalenichenko and Philbin, 2015), trained here with a centre loss."""

    transferFunction: IActivation = "relu"  # type: ignore[assignment]
    embeddingSize: int = 128
    updater = Adam(0.1, 0.9, 0.999, 0.01)

    default_shape, input_name = (3, 96, 96), "input1"

    def graphBuilder(self) -> GraphBuilder:
        chain = Chain(self.settings("identity", "RELU", l2=5e-5, mode="Same").graphBuilder(), "input1")
        chain.extend(self._unit("stem-", "cnn1 batch1 activation1", conv(64, 7, 2, 3), "relu"))
        chain.extend({"stem-pool1": pool(3, 2, 1), "stem-lrn1": LocalResponseNormalization(k=1)})
        chain.extend(self._unit("inception-2-", "cnn1 batch1 activation1", conv(64), "relu"))
        chain.extend(self._unit("inception-2-", "cnn2 batch2 activation2", conv(192, 3, 1, 1), "relu"))
        chain.extend({"inception-2-lrn1": LocalResponseNormalization(k=1), "inception-2-pool1": pool(3, 2, 1)})
        self._add_full(chain, "3a", (96, 128, 16, 32, 32, 64), pool(3, 1, 1))
        self._add_full(chain, "3b", (96, 128, 32, 64, 64, 64), _norm_pool())
        self._add_halving(chain, "3c", (128, 256, 32, 64))
        self._add_full(chain, "4a", (96, 192, 32, 64, 128, 256), _norm_pool())
        self._add_halving(chain, "4e", (160, 256, 64, 128))
        self._add_last(chain, "5a", "transfer3", _norm_pool(), "relu")
        self._add_last(chain, "5b", "2-transfer3", pool(3, 1, 1))
        chain.extend({"avgpool": pool(3, 3, kind="AVG"), "bottleneck": DenseLayer(nOut=self.embeddingSize)})
        chain.add("embeddings", L2NormalizeVertex((), 1e-6))
        output = _centre_loss(self.classes, "MSE", gradientNormalization="RenormalizeL2PerLayer")
        return chain.finish("lossLayer", output)

    def _unit(self, prefix: str, names: str, layer: Layer, function: str | None = None) -> dict[str, Layer]:
        layers = layer, BatchNormalization(), activation(function or self.transferFunction)
        return {prefix + name: each for name, each in zip(names.split(), layers, strict=True)}

    def _join(self, chain: Chain, name: str, *branches: dict[str, Layer]) -> None:
        source = chain.last
        chain.add(f"inception-{name}", MergeVertex(), *[chain.extend(branch, source) for branch in branches])

    def _add_full(self, chain: Chain, name: str, widths: Sequence[int], pooling: Layer) -> None:
        prefix, kernels = f"inception-{name}-", (1, 3, 1, 5, 1, 1)
        names = [
            each.replace("#", str(n))
            for n in (0, 1)
            for each in ("cnn1-# batch1-# transfer1-#", "reduce1-# batch2-# transfer2-#")
        ]
        names += ["cnn2 batch3 transfer3", "reduce2 batch4 transfer4"]
        layers = [conv(width, kernel, biasInit=0.2) for width, kernel in zip(widths, kernels, strict=True)]
        units = [self._unit(prefix, *pair) for pair in zip(names, layers, strict=True)]
        self._join(
            chain, name, units[0] | units[1], units[2] | units[3], {f"{prefix}pool1": pooling} | units[4], units[5]
        )

    def _add_halving(self, chain: Chain, name: str, widths: Sequence[int]) -> None:
        first = self._unit(f"{name}-", "1x1 1x1-norm transfer1", conv(widths[0]))
        first |= self._unit(f"{name}-", "3x3 3x3-norm transfer2", conv(widths[1], 3, 2))
        second = self._unit(f"{name}-2-", "1x1 1x1-norm transfer3", conv(widths[2]))
        second |= self._unit(f"{name}-2-", "5x5 5x5-norm transfer4", conv(widths[3], 3, 2))
        self._join(chain, name, first, second, {f"{name}-pool": pool(3, 2, 1)})

    def _add_last(self, chain: Chain, name: str, second_end: str, pooling: Layer, pooled: str | None = None) -> None:
        first = self._unit(f"{name}-", "1x1 1x1-norm transfer1", conv(256))
        second = self._unit(f"{name}-2-", "1x1 1x1-norm transfer2", conv(96))
        second |= self._unit(f"{name}-", f"2-3x3 2-3x3-norm {second_end}", conv(384, 3))
        third = self._unit(f"{name}-3-", "1x1reduce 1x1reduce-norm transfer4", conv(96), pooled)
        self._join(chain, name, first, second, {f"{name}-3-pool": pooling} | third)


def _norm_pool() -> Layer:
    return pool(3, 1, kind="PNORM", pnorm=2)


def _same(channels: int, kernel: int | tuple[int, int] = 1) -> Layer:
    return conv(channels, kernel, **SAME)


def _normalisation(**more: Any) -> Layer:
    return BatchNormalization(decay=0.995, eps=1e-3, **more)


class InceptionResNetV1(GraphModel):
    """After Szegedy et al., 2016, as a face embedding that is trained with a centre loss."""

    updater = RmsProp(0.1, 0.96, 0.001)

    default_shape = (3, 160, 160)

    def conf(self) -> NetworkConfiguration:
        chain = Chain(self.graphBuilder("input1").addInputs("input1").setInputTypes(self.images()), "avgpool")
        chain.add("bottleneck", DenseLayer(nOut=128))
        chain.add("embeddings", L2NormalizeVertex((1,), 1e-10))
        return chain.finish("outputLayer", _centre_loss(self.classes, "NEGATIVELOGLIKELIHOOD")).build()

    def graphBuilder(self, source: str = "input1") -> GraphBuilder:
        """Its layers from the input ``source``, which is not yet declared, up to ``avgpool``."""
        chain = Chain(self.settings("relu", wide_normal(self.release), l2=5e-5).graphBuilder(), source)
        stem = conv(32, 3, 2), conv(32, 3), _same(64, 3), pool(3), conv(80), conv(128, 3), conv(192, 3, 2)
        _add_branches(chain, "stem-{}{}", [stem])
        narrow = [[_same(32)], [_same(32), _same(32, 3)], [_same(32), _same(32, 3), _same(32, 3)]]
        _add_residuals(chain, "resnetA", 5, 0.17, narrow, _same(192, 3))
        halving = [[conv(192, 3, 2)], [_same(128), _same(128, 3), conv(192, 3, 2)], [pool(3)]]
        chain.add("reduceA", MergeVertex(), *_add_branches(chain, "reduceA-{}{}", halving))
        chain.add("resnetB-activation1-0", activation("tanh"))
        _add_residuals(chain, "resnetB", 10, 0.1, _factorised(128), _same(576))
        halving = [[pool(3)], *([_same(256), *middle, conv(256, 3, 2)] for middle in ([], [], [_same(256, 3)]))]
        chain.add("reduceB", MergeVertex(), *_add_branches(chain, "reduceB-{}{}", halving, lag=1))
        _add_residuals(chain, "resnetC", 5, 0.2, _factorised(192), _same(1344), bounded=(4, 5))
        chain.add("avgpool", pool(1, kind="AVG"))
        return chain.graph


def _factorised(channels: int) -> list[list[Layer]]:
    return [[_same(channels)], [_same(channels), _same(channels, (1, 3)), _same(channels, (3, 1))]]


def _add_branches(
    chain: Chain,
    name: str,
    branches: Sequence[Sequence[Layer]],
    first: int = 1,
    lag: int = 0,
    bounded: Sequence[int] = (),
) -> list[str]:
    """Add branches from the last step, and return their ends. ``name`` takes each layer's kind and number.

    A convolution's normalisation has its number, less ``lag``; those with a ``bounded`` number end in tanh.
    """
    source, numbers, ends = chain.last, count(first), []
    for branch in branches:
        steps: dict[str, Layer] = {}
        for layer, number in zip(branch, numbers, strict=False):
            if "nOut" in layer.fields:
                normalisation = _normalisation(activationFn="tanh" if number in bounded else None)
                steps |= {name.format("cnn", number): layer, name.format("batch", number - lag): normalisation}
            else:
                steps[name.format("pool", number)] = layer
        ends.append(chain.extend(steps, source))
    return ends


def _add_residuals(
    chain: Chain,
    name: str,
    blocks: int,
    scale: float,
    branches: list[list[Layer]],
    joiner: Layer,
    bounded: Sequence[int] = (),
) -> None:
    for block in range(1, blocks + 1):
        source, pattern = chain.last, f"{name}-{{}}{{}}-{block}"
        chain.add(f"{name}-merge1-{block}", MergeVertex(), *_add_branches(chain, pattern, branches, bounded=bounded))
        _add_branches(chain, pattern, [[joiner]], first=sum(map(len, branches)) + 1, bounded=bounded)
        scaled = chain.add(f"{name}-scaling-{block}", ScaleVertex(scale))
        kept = chain.add(f"{name}-shortcut-identity-{block}", activation("identity"), source)
        chain.add(f"{name}-shortcut-{block}", ElementWiseVertex("Add"), scaled, kept)
        chain.add(name if block == blocks else f"{name}-activation-{block}", activation("tanh"))

"""``DarknetHelper`` of DL4J's zoo, which detectors outside the zoo are built with too."""

from typing import Any

from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.layers.convolution import ConvolutionLayer
from compat.dl4j.layers.dense import ActivationLayer
from compat.dl4j.layers.normalization import BatchNormalization
from compat.dl4j.layers.pooling import SubsamplingLayer
from compat.dl4j.parts.activations import Activation, ActivationLReLU


def add_block(graph: GraphBuilder, number: int, *rest: Any) -> GraphBuilder:
    """``addLayers(graph, number, [input,] kernel, nIn, nOut, pool[, poolStride])``. The names are DL4J's."""
    earlier = (f"{kind}_{number - 1}" for kind in ("maxpooling2d", "activation", "concatenate"))
    found = next((name for name in earlier if name in graph.getVertices()), "input")
    source = rest[0] if isinstance(rest[0], str) else found
    kernel, inward, outward, pool, *stride = rest[isinstance(rest[0], str) :]
    linear = {"weightInitFn": "XAVIER", "activationFn": Activation.IDENTITY, "nOut": outward}
    window = {"convolutionMode": "Same"}
    block = {
        "convolution2d": ConvolutionLayer(kernelSize=(kernel, kernel), nIn=inward, hasBias=False, **window, **linear),
        "batchnormalization": BatchNormalization(nIn=outward, **linear),
        "activation": ActivationLayer(activationFn=ActivationLReLU(0.1)),
    }
    if pool > 0:
        block["maxpooling2d"] = SubsamplingLayer(kernelSize=(pool, pool), stride=(stride or [pool]) * 2, **window)
    for kind, layer in block.items():
        graph.addLayer(f"{kind}_{number}", layer, source)
        source = f"{kind}_{number}"
    return graph

"""How long a DL4J zip of ResNet-50's size takes to load, and how much memory: `python -m benchmarks.loading`."""

import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import jax
import numpy as np

import compat
from compat import dl4j
from compat.common.nd4j_arrays import write_array
from compat.dl4j.lowering.parameters import FlatLayout


def resnet50():
    settings = dl4j.NeuralNetConfiguration.Builder().activation(dl4j.Activation.IDENTITY).convolutionMode("Same")
    graph = settings.updater(dl4j.Sgd()).graphBuilder().addInputs("image")

    def add(layer, *inputs):
        name = f"layer{len(graph.getVertices())}"
        (graph.addLayer if isinstance(layer, dl4j.Layer) else graph.addVertex)(name, layer, *inputs)
        return name

    def convolve(x, channels, size, stride=1):
        x = add(dl4j.ConvolutionLayer.Builder(size, size).stride(stride, stride).nOut(channels).build(), x)
        return add(dl4j.BatchNormalization(), x)

    def relu(x):
        return add(dl4j.ActivationLayer(dl4j.Activation.RELU), x)

    x = add(dl4j.SubsamplingLayer.Builder(3, 3).build(), relu(convolve("image", 64, 7, 2)))
    for channels, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and channels > 64 else 1
            y = convolve(relu(convolve(relu(convolve(x, channels, 1, stride)), channels, 3)), 4 * channels, 1)
            x = relu(add(dl4j.ElementWiseVertex("Add"), y, x if block else convolve(x, 4 * channels, 1, stride)))
    graph.setOutputs(add(dl4j.OutputLayer.Builder().nOut(1000).build(), add(dl4j.GlobalPoolingLayer("AVG"), x)))
    return graph.setInputTypes(dl4j.InputType.convolutional(224, 224, 3)).build()


def memory(field):
    """Linux's figure for this process, in bytes."""
    return (
        next(int(line.split()[1]) for line in Path("/proc/self/status").read_text().splitlines() if field in line) << 10
    )


def measure(path):
    jax.numpy.zeros(1).block_until_ready()  # starting JAX is no part of a load
    start = time.perf_counter()
    with zipfile.ZipFile(path) as archive, archive.open("coefficients.bin") as stream:
        while stream.read(1 << 20):
            pass
    unzipping, before, start = time.perf_counter() - start, memory("VmRSS"), time.perf_counter()
    model = jax.block_until_ready(compat.load(path))
    seconds, extra = time.perf_counter() - start, memory("VmHWM") - before
    print(f"{model.num_params:,} parameters: {seconds:.2f} s, {seconds / unzipping:.1f} times that of unzipping them")
    print(f"extra memory at the peak: {extra / (4 * model.num_params):.2f} times the parameters' bytes")


def main():
    conf = resnet50()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "resnet50.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("configuration.json", conf.toJson())
            with archive.open("coefficients.bin", "w") as stream:
                write_array(stream, np.random.default_rng(0).standard_normal((1, FlatLayout(conf).size), "float32"))
        subprocess.run([sys.executable, "-m", "benchmarks.loading", path], check=True)  # for a peak of its own


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()

"""Every format predicts what the model predicts."""

from pathlib import Path

import numpy as np
import pytest

import compat
import zoo
from tests.oracle.recordings import recordings

pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning")

TENSORFLOW = Path(__file__).parents[2] / "compat" / "tensorflow" / "fixtures"
QUICK = {"text_cnn", "M2.1/leNet", "M2.1/maskedEncoderDecoder", "convnet-tf1"}
FIXED_LENGTH = {
    "convolutions1D",
    "locallyConnected1D",
    "rearrangements1D",
}  # see the limits in docs/reference/export.md


def cases(values):
    return [
        pytest.param(value, id=str(value), marks=() if str(value) in QUICK else pytest.mark.slow) for value in values
    ]


@pytest.mark.parametrize("architecture", cases(["text_cnn", "bilstm", "seq2seq", "char_lstm"]))
def test_zoo(check_export, rng, architecture):
    options = {"vocab_size": 20} if "vocab_size" in zoo.architectures()[architecture] else {}
    model = zoo.init(6, architecture=architecture, **options)
    arrays = {port.name: rng.integers(1, 6, (3, 9 + index)) for index, port in enumerate(model.graph.inputs)}
    for ids in arrays.values():
        ids[1, 4:] = 0
    check_export(model, arrays)


@pytest.mark.parametrize("case", cases(case for case in recordings(having="output_0") if "model.zip" in case))
def test_dl4j(check_export, case):
    model = compat.load(case.files["model.zip"], version=case.release)
    names = [port.name for port in model.graph.inputs]
    arrays = dict(zip(names, case.arrays("input"), strict=True))
    masks = {}
    if any(mask is not None for mask in case.masks("input")):
        for port, x, mask in zip(model.graph.inputs, arrays.values(), case.masks("input"), strict=True):
            axes = port.axes(x.ndim, ids=port.ids)
            if "time" in axes:
                masks[port.name] = np.ones((len(x), x.shape[axes.index("time")])) if mask is None else mask
    shapes = []
    for port, x in zip(model.graph.inputs, arrays.values(), strict=True):
        free = ["time" in axis and case.name not in FIXED_LENGTH for axis in port.axes(x.ndim, ids=port.ids)]
        shapes.append([None if is_free else size for is_free, size in zip(free, x.shape, strict=True)][1:])
    check_export(model, arrays, masks, input_shape=shapes)


@pytest.mark.parametrize("name", cases(["convnet-tf1", "batch_norm-tf1", "embedding-tf2", "clipped-tf1"]))
def test_tensorflow(check_export, name):
    run = np.load(TENSORFLOW / f"{name}.npz")
    values = {key: value for key, value in (("keep_prob", 1.0), ("training", False)) if f"feed/{key}" in run}
    check_export(compat.load(run["graph"].tobytes(), values=values), {"x": run["feed/x"][0]})

"""`predict` cuts and fills a batch for the layers that keep examples apart, so a wrong claim is a wrong prediction."""

from functools import cache

import jax
import numpy as np
import pytest

import compat
import functional
from compat.dl4j.layers import graph_draft, keras, recurrent, vertices
from compat.dl4j.parts.noise import RandomizedReLU
from compat.paddle.layers.images import CrossChannelNorm, ZeroBorder
from compat.paddle.parts import stages
from functional import Graph, Input, Node, Output, layers
from functional.activations import Softmax
from functional.checkpoints.registry import _descendants, import_modules
from functional.graph.walking import layers_within
from functional.model import pieces
from tests.oracle.recordings import FIXTURES, recordings
from zoo.models.base import PaddedVectors

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::compat.ConversionWarning")]

ROW, SEQUENCE, IMAGE = (4,), (None, 4), (4, 4, 2)
STEP = Graph((Input("x"), Input("before", (4,))), (Node("sum", layers.ElementWise(), ("x", "before")),), Output("sum"))
UNRECORDED = [
    (layers.Subset(1, 3), ROW),
    (layers.Reshape((2, 2)), ROW),
    (layers.AutoEncoder(2), ROW),
    (layers.RBM(2), ROW),
    (layers.Cell(layers.SimpleRNN(4)), ROW, ROW),
    (layers.FirstStep(), SEQUENCE),
    (layers.FinalState(layers.Bidirectional(layers.GRU(2))), SEQUENCE),
    (layers.DotAttention(), SEQUENCE, SEQUENCE, SEQUENCE),
    (layers.MultiHeadAttention(2), SEQUENCE),
    (layers.TransformerBlock(2), SEQUENCE),
    (layers.CRF(), SEQUENCE),
    (layers.LayerNorm(), SEQUENCE),
    (layers.LearnedPositions(16), SEQUENCE),
    (layers.SinusoidalPositions(), SEQUENCE),
    (layers.OverTime(STEP, (layers.Memory("before", "sum"),)), SEQUENCE),
    (PaddedVectors(), SEQUENCE),
    (graph_draft.Relayout(True), IMAGE),
    (keras.Rearrange(True, False, shape=(8, 4)), IMAGE),
    (recurrent.NormalizedRNN(2), SEQUENCE),
    (recurrent.GradientFromZeroState(layers.LSTM(2)), SEQUENCE),
    (vertices.Distance(1e-8), ROW, ROW),
    (vertices.UnitLength(None, 1e-8), IMAGE),
    (RandomizedReLU(0.1, 0.3), ROW),
    (stages.ActivateRows(Softmax()), SEQUENCE),
    (stages.Bias(), ROW),
    (stages.ClipError(1.0), ROW),
    (ZeroBorder(1, 1), IMAGE),
    (CrossChannelNorm(3, 0.1, 0.75), IMAGE),
]


def claiming(graph):
    """The nodes that `predict` would cut and fill for, and the kinds of layer in them."""
    nodes = [node for node in graph.nodes if pieces._keeps_examples_apart(graph, (node.name,))]
    return [node.name for node in nodes], {type(layer) for layer in layers_within(tuple(nodes))}


@cache
def recorded():
    """Enough of DL4J's networks to have each kind of layer, both with a mask and without."""
    found, seen = [], set()
    for recording in recordings(FIXTURES.parent, having="model.zip"):
        if "output_0" in recording:
            model = compat.load(recording.files["model.zip"], version=recording.release)
            masks = recording.masks("input")
            kinds = {(kind, masks[0] is None) for kind in claiming(model.graph)[1]}
            found += [(model, recording.arrays("input"), masks)] * bool(kinds - seen)
            seen |= kinds
    return found


def assert_apart(model, inputs, masks, monkeypatch):
    names = claiming(model.graph)[0]
    three = np.arange(3) % len(inputs[0])
    inputs, masks = jax.tree.map(lambda x: x[three], (tuple(inputs), tuple(masks)))
    with monkeypatch.context() as patch:
        patch.setattr(pieces, "_keeps_examples_apart", lambda graph, names: False)
        together = model.predict(inputs, mask=masks, outputs=names)
    monkeypatch.setattr(pieces, "_usual_shapes", lambda graph, names: [None] * pieces._USUAL_SHAPES)
    for size in (None, 1):  # filled up to four examples, and each alone; both with longer sequences
        found = model.predict(inputs, mask=masks, outputs=names, batch_size=size)
        for name, actual, expected in zip(names, found, together, strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, err_msg=name, strict=True)


def test_recorded_networks(monkeypatch):
    for case in recorded():
        assert_apart(*case, monkeypatch)


@pytest.mark.parametrize("case", UNRECORDED, ids=lambda case: type(case[0]).__name__)
def test_other_layers(rng, monkeypatch, case):
    layer, *shapes = case
    ports = tuple(Input(f"x{index}", shape) for index, shape in enumerate(shapes))
    graph = Graph(ports, (Node("y", layer, tuple(port.name for port in ports)),), Output("y"))
    params = {"y": {"b": np.ones(4)}} if isinstance(layer, stages.Bias) else functional.init(graph).params
    model = functional.init(graph, variables=(jax.tree.map(lambda p: rng.normal(size=p.shape), params), {}))
    inputs = [rng.normal(size=(3, *(size or 5 for size in shape))) for shape in shapes]
    masks = [np.arange(5) < [[5], [2], [4]] if shape == SEQUENCE else None for shape in shapes]
    assert claiming(graph)[0] == ["y"]
    assert_apart(model, inputs, masks, monkeypatch)


def test_every_claim_is_tried():
    for package in ("compat.dl4j", "compat.paddle", "compat.tensorflow", "zoo"):
        import_modules(package)
    own = (kind for kind in _descendants(functional.Layer) if kind.__module__.startswith(("compat.", "zoo.")))
    claims = {kind for kind in own if vars(kind).get("keeps_examples_apart")}
    claims |= {kind for kind in _descendants(functional.Layer) if getattr(layers, kind.__name__, None) is kind}
    tried = {kind for model, *_ in recorded() for kind in claiming(model.graph)[1]}
    tried |= {type(layer) for case in UNRECORDED for layer in layers_within(case[0])}
    bases = {layers.Recurrent, layers.Pretrainable}
    assert claims - tried - bases == {layers.FlaxLayer, layers.SpaceToBatch}

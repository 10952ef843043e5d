"""Our networks against what Paddle 0.11's own parser declared for the same calls."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest

import compat
from compat.paddle import v2 as paddle
from compat.paddle.files.messages import parse_binary
from compat.paddle.files.protostr import read_network
from compat.paddle.schema.network import RECORDS
from tests.compat.paddle.parser.networks import NETWORKS

HERE = Path(__file__).parent
pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
each_network = pytest.mark.parametrize("network", NETWORKS, ids=lambda network: network.__name__)


def recorded(network):
    return json.loads((HERE / f"{network.__name__}.json").read_text())


def layers_of(network):
    return {layer.name: layer for outer in network.layers for layer in outer.walk()}


@each_network
def test_parameters_and_layers_are_declared_as_paddle_declares_them(network):
    ours, theirs = paddle.layer.parse_network(network(paddle)), recorded(network)
    assert {parameter.name for parameter in ours.parameters} == theirs["parameters"].keys()
    for parameter in ours.parameters:
        expected = theirs["parameters"][parameter.name]
        assert list(parameter.dims) == expected.pop("dims"), parameter.name
        assert {field: getattr(parameter, field) for field in expected} == pytest.approx(expected), parameter.name
    for name, (kind, size, activation) in theirs["layers"].items():
        if kind in RECORDS and name != "__beam_search_predict__":  # Paddle disguises a search's result as data
            layer = layers_of(ours)[name]
            assert (type(layer), layer.active_type) == (RECORDS[kind], activation), name
            assert size in (layer.size, 0), name


@each_network
def test_the_binary_description_gives_the_same_layers(network):
    ours = layers_of(paddle.layer.parse_network(network(paddle)))
    read = layers_of(read_network(parse_binary("Model", base64.b64decode(recorded(network)["binary"]))))
    for name, layer in read.items():
        if type(layer) in RECORDS.values() and "@" not in name and name in ours:
            expected = vars(ours[name])
            if "block_x" in expected:  # Paddle's layer takes the image's size from the layer before
                expected = expected | {"img_size_x": 0, "img_size_y": 0}
            assert vars(layer) == expected, name


def test_every_type_of_layer_is_recorded():
    seen = {RECORDS.get(kind) for network in NETWORKS for kind, _, _ in recorded(network)["layers"].values()}
    assert set(RECORDS.values()) <= seen


def test_a_merged_model_holds_its_network_and_parameters():
    data = (HERE / "merged.paddle").read_bytes()
    np.testing.assert_allclose(compat.load(data).predict(np.array([[1.0, 1, 2]])), [[20, 34]])
    for damaged, message in (data[:40], "cut within"), (data[:-3], "_y.wbias.*cut"), (data + b"x", "holds more"):
        with pytest.raises(compat.ConversionError, match=message):
            compat.load(damaged)

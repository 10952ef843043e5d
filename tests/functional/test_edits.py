from dataclasses import replace

import numpy as np
import pytest

import functional
from functional import Graph, Input, Node, Output, edits
from functional.layers import Bidirectional, Dense, SimpleRNN


@pytest.fixture(scope="module")
def model():
    nodes = Node("a", Dense(3), "x"), Node("b", Dense(3), "a", in_features=3), Node("c", Dense(3), "b", in_features=3)
    return functional.init(Graph(Input("x", (3,)), nodes, Output("c")), 5)


def frozen(graph):
    return [node.name for node in graph.nodes if node.frozen]


def test_freezing_reaches_the_ancestors(model):
    assert frozen(edits.freeze(model.graph, "b")) == ["a", "b"]
    assert frozen(edits.freeze(model.graph, "b", ancestors=False)) == ["b"]
    assert edits.unfreeze(edits.freeze(model.graph, "c")) == model.graph
    with pytest.raises(ValueError, match="no layer 'z'"):
        edits.freeze(model.graph, "z")


def test_transfer_keeps_the_nodes_that_still_fit(model):
    graph = edits.add_output(edits.replace_layer(model.graph, "a", Dense(2)), Output("d"), Node("d", Dense(3), "a"))
    edited = edits.transfer(model, graph)
    assert {name: arrays["w"].shape[0] for name, arrays in edited.params.items()} == {"a": 3, "b": 2, "c": 3, "d": 2}
    assert np.array_equal(edited.params["c"]["w"], model.params["c"]["w"])
    assert not np.array_equal(edits.transfer(model, graph, fresh=["c"]).params["c"]["w"], model.params["c"]["w"])


def test_a_subgraph_starts_at_a_node(model):
    part = edits.transfer(model, edits.subgraph(model.graph, model.graph.outputs, [Input("b", (3,))]))
    np.testing.assert_allclose(part.predict(np.eye(3)), model.params["c"]["w"], atol=1e-6)


def test_map_layers_reaches_inside_wrappers():
    graph = Graph.sequential(Input("x", (None, 2)), {"rnn": Bidirectional(SimpleRNN(2))})
    wider = edits.map_layers(graph, lambda layer: replace(layer, features=5) if type(layer) is SimpleRNN else layer)
    assert wider["rnn"].layer == Bidirectional(SimpleRNN(5))

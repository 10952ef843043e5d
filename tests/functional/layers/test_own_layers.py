"""What a user's own layer may do."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import functional
from functional import Graph, Input, Node, Output, edits, export
from functional.layers import Dense
from functional.losses import SquaredError
from functional.optimizers import SGD
from functional.regularizers import Penalty


@dataclass(frozen=True)
class Table(functional.Layer):
    rows: int

    def init(self, key, x):
        return {"w": jnp.zeros((self.rows, x.features))}

    def apply(self, params, x):
        return x + params["w"][: x.shape[1]]


@dataclass(frozen=True)
class Nested(functional.Layer):
    def init(self, key, x):
        return {"inner": {"w": jnp.ones(x.features)}}

    def apply(self, params, x):
        return params["inner"]["w"] * x


@dataclass(frozen=True)
class Listed(Nested):
    def init(self, key, x):
        return {"inner": [jnp.ones(x.features)]}


def blank(layer, **options):
    nodes = Node("own", layer, "x", **options), Node("out", Dense(2), "own")
    return jax.eval_shape(lambda: functional.init(Graph(Input("x", (None, 3)), nodes, Output("out"))))


@pytest.mark.parametrize("rows", [512, 20, 4])
def test_a_table_of_positions_may_be_shorter_than_the_trial_lengths(rows):
    model = blank(Table(rows))
    assert model.params["out"]["w"].shape == (3, 2)
    assert "[?, ?, 2]" in model.summary()


def test_the_layer_that_fails_every_trial_is_the_one_that_is_named():
    with pytest.raises(ValueError, match=r"^layer 'own' \(Table\) cannot take .* give the Input a full shape"):
        blank(Table(3))


def test_nested_parameters_train_and_are_counted_saved_transferred_and_exported(tmp_path):
    graph = Graph.sequential(Input("x", (1,)), {"own": Nested()}, loss=SquaredError())
    model, _ = functional.train_step(functional.init(graph, optimizer=SGD(0.25)), ([[1.0]], [[3.0]]))
    assert model.params["own"]["inner"]["w"] == 2
    assert "Total parameters: 1 " in model.summary()
    functional.save(model, tmp_path / "saved")
    export.to_npz(model, tmp_path / "weights.npz")
    exported = functional.init(graph, variables=export.read_npz(tmp_path / "weights.npz"))
    for copy in (functional.load(tmp_path / "saved"), edits.transfer(model, graph), exported):
        assert copy.predict([[3.0]]) == 6
    assert export.as_flax(model)(np.array([[3.0]])) == 6


def test_what_cannot_be_nested_is_refused_by_name():
    with pytest.raises(ValueError, match=r"layer 'own'.*its init must give arrays, or dicts of them"):
        blank(Listed())
    with pytest.raises(ValueError, match=r"layer 'own'.*'inner' is a dict"):
        blank(Nested(), penalties=Penalty(("inner",), l2=1.0))

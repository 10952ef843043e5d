"""The forms that a graph comes in, and what is said of those that cannot be converted."""

import contextlib
import random
import re
from pathlib import Path

import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.graph_pb2 import GraphDef

import compat
import functional
from compat import ConversionError, ConversionWarning
from compat.tensorflow import read_scalars
from functional.tensorboard.records import frame

FIXTURES = Path(__file__).parent / "fixtures"
TEXT = (FIXTURES / "adagrad.pbtxt").read_text()


@pytest.fixture
def edited(recording):
    """A recorded graph's bytes, after ``edit(nodes_by_name, graph)``."""

    def apply(edit, name="momentum-tf1"):
        graph = GraphDef.FromString(recording(name).graph)
        edit({node.name: node for node in graph.node}, graph)
        return graph.SerializeToString()

    return apply


def test_binary_text_and_meta_graphs_agree(recording, load_quietly):
    expected = recording("adagrad-tf1").load()
    windows_text = TEXT.replace("\n", "\r\n").encode("utf-16")
    old_spelling = TEXT.replace('"VariableV2"', '"Variable"').encode()
    for source in (FIXTURES / "adagrad.pbtxt", FIXTURES / "adagrad.meta", windows_text, old_spelling):
        model = load_quietly(source)
        assert (model.graph, model.optimizer) == (expected.graph, expected.optimizer)


def test_reads_graph_and_scalars_from_a_log_folder(event_file, tmp_path):
    (tmp_path / "events.out.tfevents.1.host").write_bytes(event_file)
    with pytest.warns(ConversionWarning, match="only the initial values"):
        assert compat.load(tmp_path).num_params == 8
    curve = read_scalars(tmp_path)["loss"]
    assert (curve.steps.tolist(), curve.values.tolist(), curve.times.tolist()) == (
        [0, 10, 20],
        [3, 2, 1.5],
        [100, 101, 102],
    )


def test_reads_scalars_that_are_logged_as_tensors():
    first = {
        "tag": "a",
        "tensor": {"dtype": 1, "float_val": [2]},
        "metadata": {"plugin_data": {"plugin_name": "scalars"}},
    }
    later = {"tag": "a", "tensor": {"dtype": 1, "tensor_content": np.float32(4).tobytes()}}
    data = b"".join(frame(Event(summary={"value": [value]}).SerializeToString()) for value in (first, later))
    assert read_scalars(data)["a"].values.tolist() == [2, 4]
    with pytest.raises(ConversionError, match="no TensorFlow graph"):
        compat.load(data)


def test_a_cut_tail_is_tolerated_and_corruption_is_reported(event_file):
    with pytest.warns(ConversionWarning, match="cut off"):
        assert read_scalars(event_file[:-3])["loss"].values.tolist() == [3, 2]
    with pytest.raises(ConversionError, match=r"record at byte \d.* is corrupt"):
        read_scalars(event_file[:-10] + b"?" + event_file[-9:])
    with pytest.raises(ConversionError, match="neither a TensorBoard event file"):
        read_scalars(b"step,loss\n0,1.5\n")


def test_every_unsupported_operation_is_named_in_one_error(edited):
    def edit(nodes, graph):
        nodes["Square"].op, nodes["MatMul"].op = "Lgamma", "Einsum"
        nodes["Momentum/update_w/ApplyMomentum"].op = "ApplyFtrl"

    with pytest.raises(ConversionError, match=r"ApplyFtrl .*, Einsum \(node 'MatMul'\), Lgamma \(node 'Square'\)"):
        compat.load(edited(edit))


@pytest.mark.filterwarnings("ignore:.*initial values")
def test_an_unsupported_operation_that_nothing_needs_is_left_out_with_a_warning(edited):
    source = edited(lambda nodes, graph: graph.node.add(name="best", op="TopKV2", input=["prediction"]))
    with pytest.warns(ConversionWarning, match="left out, since they use TopKV2"):
        assert "best" not in compat.load(source).graph
    with pytest.raises(ConversionError, match="not supported: TopKV2"):
        compat.load(source, outputs="best")


def test_a_fed_learning_rate_needs_a_value(edited, load_quietly):
    def edit(nodes, graph):
        nodes["Momentum/learning_rate"].op = "Placeholder"

    with pytest.raises(ConversionError, match=re.escape("values={'Momentum/learning_rate': 0.01}")):
        compat.load(edited(edit))
    assert load_quietly(edited(edit), values={"Momentum/learning_rate:0": 0.25}).optimizer.learning_rate == 0.25


def test_a_queue_is_replaced_by_an_input(edited, recording, load_quietly):
    def edit(nodes, graph):
        nodes["x"].op = "IteratorGetNext"

    with pytest.raises(ConversionError, match=r"IteratorGetNext.*`inputs=`"):
        compat.load(edited(edit))
    assert load_quietly(edited(edit), inputs=["x"]).graph == recording("momentum-tf1").load().graph


def test_one_of_several_training_operations_must_be_chosen(edited, load_quietly):
    def edit(nodes, graph):
        del nodes["Momentum"].input[:]
        nodes["Momentum"].input.append("^Momentum/update_w/ApplyMomentum")
        graph.node.add(name="other", op="NoOp", input=["^Momentum/update_b/ApplyMomentum"])

    with pytest.raises(ConversionError, match=r"choose from \['Momentum', 'other'\]"):
        compat.load(edited(edit))
    graph = load_quietly(edited(edit), train_op="other").graph
    assert (graph["w"].frozen, graph["b"].frozen) == (True, False)


@pytest.mark.filterwarnings("ignore:.*initial values")
def test_an_assignment_outside_the_training_operation_is_reported_or_run(edited, recording):
    def edit(nodes, graph):
        graph.node.add(name="train", op="NoOp", input=["^Momentum/update"])

    source, batch = edited(edit, "piecewise-tf1"), functional.Batch(recording("piecewise-tf1").feed(0))
    with pytest.warns(ConversionWarning, match="does not run the assignments 'Momentum'"):
        assert compat.load(source, train_op="train").optimizer.rule.learning_rate == 0.3
    model, _ = functional.train_step(compat.load(source, train_op="train", updates="Momentum"), batch)
    assert model.statistics["step"]["value"] == 1


def test_a_frozen_graph_predicts(edited, recording):
    def edit(nodes, graph):
        for name in "wb":
            nodes[name].op = "Const"
            nodes[name].attr["value"].CopyFrom(nodes[f"{name}/initial_value"].attr["value"])
        kept = [nodes[name] for name in ("prediction", "MatMul", "w/read", "b/read", "w", "b", "x")]
        graph.CopyFrom(GraphDef(node=kept))

    run = recording("momentum-tf1")
    x, initial = run.feed(0)["x"], run["initial"]
    np.testing.assert_allclose(compat.load(edited(edit)).predict(x), x @ initial["w"] + initial["b"], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"w": np.zeros((2, 3))}}, r"'w' has the shape \[3, 2\], but `weights` has \[2, 3\]"),
        ({"weights": {"W": 0}}, "'W', which is not one of the graph's variables"),
        ({"outputs": "nothing"}, "no node 'nothing'"),
        ({"training_values": {"x": 0}}, "needs one in `values` too"),
    ],
)
def test_wrong_options(recording, options, message):
    with pytest.raises(ConversionError, match=message):
        recording("momentum-tf1").load(**options)


def test_cycles_and_huge_constants_are_refused(edited):
    def cycle(nodes, graph):
        nodes["MatMul"].input[0] = "prediction"

    def huge(nodes, graph):
        nodes["w/initial_value"].attr["value"].tensor.tensor_shape.dim[0].size = 1 << 40

    with pytest.raises(ConversionError, match="depends on itself"):
        compat.load(edited(cycle))
    with pytest.raises(ConversionError, match=r"'w/initial_value'.*beyond the limit"):
        compat.load(edited(huge))


def damage_bytes(data, chance):
    place = chance.randrange(len(data))
    return data[:place] + chance.choice([b"", chance.randbytes(1) + data[place + 1 :], data[place + 7 :]])


def damage_nodes(data, chance):
    """Damage that still parses, and so reaches further."""
    graph = GraphDef.FromString(data)
    node, other = chance.choice(graph.node), chance.choice(graph.node)
    match chance.randrange(5):
        case 0:
            node.op = other.op
        case 1:
            del node.input[chance.randrange(len(node.input) + 1) :]
        case 2:
            node.input.insert(chance.randrange(len(node.input) + 1), other.name + chance.choice(["", ":1"]))
        case 3 if node.attr and other.attr:
            node.attr[chance.choice(sorted(node.attr))].CopyFrom(other.attr[chance.choice(sorted(other.attr))])
        case _:
            node.ClearField("attr")
    return graph.SerializeToString()


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize("rounds", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_damaged_file_gives_a_model_or_our_error(recording, event_file, rounds):
    chance, graphs = random.Random(0), [recording(name).graph for name in ("piecewise-tf1", "clipped-tf2", "adam-tf1")]
    for _ in range(rounds):
        damaged = [damage_bytes(data, chance) for data in (event_file, TEXT.encode(), chance.choice(graphs))]
        for data in damaged + [damage_nodes(graph, chance) for graph in graphs]:
            with contextlib.suppress(ConversionError):
                assert isinstance(compat.load(data), functional.Model)
        with contextlib.suppress(ConversionError):
            assert read_scalars(damaged[0]).keys() <= {"loss"}

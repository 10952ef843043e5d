from itertools import combinations

from matplotlib.patches import FancyBboxPatch, Polygon

import functional
from functional import Graph, Input, Node, Output
from functional.display.diagram import plot
from functional.display.summaries import summary_html
from functional.layers import ApplyMask, Merge

ODD = "<script>$\\x$&"
NODES = (
    Node(ODD, ApplyMask(), "x"),
    Node("left", ApplyMask(), ODD),
    Node("a rather long name on the right", ApplyMask(), ODD),
    Node("all", Merge(), ("x", "left", "a rather long name on the right", "y")),
)
GRAPH = Graph((Input("x", (2,)), Input("y", (3,))), NODES, Output("all"))


def test_the_table_escapes_names():
    table = summary_html(functional.init(GRAPH))
    assert "<script>" not in table
    assert table.count("&lt;script&gt;$\\x$&amp;") == 3
    assert "[?, 9]" in table


def test_the_picture_has_an_arrow_for_each_edge_and_a_box_of_its_own_round_each_text():
    figure = plot(functional.init(GRAPH))
    assert figure._repr_png_().startswith(b"\x89PNG")
    (axes,) = figure.axes
    boxes = [patch.get_window_extent() for patch in axes.patches if isinstance(patch, FancyBboxPatch)]
    assert sum(isinstance(patch, Polygon) for patch in axes.patches) == 7
    assert [text.get_text() for text in axes.texts[::2]] == ["x", "y", *(node.name for node in NODES)]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    for number, text in enumerate(axes.texts):
        assert boxes[number // 2].count_contains(text.get_window_extent().corners()) == 4

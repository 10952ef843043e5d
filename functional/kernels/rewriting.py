"""How plain nodes are replaced with tuned or fused ones.

Rules match exact classes, since a subclass may compute anything. They see no shapes: a tuned layer looks at its
input when it is traced, and runs its plain twin where that is the faster or the only right choice.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from functional.core.layer import Layer
from functional.core.static import arguments_of
from functional.graph import Node
from functional.graph.execution import Nodes
from functional.graph.walking import map_within

Rule = Callable[["View"], Iterator[Node]]
Twins = Mapping[type[Layer], type[Layer]]


class View:
    """Nodes, with what a rule needs to know about who reads them."""

    def __init__(self, nodes: Nodes, wanted: tuple[str, ...]) -> None:
        self.nodes, self._by_name = nodes, {node.name: node for node in nodes}
        self._readers = Counter([*wanted, *(name for node in nodes for name in node.inputs)])

    def exactly(self, name: str, kind: type[Layer]) -> Node | None:
        """The node ``name``, if its layer is exactly a ``kind``."""
        node = self._by_name.get(name)
        return node if node is not None and type(node.layer) is kind else None

    def private(self, name: str, kind: type[Layer]) -> Node | None:
        """`exactly`, for a node with one reader, which may therefore absorb it."""
        return self.exactly(name, kind) if self._readers[name] == 1 else None


def rewrite(nodes: Nodes, wanted: tuple[str, ...], rules: tuple[Rule, ...], twins: Twins) -> Nodes:
    """``nodes`` after each of the ``rules`` in turn, and then with ``twins`` in place of their layers."""
    for rule in rules:
        nodes, needed = tuple(rule(View(nodes, wanted))), set(wanted)
        for node in reversed(nodes):
            needed.update(node.inputs if node.name in needed else ())
        nodes = tuple(node for node in nodes if node.name in needed)
    return map_within(nodes, lambda layer: twin_of(layer, twins))


def twin_of(layer: Layer, twins: Twins, **changes: object) -> Layer:
    """The twin of ``layer``, with any ``changes`` to its fields, or else ``layer``."""
    return twins[type(layer)](**arguments_of(layer) | changes) if type(layer) in twins else layer

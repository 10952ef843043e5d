"""Tuned forms of the hot operations. The layers themselves are their plain twins."""

from functional.graph import Node


def tune(nodes: tuple[Node, ...], wanted: tuple[str, ...]) -> tuple[Node, ...]:
    """Nodes that compute the same ``wanted`` signals, faster on the current back end."""
    return nodes

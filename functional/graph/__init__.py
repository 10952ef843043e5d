"""A network's structure as data, with its plain forward pass and its shapes."""

from functional.graph.structure import Graph, Node, Share, chain

__all__ = ["Graph", "Node", "Share", "chain"]

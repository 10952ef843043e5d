"""Paddle's layers. Each has the function that a config calls, the record that it leaves, and that record's lowering."""

from compat.paddle.layers import arithmetic, costs, crf, dense, generation, groups, images, mixed, recurrent, sequences
from compat.paddle.layers import declared_only as described

_FAMILIES = (arithmetic, costs, crf, dense, described, generation, groups, images, mixed, recurrent, sequences)

FUNCTIONS = {name: getattr(family, name) for family in _FAMILIES for name in family.__all__}
"""Everything that the families offer to a config, by its v1 name."""

"""Paddle's layers. Each has the function that a config calls, the record that it leaves, and that record's lowering."""

from compat.paddle.layers import (
    arithmetic,
    costs,
    crf,
    declared_only,
    dense,
    generation,
    groups,
    images,
    mixed,
    recurrent,
    sequences,
    transcription,
)

_FAMILIES = (
    arithmetic,
    costs,
    crf,
    dense,
    declared_only,
    generation,
    groups,
    images,
    mixed,
    recurrent,
    sequences,
    transcription,
)

FUNCTIONS = {name: getattr(family, name) for family in _FAMILIES for name in family.__all__}
"""Everything that the families offer to a config, by its v1 name."""

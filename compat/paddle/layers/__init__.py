"""Paddle's layers. Each has the function that a config calls, the record that it leaves, and that record's lowering."""

from importlib import import_module
from pkgutil import iter_modules

_FAMILIES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]

FUNCTIONS = {name: getattr(family, name) for family in _FAMILIES for name in getattr(family, "__all__", ())}
"""Everything that the families offer to a config, by its v1 name."""

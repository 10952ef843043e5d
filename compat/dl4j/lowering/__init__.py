"""From a configuration to a `functional.Model` that trains as DL4J does."""

from compat.dl4j.lowering.models import Origin, to_model

__all__ = ["Origin", "to_model"]

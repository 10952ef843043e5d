"""DL4J's own way from raw data to features, for each of a model's preparations that has one."""

from compat.verification.jvm import Pipeline
from functional import Model


def pipeline_for(model: Model, raw: object) -> Pipeline | None:
    """What makes the features of ``raw`` in Java; ``None`` if DL4J has no counterpart of the model's preparation."""
    return None

"""How a configuration says that one batch is trained."""

from compat.dl4j.configuration import NetworkConfiguration
from functional import Model, Standard


def with_procedure(model: Model, conf: NetworkConfiguration) -> Model:
    """``model`` with the procedure that ``conf`` asks for."""
    return model.replace(procedure=Standard(conf.optimization.numIterations or 1))

"""A model's scaling, as the normaliser that goes into its zip."""

import numpy as np

from compat.dl4j.data.normalizer_files import StoredNormalizer
from compat.dl4j.data.normalizers import ImagePreProcessingScaler, MultiNormalizerHybrid, NormalizerStandardize
from compat.dl4j.data.strategies import ABOVE_FLOOR, Normalizer, Strategy
from functional import Images, Model, Reader, Scaling
from functional.data.preparation import Preparation, preparation_of
from functional.data.scaling import PIXELS
from functional.model.scaling import scalings_of


def normalizer_for(model: Model) -> Normalizer | None:
    """What DL4J must apply to the data for the network to give the model's answers."""
    graph, stored = model.graph, model.attachment(StoredNormalizer)
    inputs, labels = applied = scalings_of(graph)
    if stored is not None and (not any(applied) or applied == stored.scalings(graph)):
        return stored.restore()
    if not any(applied):
        inputs, labels = preparation_of(model).scalings(graph)
    if not inputs and _reads_pixels_up_to_one(model):
        inputs = {graph.inputs[0].name: PIXELS}
    if not (inputs or labels):
        return None
    outputs = [port for port in graph.outputs if port.predicted]
    return _as_normalizer(
        [inputs.get(x.name) for x in graph.inputs], [labels.get(x.name) for x in outputs], model.dtype
    )


def _reads_pixels_up_to_one(model: Model) -> bool:
    reader, learnt = model.attachment(Reader), model.attachment(Preparation)
    if reader is not None:
        return isinstance(reader, Images) and reader.white == 1
    return learnt is not None and learnt.blue_first is not None and learnt.white == 1


def _as_normalizer(inputs: list[Scaling | None], labels: list[Scaling | None], dtype: np.dtype) -> Normalizer:
    first = inputs[0]
    if len(inputs) == 1 and first and first.axis is None and not any(labels):
        low = 0.0 - first.offset[0] / first.divisor[0]
        return ImagePreProcessingScaler(low, low + 255 / first.divisor[0])
    if any(x and (x.axis == -1 or x == PIXELS or min(x.divisor) < 0.999 * ABOVE_FLOOR) for x in inputs + labels):
        raise ValueError("DL4J has no normaliser for the scaling that this model was trained with; keep a checkpoint")
    normalizer = NormalizerStandardize() if len(inputs) == 1 and first and len(labels) < 2 else MultiNormalizerHybrid()
    for side, scalings in zip(normalizer.sides, (inputs, labels), strict=True):
        for index, scaling in enumerate(scalings):
            if scaling:
                side.own[index] = Strategy()
                divisor = np.maximum(scaling.divisor, ABOVE_FLOOR)  # DL4J takes its floor itself for 1
                side.statistics[index] = np.array([scaling.offset], dtype), np.array([divisor], dtype)
    normalizer.fitLabel(any(labels))
    return normalizer

"""The scaling of inputs and labels: learnt in training, stored with the model, or given as a DL4J normaliser."""

from dataclasses import replace
from typing import Any

import numpy as np

from compat.cli.options import Scale
from compat.dl4j.data.normalizer_files import StoredNormalizer
from compat.dl4j.data.normalizers import ImagePreProcessingScaler, MultiNormalizerHybrid, Normalizer, Strategy
from compat.dl4j.data.normalizers import NormalizerStandardize as Standardize
from functional import Model
from functional.data.preparation import Preparation
from functional.data.scaling import FeatureStatistics, Scaling
from functional.graph.ports import Port

PIXELS = Scaling((0.0,), (255.0,), None)


def feature_axis(port: Port, array: Any) -> int:
    """Where the features are, in an array that is in the layout of ``port``."""
    return 1 if port.channels_first or array.ndim == 2 else -1


def learn_scaling(scale: Scale, port: Port, array: Any, mask: Any) -> Scaling | None:
    """What ``scale`` comes to for this array. A feature that never varies is only shifted."""
    if scale == Scale.NONE or getattr(port, "ids", False):
        return None
    if scale == Scale.PIXELS:
        return PIXELS
    axis = feature_axis(port, array) if array.ndim > 1 else None
    seen = FeatureStatistics.of(array.reshape(-1, 1) if axis is None else array, axis or 1, mask)
    if seen is None:
        raise ValueError(f"the mask of {port.name!r} leaves nothing to learn a scaling from")
    offset, spread = (
        (seen.mean, np.sqrt(seen.variance)) if scale == Scale.STANDARD else (seen.minimum, seen.maximum - seen.minimum)
    )
    return Scaling.of(offset, np.where(seen.maximum > seen.minimum, np.maximum(spread, 1e-5), 1.0), axis)


def with_dl4j_normalizer(model: Model) -> Model:
    """``model`` with the scaling that training learnt in the form that a DL4J zip stores."""
    preparation = model.attachment(Preparation) or Preparation()
    inputs, labels = preparation.input_scalings, preparation.label_scalings
    if not any(inputs + labels):
        return model
    normalizer: Normalizer
    if inputs == (PIXELS,) and not any(labels):
        normalizer = ImagePreProcessingScaler()
    elif any(scaling and (scaling.axis == -1 or scaling == PIXELS) for scaling in inputs + labels):
        raise ValueError("DL4J has no normaliser for the scaling that this model was trained with; keep a checkpoint")
    else:
        normalizer = Standardize() if len(inputs) == 1 and inputs[0] and len(labels) < 2 else MultiNormalizerHybrid()
        for side, scalings in zip(normalizer.sides, (inputs, labels), strict=True):
            for index, scaling in enumerate(scalings):
                if scaling:
                    side.own[index] = Strategy()
                    side.statistics[index] = (
                        np.array([scaling.offset], model.dtype),
                        np.array([scaling.divisor], model.dtype),
                    )
        normalizer.fitLabel(any(labels))
    return model.attach(normalizer.stored).attach(replace(preparation, input_scalings=(), label_scalings=()))


def without_normalizer(model: Model) -> Model:
    """``model`` with no DL4J normaliser attached."""
    return model.replace(attachments=tuple(a for a in model.attachments if not isinstance(a, StoredNormalizer)))

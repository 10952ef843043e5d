"""Values that a user marks as absent within the data itself: by NumPy's masked arrays, or by the label -100."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functional.core.signals import expand_mask
from functional.graph.ports import Port

IGNORED = -100
"""The class id of a label that does not count, as in PyTorch and Hugging Face's data sets."""


def holes_of(given: object) -> NDArray[np.bool_] | None:
    """Where ``given`` is masked, if it is a masked array and is so anywhere."""
    return np.ma.getmaskarray(given) if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given) else None


def as_mask(
    holes: NDArray[np.bool_], port: Port, ids: bool, what: str, *, whole_steps: bool = False
) -> NDArray[np.bool_]:
    """The mask for an array with ``holes``. An input can lack only ``whole_steps``; a label, single values too."""
    features = 1 if port.channels_first else -1
    rows = holes if ids or holes.ndim < 2 else holes.all(features)
    partly = holes.any(features) & ~rows if rows is not holes else np.zeros(0, bool)
    if whole_steps and (rows.ndim < 2 or partly.any()):
        example = np.argwhere(partly if partly.any() else rows)[0, 0]
        raise ValueError(
            f"{what} has masked values in example {example}, and a model can skip only whole steps of a sequence: "
            "say what stands in for them, with .filled(value)"
        )
    return np.asarray(~holes if partly.any() else ~rows)


def join_masks(first: Any, second: Any, channels_first: bool = False) -> Any:
    """The product of two masks in the user's layout, of which the ``second`` may be ``None``."""
    if second is None:
        return first
    short, long = sorted((first, second), key=lambda mask: mask.ndim)
    if channels_first and 1 < short.ndim < long.ndim:
        short = short[:, None]
    return expand_mask(short, long.ndim) * long

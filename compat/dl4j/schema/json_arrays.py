"""Small arrays inside a configuration: loss weights and box priors."""

import base64
import io
from typing import Any

import numpy as np

from compat.common.errors import ConversionError
from compat.common.nd4j_arrays import read_array


def array_from_json(data: dict[str, Any]) -> np.ndarray:
    """An array from any of the three forms that releases have written."""
    try:
        if "array" in data:
            return read_array(io.BytesIO(base64.b64decode(data["array"])))
        if "data" in data:
            return np.array(data["data"], float).reshape(data.get("shape", -1))
        order: Any = str(data.get("orderingField", "c")).upper()
        return np.array(data["dataBuffer"], float).reshape(data["shapeField"], order=order)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise ConversionError(f"this array cannot be read: {error}") from error


def array_to_json(values: object) -> dict[str, Any]:
    """The newest form."""
    array = np.atleast_2d(np.asarray(values, float))
    return {"dataType": "DOUBLE", "shape": list(array.shape), "data": array.ravel().tolist()}

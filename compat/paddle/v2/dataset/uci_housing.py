"""Boston housing: samples of 13 features, scaled as ``(x - mean) / (max - min)``, and a price."""

from pathlib import Path

import numpy as np

from compat.common.errors import ConversionError
from compat.paddle.v2.dataset.common import download, on_first_read
from compat.paddle.v2.minibatch import Reader
from compat.paddle.v2.parameters import Parameters
from functional.core.files import decode_text

__all__ = ["model", "test", "train"]


def train() -> Reader:
    """A reader of the first 80% of the rows."""
    return _reader(0)


def test() -> Reader:
    """A reader of the rest."""
    return _reader(1)


def model() -> Parameters:
    """The book's trained line."""
    with Path(download("fit_a_line.tar", "uci_housing")).open("rb") as stream:
        return Parameters.from_tar(stream)


@on_first_read
def _reader(part: int) -> Reader:
    path = download("housing.data", "uci_housing")
    try:
        table = np.array(decode_text(Path(path).read_bytes()).split(), float).reshape(-1, 14)
        table[:, :13] = (table[:, :13] - table[:, :13].mean(0)) / np.ptp(table[:, :13], axis=0)
    except ValueError as error:
        raise ConversionError(f"{path} does not hold rows of 14 numbers: {error}") from error
    rows = np.split(table, [int(0.8 * len(table))])[part]
    return lambda: ((row[:13], row[13:]) for row in rows)

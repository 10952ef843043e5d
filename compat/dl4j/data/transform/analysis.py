"""The statistics of a table's numbers, and the steps that normalise a column by them."""

from collections.abc import Iterable, Sequence
from enum import auto
from typing import NamedTuple

import numpy as np

from compat.common.errors import ConversionError
from compat.dl4j.data.transform import arithmetic
from compat.dl4j.data.transform.cells import Cell, to_double
from compat.dl4j.data.transform.frames import Column, Frame, Transform
from compat.dl4j.data.transform.schema import NumberMetaData, Schema
from compat.dl4j.schema.javalike import JavaEnum


class Normalize(JavaEnum):
    """How ``TransformProcess.Builder.normalize`` scales a column. ``MinMax2`` is to the range from -1 to 1."""

    MinMax = auto()
    MinMax2 = auto()
    Standardize = auto()
    SubtractMean = auto()
    Log2Mean = auto()
    Log2MeanExcludingMin = auto()


class ColumnAnalysis(NamedTuple):
    """Of one column. The deviation is the sample's."""

    minimum: float
    maximum: float
    mean: float
    deviation: float
    mean_above_minimum: float


class AnalyzeLocal:
    """Looks over a table."""

    @staticmethod
    def analyze(schema: Schema, reader: Iterable[Sequence[Cell]]) -> dict[str, ColumnAnalysis]:
        """The statistics of each column of numbers, by name."""
        records, found = list(reader), {}
        if len(records) < 2 or {len(record) for record in records} != {schema.numColumns()}:
            raise ValueError(f"an analysis needs at least two records, each of the {schema.numColumns()} columns")
        columns = list(map(Column, schema.columns, zip(*records, strict=True)))
        frame = Frame(columns, range(len(records)), lambda row: getattr(records[row], "place", f"record {row}"))
        for name in (meta.name for meta in schema.columns if isinstance(meta, NumberMetaData)):
            x = np.array(frame.map(to_double, name))
            above = x[x > x.min()] if np.ptp(x) else x
            found[name] = ColumnAnalysis(x.min(), x.max(), x.mean(), x.std(ddof=1), above.mean())
        return found


def normalizer_for(column: str, kind: str, analysis: dict[str, ColumnAnalysis]) -> Transform:
    """The step that normalises ``column`` in this way."""
    if column not in analysis:
        raise ConversionError(f"the analysis has no column of numbers called {column!r}")
    low, high, mean, deviation, mean_above = analysis[column]
    match kind := Normalize.valueOf(kind):
        case Normalize.MinMax | Normalize.MinMax2:
            return arithmetic.MinMaxNormalizer(column, low, high, 0 if kind == Normalize.MinMax else -1, 1)
        case Normalize.Standardize:
            return arithmetic.StandardizeNormalizer(column, mean, deviation)
        case Normalize.SubtractMean:
            return arithmetic.SubtractMeanNormalizer(column, mean)
    return arithmetic.Log2Normalizer(column, mean if kind == Normalize.Log2Mean else mean_above, low, 0.5)

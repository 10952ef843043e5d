"""The types of a network's inputs: ``paddle.v2.data_type``, and the same names in ``PyDataProvider2``."""

from dataclasses import dataclass
from functools import partial

from functional import Static

__all__ = [
    "DataType", "InputType", "SequenceType", "dense_array", "dense_slot", "dense_vector", "dense_vector_sequence",
    "dense_vector_sub_sequence", "index_slot", "integer_sequence", "integer_value", "integer_value_sequence",
    "integer_value_sub_sequence", "sparse_binary_vector", "sparse_binary_vector_sequence",
    "sparse_binary_vector_sub_sequence", "sparse_float_vector", "sparse_float_vector_sequence",
    "sparse_float_vector_sub_sequence", "sparse_non_value_slot", "sparse_value_slot", "sparse_vector",
    "sparse_vector_sequence",
]  # fmt: skip


class DataType:
    """What one row holds."""

    Dense, SparseNonValue, SparseValue, Index = range(4)


class SequenceType:
    """How many rows one sample holds."""

    NO_SEQUENCE, SEQUENCE, SUB_SEQUENCE = range(3)


@dataclass(frozen=True)
class InputType(Static):
    """Rows of ``dim`` numbers, or integers below ``dim``."""

    dim: int
    seq_type: int = SequenceType.NO_SEQUENCE
    type: int = DataType.Dense

    @property
    def ids(self) -> bool:
        """Whether a row is one integer."""
        return self.type == DataType.Index

    @property
    def sequence(self) -> bool:
        """Whether a sample is a list of rows."""
        return self.seq_type != SequenceType.NO_SEQUENCE


def dense_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A row is ``dim`` numbers."""
    return InputType(dim, seq_type, DataType.Dense)


def sparse_binary_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A row is the list of the positions, below ``dim``, that hold 1."""
    return InputType(dim, seq_type, DataType.SparseNonValue)


def sparse_float_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A row is a list of ``(position, value)`` pairs."""
    return InputType(dim, seq_type, DataType.SparseValue)


def integer_value(value_range: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A row is one integer below ``value_range``."""
    return InputType(value_range, seq_type, DataType.Index)


dense_array = dense_slot = dense_vector
sparse_non_value_slot = sparse_binary_vector
sparse_vector = sparse_value_slot = sparse_float_vector
index_slot = integer_value

dense_vector_sequence = partial(dense_vector, seq_type=SequenceType.SEQUENCE)
sparse_binary_vector_sequence = partial(sparse_binary_vector, seq_type=SequenceType.SEQUENCE)
sparse_vector_sequence = sparse_float_vector_sequence = partial(sparse_float_vector, seq_type=SequenceType.SEQUENCE)
integer_sequence = integer_value_sequence = partial(integer_value, seq_type=SequenceType.SEQUENCE)

dense_vector_sub_sequence = partial(dense_vector, seq_type=SequenceType.SUB_SEQUENCE)
sparse_binary_vector_sub_sequence = partial(sparse_binary_vector, seq_type=SequenceType.SUB_SEQUENCE)
sparse_float_vector_sub_sequence = partial(sparse_float_vector, seq_type=SequenceType.SUB_SEQUENCE)
integer_value_sub_sequence = partial(integer_value, seq_type=SequenceType.SUB_SEQUENCE)

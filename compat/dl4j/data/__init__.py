"""What surrounds DL4J's training loop, on NumPy arrays: data sets, iterators, readers, normalisers and evaluations."""

from compat.dl4j.data.classification import Evaluation, EvaluationAveraging
from compat.dl4j.data.datasets import DataSet, MultiDataSet, SplitTestAndTrain
from compat.dl4j.data.iterators import (
    DataSetIterator,
    ExistingDataSetIterator,
    IrisDataSetIterator,
    ListDataSetIterator,
    MnistDataSetIterator,
    ViewIterator,
)
from compat.dl4j.data.normalizer_files import NormalizerSerializer
from compat.dl4j.data.normalizers import (
    ImagePreProcessingScaler,
    MultiNormalizerHybrid,
    MultiNormalizerMinMaxScaler,
    MultiNormalizerStandardize,
    NormalizerMinMaxScaler,
    NormalizerStandardize,
    VGG16ImagePreProcessor,
)
from compat.dl4j.data.readers import (
    CollectionRecordReader,
    CollectionSequenceRecordReader,
    CSVRecordReader,
    CSVSequenceRecordReader,
    ImageRecordReader,
    NativeImageLoader,
)
from compat.dl4j.data.record_iterators import (
    AlignmentMode,
    RecordReaderDataSetIterator,
    RecordReaderMultiDataSetIterator,
    SequenceRecordReaderDataSetIterator,
)
from compat.dl4j.data.regression import RegressionEvaluation
from compat.dl4j.data.roc import ROC, ROCBinary, ROCMultiClass
from compat.dl4j.data.splits import (
    BalancedPathFilter,
    CollectionInputSplit,
    FileSplit,
    NumberedFileInputSplit,
    ParentPathLabelGenerator,
    PatternPathLabelGenerator,
    RandomPathFilter,
)

__all__ = [
    "ROC",
    "AlignmentMode",
    "BalancedPathFilter",
    "CSVRecordReader",
    "CSVSequenceRecordReader",
    "CollectionInputSplit",
    "CollectionRecordReader",
    "CollectionSequenceRecordReader",
    "DataSet",
    "DataSetIterator",
    "Evaluation",
    "EvaluationAveraging",
    "ExistingDataSetIterator",
    "FileSplit",
    "ImagePreProcessingScaler",
    "ImageRecordReader",
    "IrisDataSetIterator",
    "ListDataSetIterator",
    "MnistDataSetIterator",
    "MultiDataSet",
    "MultiNormalizerHybrid",
    "MultiNormalizerMinMaxScaler",
    "MultiNormalizerStandardize",
    "NativeImageLoader",
    "NormalizerMinMaxScaler",
    "NormalizerSerializer",
    "NormalizerStandardize",
    "NumberedFileInputSplit",
    "ParentPathLabelGenerator",
    "PatternPathLabelGenerator",
    "ROCBinary",
    "ROCMultiClass",
    "RandomPathFilter",
    "RecordReaderDataSetIterator",
    "RecordReaderMultiDataSetIterator",
    "RegressionEvaluation",
    "SequenceRecordReaderDataSetIterator",
    "SplitTestAndTrain",
    "VGG16ImagePreProcessor",
    "ViewIterator",
]

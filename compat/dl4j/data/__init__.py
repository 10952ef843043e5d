"""What surrounds DL4J's training loop, on NumPy arrays: data sets, iterators, readers, normalisers and evaluations."""

from compat.dl4j.data.classification import Evaluation, EvaluationAveraging
from compat.dl4j.data.datasets import DataSet, MultiDataSet, SplitTestAndTrain
from compat.dl4j.data.images.loaders import ImageRecordReader, NativeImageLoader
from compat.dl4j.data.images.transforms import ImageTransformProcess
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
from compat.dl4j.data.text.sentences import (
    CnnSentenceDataSetIterator,
    CollectionLabeledSentenceProvider,
    FileLabeledSentenceProvider,
)
from compat.dl4j.data.text.tokenizers import (
    CommonPreprocessor,
    CompositePreProcessor,
    DefaultTokenizerFactory,
    EndingPreProcessor,
    LowCasePreProcessor,
    NGramTokenizerFactory,
)
from compat.dl4j.data.text.vectorizers import (
    BagOfWordsVectorizer,
    BasicLineIterator,
    CollectionSentenceIterator,
    TfidfVectorizer,
)
from compat.dl4j.data.text.vectors import WordVectors, WordVectorSerializer
from compat.dl4j.data.transform.analysis import AnalyzeLocal, Normalize
from compat.dl4j.data.transform.arithmetic import MathFunction, MathOp
from compat.dl4j.data.transform.conditions import ConditionOp
from compat.dl4j.data.transform.joda import DateTimeFieldType, DateTimeZone
from compat.dl4j.data.transform.process import TransformProcess
from compat.dl4j.data.transform.readers import (
    LocalTransformExecutor,
    TransformProcessRecordReader,
    TransformProcessSequenceRecordReader,
)
from compat.dl4j.data.transform.schema import ColumnType
from compat.dl4j.data.transform.times import TimeUnit

__all__ = [
    "ROC",
    "AlignmentMode",
    "AnalyzeLocal",
    "BagOfWordsVectorizer",
    "BalancedPathFilter",
    "BasicLineIterator",
    "CSVRecordReader",
    "CSVSequenceRecordReader",
    "CnnSentenceDataSetIterator",
    "CollectionInputSplit",
    "CollectionLabeledSentenceProvider",
    "CollectionRecordReader",
    "CollectionSentenceIterator",
    "CollectionSequenceRecordReader",
    "ColumnType",
    "CommonPreprocessor",
    "CompositePreProcessor",
    "ConditionOp",
    "DataSet",
    "DataSetIterator",
    "DateTimeFieldType",
    "DateTimeZone",
    "DefaultTokenizerFactory",
    "EndingPreProcessor",
    "Evaluation",
    "EvaluationAveraging",
    "ExistingDataSetIterator",
    "FileLabeledSentenceProvider",
    "FileSplit",
    "ImagePreProcessingScaler",
    "ImageRecordReader",
    "ImageTransformProcess",
    "IrisDataSetIterator",
    "ListDataSetIterator",
    "LocalTransformExecutor",
    "LowCasePreProcessor",
    "MathFunction",
    "MathOp",
    "MnistDataSetIterator",
    "MultiDataSet",
    "MultiNormalizerHybrid",
    "MultiNormalizerMinMaxScaler",
    "MultiNormalizerStandardize",
    "NGramTokenizerFactory",
    "NativeImageLoader",
    "Normalize",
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
    "TfidfVectorizer",
    "TimeUnit",
    "TransformProcess",
    "TransformProcessRecordReader",
    "TransformProcessSequenceRecordReader",
    "VGG16ImagePreProcessor",
    "ViewIterator",
    "WordVectorSerializer",
    "WordVectors",
]

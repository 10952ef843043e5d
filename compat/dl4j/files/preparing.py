"""``compat.load(prepare=...)``: from DL4J's data objects, and the files that hold them, to a model's steps."""

import copy
import io
import os
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace

from compat.common.errors import ConversionError, located, warn
from compat.common.sources import SourceFile
from compat.dl4j import data as dl4j
from compat.dl4j.data.images.step import LoadedImages
from compat.dl4j.data.images.transforms import ImageTransform
from compat.dl4j.data.normalizer_files import read_normalizer
from compat.dl4j.data.strategies import Normalizer
from compat.dl4j.data.text.sentences import SentenceFormat, Sentences
from compat.dl4j.data.text.tokenizers import Tokenization
from compat.dl4j.data.transform.schema import Schema
from compat.dl4j.data.transform.steps import Transformation, TransformedSeries, TransformedTable
from compat.dl4j.files.archives import CONFIGURATION, open_archive
from compat.dl4j.files.loading import with_normalizer
from compat.dl4j.files.objects import StoredObjects
from compat.dl4j.schema.dialects import parse
from functional import Model, Reader
from functional.core.files import decode_text
from functional.data.port_sizes import label_width, single_input, size_of
from functional.data.preparation import nameable_outputs, preparation_of
from functional.data.series import Series
from functional.layers import Conv
from functional.model.scaling import normalized, without_scaling

Label = str | int | Sequence[str | int] | None

_READS_COLUMNS = Schema | dl4j.TransformProcess | dl4j.TransformProcessRecordReader | dl4j.CSVRecordReader
_PROCESS = re.compile(r"""\b(actionList|transformList|columns)["']?\s*:""")
_PREPROCESSORS = {
    kind.__name__: kind() for kind in (dl4j.CommonPreprocessor, dl4j.LowCasePreProcessor, dl4j.EndingPreProcessor)
}


def with_preparation(model: Model, given: object, label: Label = None, *, normalize: bool = True) -> Model:
    """``model`` with the step, the normaliser and the classes of ``given``: an object, a file, or a list of them."""
    labels = () if label is None else (label,) if isinstance(label, str | int) else tuple(label)
    listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
    parts = [part for each in listed for part in _parts(each)]
    normalizers = [part for part in parts if isinstance(part, Normalizer)]
    readers = [part for part in parts if not isinstance(part, Normalizer)]
    if len(readers) > 1 or len(normalizers) > 1:
        raise ValueError("prepare= takes at most one way to read the data, and one normaliser")
    if labels and not (readers and isinstance(readers[0], _READS_COLUMNS)):
        raise ValueError("label= names a table's column, so it needs a transform or a CSV reader as prepare=")
    model = with_normalizer(without_scaling(model), copy.deepcopy(normalizers[0])) if normalizers else model
    model = _with_reader(model, readers[0], labels) if readers else model
    return normalized(model) if normalize else model


def _parts(given: object) -> list[object]:
    """What a file holds; or an iterator and its preprocessor."""
    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = given.encode()
    if isinstance(given, str | os.PathLike | bytes | io.IOBase):
        with located((file := SourceFile.of(given)).name):  # type: ignore[arg-type]
            return [_read(file)]
    if isinstance(given, dl4j.DataSetIterator) and (preprocessor := given.getPreProcessor()) is not None:
        if not isinstance(preprocessor, Normalizer):
            raise TypeError(f"only a normaliser can go with a model, not the preprocessor {preprocessor!r}")
        return [given, preprocessor]
    return [given]


def _read(file: SourceFile) -> object:
    if _is_model(file):
        with open_archive(file) as archive:
            texts = [value for _, value in StoredObjects.of(archive).data() if isinstance(value, str)]
        if len(found := list(filter(_PROCESS.search, texts))) != 1:
            raise ConversionError(f"it is a model, and {len(found)} of its objects are a transform: give that itself")
        return _read(SourceFile.of(found[0].encode()))
    if file.head.startswith(b"\0\x0aNORMALIZER"):
        return read_normalizer(io.BytesIO(file.read()))
    if b'"elementFrequency"' in file.head[:1000] and not file.head.startswith(b"PK"):
        raise ConversionError("it is a vocabulary: give a TfidfVectorizer or BagOfWordsVectorizer that has it")
    if not _is_process(file):
        try:
            with file.open() as stream:
                return dl4j.WordVectorSerializer.readWord2VecModel(stream)
        except ConversionError as error:
            raise ConversionError(f"it is no transform or normaliser; nor is it word vectors: {error}") from error
    data = parse(file.text())
    kind = (
        dl4j.ImageTransformProcess
        if "transformList" in data
        else dl4j.TransformProcess
        if "actionList" in data
        else Schema
    )
    return kind.from_json(data)


def holds_process(file: SourceFile) -> bool:
    """Whether ``file`` would give ``prepare=`` a process, as opposed to word vectors or a normaliser."""
    return _is_model(file) or _is_process(file)


def _is_process(file: SourceFile) -> bool:
    return bool(_PROCESS.search(head := decode_text(file.head)) and re.match(r"\s*(//|#|---|\{|\w+:\s)", head))


def _is_model(file: SourceFile) -> bool:
    if file.is_folder or not file.head.startswith(b"PK"):
        return file.is_folder
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            return any(name.endswith(CONFIGURATION) for name in archive.namelist())
    except zipfile.BadZipFile as error:
        raise ConversionError(f"the zip is damaged or cut short: {error}") from error


def _with_reader(model: Model, given: object, labels: Sequence[str | int]) -> Model:
    match given:
        case Reader():
            return model.attach(given)
        case dl4j.RecordReaderMultiDataSetIterator():
            reader, columns = given.single_reader()
            return _with_reader(
                model, reader, labels or ([] if isinstance(reader, dl4j.ImageRecordReader) else columns)
            )
        case Schema():
            return _with_transform(model, dl4j.TransformProcess(given, []), labels)
        case dl4j.TransformProcess():
            return _with_transform(model, given, labels)
        case dl4j.TransformProcessRecordReader():
            return _with_transform(model, given.transformProcess, labels, _series_step(given.recordReader))
        case dl4j.CSVSequenceRecordReader():
            return model.attach(replace(_series_step(given), label=tuple(map(str, labels))))
        case dl4j.CSVRecordReader():
            count = (size_of(single_input(model.graph, "a table")) or 0) + len(labels)
            places = [str(label % count if isinstance(label, int) else label) for label in labels]
            others = tuple(str(n) for n in range(count) if str(n) not in places) if "".join(places).isdecimal() else ()
            return model.attach(replace(preparation_of(model), label_columns=tuple(places), feature_columns=others))
        case dl4j.ImageRecordReader():
            return _named(_with_reader(model, given.imageLoader, ()), given.getLabels())
        case dl4j.NativeImageLoader():
            return model.attach(LoadedImages.of(given, single_input(model.graph, "an image")))
        case dl4j.ImageTransformProcess() | ImageTransform():
            return _with_reader(model, dl4j.NativeImageLoader(-1, -1, -1, given), ())
        case dl4j.CnnSentenceDataSetIterator():
            return _named(model.attach(Sentences.of(given.format, given.wordVectors)), given.getLabels())
        case dl4j.WordVectors():
            form = SentenceFormat(_tokenization(given), _time_axis(model, given.vectorSize()))
            return model.attach(Sentences.of(form, given))
        case dl4j.BagOfWordsVectorizer():
            count, wanted = given.getVocabCache().numWords(), size_of(single_input(model.graph, "a vectoriser"))
            if wanted not in (None, count):
                raise ConversionError(f"the model takes {wanted:,} features, but the vocabulary has {count:,} words")
            return _named(model.attach(given.step), given.getLabels())
    raise TypeError(
        "prepare= takes a TransformProcess, an image loader, word vectors, a vectoriser, a record reader or an "
        f"iterator over one, a normaliser, or a file that holds one; not a {type(given).__name__}"
    )


def _with_transform(
    model: Model, process: dl4j.TransformProcess, labels: Sequence[str | int], series: Series = Series()
) -> Model:
    port = single_input(model.graph, "a table")
    is_series = port.shape is not None and len(port.shape) == 2 and None in port.shape
    features = port.inner_shape((1, *port.shape))[-1] if is_series and port.shape else size_of(port)
    transformation = Transformation.of(process, labels, features, _width(model) or 1)
    step = (
        TransformedSeries(**vars(series), transformation=transformation)
        if is_series
        else TransformedTable(transformation)
    )
    return _named(model.attach(step), transformation.classes())


def _series_step(reader: object) -> Series:
    if not isinstance(reader, dl4j.CSVSequenceRecordReader):
        return Series()
    return Series(separator=None if reader.delimiter == "," else reader.delimiter, skip=reader.skipNumLines)


def _width(model: Model) -> int | None:
    return label_width(model.graph, nameable_outputs(model.graph)[0])


def _named(model: Model, classes: Sequence[str] | None) -> Model:
    if not classes:
        return model
    try:
        return model.with_classes(classes)
    except ValueError as error:
        warn(f"the classes that prepare= names do not fit the model, and are not used: {error}")
        return model


def _tokenization(vectors: dl4j.WordVectors) -> Tokenization:
    """That which the vectors were trained with, if their file says."""
    factory, preprocessor = (
        str(vectors.settings.get(key) or "").rpartition(".")[2] for key in ("tokenizerFactory", "tokenPreProcessor")
    )
    advice = "give prepare= a CnnSentenceDataSetIterator"
    if factory not in ("", "DefaultTokenizerFactory") or preprocessor not in ("", *_PREPROCESSORS):
        raise ConversionError(
            f"the vectors were trained with {factory} {preprocessor}, which the file cannot rebuild: {advice}"
        )
    how = (
        f"passed through {preprocessor}, as they were for the vectors" if preprocessor else "taken as they are written"
    )
    warn(f"words are {how}; unknown ones are dropped, and vectors have length 1. For other settings, {advice}")
    return Tokenization((_PREPROCESSORS[preprocessor],) if preprocessor else ())


def _time_axis(model: Model, size: int) -> int:
    """A sentence's kernels are as wide, or as tall, as its vectors are long."""
    port = single_input(model.graph, "a sentence")
    shape = port.inner_shape((1, *port.shape))[1:] if port.shape else ()
    if len(shape) == 2 and shape[1] in (None, size):
        return -1
    first = (node.layer for node in model.graph.nodes if isinstance(node.layer, Conv))
    spans = [shape[:2], *(layer.kernel for layer in first if isinstance(layer.kernel, tuple))]
    for span in spans if len(shape) == 3 and shape[2] in (None, 1) else ():
        if size in span:
            return 2 if span[-1] == size else 3
    raise ConversionError(
        f"the vectors have the size {size}, which fits neither the model's input, {list(port.shape or ())}, nor a "
        "convolution's kernel. If they are the right ones, give prepare= a CnnSentenceDataSetIterator"
    )

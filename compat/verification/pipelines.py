"""DL4J's own way from raw data to features, for each of a model's preparations that has one."""

import csv
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from compat import dl4j
from compat.dl4j.data.images.step import LoadedImages
from compat.dl4j.data.images.transforms import ImageTransform, PipelineImageTransform, RandomCropTransform
from compat.dl4j.data.text.sentences import Sentences
from compat.dl4j.data.text.vectorizers import WordWeights
from compat.dl4j.data.transform.steps import Transformation, TransformedSeries, TransformedTable
from compat.dl4j.data.transform.tables import raw_cells
from compat.verification.jvm import Pipeline
from functional import Batch, Examples, Graph, Input, Model, Reader
from functional.data.images import is_image, list_files
from functional.data.raw import Text, as_files, as_table
from functional.data.series import Series, holds_series, series_files
from functional.data.tables import Table
from functional.data.texts import TextReader
from functional.model.reading import is_raw

_TABLES = ("org.datavec:datavec-api", "org.deeplearning4j:deeplearning4j-datavec-iterators")
_COMMON_WORDS = 100_000  # beyond these, Java is sent only the vectors that the texts need


def pipeline_for(model: Model, raw: object) -> Pipeline | None:
    """What makes the features of ``raw`` in Java; ``None`` if DL4J has no counterpart of the model's preparation."""
    if not is_raw(model, raw):
        return None
    match model.attachment(Reader) or (Series() if holds_series(raw) else None):
        case TransformedTable() as reader:
            return _tables([(raw, reader.table(raw))], reader.transformation, {})
        case Series() as reader:
            given = raw if isinstance(raw, list | tuple) else [raw]
            sources = series_files(as_files(given)) if isinstance(given[0], os.PathLike) else given
            tables = [(each, reader.table(each) if isinstance(each, Path) else as_table(each)) for each in sources]
            if isinstance(reader, TransformedSeries):
                return _tables(tables, reader.transformation, {"series": ""})
            features = map(tables[0][1].index, reader.fitted(tables[0][1], model.graph).columns)
            return _tables(tables, None, {"series": "", "features": " ".join(map(str, features))})
        case LoadedImages() as reader:
            return _images(reader, raw, model.graph.inputs[0])
        case Sentences() | WordWeights() as reader:
            return _texts(reader, raw, model.graph)
    return None


def _pipeline(program: str, entries: Mapping[str, object], *libraries: str) -> Pipeline:
    files = {name: value if isinstance(value, bytes) else str(value).encode() for name, value in entries.items()}
    return Pipeline(program, files, libraries)


def _tables(
    tables: Sequence[tuple[object, Table]], given: Transformation | None, entries: dict[str, object]
) -> Pipeline:
    """A file that DataVec can read goes to it as it is. Any other is written out plainly."""
    for index, (source, table) in enumerate(tables):
        rows = raw_cells(table, given.process, given.label_sources) if given else [row.cells for row in table.rows]
        content, skip = (source.read_bytes(), table.rows[0].line - 1) if isinstance(source, Path) else (b"", 0)
        lines = csv.reader(content.decode(errors="replace").splitlines()[skip:])
        if [[cell.strip() for cell in line] for line in lines] != [[cell.strip() for cell in row] for row in rows]:
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
            content, skip = text.getvalue().encode(), 0
        entries |= {f"table_{index}": content, f"skip_{index}": skip}
    if given:
        names = given.process.getFinalSchema().getColumnNames()
        features = (str(index) for index, name in enumerate(names) if name not in given.labels)
        entries |= {"process": given.json, "features": " ".join(features)}
    return _pipeline("TablePipeline", entries, *_TABLES)


def _images(reader: LoadedImages, raw: object, port: Input) -> Pipeline | None:
    steps = list(_in_order(reader.image_transform)) if reader.image_transform else []
    if reader.size is None or reader.channels is None or None in steps:
        return None
    files = [
        file for path in as_files(raw) for file in (filter(is_image, list_files(path)) if path.is_dir() else [path])
    ]
    entries: dict[str, object] = {f"image_{index}": file.read_bytes() for index, file in enumerate(files)}
    entries["geometry"] = f"{reader.size[0]} {reader.size[1]} {reader.channels}"
    entries["layout"] = "flat" if len(port.shape or ()) == 1 else "first" if port.channels_first else "last"
    entries |= {"transforms": dl4j.ImageTransformProcess(0, steps).toJson()} if steps else {}
    return _pipeline(
        "ImagePipeline", entries | ({"crop": ""} if reader.center_crop else {}), "org.datavec:datavec-data-image"
    )


def _in_order(transform: ImageTransform) -> Iterator[ImageTransform | None]:
    """The transforms of a pipeline, with ``None`` for what is random, as Java's draws are not ours."""
    is_pipeline = isinstance(transform, PipelineImageTransform)
    is_random = is_pipeline and (transform.shuffle or min(transform.probabilities, default=1) < 1)
    if is_random or transform.random or isinstance(transform, RandomCropTransform):
        yield None
    else:
        yield from (step for each in transform.transforms for step in _in_order(each)) if is_pipeline else [transform]


def _texts(reader: Sentences | WordWeights, raw: object, graph: Graph) -> Pipeline | None:
    (finder := _TextFinder()).read(raw, graph, False)
    tokenization = reader.format.tokenization if isinstance(reader, Sentences) else reader.tokenization
    texts = [text for text in finder.texts if isinstance(text, str) and "\0" not in text]
    names = [type(step).__name__ for step in tokenization.steps if type(step).__module__.startswith("compat.dl4j.")]
    if len(texts) < len(finder.texts) or len(names) < len(tokenization.steps):
        return None
    entries: dict[str, object] = {"texts": "\0".join(texts), "preprocessors": " ".join(names)}
    entries |= dict(zip(("shortest", "longest"), tokenization.grams, strict=True))
    if isinstance(reader, WordWeights):
        entries |= {"counts": reader.counts, "tfidf": reader.tfidf}
    else:
        form, vectors, words = reader.format, reader.vectors, reader.vectors.vocab().words()
        used = {row for text in texts for row in form.rows(text, vectors) if row >= 0}
        rows = sorted(used.union(range(min(len(words), _COMMON_WORDS))))
        sent = dl4j.WordVectors([words[row] for row in rows], vectors.getWeights()[rows])
        dl4j.WordVectorSerializer.writeWordVectors(sent, stream := io.BytesIO())
        entries |= {"vectors": stream.getvalue(), "time_axis": form.time_axis, "unit_length": form.unit_length}
        entries |= {"unknown": "UseUnknownVector" if form.keeps_unknown else "RemoveWord"}
        entries |= {"most_words": form.longest or 2**31 - 1}
    return _pipeline("TextPipeline", entries, "org.deeplearning4j:deeplearning4j-nlp", *_TABLES)


class _TextFinder(TextReader):
    """Finds the texts wherever a model's reader would."""

    def examples(self, texts: list[Text], graph: Graph) -> Examples:
        self.texts = texts
        return Examples(len(texts), lambda rows, random: Batch(None))

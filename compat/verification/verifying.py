"""`verify`: finds the examples and the judge."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from compat.common.errors import KnownDifference
from compat.common.sources import Readable, SourceFile
from compat.dl4j.files.array_files import holds_arrays, read_arrays
from compat.dl4j.files.loading import configuration_of
from compat.formats import load
from compat.verification.drawing import draw_inputs
from compat.verification.jvm import SOURCES, Java, JavaError, missing_programs
from compat.verification.live import Trial, flattened_images
from compat.verification.originals import Original
from compat.verification.pipelines import pipeline_for
from compat.verification.report import Verification
from compat.verification.saved import compare_saved
from functional import Batch, Examples, Model, Reader
from functional.data.batch import count_examples
from functional.data.texts import TextReader
from functional.export.input_shapes import InputShape
from functional.model.reading import is_raw, known_shapes, read_examples, reading_graph
from functional.model.scaling import normalized

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Feeding = Callable[[Model], tuple[Model, Examples | None]]
"""Gives the model as it is to predict, and the user's examples if there are any."""

_SAVE_OUTPUTS = (
    "save outputs in Java, as with Nd4j.saveBinary(net.output(x), file), and give that file as --expected and x as "
    "--data (in Python, expected= and data=)"
)
_INSTALL = "Install a JDK (11 or later) and Maven, as with `apt install default-jdk maven` or `brew install maven`"
_NETWORK_OPTIONS = ("version", "bug_compatible", "updater_state")


def verify(
    path: Readable,
    data: object = None,
    expected: object = None,
    *,
    classpath: Paths = (),
    input_shape: InputShape = None,
    **options: Any,
) -> Verification:
    """Whether the converted model computes what the original does.

    With a JDK and Maven, the model's DL4J release is fetched, and the prepared features, each layer's activations,
    the outputs and one update are compared. With ``expected``, the outputs are, and no Java is needed.

    Args:
        path: The model. DL4J itself can judge a zip, an unpacked one, or a configuration with ``weights=``.
        data: What ``predict`` takes, a `functional.Batch` with masks, or a file of arrays. The model's normaliser is
            applied to it, unless ``normalize=False``. By default inputs are drawn, with padded ones for sequences.
        expected: The original's outputs for ``data``: an array, or an ND4J, ``.npy`` or CSV file. For several
            outputs, a tuple or a dict of those.
        classpath: Jars or folders with the model's own Java classes.
        input_shape: One drawn example's shape, where the model does not imply it.
        options: Those of `compat.load`. ``version`` also chooses the release that is fetched.

    Returns:
        A value with ``ok``, ``first_difference`` and ``save_report(path)``, which shows as a table.
    """
    if input_shape is not None and data is not None:
        raise ValueError("input_shape is for drawn inputs, so it does not go with data")
    if isinstance(data, str) and os.path.exists(data):
        data = Path(data)
    return verify_fed(
        path, lambda model: (normalized(model), _examples(model, data)), data, expected, classpath, input_shape, options
    )


def verify_fed(
    path: Readable,
    feed: Feeding,
    raw: object,
    expected: object,
    classpath: Paths,
    input_shape: InputShape,
    options: dict[str, Any],
) -> Verification:
    """`verify`, for a caller that reads the data in its own way. DL4J is given it ``raw``."""
    if expected is not None and (raw is None or classpath):
        raise ValueError("expected outputs go with the data that gave them, and with no classpath, as Java is not run")
    file = SourceFile.of(path)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        model, examples = feed(load(file.path or file.content, **options))
    said = [each.message for each in caught if isinstance(each.message, UserWarning)]
    result = Verification(file.name, notes=tuple(dict.fromkeys(map(str, said))))
    if expected is not None and examples is not None:
        result = replace(result, against=f"saved outputs, on {_counted(examples.count)}")
        return compare_saved(result, model, examples, expected)
    if (original := Original.of(file, options.get("weights"), options.get("normalizer"))) is None:
        return replace(result, obstacle=f"DL4J runs only a zip, or its JSON with weights. Otherwise, {_SAVE_OUTPUTS}")
    if missing := missing_programs():
        return replace(result, obstacle=f"{', '.join(missing)} not found. {_INSTALL}; or {_SAVE_OUTPUTS}")
    if options.get("layout") == "channels_last":
        raise ValueError("DL4J is compared in its own layout: leave out layout, or give expected outputs")
    java = Java(original.maven_version(configuration_of(model).release, options.get("version")), jars=_jars(classpath))
    chosen = {name: options[name] for name in _NETWORK_OPTIONS if name in options}
    trial = Trial(model, original, java, chosen, [each for each in said if isinstance(each, KnownDifference)])
    try:
        return _try_drawn(result, trial, input_shape) if examples is None else _try_given(result, trial, examples, raw)
    except JavaError as error:
        return replace(result, obstacle=str(error))


def _try_drawn(result: Verification, trial: Trial, input_shape: InputShape) -> Verification:
    model = trial.model
    shapes = input_shape or known_shapes(model)
    for batch in draw_inputs(model, np.random.default_rng(0), shapes, flattened_images(model)):
        examples = _counted(count_examples(batch), "drawn, padded " if batch.input_mask else "drawn ")
        found = replace(trial, batch=batch).run(replace(result, against=f"DL4J {trial.java.version}, on {examples}"))
        if found.checks or "could not run" not in found.obstacle:
            break
        result = replace(result, notes=(*result.notes, f"with padding, {found.obstacle}"))
    return found


def _try_given(result: Verification, trial: Trial, examples: Examples, raw: object) -> Verification:
    model, whole = trial.model, examples.batch()
    trial = replace(trial, batch=_checked(model, whole))
    result = replace(result, against=f"DL4J {trial.java.version}, on {_counted(examples.count)}")
    if is_raw(model, raw) and not (isinstance(raw, Path) and _holds_arrays(raw)):
        if pipeline := pipeline_for(model, raw):
            java = replace(trial.java, libraries=pipeline.libraries, sources=(SOURCES / f"{pipeline.program}.java",))
            return replace(trial, java=java, pipeline=pipeline).run(result)
        result = replace(result, notes=(*result.notes, "DL4J was given the data as it is read here"))
    return trial.run(result)


def _examples(model: Model, data: object) -> Examples | None:
    if data is None:
        return None
    batch = data if isinstance(data, Batch) else getattr(data, "batch", None)  # as a DataSet has
    if isinstance(data, os.PathLike) and _holds_arrays(Path(data)):
        batch = read_arrays(SourceFile.of(data), reading_graph(model), [], False)[-1]
    if isinstance(data, str) and not isinstance(model.attachment(Reader), TextReader):
        raise FileNotFoundError(f"there is no file or folder {data}")
    if not isinstance(batch, Batch) and is_raw(model, data):
        return read_examples(normalized(model), data)
    return Examples.of(_checked(model, batch if isinstance(batch, Batch) else Batch(data)))


def _holds_arrays(path: Path) -> bool:
    return path.is_file() and holds_arrays(SourceFile.of(path))


def _checked(model: Model, batch: Batch) -> Batch:
    return model.checker(tuple(port.name for port in model.graph.outputs)).inputs(batch.inputs, batch.input_mask)


def _counted(count: int, kind: str = "") -> str:
    return f"{count:,} {kind}example{'s' * (count != 1)}"


def _jars(classpath: Paths) -> tuple[Path, ...]:
    given = [classpath] if isinstance(classpath, str | os.PathLike) else classpath
    jars = tuple(Path(part).expanduser() for entry in given for part in os.fspath(entry).split(os.pathsep) if part)
    if absent := [jar for jar in jars if not (jar.parent if jar.name == "*" else jar).exists()]:
        raise FileNotFoundError(f"there is no file {absent[0]}, which the classpath names")
    return jars

"""DL4J's files: model zips, unpacked ones, and configurations with or without their parameters."""

import io
import os
import re
import zipfile
from typing import Any, BinaryIO

import numpy as np

from compat.common.errors import ConversionError, KnownDifference, located, warn
from compat.common.nd4j_arrays import is_flagged_by_columns, read_array, write_array
from compat.common.sources import Readable, SourceFile
from compat.dl4j.conf.configuration import NetworkConfiguration, read_network
from compat.dl4j.data.normalizer_files import read_normalizer, write_normalizer
from compat.dl4j.data.normalizers import NormalizerStandardize, VGG16ImagePreProcessor
from compat.dl4j.data.stored_scaling import normalizer_for
from compat.dl4j.data.strategies import Normalizer
from compat.dl4j.files.archives import CONFIGURATION, Archive, open_archive
from compat.dl4j.files.early_state import read_early_state
from compat.dl4j.files.extras import extras_of, with_extras
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.graph_draft import Wiring
from compat.dl4j.lowering.models import Origin, to_model, to_optimizer
from compat.dl4j.lowering.parameters import FlatLayout
from compat.dl4j.schema.dialects import parse, writer_of
from compat.dl4j.schema.enums import DTYPES
from compat.dl4j.schema.releases import NEWEST, RELEASES, Release, release_named
from functional import Model
from functional.core.files import decode_text, replacing

_PARAMETERS, _STATE, _NORMALIZER = "coefficients.bin", "updaterState.bin", "normalizer.bin"
_EARLY_STATE = "updater.bin"
_JAVA_OBJECT = b"\xac\xed"
_JSON_KEYS = re.compile(
    r'(?:\s*//[^\n]*\n)*\s*\{.*"(confs|vertices|networkInputs|defaultConfiguration|backpropType)"\s*:', re.DOTALL
)
_YAML_KEYS = re.compile(r"^(confs|vertices|networkInputs|defaultConfiguration):", re.MULTILINE)


def recognises(source: SourceFile) -> bool:
    """Whether ``source`` is a DL4J model or configuration."""
    if not _is_archive(source):
        head = decode_text(source.head)
        return bool(_JSON_KEYS.match(head) or _YAML_KEYS.search(head))
    try:
        with open_archive(source):
            return True
    except ConversionError as error:  # `load` explains what is wrong with one that was meant to be a model
        return "several models" in str(error) or CONFIGURATION.encode() in source.head


def load(
    source: SourceFile,
    *,
    weights: object = None,
    normalizer: Readable | None = None,
    version: str | None = None,
    layout: str | None = None,
    bug_compatible: bool = False,
    seed: int | None = None,
    updater_state: bool = True,
) -> Model:
    """The model in ``source``, ready to predict or to go on training.

    Args:
        source: A model zip, the folder that one was unpacked to, or a configuration in JSON or YAML.
        weights: The flat parameters, as an array or a file, in place of any in ``source``.
        normalizer: A normaliser's file, which is attached to the model like one found in the zip.
        version: The release whose arithmetic to follow, in place of the one that wrote the file.
        layout: ``"channels_last"`` for a model that takes and returns arrays with their features last.
        bug_compatible: Replay DL4J's defective gradient in truncated BPTT.
        seed: In place of the configuration's.
        updater_state: Whether to restore the updater's state.
    """
    options: dict[str, Any] = {"layout": layout, "bug_compatible": bug_compatible, "seed": seed}
    given = None if weights is None else read_weights(weights)
    with located(source.name):
        if _is_archive(source):
            with open_archive(source) as archive:
                model = _load_archive(archive, given, version, updater_state and given is None, options)
        else:
            conf, writer = _read_configuration(source.text(), version, given)
            model = to_model(_typed_like(conf, given), weights=given, stored_by=writer, **options)
    if normalizer is None:
        return model
    with located((file := SourceFile.of(normalizer)).name):
        return with_normalizer(model, read_normalizer(io.BytesIO(file.read())), version)


def read_weights(weights: Any) -> np.ndarray:
    """A flat parameter vector from an array, an ND4J or NumPy file, or a model zip."""
    if hasattr(weights, "__array__") or isinstance(weights, list | tuple):
        return np.asarray(weights, None if hasattr(weights, "dtype") else "float32")
    file = SourceFile.of(weights)
    with located(file.name):
        if _is_archive(file):
            with open_archive(file) as archive:
                return _read_entry(archive, _PARAMETERS)
        with file.open() as stream:
            try:
                return np.asarray(np.load(stream)) if file.head.startswith(b"\x93NUMPY") else read_array(stream)
            except (ValueError, EOFError) as error:
                raise ConversionError(str(error)) from error


def configuration_of(model: Model) -> NetworkConfiguration:
    """The configuration that ``model`` was converted from, with the model's present counts and dtype."""
    if not isinstance(model.origin, Origin):
        raise ValueError("this model was not converted from DL4J, or its structure has been edited since")
    conf = _typed_like(read_network(parse(model.origin.json))[0], np.zeros(0, model.dtype))
    conf.iterationCount, conf.epochCount = int(model.step), int(model.epoch)
    return conf


def save(model: Model, target: str | os.PathLike[str] | BinaryIO, *, updater_state: bool = True) -> None:
    """Write a zip that DL4J 1.0.0-M2.1 restores."""
    conf = configuration_of(model)
    flat = FlatLayout(conf)
    _warn_of_changed_meaning(conf)
    if updater_state and model.optimizer != to_optimizer(conf):
        warn("the model's optimiser is not its configuration's; the zip has the configuration's updater, with no state")
        updater_state = False
    if not hasattr(target, "write"):
        with replacing(target) as stream:
            _write_zip(stream, model, conf, flat, updater_state)
    else:
        _write_zip(target, model, conf, flat, updater_state)  # type: ignore[arg-type]


def _write_zip(stream: BinaryIO, model: Model, conf: NetworkConfiguration, flat: FlatLayout, with_state: bool) -> None:
    arrays = {_PARAMETERS: flat.flatten(model.params, model.statistics).astype(model.dtype, copy=False)}
    if with_state and flat.state_size:
        arrays[_STATE] = flat.flatten_state(model)
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(CONFIGURATION, conf.toJson())
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=array.nbytes > 1 << 30) as entry:
                if array.size:
                    write_array(entry, array[None])
        if not flat.size:
            archive.writestr("noParams.marker", b"")
        if (normalizer := normalizer_for(model)) is not None:
            with archive.open(_NORMALIZER, "w") as entry:
                write_normalizer(entry, normalizer)
        for name, content in extras_of(model):
            archive.writestr(name, content)


def _warn_of_changed_meaning(conf: NetworkConfiguration) -> None:
    """The zip is in the newest dialect, so DL4J will run it by the newest rules."""
    if conf.release.pipeline != NEWEST.pipeline:
        warn(f"this model trains as DL4J {conf.release.name} did; DL4J will go on training the zip by its newest rules")
    held = ((step.name, step.vertex.held_layer) for step in conf.topology().steps)
    if changed := [name for name, layer in held if layer and _behaves_differently(layer, conf.release)]:
        warn(f"DL4J {NEWEST.name} treats masks, windows or slopes in {changed} differently from {conf.release.name}")


def _load_archive(
    archive: Archive, given: Any, version: str | None, with_state: bool, options: dict[str, Any]
) -> Model:
    with archive.open(CONFIGURATION) as stream:
        text = decode_text(stream.read())
    if stored := given is None and "noParams.marker" not in archive.names:
        given = _read_entry(archive, _PARAMETERS)
    with located(CONFIGURATION):
        version = version or (_early_writer(archive, text) if stored else None)
        conf, writer = _read_configuration(text, version, given)
    model = to_model(_typed_like(conf, given), weights=given, stored_by=writer, **options)
    flat = FlatLayout(conf, writer)
    if given is None and flat.size:
        warn("the network was saved before it had parameters, so they are drawn afresh")
    del given  # a large model's flat vector is freed before its updater state is read
    if with_state and _STATE in archive.names:
        state = _read_entry(archive, _STATE)
        if state.size == flat.state_size:
            model = flat.with_state(model, state)
        else:  # as when the updater was changed before saving; the weights are good all the same
            misfit = f"{_STATE} has {state.size:,} values where the updaters keep {flat.state_size:,}"
            warn(KnownDifference(f"{misfit}; they start afresh"))
    elif with_state and _EARLY_STATE in archive.names:
        try:
            with archive.open(_EARLY_STATE) as stream:
                model = flat.with_some_state(model, read_early_state(stream.read(), conf))
        except ConversionError as error:
            warn(KnownDifference(f"{error}; the updaters start afresh"))
    if _NORMALIZER in archive.names:
        with archive.open(_NORMALIZER) as stream:
            content = stream.read()
            if content.startswith(_JAVA_OBJECT):
                warn(f"skipped {_NORMALIZER}: a normaliser that is a serialised Java object is never decoded")
            else:
                model = with_normalizer(model, read_normalizer(io.BytesIO(content)), version)
    return with_extras(model, archive)


def with_normalizer(model: Model, normalizer: Normalizer, version: str | None = None) -> Model:
    """``model`` holding ``normalizer``, which then follows the model's release."""
    release = configuration_of(model).release if isinstance(model.origin, Origin) else NEWEST
    if release.name == "1.0.0-M2" and not (version or normalizer.release) and normalizer.has_constant_column():
        release = release_named("1.0.0-M1.1")  # the first use in M2 would have replaced that column's deviation by 1
        warn(
            "the normaliser has a column that never varied. It is divided by 1e-5, as up to DL4J 1.0.0-M1.1; "
            "1.0.0-M2 wrote the same kind of file but divides it by 1: version= says which release it was"
        )
    normalizer.follow(release)
    if isinstance(normalizer, VGG16ImagePreProcessor):  # which DL4J cannot save
        normalizer = NormalizerStandardize(*normalizer.sides[0].statistics[0])
    return model.attach(normalizer.stored)


def _early_writer(archive: Archive, text: str) -> str | None:
    """Three releases write 0.5.0's JSON, and the rest of the zip tells them apart."""
    with archive.open(_PARAMETERS) as stream:
        is_flattened = is_flagged_by_columns(stream.read(1024))  # later ones store the vector that the layers view
    marks = {"0.4-rc3.9": is_flattened, "0.4.0": _EARLY_STATE in archive.names}
    writer = next((name for name, present in marks.items() if present), None)
    return writer if writer and writer_of(parse(text)).name == "0.5.0" else None


def _read_configuration(text: str, version: str | None, weights: Any) -> tuple[NetworkConfiguration, Release]:
    data = parse(text)
    conf, writer = read_network(data, version)
    if weights is not None and writer_of(data).stores_by_rows:
        orders = (
            "before 0.4-rc3.4 the order of saved weights depended on ND4J's back end, which the file does not name: "
            "version='0.4-rc3.3' reads them by rows, as nd4j-x86 stored them, and version='0.4-rc3.4' by columns, as "
            "nd4j-jblas did. Check the predictions"
        )
        if not version or conf.release.dialect != writer.dialect:
            raise ConversionError(orders)
        warn(orders)
    if weights is not None and weights.size != FlatLayout(conf, writer).size:
        return conf, _storing_release(conf, weights.size, version) or writer
    if version or "trainedAs" in data or writer != NEWEST or weights is None or weights.ndim == 1:
        return conf, writer
    # The releases that store the vector as a row write the same JSON, yet differ in how some layers read it.
    older = release_named("1.0.0-beta7")
    held = ((step.place, step.vertex.held_layer) for step in conf.topology().steps)
    for place, layer in held:
        if layer and (layer.slots(older) != layer.slots(NEWEST) or _behaves_differently(layer, older)):
            raise ConversionError(
                f"{place} reads its weights in one order in DL4J 1.0.0-beta7 and in another from 1.0.0-M1 on, and the "
                "file does not say which release wrote it: pass version='1.0.0-beta7' or version='1.0.0-M1.1'"
            )
    conf.trainedAs = "1.0.0-M2"  # the newest of them
    return conf, writer


def _storing_release(conf: NetworkConfiguration, size: int, version: str | None) -> Release | None:
    """For weights of another ``size`` than the configuration's writer stores: ``version``, if that explains it."""
    fitting = [release for release in RELEASES.values() if FlatLayout(conf, release).size == size]
    if version and conf.release in fitting:
        return conf.release
    if fitting:
        raise ConversionError(
            f"there are {size:,} parameters, which is what DL4J {fitting[-1].name} to {fitting[0].name} stored for "
            f"this network: name the release that wrote them, as in version={fitting[0].name!r}"
        )
    return None


def _behaves_differently(layer: Layer, release: Release) -> bool:
    layer.validate()
    return layer.noisy_operation(Wiring(release, sketch=True)) != layer.noisy_operation(Wiring(NEWEST, sketch=True))


def _read_entry(archive: Archive, name: str) -> np.ndarray:
    if name not in archive.names:
        raise ConversionError(f"it has no {name}; to start from fresh weights, load its {CONFIGURATION} alone")
    with archive.open(name) as stream:
        if not stream.read(1):  # how DL4J writes an array that it does not have
            return np.zeros(0, "float32")
        stream.seek(0)
        return read_array(stream)


def _typed_like(conf: NetworkConfiguration, weights: np.ndarray | None) -> NetworkConfiguration:
    """A network's type is that of its saved parameters, whatever the configuration says."""
    for data_type, name in DTYPES.items():
        if weights is not None and weights.dtype.name == name:
            conf.dataType = data_type
    return conf


def _is_archive(source: SourceFile) -> bool:
    return source.is_folder or source.head.startswith(b"PK")

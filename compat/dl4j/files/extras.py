"""What a zip holds beside its network: Java's objects, and the classes and the reader that a model has here."""

import json
from collections.abc import Iterator
from typing import Any

from compat.common.errors import ConversionError, warn
from compat.dl4j.files.archives import Archive
from compat.dl4j.files.objects import FOLDER, StoredObjects, read_object, write_object
from functional import Model, Reader
from functional.checkpoints import codec
from functional.data.labels import listed
from functional.data.port_sizes import label_width
from functional.data.preparation import classes_of, nameable_outputs
from functional.model.naming import named

_CLASSES, _READER = f"{FOLDER}dl4jax-classes", "dl4jax-reader.json"


def with_extras(model: Model, archive: Archive) -> Model:
    """``model`` with those of ``archive``."""
    if entries := tuple(entry for entry in StoredObjects.of(archive).entries if entry[0] != _CLASSES):
        model = model.attach(StoredObjects(entries))
    try:
        if _READER in archive.names:
            if not isinstance(reader := codec.decode(json.loads(archive.read(_READER)), "reader", {}), Reader):
                raise ValueError("it is not a reader")
            model = model.attach(reader)
        return _with_own_classes(model, read_object(archive.read(_CLASSES))) if _CLASSES in archive.names else model
    except (ValueError, TypeError) as error:
        raise ConversionError(f"{_READER} or {_CLASSES} cannot be read: {error}") from error


def extras_of(model: Model) -> Iterator[tuple[str, bytes]]:
    """The entries to write. DL4J ignores the reader, and gives the classes by ``getObjectFromFile``."""
    yield from (model.attachment(StoredObjects) or StoredObjects(())).entries
    if model.classes and len(nameable_outputs(model.graph)) > 1:
        yield _CLASSES, write_object(classes_of(model))
    elif model.classes and model.classes not in _listed_classes(model).values():
        yield _CLASSES, write_object(model.classes)
    if reader := model.attachment(Reader):
        left_out: dict[str, object] = {}
        encoded = codec.encode(reader, "reader", left_out)
        if left_out:
            warn(f"the zip cannot hold the model's {min(left_out)}, so it must be loaded with prepare=")
        else:
            yield _READER, json.dumps(encoded).encode()


def with_listed_classes(model: Model) -> Model:
    """``model``, with the names in a stored list of the right length if it has no others."""
    found = {} if model.classes else _listed_classes(model)
    if len(set(found.values())) > 1:
        warn(f"the zip's lists {listed(list(found))} could each be the names of the classes: say with classes=")
    elif found:
        key, names = next(iter(found.items()))
        warn(f"the classes are taken to be {listed(names)}, as in the zip's object {key!r}; classes= gives others")
        return model.with_classes(names)
    return model


def _with_own_classes(model: Model, stored: Any) -> Model:
    """From a list, or for several outputs a map of lists. Training may have met fewer classes than there are."""
    ports = {port.name: port for port in nameable_outputs(model.graph)}
    found = stored if isinstance(stored, dict) else {next(iter(ports)): stored}
    for output, names in found.items():
        if output not in ports or len(names) > max(label_width(model.graph, ports[output]) or len(names), 2):
            raise ValueError(f"the model has no output {output!r} with {len(names)} classes")
    return named(model, {output: tuple(map(str, names)) for output, names in found.items()})


def _listed_classes(model: Model) -> dict[str, tuple[str, ...]]:
    objects, found = model.attachment(StoredObjects), {}
    for key, value in objects.data() if objects and any(x.classifies for x in nameable_outputs(model.graph)) else ():
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            try:
                found[key] = model.with_classes(value).classes or ()
            except ValueError:
                continue
    return found

"""Python stand-ins for a user's own Java classes."""

from typing import Any

import functional
from compat.dl4j.layers.own import OwnLayer
from compat.dl4j.layers.preprocessors import FixedPreProcessor
from compat.dl4j.layers.vertices import ManyInputVertex
from compat.dl4j.parts.activations import IActivation
from compat.dl4j.parts.losses import ILossFunction
from compat.dl4j.schema.records import Record
from functional.activations import Activation
from functional.losses import Loss


def register(name: str, stand_in: object) -> Any:
    """Use ``stand_in`` wherever a file or Java source names the class ``name``, with or without its package.

    ``stand_in`` is a `functional` activation or loss; or a `functional.Layer`, which serves for a layer and, if it has
    no parameters, for a preprocessor or a vertex. That of a ``SameDiffLayer`` gets the arrays that the Java class
    declares, under their keys. For a class with settings, subclass the nearest record (such as `DenseLayer`), declare
    the Java fields as annotated attributes, override ``operation``, and give that class.

    Returns the record class, which builders accept: for a `functional.Layer`, the preprocessor's.

    >>> from functional.layers import Rescale
    >>> Halve = register("com.example.HalvePreProcessor", Rescale(0.5))
    """
    short = name.replace("$", ".").rpartition(".")[2]
    kinds: list[type[Record]]
    if isinstance(stand_in, type) and issubclass(stand_in, Record) and stand_in.family:
        kinds = [stand_in]
    elif isinstance(stand_in, Activation):
        kinds = [_fixed(short, IActivation, equivalent=stand_in)]
    elif isinstance(stand_in, Loss):
        kinds = [_fixed(short, ILossFunction, lower=lambda self: stand_in)]
    elif isinstance(stand_in, functional.Layer):
        kinds = [_fixed(short, FixedPreProcessor, operation=stand_in)]
        kinds += [_fixed(short, OwnLayer, stand_in=stand_in)]
        kinds += [_fixed(short, ManyInputVertex, operation=lambda self, _: stand_in)]
    else:
        raise TypeError(f"a stand-in is a functional activation, loss or layer, or a record class; got {stand_in!r}")
    for kind in kinds:
        kind.java_name = name
        kind.members.update({key.lower(): kind for key in (name, short, kind.__name__)})
    return kinds[0]


def _fixed(name: str, base: type[Record], **members: object) -> type[Record]:
    """A record that takes any arguments and any stored fields, since the stand-in already embodies them."""

    def read_fields(self: Any, data: dict[str, Any]) -> None:
        self.own_fields = {key: value for key, value in data.items() if self.field_named(key) is None}
        base.read_fields(self, {key: value for key, value in data.items() if key not in self.own_fields})

    def to_json(self: Any) -> dict[str, object]:
        return base.to_json(self) | dict(self.own_fields)

    lenient = {"own_fields": {}, "read_fields": read_fields, "to_json": to_json, "take_arguments": lambda *given: None}
    return type(name, (base,), {"__module__": "stand-in", **lenient, **members})

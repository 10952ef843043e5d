"""The allow-list: which of our classes Java code can name, and which of their members it can reach."""

import inspect
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import compat.dl4j.zoo as zoo
from compat.common.errors import ConversionError
from compat.dl4j.conf.configuration import (
    ComputationGraphConfiguration,
    MultiLayerConfiguration,
    NeuralNetConfiguration,
)
from compat.dl4j.conf.network_builders import Builder, GraphBuilder, ListBuilder
from compat.dl4j.data import (
    ColumnType,
    ConditionOp,
    DateTimeFieldType,
    DateTimeZone,
    MathFunction,
    MathOp,
    TransformProcess,
)
from compat.dl4j.data.transform.joda import FIELDS
from compat.dl4j.data.transform.times import TimeUnit
from compat.dl4j.java.arithmetic import Char
from compat.dl4j.java.forwarding import forwarding
from compat.dl4j.java.values import Closure, Instance
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.vertices import GraphVertex
from compat.dl4j.networks import FineTuneConfiguration, InvocationType, TransferLearning, TransferLearningHelper
from compat.dl4j.parts.activations import Activation
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.losses import LossFunction, LossFunctions
from compat.dl4j.parts.updaters import Updater
from compat.dl4j.parts.weights import WeightInit
from compat.dl4j.schema import enums
from compat.dl4j.schema.builders import Buildable, RecordBuilder
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.schema.records import FAMILIES, INERT, Record
from compat.dl4j.zoo import ZooModel

_CAMEL_CASE = re.compile("[a-z][a-z0-9]*[A-Z][A-Za-z0-9]*|clone|variables")
_STATIC = re.compile(
    "valueOf|values|fromString|fromJson|fromYaml|builder|feedForward|recurrent|convolutional(Flat|3D)?"
    "|AND|OR|NOT|XOR|for(ID|OffsetHours(Minutes)?)"
)
_NAMED: tuple[type, ...] = (
    Activation, ComputationGraphConfiguration, FineTuneConfiguration, GraphBuilder, InputType, InvocationType,
    LossFunction, LossFunctions, MultiLayerConfiguration, NeuralNetConfiguration, Updater, WeightInit,
)  # fmt: skip
"""What Java code can name besides the members of the families and the enums."""
_OTHERS: tuple[type, ...] = (
    ColumnType, ConditionOp, DateTimeFieldType, DateTimeZone, ListBuilder, MathFunction, MathOp, TimeUnit,
    TransferLearning, TransferLearningHelper, TransformProcess, *(getattr(zoo, name) for name in zoo.__all__),
)  # fmt: skip
_OLD_NAMES = {"DataBuffer.Type": "DataType"}
_CONSTANTS = {
    "Sgd": {"SGD_LR": "learningRate"},
    "Nesterovs": {"NESTEROV_MOMENTUM": "momentum", "NESTEROV_LEARNING_RATE": "learningRate"},
    "LossBinaryXENT": {"CLIPPING_EPSILON": "clipEps"},
}
"""The ``DEFAULT_`` constants whose names do not spell their field."""


@cache
def _exported() -> dict[str, type]:
    found = {kind.__name__: kind for family in FAMILIES.values() for kind in (family, *family.members.values())}
    found |= {kind.__name__: kind for kind in _NAMED} | vars(enums)
    kinds = (Record, RecordBuilder, JavaEnum, InputType, LossFunctions)
    classes = {
        name: kind
        for name, kind in found.items()
        if isinstance(kind, type) and issubclass(kind, kinds) and kind.__module__.startswith("compat.dl4j.")
    }
    bases = {base.__name__: base for kind in classes.values() for base in kind.__mro__ if getattr(base, "family", "")}
    return bases | classes | {kind.__name__: kind for kind in _OTHERS}


def native_class(name: str) -> type | None:
    """The class for a Java name, which may have its package and its outer classes."""
    parts = [part for part in _OLD_NAMES.get(name, name).split(".") if part[:1].isupper()]
    kind = _exported().get(parts[0]) if parts else None
    for part in parts[1:]:
        kind = nested_class(kind, part) if kind else None
    return kind


def nested_class(kind: type, name: str) -> type | None:
    found = getattr(kind, name, None) if name[0].isupper() and name.isalnum() else None
    if isinstance(found, type) and issubclass(found, RecordBuilder | JavaEnum):
        return found
    if isinstance(found, type) and name.endswith("Builder"):
        return forwarding(found, f"{kind.__name__}.{name}")
    if issubclass(kind, ZooModel) and name == f"{kind.__name__}Builder":
        return kind.Builder
    shared = _exported().get(name) if name.endswith(("Mode", "Type", "Function")) else None  # old releases nest these
    return shared if shared and issubclass(shared, JavaEnum) else None


def stand_ins(name: str) -> list[type[Record]]:
    """What was registered for the user's class ``name``: one record class for each role that it can play."""
    short = name.rpartition(".")[2].lower()
    found = (family.members.get(short) for family in FAMILIES.values())
    kinds = [kind for kind in found if kind and not kind.__module__.startswith("compat.dl4j.")]
    return sorted(kinds, key=lambda kind: issubclass(kind, Layer | GraphVertex))


def constant(kind: type, name: str) -> Any:
    """An enum's member, or one of DL4J's ``DEFAULT_`` values; ``None`` if there is none."""
    if issubclass(kind, JavaEnum):
        aliases = {"FLOAT16": "HALF"} if kind is enums.DataType else {}
        return next((member for member in kind if member.value == aliases.get(name, name)), None)
    if kind in (TimeUnit, DateTimeZone, zoo.YOLO2) and name.isupper():
        return getattr(kind, name, None)
    if not issubclass(kind, Record) or not name.startswith("DEFAULT_"):
        return None
    short = name.removeprefix("DEFAULT_")
    spelled = re.sub(f"^{kind.__name__.upper()}_|_(MEAN|VAR)_DECAY$", "", short).replace("_", "")
    field = kind.field_named(_CONSTANTS.get(kind.__name__, {}).get(short, spelled))
    return field.default if field and isinstance(field.default, float) else None


def static_method(kind: type, name: str) -> Callable[..., Any] | None:
    if kind is WeightInit and name == "values":
        return lambda: [each for each in WeightInit if each.value not in ("NORMALIZED", "VI", "SIZE")]  # long retired
    if kind is DateTimeFieldType and name in FIELDS:
        return partial(DateTimeFieldType, name)
    found = getattr(kind, name, None) if _STATIC.fullmatch(name) else None
    return found if inspect.ismethod(found) else None


def is_inert(name: str) -> bool:
    """Whether the method ``name`` only sets what changes no number."""
    return bool(INERT.fullmatch(name.lower()) or INERT.fullmatch(name.lower().removeprefix("set")))


def method(receiver: object, name: str) -> Callable[..., Any]:
    """The bound method ``name``, if Java has one of that name."""
    kind, found = type(receiver), None
    if isinstance(receiver, RecordBuilder) and name.isalnum():
        if inspect.isfunction(getattr(kind, name, None)):
            return getattr(receiver, name)  # type: ignore[no-any-return]
        try:
            return type(receiver).__getattr__(receiver, name)
        except AttributeError as error:
            raise ConversionError(str(error) if " " in str(error) else f"there is no method {name!r}") from None
    if isinstance(receiver, JavaEnum) and name in ("name", "toString", "ordinal"):
        return lambda: list(type(receiver)).index(receiver) if name == "ordinal" else receiver.value
    if _CAMEL_CASE.fullmatch(name) and name not in getattr(kind, "fields", ()):
        found = getattr(receiver, name, None)
    if not callable(found) or isinstance(found, type):
        raise ConversionError(f"{kind.__qualname__} has no method {name!r}")
    return found  # type: ignore[no-any-return]


def construct(kind: type, arguments: list[Any], version: str | None) -> Any:
    if kind is Builder:
        builder = Builder(*arguments, version=version)
        return builder if arguments else builder.seed(0)  # DL4J takes the time; any seed is as faithful
    if issubclass(kind, ZooModel):
        model = kind(*arguments)
        model.version = version or model.version or "0.9.1"  # only the old zoo has a constructor with no arguments
        return model
    if issubclass(kind, RecordBuilder) and issubclass(getattr(kind, "record", object), ZooModel):
        return kind().version(version) if version else kind()
    if not issubclass(kind, Record | RecordBuilder) or kind in FAMILIES.values():
        raise ConversionError(f"{kind.__qualname__} cannot be created with new")
    return kind(*arguments)


def builder_of_stand_in(name: str) -> type | None:
    return next((kind.Builder for kind in stand_ins(name) if issubclass(kind, Buildable)), None)


def in_role(name: str, arguments: list[Any]) -> list[Any]:
    """The arguments of the method ``name``, with a stand-in as the layer or the vertex that is wanted there."""
    wanted = {"layer": Layer, "addLayer": Layer, "addVertex": GraphVertex, "appendLayer": Layer}.get(name)
    if wanted is None or any(isinstance(each, wanted) for each in arguments):
        return arguments
    for index, each in enumerate(arguments):
        kinds = stand_ins(type(each).__name__) if isinstance(each, Record) else []
        if kind := next((kind for kind in kinds if issubclass(kind, wanted)), None):
            return [*arguments[:index], kind(), *arguments[index + 1 :]]
    return arguments


def plain(value: Any) -> Any:
    """``value`` as our builders take it."""
    if isinstance(value, Instance | Closure):
        raise ConversionError(own_class(value.kind.name if isinstance(value, Instance) else ""))
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, Char):
        return int(value)
    return value


def own_class(name: str) -> str:
    """Why an object of the user's class ``name`` cannot go into a network."""
    if not name:
        return "an anonymous class or a lambda cannot be converted. Name the class, and give a Python stand-in for it"
    return f"{name} is this program's own class. Give a Python stand-in first: compat.dl4j.register({name!r}, ...)"

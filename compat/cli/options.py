"""The options that commands share."""

import ast
import dataclasses
import functools
import importlib.util
import inspect
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from compat.common.errors import warn
from compat.common.limits import Limits, limits
from compat.common.sources import SourceFile
from compat.formats import load

if TYPE_CHECKING:
    from functional import Model

Shape = tuple[int | None, ...]

AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
BatchSize = Annotated[int | None, Option(min=1, metavar="N", help="Examples in a batch.")]
Release = Annotated[
    str | None, Option(metavar="VERSION", help="The release of DL4J or Paddle to follow, in place of the one inferred.")
]
BugCompatible = Annotated[bool, Option("--bug-compatible", help="Replay the original's defective gradients.")]
ClassNames = Annotated[
    str | None, Option(metavar="A,B,C", help="The names of the classes, in the order of the model's outputs.")
]
InputShapes = Annotated[
    list[str] | None,
    Option(
        "--input-shape",
        metavar="3,28,28",
        help="One example's shape in the model's own layout, where the file lacks it; ? is a free size.",
    ),
]


class Scale(StrEnum):
    """What ``--scale`` takes."""

    NONE = "none"
    PIXELS = "pixels"
    STANDARD = "standard"
    MIN_MAX = "min-max"


@dataclass(frozen=True)
class ModelOptions:
    """Which model, and how to convert it."""

    model: Annotated[
        Path,
        Argument(
            metavar="MODEL",
            help="A DL4J zip, JSON or YAML, Java, Kotlin or Scala, Paddle config, TensorFlow 1 graph or checkpoint.",
        ),
    ]
    weights: Annotated[Path | None, Option(metavar="FILE", help="Parameters that are kept apart from MODEL.")] = None
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A value that only the running program knew. Repeat for more."),
    ] = None
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Which network, if there are several.")] = None
    release: Release = None
    seed: Annotated[int | None, Option(metavar="N", help="For fresh parameters, dropout and shuffling.")] = None
    bug_compatible: BugCompatible = False
    best: Annotated[bool, Option("--best", help="Take a checkpoint's best model, not its latest.")] = False
    prepare: Annotated[
        Path | None,
        Option(metavar="FILE", help="How DL4J read the raw data: a transform, an image process or word vectors."),
    ] = None
    normalize: Annotated[
        bool | None,
        Option(
            "--normalize/--no-normalize",
            help="Whether the model's normaliser goes into its graph. By default it does where there is --data.",
        ),
    ] = None
    limit: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Raise a limit on what a file may ask for.")
    ] = None
    plugin: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE.py", help="Python to run first, which registers stand-ins or defines layers. Repeat for more."
        ),
    ] = None

    def import_plugins(self) -> None:
        """Each is a module named after its file, so that a checkpoint finds its classes again."""
        for path in self.plugin or ():
            if (spec := importlib.util.spec_from_file_location(path.stem, path)) is None or spec.loader is None:
                raise BadParameter(f"{path} is not a Python file", param_hint="--plugin")
            module = importlib.util.module_from_spec(spec)
            sys.modules.setdefault(path.stem, module)
            spec.loader.exec_module(module)

    def arguments(self) -> dict[str, Any]:
        """Those of `compat.load` that were given."""
        given: dict[str, Any] = {"weights": self.weights, "values": _assignments(self.settings, "--set") or None}
        given |= {"name": self.name, "version": self.release, "seed": self.seed}
        given |= {"bug_compatible": self.bug_compatible or None, "best": self.best or None, "normalize": self.normalize}
        given |= {"prepare": self.prepare}
        return {key: value for key, value in given.items() if value is not None}

    def limits(self) -> dict[str, int]:
        """The arguments of `compat.limits`."""
        changes, names = _assignments(self.limit, "--limit"), [field.name for field in dataclasses.fields(Limits)]
        if not all(
            name in names and isinstance(value, int | float) and 0 < value < 2**63 for name, value in changes.items()
        ):
            raise BadParameter(f"give a positive number for one of {', '.join(names)}", param_hint="--limit")
        return {name: int(value) for name, value in changes.items()}

    def load(self, **others: Any) -> "Model":
        """The model."""
        return load(self.model, **self.arguments(), **others)

    def trained(self, model: "Model") -> "Model":
        """``model``, with a warning if its file describes it but holds no parameters."""
        from compat.paddle.files.parameter_files import is_merged

        file = SourceFile.of(self.model)
        holds_them = file.is_folder or file.head.startswith(b"PK") or is_merged(file.head)
        if model.num_params and not (self.weights or holds_them):
            warn(f"{self.model} holds no trained parameters, so these are fresh ones; --weights gives trained ones")
        return model


@dataclass(frozen=True)
class DataOptions:
    """Which data, and how to read it."""

    data: Annotated[
        str | None,
        Option(
            "--data",
            metavar="DATA",
            help="A CSV, .xlsx, Parquet, .npz or .npy file, a DL4J DataSet, a folder, or digits, iris or mnist.",
        ),
    ] = None
    label: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="The labels' column, by name or by index from 0, or their array in an .npz. Repeat for more.",
        ),
    ] = None
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column to leave out. Repeat for more.")] = None
    classes: ClassNames = None
    scale: Annotated[
        Scale | None,
        Option(
            case_sensitive=False,
            help="How to scale the inputs; pixels divides by 255. By default, as when the model was trained.",
        ),
    ] = None
    normalizer: Annotated[Path | None, Option(metavar="FILE", help="A DL4J normaliser to apply.")] = None
    input_shape: InputShapes = None
    separator: Annotated[str | None, Option(metavar="CHAR", help="Between a table's cells; by default inferred.")] = (
        None
    )
    decimal: Annotated[str | None, Option(metavar="MARK", help="'.' or ','; by default inferred.")] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a row names the columns; by default inferred.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="That of the data's text, such as cp1252 or gbk; by default inferred.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="Which sheet of a workbook; by default the first.")] = None


@dataclass(frozen=True)
class _WithLabel(ModelOptions):
    label: tuple[str | int, ...] = ()

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"label": self.label}


def _label_for_transform(source: ModelOptions, reading: DataOptions) -> dict[str, object]:
    """With a transform, ``--label`` names one of the columns that it leaves, so it is part of loading."""
    if not (source.prepare and reading.label):
        return {}
    from compat.dl4j.files.preparing import holds_process

    if not holds_process(SourceFile.of(source.prepare)):
        return {}
    label = tuple(int(name) if re.fullmatch(r"-?[0-9]+", name) else name for name in reading.label)
    return {"source": _WithLabel(**vars(source), label=label), "reading": dataclasses.replace(reading, label=None)}


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """``command`` as Typer needs it: with the fields of each dataclass parameter as parameters of their own."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def flat(**given: object) -> None:
        built = {name: groups[name](**{field: given.pop(field) for field in fields[name]}) for name in groups}
        from functional.core.files import data_encoding

        encoding = built["reading"].encoding if "reading" in built else None
        built["source"].import_plugins()
        with limits(**built["source"].limits()), data_encoding(encoding):
            built |= _label_for_transform(built["source"], built["reading"]) if "reading" in built else {}
            command(**built, **given)

    own = [parameter for parameter in parameters if parameter.name not in groups]
    shared = [parameter for name in reversed(groups) for parameter in fields[name].values()]
    listed = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own + shared]
    flat.__signature__ = inspect.Signature(listed)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
    return flat


def class_names(text: str | None) -> list[str] | None:
    """The names that ``--classes`` gives."""
    return [name.strip() for name in text.split(",")] if text else None


def input_shapes(texts: list[str] | None, model: "Model") -> dict[str, Shape]:
    """The ``--input-shape`` options by input name, or else the shape that the model was trained on.

    Each option is ``3,28,28``, in the order of the inputs, or ``name=3,28,28``.
    """
    from functional.model.reading import known_shapes

    names, shapes = [port.name for port in model.graph.inputs], known_shapes(model)
    for index, text in enumerate(texts or ()):
        name, _, sizes = text.rpartition("=")
        parts = re.split(r"\s*[,x]\s*|\s+", sizes.strip("()[], "))
        if not all(re.fullmatch(r"[1-9][0-9]{0,8}|\?|None|-1", part) for part in parts):
            raise BadParameter(f"expected sizes such as 3,28,28 or 77,? but got {text!r}", param_hint="--input-shape")
        if name not in names if name else index >= len(names):
            raise BadParameter(f"the model's inputs are {', '.join(names)}", param_hint="--input-shape")
        shapes[name or names[index]] = tuple(int(part) if part.isdecimal() else None for part in parts)
    return shapes


def _assignments(texts: list[str] | None, option: str) -> dict[str, Any]:
    values = {}
    for text in texts or ():
        match = re.fullmatch(r'((?:"[^"]*"|[=!<>]=|[^="])+)=(.*)', text, re.DOTALL)  # a name may be an expression
        if match is None:
            raise BadParameter(f"expected NAME=VALUE, not {text!r}", param_hint=option)
        values[match[1].strip()] = _literal(match[2].strip())
    return values


def _literal(text: str) -> object:
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError):
            continue
    return text

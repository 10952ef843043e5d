"""Describes what the code offers. `record.py` applies this to the release, and the tests to the present code."""

import dataclasses
import enum
import inspect
import json
import pkgutil
from functools import cache
from pathlib import Path

import typer

import functional
from compat import dl4j
from compat.cli.application import app
from functional.checkpoints.registry import name_of

FIXTURES = Path(__file__).parent / "fixtures"
REQUIRED, OPAQUE = "<required>", "<object>"


@cache
def released(part):
    return json.loads((FIXTURES / f"{part}.json").read_text("utf-8"))


def resolve(path):
    """The object at ``"module:attribute.attribute"``."""
    return pkgutil.resolve_name(path)


def plain(value):
    """A default as JSON that does not depend on where classes live."""
    if value is dataclasses.MISSING or value is inspect.Parameter.empty:
        return REQUIRED
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, float):
        return value if abs(value) < float("inf") else repr(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, tuple | list | dict):
        return [plain(item) for item in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, functional.Static):
        changed = (name for name, default in fields_of(type(value)).items() if plain(getattr(value, name)) != default)
        return {name_of(type(value)): {name: plain(getattr(value, name)) for name in changed}}
    if hasattr(value, "snapshot"):
        changed = (name for name, field in value.fields.items() if getattr(value, name) != field.default)
        return {type(value).__name__: {name: plain(getattr(value, name)) for name in changed}}
    return OPAQUE


def fields_of(cls):
    """The defaults of a saved class, by field."""
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    return {field.name: plain(field.default) for field in fields if field.init}


def record_class(path):
    """The DL4J record at ``"family/Name"``, found as a saved model finds it."""
    family, name = path.split("/")
    return dl4j.FAMILIES[family].member(name)


def defaults_of(record):
    return {name: plain(field.default) for name, field in record.fields.items()}


def parameters_of(function):
    """``{"positional": [names], "defaults": {name: default}}``, where ``*`` and ``**`` name the variable arguments."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    names = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return {
        "positional": [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD],
        "defaults": {names.get(p.kind, p.name): None if p.kind in names else plain(p.default) for p in parameters},
    }


def signature_breaks(old, new):
    """Why a call that fitted ``old`` may not fit ``new``, or may mean something else."""
    if new is None:
        return ["it is no longer callable"]
    was, now, count = old["defaults"], new["defaults"], len(old["positional"])
    breaks = []
    if (new["positional"] if "*" in was else new["positional"][:count]) != old["positional"]:
        breaks.append(f"its positional arguments were {old['positional']}")
    return breaks + default_breaks(was, now, spare="**" in was and "**" in now)


def default_breaks(was, now, spare=False):
    """What is gone, has another default, or is new and required. With ``spare``, keywords take up what is gone."""
    gone = [f"{name} is gone" for name in was if name not in now and not spare]
    changed = [name for name in was if name in now and was[name] not in (REQUIRED, now[name])]
    needed = [f"{name} is new and required" for name in now if name not in was and now[name] == REQUIRED]
    return gone + [f"{name} defaulted to {was[name]!r}, not {now[name]!r}" for name in changed] + needed


def command_line():
    """For each command, its arguments and flags."""
    root = typer.main.get_command(app)
    return {
        name: {
            flag: {"default": plain(p.default), "required": p.required, "switch": bool(getattr(p, "is_flag", False))}
            for p in command.params
            for flag in (*p.opts, *p.secondary_opts)
        }
        for name, command in {"dl4jax": root, **root.commands}.items()
    }

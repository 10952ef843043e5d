"""A model as Python source."""

from pathlib import Path
from typing import Any

from functional.checkpoints.codec import encode
from functional.core.files import replacing
from functional.core.numerics import Numerics
from functional.data.steps import Reader, Writer
from functional.export.source import Code, Group, Printer, layout, prefixed
from functional.export.weights import Location, write_npz
from functional.model import Model
from functional.model.descriptions import warn_of_lost
from functional.model.procedures import Standard

_TEMPLATE = '''\
"""A network in dl4jax's functional API. `load()` gives it with its trained weights, and `init(seed)` with new ones."""

from pathlib import Path

import functional
{imports}

WEIGHTS = Path(__file__).with_suffix(".npz")
{definitions}

def init(seed=0, variables=None):
{body}


def load():
    return init(variables=functional.export.read_npz(WEIGHTS))
'''


def to_python(model: Model, path: Location) -> None:
    """Write a module that builds the same network, and beside it the weights: ``model.py`` and ``model.npz``.

    Its ``load()`` gives a model that predicts as this one does, with the optimiser in a fresh state.
    """
    if Path(path).suffix != ".py":
        raise ValueError(f"the name of a Python file must end in .py, unlike {path}")
    text, stored = _module(model)
    with replacing(path) as source, replacing(Path(path).with_suffix(".npz")) as weights:
        source.write(text.encode())
        write_npz(weights, model, stored)
    code = (each for each in model.attachments if isinstance(each, Reader | Writer) and not _is_data(each))
    warn_of_lost(model, path, list(map(str, code)))


def _module(model: Model) -> tuple[str, dict[str, object]]:
    graph = model.graph
    for label, part in [(node.label, node) for node in graph.nodes] + [
        (f"output {x.name!r}", x) for x in graph.outputs
    ]:
        if not _is_data(part):
            raise ValueError(f"{label} holds a function or another object that cannot be written as source")
    settings: dict[str, Any] = {"optimizer": model.optimizer, "procedure": model.procedure, "numerics": model.numerics}
    unwritten = [name for name, value in settings.items() if not _is_data(value)]
    settings = {name: x for name, x in settings.items() if name not in unwritten and x not in (Standard(), Numerics())}
    attachments = tuple(filter(_is_data, model.attachments))
    unwritten += [type(attachment).__name__ for attachment in model.attachments if attachment not in attachments]

    printer = Printer((graph, *settings.values(), attachments), {"GRAPH", "Path", "WEIGHTS", *map(str.upper, settings)})
    assignments = [prefixed("GRAPH = ", printer.code(graph))]
    assignments += [prefixed(f"{name.upper()} = ", printer.code(value)) for name, value in settings.items()]
    arguments = ("GRAPH", "seed", *(f"{name}={name.upper()}" for name in settings), "variables=variables")
    body: list[Code] = [f"# The original's {name} was code, and is not included." for name in unwritten]
    body.append(Group(f"{'model =' if attachments else 'return'} functional.init(", arguments, ")"))
    if attachments:
        body.append(Group("return model.replace(", (prefixed("attachments=", printer.code(attachments)),), ")"))
    text = _TEMPLATE.format(
        imports="\n".join(map(layout, printer.imports())),
        definitions="".join(
            [*(f"{layout(code)}\n" for code in printer.definitions), *(f"\n{layout(code)}\n" for code in assignments)]
        ),
        body="\n".join(layout(code, "    ") for code in body),
    )
    return text, printer.stored


def _is_data(value: object) -> bool:
    left_out: dict[str, Any] = {}
    encode(value, "", left_out)
    return not left_out

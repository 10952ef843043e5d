"""Records a release, for the tests beside this file. The fixtures hold commit d8923c5, and must never be renewed.

PYTHONPATH=/a/checkout/of/the/release:. python tests/release/record.py
"""

import enum
import importlib
import inspect
import json
import pkgutil
import re
import tarfile
import tempfile
import warnings
from pathlib import Path

import jax
import numpy as np

import compat
import functional
import zoo
from compat import dl4j
from functional.checkpoints.registry import name_of
from tests.release import outcomes, samples, surface

PACKAGES = (compat, functional, zoo)
ROOT = Path(functional.__file__).parents[1]
PUBLIC = """
compat compat.cli compat.dl4j compat.dl4j.java compat.paddle compat.tensorflow functional functional.tensorboard zoo
"""
NAMED_IN_PROSE = ["functional.generation.search:beam_search", "functional.generation.search:follow"]


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).partition(".")[0] in ("compat", "functional", "zoo")


def descendants(cls):
    return {kind for child in cls.__subclasses__() for kind in (child, *descendants(child))}


def documented():
    """The paths that the README, the docs and the notebooks import."""
    texts = [path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    for path in ROOT.glob("notebooks/*.ipynb"):
        texts += ["".join(cell["source"]) for cell in json.loads(path.read_text("utf-8"))["cells"]]
    statement = r"(?m)^ *from ((?:compat|functional|zoo)[\w.]*) import (\([^)]*|.*)"
    for module, names in re.findall(statement, "\n".join(texts)):
        yield from (f"{module}:{name}" for name in re.findall(r"(?:^\(?|,)\s*(\w+)", names.partition("#")[0]))


def exported(path):
    """``path``, or if that is a module, the paths of what it exports."""
    module = surface.resolve(path)
    yield path
    if inspect.ismodule(module):
        for name in getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"]):
            yield from exported(f"{path}{'' if path.endswith(':') else '.'}{name}")


def members(cls, public):
    """The methods and attributes that ``cls`` offers, but for those of a ``public`` base, which are listed there."""
    own = [base for base in cls.__mro__ if is_ours(base) and not any(base in other.__mro__ for other in public)]
    names = {name for base in own for name in vars(base) if name[0] != "_" and hasattr(cls, name)}
    names = {name for name in names if not any(hasattr(base, name) for base in public)}
    if hasattr(cls, "record"):  # a builder, whose chained methods `builder_methods` lists
        names -= {"record", "build", "clone"}
    if issubclass(cls, enum.Enum):
        names |= set(cls.__members__)
    if hasattr(cls, "snapshot"):  # a record: the rest is how it is read and lowered
        return {
            name
            for name in names - set(cls.fields)
            if re.fullmatch("[a-zA-Z0-9]*[A-Z][a-zA-Z0-9]*|clone|builder", name)
        }
    return {name for name in names if not (cls.__module__.startswith("compat.dl4j") and re.search("[a-z]_", name))}


def builder_methods(cls):
    builder = getattr(cls, "Builder", None)
    return set(dir(builder.__new__(builder))) if hasattr(builder, "record") else set()


def api():
    pending = [path for name in PUBLIC.split() for path in exported(f"{name}:")] + [*documented(), *NAMED_IN_PROSE]
    homes = {thing: path for path in reversed(pending) if inspect.isclass(thing := surface.resolve(path))}
    entries = {}
    for path in pending:
        thing, entry = surface.resolve(path), entries.setdefault(path, {})
        is_record = hasattr(thing, "snapshot") and hasattr(thing, "fields")
        if is_ours(thing) and callable(thing) and not is_record and not isinstance(thing, enum.EnumType):
            entry["signature"] = surface.parameters_of(thing)
        if inspect.isclass(thing) and is_ours(thing) and homes.setdefault(thing, path) == path:
            bases = [base for base in thing.__mro__[1:] if base in homes]
            entry["bases"] = [homes[base] for base in bases]
            pending += [f"{path}.{name}" for name in sorted(members(thing, bases))]
            if is_record:
                entry["overloads"] = {key: getattr(thing, key, ()) for key in ("signatures", "builder_signatures")}
                entry["overloads"] = {key: value for key, value in entry["overloads"].items() if value}
                entry["fields"] = sorted(set(thing.fields).difference(*(getattr(b, "fields", ()) for b in bases)))
                entry["builder"] = sorted(builder_methods(thing).difference(*map(builder_methods, bases)))
    return {path: {key: value for key, value in entry.items() if value} for path, entry in entries.items()}


def write(part, entries):
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(entries.items()))
    (surface.FIXTURES / f"{part}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def record_surface():
    for package in PACKAGES:
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith(".__main__"):
                importlib.import_module(module.name)
    classes = {name_of(cls): cls for cls in descendants(functional.Static) if is_ours(cls)}
    write("classes", {name: {"module": c.__module__, "fields": surface.fields_of(c)} for name, c in classes.items()})
    records = {f"{name}/{cls.__name__}": cls for name, root in dl4j.FAMILIES.items() for cls in root.members.values()}
    write("records", {path: surface.defaults_of(cls) for path, cls in records.items()})
    write("api", api())
    write("commands", surface.command_line())


def record_model(folder, model, batch):
    """A checkpoint after one update, so that the optimiser has a state; its source; and what it does next."""
    ports = model.graph.inputs, [port for port in model.graph.outputs if port.takes_labels]
    batch = functional.Batch(*(by_name(part, ports[index % 2]) for index, part in enumerate(batch)))
    arrays = outcomes.batch_arrays(batch)
    batch = outcomes.batch_from(arrays)
    if folder.name not in ("dl4j_refused", "functional_absent_optimizer", "paddle_search"):
        model = functional.train_step(model, batch)[0]
        arrays |= {f"update/{name}": x for name, x in outcomes.next_update(model, batch).items()}
    arrays |= {f"prediction/{name}": y for name, y in outcomes.predictions(model, batch).items()}
    assert all(np.isfinite(x).all() for x in arrays.values())
    functional.save(model, folder / "checkpoint")
    functional.export.to_python(model, folder / "exported.py")
    np.savez(folder / "expected.npz", **arrays)


def by_name(part, ports):
    if not isinstance(part, dict):
        part = dict(zip((port.name for port in ports), part if isinstance(part, tuple) else (part,), strict=False))
    return {name: x for name, x in part.items() if x is not None}


def anonymous(member):
    return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


def pack(folder):
    with tarfile.open(surface.FIXTURES / "models.tar.xz", "w:xz") as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name, filter=anonymous)


def main():
    warnings.simplefilter("ignore", compat.ConversionWarning)
    jax.config.update("jax_disable_most_optimizations", True)
    record_surface()
    with tempfile.TemporaryDirectory() as folder:
        for source in samples.SOURCES:
            for name, model, batch in source():
                record_model(Path(folder, name), model, batch)
        pack(Path(folder))


if __name__ == "__main__":
    main()

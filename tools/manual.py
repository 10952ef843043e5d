"""The parts of the manual that follow from the code.

MkDocs loads this as a hook, which adds the notebooks, the commands' help and a page for each public module. Run by
itself, it brings the table of supported DL4J classes up to date.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path

from typer.main import get_command
from typer.testing import CliRunner

from compat.cli.application import app
from compat.dl4j.schema.records import FAMILIES, Record

ROOT = Path(__file__).parents[1]
PACKAGES = (
    "functional",
    "functional.tensorboard",
    "zoo",
    "compat",
    "compat.dl4j",
    "compat.dl4j.java",
    "compat.paddle",
    "compat.tensorflow",
)


def public_names():
    """Each public module's name, with its public objects by name."""
    pending = list(PACKAGES)
    while pending:
        module = import_module(pending.pop(0))
        members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        modules = [member.__name__ for member in members.values() if inspect.ismodule(member)]
        pending[:0] = [name for name in modules if name.startswith("functional.")]
        yield module.__name__, {name: member for name, member in members.items() if not inspect.ismodule(member)}


def supported_classes():
    """The page that lists DL4J's classes, and the text that it should have."""

    def names(family):
        return sorted({kind.__name__ for kind in family.members.values() if kind.__module__.startswith("compat.dl4j.")})

    rows = sorted(f"| {name.capitalize()} | {', '.join(names(family))} |\n" for name, family in FAMILIES.items())
    page = next((ROOT / "docs").rglob("dl4j.md"))
    table = f"<!-- generated: support -->\n| Family | Classes |\n|---|---|\n{''.join(rows)}<!-- end -->"
    return page, re.sub(r"(?s)<!-- generated: support -->.*?<!-- end -->", table, page.read_text("utf-8"))


def entry(name, path, level=2):
    return f"::: {path}\n    options:\n      heading: {name}\n      toc_label: {name}\n      heading_level: {level}"


def own_path(member):
    """Where our source defines it, or None if it is another library's or is made at run time."""
    home = inspect.getmodule(member)
    ours = home.__name__.partition(".")[0] in PACKAGES and "<" not in member.__qualname__
    return f"{home.__name__}.{member.__qualname__}" if ours else None


def borrowed_methods(kind):
    """Functions that a class takes as methods, like `Model.predict`, which the source shows only as assignments."""
    functions = {name: value for name, value in vars(kind).items() if inspect.isfunction(value) and name[0] != "_"}
    return {name: own_path(f) for name, f in functions.items() if "." not in f.__qualname__ and own_path(f)}


def reference_page(module, members):
    entries = []
    for name, member in members.items():
        if inspect.isclass(member) and issubclass(member, Record):  # its fields and builder are in a derived docstring
            entries.append(f"## {name}\n\n{inspect.getdoc(member)}")
        elif hasattr(member, "__qualname__") and inspect.getmodule(member):
            entries.append(entry(name, own_path(member) or f"{module}.{name}"))
            if inspect.isclass(member):
                entries += [entry(method, path, level=3) for method, path in borrowed_methods(member).items()]
    return "\n\n".join([f"# {module}", *entries])


def commands_page():
    def section(name):
        text = CliRunner().invoke(app, [name, "--help"], prog_name="dl4jax", terminal_width=100).output
        return f"## {name}\n\n```text\n{text}```"

    return "\n\n".join(["# The commands", *map(section, get_command(app).commands)])


def on_config(config):
    modules = [module for module, _ in public_names()]
    config.nav.insert(-1, {"API": [*({module: f"api/{module}.md"} for module in modules), "api/commands.md"]})
    config.nav.insert(2, {"Notebooks": [f"notebooks/{path.name}" for path in sorted(ROOT.glob("notebooks/*.ipynb"))]})


def on_files(files, config):
    from mkdocs.structure.files import File

    for module, members in public_names():
        files.append(File.generated(config, f"api/{module}.md", content=reference_page(module, members)))
    files.append(File.generated(config, "api/commands.md", content=commands_page()))
    for path in ROOT.glob("notebooks/*.ipynb"):
        files.append(File(f"notebooks/{path.name}", str(ROOT), config.site_dir, config.use_directory_urls))


on_files.mkdocs_priority = 50  # before the plugin that renders notebooks


def on_page_content(html, **others):
    """The notebooks link to the pages as they lie in a clone."""
    return re.sub(r'href="\.\./docs/([^"#]*)\.md', r'href="../\1.html', html)


if __name__ == "__main__":
    page, text = supported_classes()
    page.write_text(text, "utf-8")

"""The docs' examples run, their links lead somewhere, and their generated tables are current."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

from compat.cli import main
from compat.dl4j.schema.records import FAMILIES
from tools.manual import public_names, supported_classes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    """The page's Python blocks and dl4jax commands, each padded so that a traceback gives its line in the page."""
    text, blocks = page.read_text("utf-8"), []
    for block in re.finditer(r"(?ms)^```(python|sh)\n(.*?)^```", text):
        commands = [shlex.split(line, comments=True)[1:] for line in re.findall(r"(?m)^dl4jax .*", block[2])]
        runs = "\n".join(f"assert not dl4jax({command!r})" for command in commands)
        if source := block[2] if block[1] == "python" else runs:
            blocks.append("\n" * text[: block.start(2)].count("\n") + source)
    return blocks


@pytest.mark.slow
@pytest.mark.promise
@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "members", dict(family.members))
    module = ModuleType(f"example_{page.stem}")
    module.dl4jax = main
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for source in examples(page):
        exec(compile(source, page, "exec"), vars(module))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_table_of_supported_classes_is_current():
    page, text = supported_classes()
    assert page.read_text("utf-8") == text, "run python tools/manual.py"


def test_every_public_name_has_a_docstring_of_its_own():
    def is_documented(name, member):
        return bool(member.__doc__) and not member.__doc__.startswith(f"{name}(")  # a dataclass's made-up one

    missing = [name for _, members in public_names() for name, x in members.items() if not is_documented(name, x)]
    assert not missing

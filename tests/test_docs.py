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
INSTALLING = ("make ", "pip install ", "python -m venv ")  # .ci/run does these


def blocks(page):
    """Each fenced block's language and text, padded so that a traceback gives its line in the page."""
    text = page.read_text("utf-8")
    for block in re.finditer(r"(?ms)^ *```(\w*)\n(.*?)^ *```", text):
        yield block[1], "\n" * text[: block.start(2)].count("\n") + block[2]


def commands(source, with_java):
    found = [shlex.split(line, comments=True)[1:] for line in re.findall(r"(?m)^dl4jax .*", source)]
    return [command for command in found if with_java == (command[0] == "verify" and "--expected" not in command)]


def java_commands(page):
    return [command for language, source in blocks(page) if language == "sh" for command in commands(source, True)]


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_is_of_a_kind_that_is_run(page):
    for language, source in blocks(page):
        assert language in ("python", "sh", "text"), source.strip()
        if language == "sh":
            assert all(line.startswith(("dl4jax ", *INSTALLING)) for line in source.strip().splitlines())


@pytest.mark.slow
@pytest.mark.promise
@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.usefixtures("beside_the_examples")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if {"python", "sh"} & dict(blocks(page)).keys()], ids=lambda page: page.name
)
def test_examples_run(page, monkeypatch):
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "members", dict(family.members))
    module = ModuleType(f"example_{page.stem}")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for language, source in blocks(page):
        if language == "python":
            exec(compile(source, page, "exec"), vars(module))
        elif language == "sh":
            for command in commands(source, with_java=False):
                assert not main(command), command


@pytest.mark.usefixtures("live_dl4j", "beside_the_examples")
@pytest.mark.parametrize("page", list(filter(java_commands, PAGES)), ids=lambda page: page.name)
def test_commands_that_need_java_run(page):
    for command in java_commands(page):
        assert not main(command), command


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

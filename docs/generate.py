"""Writes the tables of the docs that follow from the code: `python docs/generate.py`."""

import inspect
import re
from importlib import import_module
from pathlib import Path

from compat.dl4j.schema.records import FAMILIES, Record

PACKAGES = ("compat", "compat.dl4j", "zoo", "functional")


def built_in(kinds):
    return sorted({kind.__name__ for kind in kinds if kind.__module__.startswith("compat.dl4j.")})


def support_table():
    rows = [
        f"| {name.capitalize()} | {', '.join(built_in(family.members.values()))} |" for name, family in FAMILIES.items()
    ]
    return "\n".join(["| Family | Classes |", "|---|---|", *sorted(rows)])


def public_names():
    """Each public module's name, with its public objects by name."""
    pending = list(PACKAGES)
    while pending:
        module = import_module(pending.pop(0))
        members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        pending += [member.__name__ for member in members.values() if inspect.ismodule(member)]
        yield module.__name__, {name: member for name, member in members.items() if not inspect.ismodule(member)}


def summary(member):
    paragraph = " ".join(inspect.getdoc(member).split("\n\n")[0].split())
    return paragraph.replace("``", "`").replace("|", r"\|").removesuffix(":")


def api_tables():
    sections = []
    for module, members in public_names():
        listed = {
            name: member
            for name, member in members.items()
            if not (inspect.isclass(member) and issubclass(member, Record) and member.family)
        }
        rows = (f"| `{name}` | {summary(member)} |" for name, member in listed.items())
        sections.append("\n".join([f"## {module}", "", "| Name | |", "|---|---|", *rows]))
    return "\n\n".join(sections)


def generated_pages():
    """Each page that has a generated part, with the text that it should have."""
    for name, part, table in (("dl4j.md", "support", support_table()), ("api.md", "api", api_tables())):
        page = Path(__file__).with_name(name)
        before, _, after = re.split(rf"(?s)(<!-- generated: {part} -->.*?<!-- end -->)", page.read_text("utf-8"))
        yield page, f"{before}<!-- generated: {part} -->\n{table}\n<!-- end -->{after}"


if __name__ == "__main__":
    for page, text in generated_pages():
        page.write_text(text, "utf-8")

"""Griffe extensions that fit our docstrings for the manual."""

import re

from griffe import Extension


class FenceExamples(Extension):
    """Our examples and formulas stand outside any section, and Markdown needs them marked."""

    def on_instance(self, *, obj, **others):
        if obj.docstring:
            text = re.sub(r"(?m)^>>> .*(\n.+)*", "```pycon\n\\g<0>\n```", obj.docstring.value)
            obj.docstring.value = re.sub(r"(?m)::$", ":", text)


class ListMembers(Extension):
    """Named tuples and enums have no signature to show their members."""

    def on_class_members(self, *, cls, **others):
        if cls.docstring and {"NamedTuple", "JavaEnum"} & set(map(str, cls.bases)):
            names = [f"`{name}`" for name, member in cls.attributes.items() if not member.docstring]
            summary, *rest = cls.docstring.value.split("\n\n", 1)
            cls.docstring.value = "\n\n".join([summary, f"Members: {', '.join(names)}.", *rest])

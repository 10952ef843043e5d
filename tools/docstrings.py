"""A Griffe extension: our docstrings hold examples and formulas outside any section, which Markdown needs marked."""

import re

from griffe import Extension


class FenceExamples(Extension):
    def on_instance(self, *, obj, **others):
        if obj.docstring:
            text = re.sub(r"(?m)^>>> .*(\n.+)*", "```pycon\n\\g<0>\n```", obj.docstring.value)
            obj.docstring.value = re.sub(r"(?m)::$", ":", text)

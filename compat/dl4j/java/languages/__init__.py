"""Kotlin and Scala, lowered to the tree that Java parses to, so that one evaluator runs all three."""

from pathlib import PurePath

from compat.dl4j.java.languages.kotlin import Kotlin
from compat.dl4j.java.languages.scala import Scala
from compat.dl4j.java.syntax import Text

LANGUAGES: dict[str, type[Text]] = {".java": Text, ".kt": Kotlin, ".kts": Kotlin, ".scala": Scala, ".sc": Scala}


def parse(text: str, name: str) -> Text:
    """The file ``name``, in the language that its suffix says, or else as Java."""
    return LANGUAGES.get(PurePath(name).suffix.lower(), Text)(text, name)

"""Reads Java source by driving the Python builders. docs/reference/java.md describes what it follows."""

from compat.dl4j.java.loading import from_java
from compat.dl4j.java.reading import read_configuration

__all__ = ["from_java", "read_configuration"]

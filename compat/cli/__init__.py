"""The `dl4jax` command. Each command imports JAX only once it runs, so that help comes at once."""

from compat.cli.application import main

__all__ = ["main"]

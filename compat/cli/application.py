"""Gathers the commands, and turns a user's mistake into a short message."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Annotated

import typer

from compat.cli.convert import convert
from compat.cli.evaluate import evaluate
from compat.cli.info import info
from compat.cli.options import with_option_groups
from compat.cli.output import explain, printing_warnings
from compat.cli.predict import predict
from compat.cli.run import run
from compat.cli.summary import summary
from compat.cli.train import train
from compat.cli.verify import verify

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _caching(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def cached(**given: object) -> None:
        from functional import cache_compilations

        with suppress(OSError, RuntimeError):  # without a home to write in, a command is only slower
            cache_compilations()
        command(**given)

    return cached


for command in (summary, train, predict, evaluate, convert, verify):
    app.command()(_caching(with_option_groups(command)))
app.command(context_settings={"allow_interspersed_args": False})(_caching(run))
app.command()(_caching(info))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"dl4jax {version('dl4jax')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Run Deeplearning4j, legacy Paddle and TensorFlow 1 models on JAX.

    \b
    Example:
      dl4jax train examples/DigitsCnn.java --data digits --epochs 20 --out run
      dl4jax evaluate run --data digits
    """


def main(arguments: Sequence[str] | None = None) -> int | str | None:
    """Run the command line on ``arguments``, by default the process's own. Returns the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the terminal's encoding
    try:
        with printing_warnings():
            app(args=None if arguments is None else list(arguments), prog_name="dl4jax")
    except SystemExit as ending:
        return ending.code
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        if os.environ.get("DL4JAX_TRACEBACK"):
            raise
        print(f"error: {explain(error)}", file=sys.stderr)
        return 1
    return 0

"""``dl4jax run``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from compat.cli.options import BugCompatible, Release
from compat.common.sources import SourceFile
from compat.formats import FORMATS


def run(
    script: Annotated[Path, Argument(metavar="SCRIPT", help="A Python 2 or 3 program.", exists=True, dir_okay=False)],
    arguments: Annotated[list[str] | None, Argument(metavar="[ARGS]...", help="Passed on to it untouched.")] = None,
    python: Annotated[
        int | None, Option(min=2, max=3, metavar="2|3", help="Its language; by default inferred.")
    ] = None,
    release: Release = None,
    bug_compatible: BugCompatible = False,
) -> None:
    """Run a legacy Paddle script as it is, with Paddle's modules supplied.

    \b
    Examples:
      dl4jax run train.py
      dl4jax run --python 2 train.py --num_passes 5
    """
    from compat.common.file_kinds import refuse_if_certain
    from compat.paddle.scripts.runner import format_failure

    refuse_if_certain(SourceFile.of(script))
    try:
        run_script = FORMATS["paddle"].function("run")
        run_script(script, arguments or (), python=python, version=release, bug_compatible=bug_compatible)
    except Exception as error:  # the script's own, shown at its own lines
        print(format_failure(error).rstrip(), file=sys.stderr)
        raise Exit(1) from error

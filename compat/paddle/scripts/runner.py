"""Runs a Paddle script as it is, with ``paddle`` supplied for that run only."""

import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType

from compat.common import file_kinds
from compat.common.sources import SourceFile
from compat.paddle import v2
from compat.paddle.config import helpers
from compat.paddle.python2.importing import UserCode, is_library, supplying
from compat.paddle.python2.runtime import namespace, public
from compat.paddle.schema import data_types
from compat.paddle.schema.draft import Draft, drafting
from compat.paddle.schema.releases import known_release
from compat.paddle.scripts import providers

_LEAKED_MODULES = ("collections", "functools", "itertools", "logging")  # providers get them from `import *`
_HELPER_MODULES = (
    "activations", "attrs", "config_parser_utils", "data_sources", "evaluators", "layers", "networks", "optimizers",
    "poolings",
)  # fmt: skip


def run_script(
    path: str | os.PathLike[str],
    args: Sequence[str] = (),
    *,
    python: int | None = None,
    version: str | None = None,
    bug_compatible: bool = False,
) -> None:
    """Run the script ``path`` as ``__main__``. Its exceptions propagate.

    Args:
        path: A file of Python 2 or 3.
        args: Its command line.
        python: 2 or 3, in place of what the file shows.
        version: The release of Paddle whose defaults and formulas to follow.
        bug_compatible: Whether an early trainer's ``update_equation`` gets the gradient that is never reset.
    """
    source = SourceFile.of(path)
    if source.is_folder:
        raise IsADirectoryError(f"{path} is a folder, not a script")
    file_kinds.refuse_if_certain(source)
    draft = Draft(version=version and known_release(version), bug_compatible=bug_compatible)
    with running(source, draft, python, main=True, args=args) as (user, module):
        user.run_script(source.read(), str(source.path), module)


@contextmanager
def running(
    source: SourceFile, draft: Draft, python: int | None, *, main: bool, args: Sequence[str] = ()
) -> Iterator[tuple[UserCode, ModuleType]]:
    """The surroundings in which ``source`` runs, and the module for it: ``__main__``, or else that of a config."""
    module = ModuleType("__main__" if main else "__paddle_config__")
    vars(module).update({} if main else helpers.PARSER)
    folder, argv = source.path and source.path.resolve().parent, sys.argv
    with supplying(_modules() | {module.__name__: module}, folder, python) as user, drafting(draft):
        sys.argv = [source.name, *args]
        try:
            yield user, module
        finally:
            sys.argv = argv


def user_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames of the user's own code that ``error`` passed through since it entered the script."""
    frames = traceback.extract_tb(error.__traceback__)
    start = next((place for place, frame in enumerate(frames) if is_library(frame.filename)), 0)
    return [frame for frame in frames[start:] if not is_library(frame.filename)]


def format_failure(error: BaseException) -> str:
    """The traceback of a script's ``error``, with only the user's own lines."""
    plain = [(frame.filename, frame.lineno, frame.name, frame.line) for frame in user_frames(error)]
    heading = ["Traceback (most recent call last):\n"] if plain else []
    return "".join([*heading, *traceback.format_list(plain), *traceback.format_exception_only(error)]).rstrip()  # type: ignore[arg-type]


@cache
def _modules() -> dict[str, ModuleType]:
    provider: dict[str, object] = {"provider": providers.provider, "CacheType": providers.CacheType}
    provider |= {name: import_module(name) for name in _LEAKED_MODULES}
    contents = {
        "paddle": {},
        "paddle.trainer": {},
        "paddle.trainer.PyDataProvider2": public(data_types) | provider,
        "paddle.trainer.config_parser": helpers.PARSER,
        "paddle.trainer_config_helpers": helpers.HELPERS,
        **{f"paddle.trainer_config_helpers.{name}": helpers.HELPERS for name in _HELPER_MODULES},
        "paddle.trainer_config_helpers.layer_math": vars(helpers.LAYERS["layer_math"]),
    }
    modules = {name: namespace(name, content, {"__path__": []}) for name, content in contents.items()}
    modules |= dict(_with_submodules("paddle.v2", v2))
    for name, module in modules.items():
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(modules[parent], child, module)
    return modules


def _with_submodules(name: str, module: ModuleType) -> Iterator[tuple[str, ModuleType]]:
    yield name, module
    for child in getattr(module, "__all__", ()):
        if isinstance(inner := getattr(module, child), ModuleType):
            yield from _with_submodules(f"{name}.{child}", inner)

"""Runs the user's files with some modules supplied, and leaves the interpreter's imports as they were."""

import builtins
import importlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

from compat.paddle.python2.runtime import BUILTINS
from compat.paddle.python2.source import Dialect, compile_source

_SUPPLIED = ("paddle", "py_paddle")
_OURS = ("compat", "functional", "zoo")
_LIBRARIES = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "platstdlib", "purelib", "platlib")})


def is_library(filename: str) -> bool:
    """Whether ``filename`` is installed code, or ours, rather than the user's."""
    ours = (str(Path(__file__).parents[3] / package / "_")[:-1] for package in _OURS)
    installed = "site-packages" in Path(filename).parts
    return installed or filename.startswith((*_LIBRARIES, *ours, "<frozen"))


class UserCode(MetaPathFinder, Loader):
    """Finds and runs the user's own modules: those beside the script, and on paths that it adds."""

    def __init__(self, folder: Path | None, python: int | None) -> None:
        if python not in (None, 2, 3):
            raise ValueError(f"python must be 2 or 3, not {python!r}")
        self.dialect, self.loaded = Dialect() if python is None else Dialect(python, guessed=False), list[str]()
        self._forced, self._standard = python is not None, set(sys.path) - {str(folder)}

    def run_script(self, source: bytes, filename: str, module: ModuleType) -> None:
        """Run the main file, whose dialect the others follow unless they show their own."""
        code, self.dialect = compile_source(source, filename, self.dialect, forced=self._forced)
        module.__file__ = filename
        exec(code, self._scope(module, self.dialect))

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top in _SUPPLIED:
            raise ModuleNotFoundError(f"{name} is not supported; docs/reference/paddle.md lists what is", name=name)
        if top in _OURS or (path is None and name in sys.builtin_module_names):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, SourceFileLoader) or is_library(str(spec.origin)):
            return None
        roots = (Path(entry).resolve() for entry in sys.path if entry not in self._standard)
        if not any(Path(str(spec.origin)).resolve().is_relative_to(root) for root in roots):
            return None
        spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        self.loaded.append(module.__name__)
        filename = str(module.__file__)
        code, dialect = compile_source(Path(filename).read_bytes(), filename, self.dialect)
        exec(code, self._scope(module, dialect))

    @staticmethod
    def _scope(module: ModuleType, dialect: Dialect) -> dict[str, object]:
        vars(module)["__builtins__"] = BUILTINS | {"print": print} if dialect.major == 2 else builtins
        return vars(module)


@contextmanager
def supplying(modules: Mapping[str, ModuleType], folder: Path | None, python: int | None) -> Iterator[UserCode]:
    """Within the block, ``modules`` can be imported, and so can the user's own in ``folder``. Afterwards, neither."""
    user, path = UserCode(folder, python), sys.path[:]
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name in modules or _is_supplied(name)}
    sys.modules.update(modules)
    sys.meta_path.insert(0, user)
    sys.path[:0] = [] if folder is None else [str(folder)]
    importlib.invalidate_caches()
    try:
        yield user
    finally:
        sys.path[:] = path
        sys.meta_path.remove(user)
        for name in [*user.loaded, *modules, *filter(_is_supplied, sys.modules)]:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)


def _is_supplied(name: str) -> bool:
    return name.partition(".")[0] in _SUPPLIED

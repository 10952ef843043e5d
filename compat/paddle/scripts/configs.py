"""Runs a v1 config, and asks its provider what the inputs hold."""

import contextlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from compat.common.errors import ConversionError, located, warn
from compat.common.sources import Readable, SourceFile
from compat.paddle.config.settings import Settings
from compat.paddle.files.parameter_files import read_weights
from compat.paddle.lowering.input_types import describe_type, infer_types
from compat.paddle.lowering.models import build_optimizer, initial_value, lower
from compat.paddle.schema.data_types import InputType
from compat.paddle.schema.draft import Draft
from compat.paddle.schema.network import Network
from compat.paddle.schema.releases import known_release
from compat.paddle.scripts.providers import Feed
from compat.paddle.scripts.runner import running, user_frames
from functional import Model


@dataclass(frozen=True)
class Config:
    """A config that has run, and whose modules can still be imported. ``folder`` holds its file."""

    draft: Draft
    network: Network
    folder: Path

    def feed(self, role: str, seed: int = 0) -> Feed | None:
        """The provider for ``"train"`` or ``"test"``, if the config names one."""
        if role not in self.draft.data_sources:
            return None
        source, order = self.draft.data_sources[role], self.network.input_layer_names
        with blamed(f"provider {source.module}.{source.obj}"):
            try:
                return Feed(source, order, self.folder, seed, training=role == "train")
            except OSError:
                with contextlib.chdir(self.folder):
                    return Feed(source, order, self.folder, seed, training=role == "train")


def parse_config(config: Readable, values: Mapping[str, object] | None = None) -> Network:
    """Run a v1 config, and return its layers and its parameters' names, sizes and shapes. No array is made.

    It also describes some layers that `compat.load` refuses.
    """
    with opened(SourceFile.of(config), values, describing=True) as parsed:
        return parsed.network


@contextmanager
def opened(
    source: SourceFile,
    values: Mapping[str, Any] | None,
    version: str | None = None,
    python: int | None = None,
    *,
    describing: bool = False,
) -> Iterator[Config]:
    """Run the config ``source``: in the working folder as Paddle does, or if it misses a file there, in its own."""
    folder = source.path.resolve().parent if source.path else Path.cwd()
    filename, code = str(source.path.resolve()) if source.path else source.name, source.read()
    with ExitStack() as stack:
        for place in dict.fromkeys([Path.cwd(), folder]):
            stack.close()
            draft = Draft(values or {}, version and known_release(version), describing)
            user, module = stack.enter_context(running(source, draft, python, main=False))
            try:
                with blamed(source.name), contextlib.chdir(place):
                    user.run_script(code, filename, module)
                break
            except ConversionError as error:
                if place == folder or not isinstance(error.__cause__, OSError):
                    raise
        warn_of_unread(draft)
        with located(source.name):
            network = draft.whole_network()
        yield Config(draft, network, folder)


def warn_of_unread(draft: Draft) -> None:
    """A value that nothing asked for is most likely misspelt."""
    if unread := [name for name in draft.values if name not in draft.values_read]:
        warn(f"the values {unread} are not used; the config asks for {sorted(draft.values_read)}")


@contextmanager
def blamed(name: str) -> Iterator[None]:
    """Turn any failure of the user's code into a `ConversionError` that names its line, or else ``name``."""
    try:
        yield
    except (Exception, SystemExit) as error:
        place = next((f"{frame.filename}, line {frame.lineno}" for frame in reversed(user_frames(error))), name)
        text = str(error) if isinstance(error, ConversionError) else f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError):
            place, text = f"{error.filename}, line {error.lineno}", f"it is neither Python 2 nor 3: {error.msg}"
        raise ConversionError(f"{place}: {text}") from error


def with_types(network: Network, types: Mapping[str, InputType], why: str = "") -> Network:
    """``network`` with the input ``types``. Any others are inferred, with a warning that says ``why``."""
    inferred = infer_types(replace(network, input_types=types))
    for name, kind in types.items():
        if name not in inferred or not isinstance(kind, InputType):
            raise ConversionError(f"input_types needs a data_type for some of {list(inferred)}, not {name!r}: {kind!r}")
    if guessed := [name for name in network.input_layer_names if name in inferred and name not in types]:
        listing = ", ".join(f"{name}: {describe_type(inferred[name])}" for name in guessed[:6])
        more = " and so on" if len(guessed) > 6 else ""
        warn(f"{why}, so the layers decide the input types: {listing}{more}. `input_types=` can give others")
    return replace(network, input_types=inferred)


def build_model(network: Network, settings: Settings | None, weights: object, seed: int) -> Model:
    """The model that ``paddle train`` would start from."""
    lowered = lower(network)
    parameters = [slot.parameter for slot in lowered.origin.slots]
    if weights is None:
        values = {parameter.name: initial_value(network, parameter, seed) for parameter in parameters}
    else:
        values = read_weights(weights, parameters)
    clips = any(parameter.sparse_update for parameter in parameters)
    return lowered.model(values, build_optimizer(settings or Settings(), lowered.origin, clips=clips), seed)

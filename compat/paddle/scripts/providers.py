"""``paddle.trainer.PyDataProvider2``: the generators that feed a v1 config."""

import importlib
import logging
import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from compat.common.errors import ConversionError
from compat.paddle.config.settings import DataSource
from compat.paddle.schema.data_types import InputType
from compat.paddle.v2.minibatch import batch
from functional.core.files import decode_text


class CacheType:
    """Whether the first pass's samples are kept for the others."""

    NO_CACHE, CACHE_PASS_IN_MEM = range(2)


@dataclass(frozen=True)
class Provider:
    """A function ``(settings, file_name)`` that yields samples, with the options of its ``@provider``."""

    generator: Callable[..., Any]
    input_types: Any = None
    should_shuffle: Any = None
    pool_size: int = -1
    min_pool_size: int = -1
    can_over_batch_size: bool = True
    calc_batch_size: Callable[[Any], int] | None = None
    cache: int = CacheType.NO_CACHE
    check: bool = False
    check_fail_continue: bool = False
    init_hook: Callable[..., object] | None = None


def provider(*arguments: Any, **options: Any) -> Callable[[Callable[..., Any]], Provider]:
    """The decorator that makes a `Provider`, whose fields are its options. As in Paddle, others are ignored."""
    if "slots" in options and not arguments:
        options.setdefault("input_types", options["slots"])
    known = {name: value for name, value in options.items() if name in Provider.__dataclass_fields__}
    return lambda generator: Provider(generator, *arguments, **known)


class Feed:
    """A provider, set up for the files of ``source``. ``order`` is the network's inputs; ``folder`` the config's.

    Attributes:
        missing: The name of the list of files, if there is no such file.
    """

    def __init__(self, source: DataSource, order: Sequence[str], folder: Path, seed: int, *, training: bool) -> None:
        found = getattr(importlib.import_module(source.module), source.obj, None)
        if not isinstance(found, Provider):
            raise ConversionError(f"module {source.module!r} has no @provider named {source.obj!r}")
        self.provider, self._folder, self._cached = found, folder, list[Any]()
        self.missing, self._random = "", random.Random(seed)
        self._files = self._listed(source.files)
        own = {name: getattr(found, name) for name in ("should_shuffle", "pool_size")}
        self._settings = settings = SimpleNamespace(logger=logging.getLogger("paddle"), input_types=None, **own)
        settings.slots, settings.file_list = None, self._files
        if found.init_hook is not None:
            found.init_hook(settings, file_list=self._files, is_train=training, input_order=list(order), **source.args)
        self.types = _by_name(settings.input_types or found.input_types or settings.slots, order)
        choice = str(settings.should_shuffle).lower()
        self._shuffles = choice in ("1", "t", "true", "on") or (training and choice not in ("0", "f", "false", "off"))

    def samples(self) -> Iterator[Any]:
        """One pass, each sample a dict by data layer name."""
        if self.missing:
            raise ConversionError(f"there is no file {self.missing}, which should list the data files")
        size = self._settings.pool_size if self._settings.pool_size > 0 else sys.maxsize
        for pool in batch(self._read, size if self._shuffles else 1)():
            self._random.shuffle(pool)
            yield from pool

    def batches(self, size: int, fits: Callable[[Any], bool]) -> Iterator[list[Any]]:
        """One pass in batches. ``fits`` says whether a sample is sound, for a provider that skips the others."""
        options, chosen, filled = self.provider, list[Any](), 0
        for sample in self.samples():
            if options.check and options.check_fail_continue and not fits(sample):
                continue
            weight = options.calc_batch_size(list(sample.values())) if options.calc_batch_size else 1
            if chosen and (filled >= size or (filled + weight > size and not options.can_over_batch_size)):
                yield chosen
                chosen, filled = [], 0
            chosen.append(sample)
            filled += weight
        if chosen:
            yield chosen

    def _read(self) -> Iterator[Any]:
        if self._cached:
            yield from self._cached
            return
        seen, names = [], list(self.types)
        for file in self._random.sample(self._files, len(self._files)) if self._shuffles else self._files:
            for sample in self.provider.generator(self._settings, file):
                values = [sample.get(name) for name in names] if isinstance(sample, Mapping) else sample
                values = [sample] if len(names) == 1 and not isinstance(sample, Mapping) else list(values)
                if len(values) != len(names) or any(value is None for value in values):
                    raise ConversionError(f"{file}: a sample must hold one value for each of {names}: {sample!r:.80}")
                yield (named := dict(zip(names, values, strict=True)))
                seen += [named] if self.provider.cache else []
        self._cached = seen

    def _listed(self, files: object) -> list[str]:
        if not isinstance(files, list | tuple):
            listing = Path(self._located(str(files)))
            self.missing = "" if listing.is_file() else str(files)
            files = [] if self.missing else decode_text(listing.read_bytes()).splitlines()
        return [self._located(name.strip()) for name in files if name.strip()]

    def _located(self, name: str) -> str:
        """Paddle reads from the working folder; a file that is only beside the config is found too."""
        return name if Path(name).exists() or not (self._folder / name).exists() else str(self._folder / name)


def _by_name(types: Any, order: Sequence[str]) -> dict[str, InputType]:
    if not types:
        raise ConversionError("the provider sets no input_types")
    if isinstance(types, Mapping):
        types = [types.get(name) for name in order]
    if len(types) != len(order) or not all(isinstance(kind, InputType) for kind in types):
        raise ConversionError(f"the provider's input_types must give a type for each of the inputs {list(order)}")
    return dict(zip(order, types, strict=True))

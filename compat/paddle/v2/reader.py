"""``paddle.v2.reader``: functions from readers to readers. A reader is a function that returns an iterable."""

import itertools
import random
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from compat.paddle.python2.runtime import namespace
from compat.paddle.v2.minibatch import Reader, batch
from functional.core.files import decode_text

__all__ = [
    "ComposeNotAligned", "buffered", "chain", "compose", "creator", "decorator", "firstn", "map_readers", "shuffle",
    "xmap_readers",
]  # fmt: skip

Samples = Callable[[], Iterator[Any]]

_END = object()


class ComposeNotAligned(ValueError):
    """The readers of `compose` differ in length."""


def map_readers(func: Callable[..., object], *readers: Reader) -> Samples:
    """``func`` of one sample from each reader."""
    return lambda: map(func, *(reader() for reader in readers))


def shuffle(reader: Reader, buf_size: int) -> Samples:
    """Shuffles each run of ``buf_size`` samples, with Python's ``random``."""

    def shuffled() -> Iterator[Any]:
        for chunk in batch(reader, buf_size)():
            random.shuffle(chunk)
            yield from chunk

    return shuffled


def chain(*readers: Reader) -> Samples:
    """One reader after another."""
    return lambda: itertools.chain.from_iterable(reader() for reader in readers)


def compose(*readers: Reader, check_alignment: bool = True) -> Samples:
    """One sample from each reader, joined in one flat tuple."""

    def composed() -> Iterator[Any]:
        for parts in itertools.zip_longest(*(reader() for reader in readers), fillvalue=_END):
            if any(part is _END for part in parts):
                if check_alignment:
                    raise ComposeNotAligned("one of the composed readers has ended before the others")
                return
            yield tuple(item for part in parts for item in (part if isinstance(part, tuple) else (part,)))

    return composed


def firstn(reader: Reader, n: int) -> Samples:
    """The first ``n`` samples."""
    return lambda: itertools.islice(reader(), n)


def buffered(reader: Reader, size: int) -> Samples:
    """Reads up to ``size`` samples ahead, in another thread."""

    def ahead() -> Iterator[Any]:
        samples = iter(reader())
        results = xmap_readers(lambda _: next(samples, _END), itertools.count, 1, size)()
        return itertools.takewhile(lambda sample: sample is not _END, results)

    return ahead


def xmap_readers(
    mapper: Callable[[Any], Any], reader: Reader, process_num: int, buffer_size: int, order: bool = False
) -> Samples:
    """``mapper`` of each sample, in ``process_num`` threads. The order is always kept."""

    def mapped() -> Iterator[Any]:
        pool, pending = ThreadPoolExecutor(process_num), deque[Future[Any]]()
        try:
            for sample in reader():
                pending.append(pool.submit(mapper, sample))
                if len(pending) > buffer_size:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    return mapped


def _np_array(x: Any) -> Samples:
    return lambda: iter(x if x.ndim else [x])


def _text_file(path: str) -> Samples:
    return lambda: iter(decode_text(Path(path).read_bytes()).removesuffix("\n").split("\n"))


creator = namespace("paddle.v2.reader.creator", {"np_array": _np_array, "text_file": _text_file})
decorator = namespace(
    "paddle.v2.reader.decorator",
    {f.__name__: f for f in (ComposeNotAligned, buffered, chain, compose, firstn, map_readers, shuffle, xmap_readers)},
)

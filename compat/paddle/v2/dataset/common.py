"""Where the data sets' files are: ``$PADDLE_DATA_HOME/<set>/``, or else Paddle's own cache."""

import os
import tarfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, wraps
from pathlib import Path
from typing import ParamSpec

from compat.common.errors import ConversionError
from compat.paddle.v2.minibatch import Reader

__all__ = ["DATA_HOME", "download"]

Arguments = ParamSpec("Arguments")

DATA_HOME = "~/.cache/paddle/dataset"


def download(url: str, module_name: str, md5sum: object = None) -> str:
    """The path of the file that Paddle would have fetched from ``url``. It must be there already."""
    name, home = url.rpartition("/")[2], Path(os.environ.get("PADDLE_DATA_HOME", DATA_HOME)).expanduser()
    path = home / module_name / name
    if not path.is_file():
        raise FileNotFoundError(
            f"the data set {module_name} needs the file {path}. Nothing is downloaded: put {name} there,"
            " or set PADDLE_DATA_HOME to the folder that holds the sets"
        )
    return str(path)


def members(path: str, wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    """The names and contents of the ``wanted`` files in a tar, in its order. Nothing is extracted."""
    found = False
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if wanted(member.name) and (stream := archive.extractfile(member)):
                    found = True
                    yield member.name, stream.read()
    except (tarfile.TarError, EOFError, OSError) as error:
        raise ConversionError(f"{path} is cut, or is no tar file: {error}") from error
    if not found:
        raise ConversionError(f"{path} does not hold the files of this data set")


def lines(path: str, suffix: str) -> Iterator[str]:
    """The lines of the files in a tar whose names end in ``suffix``."""
    for _, content in members(path, lambda name: name.endswith(suffix)):
        yield from (line.decode(errors="surrogateescape") for line in content.splitlines())


def ranked(counts: Counter[str], cutoff: int) -> dict[str, int]:
    """Ids for the words seen more than ``cutoff`` times, commonest first, and last for ``<unk>``."""
    words = sorted((word for word in counts if counts[word] > cutoff), key=lambda word: (-counts[word], word))
    return {word: index for index, word in enumerate([*(word for word in words if word != "<unk>"), "<unk>"])}


def on_first_read(make: Callable[Arguments, Reader]) -> Callable[Arguments, Reader]:
    """``make``, put off until its reader is called, so that a script's network loads without its data."""

    @wraps(make)
    def put_off(*arguments: Arguments.args, **options: Arguments.kwargs) -> Reader:
        made = cache(lambda: make(*arguments, **options))
        return lambda: made()()

    return put_off

"""A v1 config together with the data of its provider: what ``paddle train`` ran."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from compat.common.errors import ConversionError, located, warn
from compat.common.sources import SourceFile
from compat.paddle.lowering.feeding import as_batch, read_columns
from compat.paddle.lowering.storage import origin_of
from compat.paddle.scripts.configs import blamed, build_model, opened, with_types
from compat.paddle.scripts.providers import Feed
from functional import Batch, Model

Batches = Callable[[], Iterator[Batch]]


@dataclass(frozen=True)
class Job:
    """A model, and for each list of files that its config names, a function that returns one pass of batches."""

    model: Model
    train: Batches | None
    test: Batches | None


@contextmanager
def open_job(
    config: str | os.PathLike[str],
    *,
    values: Mapping[str, object] | None = None,
    weights: object = None,
    version: str | None = None,
    seed: int = 0,
    batch_size: int | None = None,
) -> Iterator[Job]:
    """Run a v1 config and set up its provider, which can be read within the block.

    ``batch_size`` replaces the config's own. The other options are those of `compat.load`.
    """
    source = SourceFile.of(config)
    with opened(source, values, version) as parsed:
        settings, feeds = parsed.draft.settings, [parsed.feed(role, seed) for role in ("train", "test")]
        size = settings.batch_size if batch_size is None and settings else batch_size
        with located(source.name):
            if not any(feeds) or size is None or size < 1:
                raise ConversionError(
                    "to feed it, it must call define_py_data_sources2(...) and settings(batch_size=...)"
                )
            network = with_types(parsed.network, next(filter(None, feeds)).types)
            model = build_model(network, settings, weights, seed)
        if feeds[0] and feeds[1] and feeds[1].missing:  # or the first pass of training would end in an error
            warn(f"there is no file {feeds[1].missing}, so nothing is tested")
            feeds[1] = None
        yield Job(model, *(feed and partial(_batches, model, feed, size) for feed in feeds))  # type: ignore[arg-type]


def _batches(model: Model, feed: Feed, size: int) -> Iterator[Batch]:
    columns = origin_of(model).columns

    def fits(sample: object) -> bool:
        try:
            return bool(read_columns(columns, [sample], {}))
        except ValueError:
            return False

    with blamed("the provider"):
        for samples in feed.batches(size, fits):
            yield as_batch(model.graph, columns, read_columns(columns, samples, {}))

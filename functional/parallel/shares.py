"""Makes one stream of batches out of what several processes read."""

import warnings
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from functional.data.batch import Batch, count_examples
from functional.parallel.processes import from_all


class Share(NamedTuple):
    """This process's ``rows`` of a batch, where every device has the same number of rows."""

    rows: Batch


def fingerprint(arrays: object) -> np.uint32:
    """A checksum of the values in a tree of arrays."""
    crc = 0
    for leaf in jax.tree.leaves(arrays):
        crc = zlib.crc32(np.asarray(leaf).tobytes(), crc)
    return np.uint32(crc)


def same_everywhere(batches: Iterable[Batch], mesh: Mesh) -> Iterator[Batch | Share]:
    """Batches that every process reads whole. The first is compared, since otherwise most rows would be dropped."""
    for number, batch in enumerate(batches):
        if number == 0 and mesh.is_multi_process and len(set(from_all(fingerprint(batch)))) > 1:
            raise ValueError("the processes have different data: give all the same, or say own_share=True")
        yield batch


def joined_shares(batches: Iterable[Batch], mesh: Mesh) -> Iterator[Batch | Share]:
    """Batches made of one from each process, in their order. A process that has run out adds no rows."""
    if not mesh.is_multi_process:
        yield from batches
        return
    devices = np.bincount([device.process_index for device in mesh.devices.flat])
    remaining = iter(batches)
    batch = next(remaining)
    if len(set(from_all(fingerprint(batch)))) == 1:
        warnings.warn("own_share=True, but every process begins with the same examples", stacklevel=2)
    rows = count_examples(batch)
    while True:
        form = zlib.crc32(repr(jax.tree.map(lambda x: (x.shape[1:], x.dtype.name), batch)).encode())
        counts, forms = from_all(np.array([rows, form], np.uint32)).astype(np.int64).T
        if not counts.any():
            return
        if len(set(forms)) > 1:
            raise ValueError(
                "the processes' batches differ in more than their number of examples: pad sequences to one length, "
                "and give a mask and the same kind of labels everywhere"
            )
        even = (counts == devices * (counts.sum() // mesh.size)).all()
        yield Share(batch) if even else _gathered(batch, counts)
        following = next(remaining, None)
        batch, rows = (batch, 0) if following is None else (following, count_examples(following))


def _gathered(batch: Batch, counts: Any) -> Batch:
    """The whole batch on every process. Only a batch that does not divide evenly travels like this."""

    def gather(x: Any) -> Any:
        if not x.ndim:
            return x
        parts = from_all(np.resize(x, (counts.max(), *x.shape[1:])))
        return np.concatenate([part[:count] for part, count in zip(parts, counts, strict=True)])

    gathered: Batch = jax.tree.map(gather, batch)
    return gathered

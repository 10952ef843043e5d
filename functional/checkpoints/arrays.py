"""Lists of arrays in Orbax's format. They go by index, since Orbax confuses names that hold dots."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Sharding

from functional.core.numerics import is_key

Placement = Callable[[tuple[int, ...]], Sharding]
"""Where an array of some shape is to live."""


def snapshot(array: object) -> Any:
    """A copy that training in place cannot touch: on the host, unless other processes hold parts of it."""
    if isinstance(array, jax.Array):
        if is_key(array) or not (array.is_fully_addressable or array.is_fully_replicated):
            return array.copy()
        return np.array(array)
    return np.asarray(array, jax.dtypes.result_type(array))


def describe_array(array: Any) -> dict[str, Any]:
    """What `read_arrays` needs to know about an array."""
    if is_key(array):
        return describe_array(jax.random.key_data(array)) | {"key": str(jax.random.key_impl(array))}
    return {"shape": list(array.shape), "dtype": array.dtype.name}


@contextmanager
def writing_arrays(path: Path, groups: Mapping[str, Sequence[object]], packed: bool) -> Iterator[None]:
    """Entering starts to write each group of snapshots to ``path / name``. Leaving, in any thread, waits for that.

    Unless ``packed``, each array has files of its own, which is slower.
    """
    with orbax() as ocp, _without_tracebacks(path):
        # Orbax finds the parts that it packs by a pattern, in which it does not escape the path.
        packed = packed and not re.search(r"[][*?]", str(path))
        handlers = ocp.handlers.DefaultCheckpointHandlerRegistry()
        for name in groups:
            handlers.add(name, ocp.args.PyTreeSave, ocp.PyTreeCheckpointHandler(use_ocdbt=packed))
        checkpointer = ocp.AsyncCheckpointer(ocp.CompositeCheckpointHandler(handler_registry=handlers))
        try:
            trees = {name: ocp.args.PyTreeSave(_tree(arrays)) for name, arrays in groups.items()}
            checkpointer.save(path, args=ocp.args.Composite(**trees))
            yield
        finally:
            checkpointer.close()


def read_arrays(path: Path, described: Sequence[Mapping[str, Any]], placement: Placement | None) -> list[jax.Array]:
    """One group, in the dtypes that it was saved in. With a ``placement``, each process reads only its own parts."""
    with jax.enable_x64(True):
        stored = _stored(path, described, placement)
        return [_restored(stored.pop(0), each, placement) for each in described]


def check_arrays(path: Path, described: Sequence[Mapping[str, Any]]) -> None:
    """Read one group, without touching a device, to raise whatever `read_arrays` would."""
    _stored(path, described, None)


def _stored(path: Path, described: Sequence[Mapping[str, Any]], placement: Placement | None) -> list[Any]:
    with orbax() as ocp:

        def request(shape: tuple[int, ...]) -> Any:
            if placement is None:
                return ocp.RestoreArgs(restore_type=np.ndarray)
            return ocp.ArrayRestoreArgs(restore_type=jax.Array, sharding=placement(shape))

        requests = {str(i): request(tuple(each["shape"])) for i, each in enumerate(described) if all(each["shape"])}
        alone = ocp.options.MultiprocessingOptions(primary_host=None, active_processes={jax.process_index()})
        with ocp.Checkpointer(ocp.PyTreeCheckpointHandler(), multiprocessing_options=alone) as checkpointer:
            stored = checkpointer.restore(path, args=ocp.args.PyTreeRestore(restore_args=requests))
    return [_checked(stored.get(str(index)), each) for index, each in enumerate(described)]


def _checked(array: Any, described: Mapping[str, Any]) -> Any:
    shape, dtype = tuple(described["shape"]), described["dtype"]
    if not all(shape):
        array = np.zeros(shape, dtype)
    if array is None or array.shape != shape or array.dtype.name != dtype:
        raise ValueError(f"the stored arrays lack one of {dtype}{list(shape)}")
    return array


def _restored(array: Any, described: Mapping[str, Any], placement: Placement | None) -> jax.Array:
    if not isinstance(array, jax.Array):
        array = jax.device_put(array, placement and placement(array.shape))
    restored: jax.Array = jax.random.wrap_key_data(array, impl=described["key"]) if "key" in described else array
    return restored


def _tree(arrays: Sequence[Any]) -> dict[str, object]:
    plain = (snapshot(jax.random.key_data(array)) if is_key(array) else array for array in arrays)
    return {str(index): array for index, array in enumerate(plain) if array.size}  # Orbax refuses empty arrays


@contextmanager
def _without_tracebacks(path: Path) -> Iterator[None]:
    """Each of Orbax's threads logs a failure at length, before the caller gets it as an exception."""

    def is_news(record: logging.LogRecord) -> bool:
        if record.levelno < logging.ERROR:
            return "Skipping merge of OCDBT" not in str(record.msg)  # said of every save that is not packed
        return not (record.exc_info or str(path) in record.getMessage())

    logging.getLogger("absl").addFilter(is_news)
    try:
        yield
    finally:
        logging.getLogger("absl").removeFilter(is_news)


@contextmanager
def orbax() -> Iterator[Any]:
    """Orbax, which is slow to import, kept from installing a root logging handler as it does where there is none."""
    stand_in = logging.StreamHandler()
    if not logging.root.handlers:
        logging.root.addHandler(stand_in)
    try:
        import orbax.checkpoint

        yield orbax.checkpoint
    finally:
        logging.root.removeHandler(stand_in)

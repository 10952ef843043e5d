"""Lists of arrays in Orbax's format. They go by index, since Orbax confuses names that hold dots."""

import logging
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
def writing_arrays(path: Path, groups: Mapping[str, Sequence[object]]) -> Iterator[None]:
    """Entering starts to write each group of snapshots to ``path / name``. Leaving, in any thread, waits for that."""
    with orbax() as ocp:
        checkpointer = ocp.AsyncCheckpointer(ocp.CompositeCheckpointHandler())
        try:
            trees = {name: ocp.args.PyTreeSave(_tree(arrays)) for name, arrays in groups.items()}
            checkpointer.save(path, args=ocp.args.Composite(**trees))
            yield
        finally:
            checkpointer.close()


def read_arrays(path: Path, described: Sequence[Mapping[str, Any]], placement: Placement | None) -> list[jax.Array]:
    """One group, in the dtypes that it was saved in. With a ``placement``, each process reads only its own parts."""
    with orbax() as ocp, jax.enable_x64(True):

        def request(shape: tuple[int, ...]) -> Any:
            if placement is None:
                return ocp.RestoreArgs(restore_type=np.ndarray)
            return ocp.ArrayRestoreArgs(restore_type=jax.Array, sharding=placement(shape))

        requests = {str(i): request(tuple(each["shape"])) for i, each in enumerate(described) if all(each["shape"])}
        alone = ocp.options.MultiprocessingOptions(primary_host=None, active_processes={jax.process_index()})
        with ocp.Checkpointer(ocp.PyTreeCheckpointHandler(), multiprocessing_options=alone) as checkpointer:
            stored = checkpointer.restore(path, args=ocp.args.PyTreeRestore(restore_args=requests))
        return [_restored(stored.pop(str(i), None), each, placement) for i, each in enumerate(described)]


def _restored(array: Any, described: Mapping[str, Any], placement: Placement | None) -> jax.Array:
    shape, dtype = tuple(described["shape"]), described["dtype"]
    if not all(shape):
        array = np.zeros(shape, dtype)
    if array is None or array.shape != shape or array.dtype.name != dtype:
        raise ValueError(f"the stored arrays lack one of {dtype}{list(shape)}")
    if not isinstance(array, jax.Array):
        array = jax.device_put(array, placement and placement(shape))
    restored: jax.Array = jax.random.wrap_key_data(array, impl=described["key"]) if "key" in described else array
    return restored


def _tree(arrays: Sequence[Any]) -> dict[str, object]:
    plain = (snapshot(jax.random.key_data(array)) if is_key(array) else array for array in arrays)
    return {str(index): array for index, array in enumerate(plain) if array.size}  # Orbax refuses empty arrays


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

"""Starting several processes, and keeping them in step. With one process, none of it does anything."""

import os
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils


def join_processes(coordinator: str | None = None, count: int | None = None, index: int | None = None) -> None:
    """Make this process one of ``count`` that train together. Call it before anything else that uses JAX.

    Args:
        coordinator: ``host:port`` of process 0, which listens on that address.
        count: The number of processes.
        index: This one's number, from 0.

    Under SLURM or Open MPI, JAX finds what is left out. Elsewhere, with no argument, the process stays alone.
    """
    launched = any(int(os.environ.get(name, 1)) > 1 for name in ("SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"))
    given = [value is not None for value in (coordinator or os.environ.get("JAX_COORDINATOR_ADDRESS"), count, index)]
    if count is not None and (count < 1 or not 0 <= (index or 0) < count):
        raise ValueError(f"the process index must be from 0 to count - 1, but is {index} with a count of {count}")
    if count == 1 or jax.distributed.is_initialized() or not (launched or any(given)):
        return
    if not (launched or all(given)):
        raise ValueError("outside SLURM, several processes need the coordinator's address, their count and an index")
    loopback = coordinator is not None and coordinator.startswith(("127.", "localhost:", "[::1]"))
    jax.distributed.initialize(coordinator, count, index, coordinator_bind_address=coordinator if loopback else None)
    wait_for_all()  # connect while all are in step: Gloo gives up on a process that comes 30 s late to the first sum


def is_primary() -> bool:
    """Whether this is the process that writes what is written once, and shows progress."""
    return jax.process_index() == 0


def wait_for_all() -> None:
    """Return once every process has called this."""
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices("dl4jax")


def from_all(value: object) -> Any:
    """Every process's arrays ``value``, stacked on a new first axis."""
    if jax.process_count() == 1:
        return jax.tree.map(lambda leaf: np.asarray(leaf)[None], value)
    return multihost_utils.process_allgather(value)


def anywhere(flag: int) -> int:
    """The largest of the processes' flags. Whatever depends on a clock or a signal must be decided through this."""
    return int(from_all(np.int32(flag)).max()) if jax.process_count() > 1 else int(flag)

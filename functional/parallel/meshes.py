"""Where arrays live on a mesh."""

from collections.abc import Callable

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "devices"


def device_mesh(count: int | None = None) -> Mesh:
    """A mesh of the first ``count`` devices, or of all the devices of all processes."""
    devices = jax.devices()
    if count is not None and not 1 <= count <= len(devices):
        raise ValueError(
            f"{count} devices were asked for, and JAX has {len(devices)}. "
            "For virtual ones on a CPU, set JAX_NUM_CPU_DEVICES before Python starts"
        )
    return Mesh(np.array(devices[:count]), (AXIS,))


def flatten(mesh: Mesh) -> Mesh:
    """The devices of ``mesh`` on one axis, process by process, with the layout of results left to the compiler."""
    if not isinstance(mesh, Mesh):
        raise TypeError(f"mesh must be a jax.sharding.Mesh, such as functional.device_mesh(), not {mesh!r}")
    return Mesh(np.array(sorted(mesh.devices.flat, key=lambda device: device.process_index)), (AXIS,))


def placement(mesh: Mesh, *, shard: bool) -> Callable[[tuple[int, ...]], NamedSharding]:
    """The sharding for each shape in a model: whole on every device, or split on its longest axis that divides."""
    mesh = flatten(mesh)

    def place(shape: tuple[int, ...]) -> NamedSharding:
        even = [axis for axis, size in enumerate(shape) if size % mesh.size == 0]
        if not (shard and even and len(shape) > 1):  # vectors are not worth the traffic
            return NamedSharding(mesh, PartitionSpec())
        return NamedSharding(mesh, PartitionSpec(*[None] * max(even, key=shape.__getitem__), AXIS))

    return place

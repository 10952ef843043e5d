"""How a model and its batches are laid out: on one device, or over a mesh.

On a mesh the program stays the one-device program, on arrays that are global. The compiler adds the communication, so
batch statistics, masks and random draws need no special case.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from functional.core.numerics import is_key
from functional.data.batch import Batch, count_examples
from functional.parallel.meshes import AXIS, device_mesh, flatten, placement
from functional.parallel.processes import from_all
from functional.parallel.shares import Share, fingerprint, joined_shares, same_everywhere

if TYPE_CHECKING:
    from functional.model import Model

Tree = TypeVar("Tree")


@dataclass(frozen=True)
class Layout:
    """Everything on the default device."""

    def adopt(self, model: "Model") -> "Model":
        """A model in this layout with buffers of its own, which training may consume."""
        return _map_arrays(lambda leaf: jnp.array(leaf, jnp.result_type(leaf)), model)

    def borrow(self, model: "Model") -> "Model":
        """The model in this layout, for inference only. What is already in place is not copied."""
        return model

    def release(self, model: "Model") -> "Model":
        """The model as the user gets it back."""
        return model

    def feed(self, batches: Iterable[Batch]) -> Iterable[Batch]:
        """One pass of checked batches, ready for a compiled function."""
        return batches

    def split(self, batch: Batch) -> Batch:
        """Inside a compiled function: the batch, with its examples dealt out to the devices."""
        return batch

    def whole(self, tree: Tree) -> Tree:
        """Inside a compiled function: results that every process can read."""
        return tree


@dataclass(frozen=True)
class MeshLayout(Layout):
    """Examples split over ``mesh``; the model whole on each device or, with ``shard``, split as well."""

    mesh: Mesh
    shard: bool = False
    own_share: bool = False

    def adopt(self, model: "Model") -> "Model":
        return self._placed(model, lambda leaf, sharding: jax.device_put(leaf.copy(), sharding))

    def borrow(self, model: "Model") -> "Model":
        return self._placed(model.replace(opt_state=()), lambda leaf, sharding: leaf)

    def release(self, model: "Model") -> "Model":
        return model if self.shard else _map_arrays(lambda leaf: _on_default_device(leaf.addressable_data(0)), model)

    def feed(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in (joined_shares if self.own_share else same_everywhere)(batches, self.mesh):
            if isinstance(batch, Share):
                yield jax.tree.map(
                    lambda x: jax.make_array_from_process_local_data(self._rows(x), np.array(x)), batch.rows
                )
            else:  # only inside a compiled function can an array be split unevenly
                even = count_examples(batch) % self.mesh.size == 0
                yield jax.tree.map(lambda x, even=even: _from_host(x, self._rows(x) if even else self._whole), batch)

    def split(self, batch: Batch) -> Batch:
        split: Batch = jax.tree.map(lambda x: jax.lax.with_sharding_constraint(x, self._rows(x)), batch)
        return split

    def whole(self, tree: Tree) -> Tree:
        whole: Tree = jax.lax.with_sharding_constraint(tree, self._whole)
        return whole

    def pin(self, model: "Model") -> "Model":
        """Inside a compiled function: the model, laid out as `adopt` does it."""
        place = placement(self.mesh, shard=self.shard)
        return _map_arrays(lambda leaf: jax.lax.with_sharding_constraint(leaf, place(leaf.shape)), model)

    @property
    def _whole(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec())

    def _rows(self, array: Any) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec(AXIS)) if array.ndim else self._whole

    def _placed(self, model: "Model", if_on_mesh: Callable[[jax.Array, NamedSharding], jax.Array]) -> "Model":
        place = placement(self.mesh, shard=self.shard)

        def move(leaf: Any) -> jax.Array:
            sharding = place(np.shape(leaf))
            return if_on_mesh(leaf, sharding) if self._holds(leaf) else _from_host(leaf, sharding)

        if jax.process_count() > 1:
            local = [leaf for leaf in jax.tree.leaves((model.params, model.key)) if not self._holds(leaf)]
            if len(set(from_all(fingerprint(local)))) > 1:
                raise ValueError("the processes start from different models: give them all the same seed or file")
        return _map_arrays(move, model)

    def _holds(self, leaf: object) -> bool:
        return getattr(getattr(leaf, "sharding", None), "mesh", None) == self.mesh


def choose_layout(mesh: Mesh | None, *, shard: bool = False, own_share: bool = False) -> Layout:
    """The layout for these arguments of `fit`. Where there is need of a mesh and none is given, it has every device."""
    if mesh is None and not shard and jax.process_count() == 1:
        return Layout()
    mesh = flatten(device_mesh() if mesh is None else mesh)
    if len({device.process_index for device in mesh.devices.flat}) < jax.process_count():
        raise ValueError("the mesh must have devices of every process, as functional.device_mesh() does")
    return MeshLayout(mesh, shard, own_share)


def _map_arrays(function: Callable[[Any], Any], model: "Model") -> "Model":
    with model.numerics.scope():
        mapped: Model = jax.tree.map(function, model)
    return mapped


def _from_host(array: Any, sharding: NamedSharding) -> jax.Array:
    """A copy of an array that every process has, of which each device gets only its part."""
    if is_key(array):
        data = _from_host(jax.random.key_data(array), sharding)
        key: jax.Array = jax.random.wrap_key_data(data, impl=jax.random.key_impl(array))
        return key
    host = np.asarray(array, jnp.result_type(array))
    return jax.make_array_from_callback(host.shape, sharding, lambda index: np.array(host[index]))


def _on_default_device(array: jax.Array) -> Any:
    """An ordinary array, bound to no device."""
    if is_key(array):
        return jax.random.wrap_key_data(_on_default_device(jax.random.key_data(array)), impl=jax.random.key_impl(array))
    return jax.device_put(np.array(array))

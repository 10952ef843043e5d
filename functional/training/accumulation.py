"""One update from several batches, for a batch that would not fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.core.layer import Variables
from functional.core.programs import bounded_jit
from functional.data.batch import Batch, MemberBatches, count_examples, read_batch
from functional.kernels.compiling import tuned_jit
from functional.model import Model
from functional.model.ensembles import count_members
from functional.model.objective import sum_and_count, total_penalty
from functional.model.update import apply_gradients, context_of, overlay, score, trainable_params
from functional.parallel.layouts import Layout, MeshLayout


class Group(NamedTuple):
    """The batches of one update. To the loop they are one batch."""

    batches: list[Batch]
    size: int = 1


class _Sum(NamedTuple):
    grads: Variables
    loss: Array
    statistics: Variables


class Accumulator:
    """A `Dispatcher` whose update is that of ``count`` batches joined, but for their batch statistics and noise."""

    def __init__(self, count: int, layout: Layout) -> None:
        self._count, self._layout = count, layout

    def chunks(self, batches: Iterable[Batch], limit: Callable[[], int | None]) -> Iterator[Group]:
        """``batches`` in groups. The last of an epoch may be short."""
        copies = (jax.tree.map(lambda x: x.copy(), batch) for batch in batches)  # an iterator may reuse its buffers
        while group := list(islice(copies, self._count)):
            yield Group(group)

    def train(self, model: Model, group: Group) -> tuple[Model, np.ndarray]:
        """Make the update, consuming ``model``. Returns its loss, ``[1, 1]``."""
        counts = np.sum(jax.device_get([_counts(self._layout, model, batch) for batch in group.batches]), 0)
        divisors, total = np.where(counts == 0, 1, counts), _nothing(model)
        for index, batch in enumerate(group.batches):
            total = _add(total, self._layout, model, batch, divisors, index)
        model, loss = _apply(model, self._layout, total, sum(map(count_examples, group.batches)))
        return model, np.asarray(loss)[None, None]


def _for_members(function: Callable[..., Any], model: Model, batch: Batch | None, *own: Any) -> Any:
    axes = 0, 1 if isinstance(batch, MemberBatches) else None, *[0] * len(own)
    return (jax.vmap(function, axes) if count_members(model) else function)(model, batch, *own)


def _parts(model: Model, batch: Batch) -> tuple[Array, Array, Variables]:
    """Each output's summed loss, the count that it is to be divided by, and the statistics after the batch."""
    feed = read_batch(model.graph, batch)
    result = score(model, feed, training=True)[2]
    parts = (sum_and_count(port, result.signals, feed) for port in model.graph.outputs if port.loss is not None)
    sums, counts = zip(*parts, strict=True)
    return jnp.stack(sums), jnp.array(counts, sums[0].dtype), result.statistics


@partial(bounded_jit, static_argnums=0)
def _counts(layout: Layout, model: Model, batch: Batch) -> Any:
    """They depend on masks alone, so the compiler leaves out the network."""
    return layout.whole(_for_members(_parts, model, layout.split(batch))[1])


@bounded_jit
def _nothing(model: Model) -> _Sum:
    loss = jnp.zeros(jnp.shape(model.step), jnp.promote_types(model.dtype, "float32"))
    return _Sum(jax.tree.map(jnp.zeros_like, trainable_params(model)), loss, jax.tree.map(jnp.copy, model.statistics))


@partial(tuned_jit, static_argnums=1, donate_argnums=0)
def _add(total: _Sum, layout: Layout, model: Model, batch: Batch, divisors: np.ndarray, index: int) -> _Sum:
    def add(model: Model, batch: Batch, total: _Sum, divisors: Array) -> _Sum:
        model = model.replace(statistics=total.statistics, key=jax.random.fold_in(model.key, index))

        def share(params: Variables) -> tuple[Array, Variables]:
            sums, _, statistics = _parts(model.replace(params=overlay(model.params, params)), batch)
            return (sums / divisors).sum(), statistics

        (loss, statistics), grads = jax.value_and_grad(share, has_aux=True)(trainable_params(model))
        return _Sum(jax.tree.map(jnp.add, total.grads, grads), total.loss + loss, statistics)

    added: _Sum = _for_members(add, model, layout.split(batch), total, divisors)
    return added


@partial(bounded_jit, static_argnums=(1, 3), donate_argnums=0)
def _apply(model: Model, layout: Layout, total: _Sum, examples: int) -> tuple[Model, Array]:
    def apply(model: Model, _: None, total: _Sum) -> tuple[Model, Array]:
        def penalty(params: Variables) -> Array:
            context = context_of(model, examples, training=True)
            return jnp.asarray(total_penalty(model.graph, overlay(model.params, params), context), total.loss.dtype)

        value, slopes = jax.value_and_grad(penalty)(trainable_params(model))
        grads = total.grads if model.optimizer.applies_penalties else jax.tree.map(jnp.add, total.grads, slopes)
        loss = total.loss + value
        return apply_gradients(model, grads, examples, total.statistics, value=loss, grad=grads), loss

    model, loss = _for_members(apply, model, None, total)
    return layout.pin(model) if isinstance(layout, MeshLayout) else model, layout.whole(loss)

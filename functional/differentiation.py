"""The parts of a training step, one at a time: for external errors, for your own updates, and for checks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.flatten_util import ravel_pytree
from numpy.typing import NDArray

from functional.core.layer import Carry, Context, Variables
from functional.core.programs import bounded_jit
from functional.data.batch import Batch, read_batch
from functional.graph.ports import Output
from functional.model import Model
from functional.model.ensembles import require_single
from functional.model.execution import run
from functional.model.inference import present
from functional.model.objective import output_loss
from functional.model.procedures import Standard
from functional.model.step import bare, check_batch
from functional.model.update import context_of, overlay, score, trainable, trainable_params
from functional.optimizers import SGD

__all__ = ["backpropagate", "check_gradients", "example_losses", "forward", "gradients", "optimizer_step"]


class Outputs(NamedTuple):
    """A forward pass: an array for each port, the running statistics after it, and the recurrent state after it."""

    values: tuple[Array, ...]
    statistics: Variables
    carry: Carry


class Gradients(NamedTuple):
    """The gradients of the trainable ``params`` and of the floating-point ``inputs``, each by name.

    ``statistics`` are the running statistics after the forward pass.
    """

    params: Variables
    inputs: dict[str, Array]
    statistics: Variables


def forward(
    model: Model,
    inputs: Any,
    *,
    mask: Any = None,
    ports: Sequence[Output] | None = None,
    training: bool = False,
    carry: Carry = None,
) -> Outputs:
    """`predict` with every choice open: any nodes as ``ports``, either mode, and a recurrent state to start from.

    Noise in training mode follows from the model's key and step, as it does in the next update.
    """
    ports = model.graph.outputs if ports is None else tuple(ports)
    with model.numerics.scope(model.params, inputs):
        batch = model.checker(tuple(port.name for port in ports)).inputs(inputs, mask)
        outputs: Outputs = _forward(_numbers(model), batch, carry, ports, training)
    return outputs


def backpropagate(
    model: Model, inputs: object, errors: object, *, mask: object = None, training: bool = True, carry: Carry = None
) -> Gradients:
    """The vector-Jacobian product of `forward`: the gradients of ``sum(errors * outputs)``, with no penalties.

    ``errors`` is an array in the shape of the output, or a tuple with one for each output. Unlike `forward`, it runs
    in training mode, with dropout, unless ``training=False``: give both the same mode.
    """
    names = tuple(port.name for port in model.graph.outputs)
    errors = errors if isinstance(errors, tuple) else (errors,)
    if len(errors) != len(names):
        raise ValueError(f"expected {len(names)} array(s) of errors, for {list(names)}, but got {len(errors)}")
    with model.numerics.scope(model.params, inputs):
        batch = model.checker(names).inputs(inputs, mask)
        errors = tuple(jnp.asarray(error, model.dtype) for error in errors)
        result: Gradients = _backpropagate(_numbers(model), batch, carry, errors, training)
    return result


def gradients(model: Model, batch: object, *, penalties: bool = True, carry: Carry = None) -> tuple[Array, Gradients]:
    """`loss` and its gradients. Without ``penalties``, they count in the loss and not in the gradients."""
    with model.numerics.scope(model.params, batch):
        result: tuple[Array, Gradients] = _gradients(_numbers(model), check_batch(model, batch), carry, penalties)
    return result


def example_losses(model: Model, batch: object) -> Array:
    """Each example's loss in inference, ``[batch]``: summed over steps and outputs, with no penalties."""
    with model.numerics.scope(model.params, batch):
        losses: Array = _example_losses(_numbers(model), check_batch(model, batch))
    return losses


def optimizer_step(model: Model, grads: Variables, batch_size: int) -> tuple[Variables, optax.OptState]:
    """What the optimiser would add to the trainable arrays for the batch-mean ``grads``, and its state after that."""
    with model.numerics.scope(model.params, grads):
        result: tuple[Variables, optax.OptState] = _optimizer_step(bare(model), grads, batch_size)
    return result


@dataclass(frozen=True)
class GradientCheck:
    """Derivatives by autodiff and by finite differences, for the entries ``places``: ``(node, name, flat index)``.

    It is true if none of them failed.
    """

    places: tuple[tuple[str, str, int], ...]
    analytic: np.ndarray
    numeric: np.ndarray
    relative_error: np.ndarray
    failed: NDArray[np.bool_]

    def __bool__(self) -> bool:
        return not self.failed.any()

    def __str__(self) -> str:
        lines = [
            "{}/{}[{}]: ".format(*self.places[i]) + f"autodiff {self.analytic[i]:.8g}, numeric {self.numeric[i]:.8g}"
            for i in np.flatnonzero(self.failed)[:10]
        ]
        return "\n".join([f"{self.failed.sum()} of {len(self.places)} derivatives failed the check", *lines])


def check_gradients(
    model: Model,
    batch: object,
    *,
    epsilon: float = 1e-6,
    max_relative_error: float = 1e-5,
    min_absolute_error: float = 1e-8,
    per_array: int | None = None,
    exclude: Collection[tuple[str, str]] = (),
) -> GradientCheck:
    """Compare the gradient of `loss` with central differences of it, in float64 whatever the model's dtype.

    With ``a`` from autodiff and ``d`` from differences, an entry fails if ``abs(a - d) / (abs(a) + abs(d))`` is above
    ``max_relative_error`` or is NaN, unless ``abs(a - d)`` is below ``min_absolute_error``. Noise is held fixed.

    Args:
        model: The model. Frozen parameters are not checked.
        batch: Inputs and labels.
        epsilon: The step to either side.
        max_relative_error: See above.
        min_absolute_error: See above.
        per_array: Check at most this many entries of each array, evenly spread.
        exclude: The ``(node, name)`` of arrays to leave out.
    """
    if not 0 < epsilon <= 0.1 or max_relative_error <= 0:
        raise ValueError(f"epsilon must lie in (0, 0.1] and the tolerance above 0; got {epsilon}, {max_relative_error}")
    model = model.with_numerics(dtype="float64", compute=None)
    places, indices, start = [], [], 0
    for path, array in jax.tree.leaves_with_path(trainable_params(model)):
        node, name = (part.key for part in path)
        count = 0 if (node, name) in exclude else min(per_array or array.size, array.size)
        chosen = [index * array.size // count for index in range(count)]
        places += [(node, name, index) for index in chosen]
        indices += [start + index for index in chosen]
        start += array.size
    if not places:
        raise ValueError("there is no trainable parameter to check")
    with model.numerics.scope():
        found = _derivatives(_numbers(model), check_batch(model, batch), np.array(indices), epsilon)
    analytic, numeric = map(np.asarray, found)
    gap, size = np.abs(analytic - numeric), np.abs(analytic) + np.abs(numeric)
    relative = gap / np.where(size == 0, 1, size)
    passed = (relative <= max_relative_error) | (gap < min_absolute_error)
    return GradientCheck(tuple(places), analytic, numeric, relative, ~passed)


def _numbers(model: Model) -> Model:
    """The model without what only an update reads, so that another optimiser causes no compilation."""
    require_single(model, "this function")
    return bare(model.replace(opt_state=(), optimizer_counts={}, optimizer=_ANY_OPTIMIZER, procedure=Standard()))


_ANY_OPTIMIZER = SGD()


@partial(bounded_jit, static_argnums=(3, 4))
def _forward(model: Model, batch: Batch, carry: Carry, ports: tuple[Output, ...], training: bool) -> Outputs:
    feed = read_batch(model.graph, batch)
    context = context_of(model, feed.size, training=True) if training else Context(feed.size)
    names, options = [port.name for port in ports], {"carry": carry, "numerics": model.numerics}
    result = run(model.graph, model.params, model.statistics, feed.inputs, context, names, **options)
    return Outputs(tuple(present(port, result.signals[port.name]) for port in ports), result.statistics, result.carry)


def _differentiate(model: Model, batch: Batch, objective: Any) -> tuple[Array, Gradients]:
    def of(params: Variables, inputs: dict[str, Array]) -> Any:
        trial = model.replace(params=overlay(model.params, params))
        return objective(trial, batch._replace(inputs=batch.inputs | inputs))

    floats = {name: x for name, x in batch.inputs.items() if jnp.issubdtype(x.dtype, jnp.floating)}
    (value, statistics), grads = jax.value_and_grad(of, (0, 1), has_aux=True)(trainable_params(model), floats)
    return value, Gradients(grads[0], grads[1], statistics)


@partial(bounded_jit, static_argnums=4)
def _backpropagate(model: Model, batch: Batch, carry: Carry, errors: tuple[Array, ...], training: bool) -> Gradients:
    def product(model: Model, batch: Batch) -> tuple[Array, Variables]:
        outputs = _forward(model, batch, carry, model.graph.outputs, training)
        for port, y, error in zip(model.graph.outputs, outputs.values, errors, strict=True):
            if y.shape != error.shape:
                raise ValueError(f"the errors of output {port.name!r} must be {list(y.shape)}, not {list(error.shape)}")
        return jnp.asarray(sum(map(jnp.vdot, outputs.values, errors))), outputs.statistics

    return _differentiate(model, batch, product)[1]


@partial(bounded_jit, static_argnums=3)
def _gradients(model: Model, batch: Batch, carry: Carry, penalties: bool) -> tuple[Array, Gradients]:
    def objective(model: Model, batch: Batch) -> tuple[Array, Variables]:
        loss, penalty, result = score(model, read_batch(model.graph, batch), training=True, carry=carry)
        return loss + (penalty if penalties else jax.lax.stop_gradient(penalty)), result.statistics

    return _differentiate(model, batch, objective)


@bounded_jit
def _example_losses(model: Model, batch: Batch) -> Array:
    feed = read_batch(model.graph, batch)
    signals = score(model, feed, training=False)[2].signals
    ports = (port for port in model.graph.outputs if port.loss is not None)
    return jnp.asarray(sum(output_loss(port, signals, feed.labels)[0] for port in ports))


@partial(bounded_jit, static_argnums=2)
def _optimizer_step(model: Model, grads: Variables, batch_size: int) -> tuple[Variables, optax.OptState]:
    optimizer, values = model.optimizer, trainable(model)
    extras = {"clock": model.optimizer_clock, "batch_size": batch_size}
    updates, state = optax.with_extra_args_support(optimizer.transformation(model.graph)).update(
        overlay(jax.tree.map(jnp.zeros_like, values), grads),
        model.opt_state,
        values,
        **{name: extras[name] for name in optimizer.extras if name in extras},
    )
    result: tuple[Variables, optax.OptState] = optax.tree.cast_like((updates, state), (values, model.opt_state))
    return result


@bounded_jit
def _derivatives(model: Model, batch: Batch, indices: np.ndarray, epsilon: float) -> tuple[Array, Array]:
    flat, unravel = ravel_pytree(trainable_params(model))
    feed = read_batch(model.graph, batch)

    def loss(flat: Array) -> Array:
        value, penalty, _ = score(model.replace(params=overlay(model.params, unravel(flat))), feed, training=True)
        return value + penalty

    moves = jnp.tile(indices, 2), jnp.repeat(jnp.array([epsilon, -epsilon]), len(indices))
    above, below = jax.lax.map(lambda move: loss(flat.at[move[0]].add(move[1])), moves).reshape(2, -1)
    return jax.grad(loss)(flat)[indices], (above - below) / (2 * epsilon)

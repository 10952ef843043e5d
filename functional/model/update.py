"""One update of a model: the pure core that every procedure is built from."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import jax
import optax
from jax import Array

from functional.core.layer import Carry, Context, Variables
from functional.core.numerics import Numerics
from functional.data.batch import CLASS_WEIGHTS, EXAMPLE_WEIGHTS, Feed
from functional.graph.execution import Pass
from functional.kernels import backend
from functional.kernels.cpu.native.adam import Trained
from functional.model.execution import run
from functional.model.objective import data_loss, loss_nodes, total_penalty

if TYPE_CHECKING:
    from functional.model.model import Model


def context_of(model: "Model", batch_size: int, *, training: bool) -> Context:
    """The context of the model's next update."""
    return Context(batch_size, training, model.clock, jax.random.fold_in(model.key, model.step) if training else None)


def score(model: "Model", feed: Feed, *, training: bool, carry: Carry = None) -> tuple[Array, Array | float, Pass]:
    """The loss on ``feed``, the penalty, and the forward pass behind them."""
    graph, context = model.graph, context_of(model, feed.size, training=training)
    result = run(
        graph,
        model.params,
        model.statistics,
        feed.inputs,
        context,
        loss_nodes(graph),
        carry=carry,
        numerics=model.numerics,
    )
    scored = graph, result.signals, feed.labels
    by_row = model.numerics.tuned and feed.labels.keys().isdisjoint((EXAMPLE_WEIGHTS, CLASS_WEIGHTS))
    loss = data_loss(*(backend().losses(*scored) if by_row else scored))
    return loss, total_penalty(graph, model.params, context), result


def update(model: "Model", feed: Feed, carry: Carry = None) -> tuple["Model", Array, Carry]:
    """One update. Returns the new model, and the loss and the recurrent state from before it."""

    def objective(params: Variables, numerics: Numerics = model.numerics) -> tuple[Array, Pass]:
        trial = model.replace(params=overlay(model.params, params), numerics=numerics)
        loss, penalty, result = score(trial, feed, training=True, carry=carry)
        return loss + (jax.lax.stop_gradient(penalty) if model.optimizer.applies_penalties else penalty), result

    (value, result), grads = jax.value_and_grad(objective, has_aux=True)(trainable_params(model))
    plain = replace(model.numerics, tuned=False)  # a line search may differentiate in forward mode
    extras = {"value": value, "grad": grads, "value_fn": lambda params: objective(params, plain)[0]}
    return apply_gradients(model, grads, feed.size, result.statistics, **extras), value, result.carry


def apply_gradients(
    model: "Model", grads: Variables, batch_size: int, statistics: Variables | None = None, **extras: Any
) -> "Model":
    """Run the optimiser on batch-mean gradients of `trainable_params`, then the constraints, and count the step.

    ``statistics`` are the running statistics that the forward pass left.
    """
    optimizer, graph, values = model.optimizer, model.graph, trainable(model)
    statistics = model.statistics if statistics is None else statistics
    if optimizer.moves_statistics:
        deltas = jax.tree.map(lambda old, new: old - new, model.statistics, statistics)
        grads = overlay(values, _union(grads, deltas))
    extras |= {"clock": model.optimizer_clock, "batch_size": batch_size}
    updates, opt_state = optax.with_extra_args_support(optimizer.transformation(graph)).update(
        grads, model.opt_state, values, **{name: extras[name] for name in optimizer.extras if name in extras}
    )
    moved: Any = optax.apply_updates(values, updates)
    if model.numerics.tuned:
        before, after = Trained(values, model.opt_state), Trained(moved, opt_state)
        moved, opt_state = backend().steps(optimizer, model.optimizer_clock, grads, before, after)
    params = overlay(model.params, moved)
    for node in graph.nodes:
        for constraint in () if node.frozen else node.constraints:
            projected = constraint(params[node.name])
            params = overlay(
                params, {node.name: {name: projected[name] for name in projected.keys() - set(node.fixed)}}
            )
    counts, gains = model.optimizer_counts, {"step": 1, "first_epoch": 0, "examples": batch_size}
    return replace(
        model,
        params=params,
        statistics=_like(model.statistics, overlay(statistics, moved)),
        opt_state=_like(model.opt_state, opt_state),
        step=model.step + 1,
        examples=model.examples + batch_size,
        optimizer_counts={name: count + gains[name] for name, count in counts.items()},
    )


def trainable_params(model: "Model") -> Variables:
    """The parameters that are neither frozen nor fixed. The others never meet the optimiser, so they cannot drift."""
    chosen = {
        node.name: {name: value for name, value in model.params.get(node.name, {}).items() if name not in node.fixed}
        for node in model.graph.nodes
        if not node.frozen
    }
    return {name: params for name, params in chosen.items() if params}


def trainable(model: "Model") -> Variables:
    """Everything that the model's optimiser moves."""
    if not model.optimizer.moves_statistics:
        return trainable_params(model)
    moving = {name: values for name, values in model.statistics.items() if not model.graph[name].frozen}
    return _union(trainable_params(model), moving)


def overlay(base: Variables, changes: Variables) -> Variables:
    """``base``, with the arrays that ``changes`` has under the same names."""
    return {
        node: {name: changes.get(node, {}).get(name, value) for name, value in arrays.items()}
        for node, arrays in base.items()
    }


def _union(first: Variables, second: Variables) -> Variables:
    return {node: first.get(node, {}) | second.get(node, {}) for node in first | second}


def _like(old: Any, new: Any) -> Any:
    """``new`` in the dtypes of ``old``: a float32 schedule must not widen a half-precision model's state."""
    return jax.tree.map(lambda before, after: jax.numpy.asarray(after, jax.numpy.result_type(before)), old, new)

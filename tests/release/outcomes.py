"""What a model does with a batch, as named arrays."""

import jax
import numpy as np

import functional


def batch_arrays(batch):
    """A batch whose fields are dicts by name, flattened."""
    return {f"{field}/{name}": x for field, part in batch._asdict().items() for name, x in part.items()}


def batch_from(arrays):
    return functional.Batch(*(group(arrays, field) or None for field in functional.Batch._fields))


def group(arrays, prefix):
    return {name.partition("/")[2]: x for name, x in arrays.items() if name.startswith(f"{prefix}/")}


def predictions(model, batch):
    outputs = jax.tree.leaves(model.predict(batch.inputs, mask=batch.input_mask))
    return {str(index): np.asarray(y) for index, y in enumerate(outputs)}


def next_update(model, batch):
    model, loss = functional.train_step(model, batch)
    return variables(model) | {"loss": np.asarray(loss), "step": np.asarray(model.step)}


def variables(model):
    parts = model.params, model.statistics
    return {f"{node}/{key}": np.asarray(x) for part in parts for node in part for key, x in part[node].items()}

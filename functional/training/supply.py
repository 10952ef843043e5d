"""The batches that `fit` trains and validates on."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from numbers import Real
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray

from functional.data.batch import EXAMPLE_WEIGHTS, Batch, MemberBatches, count_examples
from functional.data.sources import ArrayBatches, Source
from functional.evaluation.evaluate import EVALUATION_BATCH_SIZE, evaluation_source
from functional.model import Model
from functional.model.preparing import for_evaluation
from functional.model.step import check_batch, length_padding
from functional.training.weighting import ClassWeight, checked_weights, class_weighting


class Supply:
    """The data of a run, with the arguments of `fit` that bear on it.

    Attributes:
        training: The examples to train on, without their weights.
        held_out: Those to validate on, if any.
    """

    def __init__(
        self,
        model: Model,
        data: Any,
        batch_size: int | None,
        shuffle: bool,
        validation: Any,
        class_weight: ClassWeight | None,
        sample_weight: ArrayLike | None,
    ) -> None:
        self._data, self._shuffle = data, shuffle
        larger = batch_size and max(batch_size, min(8 * batch_size, EVALUATION_BATCH_SIZE))  # it keeps no gradients
        source = Source(data, partial(check_batch, model), batch_size, length_padding(model))
        weights, self.held_out = None, None
        if sample_weight is not None:
            weights = checked_weights(sample_weight, _count(source, "sample_weight"), "sample_weight")
        if isinstance(validation, Real):
            kept, held = _split(source, model, float(validation))
            validation, weights = source.subset(held), None if weights is None else weights[kept]
            source = Source(source.subset(kept), partial(check_batch, model), batch_size, length_padding(model))
        if validation is not None:
            self.held_out = evaluation_source(model, for_evaluation(model, validation)[1], larger)
        self.training = source
        if class_weight is not None:
            source = source.changed(class_weighting(model, source, class_weight))
        if weights is not None:
            source = source.with_labels({EXAMPLE_WEIGHTS: weights[:, None].astype(model.dtype)})
        self._normalizes = any(not model.graph[name].frozen for name in model.statistics)
        if self._normalizes and (
            shuffle or model.origin is None
        ):  # a converted run in order has the original's batches
            source = source.without_short_end()
        self._source = source

    @property
    def length(self) -> int | None:
        """The number of batches in an epoch, if it is known."""
        return self._source.length

    def batches(self, model: Model) -> Iterator[Batch]:
        """The model's next epoch. Each member of an ensemble takes arrays in the order that it would take alone."""
        epoch, keys = int(np.max(jax.device_get(model.epoch))), np.asarray(model.key).reshape(-1, 2)
        if hasattr(self._data, "set_epoch"):
            self._data.set_epoch(epoch)

        def in_order_of(key: NDArray[np.uint32]) -> Iterator[Batch]:
            random = np.random.default_rng([*key.tolist(), epoch])
            return self._source.batches(random if self._shuffle else None, random)

        batches = in_order_of(keys[0])
        if self._source.in_rows and self._shuffle and (keys != keys[0]).any():
            return map(_side_by_side, batches, *map(in_order_of, keys[1:]))
        if self._normalizes and not isinstance(batches, ArrayBatches):
            return _noting_a_lone_end(batches)
        if self._normalizes and isinstance(batches, ArrayBatches) and batches.ends_with_one:
            _warn_of_lone_end()
        return batches


def _count(source: Source, argument: str) -> int:
    if source.count is None:
        raise ValueError(f"{argument} needs all the examples at once, not an iterable of batches")
    return source.count


def _split(source: Source, model: Model, share: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows to train on and those to hold out, in which each class has its share.

    They do not depend on the model, so that every run and every seed is validated on the same examples.
    """
    count = _count(source, f"validation={share:g}")
    if not (0 < share < 1 and count > 1):
        raise ValueError(f"validation is data, or a share between 0 and 1 of two or more examples; got {share:g}")
    order = np.random.default_rng(0).permutation(count)
    port = next((port for port in model.graph.outputs if port.takes_labels), None)
    labels = source.labels.get(port.name) if port and port.classifies else None
    if labels is not None and labels.ndim == 1 + (labels.dtype.kind == "f"):
        order = order[np.argsort(np.unique(labels, return_inverse=True, axis=0)[1].ravel()[order], kind="stable")]
    size = min(max(round(share * count), 1), count - 1)
    held = order[((np.arange(size) + 0.5) * count / size).astype(int)]
    return np.setdiff1d(order, held), np.sort(held)


def _side_by_side(*batches: Batch) -> MemberBatches:
    return MemberBatches(*jax.tree.map(lambda *arrays: np.stack(arrays, 1), *batches))


def _noting_a_lone_end(batches: Iterable[Batch]) -> Iterator[Batch]:
    before = last = 0
    for batch in batches:
        before, last = last, count_examples(batch)
        yield batch
    if last == 1 < before:
        _warn_of_lone_end()


def _warn_of_lone_end() -> None:
    message = "the last batch holds one example, which skews batch normalisation: drop it, or choose another batch size"
    warnings.warn(message, stacklevel=2)

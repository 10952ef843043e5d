"""The zoo as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

import functional
from functional.optimizers import Clipped, Optimizer
from zoo.models.catalogue import init


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of the zoo for ``cross_val_score``, ``GridSearchCV`` and pipelines. It reads raw text, or arrays.

    Each `fit` starts afresh, and leaves the ``model_``, its ``history_`` and the ``classes_``. Labels of the shape
    ``[examples, labels]`` make it a multilabel one.

    Args:
        architecture: As for `zoo.init`, like ``seed`` and the further ``options``, all of which a search may vary.
        epochs: As for `functional.fit`, like ``batch_size``, ``class_weight`` and ``validation``.
        learning_rate: In place of that of the architecture's optimiser.
        patience: With ``validation``, stop after so many epochs without a lower loss, and keep the best.
    """

    def __init__(
        self,
        architecture: str = "text_cnn",
        *,
        epochs: int = 5,
        batch_size: int = 32,
        learning_rate: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        validation: float | None = None,
        patience: int = 2,
        seed: int = 0,
        **options: Any,
    ) -> None:
        self.architecture, self.seed, self._options = architecture, seed, options
        self.epochs, self.batch_size, self.learning_rate = epochs, batch_size, learning_rate
        self.class_weight, self.validation, self.patience = class_weight, validation, patience

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Its arguments, with the architecture's options among them."""
        return dict(super().get_params(deep)) | self._options

    def set_params(self, **params: Any) -> Self:
        """Change arguments. A name that is not one of its own is an option of the architecture."""
        own = super().get_params()
        self._options = self._options | {name: value for name, value in params.items() if name not in own}
        super().set_params(**{name: value for name, value in params.items() if name in own})
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new model on the texts or arrays ``X`` and the labels ``y``."""
        y = np.asarray(y)
        y = y[:, 0] if y.shape[1:] == (1,) else y
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True) if y.ndim == 1 else (np.arange(y.shape[1]), y)
        task = {} if y.ndim == 1 else {"task": "multilabel"}
        model = init(len(classes), self.seed, architecture=self.architecture, **task | self._options)
        if self.learning_rate is not None:
            model = model.with_optimizer(_at_rate(model.optimizer, self.learning_rate))
        weights: Any = self.class_weight
        if isinstance(weights, dict):  # a fold may lack a class, but then every class that it has must be named
            if weights.keys() - set(classes.tolist()) and set(classes.tolist()) - weights.keys():
                raise ValueError(f"class_weight names {list(weights)}, but the classes are {classes.tolist()}")
            weights = {str(name): weights.get(name, 1.0) for name in classes.tolist()}
        model, history = functional.fit(
            model.with_classes(classes.tolist()),
            (X, classes[labels].astype(str) if y.ndim == 1 else labels),
            epochs=self.epochs,
            batch_size=self.batch_size,
            validation=self.validation,
            class_weight=weights,
            sample_weight=sample_weight,
            callbacks=[] if self.validation is None else [functional.EarlyStopping(patience=self.patience)],
            progress=False,
        )
        if history.interrupted:  # a search must not score half a run
            raise KeyboardInterrupt
        self.model_, self.history_, self.classes_, self.multilabel_ = model, history, classes, y.ndim == 2
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """``[examples, classes]``, in the order of ``classes_``."""
        check_is_fitted(self)
        scores: np.ndarray = self.model_.predict(X)
        if (rows := np.nonzero(np.isnan(scores))[0]).size:
            raise ValueError(f"the scores of example {rows[0]} are NaN: look for a missing value in its inputs")
        return scores

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each example; for several labels, 0 or 1 for each."""
        scores = self.predict_proba(X)
        return np.asarray((scores > 0.5).astype(int) if self.multilabel_ else self.classes_[scores.argmax(1)])


def _at_rate(optimizer: Any, rate: float) -> Optimizer:
    if isinstance(optimizer, Clipped):
        return replace(optimizer, optimizer=replace(optimizer.optimizer, learning_rate=rate))
    if not hasattr(optimizer, "learning_rate"):
        raise ValueError("give either learning_rate or an optax optimizer, which has a rate of its own")
    changed: Optimizer = replace(optimizer, learning_rate=rate)
    return changed

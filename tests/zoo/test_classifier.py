import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import zoo

TEXTS = [f"{word} {filler}" for filler in ("film", "book", "play", "song") for word in ("good", "bad")]
NAMES = ["yes", "no"] * 4
SMALL = {"vocab_size": 500, "embedding_size": 8, "filters": 8, "widths": (1,), "epochs": 15}


def test_a_search_varies_its_own_arguments_and_the_architectures():
    grid = {"learning_rate": [1e-9, 0.05], "dropout": [0.1]}
    search = GridSearchCV(zoo.Classifier(**SMALL), grid, cv=2, error_score="raise").fit(TEXTS, NAMES)
    best = search.best_estimator_
    assert (search.best_params_["learning_rate"], search.best_score_) == (0.05, 1)
    assert best.model_.graph["dropout"].layer.rate == 0.1
    assert best.predict(["bad song", "good song"]).tolist() == ["no", "yes"]
    assert best.predict_proba(["good song"]).argmax(1).tolist() == [list(best.classes_).index("yes")]
    numbers = np.where(np.array(NAMES) == "yes", 10, 2)
    assert cross_val_score(clone(best), TEXTS, numbers, cv=2, scoring="roc_auc").tolist() == [1, 1]


def test_a_misspelt_option_is_refused_when_it_is_fitted():
    with pytest.raises(TypeError, match="did you mean 'filters'"):
        zoo.Classifier().set_params(filter=3).fit(TEXTS, NAMES)

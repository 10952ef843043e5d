"""The accuracy of the zoo's sentence classifiers, with random embeddings, on TREC and MR.

    python benchmarks/accuracy/sentences.py text_cnn trec DATA_FOLDER

The folder holds TREC.train.all, TREC.test.all and rt-polarity.all: Latin-1, with a label and a text on each line.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import functional
import zoo
from functional.optimizers import Adam
from functional.schedules import Cosine

BATCH_SIZE = 50


class Recipe(NamedTuple):
    """The settings of one run. All were chosen with ``--validate``."""

    epochs: int
    learning_rate: float
    lowercase: bool
    multiple: int
    min_count: int = 1

    def vocabulary(self, texts: Any) -> zoo.Vocabulary:
        return zoo.Vocabulary.fit(texts, lowercase=self.lowercase, min_count=self.min_count)


RECIPES = {
    ("text_cnn", "trec"): Recipe(epochs=8, learning_rate=2e-3, lowercase=False, multiple=12),
    ("text_cnn", "mr"): Recipe(epochs=2, learning_rate=2e-3, lowercase=True, multiple=20),
    ("bilstm", "trec"): Recipe(epochs=8, learning_rate=1e-2, lowercase=False, multiple=20, min_count=2),
}
Examples = np.ndarray[Any, Any]
"""Rows of a label and a text."""


def read(path: Path) -> Examples:
    lines = path.read_bytes().decode("latin-1").split("\n")  # splitlines would also cut at the byte 0x85
    return np.array([line.partition(" ")[::2] for line in lines if line.strip()], object)


def splits(task: str, folder: Path) -> Iterator[tuple[Examples, Examples]]:
    """Training and test examples for each run: TREC's own split three times, or ten folds of MR."""
    if task == "trec":
        yield from [(read(folder / "TREC.train.all"), read(folder / "TREC.test.all"))] * 3
        return
    examples = np.random.default_rng(0).permutation(read(folder / "rt-polarity.all"))
    folds = np.arange(len(examples)) % 10
    yield from ((examples[folds != fold], examples[folds == fold]) for fold in range(10))


def accuracy(architecture: str, recipe: Recipe, train: Examples, test: Examples, seed: int, size: int) -> float:
    """That of the last epoch's model: the test examples choose nothing."""
    vocabulary = recipe.vocabulary(train[:, 1])
    labels = train[:, 0].astype(int)
    batches = zoo.by_length((vocabulary.encode(train[:, 1]), labels), BATCH_SIZE, multiple=recipe.multiple, seed=seed)
    schedule = Cosine(recipe.learning_rate, recipe.epochs * len(batches), warmup=len(batches) // 2)
    model = zoo.init(labels.max() + 1, seed, architecture=architecture, vocab_size=size)
    model, _ = functional.fit(model.with_optimizer(Adam(schedule)), batches, epochs=recipe.epochs, progress=False)
    predicted = model.predict(vocabulary.encode(test[:, 1], length=64)).argmax(1)
    return 100 * float(np.mean(predicted == test[:, 0].astype(int)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("architecture", choices=["text_cnn", "bilstm"])
    parser.add_argument("task", choices=["trec", "mr"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--validate", action="store_true", help="score a fifth of the training set, not the test set")
    arguments = parser.parse_args()
    if (recipe := RECIPES.get((arguments.architecture, arguments.task))) is None:
        parser.error(f"there are recipes for {list(RECIPES)}")
    runs = list(splits(arguments.task, arguments.folder))
    if arguments.validate:
        shuffled = np.random.default_rng(1).permutation(runs[0][0])
        runs = [(shuffled[len(shuffled) // 5 :], shuffled[: len(shuffled) // 5])]
    # One table size for all folds, so that they share their compilations.
    size = max(len(recipe.vocabulary(train[:, 1])) for train, _ in runs)
    start, results = time.perf_counter(), []
    for seed, (train, test) in enumerate(runs):
        results.append(accuracy(arguments.architecture, recipe, train, test, seed, size))
        print(f"run {seed}: {results[-1]:.1f}%", flush=True)
    print(f"mean {np.mean(results):.2f}%, standard deviation {np.std(results):.2f}, {recipe}")
    print(f"{time.perf_counter() - start:.0f} s on the clock, {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()

"""The accuracy of the zoo's sentence classifiers on TREC and MR, with their default options and optimisers.

    python benchmarks/accuracy/sentences.py text_cnn trec DATA_FOLDER

The folder holds TREC.train.all, TREC.test.all and rt-polarity.all: Latin-1, with a label and a text on each line.
"""

import argparse
import time
from itertools import islice, repeat
from pathlib import Path

import numpy as np

import functional
import zoo

MODELS = {
    "text_cnn": {},
    "bilstm": {"architecture": "bilstm"},
    "transformer": {"architecture": "transformer"},
    "pretrained": {"architecture": "transformer", "pretrained": "sentence-transformers/all-MiniLM-L6-v2"},
}
# The one setting that has no default. It is chosen on training examples alone.
EPOCHS = {"trec": {"pretrained": 2, "others": 8}, "mr": {"pretrained": 1, "others": 6}}


def read(path):
    """Rows of a label and a text."""
    lines = path.read_bytes().decode("latin-1").split("\n")  # splitlines would also cut at the byte 0x85
    return np.array([line.partition(" ")[::2] for line in lines if line.strip()], object)


def splits(task, folder):
    """Training and test examples for each run: TREC's own split again and again, or the ten folds of MR."""
    if task == "trec":
        return repeat((read(folder / "TREC.train.all"), read(folder / "TREC.test.all")))
    examples = np.random.default_rng(0).permutation(read(folder / "rt-polarity.all"))
    folds = np.arange(len(examples)) % 10
    return ((examples[folds != fold], examples[folds == fold]) for fold in range(10))


def accuracy(options, epochs, train, test, seed, cased):
    """That of the last epoch's model: the test examples choose nothing."""
    labels = train[:, 0].astype(int)
    if cased:
        options = options | {"vocabulary": zoo.Vocabulary.fit(train[:, 1], lowercase=False)}
    model = zoo.init(labels.max() + 1, seed, **options)
    data = list(train[:, 1]), labels
    if "pretrained" in options:  # padding would take most of its time
        data = zoo.by_length((zoo.encode(data[0], model), labels), multiple=16, seed=seed)
    model, _ = functional.fit(model, data, epochs=epochs, progress=False)
    predicted = model.predict(zoo.encode(test[:, 1], model), batch_size=100).argmax(1)
    return 100 * float(np.mean(predicted == test[:, 0].astype(int)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("task", choices=EPOCHS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5, help="how many seeds, or for MR folds")
    parser.add_argument("--cased", action="store_true", help="fit a vocabulary that keeps capitals, as Kim did on TREC")
    parser.add_argument("--validate", action="store_true", help="score a fifth of the training set, not the test set")
    arguments = parser.parse_args()
    epochs = EPOCHS[arguments.task].get(arguments.model, EPOCHS[arguments.task]["others"])
    start, results = time.perf_counter(), []
    for seed, (train, test) in enumerate(islice(splits(arguments.task, arguments.folder), arguments.runs)):
        if arguments.validate:
            test, train = np.split(np.random.default_rng(1).permutation(train), [len(train) // 5])
        results.append(accuracy(MODELS[arguments.model], epochs, train, test, seed, arguments.cased))
        print(f"run {seed}: {results[-1]:.1f}%", flush=True)
    print(f"mean {np.mean(results):.2f}%, standard deviation {np.std(results):.2f}, {epochs} epochs")
    print(f"{time.perf_counter() - start:.0f} s on the clock, {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()

import csv
import io
from pathlib import Path

import numpy as np
import pytest

import functional
import zoo

pytestmark = pytest.mark.slow


def column(outcome, name):
    assert not outcome.status, outcome.err
    return [row[name] for row in csv.DictReader(io.StringIO(outcome.out))]


def test_a_table_of_pairs_trains_a_model_that_writes_them_back(dl4jax):
    model = zoo.init(12, 0, architecture="seq2seq", vocab_size=50, embedding_size=8, hidden_size=16, dropout=0)
    functional.save(model.with_optimizer(functional.optimizers.Adam(0.05)), "fresh")
    Path("pairs.csv").write_text("source,target\none,Eins!\ntwo dogs,Zwei Hunde\n")
    Path("new.txt").write_text("two dogs\none\n")
    assert not dl4jax("train fresh --data pairs.csv --epochs 60 --out run").status
    assert column(dl4jax("predict run --data new.txt"), "text") == ["Zwei Hunde", "Eins!"]


def test_a_crf_tagger_gives_its_best_path_and_not_each_steps_best_tag(dl4jax):
    model = zoo.init(2, 0, architecture="bilstm", tagger=True, crf=True, vocab_size=9, embedding_size=2, hidden_size=2)
    params = {node: {name: np.zeros_like(x) for name, x in own.items()} for node, own in model.params.items()}
    # The paths AA, AB, BA and BB have these probabilities, so the first tag alone is more likely to be B.
    params[model.graph.outputs[0].name]["w"][2:] = np.log([[0.39, 0.01], [0.3, 0.3]])
    model = model.replace(params=params).with_classes(["A", "B"])
    functional.save(model, "tagger")
    Path("new.txt").write_text("two words\n")
    found = dl4jax("predict tagger --data new.txt")
    assert column(found, "class") == model.classify("two words")[0] == ["A", "A"]
    assert float(column(found, "p(B)")[0]) == pytest.approx(0.6, abs=1e-5)

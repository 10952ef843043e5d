"""v1 configs and model descriptions as `functional` models."""

import os
import random
import subprocess
import sys

import jax
import numpy as np
import optax
import pytest

import compat
import functional
from compat import ConversionError, ConversionWarning
from compat.paddle import batch_of, open_job, parameters_of, parse_config, with_parameters
from compat.paddle.v2 import data_type
from functional.checkpoints import saving
from tests.compat.paddle.formulas import close, crf_scores, softmax

CONFIG = """
from paddle.trainer_config_helpers import *
words = [line.strip() for line in open("words.txt")]
define_py_data_sources2("train.list", "absent.list", module="feeder", obj="process", args={"words": words})
settings(batch_size=4, learning_rate=0.1, regularization=L2Regularization(0.5), learning_method=MomentumOptimizer(0.9))
label = data_layer("label", 2)
vectors = embedding_layer(data_layer("text", len(words)), get_config_arg("width", int, 8) / 2, name="vectors")
guess = fc_layer(pooling_layer(vectors, AvgPooling()), 2, SoftmaxActivation(), name="guess")
outputs(guess if get_config_arg("is_predict", bool, False) else classification_cost(guess, label))
"""
PROVIDER = """
from paddle.trainer.PyDataProvider2 import *

def hook(settings, words, **others):
    settings.ids = dict((word, i) for i, word in enumerate(words))
    settings.input_types = {"label": integer_value(2), "text": integer_value_sequence(len(words))}

@provider(init_hook=hook, cache=CacheType.CACHE_PASS_IN_MEM)
def process(settings, name):
    for line in open(name):
        yield map(settings.ids.get, line.split()[1:]), int(line[0])
"""
DESCRIPTION = """
type: "recurrent_nn"
layers { name: "x" type: "data" size: 4 }
layers { name: "g" type: "recurrent_layer_group" }
layers { name: "x@g" type: "scatter_agent" size: 4 }
layers { name: "h+delay1@g" type: "agent" size: 4 }
layers {
  name: "h@g" type: "mixed" size: 4 active_type: ""
  inputs { input_layer_name: "x@g" input_parameter_name: "\\346\\235\\203" proj_conf { type: "table" output_size: 4 } }
  inputs { input_layer_name: "h+delay1@g" proj_conf { type: "identity" output_size: 4 } }
}
layers { name: "h" type: "gather_agent" size: 4 }
layers { name: "end" type: "seqlastins" size: 4 inputs { input_layer_name: "h" } }
layers {
  name: "top" type: "pool" size: 1
  inputs { input_layer_name: "end" pool_conf {
    pool_type: "max-projection" channels: 1 size_x: 2 stride: 1 output_x: 1 img_size: 2 } }
}
parameters { name: "\\346\\235\\203" size: 16 initial_std: 1e-1 dims: 4 dims: 4 }
input_layer_names: "x"
output_layer_names: "top"
sub_models { name: "root" layer_names: "x" layer_names: "g" layer_names: "h" layer_names: "end" layer_names: "top" }
sub_models {
  name: "g" layer_names: "x@g" layer_names: "h+delay1@g" layer_names: "h@g" reversed: false
  memories { layer_name: "h@g" link_name: "h+delay1@g" }
  in_links { layer_name: "x" link_name: "x@g" }
  out_links { layer_name: "h@g" link_name: "h" }
}
"""


@pytest.fixture
def config(write):
    write("words.txt", "good\nbad\nfilm")
    write("feeder.py", PROVIDER)
    write("train.list", "data/reviews.txt\r\n\r\n".encode("utf-8-sig"))
    write("data/reviews.txt", "1 good film\n0 bad\n1 good\n0 bad bad film\n" * 2)
    return write("trainer_config.py", CONFIG)


@pytest.mark.filterwarnings("error::compat.ConversionWarning")
def test_a_config_loads_from_anywhere_with_its_providers_types(config, tmp_path):
    model = compat.load(config, values={"width": "6"}, seed=3)
    p, samples = parameters_of(model), [([0, 2], 1), ([1], 0)]
    assert {name: value.shape for name, value in p.items()} == {
        "_vectors.w0": (3, 3),
        "_guess.w0": (3, 2),
        "_guess.wbias": (1, 2),
    }
    expected = softmax(np.array([p["_vectors.w0"][ids].mean(0) for ids, _ in samples]) @ p["_guess.w0"])
    batch = batch_of(model, samples)
    close(functional.loss(model, batch), -np.log(expected[[0, 1], [1, 0]]).mean())
    assert "release 0.11.0" in model.summary()
    for target in "output/pass-00009", "values.tar", "values.tar.gz":
        compat.save(model, tmp_path / target)
        again = compat.load(config, values={"width": 6, "is_predict": 1}, weights=tmp_path / target)
        close(again.predict(batch.inputs, mask=batch.input_mask), expected)
    with pytest.raises(ConversionError, match=r"pass-00009: parameter '_vectors.w0' holds 9 values.*\[3, 4\]"):
        compat.load(config, weights=tmp_path / "output/pass-00009")
    with pytest.raises(ConversionError, match="choose one"):
        compat.load(config, weights=tmp_path / "output")


def test_a_job_trains_from_its_provider_and_the_model_survives_a_checkpoint(config, tmp_path):
    with pytest.warns(ConversionWarning, match=r"no file absent\.list"), open_job(config) as job:
        model, history = functional.fit(job.model, job.train, epochs=4)
    assert job.test is None
    assert len(history.loss) == 8
    assert history.loss[-1] < history.loss[0]
    assert model.predict([[0, 2], [1, 2]]).argmax(1).tolist() == [1, 0]
    saving.save(model, tmp_path / "run")
    again = saving.load(tmp_path / "run")
    assert jax.tree.structure(again) == jax.tree.structure(model)
    close(parameters_of(again), parameters_of(model), 0)


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
def test_a_tagger_predicts_its_best_paths_without_labels_after_a_checkpoint(write, tmp_path, rng):
    text = """
        from paddle.trainer_config_helpers import *
        tags = data_layer("tags", 3)
        scores = batch_norm_layer(simple_gru(data_layer("x", 2), 3), name="scores", use_global_stats=False)
        crf_decoding_layer(scores, 3, tags, ParamAttr("w"))
        outputs(crf_layer(scores, tags, param_attr=ParamAttr("w"), name="crf"))
    """
    saving.save(compat.load(write("tagger.py", text)), tmp_path / "run")
    model, x = saving.load(tmp_path / "run"), rng.standard_normal((2, 4, 2))
    every = [crf_scores(rows, parameters_of(model)["w"]) for rows in model.predict(x, outputs="scores")]
    best = np.array([max(paths, key=paths.get) for paths in every])
    close(model.predict(x), np.eye(3)[best])
    assert functional.evaluate(model, (x, best)).accuracy == 1


def test_l2_stays_with_another_optimiser(config):
    model = with_parameters(compat.load(config), {"_vectors.w0": np.ones((3, 4))}).with_optimizer(optax.sgd(1.0))
    model, _ = functional.train_step(model, batch_of(model, [([0, 0], 1), ([0], 0)]))
    close(parameters_of(model)["_vectors.w0"][1:], np.full((2, 4), 1 - 0.5 / 2))


def test_what_is_assumed_or_ignored_is_said(config, write):
    config.with_name("feeder.py").unlink()
    with pytest.warns(ConversionWarning, match=r"No module named 'feeder'.*text: integer_value_sequence\(3\)"):
        compat.load(config)
    types = {"text": data_type.integer_value_sequence(3), "label": data_type.integer_value(2)}
    with pytest.warns(ConversionWarning, match=r"\['wdith'\] are not used"):
        compat.load(config, values={"wdith": 2}, input_types=types)
    clipped = write("clipped.py", CONFIG.replace("batch_size=4", "batch_size=4, gradient_clipping_threshold=1"))
    with pytest.warns(ConversionWarning, match="gradient_clipping_threshold is ignored"):
        assert not any(rule.threshold for rule in compat.load(clipped, input_types=types).optimizer.rules)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("words.txt", "lost.txt", r"line 2: FileNotFoundError.*lost\.txt"),
        ("pooling_layer", "hsigmoid", "line 7: hsigmoid is not supported"),
        ("label = ", "label = = ", "line 5: it is neither Python 2 nor 3"),
        ("outputs(", "(", r"must call outputs"),
        ("int, 8", "int, 10**12", "beyond the limit"),
    ],
)
def test_a_bad_config_is_blamed_by_line(config, write, old, new, message):
    with pytest.raises(ConversionError, match=message):
        compat.load(write("edited.py", CONFIG.replace(old, new)))


def test_parse_config_describes_layers_that_cannot_run(write):
    text = "from paddle.trainer_config_helpers import *\noutputs(nce_layer(data_layer('x', 3), data_layer('y', 7)))"
    path = write("config.py", text)
    shapes = {parameter.name: parameter.shape for parameter in parse_config(path).parameters}
    assert shapes == {"___nce_layer_0__.w0": (7, 3), "___nce_layer_0__.wbias": (1, 7)}
    with pytest.raises(ConversionError, match="nce_layer is not supported"):
        compat.load(path)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([([3], 0)], "'text'.*3 is not a whole number from 0 to 2"),
        ([([0], 0.5)], "'label'.*0.5 is not a whole number"),
        ([(0, 0)], r"'text', of type integer_value_sequence\(3\)"),
        ([([None], 0)], "other than numbers"),
    ],
)
def test_bad_samples(config, samples, message):
    with pytest.raises(ValueError, match=message):
        batch_of(compat.load(config), samples)


def test_a_v2_script_gives_the_model_that_it_would_train(write):
    script = """
        import paddle.v2 as paddle
        a, b = (paddle.layer.data(name, paddle.data_type.dense_vector_sequence(1)) for name in "ab")
        cost = paddle.layer.square_error_cost(paddle.layer.fc(a, 1, name="f"), b)
        paddle.trainer.SGD(cost, paddle.parameters.create(cost), paddle.optimizer.Adam()).train(lambda: 1 / 0)
    """
    model = compat.load(write("train.py", script), weights={"_f.w0": [[2]], "_f.wbias": [0]})
    assert (model.optimizer.method, model.params["f"]["w"].item()) == ("adam", 2)
    with pytest.raises(ValueError, match="sample 0 has 3 steps of 'b' but 2 of 'a'"):
        batch_of(model, [([[1], [2]], [[1], [2], [3]])])


def test_a_description(write):
    table = np.arange(16.0).reshape(4, 4)
    with pytest.warns(ConversionWarning, match=r"x: integer_value_sequence\(4\)"):
        model = compat.load(write("model.protostr", DESCRIPTION.encode("utf-16")), weights={"权": table})
    close(model.predict([[0, 2], [3, 1]], mask=[[1, 1], [1, 0]]), [[3 + 11], [15]])


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
def test_a_damaged_description_gives_a_model_or_our_error():
    rng, words, refused = random.Random(0), DESCRIPTION.split(" "), 0
    others = [*words, "0", "-1", "9" * 30, "nan", "1e400", '""', "", "true"]
    for _ in range(400):
        damaged = words.copy()
        damaged[rng.randrange(len(words))] = rng.choice(others)
        text = " ".join(damaged)
        try:
            compat.load(text[: rng.choice([None, None, None, rng.randrange(len(text))])].encode())
        except ConversionError:
            refused += 1
    assert 100 < refused < 400


@pytest.mark.slow
def test_trainer_count_shares_batches_among_devices_and_changes_no_number(write):
    script = """
        import sys, numpy as np
        from compat.paddle import v2 as paddle
        from tests.compat.paddle.formulas import train
        paddle.init(trainer_count=int(sys.argv[1]))
        x = paddle.layer.data("x", paddle.data_type.dense_vector(3))
        cost = paddle.layer.square_error_cost(paddle.layer.batch_norm(paddle.layer.fc(x, 3)), x)
        rows = [(row,) for row in np.random.default_rng(0).random((11, 3))]
        batches = [rows[:8], rows[8:]]
        trainer, events = train(cost, paddle.parameters.create(cost), paddle.optimizer.Momentum(), batches, 2)
        print(len(trainer.model.step.devices()), *(event.cost for event in events))
    """
    command, environment = [sys.executable, write("train.py", script)], os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    environment["PYTHONPATH"] = os.getcwd()
    one, many = (np.array(subprocess.check_output([*command, n], env=environment).split(), float) for n in "14")
    assert (one[0], many[0]) == (1, 2)
    close(many[1:], one[1:])

"""Model files in every guise, damaged ones, and writing them back."""

import io
import json
import zipfile

import jax
import numpy as np
import optax
import pytest

import compat
import functional
from compat import dl4j
from compat.common.nd4j_arrays import write_array
from compat.dl4j.schema.records import FAMILIES
from functional import layers, losses
from tests.mutations import outcomes
from tests.oracle import judge
from tests.oracle.recordings import recording, unzipped

CASE = recording("M2.1", "perceptron")
FILES = unzipped(CASE.files["model.zip"])
X, Y = CASE["input_0"], CASE["output_0"]


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def edited(edit, files=FILES):
    conf = json.loads(files["configuration.json"])
    edit(conf)
    return zipped(files | {"configuration.json": json.dumps(conf)})


def with_weights(weights):
    stream = io.BytesIO()
    write_array(stream, weights)
    return zipped(FILES | {"coefficients.bin": stream.getvalue()})


def assert_predicts(model):
    np.testing.assert_allclose(model.predict(X), Y, atol=1e-6)


@pytest.fixture
def own_registry(monkeypatch):
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "members", dict(family.members))


@pytest.mark.parametrize(
    "content",
    [
        CASE.files["model.zip"],
        zipped({f"模型 v2/{name}": content for name, content in FILES.items()} | {"__MACOSX/configuration.json": b""}),
        zipped({"export/model.zip": CASE.files["model.zip"]}),
        zipped(FILES | {"configuration.json": FILES["configuration.json"].decode().encode("utf-16")}),
    ],
    ids=["plain", "in a folder", "zipped again", "UTF-16"],
)
def test_a_model_is_recognised_by_its_content(tmp_path, content):
    (tmp_path / "my model.dat").write_bytes(content)
    for source in (tmp_path / "my model.dat", content, io.BytesIO(content)):
        assert_predicts(compat.load(source))


def test_an_unpacked_zip_and_a_loose_pair(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    assert_predicts(compat.load(tmp_path))
    assert_predicts(compat.load(tmp_path / "configuration.json", weights=tmp_path / "coefficients.bin"))


def test_a_second_load_compiles_nothing():
    case, compiled = recording("M2.1", "leNet"), []
    first = compat.load(case.files["model.zip"])
    functional.train_step(first, judge.batch_of(case))
    first.predict(case["input_0"])

    def listen(event, duration, **details):
        compiled.extend([event] if "compile" in event else [])

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        second = compat.load(case.files["model.zip"])
        functional.train_step(second, judge.batch_of(case))
        second.predict(case["input_0"])
        assert not compiled
        second.predict(case["input_0"][:1])
        assert compiled  # so the listener does hear a compilation
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def test_channels_last_layout_moves_only_the_axes():
    case = recording("M2.1", "recurrentStack")
    model = compat.load(case.files["model.zip"], layout="channels_last")
    predicted = model.predict(case["input_0"].swapaxes(1, 2))
    np.testing.assert_allclose(predicted.swapaxes(1, 2), case["output_0"], atol=1e-6)
    with pytest.raises(ValueError, match=r"'layer0'.*\[batch, time, features=2\].*\[3, 2, 7\]"):
        model.predict(case["input_0"])


def test_version_chooses_the_update_pipeline():
    """In the old pipeline Adam's first step, of the size of its rate, is divided by the batch size."""
    conf = dl4j.NeuralNetConfiguration.Builder().seed(1).updater(dl4j.Adam(0.01)).list()
    text = conf.layer(dl4j.OutputLayer.Builder().nIn(5).nOut(3).build()).build().toJson().encode()
    for version, size in ((None, 0.01), ("0.9.1", 0.01 / len(X))):
        model = compat.load(text, version=version)
        stepped = functional.train_step(model, (X, np.arange(len(X)) % 3))[0]
        steps = np.abs(stepped.params["layer0"]["w"] - model.params["layer0"]["w"])
        assert np.median(steps) == pytest.approx(size, rel=1e-3)  # epsilon shortens the step of a tiny gradient
        assert (version or "1.0.0-M2.1") in model.summary()


@pytest.mark.parametrize("name", ["convolution1D", "locallyConnected"])
def test_weights_whose_order_the_file_leaves_open_need_a_version(name):
    with pytest.raises(compat.ConversionError, match=r"version='1\.0\.0-beta7' or version='1\.0\.0-M1\.1'"):
        compat.load(recording("beta7", name).files["model.zip"])


def set_in_first_layer(key, value):
    return edited(lambda conf: conf["confs"][0]["layer"].update({key: value}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (set_in_first_layer("@class", "com.example.Mine"), r"confs: \[0\]: layer: .*'com.example.Mine'.*register"),
        (set_in_first_layer("@class", "org.deeplearning4j.nn.conf.layers.CapsuleLayer"), "CapsuleLayer"),
        (set_in_first_layer("gradientNormalization", "Sometimes"), "gradientNormalization: 'Sometimes' is not a known"),
        (set_in_first_layer("nout", "many"), "nOut: expected a whole number, not 'many'"),
        (set_in_first_layer("nout", 10**12), "number of parameters.*limit"),
        (with_weights(np.zeros((1, 7), "float32")), r"there are 7 parameters, but the network needs \d+: 'layer0' \d+"),
        (CASE.files["model.zip"][:900], "damaged or cut short"),
        (zipped({"configuration.json": FILES["configuration.json"]}), "no coefficients.bin"),
        (zipped(FILES | {"configuration.json": FILES["configuration.json"][:500]}), r"configuration.json: line \d+"),
        (zipped({f"{folder}/{name}": data for folder in "ab" for name, data in FILES.items()}), "several models"),
        (b'{"confs": ' + b"[" * 100_000, "cannot be read|nesting|damaged"),
        (b"confs: &a [*a]", "aliases"),
    ],
    ids=range(12),
)
def test_bad_files_name_their_fault(content, message):
    with pytest.raises(compat.ConversionError, match=message):
        compat.load(content)


def test_what_is_skipped_or_broken_is_warned_of():
    with pytest.warns(compat.ConversionWarning, match=r"updater.bin.*start afresh"):
        assert_predicts(compat.load(zipped(FILES | {"updater.bin": b"\xac\xed", "objects/labels": b"\xac\xed"})))
    weights = judge.stored(CASE, "model.zip", "coefficients.bin")
    weights[0] = np.nan
    with pytest.warns(compat.ConversionWarning, match="NaN or infinity, in layer0/w"):
        compat.load(with_weights(weights))
    with pytest.warns(compat.ConversionWarning, match="no setting 'sparkle'"):
        compat.load(set_in_first_layer("sparkle", 3))


def test_a_model_with_an_unknown_loss_predicts_and_trains_once_it_is_registered(own_registry):
    content = edited(lambda conf: conf["confs"][-1]["layer"].update(lossFn={"@class": "com.example.MyLoss", "a": 1}))
    with pytest.warns(compat.ConversionWarning, match="MyLoss"):
        model = compat.load(content)
    assert_predicts(model)
    with pytest.raises(compat.ConversionError, match=r"MyLoss.*register"):
        functional.train_step(model, (X, Y))
    dl4j.register("com.example.MyLoss", losses.SquaredError())
    assert functional.loss(compat.load(content), (X, Y + 2)) == pytest.approx(4, abs=0.5)  # give or take the penalty


def test_a_stand_in_for_a_preprocessor_is_used_and_written_back(own_registry):
    stored = {"@class": "com.example.Halve", "note": "kept"}
    dl4j.register("com.example.Halve", layers.Rescale(0.5))
    model, saved = compat.load(edited(lambda conf: conf.update(inputPreProcessors={"0": stored}))), io.BytesIO()
    np.testing.assert_allclose(model.predict(2 * X), Y, atol=1e-6)
    compat.save(model, saved)
    assert json.loads(unzipped(saved.getvalue())["configuration.json"])["inputPreProcessors"] == {"0": stored}


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize("name", ["M2.1/updaterBlocks", "M2.1/doublePrecision", "0.9.1/batchNorm", "0.9.1/stepPolicy"])
def test_a_saved_model_opens_whole(tmp_path, name):
    model = judge.load(recording(*name.split("/")), "trained.zip")
    compat.save(model, tmp_path / "out.zip")
    again = compat.load(tmp_path / "out.zip")
    assert jax.tree.structure(again.replace(origin=None)) == jax.tree.structure(model.replace(origin=None))
    assert again.step == model.step > 0
    for ours, theirs in zip(jax.tree.leaves(again), jax.tree.leaves(model), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_saved_layer_has_the_cache_mode_without_which_dl4j_cannot_train_it():
    case, saved = recording("M2.1", "gravesBidirectional"), io.BytesIO()
    compat.save(judge.load(case, "model.zip"), saved)
    ours, theirs = (json.loads(files["configuration.json"]) for files in (unzipped(saved.getvalue()), case.files))
    assert [conf["cacheMode"] for conf in ours["confs"]] == [conf["cacheMode"] for conf in theirs["confs"]]


def test_saving_with_another_optimiser_says_that_its_state_stays_behind():
    model, saved = judge.load(recording("M2.1", "updaterBlocks")).with_optimizer(optax.adam(1e-3)), io.BytesIO()
    with pytest.warns(compat.ConversionWarning, match="no state"):
        compat.save(model, saved)
    assert "updaterState.bin" not in unzipped(saved.getvalue())


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
def test_damaged_bytes_give_a_model_or_our_own_error(rng):
    assert "refused" in outcomes(compat.load, CASE.files["model.zip"], rng, 200, compat.ConversionError)


def places_in(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from places_in(value)


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize("name", ["M2.1/leNet", "M2.1/encoderDecoder", "M2.1/schedules", "0.9.1/sequences"])
def test_any_value_in_any_place_gives_a_model_or_our_own_error(rng, name):
    files, found = unzipped(recording(*name.split("/")).files["model.zip"]), set()
    odd = [None, 0, -1, 1.5, 10**30, True, "", "NaN", "x", [], [0], [[1]], {}, {"a": 1}, {"@class": 3}, {"dense": {}}]

    def spoil(conf):
        places = list(places_in(conf))
        container, key = places[rng.integers(len(places))]
        container[key] = odd[rng.integers(len(odd))]

    for _ in range(100):
        try:
            found.add(type(compat.load(edited(spoil, files))))
        except compat.ConversionError as error:
            found.add(type(error))
    assert {functional.Model, compat.ConversionError} <= found

import dataclasses
import json
import logging
import random
import resource
import shutil
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import functional
from functional import Graph, Input, Layer, train_step
from functional.checkpoints import folder as folders
from functional.checkpoints.folder import CheckpointError
from functional.checkpoints.saving import load, save
from functional.core.static import Static
from functional.layers import Dense
from functional.losses import SquaredError
from tests.functional.tiny import assert_identical, classifier, points

BATCH = points(8)


@dataclass(frozen=True)
class Note(Static):
    value: object


@dataclass(frozen=True)
class Apply(Layer):
    function: Callable

    def apply(self, params, x):
        return self.function(x)


@pytest.fixture(scope="module")
def model():
    return train_step(classifier(), BATCH)[0].attach(Note(("naïve", 1, 1.0))).replace(origin=Note(float("-inf")))


@pytest.fixture
def saved(model, tmp_path):
    save(model, tmp_path)
    return tmp_path


def line(optimizer):
    return functional.init(
        Graph.sequential(Input("x", (4,)), {"l": Dense(4)}, loss=SquaredError()), optimizer=optimizer
    )


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16"])
def test_round_trip(model, tmp_path, dtype):
    model = model.with_numerics(dtype=dtype)
    save(model, tmp_path)
    assert_identical(load(tmp_path), model)


def test_an_ensemble(model, tmp_path):
    ensemble = jax.tree.map(lambda leaf: np.stack([leaf, 2 * np.asarray(leaf), leaf]), model)
    save(ensemble, tmp_path)
    assert_identical(load(tmp_path), ensemble)


def test_what_orbax_alone_gets_wrong(tmp_path, monkeypatch):
    """Names that collide once joined by dots, empty arrays and dicts, a relative path, and the root logger."""
    params = {"a.b": {"c": np.ones(2)}, "a": {"b.c": np.zeros(2), "empty": np.zeros((0, 3))}}
    graph = Graph.sequential(Input("x"), {"a.b": Dense(1), "a": Dense(1)})
    model = functional.init(graph, variables=(params, {}))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.root, "handlers", [])
    save(model, "new/my run")
    assert_identical(load("new/my run"), model)
    assert not logging.root.handlers


def test_your_own_optimiser_is_never_lost_and_never_guessed(tmp_path):
    optimizer, batch = optax.chain(optax.add_noise(0.1, 0.5, key=0), optax.adam(0.1)), (BATCH[0], BATCH[0])
    model = train_step(line(optimizer), batch)[0]
    save(model, tmp_path / "a")
    loaded = load(tmp_path / "a")
    assert_identical(loaded.params, model.params)
    with pytest.raises(ValueError, match="optimizer=the_same_one"):
        train_step(loaded, batch)
    save(loaded, tmp_path / "b")
    assert_identical(load(tmp_path / "b", optimizer=optimizer), model)
    assert_identical(load(tmp_path / "a", like=line(optimizer)), model)
    with pytest.raises(CheckpointError, match="does not fit this optimiser"):
        load(tmp_path / "b", optimizer=optax.sgd(0.1, momentum=0.9))


def test_a_function_in_a_layer_is_supplied_by_a_like_model(tmp_path):
    model = functional.init(Graph.sequential(Input("x", (4,)), {"l": Dense(4), "f": Apply(lambda x: jnp.sin(x))}))
    with pytest.warns(UserWarning, match=r"graph.nodes\[1\].layer.function is a function"):
        save(model, tmp_path)
    with pytest.raises(CheckpointError, match="like="):
        load(tmp_path)
    assert_identical(load(tmp_path, like=functional.init(model.graph, seed=1)), model)


def test_format_version_1_still_opens():
    model = load(Path(__file__).with_name("version-1"))
    assert str(model.graph["line"].layer.activation) == "HardTanh(low=0, high=inf)"
    np.testing.assert_array_equal(model.predict([[1.0, 1.0], [-9.0, 0.0]]), [[3.5], [0.0]])  # w = (1, 2), b = 0.5
    np.testing.assert_array_equal(model.opt_state[0].trace["line"]["w"], [[0.25], [0.5]])
    assert (model.optimizer, int(model.step)) == (functional.optimizers.SGD(0.5, momentum=0.9), 7)


def test_a_newer_format_is_neither_read_nor_replaced(model, saved):
    index = saved / "dl4jax.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"version": 2}))
    for action in (load, lambda folder: save(model, folder)):
        with pytest.raises(CheckpointError, match=r"version 2.*upgrade"):
            action(saved)


def test_says_what_is_not_there(saved):
    with pytest.raises(FileNotFoundError, match="no such folder"):
        load(saved / "elsewhere")
    with pytest.raises(CheckpointError, match="no best model"):
        load(saved, best=True)


def test_a_save_clears_what_a_killed_one_left(model, saved):
    (saved / ".dl4jax.json.0123abcd.partial").write_text("{")
    save(model, saved)
    assert len(list(saved.iterdir())) == 2


def test_files_that_are_not_ours_stay(model, saved):
    (first,) = saved.glob("dl4jax-*")
    (saved / "dl4jax-000009").mkdir()
    mine = [saved / "notes.txt", first / "arrays" / "notes.txt", saved / "dl4jax-000009" / "notes.txt"]
    for path in mine:
        path.write_text("mine")
    save(model, saved)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert [path for path in first.rglob("*") if path.is_file()] == [mine[1]]
    (saved / "dl4jax.json").write_text("mine")
    with pytest.raises(CheckpointError, match="not written by dl4jax"):
        save(model, saved)
    assert (saved / "dl4jax.json").read_text() == "mine"


def test_damage_to_any_file_that_is_read_is_an_error_that_names_it(model, saved):
    chance = random.Random(0)
    unread = set(saved.glob("*/arrays/*"))  # Orbax's notes on the save as a whole
    for path in sorted(path for path in saved.rglob("*") if path.is_file() and path not in unread):
        whole = path.read_bytes()
        flips = [bytearray(whole) for _ in range(40 if path.name == "dl4jax.json" else 2)]
        for flipped in flips:
            flipped[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        for damaged in (*flips, whole[: len(whole) // 2], None):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            with pytest.raises((CheckpointError, FileNotFoundError), match=path.name):
                load(saved)
        path.write_bytes(whole)
    assert_identical(load(saved), model)


@pytest.mark.parametrize("limit", [100, 20_000])
def test_a_write_that_the_system_refuses_leaves_the_previous_checkpoint(model, saved, rng, limit, caplog):
    """A limit on the size of files stands in for a full disk: the first stops our JSON, the second Orbax's arrays."""
    larger = model.replace(statistics={"norm": {"mean": rng.normal(size=50_000).astype("float32")}})
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        with pytest.raises(OSError, match=f"^could not save to {saved}, .{{,60}}: File too large$"):
            save(larger, saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)
    assert not caplog.text
    assert_identical(load(saved), model)
    save(larger, saved)
    assert_identical(load(saved), larger)


def round_trip(model, root, name):
    """Through a link too, over a save that was moved there."""
    save(model, root / "plain")
    (folder := root / name / name).parent.mkdir()
    (root / "plain").rename(folder)
    (root / "link").symlink_to(folder)
    later = dataclasses.replace(model, step=model.step + 1)
    if "**" in name or "\\" in name:
        with pytest.raises(OSError, match="Orbax cannot write to a path that holds"):
            save(later, root / "link")
        assert_identical(load(folder.rename(root / "moved")), model)
        return
    save(later, root / "link")
    assert_identical(load(folder), later)
    assert_identical(load(folder.rename(root / "moved")), later)


@pytest.mark.parametrize("name", ["Project [2024]", "**", "{x} (2)? 50%20 #1 é层|", "a\\b", "n" * 255])
def test_awkward_paths(model, tmp_path, name):
    round_trip(model, tmp_path, name)


@pytest.mark.slow
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.text(
        st.sampled_from("[]*?{}!^ .~%#:|@'\"\\\n-aé层🙂") | st.characters(codec="utf-8", exclude_characters="/\0"),
        min_size=1,
        max_size=12,
    )
)
def test_any_path(model, tmp_path_factory, name):
    assume(name not in (".", ".."))
    round_trip(model, tmp_path_factory.mktemp("path"), name)


def test_a_save_that_cannot_be_read_back_does_not_count(model, saved, monkeypatch):
    commit = folders._commit

    def lose_arrays(folder, partial, reopen):
        (partial / "arrays/latest/manifest.ocdbt").unlink()
        commit(folder, partial, reopen)

    monkeypatch.setattr(folders, "_commit", lose_arrays)
    with pytest.raises(OSError, match="any earlier checkpoint is unchanged"):
        save(dataclasses.replace(model, step=model.step + 1), saved)
    assert_identical(load(saved), model)
    assert len(list(saved.iterdir())) == 2


def test_a_killed_first_save_is_no_lost_index(model, saved, monkeypatch):
    (saved / folders.INDEX).unlink()
    with pytest.raises(CheckpointError, match=r"dl4jax-000001 is a save whose dl4jax\.json is missing"):
        functional.fit(model, BATCH, checkpoint=saved)
    monkeypatch.setattr(folders, "replacing", None)
    with pytest.raises(OSError, match="could not save"):
        save(model, killed := saved / "killed")
    assert (killed / "dl4jax-000001").is_dir()
    folders.refuse_lost_index(killed)


def test_at_every_step_of_a_save_the_folder_holds_one_whole_model(model, saved, tmp_path_factory, monkeypatch):
    copies, flush = [], folders._flush

    def copy_as_a_kill_would_leave_it(path):
        if path.is_dir() and path.name in (saved.name, folders.PARTIAL):
            copies.append(shutil.copytree(saved, tmp_path_factory.mktemp("killed"), dirs_exist_ok=True))
        flush(path)

    later = dataclasses.replace(model, step=model.step + 1)
    with monkeypatch.context() as patch:
        patch.setattr(folders, "_flush", copy_as_a_kill_would_leave_it)
        save(later, saved)
    for copy, expected in zip(copies, (model, model, later), strict=True):
        assert_identical(load(copy), expected)
        save(later, copy)
        assert len(list(copy.iterdir())) == 2


def test_a_load_that_a_save_overtakes_begins_again(model, saved, monkeypatch):
    later, verified = model.replace(step=model.step + 1), folders.Save.verified

    def overtaken(self, name):
        monkeypatch.undo()
        save(later, saved)
        return verified(self, name)

    monkeypatch.setattr(folders.Save, "verified", overtaken)
    assert_identical(load(saved), later)

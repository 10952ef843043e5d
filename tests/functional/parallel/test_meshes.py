import pickle
import socket
import time
from contextlib import ExitStack

import jax
import numpy as np
import pytest

from functional import fit
from functional.checkpoints.saving import load
from functional.parallel.meshes import device_mesh
from functional.parallel.processes import join_processes
from tests.functional.parallel import scenarios
from tests.functional.parallel.scenarios import CLASSIFYING, LONG, TAGGING, outcome
from tests.functional.tiny import classifier, points, run_python, start_python, tagger


def assert_follows(found, expected):
    print("largest difference", max(np.abs(np.subtract(a, b)).max() for a, b in zip(found, expected, strict=True)))
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=1e-5)


def test_four_devices_follow_one(tmp_path):
    run_python("-m", scenarios.__name__, "four_devices", tmp_path, devices=4)
    found = pickle.loads((tmp_path / "result").read_bytes())
    model, history = fit(classifier(), **CLASSIFYING)
    for run in ("classifier", "from elsewhere", "with no mesh"):
        assert_follows(found[run], outcome(model, history))
    assert_follows(outcome(load(tmp_path / "sharded"), history), outcome(model, history))
    assert_follows(found["tagger"], outcome(*fit(tagger(), **TAGGING)))
    assert_follows([found["predictions"]], [classifier().predict(points(43)[0])])
    assert (found["shards"], found["devices"]) == ([(4, 2), (4, 2), (4, 4)], 1)


def start_two(stack, scenario, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    processes = [start_python("-m", scenarios.__name__, scenario, folder, address, i, devices=2) for i in (0, 1)]
    for process in processes:
        stack.enter_context(process)
        stack.callback(process.kill)
    return processes


@pytest.mark.slow
@pytest.mark.promise
def test_two_processes_follow_one_and_resume_after_a_kill(tmp_path):
    with ExitStack() as stack:
        _, second = start_two(stack, "until_killed", tmp_path)
        assert "batch 17\n" in second.stdout
        second.kill()
        time.sleep(0.1)
    with ExitStack() as stack:
        assert [process.wait(1500) for process in start_two(stack, "two_processes", tmp_path)] == [0, 0]
    found = pickle.loads((tmp_path / "result").read_bytes())
    assert found["resumed_at"] in (12, 16)
    assert_follows(found["long"], outcome(*fit(classifier(), **LONG)))
    assert_follows(found["tagger"], outcome(*fit(tagger(), **TAGGING)))
    model, history = fit(classifier(), **CLASSIFYING, shuffle=False)
    assert_follows(found["own_share"], outcome(model, history))
    assert found["accuracy"] == history["val_accuracy"][-1]
    assert_follows([found["predictions"]], [classifier().predict(points(43)[0])])
    assert len(list(tmp_path.glob("long/dl4jax-*/arrays/latest/ocdbt.process_*"))) == 2
    assert int(load(tmp_path / "long").step) == 36


def test_too_many_devices():
    with pytest.raises(ValueError, match="JAX_NUM_CPU_DEVICES"):
        device_mesh(jax.device_count() + 1)


class TestJoining:
    @pytest.fixture(autouse=True)
    def calls(self, monkeypatch):
        calls = []
        monkeypatch.setattr(jax.distributed, "initialize", lambda *arguments, **options: calls.append(arguments))
        for name in ("SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "JAX_COORDINATOR_ADDRESS"):
            monkeypatch.delenv(name, raising=False)
        return calls

    def test_a_lone_process_stays_alone(self, calls):
        join_processes()
        join_processes(count=1)
        assert calls == []

    def test_under_slurm_jax_finds_the_rest(self, calls, monkeypatch):
        monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
        join_processes()
        assert calls == [(None, None, None)]

    @pytest.mark.parametrize("arguments", [("127.0.0.1:1", 2, None), (None, 2, 0), ("127.0.0.1:1", 2, 2)])
    def test_refuses_half_a_description(self, arguments):
        with pytest.raises(ValueError, match="index"):
            join_processes(*arguments)

"""What the tests of meshes run in fresh interpreters, since the number of devices is fixed when JAX starts."""

import pickle
import signal
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

from functional import Callback, NonFiniteLossError, evaluate, fit
from functional.checkpoints.saving import load, save
from functional.parallel.meshes import device_mesh
from functional.parallel.processes import is_primary, join_processes
from functional.training.checkpointing import Checkpoints
from tests.functional.tiny import assert_identical, classifier, in_batches, points, sequences, tagger

CLASSIFYING = {"data": points(43), "epochs": 4, "batch_size": 16, "validation": points(43)}  # 16, 16 and 11
TAGGING = {"data": sequences(20), "epochs": 4, "batch_size": 10}  # no batch divides by 4
LONG = CLASSIFYING | {"epochs": 12}


def outcome(model, history):
    arrays = [np.asarray(leaf) for leaf in jax.tree.leaves((model.params, model.statistics))]
    return [history.loss, [list(figures.values()) for figures in history.epochs], *arrays]


def four_devices(folder):
    mesh, x = jax.make_mesh((2, 2), ("a", "b")), points(43)[0]
    sharded = fit(classifier(), **CLASSIFYING, mesh=mesh, shard_parameters=True, checkpoint=folder / "sharded")
    masked = fit(tagger(), **TAGGING, mesh=device_mesh())
    restored = load(folder / "sharded", mesh=device_mesh(2))
    assert_identical(restored, sharded[0])
    trees = (sharded[0].params, sharded[0].opt_state[0].trace, restored.params)
    elsewhere = jax.device_put(classifier(), jax.devices()[3])
    spread = jax.device_put(classifier(), jax.NamedSharding(device_mesh(2), jax.P()))
    return {
        "classifier": outcome(*sharded),
        "from elsewhere": outcome(*fit(elsewhere, **CLASSIFYING, mesh=device_mesh(2))),
        "with no mesh": outcome(*fit(spread, **CLASSIFYING)),
        "tagger": outcome(*masked),
        "shards": [tree["hidden"]["w"].addressable_data(0).shape for tree in trees],
        "devices": len(masked[0].params["out"]["w"].devices()),
        "predictions": classifier().predict(x, batch_size=16, mesh=mesh),
    }


class Announce(Callback):
    every = 1

    def on_batches(self, run):
        print(f"batch {run.batches}", flush=True)


def long_run(folder, *callbacks):
    saving = Checkpoints(folder / "long", every=4)
    return fit(classifier(), **LONG, shard_parameters=True, checkpoint=saving, callbacks=[Announce(), *callbacks])


def until_killed(folder):
    """Saves up to batch 16, and at batch 17 waits for the test."""

    class Wait(Callback):
        every = 17

        def on_batches(self, run):
            time.sleep(600)

    long_run(folder, Wait())


def two_processes(folder):
    index = jax.process_index()
    results = {"resumed_at": int(load(folder / "long").step)}
    history = long_run(folder)[1]
    results["long"] = outcome(load(folder / "long"), history)
    fit(tagger(), **TAGGING | {"epochs": 2}, checkpoint=folder / "whole")
    results["tagger"] = outcome(*fit(tagger(), **TAGGING, checkpoint=Checkpoints(folder / "whole", every=1)))
    # The shares of the three batches hold 8 + 8, 3 + 13 and 0 + 11 examples.
    x, y = points(43)
    cuts = [[(0, 8), (16, 19)], [(8, 16), (19, 32), (32, 43)]][index]
    own = [(x[a:b], y[a:b]) for a, b in cuts]
    trained, history = fit(classifier(), own, epochs=4, validation=own, own_share=True)
    results["own_share"] = outcome(trained, history)
    results["accuracy"] = evaluate(trained, own, own_share=True).accuracy
    results["predictions"] = classifier().predict(x, batch_size=16, mesh=device_mesh())
    save(trained, folder / "plain")
    assert_identical(load(folder / "plain"), trained)
    with pytest.raises(ValueError, match="own_share=True"):
        fit(classifier(), own)
    with pytest.raises(ValueError, match="same seed"):
        fit(classifier(seed=index), (x, y))
    with pytest.raises(NonFiniteLossError, match="step 3"):
        fit(classifier(), [*in_batches((x, y), 16), (x[:16] * np.nan, y[:16])], checkpoint=folder / "nan")
    assert int(load(folder / "nan").step) <= 2
    with pytest.raises(SystemExit):  # in both, though only one has the signal
        long_run(folder / "signal", lambda run: index and signal.raise_signal(signal.SIGTERM))
    assert int(load(folder / "signal" / "long").step) == 3
    return results


if __name__ == "__main__":
    name, folder, *cluster = sys.argv[1:]
    if cluster:
        join_processes(cluster[0], 2, int(cluster[1]))
    result = globals()[name](Path(folder))
    if is_primary():
        (Path(folder) / "result").write_bytes(pickle.dumps(result))

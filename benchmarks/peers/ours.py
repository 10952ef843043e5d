"""dl4jax as users get it: networks from the zoo or the DL4J builders, trained by one long call of `functional.fit`."""

import sys

import jax

import functional
from benchmarks.networks import build, examples


def train(w, pause, setting, tuned=True):
    assert jax.default_backend() == setting.device
    numerics = {
        "tuned": tuned,
        "precision": "highest" if setting.precision == "float32" else None,
        "compute": "bfloat16" if setting.precision == "bfloat16" else None,
    }
    model, data = build(w).with_numerics(**numerics), examples(w)

    class Pause(functional.Callback):
        def on_batches(self, run):
            if run.batches == 1:
                pause(1)

        def on_epoch(self, run):
            pause(w.batches - (run.batches == w.batches))

    pause(0)
    functional.fit(model, data, epochs=sys.maxsize, batch_size=w.batch, callbacks=[Pause()], progress=False)


def train_plain(w, pause, setting):
    train(w, pause, setting, tuned=False)

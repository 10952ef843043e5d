"""dl4jax as users get it: networks from the zoo or the DL4J builders, trained by one long call of `functional.fit`."""

import sys

import functional
from benchmarks.networks import build, examples


def train(w, pause, **numerics):
    model, data = build(w).with_numerics(**numerics), examples(w)

    class Pause(functional.Callback):
        def on_batches(self, run):
            if run.batches == 1:
                pause(1)

        def on_epoch(self, run):
            pause(w.batches - (run.batches == w.batches))

    pause(0)
    functional.fit(model, data, epochs=sys.maxsize, batch_size=w.batch, callbacks=[Pause()], progress=False)


def train_plain(w, pause):
    train(w, pause, tuned=False)

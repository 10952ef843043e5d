"""The loop that the peers share. They get their batches ready-made, with no shuffling and no checks."""

import itertools

_PAUSES_PER_EPOCH = 4


def train_for_ever(step, batches, pause, finish=lambda: None):
    """Call ``step(*batch)`` on the batches in turn. ``finish`` waits for work that is still in flight."""
    turns = itertools.cycle(batches)
    pause(0)
    for count in itertools.chain([1], itertools.repeat(len(batches) // _PAUSES_PER_EPOCH)):
        for batch in itertools.islice(turns, count):
            step(*batch)
        finish()
        pause(count)

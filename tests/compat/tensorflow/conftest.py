import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import compat
from functional.tensorboard.records import frame

FIXTURES = Path(__file__).parent / "fixtures"


@dataclass
class Recording:
    """A run that real TensorFlow made: see record.py."""

    arrays: dict

    def __getitem__(self, group):
        start = f"{group}/"
        return {name.removeprefix(start): value for name, value in self.arrays.items() if name.startswith(start)}

    @property
    def graph(self):
        return self.arrays["graph"].tobytes()

    def feed(self, step):
        return {name: values[step] for name, values in self["feed"].items()}

    def load(self, **options):
        return compat.load(self.graph, **{"weights": self["initial"]} | options)


@pytest.fixture
def recording():
    def read(name):
        with np.load(name if isinstance(name, Path) else FIXTURES / f"{name}.npz") as archive:
            return Recording(dict(archive))

    return read


@pytest.fixture
def load_quietly():
    def load(source, **options):
        with warnings.catch_warnings(action="ignore", category=compat.ConversionWarning):
            return compat.load(source, **options)

    return load


@pytest.fixture
def event_file(recording):
    """The bytes of an event file with a graph and three losses."""
    from tensorboardX.proto.event_pb2 import Event

    events = [Event(file_version="brain.Event:2"), Event(graph_def=recording("momentum-tf1").graph)]
    for step, loss in enumerate([3.0, 2.0, 1.5]):
        events.append(
            Event(step=10 * step, wall_time=100 + step, summary={"value": [{"tag": "loss", "simple_value": loss}]})
        )
    return b"".join(frame(event.SerializeToString()) for event in events)

import json
from typing import NamedTuple

import pytest

from compat import dl4j
from compat.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert not self.status, self.err
        return json.loads(self.out)


@pytest.fixture
def dl4jax(capsys, tmp_path, monkeypatch):
    """Runs a command line, given as one string, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        status = main([*line.split(), *more])
        return Outcome(status or 0, *capsys.readouterr())

    return run


@pytest.fixture
def configuration(tmp_path):
    """Writes the DL4J configuration of one output layer, as net.json."""

    def write(input_type, outputs, activation="SOFTMAX", loss="MCXENT", rate=0.1):
        layer = dl4j.OutputLayer.Builder(dl4j.LossFunction[loss]).nOut(outputs).activation(dl4j.Activation[activation])
        builder = dl4j.NeuralNetConfiguration.Builder().seed(1).updater(dl4j.Adam(rate)).list().layer(layer.build())
        (tmp_path / "net.json").write_text(builder.setInputType(input_type).build().toJson())

    return write

"""Writes event files."""

import os
import re
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, SupportsFloat

import jax
import numpy as np

from functional.core.layer import flattened
from functional.core.static import describe
from functional.graph import Graph
from functional.graph.shapes import infer_specs
from functional.graph.structure import kind_name
from functional.model import Model
from functional.model.update import trainable_params
from functional.tensorboard.records import frame

_BUCKETS = 30
_LONGEST_DESCRIPTION = 1000


class EventLog:
    """A new event file in ``folder``. Every call is on disk when it returns, so there is nothing to flush or close."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        folder = Path(folder).expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True)
        # TensorBoard reads a folder's files in the order of their names.
        self.path = folder / f"events.out.tfevents.{time.time():.6f}.{secrets.token_hex(4)}"
        self._write([{"file_version": "brain.Event:2"}])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def scalars(self, step: int, values: Mapping[str, SupportsFloat]) -> None:
        """One point for each of the curves that ``values`` names."""
        self._write([_scalars(step, values)])

    def curve(self, name: str, first_step: int, values: Iterable[SupportsFloat]) -> None:
        """The points of one curve at consecutive steps."""
        self._write(_scalars(step, {name: value}) for step, value in enumerate(values, first_step))

    def progress(self, model: Model, loss: SupportsFloat | None = None) -> None:
        """The ``learning_rate``, if the optimiser has a single one, and the ``loss``, at the model's step."""
        with model.numerics.scope():
            figures = {"loss": loss, "learning_rate": model.optimizer.rate(model.optimizer_clock)}
        self.scalars(int(model.step), {name: value for name, value in figures.items() if value is not None})

    def histograms(self, model: Model, before: Model | None = None) -> None:
        """``parameters/<layer>/<name>``, and ``updates/<layer>/<name>``: what each has moved since ``before``."""
        params = jax.device_get(model.params)
        earlier = {} if before is None else jax.device_get(trainable_params(before))
        entries = []
        for layer, arrays in params.items():
            for name, array in flattened(arrays).items():
                values, old = np.asarray(array, float), earlier.get(layer, {}).get(name)
                entries.append({"tag": f"parameters/{layer}/{name}", "histo": _histogram(values)})
                if old is not None and old.shape == values.shape:
                    entries.append({"tag": f"updates/{layer}/{name}", "histo": _histogram(values - old)})
        self._write([{"step": int(model.step), "summary": {"value": entries}}])

    def graph(self, model: Model) -> None:
        """The layers and how they connect, with their settings and their channels-last shapes."""
        from tensorboardX.proto.graph_pb2 import GraphDef

        graph = GraphDef(node=list(_nodes(model.graph)), versions={"producer": 22})
        self._write([{"graph_def": graph.SerializeToString()}])

    def _write(self, events: Iterable[dict[str, object]]) -> None:
        from tensorboardX.proto.event_pb2 import Event

        now = time.time()
        records = b"".join(frame(Event(wall_time=now, **event).SerializeToString()) for event in events)
        with self.path.open("ab") as stream:
            stream.write(records)


def _scalars(step: int, values: Mapping[str, SupportsFloat]) -> dict[str, object]:
    entries = []
    for name, value in values.items():
        array = np.asarray(value, float)
        if array.size != 1:
            raise ValueError(f"the scalar {name!r} must be one number, but has the shape {array.shape}")
        entries.append({"tag": name, "simple_value": array.item()})
    return {"step": int(step), "summary": {"value": entries}}


def _histogram(values: np.ndarray) -> dict[str, object]:
    values = values[np.isfinite(values)]
    if not values.size:
        return {}
    low, high = values.min(), values.max()
    spread = high - low > 1e-12 * max(abs(low), abs(high))
    counts, edges = np.histogram(values, _BUCKETS, (low, high)) if spread else ([values.size], [low, high])
    moments = {"num": values.size, "sum": values.sum(), "sum_squares": values @ values}
    return {"min": low, "max": high, "bucket_limit": list(edges[1:]), "bucket": list(map(float, counts))} | moments


def _nodes(graph: Graph) -> Iterator[dict[str, object]]:
    try:
        specs = infer_specs(graph)
    except ValueError:  # shapes only decorate the picture
        specs = {}
    shown: dict[str, str] = {}

    def node(name: str, op: str, inputs: Iterable[str], settings: object) -> dict[str, Any]:
        attributes: dict[str, Any] = {"settings": {"s": describe(settings)[:_LONGEST_DESCRIPTION].encode()}}
        if spec := specs.get(name):
            sizes = [{"size": -1 if size is None else size} for size in spec.shape]
            attributes["_output_shapes"] = {"list": {"shape": [{"dim": sizes}]}}
        label = re.sub(r"[:^]", "_", name)  # these two have a meaning in the name of an input
        while label in shown.values():
            label += "_"
        sources = [shown[source] for source in inputs]
        shown.setdefault(name, label)
        return {"name": label, "op": op, "input": sources, "attr": attributes}

    for source in graph.inputs:
        yield node(source.name, "Input", (), source)
    for layer in graph.nodes:
        yield node(layer.name, kind_name(layer.layer), layer.inputs, layer.layer)
    for port in graph.outputs:
        yield node(f"{port.name}_output", type(port.activation).__name__, [port.name], port.activation)
        if port.loss is not None:
            yield node(f"{port.name}_loss", type(port.loss).__name__, [port.name, *port.extras], port.loss)

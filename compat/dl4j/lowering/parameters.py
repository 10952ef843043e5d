"""DL4J's flat vectors of parameters and of updater state, to and from a model's trees."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from compat.common.errors import ConversionError, located
from compat.common.limits import enforce
from compat.dl4j.conf.configuration import NetworkConfiguration, Step
from compat.dl4j.lowering.optimizer import updater_state, with_updater_state
from compat.dl4j.parts.slots import Slot
from compat.dl4j.parts.updaters import IUpdater
from compat.dl4j.schema.releases import NEWEST, Release
from functional import Model

Tree = dict[str, dict[str, Any]]


class Entry(NamedTuple):
    """One array of the flat vector: its layer's name, its slot and its updater."""

    node: str
    slot: Slot
    updater: IUpdater


class FlatLayout:
    """Where ``release`` keeps each array of ``conf`` in its flat vectors."""

    def __init__(self, conf: NetworkConfiguration, release: Release = NEWEST) -> None:
        self.release = release
        self.entries = _entries(conf.topology().steps, release)
        self._state_order = self.entries if release.merges_updater_blocks else _entries(conf.declared_steps(), release)
        held = {step.name: step.vertex.held_layer for step in conf.declared_steps() if release.flat_hyperparameters}
        self._at_rate_zero = {name for name, layer in held.items() if layer and layer.frozen}
        self.size = sum(entry.slot.size for entry in self.entries)
        self.state_size = sum(entry.slot.size * entry.updater.slots for entry in self.entries)
        enforce("elements", self.size, "the number of parameters")

    def unflatten(self, flat: object) -> tuple[Tree, Tree]:
        """``(params, statistics)`` from a vector of `size` values, as views of it where that is possible."""
        flat = np.asarray(flat).reshape(-1)
        self._require_size(flat.size, "parameters", lambda entry: 1)
        params: Tree = {}
        statistics: Tree = {}
        start = 0
        for node, slot, _ in self.entries:
            tree = statistics if slot.role == "statistic" else params
            tree.setdefault(node, {}).update(_unpack(slot, flat[start : start + slot.size]))
            start += slot.size
        return params, statistics

    def table(self, *trees: Mapping[str, Mapping[str, Any]]) -> dict[tuple[str, str], np.ndarray]:
        """The arrays in DL4J's shapes, by layer and key, in flat order. Those that ``trees`` lack are zero."""
        return {(node, slot.key): _pack(slot, node, trees) for node, slot, _ in self.entries}

    def flatten(self, *trees: Mapping[str, Mapping[str, object]]) -> np.ndarray:
        """The flat vector of ``trees``: a model's parameters and statistics, say, or a gradient."""
        parts = [_pack(slot, node, trees).ravel(slot.order) for node, slot, _ in self.entries]
        return np.concatenate(parts) if parts else np.zeros(0, "float32")

    def flatten_state(self, model: Model) -> np.ndarray:
        """The flat updater state of a model that has its configuration's own updater."""
        held = updater_state(model.opt_state).slots
        flat, start = np.zeros(self.state_size, model.dtype), 0
        for (node, slot, _), index in self._state_parts():
            arrays = {name: state[index] for name, state in held.get(node, {}).items() if len(state) > index}
            flat[start : start + slot.size] = _pack(slot, node, ({node: arrays},)).ravel(slot.order)
            start += slot.size
        return flat

    def with_state(self, model: Model, flat: object) -> Model:
        """``model`` with the updater state ``flat``."""
        flat, state, start = np.asarray(flat).reshape(-1), updater_state(model.opt_state), 0
        self._require_size(flat.size, "values of updater state", lambda entry: entry.updater.slots)
        held = {node: {name: list(slots) for name, slots in arrays.items()} for node, arrays in state.slots.items()}
        with model.numerics.scope():
            for (node, slot, _), index in self._state_parts():
                for name, array in _unpack(slot, flat[start : start + slot.size]).items():
                    if name in held.get(node, {}):  # frozen layers have state in the file, and none here
                        held[node][name][index] = jnp.asarray(np.array(array, model.dtype, order="C"))
                start += slot.size
        slots = {node: {name: tuple(slots) for name, slots in arrays.items()} for node, arrays in held.items()}
        return model.replace(opt_state=with_updater_state(model.opt_state, state._replace(slots=slots)))

    def with_some_state(self, model: Model, arrays: Mapping[tuple[str, str], Sequence[np.ndarray]]) -> Model:
        """``model`` with these slots, which are in DL4J's shapes, by layer and key."""
        flat, start = self.flatten_state(model), 0
        for (node, slot, updater), index in self._state_parts():
            if given := arrays.get((node, slot.key)):
                if len(given) != updater.slots or given[index].size != slot.size:
                    raise ConversionError(f"its state for {slot.key} of layer {node!r} does not fit that one's updater")
                flat[start : start + slot.size] = given[index].ravel(slot.order)
            start += slot.size
        return self.with_state(model, flat)

    def _state_parts(self) -> Iterator[tuple[Entry, int]]:
        """A run of arrays with one updater is a block, which stores its first slot for all of them, then its second."""

        def block(entry: Entry) -> object:
            if not self.release.merges_updater_blocks:
                return entry.node, entry.slot.key
            return entry.updater.snapshot(), entry.slot.pretrain_only and entry.node, entry.node in self._at_rate_zero

        for _, run in groupby(self._state_order, block):
            entries = list(run)
            yield from ((entry, index) for index in range(entries[0].updater.slots) for entry in entries)

    def _require_size(self, given: int, what: str, copies: Any) -> None:
        counts: dict[str, int] = {}
        for entry in self.entries:
            counts[entry.node] = counts.get(entry.node, 0) + entry.slot.size * copies(entry)
        if given != sum(counts.values()):
            listed = ", ".join(f"{node!r} {count:,}" for node, count in counts.items())
            raise ConversionError(
                f"there are {given:,} {what}, but the network needs {sum(counts.values()):,}: {listed}"
            )


def _entries(steps: tuple[Step, ...], release: Release) -> list[Entry]:
    entries = []
    for step in steps:
        with located(step.place):
            if (layer := step.vertex.held_layer) is not None:
                layer.validate()
                slots = [replace(slot, order="C") if release.stores_by_rows else slot for slot in layer.slots(release)]
                for slot in slots:
                    owner = layer.governor(slot) if release.frozen_layers_have_state else layer
                    entries.append(Entry(step.name, slot, owner.updater_for(slot)))
    return entries


def _unpack(slot: Slot, values: np.ndarray) -> dict[str, object]:
    return slot.unpack(values.reshape(slot.shape, order=slot.order))


def _pack(slot: Slot, node: str, trees: tuple[Mapping[str, Mapping[str, object]], ...]) -> np.ndarray:
    arrays = {name: np.asarray(tree[node][name]) for tree in trees for name in slot.names if name in tree.get(node, {})}
    return np.asarray(slot.pack(arrays)) if arrays else np.zeros(slot.shape, "float16")  # widens to the others' type

"""A network's forward and backward passes, its scores and its recurrent state."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

import functional
from compat.dl4j.networks.arguments import as_arrays, batches, varargs
from compat.dl4j.networks.state import Holder
from compat.dl4j.networks.views import Gradient, Pair
from compat.dl4j.schema.enums import BackpropType
from compat.dl4j.schema.javalike import JavaMap
from functional import Batch, Carry, Context, Model, Node, Output, differentiation
from functional.core.layer import Variables
from functional.data.batch import as_batch
from functional.differentiation import Gradients
from functional.graph.walking import layers_within
from functional.layers import Recurrent
from functional.model.inference import infer_from
from functional.model.objective import total_penalty
from functional.training.pretraining import pretrainable_within
from functional.training.truncation import limit_backward, require_forward_only

Arrays = list[np.ndarray]
StateMap = JavaMap[str, np.ndarray]
_STATE_KEYS = {"h": "prevAct", "c": "prevMem"}


class LastPass(NamedTuple):
    """What `backpropGradient` needs in order to repeat a forward pass, noise included."""

    batch: Batch
    training: bool
    key: Any
    carry: Carry


class Passes(Holder):
    """The part of a network that computes without training. As in DL4J, it can store inputs, labels and masks."""

    def _start(self) -> None:
        super()._start()
        self._carry: dict[str, Carry] = {}
        self._window_end: dict[str, Carry] = {}
        self._draws = 0
        self._score: Any = 0.0
        self._gradient: Gradient | Callable[[], Gradient] | None = None
        self._gradient_is_lent = False
        self.clear()

    # Stored arrays

    def clear(self) -> None:
        """Forget the stored inputs, labels and masks."""
        self._stored = Batch([], [], [], [])
        self._last_pass: LastPass | None = None

    def setInputs(self, *inputs: object) -> None:
        self._store(inputs=self._counted(varargs(inputs), "input"))

    def setLabels(self, *labels: Any) -> None:
        self._store(labels=self._counted(varargs(labels), "label"))

    def setLayerMaskArrays(self, featureMasks: object, labelMasks: object) -> None:
        masks = self._counted(as_arrays(featureMasks), "input mask"), self._counted(as_arrays(labelMasks), "label mask")
        self._store(input_mask=masks[0], label_mask=masks[1])

    def clearLayerMaskArrays(self) -> None:
        self.setLayerMaskArrays(None, None)

    def batchSize(self) -> int:
        """The number of examples in the stored inputs."""
        return len(next(iter(self._named(self._stored).inputs.values())))

    getInputMiniBatchSize = batchSize

    def _store(self, **fields: object) -> None:
        self._stored = self._stored._replace(**fields)
        if "inputs" in fields:
            self._last_pass = None

    def _names(self, what: str) -> list[str]:
        graph = self.model.graph
        return [port.name for port in (graph.inputs if what.startswith("input") else graph.outputs)]

    def _counted(self, arrays: list[Any], what: str) -> list[object]:
        """``arrays``, if there is one for each input or output, or none at all."""
        names = self._names(what)
        if len(arrays) != len(names) and any(array is not None for array in arrays):
            raise ValueError(f"expected {len(names)} {what} array(s), for {names}, but got {len(arrays)}")
        return arrays

    def _named(self, batch: Batch, *, labelled: bool = True) -> Batch:
        """``batch`` with each field a dict by name."""
        graph = self.model.graph

        def named(given: Any, what: str) -> dict[str, Any]:
            if isinstance(given, dict):
                return given
            arrays, names = as_arrays(given), self._names(what)
            if what.startswith("label") and 0 < len(arrays) == len(scored := _scored(graph.outputs)):
                names = scored
            else:
                self._counted(arrays, what)
            return {name: array for name, array in zip(names, arrays, strict=False) if array is not None}

        inputs = named(batch.inputs, "input")
        if not inputs:
            raise ValueError("there is no input: pass one, or call setInput first")
        for port in graph.inputs:  # ND4J makes a row of a plain array of numbers
            if len(port.shape or ()) == 1 and port.shape != (1,) and np.shape(inputs.get(port.name, 0)) == port.shape:
                inputs = inputs | {port.name: np.asarray(inputs[port.name])[None]}
        labels = (named(batch.labels, "label"), named(batch.label_mask, "label mask")) if labelled else ({}, {})
        return Batch(inputs, labels[0], named(batch.input_mask, "input mask"), labels[1])

    # Forward

    def _run(
        self, batch: Batch, ports: Sequence[Output] | None = None, training: bool = False, carry: Carry = None
    ) -> tuple[Arrays, LastPass, Carry]:
        batch, model = self._named(batch, labelled=False), self._in_mode(training)
        options = {"mask": batch.input_mask, "ports": ports, "training": training, "carry": carry or None}
        result = differentiation.forward(model, batch.inputs, **options)
        self._move_statistics(result.statistics, training)
        return [np.array(y) for y in result.values], LastPass(batch, training, model.key, carry or None), result.carry

    def _in_mode(self, training: bool) -> Model:
        """The model, with new noise for each pass in training mode."""
        model = self.model
        if not training:
            return model
        self._draws += 1
        return model.replace(key=jax.random.fold_in(model.key, 2**31 - self._draws))  # steps count up from 0

    def _move_statistics(self, statistics: Variables, training: bool) -> None:
        if training and statistics and not self._conf.release.statistics_in_gradient:
            self._keep(self.model.replace(statistics=statistics))

    def _outputs(
        self, inputs: object, masks: object = None, label_masks: object = None, training: bool = False
    ) -> Arrays:
        masks = self._stored.input_mask if masks is None else masks
        label_masks = self._counted(as_arrays(label_masks), "label mask") or self._stored.label_mask
        outputs, self._last_pass, _ = self._run(Batch(inputs, None, masks), training=training)
        for port, y, mask in zip(self.model.graph.outputs, outputs, label_masks, strict=False):
            if mask is not None and port.loss is not None:
                mask = np.asarray(mask, y.dtype)
                y *= mask if mask.ndim == y.ndim else np.expand_dims(mask, 1 if port.channels_first else -1)
        return outputs

    def _all_outputs(self, data: object, training: bool = False) -> Arrays:
        parts = [self._outputs(b.inputs, b.input_mask, b.label_mask, training) for b in batches(data)]
        return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]

    def _activations(
        self,
        inputs: object,
        training: bool,
        names: Sequence[str] | None = None,
        *,
        masks: object = None,
        carry: Carry = None,
    ) -> tuple[JavaMap[str, np.ndarray], Carry]:
        """The inputs, which are stored, and the activations of ``names``, or of everything; and the final state."""
        names = list(self._ports) if names is None else names
        if unknown := [name for name in names if name not in self._ports]:
            raise ValueError(f"there is no layer {unknown[0]!r}; the layers are {list(self._ports)}")
        inputs = self._stored.inputs if inputs is None else as_arrays(inputs)
        batch = Batch(inputs, None, self._stored.input_mask if masks is None else masks)
        values, last, carry = self._run(batch, [self._ports[name] for name in names], training, carry)
        self._store(inputs=inputs)
        self._last_pass = last
        given = {name: np.asarray(x) for name, x in last.batch.inputs.items()}
        return JavaMap(given | dict(zip(names, values, strict=True))), carry

    # Scores and gradients

    def score(self, data: object = None, training: bool = False) -> float:
        """The loss on ``data``, with penalties; with no data, that of the last update or gradient."""
        if data is None:
            return float(self._score)
        batch = self._named(as_batch(data))
        return float(functional.loss(self._in_mode(training), batch, training=training))

    def setScore(self, score: float) -> None:
        self._score = score

    def scoreExamples(self, data: object, addRegularizationTerms: bool = False) -> np.ndarray:
        """Each example's loss, ``[examples, 1]``, for a data set or an iterator."""
        penalty = self.calcRegularizationScore() if addRegularizationTerms else 0
        parts = [np.asarray(differentiation.example_losses(self.model, self._named(batch))) for batch in batches(data)]
        return np.vstack([part[:, None] + penalty for part in parts])

    def calcRegularizationScore(self, backpropParamsOnly: bool = True) -> float:
        """The sum of the penalties; without ``backpropParamsOnly``, also of those that act only in pretraining."""
        model = self.model
        nodes = model.graph.nodes if backpropParamsOnly else tuple(map(_as_in_pretraining, model.graph.nodes))
        with model.numerics.scope():
            return float(total_penalty(replace(model.graph, nodes=nodes), model.params, Context(1, clock=model.clock)))

    def computeGradientAndScore(self, workspaces: object = None) -> None:
        """Compute `gradient` and `score` for the stored inputs, labels and masks."""
        self._compute_gradient(self._stored)

    def gradient(self) -> Gradient | None:
        """The last gradient: summed over the examples, with no penalties. After ``fit``, what that subtracted."""
        if callable(self._gradient):
            self._gradient = self._gradient()
        return self._gradient

    def getGradientsViewArray(self) -> np.ndarray:
        """The flat gradient, which from now on every new gradient overwrites."""
        self._gradient, self._gradient_is_lent = (gradient := self.gradient() or self._as_gradient()), True
        return gradient.gradient()

    getFlattenedGradients = getGradientsViewArray

    def gradientAndScore(self) -> Pair:
        return Pair(self.gradient(), self.score())

    def _compute_gradient(self, batch: Batch) -> Arrays:
        """Returns the gradients of the inputs."""
        batch, model = self._named(batch), self._in_mode(True)
        model = _with_backward_length(model, getattr(model.procedure, "backward", None))
        carry = self._carry if self._is_truncated and self._carry else None
        self._score, grads = differentiation.gradients(model, batch, penalties=False, carry=carry)
        self._move_statistics(grads.statistics, True)
        count = len(next(iter(batch.labels.values()))) if self._conf.optimization.miniBatch else 1
        return self._take_gradients(grads, batch, count)

    def _backpropagate(self, epsilons: list[Any], backward_length: int | None = None) -> Arrays:
        """The vector-Jacobian product of the last forward pass. Returns the gradients of the inputs."""
        model, names = self.model, self._names("epsilon")
        if len(epsilons) != len(names) or any(epsilon is None for epsilon in epsilons):
            given = sum(epsilon is not None for epsilon in epsilons)
            raise ValueError(f"expected {len(names)} epsilon array(s), one for each of {names}, but got {given}")
        if scored := _scored(model.graph.outputs):
            raise ValueError(f"the output {scored[0]!r} has a loss, so it takes labels and not external errors")
        if self._last_pass is None and not self._stored.inputs:
            raise ValueError("there is no forward pass to go back through: call feedForward first")
        last = self._last_pass or LastPass(self._named(self._stored, labelled=False), True, model.key, None)
        model = _with_backward_length(model.replace(key=last.key), backward_length)
        options = {"mask": last.batch.input_mask, "training": last.training, "carry": last.carry}
        grads = differentiation.backpropagate(model, last.batch.inputs, tuple(epsilons), **options)
        return self._take_gradients(grads, last.batch, 1)

    def _take_gradients(self, grads: Gradients, batch: Batch, factor: int) -> Arrays:
        statistics = self.model.statistics if self._conf.release.statistics_in_gradient else {}
        moves = {node: difference(old, grads.statistics[node]) for node, old in statistics.items()}
        self._set_gradient(
            lambda: self._as_gradient(jax.tree.map(lambda g: np.asarray(g) * factor, grads.params), moves)
        )
        return [
            np.asarray(grads.inputs[name]).reshape(np.shape(x)) * factor if name in grads.inputs else np.zeros_like(x)
            for name, x in batch.inputs.items()
        ]

    def _set_gradient(self, make: Callable[[], Gradient]) -> None:
        """The flat vector is made only when somebody can see it."""
        if self._gradient_is_lent:
            self.getGradientsViewArray()[:] = make().gradient()
        else:
            self._gradient = make

    def _as_gradient(self, *trees: Variables) -> Gradient:
        return Gradient(self._layout.flatten(*trees).astype(self.model.dtype), self._slots)

    @property
    def _is_truncated(self) -> bool:
        return bool(self._conf.backpropType == BackpropType.TruncatedBPTT)

    # Recurrent state

    def _time_step(self, inputs: list[Any]) -> Arrays:
        graph = self.model.graph
        require_forward_only(graph)
        inputs = [np.asarray(x) for x in self._counted(inputs, "input")]
        one_step = all(x.ndim == 2 for x in inputs)
        for index, (port, x) in enumerate(zip(graph.inputs, inputs, strict=False)):
            if x.ndim == 2 and len(port.shape or ()) == 2:
                inputs[index] = np.expand_dims(x, 2 if port.channels_first else 1)
        sizes = {len(array) for array in jax.tree.leaves(self._carry)}
        if inputs and sizes - {len(inputs[0])}:
            raise ValueError(
                f"the batch size changed in mid-stream, from {max(sizes - {len(inputs[0])})} to {len(inputs[0])}: "
                "call rnnClearPreviousState() first"
            )
        named = self._named(Batch(inputs), labelled=False).inputs
        results, self._carry = infer_from(self.model, tuple(self._names("output")), named, self._carry or None)
        outputs = list(results)
        for index, (output, y) in enumerate(zip(graph.outputs, outputs, strict=True)):
            if one_step and y.ndim == 3 and y.shape[axis := 2 if output.channels_first else 1] == 1:
                outputs[index] = y.squeeze(axis)
        return outputs

    def _activations_from_state(self, inputs: object, training: bool, store: bool) -> JavaMap[str, np.ndarray]:
        require_forward_only(self.model.graph)
        activations, final = self._activations(inputs, training, carry=self._carry)
        if store:
            self._window_end = final
        return activations

    def updateRnnStateWithTBPTTState(self) -> None:
        """Go on from where the last ``rnnActivateUsingStoredState(..., storeLastForTBPTT=True)`` ended."""
        self._carry = dict(self._window_end)

    def rnnClearPreviousState(self) -> None:
        self._carry, self._window_end = {}, {}

    def rnnGetPreviousState(self, layer: int | str) -> StateMap:
        """A recurrent layer's ``"prevAct"`` and, for an LSTM, ``"prevMem"``: ``[batch, nOut]``. Empty at the start."""
        name = self._layer_name(layer)
        self._cell(name)
        state = {key: x if isinstance(x, np.ndarray) else np.array(x) for key, x in self._carry.get(name, {}).items()}
        self._carry |= {name: state} if state else {}  # so that a write into one of the arrays counts
        return JavaMap({_STATE_KEYS[key]: x for key, x in state.items()})

    def rnnSetPreviousState(self, layer: int | str, state: Mapping[str, ArrayLike]) -> None:
        self._carry = self._with_states({layer: state})

    def rnnGetPreviousStates(self) -> JavaMap[str, StateMap]:
        """The state of every recurrent layer, by name."""
        return JavaMap({name: self.rnnGetPreviousState(name) for name in self._layer_names() if self._cells(name)})

    def rnnSetPreviousStates(self, states: Mapping[object, Mapping[str, ArrayLike]]) -> None:
        self._carry = self._with_states(states)

    def _with_states(self, states: Mapping[Any, Mapping[str, ArrayLike]]) -> dict[str, Carry]:
        carry = dict(self._carry)
        for layer, given in states.items():
            name = self._layer_name(layer)
            cell = self._cell(name)
            keys = {key: _STATE_KEYS[key] for key in cell.state_names}
            if given and set(given) != set(keys.values()):
                raise ValueError(f"the state of layer {name!r} has the keys {list(keys.values())}, not {list(given)}")
            carry[name] = {key: np.array(given[java], self.model.dtype) for key, java in keys.items() if given}
            shapes = {x.shape for x in carry[name].values()}
            if len(shapes) > 1 or any(shape[1:] != (cell.features,) for shape in shapes):
                raise ValueError(f"the state of layer {name!r} must be [batch, {cell.features}], not {sorted(shapes)}")
        return {name: state for name, state in carry.items() if state}

    def _cells(self, name: str) -> list[Recurrent]:
        return [part for part in layers_within(self.model.graph[name].layer) if isinstance(part, Recurrent)]

    def _cell(self, name: str) -> Recurrent:
        if not (cells := self._cells(name)):
            raise ValueError(f"layer {name!r} is not recurrent, so it has no state")
        return cells[0]

    def _layer_names(self) -> list[str]:
        """The layers, without the other vertices, in the order of their declaration."""
        self.init()
        return [step.name for step in self._conf.declared_steps() if hasattr(step.vertex, "layerConf")]

    def _layer_name(self, layer: int | str) -> str:
        names = self._layer_names()
        if isinstance(layer, str) and layer in names:
            return layer
        if isinstance(layer, int | np.integer) and 0 <= layer < len(names):
            return names[layer]
        raise ValueError(f"there is no layer {layer!r}; the {len(names)} layers are {names}")


def _scored(ports: Sequence[Output]) -> list[str]:
    return [port.name for port in ports if port.loss is not None]


def _as_in_pretraining(node: Node) -> Node:
    layer = pretrainable_within(node.layer)
    return node if layer is None else replace(node, penalties=(*node.penalties, *layer.pretraining_penalties))


def _with_backward_length(model: Model, steps: int | None) -> Model:
    return model if steps is None else model.replace(graph=limit_backward(model.graph, steps))


def difference(old: Mapping[str, object], new: Mapping[str, object]) -> dict[str, Any]:
    """One layer's arrays ``old``, less ``new``."""
    return {name: np.asarray(x) - np.asarray(new[name]) for name, x in old.items()}

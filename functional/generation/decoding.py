"""`generate`: feeds a model its own choices, with the rest of the graph computed once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.activations import Softmax
from functional.core.layer import Carry, Context, Key, Variables
from functional.core.numerics import Numerics, is_traced
from functional.core.programs import bounded_jit
from functional.core.signals import Signal, expand_mask
from functional.core.static import Static
from functional.data.batch import Batch, read_batch
from functional.data.buckets import lengthened
from functional.data.steps import Reader, Writer
from functional.generation.search import Paths, beam_search, follow
from functional.graph import Graph, Node
from functional.graph.execution import params_of, run_node
from functional.graph.shapes import infer_specs
from functional.layers import GlobalPool, LastStep
from functional.layers.windows import Windowed
from functional.model import Model
from functional.model.ensembles import require_single
from functional.model.execution import run
from functional.model.model import _as_key
from functional.model.reading import is_raw, read_examples


@dataclass(frozen=True)
class Decoding(Static):
    """How a model writes sequences. `Model.attach` it, and `generate` needs no more than the inputs.

    Attributes:
        feedback: The input that reads the ids written so far, as integers or one-hot. By default, the last.
        start_id: The id that it reads first. Without one, `generate` needs a prompt.
        end_id: The id that ends a sequence. Without one, every sequence is ``max_length`` long.
        never: Ids that are never written, such as that of padding.
    """

    feedback: str | None = None
    start_id: int | None = None
    end_id: int | None = None
    never: tuple[int, ...] = ()


class _Written(NamedTuple):
    ids: Any
    lengths: Any
    scores: Any


class Generated(_Written):
    """What `generate` wrote. With ``n_best``, each array has an axis of that size after the batch.

    Attributes:
        ids: ``[batch, max_length]``, padded with 0, without the prompt and the end id.
        lengths: ``[batch]``: how many of the ids count.
        scores: ``[batch]``: the model's log-probability of the ids, the end id included.
    """

    _writer: Any = None

    @property
    def texts(self) -> list[Any]:
        """The ids as text, by the model's vocabulary. With ``n_best``, a list for each example."""
        if not hasattr(self._writer, "decode"):
            raise ValueError("this model does not hold the vocabulary that it writes, so there are only ids")
        decode = self._writer.decode
        return list(map(decode, self.ids)) if self.ids.ndim == 3 else list(decode(self.ids))


@dataclass(frozen=True)
class _Search:
    max_length: int
    beam_width: int | None
    length_penalty: float
    sampled: bool
    top_k: int | None


def generate(
    model: Model,
    inputs: object = None,
    *,
    mask: object = None,
    max_length: int = 50,
    beam_width: int | None = None,
    length_penalty: float = 0.0,
    n_best: int | None = None,
    temperature: float = 0.0,
    top_k: int | None = None,
    seed: int | Array = 0,
    decoding: Decoding | None = None,
) -> Generated:
    """Write a sequence for each example: greedily, by beam search with ``beam_width``, or by sampling.

    Args:
        model: A model whose first output is a softmax over the next id, ``[batch, time, ids]``.
        inputs: An encoder-decoder's source, or a language model's prompt of ids ``[batch, time]``; or strings. In
            a dict by name, ids under the name of the feedback input are a prompt for either kind of model.
        mask: As in `predict`.
        max_length: The most ids to write, the end id included.
        beam_width: How many paths the beam search follows.
        length_penalty: The beam ranks its results by ``score / length ** length_penalty``.
        n_best: Return this many of the beam's results. Places that it cannot fill have the score ``-inf``.
        temperature: Above 0, ids are drawn from ``softmax(log_probs / temperature)``.
        top_k: Draw from only this many of the likeliest ids.
        seed: An integer or a key, for the draws.
        decoding: In place of the model's own `Decoding` attachment.
    """
    search = _Search(max_length, beam_width, length_penalty, temperature > 0, top_k)
    _check_search(search, temperature, n_best)
    require_single(model, "generate")
    graph, decoding = model.graph, decoding or model.attachment(Decoding) or Decoding()
    feedback = decoding.feedback or graph.inputs[-1].name
    decoding = replace(decoding, feedback=feedback, never=tuple(decoding.never))
    classes, sources = _count_classes(graph, decoding), _split(graph, feedback)[0]
    reads_others = any(port.name in graph.ancestors(sources) for port in graph.inputs)
    (inputs, prompt), (mask, prompt_mask) = (_take_out(given, feedback, reads_others) for given in (inputs, mask))
    (inputs, mask), (prompt, prompt_mask) = _as_ids(model, inputs, mask), _as_ids(model, prompt, prompt_mask, feedback)
    with model.numerics.scope(model.params, inputs):
        batch = model.checker(sources).inputs(inputs, mask)
        size = next((len(x) for x in batch.inputs.values()), None)
        prompt = _read_prompt(graph, decoding, classes, size, prompt, prompt_mask)
        arguments = (model.params, model.statistics, batch, prompt, temperature, _as_key(seed))
        paths = _generate(graph, model.numerics, decoding, search, classes, *arguments)
    result = Generated(*(x[:, 0] if n_best is None else x[:, :n_best] for x in paths))
    if is_traced(result):
        return result
    if np.isnan(paths.scores).any():
        raise ValueError("the model gave NaN while generating: check its parameters and inputs")
    result = Generated(*map(np.array, result))
    result._writer = model.attachment(Writer) or (None if reads_others else model.attachment(Reader))
    return result


def _as_ids(model: Model, given: Any, mask: Any, prompted: str | None = None) -> tuple[Any, Any]:
    """The arrays and the masks of the source, or of the input ``prompted``."""
    if not is_raw(model, given):
        return given, mask
    if mask is not None or (prompted and len(model.graph.inputs) > 1):
        raise ValueError("a mask goes with arrays, and the start of an encoder-decoder's answer is given as ids")
    examples = read_examples(model, given)
    batch = examples.batch()
    graph, absent = model.graph, np.ones((examples.count, 1), "int32")
    if all(port.ids and port.padding_id is not None for port in graph.inputs):  # so that few lengths are compiled
        whole = Batch({port.name: absent for port in graph.inputs} | batch.inputs, {}, batch.input_mask, {})
        longer = lengthened(graph, "float32", whole, (graph.outputs[0].name,))[0]
        batch = Batch({name: longer.inputs[name] for name in batch.inputs}, input_mask=longer.input_mask)
    return (batch.inputs[prompted], batch.input_mask.get(prompted)) if prompted else (batch.inputs, batch.input_mask)


@partial(bounded_jit, static_argnums=(0, 1, 2, 3, 4))
def _generate(
    graph: Graph,
    numerics: Numerics,
    decoding: Decoding,
    search: _Search,
    classes: int,
    params: Variables,
    statistics: Variables,
    batch: Batch,
    prompt: Signal,
    temperature: float,
    key: Key,
) -> Paths:
    (port,) = (port for port in graph.inputs if port.name == decoding.feedback)
    sources, decoder = _split(graph, port.name)
    context, allowed = Context(len(prompt.value)), ~np.isin(np.arange(classes), decoding.never)
    encoded = run(graph, params, statistics, read_batch(graph, batch).inputs, context, sources, numerics=numerics)

    def step(known: dict[str, Signal], carry: dict[str, Carry], ids: Array) -> tuple[Array, dict[str, Carry]]:
        x = ids[:, None] if port.ids else jax.nn.one_hot(ids[:, None], classes, dtype=numerics.dtype)
        signals, carried = known | {port.name: Signal(x)}, {}
        for node in decoder:
            own = params_of(node, params), statistics.get(node.name, {}), carry.get(node.name)
            reads = tuple(signals[name] for name in node.inputs)
            signals[node.name], _, carried[node.name] = run_node(node, *own, reads, context)
        z = signals[graph.outputs[0].name].value
        if z.shape != (len(ids), 1, classes):
            raise ValueError(f"fed one step, the model must give [{len(ids)}, 1, {classes}], not {list(z.shape)}")
        log_probs = jax.nn.log_softmax(z[:, 0].astype(jnp.promote_types(z.dtype, "float32")))
        return jnp.where(allowed, log_probs, -jnp.inf), carried

    def read(before: tuple[Array, Any], now: Signal) -> tuple[tuple[Array, Any], None]:
        after = step(encoded.signals, before[1], now.value)
        return jax.tree.map(lambda new, old: jnp.where(expand_mask(now[1], new.ndim), new, old), after, before), None  # type: ignore[arg-type]

    def choose(log_probs: Array, time: Array) -> Array:
        if not search.sampled:
            return log_probs.argmax(-1)
        best, ids = jax.lax.top_k(log_probs, min(search.top_k, classes)) if search.top_k else (log_probs, None)
        drawn = jax.random.categorical(jax.random.fold_in(key, time), (best - best.max(-1)[:, None]) / temperature)
        return drawn if ids is None else ids[jnp.arange(len(ids)), drawn]

    start = step(encoded.signals, {}, prompt.value[:, 0])
    if prompt.value.shape[1] > 1:
        start = jax.lax.scan(read, start, jax.tree.map(lambda x: x.T[1:], prompt))[0]
    if (width := search.beam_width) is None:
        advance = partial(step, encoded.signals)
        paths = follow(advance, *start, choose, max_length=search.max_length, end_id=decoding.end_id)
    else:
        paths = beam_search(
            partial(step, jax.tree.map(lambda x: jnp.repeat(x, width, 0), encoded.signals)),
            *start,
            max_length=search.max_length,
            width=width,
            end_id=decoding.end_id,
            length_penalty=search.length_penalty,
        )
    if decoding.end_id is None:
        return paths
    ends = (paths.ids == decoding.end_id) & (jnp.arange(search.max_length) < paths.lengths[..., None])
    return Paths(jnp.where(ends, 0, paths.ids), paths.lengths - ends.any(-1), paths.scores)


def _split(graph: Graph, feedback: str) -> tuple[tuple[str, ...], tuple[Node, ...]]:
    """The nodes that depend on ``feedback``, which run at every step, after the names of what else they read."""
    needed, moving, decoder = graph.ancestors([graph.outputs[0].name]), {feedback}, []
    for node in graph.nodes:
        if node.name in needed and moving.intersection(node.inputs):
            moving.add(node.name)
            decoder.append(node)
    if not decoder:
        raise ValueError(f"the output {graph.outputs[0].name!r} does not depend on an input {feedback!r}")
    for node in decoder:
        layer = node.layer
        spans_time = isinstance(layer, GlobalPool | LastStep) or (isinstance(layer, Windowed) and max(layer.kernel) > 1)
        if spans_time or not layer.streamable:
            raise ValueError(f"{node.label} reads several time steps at once, so this model cannot generate")
    return tuple(dict.fromkeys(name for node in decoder for name in node.inputs if name not in moving)), tuple(decoder)


def _count_classes(graph: Graph, decoding: Decoding) -> int:
    port = graph.outputs[0]
    if not isinstance(port.activation, Softmax):
        raise ValueError(f"to generate, the output {port.name!r} must be a softmax, not {port.activation}")
    spec = infer_specs(graph)[port.name]
    classes = spec.features if spec else getattr(graph[port.name].layer, "features", None)
    if classes is None:
        raise ValueError(f"the size of the output {port.name!r} is unknown: give the graph's inputs their shapes")
    for special in (decoding.start_id, decoding.end_id, *decoding.never):
        if special is not None and not 0 <= special < classes:
            raise ValueError(f"{decoding} holds {special}, out of range for {classes} ids")
    return classes


def _take_out(given: object, feedback: str, reads_others: bool) -> tuple[object, object]:
    """What is meant for the other inputs, and what for the feedback input."""
    if isinstance(given, Mapping):
        return {name: value for name, value in given.items() if name != feedback}, given.get(feedback)
    if reads_others and isinstance(given, tuple):
        raise ValueError("give generate the source alone, or several inputs as a dict by name")
    return (given, None) if reads_others else (None, given)


def _read_prompt(
    graph: Graph, decoding: Decoding, classes: int, size: int | None, given: object, mask: object
) -> Signal:
    """Checked ids ``[batch, time]`` after the start id, with all the padding moved to the end."""
    ids = np.zeros((size or 1, 0), "int32") if given is None else np.asarray(given)
    if ids.ndim != 2 or ids.dtype.kind not in "iu" or len(ids) != (size or len(ids) or 1):
        raise ValueError(f"a prompt must be integer ids [{size or 'batch'}, time], not {ids.dtype}{list(ids.shape)}")
    padding = next(port.padding_id for port in graph.inputs if port.name == decoding.feedback)
    present = ids != padding if mask is None else np.asarray(mask) != 0
    if present.shape != ids.shape:
        raise ValueError(f"the prompt's mask must have the shape {list(ids.shape)}, not {list(present.shape)}")
    if (wrong := present & ((ids < 0) | (ids >= classes))).any():
        place = np.argwhere(wrong)[0].tolist()
        raise ValueError(f"the prompt holds {ids[wrong][0]} at {place}, out of range for {classes} ids")
    ids = np.where(present, ids, 0).astype("int32")
    if decoding.start_id is not None:
        ids, present = np.insert(ids, 0, decoding.start_id, 1), np.insert(present, 0, True, 1)
    if not present.any(1).all():
        raise ValueError("this model has no start id, so every example needs a prompt of at least one id")
    order = np.argsort(~present, 1, stable=True)
    return Signal(*(jnp.asarray(np.take_along_axis(x, order, 1)) for x in (ids, present)))


def _check_search(search: _Search, temperature: float, n_best: int | None) -> None:
    counts = {"max_length": search.max_length, "beam_width": search.beam_width, "top_k": search.top_k, "n_best": n_best}
    for name, count in counts.items():
        if count is not None and (not isinstance(count, int | np.integer) or count < 1):
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}")
    for name, value in (("temperature", temperature), ("length_penalty", search.length_penalty)):
        if not 0 <= value < np.inf:
            raise ValueError(f"{name} must be finite and at least 0, not {value}")
    if search.beam_width is not None and search.sampled:
        raise ValueError("give beam_width to search, or temperature to sample, but not both")
    if search.top_k is not None and not search.sampled:
        raise ValueError("top_k is for sampling: give a temperature above 0 too")
    if (search.length_penalty or n_best) and (n_best or 1) > (search.beam_width or 0):
        raise ValueError("length_penalty and n_best need a beam_width, of at least n_best")

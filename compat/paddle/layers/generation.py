"""``beam_search``: a recurrent group that feeds itself the word that it chose last."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.common.limits import enforce
from compat.paddle.layers.dense import MaxId, maxid_layer
from compat.paddle.layers.groups import RecurrentGroup, StaticInput, declare_group, memory
from compat.paddle.layers.mixed import embedding_layer
from compat.paddle.parts.graph_draft import Builder, Value
from compat.paddle.schema.attributes import Name, ParamAttr
from compat.paddle.schema.declaration import listed, whole
from compat.paddle.schema.draft import LayerOutput
from compat.paddle.schema.network import unsupported
from functional import Carry, Context, Forward, Inputs, Key, Layer, Params, Signal, Spec
from functional.generation import search
from functional.layers import OverTime
from functional.layers.over_time import Memories

__all__ = ["GeneratedInput", "beam_search"]

_CHOICE = "__beam_search_predict__"


@dataclass(frozen=True)
class GeneratedInput:
    """The embedding, in the table ``embedding_name [size, embedding_size]``, of the id that was chosen last."""

    size: int
    embedding_name: str
    embedding_size: int


def beam_search(
    step: Callable[..., object],
    input: object,
    bos_id: int,
    eos_id: int,
    beam_size: int,
    max_length: int = 500,
    name: Name = None,
    num_results_per_sample: int | None = None,
) -> LayerOutput:
    """The likeliest sequences of ids, where ``step`` returns the probabilities of the next id."""
    inputs = listed(input)
    statics = [given for given in inputs if isinstance(given, StaticInput)]
    places = [place for place, given in enumerate(inputs) if isinstance(given, GeneratedInput)]
    if len(places) != 1 or not statics or len(statics) + 1 != len(inputs):
        raise ConversionError("beam_search takes one GeneratedInput, and besides it one or more StaticInput")
    word = inputs[places[0]]

    def generating_step(*others: LayerOutput) -> LayerOutput:
        last = memory(_CHOICE, word.size, boot_with_const_id=whole(bos_id, "bos_id", 0))
        embedded = embedding_layer(last, word.embedding_size, param_attr=ParamAttr(word.embedding_name))
        results = listed(step(*others[: places[0]], embedded, *others[places[0] :]))
        if len(results) > 1:
            raise unsupported("a beam_search step that returns more than the probabilities")
        return maxid_layer(results[0], _CHOICE)

    generated: LayerOutput = declare_group(
        Generator,
        generating_step,
        statics,
        name,
        "beam_search",
        eos_id=whole(eos_id, "eos_id", 0),
        beam_size=whole(beam_size, "beam_size"),
        max_num_frames=whole(max_length, "max_length"),
        num_results_per_sample=whole(num_results_per_sample or beam_size, "num_results_per_sample"),
    )
    return generated


@dataclass(frozen=True)
class BeamSearch(Layer):
    """Searches the step of ``group``, whose memories ``fed`` hold the last id and whose output is probabilities.

    The result is ``[batch, results, max_length + 1]`` integers: a path's ids, then -1, and last the bits of its score.
    """

    group: OverTime
    fed: tuple[str, ...]
    end_id: int
    width: int
    results: int
    max_length: int

    streamable = False

    def init(self, key: Key, *inputs: Spec) -> Params:
        return self.group.init(key, *inputs)

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        given = dict(zip(self.group.input_names, inputs, strict=True))
        tiled = jax.tree.map(lambda x: jnp.repeat(x, self.width, 0), given)

        def advance(memories: Memories, statics: dict[str, Signal]) -> tuple[Array, Memories]:
            probabilities, memories = self.group.advance(params, memories, statics, context)
            return jnp.log(probabilities.value), memories

        paths = search.beam_search(
            lambda memories, ids: advance(memories | dict.fromkeys(self.fed, ids), tiled),
            *advance(self.group.start(params, given), given),
            max_length=self.max_length,
            width=self.width,
            end_id=self.end_id,
            drop_behind=True,
        )
        ids = jnp.where(jnp.arange(self.max_length) < paths.lengths[..., None], paths.ids, -1)
        bits = jax.lax.stop_gradient(paths.scores).astype("float32").view("int32")
        return Signal(jnp.concatenate([ids, bits[..., None]], -1)[:, : self.results]), statistics, None


@dataclass(frozen=True)
class PathIds(Layer):
    """The ids in a `BeamSearch`'s result, ``[batch, results, max_length]``."""

    def apply(self, params: Params, paths: Array) -> Array:
        return paths[..., :-1]


@dataclass(frozen=True)
class PathScores(Layer):
    """The summed log-probabilities in a `BeamSearch`'s result, ``[batch, results]``."""

    def apply(self, params: Params, paths: Array) -> Array:
        return paths[..., -1].view("float32")


@dataclass(frozen=True, kw_only=True)
class Generator(RecurrentGroup):
    """The step ends in a ``maxid`` layer, whose place the search takes."""

    eos_id: int
    max_num_frames: int
    beam_size: int = 1
    num_results_per_sample: int = 1

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        chosen = [link.layer_name for link in self.out_links]
        choice = next((layer for layer in self.layers if [layer.name] == chosen), None)
        if not isinstance(choice, MaxId) or not choice.inputs or self.in_links:
            raise unsupported("a generator that reads a sequence, or whose one output is not a maxid layer")
        if not 1 <= self.num_results_per_sample <= self.beam_size or self.max_num_frames < 1:
            raise ConversionError("num_results_per_sample must be from 1 to beam_size, and max_length positive")
        enforce("iterations", self.max_num_frames * self.beam_size, "max_length times beam_size")
        group, sources, uses, results = self.step(builder, [choice.sources[0]])
        fed = [link for link in self.memories if link.layer_name == choice.name]
        size = results[choice.sources[0]].size
        sizes = {layer.name: layer.size for layer in self.layers}
        if any(not (link.boot_with_const_id or 0) < sizes[link.link_name] >= size for link in fed):
            raise ConversionError(f"its GeneratedInput must have a row for bos_id and for each of its {size} ids")
        options = self.eos_id, self.beam_size, self.num_results_per_sample, self.max_num_frames
        paths = builder.add(BeamSearch(group, tuple(link.link_name for link in fed), *options), *sources, **uses)
        scores = Value(builder.add(PathScores(), paths), self.num_results_per_sample)
        return Value(builder.add(PathIds(), paths), size, ids=True, fields={"prob": scores})

"""Layers round another layer, under whose own names they keep its parameters."""

from dataclasses import dataclass

from functional import Carry, Context, Forward, Inputs, Key, Layer, Params, Spec
from functional.graph.structure import kind_name


@dataclass(frozen=True)
class Wrapper(Layer):
    """Behaves as ``layer`` does, until a subclass says otherwise."""

    layer: Layer

    @property
    def kind_name(self) -> str:
        """Messages and summaries name the user's layer."""
        return kind_name(self.layer)

    @property
    def streamable(self) -> bool:  # type: ignore[override]
        return self.layer.streamable

    def init(self, key: Key, *inputs: Spec) -> Params:
        return self.layer.init(key, *inputs)

    def init_statistics(self, *inputs: Spec) -> Params:
        return self.layer.init_statistics(*inputs)

    def id_limit(self) -> int | None:
        return self.layer.id_limit()

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        return self.layer.forward(params, statistics, carry, inputs, context)


@dataclass(frozen=True)
class Composed(Wrapper):
    """``layer`` between others that have no parameters and keep the number of features."""

    before: tuple[Layer, ...] = ()
    after: tuple[Layer, ...] = ()

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        for index, layer in enumerate(self.before):
            inputs = layer.forward({}, {}, None, inputs, context.child(f"before{index}"))[:1]
        y, statistics, carry = self.layer.forward(params, statistics, carry, inputs, context.child("layer"))
        for index, layer in enumerate(self.after):
            y = layer.forward({}, {}, None, (y,), context.child(f"after{index}"))[0]
        return y, statistics, carry

"""`AttentionVertex`, the one vertex that has parameters."""

from dataclasses import replace
from typing import Any, ClassVar

from compat.dl4j.layers.graph_draft import Edge, Form, Wiring
from compat.dl4j.layers.samediff import AttentionLayer
from compat.dl4j.layers.vertices import GraphVertex
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release


class VertexAttention(AttentionLayer, abstract=True):
    """An `AttentionVertex` seen as a layer."""

    sizes: tuple[int, ...] = ()

    def input_sizes(self) -> tuple[int, int, int]:
        return self.sizes[0], self.sizes[1], self.sizes[2]


class AttentionVertex(GraphVertex):
    """Its inputs are queries, keys and values. It has a layer's settings, which `settings` holds."""

    nInQueries: int = 0
    nInKeys: int = 0
    nInValues: int = 0
    settings: Any = option(written=False)
    arity = (3, 3)

    _OWN: ClassVar[tuple[str, ...]] = ("ninqueries", "ninkeys", "ninvalues")

    @property
    def held_layer(self) -> AttentionLayer:
        if self.settings is None:
            self.settings = VertexAttention(nHeads=1)
        self.settings.nIn, self.settings.sizes = self.nInQueries, (self.nInQueries, self.nInKeys, self.nInValues)
        layer: AttentionLayer = self.settings
        return layer

    def on_nOut(self, size: int) -> None:
        self.held_layer.nOut = size

    def on_nHeads(self, count: int) -> None:
        self.held_layer.nHeads = count

    def on_headSize(self, size: int) -> None:
        self.held_layer.headSize = size

    def on_projectInput(self, project: bool) -> None:
        self.held_layer.projectInput = project

    def on_weightInit(self, scheme: object) -> None:
        self.held_layer.weightInitFn = scheme

    def read_fields(self, data: dict[str, Any]) -> None:
        super().read_fields({key: value for key, value in data.items() if key.lower() in self._OWN})
        skipped = (*self._OWN, "vertexparams", "datatype", "layername", "name", "pretrain")
        self.held_layer.read_fields({key: value for key, value in data.items() if key.lower() not in skipped})

    def to_json(self) -> dict[str, object]:
        shared = {key: value for key, value in self.held_layer.to_json().items() if key not in ("nin", "sizes")}
        return shared | super().to_json()

    def accepts(self) -> Form:
        return Form(3)

    def infer(self, given: list[InputType], release: Release) -> InputType:
        self.held_layer.validate()
        return replace(given[0], sizes=(given[0].sizes[0], self.held_layer.nOut))

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        layer = self.held_layer
        layer.validate()
        options = layer.training_options(wiring)
        return wiring.add(name, layer.operation(wiring), *inputs, in_features=self.nInQueries, **options)

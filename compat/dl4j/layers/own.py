"""A program's own layer, for which a `functional.Layer` stands in."""

import math
from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.graph_draft import Wiring
from compat.dl4j.layers.samediff import SameDiffLayer
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.slots import Slot
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Key, Params, Spec, derive_key
from functional.initializers import Constant, Initializer

Shapes = dict[str, tuple[int, ...]]


def own_shapes(layer: functional.Layer, *inputs: Spec) -> Shapes:
    """Those of the arrays that ``layer`` draws, in its own order."""
    shapes: Shapes = {}
    jax.eval_shape(
        lambda key: shapes.update({k: v.shape for k, v in layer.init(key, *inputs).items()}), jax.random.key(0)
    )
    return shapes


@dataclass(frozen=True)
class WithDeclaredArrays(functional.Layer):
    """``layer`` with the arrays that a Java class declares, each as its key, its shape and how it is drawn.

    If ``layer`` has an ``init``, that draws them, and it may spell a key in another case or leave out axes of size 1.
    """

    layer: functional.Layer
    arrays: tuple[tuple[str, tuple[int, ...], Initializer], ...]

    def _names(self, own: Shapes) -> dict[str, str]:
        """The layer's name for each key."""
        names = {
            key: key if key in own else next((x for x in own if x.lower() == key.lower()), "")
            for key, *_ in self.arrays
        }
        fits = (_squeezed(own.get(names[key], (0,))) == _squeezed(shape) for key, shape, _ in self.arrays)
        if len(set(names.values())) != len(own) or not all(fits):
            declared = {key: shape for key, shape, _ in self.arrays}
            raise ValueError(f"its stand-in draws the arrays {own}, but the Java class declares {declared}")
        return names

    def init(self, key: Key, x: Spec) -> Params:
        if not (drawn := self.layer.init(key, x)):
            return {name: draw(derive_key(key, name), shape) for name, shape, draw in self.arrays}
        names = self._names({name: array.shape for name, array in drawn.items()})
        return {name: jnp.reshape(drawn[names[name]], shape) for name, shape, _ in self.arrays}

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        if own := own_shapes(self.layer, Spec(inputs[0].value.shape)):
            params = {name: params[key].reshape(own[name]) for key, name in self._names(own).items()}
        return self.layer.forward(params, statistics, carry, inputs, context)


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


class OwnLayer(Layer, abstract=True):
    """``layerParams`` has the shapes of a ``SameDiffLayer``'s weights and biases, and is unset for any other class."""

    layerParams: dict[str, dict[str, tuple[int, ...]]] | None = None

    stand_in: ClassVar[functional.Layer]

    @property
    def kept_settings(self) -> tuple[str, ...] | None:  # type: ignore[override]
        """Until its input is known, it may turn out to have arrays."""
        draws = type(self.stand_in).init is not functional.Layer.init
        return (SameDiffLayer.kept_settings or ())[1:] if draws or self.layerParams else ("iDropout",)

    def drops_input(self, release: Release) -> bool:
        return False

    def defects(self, release: Release) -> list[str]:
        return ["doubles this layer's gradient"] if self.layerParams and release.doubles_samediff_gradients else []

    def fit_input(self, given: InputType, override: bool) -> None:
        if self.layerParams is None and (shapes := own_shapes(self.stand_in, Spec((None, *given.sizes)))):
            biases = {name: shape for name, shape in shapes.items() if name.lower() in ("b", "bias")}
            weights = {name: shape for name, shape in shapes.items() if name not in biases}
            self.layerParams = {"weightParams": weights, "biasParams": biases}

    def slots(self, release: Release) -> tuple[Slot, ...]:
        groups = self.layerParams or {}
        weights = (Slot(key, key, shape) for key, shape in groups.get("weightParams", {}).items())
        return *weights, *(Slot(key, key, shape, "bias") for key, shape in groups.get("biasParams", {}).items())

    def operation(self, wiring: Wiring) -> functional.Layer:
        def draw(slot: Slot) -> Initializer:
            fans = math.prod(slot.shape[:-1]), slot.shape[-1]
            return Constant() if slot.role == "bias" else wiring.initializer(self.weightInitFn, *fans)

        if arrays := tuple((slot.key, slot.shape, draw(slot)) for slot in self.slots(wiring.release)):
            return WithDeclaredArrays(self.stand_in, arrays)
        return self.stand_in

    def validate(self) -> None:
        if self.slots(Release()) or type(self.stand_in).init is functional.Layer.init:
            return
        if shapes := own_shapes(self.stand_in, Spec((None, 1))):
            cause = "the Java class has none" if self.layerParams else "their sizes are not known: call setInputType"
            raise ConversionError(f"its stand-in draws the arrays {list(shapes)}, but {cause}")

    def to_json(self) -> dict[str, object]:
        data = super().to_json()
        if self.layerParams:  # a SameDiff layer has other keys for these
            scheme = self.weightInitFn and self.weightInitFn.enum()
            data.pop("weightInitFn", None)
            data |= {"updater": data.pop("iupdater", None), "weightInit": scheme and str(scheme)}
        return data

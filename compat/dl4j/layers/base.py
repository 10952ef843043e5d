"""What every layer record shares. A new layer declares its fields, its `Layer.slots` and its `Layer.operation`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import functional
from compat.common.errors import ConversionError, warn
from compat.dl4j.layers.graph_draft import Edge, Form, Wiring, traced_type
from compat.dl4j.layers.preprocessors import InputPreProcessor, preprocessor_between
from compat.dl4j.parts.activations import ActivationELU, ActivationRReLU, ReLUWithLeakyGradient
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.noise import NoisyWeights, RandomizedReLU
from compat.dl4j.parts.outer_layers import Composed
from compat.dl4j.parts.regularization import LayerConstraint
from compat.dl4j.parts.settings import Settings
from compat.dl4j.parts.slots import Slot
from compat.dl4j.parts.updaters import Adam, IUpdater, NoOp, Sgd
from compat.dl4j.schema.enums import is_channels_first
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional.activations import Activation, Identity, LeakyReLU
from functional.graph.ports import Port
from functional.initializers import Constant
from functional.regularizers import Constraint, Penalty

LAYERS = "org.deeplearning4j.nn.conf.layers"
_ARRAYS = {2: "rows", 3: "sequences", 4: "images", 5: "volumes"}


class Layer(Settings, family="layer", package=LAYERS):
    """A layer's configuration.

    Attributes:
        rank: The number of axes that it takes; ``None`` for any.
        layout_field: The field that holds its data format, if it has one.
        kept_settings: Which of the inherited `Settings` mean something to it; ``None`` for all.
        activates_last: Whether its node ends with the activation, as opposed to using it inside or leaving it out.
        reads_leaky_alpha: Whether it is one of the layers that `Release.loses_leaky_slope` speaks of.
    """

    layerName: str | None = option(None, "name")
    constraints: list[LayerConstraint] | None = None

    rank: ClassVar[int | None] = None
    layout_field: ClassVar[str | None] = None
    kept_settings: ClassVar[tuple[str, ...] | None] = None
    activates_last: ClassVar[bool] = True
    reads_leaky_alpha: ClassVar[bool] = False

    # These run the layer, so networks/single_layers.py supplies them.
    instantiate: ClassVar[Callable[..., object]]
    initializer: ClassVar[Callable[..., object]]

    @classmethod
    def describe_class(cls) -> list[str]:
        axes = cls.rank and ", ".join(Port("", channels_first=True).axes(cls.rank))
        return [*super().describe_class(), *([f"It takes ``[{axes}]`` in the default format."] if axes else [])]

    # Building

    def on_learningRateDecayPolicy(self, policy: object) -> None:
        warn("a layer's learningRateDecayPolicy has no effect, as in DL4J: only the network's counts")

    @property
    def parts(self) -> tuple["Layer", ...]:
        """The layers that this one wraps."""
        return ()

    def defaults(self, release: Release) -> dict[str, Any]:
        """Values for unset fields that beat the network's settings, or that depend on the release."""
        return {}

    def adopt(self, network: Any, release: Release) -> None:
        """Fill in the unset fields, from `defaults` and then from the ``network``'s settings."""
        for name, value in self.defaults(release).items():
            if getattr(self, name) is None:
                setattr(self, name, value)
        self.inherit(network, release)
        if not self.constraints and not self.constraint_requests():
            self.constrainWeights, self.constrainBias = network.constrainWeights, network.constrainBias
        for part in self.parts:
            part.adopt(network, release)

    def settle(self, release: Release, *, penalised: bool = True, drop_connect: bool = False) -> None:
        """Bring a layer that was just built or read into today's form."""
        for constraint, keys in self.constraint_requests():
            if keys:
                self.constraints = [*(self.constraints or ()), constraint.clone()]
                self.constraints[-1].params = keys
        self.modernise(release, penalised=penalised, drop_connect=drop_connect)
        for name, field in self.fields.items():
            unused = self.kept_settings is not None and name in Settings.fields and name not in self.kept_settings
            if unused or (name.startswith("constrain") and not field.written):
                setattr(self, name, None)
        for part in self.parts:
            part.settle(release, penalised=penalised, drop_connect=drop_connect)

    def constraint_targets(self) -> dict[str, tuple[str, ...]]:
        """For each builder method that adds constraints, the parameter keys that it means."""
        slots = self.sized().slots(Release())
        weights, biases = (tuple(slot.key for slot in slots if slot.role == role) for role in ("weight", "bias"))
        everything = tuple(slot.key for slot in slots)
        return {"constrainAllParameters": everything, "constrainWeights": weights, "constrainBias": biases}

    def constraint_requests(self) -> list[tuple[LayerConstraint, tuple[str, ...]]]:
        asked = [name for name in self.fields if name.startswith("constrain") and name != "constraints"]
        return [(each, self.constraint_targets()[name]) for name in asked for each in getattr(self, name) or ()]

    def sized(self) -> "Layer":
        """This layer, or a copy with any sizes that are not yet known, good for listing its keys."""
        return self

    # Shapes

    @property
    def channels_first(self) -> bool:
        return self.layout_field is None or is_channels_first(getattr(self, self.layout_field))

    @property
    def in_features(self) -> int | None:
        """The size that its input's feature axis must have."""
        return None

    def accepts(self) -> Form | None:
        """The array that it expects; ``None`` if it takes any and keeps its form."""
        return None if self.rank is None else Form(self.rank, self.channels_first, self.in_features)

    def emits(self, x: Edge) -> tuple[int | None, bool]:
        """The rank of its output, and whether that is channels first."""
        return x.rank or self.rank, x.channels_first

    def implied_type(self) -> InputType | None:
        """The input type of a list of layers that starts with this one and is given none."""
        return None

    def preprocessor_for(self, given: InputType) -> InputPreProcessor | None:
        """What DL4J inserts before this layer when it is told the input type."""
        form = self.accepts()
        return None if form is None else preprocessor_between(given, form)

    def fit_input(self, given: InputType, override: bool) -> None:
        """Take the data format, and in subclasses ``nIn``, from the input type."""
        if self.rank is not None and len(given.shape) + 1 != self.rank:
            raise ConversionError(f"it takes {_ARRAYS[self.rank]}, but is given {given}: add a preprocessor before it")
        if self.layout_field is not None and len(given.shape) > 1:
            formats = next(iter(getattr(self.fields[self.layout_field].type, "__args__", ())), None)
            choices = list(formats or self.fields[self.layout_field].type)
            setattr(self, self.layout_field, choices[0 if given.channels_first else 1])

    def output_type(self, given: InputType, release: Release) -> InputType:
        return traced_type(self.lower, [given], release)

    # Lowering

    def slots(self, release: Release) -> tuple[Slot, ...]:
        """Its parameter arrays, in the order in which ``release`` stores them."""
        return ()

    def operation(self, wiring: Wiring) -> functional.Layer:
        """What it computes, apart from dropout and weight noise."""
        raise NotImplementedError

    def activation(self) -> Activation:
        """Its activation, for `operation`. A random one is applied after that instead."""
        is_plain = self.activationFn is not None and not isinstance(self.activationFn, ActivationRReLU)
        return self.activationFn.lower() if is_plain and self.activationFn else Identity()

    def in_release(self, activation: Activation, release: Release) -> Activation:
        """What becomes of ``activation`` in this layer of ``release``."""
        is_leaky = release.loses_leaky_slope and isinstance(activation, LeakyReLU)
        return ReLUWithLeakyGradient() if is_leaky and self.reads_leaky_alpha else activation

    def affine_options(self, wiring: Wiring, inward: float, outward: float, *shape: int) -> dict[str, Any]:
        """The arguments that `functional`'s affine layers share, given the fans."""
        weight_init = wiring.initializer(self.weightInitFn, inward, outward, *shape)
        return {
            "activation": self.in_release(self.activation(), wiring.release),
            "weight_init": weight_init,
            "bias_init": Constant(self.biasInit or 0.0),
        }

    def input_noise(self, wiring: Wiring) -> functional.Layer | None:
        applies = self.iDropout is not None and self.drops_input(wiring.release) and not wiring.sketch
        return self.iDropout.lower() if applies and self.iDropout else None

    def drops_input(self, release: Release) -> bool:
        """Whether it applies its dropout. Many layers store the network's and never use it."""
        return True

    def noisy_operation(self, wiring: Wiring) -> functional.Layer:
        """`operation`, with weight noise and a random activation."""
        layer = self.operation(wiring)
        if self.weightNoise is not None:
            roles = ("weight", "bias") if self.weightNoise.applyToBias else ("weight",)
            names = tuple(name for slot in self.slots(wiring.release) if slot.role in roles for name in slot.names)
            layer = NoisyWeights(layer, self.weightNoise.snapshot(), names) if names else layer
        if isinstance(self.activationFn, ActivationRReLU) and self.activates_last:
            layer = Composed(layer, after=(RandomizedReLU(self.activationFn.l, self.activationFn.u),))
        return layer

    def whole_operation(self, wiring: Wiring) -> functional.Layer:
        """All that it does as one layer, for a wrapper to hold."""
        layer, noise = self.noisy_operation(wiring), self.input_noise(wiring)
        return layer if noise is None else Composed(layer, before=(noise,))

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        """Add its nodes. The one called ``name`` holds the parameters."""
        self.validate()
        x = wiring.conform(name, x, self.accepts())
        if (noise := self.input_noise(wiring)) is not None:
            x = wiring.add(f"{name}/dropout", noise, x)
        rank, first = self.emits(x)
        training = {} if wiring.sketch else self.training_options(wiring)
        layer = self.noisy_operation(wiring)
        return wiring.add(name, layer, x, rank=rank, first=first, in_features=self.in_features, **training)

    def validate(self) -> None:
        """Refuse settings that cannot be lowered."""
        for part in self.parts:
            part.validate()

    def defects(self, release: Release) -> list[str]:
        """What DL4J gets wrong when it trains this layer."""
        is_scaled_elu = isinstance(self.activationFn, ActivationELU) and self.activationFn.alpha != 1
        own = ["leaves alpha out of ELU's slope"] if is_scaled_elu else []
        if isinstance(self.iUpdater, Adam) and not release.counts_iterations:
            own.append(f"{release.name} never counts its updates, so that Adam all but stands still")
        return [*own, *(self.parts[0].defects(release) if self.parts else ())]

    def training_options(self, wiring: Wiring) -> dict[str, Any]:
        slots = self.slots(wiring.release)
        return {"penalties": self.penalties(slots, wiring), "constraints": self.projections(slots, wiring.release)}

    def governor(self, slot: Slot) -> "Layer":
        """The layer whose settings apply to ``slot``: this one, or one that it wraps."""
        return self

    def penalties(self, slots: tuple[Slot, ...], wiring: Wiring) -> tuple[Penalty, ...]:
        per_example = wiring.release.divides_penalty and wiring.mini_batch
        names: dict[Penalty, tuple[str, ...]] = {}
        for slot in (slot for slot in slots if not slot.pretrain_only):
            settings = self.governor(slot)
            for record in {"weight": settings.regularization, "bias": settings.regularizationBias}.get(slot.role) or ():
                penalty = record.lower((), per_example)
                names[penalty] = (*names.get(penalty, ()), *slot.names)
        return tuple(replace(penalty, names=chosen) for penalty, chosen in names.items())

    def projections(self, slots: tuple[Slot, ...], release: Release) -> tuple[Constraint, ...]:
        return tuple(constraint.lower(slots, release) for constraint in self.constraints or ())

    def is_normalised(self, release: Release) -> bool:
        """Whether ``release`` applies its gradient normalisation."""
        return all(part.is_normalised(release) for part in self.parts)

    def updater_for(self, slot: Slot) -> IUpdater:
        settings = self.governor(slot)
        if slot.role == "statistic":
            return NoOp()
        return (settings.biasUpdater if slot.role == "bias" else None) or settings.iUpdater or Sgd()

    @property
    def frozen(self) -> bool:
        return False


class NoParamLayer(Layer, abstract=True):
    """A layer with no parameters and no activation."""

    kept_settings: ClassVar[tuple[str, ...] | None] = ("iDropout",)

    def drops_input(self, release: Release) -> bool:
        return False


class FeedForwardLayer(Layer, abstract=True):
    """A layer from ``nIn`` features or channels to ``nOut``."""

    nIn: int = 0
    nOut: int = option(0, "units")

    rank: ClassVar[int | None] = 2

    @property
    def in_features(self) -> int | None:
        return self.nIn or None

    def sized(self) -> Layer:
        copy = self.clone()
        copy.nIn, copy.nOut = self.nIn or 1, self.nOut or 1
        return copy

    def fit_input(self, given: InputType, override: bool) -> None:
        super().fit_input(given, override)
        if self.nIn <= 0 or override:
            self.nIn = given.features

    def output_type(self, given: InputType, release: Release) -> InputType:
        if self.rank not in (2, 3):
            return super().output_type(given, release)
        self.validate()  # DL4J's types may be untrue of rows and sequences (ids, folded time), so these are not traced
        return InputType.of_sizes((*given.sizes[: self.rank - 2], self.nOut), given.channels_first)

    def validate(self) -> None:
        if self.nIn <= 0:
            raise ConversionError("nIn is not set: give it, or call setInputType so that it can be inferred")
        if self.nOut <= 0:
            raise ConversionError("nOut is not set")

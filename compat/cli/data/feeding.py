"""From ``--data`` to batches, and from predictions back to the user's names and units."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from compat.cli.data.classes import encode, learn_classes
from compat.cli.data.examples import Examples, Request, Words, classifies, size_of
from compat.cli.data.scales import PIXELS, feature_axis, learn_scaling, without_normalizer
from compat.cli.data.sources import read_parts
from compat.cli.options import DataOptions, Scale, input_shapes
from compat.cli.output import note
from compat.common.errors import warn
from compat.dl4j.data.normalizer_files import NormalizerSerializer, StoredNormalizer
from compat.dl4j.data.normalizers import Normalizer
from functional import Batch, Model, Output
from functional.activations import Softmax
from functional.data.labels import find_classes, listed
from functional.data.preparation import Preparation
from functional.data.scaling import Scaling
from functional.graph.structure import port_of

_INPUTS, _LABELS = 0, 1


class Feeder:
    """Reads data for ``model``. What it learns in doing so is attached to its own ``model``."""

    def __init__(self, model: Model, options: DataOptions) -> None:
        self.model, self._options = model, options
        self._outputs = [port for port in model.graph.outputs if port.takes_labels]
        if options.normalizer and options.scale:
            raise ValueError("give either --scale or --normalizer")
        if options.normalizer or options.scale:
            self.model = without_normalizer(model)
            self._remember(input_scalings=(), label_scalings=(), white=None)
        if options.normalizer:
            self.model = self.model.attach(NormalizerSerializer().restore(options.normalizer).stored)
        if options.classes:
            self._name_classes(tuple(name.strip() for name in options.classes.split(",")))

    @property
    def preparation(self) -> Preparation:
        """What is known of the data so far."""
        return self.model.attachment(Preparation) or Preparation()

    @property
    def classes(self) -> dict[str, tuple[str, ...]]:
        """The names of the classes, for the outputs that have some."""
        return {port.name: names for port, names in zip(self._outputs, self.preparation.classes, strict=False) if names}

    def for_training(
        self, data: str, test_data: str | None, holdout: float | None, *, scale_labels: bool
    ) -> tuple[Batch, Batch | None]:
        """The examples to train on, and any to test on. Classes and scaling are learnt from the former alone."""
        if test_data and holdout:
            raise ValueError("give either --test-data or --holdout")
        first, *others = self._read(data)
        self._remember(**first.remembered)
        self._remember_shape(first)
        train = self._encoded(first, data, training=True)
        others = self._read(test_data) if test_data else others
        test = self._encoded(others[-1], test_data or data, training=False) if others else None
        if holdout is not None and not test_data:
            train, test = _hold_out(train, holdout)
        self._settle_scaling(train, bool(first.files), training=True, scale_labels=scale_labels)
        self._remember(white=self.preparation.white or first.white)
        return self._scaled(train), test and self._scaled(test)

    def labelled(self, data: str) -> Batch:
        """The examples to measure on: the test part, where there are parts."""
        examples = self._read(data)[-1]
        batch = self._encoded(examples, data, training=False)
        self._settle_scaling(batch, bool(examples.files))
        return self._scaled(batch)

    def unlabelled(self, data: str, wanted: list[str]) -> tuple[Batch, list[str]]:
        """The inputs for the nodes ``wanted``, and for images their names."""
        for name in wanted:
            port_of(self.model.graph, name)
        examples = self._read(data, wanted)[-1]
        batch = _checked(Batch(examples.inputs, {}, examples.input_masks, {}), data)
        self._settle_scaling(batch, bool(examples.files))
        return self._scaled(batch), examples.files

    def in_label_units(self, name: str, array: object) -> Any:
        """Values of the output ``name``, with any scaling of its labels undone."""
        for index, port in enumerate(self._outputs):
            if port.name == name:
                return self._scale(_LABELS, index, port, array, None, revert=True)
        return array

    def channels_last(self, name: str, array: Any) -> Any:
        """Values of the node ``name``, with their features last."""
        return array.transpose(port_of(self.model.graph, name).inner_shape(tuple(range(array.ndim))))

    def chosen_classes(self, name: str, scores: Any) -> Any:
        """The likeliest class for each row of ``scores`` ``[..., classes]``, or ``None`` if they are not of classes."""
        port, names = port_of(self.model.graph, name), self.classes.get(name, ())
        several = scores.shape[-1] > 1 and port.loss and port.loss.independent_classes
        if scores.ndim < 2 or not (names or isinstance(port.activation, Softmax) or (classifies(port) and not several)):
            return None
        ids = scores.argmax(-1) if scores.shape[-1] > 1 else (scores[..., 0] > 0.5).astype(int)
        return np.array([*names, *range(len(names), scores.shape[-1])], object)[ids] if names else ids

    def column_titles(self, name: str, width: int) -> list[str]:
        """A heading for each of the ``width`` values of the node ``name``."""
        port, names = port_of(self.model.graph, name), self.classes.get(name, ())
        if names or classifies(port):
            every = [*names, *map(str, range(len(names), max(width, 2)))]
            return [f"p({each})" for each in every[-width:]]
        columns = self.preparation.label_columns
        if [port] == self._outputs and len(columns) == width and not columns[0].isdecimal():
            return list(columns)
        return ["prediction"] if width == 1 else [f"prediction_{index}" for index in range(width)]

    def _read(self, data: str, wanted: list[str] | None = None) -> list[Examples]:
        """Files have pixels up to 255 and the built-in digits up to 1; either is brought to what the model knows."""
        parts = read_parts(data, self._request(wanted))
        white = getattr(self._normalizer, "maxPixelVal", self.preparation.white)
        white = 255.0 if self._options.scale == Scale.PIXELS else white
        for part in parts:
            if white and part.white and white != part.white and 1 in (white, part.white):
                part.inputs = {name: array * np.float32(white / part.white) for name, array in part.inputs.items()}
                part.white = white
        return parts

    def _request(self, wanted: list[str] | None = None) -> Request:
        graph, shapes = self.model.graph, input_shapes(self._options.input_shape, self.model)
        names = wanted or [port.name for port in graph.outputs]
        extras = [] if wanted else [name for port in graph.outputs for name in port.extras]
        return Request(self.model, self._options, self.preparation, shapes, [*names, *extras], wanted is None)

    def _remember(self, **changes: Any) -> None:
        self.model = self.model.attach(replace(self.preparation, **changes))

    def _remember_shape(self, examples: Examples) -> None:
        """The size of the images, or the shape that was given. The length of sequences stays free."""
        name = self.model.graph.inputs[0].name
        shape = examples.inputs[name].shape[1:] if name in examples.inputs else ()
        self._remember(input_shape=shape if len(shape) > 2 else self._request().shapes.get(name))

    def _name_classes(self, names: tuple[str, ...]) -> None:
        widths = {port.name: self._request().width(port) for port in self._outputs}
        fitting = [port for port in self._outputs if max(widths[port.name] or len(names), 2) == len(names)]
        if not fitting or len(find_classes(names)) < len(names) or "" in names:
            counts = " or ".join(str(max(width or 2, 2)) for width in widths.values()) or "no"
            raise ValueError(f"--classes must give {counts} different names, between commas; it gives {listed(names)}")
        self._set_classes(fitting[0], names)

    def _set_classes(self, output: Output, names: tuple[str, ...]) -> None:
        classes = self.classes | {output.name: names}
        self._remember(classes=tuple(classes.get(port.name, ()) for port in self._outputs))

    def _encoded(self, examples: Examples, data: str, *, training: bool) -> Batch:
        request, labels = self._request(), {}
        for port in self._outputs:
            given, width = examples.labels.get(port.name), request.width(port)
            if _reconstructs(request, port) and (given is None or (isinstance(given, Words) and given.order)):
                note("Taking the inputs as the labels, as for an autoencoder.")
                given = examples.inputs[request.inputs[0].name]
            if given is None:
                raise ValueError(f"{data} has no labels for the output {port.name!r}; --label says where they are")
            if isinstance(given, Words):
                if port.name not in self.classes:
                    self._set_classes(port, learn_classes(given, port, width, training=training))
                given = encode(given, self.classes.get(port.name, ()), port, width)
            labels[port.name] = given
        return _checked(Batch(examples.inputs, labels, examples.input_masks, examples.label_masks), data)

    def _settle_scaling(
        self, batch: Batch, images: bool, *, training: bool = False, scale_labels: bool = False
    ) -> None:
        scale = self._options.scale
        if self._normalizer is not None:
            note(f"Applying the model's {type(self._normalizer).__name__}; --scale none leaves it out.")
        if self._normalizer is not None or self.preparation.input_scalings:
            return
        if scale in (Scale.STANDARD, Scale.MIN_MAX) and not training:
            raise ValueError(
                f"--scale {scale} is learnt by `dl4jax train`; for a model from DL4J, give its --normalizer"
            )
        if scale_labels and scale not in (Scale.STANDARD, Scale.MIN_MAX):
            raise ValueError("--scale-labels needs --scale standard or min-max")
        if scale is None and images and self.preparation.white is None:
            scale = Scale.PIXELS
            warn("the model does not say how pixels are scaled, so they are divided by 255; --scale changes that")
        elif scale is None and training and self._has_large_features(batch):
            warn("some features are beyond ±100 and are used as they are; --scale standard often trains better")
        if scale is not None:
            self._learn_scaling(scale, batch, scale_labels)

    def _learn_scaling(self, scale: Scale, batch: Batch, scale_labels: bool) -> None:
        inputs = {
            port.name: learn_scaling(scale, port, batch.inputs[port.name], batch.input_mask.get(port.name))
            for port in self.model.graph.inputs
            if port.name in batch.inputs
        }
        labels = []
        for port in self._outputs:
            y, is_quantity = batch.labels.get(port.name), not (classifies(port) or port.name in self.classes)
            if copied := [name for name, x in batch.inputs.items() if x is y]:
                labels.append(inputs[copied[0]])
            elif scale_labels and is_quantity:
                labels.append(learn_scaling(scale, port, y, batch.label_mask.get(port.name)))
            else:
                labels.append(None)
        every = tuple(inputs.get(port.name) for port in self.model.graph.inputs)
        self._remember(input_scalings=every, label_scalings=tuple(labels))

    def _has_large_features(self, batch: Batch) -> bool:
        graph = self.model.graph
        if any(node.layer.id_limit() for node in graph.nodes) or not self._outputs:
            return False
        return any(np.abs(array).max() > 100 for array in batch.inputs.values())

    @cached_property
    def _normalizer(self) -> Normalizer | None:
        stored = self.model.attachment(StoredNormalizer)
        return None if stored is None else stored.restore()

    def _scaled(self, batch: Batch) -> Batch:
        inputs, labels = (
            {
                port.name: self._scale(side, index, port, arrays[port.name], masks.get(port.name))
                for index, port in enumerate(ports)
                if port.name in arrays
            }
            for side, ports, arrays, masks in (
                (_INPUTS, self.model.graph.inputs, batch.inputs, batch.input_mask),
                (_LABELS, self._outputs, batch.labels, batch.label_mask),
            )
        )
        return batch._replace(inputs=inputs, labels=labels)

    def _scale(self, side: int, index: int, port: Any, array: Any, mask: Any, *, revert: bool = False) -> object:
        scalings = (self.preparation.input_scalings, self.preparation.label_scalings)[side]
        scaling = scalings[index] if index < len(scalings) else None
        if self._normalizer is not None:
            scaling = self._normalizer.scaling(side, index, feature_axis(port, array))
        rows = array[:, None] if array.ndim == 1 else array
        return scaling.apply(rows, mask, revert=revert).reshape(array.shape) if scaling else array


def describe_preparation(model: Model, *, scaling: bool = True) -> list[str]:
    """A line for each thing that ``model`` knows of its data."""
    preparation, stored = model.attachment(Preparation) or Preparation(), model.attachment(StoredNormalizer)
    lines = [f"Classes: {listed(names, 30)}" for names in preparation.classes if names]
    if scaling and stored:
        lines.append(f"Data is scaled by a {stored.kind}")
    for noun, scalings in (("Inputs", preparation.input_scalings), ("Labels", preparation.label_scalings)):
        lines += [f"{noun} are scaled as {_formula(each)}" for each in scalings if each and scaling]
    return lines


def _formula(scaling: Scaling) -> str:
    offset, divisor = (listed([f"{value:.6g}" for value in values], 8) for values in (scaling.offset, scaling.divisor))
    return "x / 255" if scaling == PIXELS else f"(x - [{offset}]) / [{divisor}]"


def _reconstructs(request: Request, port: Output) -> bool:
    sizes = [size_of(each) for each in request.inputs]
    return sizes == [request.width(port)] and (sizes[0] or 0) > 1 and not isinstance(port.activation, Softmax)


def _checked(batch: Batch, data: str) -> Batch:
    """Refuse what the model would turn into NaN, and arrays that cannot be split alike."""
    for arrays, masks in ((batch.inputs, batch.input_mask), (batch.labels, batch.label_mask)):
        for name, array in arrays.items():
            if array.dtype.kind not in "biuf" and array.dtype.name != "bfloat16":
                raise ValueError(f"{data}: the array for {name!r} holds text, not numbers")
            if name not in masks and not (finite := np.isfinite(array)).all():
                place = np.argwhere(~finite)[0].tolist()
                raise ValueError(f"{data}: the array for {name!r} holds {array[tuple(place)]} at {place}")
    counts = {len(array) for arrays in batch for array in arrays.values() if array.ndim}
    if len(counts) != 1 or 0 in counts:
        raise ValueError(f"{data}: the arrays must hold the same number of examples, at least 1, not {sorted(counts)}")
    return batch


def _hold_out(batch: Batch, share: float) -> tuple[Batch, Batch | None]:
    """The same examples every time, so that a resumed run never trains on them."""
    count = max(len(array) for array in batch.inputs.values() if array.ndim)
    kept = np.random.default_rng(0).permutation(count) < round(share * count)
    if share and kept.sum() in (0, count):
        raise ValueError(f"--holdout {share} of {count} examples leaves none on one side")
    parts = []
    for rows in (~kept, kept):
        taken = {id(a): a[rows] if a.ndim else a for arrays in batch for a in arrays.values()}  # shared stays shared
        parts.append(Batch(*({name: taken[id(a)] for name, a in arrays.items()} for arrays in batch)))
    return parts[0], parts[1] if share else None

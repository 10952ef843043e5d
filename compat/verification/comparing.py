"""How far apart two arrays or two steps are, and how far rounding alone may put them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from compat.verification.report import Check, Stage
from functional import Model, Output
from functional.activations import Softmax

Values = np.ndarray
Arrays = Mapping[str, Values]

_ALLOWED = {"float64": 1e-7, "float32": 1e-4}
_ALLOWED_IN_HALF = 2e-2
_STEP_SLACK = 10
"""A step has been through the backward pass and the updater as well."""
_ROUNDING_SLACK = 10
"""The original's rounding errors are of the size of ours, but not the same."""
_HOPELESS = 0.1


def compare(
    stage: Stage, model: Model, compute: Callable[[Model], Arrays], theirs: Arrays, floors: Mapping[str, float] = {}
) -> list[Check]:
    """A check of each of ``theirs`` against ``compute(model)``. ``floors`` are what is lost in storing those."""
    ours, usual = compute(model), _ALLOWED.get(model.numerics.dtype, _ALLOWED_IN_HALF)
    measure, usual = (_step_gap, usual * _STEP_SLACK) if stage == "update" else (_largest_gap, usual)
    precise = cache(lambda: compute(model.with_numerics(dtype="float64")))
    checks = []
    for name, array in theirs.items():
        if np.squeeze(ours[name]).shape != np.squeeze(array).shape:
            note = f"the shape is {list(ours[name].shape)} here, and {list(array.shape)} there"
            checks.append(Check(stage, name, "differs", note=note))
            continue
        gap, allowed = measure(ours[name], array), usual + float(np.nan_to_num(floors.get(name, 0)))
        if gap > allowed and np.isfinite(noise := _ROUNDING_SLACK * measure(precise()[name], ours[name])):
            allowed = max(allowed, noise)
        if not np.isfinite(array).any() and not gap:
            checks.append(Check(stage, name, "not compared", note="not finite on either side"))
        elif stage == "update" and not (gap or array.any()):
            checks.append(Check(stage, name, "agrees", note="it moves on neither side"))
        elif usual < gap <= allowed and gap > _HOPELESS:
            checks.append(Check(stage, name, "not compared", gap, allowed, "rounding alone moves it this far"))
        else:
            checks.append(Check(stage, name, "agrees" if gap <= allowed else "differs", gap, allowed))
    return checks


def count_changed_classes(ports: Sequence[Output], ours: Arrays, theirs: Arrays) -> tuple[int, int] | None:
    """How many of the outputs' decisions differ, and how many there are."""
    changed = []
    for port in ports:
        classifies = isinstance(port.activation, Softmax) or (port.loss is not None and port.loss.classifies)
        if classifies and port.name in theirs and ours[port.name].size == theirs[port.name].size:
            a, b = ours[port.name], theirs[port.name].reshape(ours[port.name].shape)
            axis = 1 if port.channels_first else -1
            if a.shape[axis] == 1 or (port.loss is not None and port.loss.independent_classes):
                changed.append(((a > 0.5) != (b > 0.5)).any(axis).ravel())
            else:  # of classes that tie there, any will do
                chosen = np.take_along_axis(b, a.argmax(axis, keepdims=True), axis)
                changed.append((chosen != b.max(axis, keepdims=True)).ravel())
    return (int(np.concatenate(changed).sum()), sum(map(len, changed))) if changed else None


def _gaps(ours: Values, theirs: Values) -> tuple[Values, Values]:
    """The differences and the finite ``theirs``, flat. Equal infinities and two NaNs make no difference."""
    ours, theirs = (np.asarray(array, "float64").ravel() for array in (ours, theirs))
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.abs(ours - theirs), nan=np.inf, posinf=np.inf)
    return np.where((ours == theirs) | (np.isnan(ours) & np.isnan(theirs)), 0, gaps), theirs[np.isfinite(theirs)]


def _largest_gap(ours: Values, theirs: Values) -> float:
    gaps, values = _gaps(ours, theirs)
    return float(gaps.max(initial=0) / (np.abs(values).max(initial=0) or 1))


def _step_gap(ours: Values, theirs: Values) -> float:
    gaps, values = _gaps(ours, theirs)
    gap = float(np.linalg.norm(gaps))
    return gap / (float(np.linalg.norm(values)) or gap or 1)

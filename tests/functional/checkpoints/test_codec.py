import dataclasses
import enum
import json
import sys
from collections import Counter
from dataclasses import dataclass, make_dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from functional import Layer, activations
from functional.checkpoints import registry
from functional.checkpoints.codec import decode, encode
from functional.checkpoints.registry import find_class, name_of, register
from functional.core.static import Static
from functional.layers import Dense


@dataclass(frozen=True)
class Box(Static):
    value: object
    added_later: int = 3


@dataclass(frozen=True)
class Flipped(Static):
    rate: float

    def __post_init__(self):
        object.__setattr__(self, "rate", 1 - self.rate)


class Handmade(Static):
    def __init__(self, size=1):
        self.size = size


class Mode(enum.StrEnum):
    FAST = "fast"


def through_json(value):
    return decode(json.loads(json.dumps(encode(value, "value", {}), allow_nan=False)), "value", {})


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()


@given(st.recursive(scalars, lambda inner: st.lists(inner).map(tuple) | inner.map(Box), max_leaves=8))
def test_values_come_back_with_their_types(value):
    assert repr(through_json(value)) == repr(value)


def test_numpy_scalars_keep_their_types_which_decide_promotion():
    values = (np.float32(0.1), np.float64("inf"), np.int64(3), np.bool_(True), np.str_("a"))
    assert repr(through_json(values)) == repr(values)


@pytest.mark.parametrize("value", [Flipped(0.25), Handmade(2), Mode.FAST, [1], len])
def test_what_would_come_back_changed_is_left_out(value):
    left_out = {}
    data = encode(Box(value), "box", left_out)
    assert left_out == {"box.value": value}
    assert decode(data, "box", left_out).value is value
    with pytest.raises(ValueError, match=r"box\.value was a"):
        decode(data, "box", {})


def test_an_absent_field_takes_its_default_and_an_unknown_one_is_refused():
    data = encode(Box(1, 5), "box", {})
    assert decode(data | {"fields": {"value": 1}}, "box", {}) == Box(1, 3)
    with pytest.raises(ValueError, match="Box has no field 'colour'"):
        decode(data | {"fields": {"value": 1, "colour": 2}}, "box", {})


def test_a_name_survives_a_move_between_files():
    assert (name_of(Dense), name_of(activations.ReLU)) == ("functional.Layer.Dense", "functional.Activation.ReLU")
    assert find_class("functional.Layer.Dense", "functional.somewhere.else") is Dense


def test_a_file_cannot_make_us_import(tmp_path, monkeypatch):
    (tmp_path / "named_by_the_file.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match="define or import it first"):
        find_class("named_by_the_file.Layer.Thing", "named_by_the_file")
    assert "named_by_the_file" not in sys.modules


def test_an_entry_point_offers_a_package(tmp_path, monkeypatch):
    files = {
        "offered/__init__.py": "",
        "offered/deep.py": "from functional import Layer\nclass Thing(Layer): ...",
        "offered-1.dist-info/METADATA": "Name: offered\nVersion: 1",
        "offered-1.dist-info/entry_points.txt": "[dl4jax.classes]\noffered = offered",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "_packages", registry._packages.__wrapped__)
    assert find_class("offered.Layer.Thing", "offered.elsewhere").__module__ == "offered.deep"


def test_a_registered_class_can_be_renamed():
    @register("tests.Gain", "tests.Amplifier")
    @dataclass(frozen=True)
    class Gain(Layer):
        factor: float

    assert name_of(Gain) == "tests.Gain"
    assert decode({"class": "tests.Amplifier", "module": "gone", "fields": {"factor": 2.0}}, "", {}) == Gain(2.0)
    with pytest.raises(ValueError, match="already belongs"):
        register("tests.Gain")(Box)


def test_of_namesakes_the_present_definition_wins_and_otherwise_none(monkeypatch):
    old, new = (make_dataclass("Twin", [], bases=(Layer,), namespace={"__module__": __name__}) for _ in range(2))
    old.__module__ = new.__module__ = __name__
    with pytest.raises(ValueError, match="fits several classes"):
        find_class(name_of(old), __name__)
    monkeypatch.setattr(sys.modules[__name__], "Twin", new, raising=False)
    assert find_class(name_of(old), __name__) is new


def test_a_definition_that_is_run_again_is_found_unless_it_computes_something_else():
    def cell(factor):
        class Rerun(Layer):
            def apply(self, params, x):
                return factor * x

        return Rerun

    classes = [cell(2), cell(2)]
    assert find_class(name_of(classes[0]), __name__) is classes[1]
    classes.append(cell(3))
    with pytest.raises(ValueError, match="fits several classes"):
        find_class(name_of(classes[0]), __name__)


def test_no_two_of_our_classes_share_a_name():
    packages = ("functional", "compat", "zoo")
    for package in packages:
        registry.import_modules(package)
    ours = [cls for cls in registry._descendants(Static) if cls.__module__.partition(".")[0] in packages]
    names = Counter(name_of(cls) for cls in ours if dataclasses.is_dataclass(cls))
    assert [name for name, count in names.items() if count > 1] == []

"""Changes that the code is free to make, because saved models and new exports do not depend on what is changed."""

import ast
import dataclasses
import runpy
import sys

import pytest

import functional
from compat import dl4j
from functional import export
from functional.checkpoints.codec import decode, encode
from tests.release.surface import plain, record_class, released

SNAPSHOT_FAMILIES = (
    "activation|constraint|distribution|dropout|loss|schedule|updater|weight initialisation|weight noise"
)


def with_other_defaults(monkeypatch, kind):
    fields = {name: dataclasses.replace(field, default="changed") for name, field in kind.fields.items()}
    monkeypatch.setattr(kind, "fields", fields)


def test_a_released_snapshot_keeps_the_releases_defaults(monkeypatch):
    snapshot = export.find_class("compat.dl4j.Snapshot")
    for path, defaults in released("records").items():
        family, name = path.split("/")
        if family in SNAPSHOT_FAMILIES.split("|"):
            with monkeypatch.context() as patch:
                with_other_defaults(patch, record_class(path))
                record = snapshot(family, name).record
            assert {field: plain(getattr(record, field)) for field in defaults} == defaults, path


def test_a_snapshot_of_a_later_record_holds_every_field(monkeypatch):
    class ActivationLater(dl4j.IActivation):
        slope: float = 0.5
        limit: float

    monkeypatch.setitem(dl4j.IActivation.members, "activationlater", ActivationLater)
    saved = encode(ActivationLater().snapshot(), "", {})
    with_other_defaults(monkeypatch, ActivationLater)
    record = decode(saved, "", {}).record
    assert (record.slope, record.limit) == (0.5, None)


@pytest.mark.parametrize("name", ["compat.paddle.Layer.Former", "compat.paddle.OldKind.Former", "zoo.Layer.Former"])
def test_a_class_may_go_to_another_package_under_another_name(monkeypatch, name):
    saved = {"class": name, "module": "gone", "fields": {"features": 3}}
    with pytest.raises(ValueError, match="is unknown"):
        decode(saved, "", {})
    monkeypatch.setattr(sys.modules[name.rsplit(".", 2)[0]], "Former", functional.layers.Dense, raising=False)
    assert decode(saved, "", {}) == functional.layers.Dense(3)


def test_a_users_class_is_never_replaced_by_a_namesake_that_they_imported(monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "Dense", functional.layers.Dense, raising=False)
    with pytest.raises(ValueError, match="is unknown"):
        export.find_class("__main__.Layer.Dense", "__main__")


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize(
    "name", ["dl4j_variationalAutoencoders", "paddle_sequences", "tensorflow_clipped", "zoo_seq2seq"]
)
def test_new_source_imports_public_names_only(models, name, tmp_path):
    model = functional.load(models / name / "checkpoint")
    export.to_python(model, path := tmp_path / "net.py")
    for statement in ast.parse(path.read_text()).body:
        if isinstance(statement, ast.ImportFrom) and statement.module != "pathlib":
            assert statement.module == "zoo" or statement.module.partition(".")[0] == "functional"
            assert {alias.name for alias in statement.names} <= set(sys.modules[statement.module].__all__)
    source = runpy.run_path(str(path))
    assert (source["GRAPH"], source["OPTIMIZER"]) == (model.graph, model.optimizer)

"""Entries that real DL4J's addObjectToFile wrote."""

import zipfile

import pytest

import compat
import functional
from compat.dl4j import ModelSerializer
from compat.dl4j.files.objects import read_object, write_object
from tests.compat.dl4j.data.judge.recorded import recorded

ZIP = recorded("Systems")["table/objects.zip"]
VALUES = {
    "labels": ["stay", "churn", "upgrade"],
    "transform": recorded("Systems")["table/transform.json"].decode(),
    "text": "né \0 \U0001f600",
    "lists": [["a", "b"], ["c", None], ["d"], ["e"], ["f"], ["g"]],
    "maps": [{1: "a"}, {"b": 2.5}, {"c": True}, {"d": 4}],
}


def objects_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.startswith("objects/")}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.zip").write_bytes(ZIP)
    return tmp_path / "model.zip"


def test_plain_objects_are_read_and_others_named():
    assert ModelSerializer.listObjectsInFile(ZIP) == [*VALUES, "other"]
    assert {key: ModelSerializer.getObjectFromFile(ZIP, key) for key in VALUES} == VALUES
    with pytest.raises(compat.ConversionError, match=r"'other': it holds a java\.util\.Date"):
        ModelSerializer.getObjectFromFile(ZIP, "other")
    with pytest.raises(compat.ConversionError, match=r"'label': there is none; the keys are .*labels"):
        ModelSerializer.getObjectFromFile(ZIP, "label")
    with pytest.raises(compat.ConversionError, match="not a serialised Java object"):
        read_object(write_object(["a", "b"])[:-9])


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
def test_they_survive_a_checkpoint_and_a_zip_byte_for_byte(path, tmp_path):
    functional.save(compat.load(path), tmp_path / "run")
    compat.save(functional.load(tmp_path / "run"), tmp_path / "again.zip")
    assert objects_in(tmp_path / "again.zip") == objects_in(path)


def test_we_write_what_java_writes(path):
    before = objects_in(path)
    for key in ("labels", "transform", "text"):
        ModelSerializer.addObjectToFile(path, key, VALUES[key])
    assert objects_in(path) == before
    nested = {"a": ["b", "c" * 70_000], "d": {}}
    ModelSerializer.addObjectToFile(path, "nested", nested)
    assert ModelSerializer.getObjectFromFile(path, "nested") == nested
    with pytest.raises(TypeError, match="only text"):
        ModelSerializer.addObjectToFile(path, "number", 1)

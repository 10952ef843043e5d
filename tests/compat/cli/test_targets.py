"""What the commands refuse to replace, and what they keep when they cannot write."""

import errno
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import functional
from compat import dl4j
from compat.dl4j.files import loading
from functional.checkpoints import folder as folders
from functional.tensorboard import EventLog

TRAIN = "train net.json --data flowers.npz --epochs 1"


@pytest.fixture(autouse=True)
def flowers(dl4jax, configuration, rng):
    configuration(dl4j.InputType.feedForward(2), 2)
    np.savez("flowers.npz", x=(x := rng.normal(size=(8, 2))), y=x.argmax(1))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def full(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TRAIN} --out flowers.py", "would replace the data in flowers.npz"),
        (f"{TRAIN} --out link.npz", "would replace the data in link.npz"),
        ("train net.json --data iris --test-data flowers.npz --out flowers.npz", "would replace the test data"),
        ("convert net.json -o flowers.py", "flowers.npz, which holds something else"),
        ("convert net.json -o net.json --to dl4j", "would replace the model"),
        ("predict net.json --data iris --weights flowers.npz -o flowers.npz", "would replace the weights"),
        (f"{TRAIN} --out unpacked.zip", "it is a folder"),
        (f"{TRAIN} --out net.json/run", "net.json is a file"),
        (f"{TRAIN} --tensorboard net.json", "net.json is a file"),
        ("predict net.json --data flowers.npz -o no/out.csv", "there is no folder"),
        ("verify net.json --report no/report.html", "there is no folder"),
    ],
)
def test_an_output_is_refused_before_any_work(dl4jax, line, message):
    Path("unpacked.zip").mkdir()
    Path("link.npz").symlink_to("flowers.npz")
    before, (status, out, err) = contents(), dl4jax(line)
    assert (bool(status), out, contents()) == (True, "", before)
    assert message in err


def test_the_named_file_and_our_own_beside_it_are_replaced(dl4jax):
    Path("mine.py").write_text("old")
    for line in ["convert net.json -o mine.py", "convert net.json -o model.zip", "convert net.json -o saved"] * 2:
        assert dl4jax(line).status == 0
    assert dl4jax("train model.zip --data flowers.npz --epochs 1 --out model.zip").status == 0
    assert dl4jax("convert model.zip -o saved").status == 0
    assert "holds training that this model lacks" in dl4jax("convert net.json -o saved").err
    assert dl4jax("convert net.json -o flowers.py --overwrite").status == 0
    assert contents()[Path("flowers.py")] == contents()[Path("mine.py")]


def test_a_run_is_not_reset(dl4jax):
    assert dl4jax(f"{TRAIN} --out run").status == 0
    shutil.copytree("run", "copy", ignore=shutil.ignore_patterns("dl4jax.json"))
    before = contents()
    assert "holds training that this model lacks" in dl4jax("convert net.json -o run").err
    for line in (f"{TRAIN} --out copy --resume", f"{TRAIN} --out copy", "convert net.json -o copy"):
        assert re.search(r"dl4jax-\d+ is a save whose dl4jax.json is missing.*--overwrite", dl4jax(line).err)
    assert contents() == before
    assert dl4jax("convert net.json -o run --overwrite").status == 0
    assert functional.load("run").step == 0


@pytest.mark.parametrize("out", ["model.zip", "run"])
def test_a_model_that_cannot_be_written_is_kept_elsewhere(dl4jax, monkeypatch, out):
    monkeypatch.setattr(loading.zipfile.ZipFile, "writestr", full)
    monkeypatch.setattr(folders, "_flush", lambda path: full() if "run" in path.parts else None)
    status, _, err = dl4jax(f"{TRAIN} --out {out}")
    kept, error = err.splitlines()[-2:]
    assert (status, out in error, "No space left" in error) == (1, True, True)
    assert functional.load(re.search("saved in (.*), because", kept)[1]).step == 1


def test_a_log_that_fails_does_not_end_the_training(dl4jax, monkeypatch):
    write = EventLog._write
    monkeypatch.setattr(EventLog, "_write", lambda log, events: full() if log.path.exists() else write(log, events))
    status, _, err = dl4jax(f"{TRAIN} --out run --tensorboard logs")
    assert (status, err.count("training goes on"), functional.load("run").step) == (0, 1, 1)


def test_every_format_and_encoding_of_a_table_gives_the_same_predictions(dl4jax):
    frame = pd.DataFrame({"длина": [0.5, -1.25, 2], "вес": [1.5, 3, -2], "вид": ["кошка", "собака", "кошка"]})
    frame.to_csv("plain.csv", index=False)
    frame.to_csv("windows.csv", sep=";", decimal=",", encoding="cp1251")
    frame.to_csv("dos.csv", encoding="cp866")
    frame.to_excel("book.xlsx", sheet_name="pets")
    frame.to_parquet("frame.parquet")
    assert dl4jax("train net.json --data book.xlsx --sheet pets --epochs 1 --out run").status == 0
    files = ["plain.csv", "windows.csv", "dos.csv --encoding cp866", "book.xlsx", "frame.parquet"]
    results = [dl4jax(f"predict run --data {file}") for file in files]
    assert {(result.status, result.out) for result in results} == {(0, results[0].out)}
    assert ["encoding cp1251" in result.err for result in results] == [False, True, False, False, False]
    assert "--encoding NAME" in dl4jax("predict run --data dos.csv --encoding utf-8").err

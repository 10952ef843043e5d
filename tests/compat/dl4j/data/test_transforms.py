"""DataVec's steps, against what real DataVec made of each row of judge/people.csv."""

import json
import re

import numpy as np
import pytest

import compat.dl4j as dl4j
from compat import ConversionError
from compat.dl4j import ConditionOp, DateTimeFieldType, DateTimeZone, MathOp, Schema, TransformProcess
from compat.dl4j.data.transform import joda
from compat.dl4j.data.transform.cells import to_text
from tests.compat.dl4j.data.judge.recorded import HERE, recorded

pytestmark = pytest.mark.filterwarnings("error")

FILES = recorded("Tables")
CASES = FILES.json("steps.json")
ROWS = [line.split(",") for line in (HERE / "people.csv").read_text("utf-8").splitlines()]
SCHEMA = (
    Schema.Builder()
    .addColumnString("name", r"[\w ]*", 1, 7)
    .addColumnCategorical("plan", "gold", "basic", "pro")
    .addColumnInteger("age", 0, 120)
    .addColumnDouble("amount", 0.0, None)
    .addColumnString("when")
    .addColumnTime("seen", DateTimeZone.forID("Europe/Berlin"), 0, None)
    .addColumnsString("tags")
    .addColumnLong("count")
    .addColumnFloat("rate")
    .build()
)
INVALID_AGE = dl4j.InvalidValueColumnCondition("age")


def outcome(process, row):
    try:
        cells = process.execute(row)
    except ValueError:
        return "error"
    return "dropped" if cells is None else [str(c[0].tolist()) if np.ndim(c) else to_text(c) for c in cells]


def without(data, *keys):
    if isinstance(data, dict):
        return {key: without(value, *keys) for key, value in data.items() if key not in keys}
    return [without(item, *keys) for item in data] if isinstance(data, list) else data


def test_each_step_gives_dl4j_s_cells():
    for name, case in CASES.items():
        process = TransformProcess.fromJson(case["process"])
        assert process.getFinalSchema().to_json() == json.loads(case["schema"]), name
        for row, expected in zip(ROWS, case["rows"], strict=True):
            ours = outcome(process, row)
            assert len(ours) == len(expected), (name, row, ours, expected)
            for cell, real in ((cell, real) for cell, real in zip(ours, expected, strict=True) if cell != real):
                if name.startswith("float"):  # before Java 19, a large float may be printed with a digit too many
                    assert np.float32(cell) == np.float32(real), (name, row)
                else:  # libraries differ in a function's last bit
                    assert name.startswith(("function", "log2", "normalizeLog2")), (name, row, cell, real)
                    assert float(cell) == pytest.approx(float(real), 1e-15), (name, row)


def test_json_is_written_as_dl4j_writes_it():
    derived = "inputSchema columnNumber columnIdx leftOverColumns sequenceMode inputTimeZone bytes"
    for name, case in CASES.items():
        process = TransformProcess.fromJson(case["process"])
        ours, theirs = (without(json.loads(text), *derived.split()) for text in (process.toJson(), case["process"]))
        assert ours == theirs, name
        assert TransformProcess.fromYaml(process.toYaml()) == process


def test_every_record_has_a_case():
    seen = set(re.findall(r"\.(\w+)\\?\"", json.dumps(CASES))) | {"SequenceSchema", "BooleanMetaData"}
    for family in (dl4j.Transform, dl4j.Condition, dl4j.Filter, dl4j.Writable, dl4j.ColumnMetaData, Schema):
        assert {kind.__name__ for kind in family.members.values()} <= seen


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("remove", lambda b: b.removeColumns("age", "name")),
        ("keep", lambda b: b.removeAllColumnsExceptFor(["rate", "plan"])),
        ("rename", lambda b: b.renameColumns(["age", "name"], ["name", "who"]).renameColumn("plan", "p")),
        ("listToCategorical", lambda b: b.categoricalToInteger("plan").integerToCategorical("plan", list("xyz"))),
        (
            "integerColumnsAdd",
            lambda b: b.addConstantIntegerColumn("k", 5).integerColumnsMathOp("new", MathOp.Add, "k", "age"),
        ),
        ("filter_long", lambda b: b.filter(dl4j.LongColumnCondition("count", ConditionOp.InSet, {9 * 10**9, 7}))),
        ("filter_double", lambda b: b.filter(dl4j.DoubleColumnCondition("amount", "GreaterThan", 75))),
        ("anyInvalid", lambda b: b.filter(dl4j.FilterInvalidValues())),
        ("replaceEither", lambda b: b.conditionalReplaceValueTransformWithDefault("name", "y", 0.0, INVALID_AGE)),
        ("replaceIf", lambda b: b.conditionalReplaceValueTransform("age", dl4j.IntWritable(1), INVALID_AGE)),
        (
            "parseLocale",
            lambda b: b.stringToTimeTransform(
                "when", "YYYY-MM-dd HH:mm:ss", DateTimeZone.forOffsetHoursMinutes(-3, 30), "en_US"
            ),
        ),
    ],
)
def test_builders_build_what_java_s_do(name, steps):
    assert steps(TransformProcess.Builder(SCHEMA)).build() == TransformProcess.fromJson(CASES[name]["process"])


@pytest.mark.parametrize("kind", dl4j.Normalize)
def test_normalising_by_an_analysis(kind):
    schema = Schema.Builder().addColumnString("id").addColumnDouble("amount").build()
    analysis = dl4j.AnalyzeLocal.analyze(schema, dl4j.CollectionRecordReader([["a", x] for x in (-2, "3", -2, 90.5)]))
    (ours,) = TransformProcess.Builder(SCHEMA).normalize("amount", kind, analysis).build().to_json()["actionList"]
    (real,) = json.loads(CASES[f"normalize{kind}"]["process"])["actionList"]
    assert ours["transform"] == pytest.approx(real["transform"])


def test_yaml():
    assert Schema.fromYaml(FILES["schema.yaml"].decode()) == Schema.fromYaml(SCHEMA.toYaml()) == SCHEMA
    process = TransformProcess.fromYaml(FILES["process.yaml"].decode())
    assert process == TransformProcess.fromJson(FILES["process.json"].decode())
    assert [process.execute([name, *ROWS[0][1:]])[0] for name in ("no", "NaN")] == ["010", "né"]


@pytest.mark.parametrize("name", [name for name in recorded("OldTables") if not name.endswith(".txt")])
def test_the_files_of_older_releases(name):
    files = recorded("OldTables")
    cells = TransformProcess.fromJson(files[name].decode()).execute(["", "2012-07-01 09:30", "pro", "57", "-3.5", "0"])
    assert f"[{', '.join(map(to_text, cells))}]" == files[f"{name[:-5]}.txt"].decode()


def test_joda_s_patterns():
    for pattern, text, expected in FILES.json("joda.json"):
        if expected is not None:
            assert joda.parse_time(text, pattern, "Europe/Berlin") == expected, (pattern, text)
        elif "UTC" not in text:  # Joda 2.2 reads its UT and then stumbles
            with pytest.raises(ValueError, match=re.escape(text)):
                joda.parse_time(text, pattern, "Europe/Berlin")


def test_a_reader_transforms_filters_and_names_the_row_at_fault():
    derive = dl4j.DeriveColumnsFromTimeTransform.Builder("seen")
    builder = TransformProcess.Builder(SCHEMA).filter(INVALID_AGE).categoricalToInteger("plan")
    builder.transform(derive.addIntegerDerivedColumn("hour", DateTimeFieldType.hourOfDay()).build())
    process = builder.removeAllColumnsExceptFor("plan", "age", "hour").build()
    reader = dl4j.TransformProcessRecordReader(dl4j.CSVRecordReader(), process)
    reader.initialize(dl4j.FileSplit(HERE / "people.csv"))
    data = dl4j.RecordReaderDataSetIterator(reader, 10, 0, 3).next()
    assert (data.getFeatures().tolist(), data.getLabels().argmax(1).tolist()) == ([[57, 2], [0, 2]], [0, 2])
    assert dl4j.LocalTransformExecutor.execute(ROWS, process) == [[0, "57", 2], [2, "0", 2]]
    sequences = dl4j.CollectionSequenceRecordReader([ROWS[:2], ROWS[:3:2]])
    assert list(dl4j.TransformProcessSequenceRecordReader(sequences, process)) == [[[0, "57", 2], [2, "0", 2]]]

    strict = TransformProcess.Builder(SCHEMA).categoricalToOneHot("plan").build()
    with pytest.raises(ValueError, match=r"people.csv, row 5, column 'plan': 'silver' is not one of .*'gold'"):
        dl4j.TransformProcessRecordReader(reader.recordReader, strict).next()
    with pytest.raises(ValueError, match="record 0 has 2 columns, but the schema has 9"):
        strict.execute(["a", "b"])
    assert TransformProcess.fromJson(CASES["numColumns"]["process"]).execute(["a", "b"]) is None


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({"transform": {"@class": "org.datavec.x.PivotTransform"}}, "PivotTransform is not supported"),
        ({"reducer": {"@class": "org.datavec.x.Reducer"}}, "reducer is not supported"),
        ({"transform": {"@class": "RemoveColumnsTransform"}}, "lacks its columnsToRemove"),
        ({"transform": {"@class": "ConvertToDouble", "columnName": "x"}}, "step 1, ConvertToDouble: .* no column 'x'"),
        ({"transform": {"@class": "CategoricalToOneHotTransform", "columnName": "age"}}, "Integer, not Categorical"),
        ({"transform": {"@class": "StringToTimeTransform", "columnName": "when", "timeZone": "Mars"}}, "zone 'Mars'"),
    ],
)
def test_other_steps_are_refused_by_name(action, message):
    with pytest.raises(ConversionError, match=message):
        TransformProcess.fromJson(
            json.dumps({"initialSchema": SCHEMA.to_json(), "actionList": [action]})
        ).getFinalSchema()

"""Four systems that real DL4J built, from their raw files on: see data/judge/Systems.java."""

import shutil

import numpy as np
import pandas as pd
import pytest

import compat
import compat.dl4j as dl4j
import functional
from compat import ConversionError, ConversionWarning
from compat.cli import main
from functional.data.preparation import classes_of
from tests.compat.dl4j.data.judge.recorded import recorded

pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning")

FILES = recorded("Systems")
SYSTEMS = {
    "table": ("raw.csv", FILES["table/transform.json"]),
    "sentences": ("raw.tsv", FILES["sentences/vectors.zip"]),
    "photos": ("raw", dl4j.NativeImageLoader(8, 6, 3)),
    "series": ("raw", dl4j.CSVSequenceRecordReader(1, ",")),
}
PROCESS = dl4j.TransformProcess.fromJson(FILES["table/transform.json"].decode())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return FILES.unpack(tmp_path_factory.mktemp("systems"))


@pytest.fixture(scope="module")
def churn():
    return load("table")


@pytest.fixture
def frame(folder):
    return pd.read_csv(folder / "table/raw.csv")


def load(name, **options):
    return compat.load(FILES[f"{name}/model.zip"], **{"prepare": SYSTEMS[name][1]} | options)


def assert_answers(model, raw, name):
    np.testing.assert_allclose(model.predict(raw), FILES.array(f"{name}/output"), atol=1e-5)


@pytest.mark.parametrize("name", SYSTEMS)
def test_one_load_and_one_predict_give_dl4j_s_answers_also_after_saving(name, folder, tmp_path):
    model, raw = load(name), folder / name / SYSTEMS[name][0]
    assert_answers(model, raw, name)
    functional.save(model, tmp_path / "run")
    compat.save(model, tmp_path / "again.zip")
    for again in (functional.load(tmp_path / "run"), compat.load(tmp_path / "again.zip")):
        assert (again.classes, again.attachment(functional.Reader)) == (
            model.classes,
            model.attachment(functional.Reader),
        )
        assert_answers(again, raw, name)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow, pytest.mark.promise] * (name != "table")) for name in SYSTEMS]
)
def test_training_on_the_raw_files_gives_dl4j_s_weights(name, folder, tmp_path):
    model = load(name, **({"classes": ["neg", "pos"]} if name == "sentences" else {}))
    model, _ = functional.fit(model, folder / name / SYSTEMS[name][0], epochs=1, batch_size=99)
    compat.save(model, tmp_path / "tuned.zip")
    weights = dl4j.MultiLayerNetwork.load(tmp_path / "tuned.zip").params()
    np.testing.assert_allclose(weights.ravel(), FILES.array(f"{name}/tuned").ravel(), atol=1e-5)


def test_a_table_in_any_form(churn, frame):
    assert churn.classes == ("stay", "churn", "upgrade")
    times = frame.assign(when=pd.to_datetime(frame["when"], dayfirst=True), age=frame["age"].astype(float))
    unlabelled = frame.drop(columns=["outcome", "id"]).iloc[:, ::-1]
    rows = frame.astype(object).fillna("").astype(str).iloc[:, :-1].to_numpy().tolist()
    for raw in (
        frame,
        times,
        unlabelled,
        frame.to_dict("list"),
        frame.to_dict("records"),
        frame.assign(outcome="?"),
        rows,
    ):
        assert_answers(churn, raw, "table")


@pytest.mark.parametrize(
    "written",
    [
        lambda frame: frame.to_csv(index=False, header=False),
        lambda frame: frame.iloc[:, :-1].to_csv(index=False, header=False),
        lambda frame: frame.rename(columns=str.upper).to_csv(sep=";", decimal=","),
        lambda frame: "Customers\n\n" + frame.assign(plan=frame["plan"].str.title()).to_csv(index=False),
        lambda frame: frame.rename(columns={"amount": "Amount ($)"}).assign(age=frame["age"] * 1.0).to_csv(index=False),
    ],
)
def test_a_file_as_people_save_it(written, churn, frame, tmp_path):
    (tmp_path / "raw.csv").write_text(written(frame))
    assert_answers(churn, tmp_path / "raw.csv", "table")


def test_dropped_rows_are_named_and_labels_follow(churn, frame, folder):
    with pytest.warns(ConversionWarning, match=r"drops 2 of the 24 rows of .*raw.csv: 7, 11"):
        churn.predict(folder / "table/raw.csv")
    with pytest.warns(ConversionWarning, match="rows of the table: 5, 9"):
        batch = functional.prepare(churn, frame.drop(columns="outcome"), frame["outcome"])
    assert [churn.classes[label] for label in batch.labels] == frame["outcome"].drop([5, 9]).tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="amount"), "lacks columns that the transform needs: amount"),
        (lambda frame: frame.assign(plan="silver"), "row 0, column 'plan': 'silver' is not one of the categories"),
        (lambda frame: frame.assign(when="2021-01-02"), "row 0, column 'when': .* of the form dd/MM/yyyy HH:mm"),
        (lambda frame: frame.assign(branch=np.nan), "row 0, column 'branch': the cell is empty"),
        (lambda frame: frame.assign(age=3), "leave no row"),
    ],
)
def test_a_table_that_cannot_be_placed(change, message, churn, frame):
    with pytest.raises(ValueError, match=message):
        churn.predict(change(frame))


def test_labels_and_classes_of_a_transform(folder):
    def ending(steps):
        builder = dl4j.TransformProcess.Builder(PROCESS.initialSchema)
        process = steps(builder).build()
        return dl4j.TransformProcess(PROCESS.initialSchema, [*PROCESS.actionList[:-1], *process.actionList])

    first = ending(lambda b: b.categoricalToInteger("outcome").reorderColumns("outcome"))
    assert_answers(load("table", prepare=first, label="outcome"), folder / "table/raw.csv", "table")
    one_hot = ending(lambda b: b.categoricalToOneHot("outcome"))
    assert load("table", prepare=one_hot).classes == ("stay", "churn", "upgrade")
    turned = ending(lambda b: b.categoricalToInteger("outcome").integerMathOp("outcome", "ReverseSubtract", 2))
    assert load("table", prepare=turned).classes == ("upgrade", "churn", "stay")
    assert load("table", prepare=ending(lambda b: b.removeColumns("outcome"))).classes is None
    with pytest.raises(ConversionError, match="takes 8 features, but the transform leaves 6"):
        load("table", label="plan")
    with pytest.raises(ConversionError, match="'result' is not among the columns"):
        load("table", label="result")
    with pytest.raises(ValueError, match="needs a transform"):
        load("photos", label="outcome")


def test_a_zip_s_own_objects(folder):
    zipped = folder / "table/objects.zip"
    with pytest.warns(ConversionWarning, match="taken to be stay, churn, upgrade, as in the zip's object 'labels'"):
        assert compat.load(zipped).classes == ("stay", "churn", "upgrade")
    assert_answers(compat.load(zipped, prepare=zipped), folder / "table/raw.csv", "table")
    compat.save(compat.load(zipped, classes=["a", "b", "c"]), folder / "renamed.zip")
    assert compat.load(folder / "renamed.zip").classes == ("a", "b", "c")
    assert dl4j.ModelSerializer.getObjectFromFile(folder / "renamed.zip", "labels") == ["stay", "churn", "upgrade"]


def test_iterators_bring_their_labels_and_their_normaliser(folder):
    reader = dl4j.TransformProcessRecordReader(dl4j.CSVRecordReader(1), PROCESS)
    iterator = dl4j.RecordReaderDataSetIterator(reader, 5, 8, 3)
    iterator.setPreProcessor(dl4j.ModelSerializer.restoreNormalizerFromFile(FILES["table/model.zip"]))
    bare = dl4j.MultiLayerNetwork.load(FILES["table/model.zip"]).model.replace(attachments=())
    compat.save(bare, folder / "bare.zip")
    assert_answers(compat.load(folder / "bare.zip", prepare=iterator), folder / "table/raw.csv", "table")

    images = dl4j.ImageRecordReader(8, 6, 3, dl4j.ParentPathLabelGenerator())
    images.initialize(dl4j.FileSplit(folder / "photos/raw"))
    model = load("photos", prepare=dl4j.RecordReaderDataSetIterator(images, 4))
    assert model.classes == ("cat", "dog")
    assert_answers(model, sorted(folder.glob("photos/raw/*/*")), "photos")
    vgg16 = load("photos", prepare=[images, dl4j.VGG16ImagePreProcessor()], version="1.0.0-beta2")
    assert vgg16.graph.inputs[0].scaling.offset == pytest.approx((123.68, 116.779, 103.939))


def test_a_sentence_with_no_known_word_and_vectors_that_do_not_fit():
    with pytest.warns(ConversionWarning, match="passed through CommonPreprocessor"):
        model = load("sentences")
    with pytest.warns(ConversionWarning, match="none of their words has a vector. From 0, they are: 1"):
        assert len(functional.prepare(model, ["good film", "zzz"]).inputs) == 1
    with pytest.raises(ValueError, match="no word of text 0, 'zzz', has a vector"):
        model.predict(["zzz"])
    with pytest.raises(ConversionError, match="the size 2, which fits neither"):
        load("sentences", prepare=b"good 0.5 1\n")
    with pytest.raises(ConversionError, match="no transform or normaliser; nor is it word vectors"):
        load("sentences", prepare=b"good,bad\n")


def test_a_vectoriser_as_a_step():
    vectorizer = dl4j.TfidfVectorizer.Builder().setIterator([("a b c d", "x"), ("e f g", "y"), ("h a", "z")]).build()
    vectorizer.fit()
    model = load("table", prepare=vectorizer, normalize=False)
    assert model.classes == ("x", "y", "z")
    np.testing.assert_array_equal(functional.prepare(model, ["a h h"]).inputs, vectorizer.transform("a h h"))
    with pytest.raises(ConversionError, match="takes 8 features, but the vocabulary has 1 words"):
        load("table", prepare=dl4j.TfidfVectorizer.Builder().setVocab(type(vectorizer.getVocabCache())(["a"])).build())


def test_series_with_no_step_in_memory_and_through_a_transform(folder, tmp_path):
    assert_answers(compat.load(FILES["series/model.zip"]), folder / "series/raw", "series")
    frames = [pd.read_csv(folder / f"series/raw/features/{number}.csv") for number in range(8, 12)]
    assert_answers(load("series"), [frames[0], *(frame.iloc[:, ::-1] for frame in frames[1:])], "series")

    shutil.copytree(folder / "series/raw", tmp_path / "raw")
    for number, frame in enumerate(frames, 8):
        frame.assign(wind=frame["wind"] * 10, site="a").to_csv(tmp_path / f"raw/features/{number}.csv", index=False)
    schema = dl4j.Schema.Builder().addColumnsDouble("wind", "rain").addColumnString("site").build()
    process = dl4j.TransformProcess.Builder(schema).removeColumns("site").doubleMathOp("wind", "Divide", 10).build()
    assert_answers(load("series", prepare=process), tmp_path / "raw", "series")


def test_a_series_reader_s_skipped_lines_are_no_steps(folder, tmp_path):
    for path in (folder / "series/raw/features").iterdir():
        (tmp_path / path.name).write_text(path.read_text().replace("wind,rain", "3,2").replace(",", "|"))
    assert_answers(load("series", prepare=dl4j.CSVSequenceRecordReader(1, "|")), tmp_path, "series")


def test_a_saved_image_transform_gives_the_size(folder):
    process = dl4j.ImageTransformProcess.Builder().resizeImageTransform(6, 8).build()
    assert_answers(load("photos", prepare=process.toJson().encode()), folder / "photos/raw", "photos")
    with pytest.raises(ValueError, match="neither the model nor the transform fixes the size"):
        load("photos", prepare=dl4j.FlipImageTransform(1))


def test_a_plain_csv_reader_says_where_the_labels_are(churn, frame, tmp_path):
    batch = functional.prepare(churn, frame.drop(columns="outcome"), frame["outcome"])
    np.savetxt(tmp_path / "numbers.csv", np.c_[batch.labels, batch.inputs], delimiter=",")
    model = load("table", prepare=dl4j.RecordReaderDataSetIterator(dl4j.CSVRecordReader(), 5, 0, 3))
    assert_answers(model, tmp_path / "numbers.csv", "table")


def test_series_on_the_command_line(folder, tmp_path):
    model, raw = folder / "series/model.zip", folder / "series/raw"
    assert not main(["predict", str(model), "--data", str(raw), "--out", str(tmp_path / "y.csv")])
    rows, real = pd.read_csv(tmp_path / "y.csv"), FILES.array("series/output")
    assert rows["file"].iloc[[0, -1]].tolist() == ["features/8.csv", "features/11.csv"]
    np.testing.assert_allclose(rows["prediction"], real[real != 0], atol=1e-5)


@pytest.mark.parametrize("name", ["sentences", "photos", "series"])
def test_features_follow_the_model_s_layout(name, folder):
    first, last = (
        functional.prepare(load(name, layout=layout), folder / name / SYSTEMS[name][0])
        for layout in (None, "channels_last")
    )
    np.testing.assert_array_equal(last.inputs, np.moveaxis(first.inputs, 1, -1))


@pytest.mark.parametrize(
    ("text", "features"),
    [
        (",1,x,p\n,2,y,q\n", [[1, 0], [2, 1]]),
        ("k,1,,\nj,,,\n", [[1, 2], [9, 2]]),
        ("k,?,y,p\nj,1,x,q\nj,1,x,q\n", [[9, 1], [1, 0], [1, 0]]),
        ("k,one,y\n", [[9, 1]]),
        ("n,a,b\nk,1, ?\nj,2,y\n", [[2, 1]]),
    ],
)
def test_the_schema_says_what_is_a_header_an_empty_column_or_a_blank(text, features, tmp_path):
    schema = dl4j.Schema.Builder().addColumnString("n").addColumnInteger("a").addColumnCategorical("b", "x", "y", "")
    builder = dl4j.TransformProcess.Builder(schema.addColumnCategorical("label", "p", "q").build())
    builder.conditionalReplaceValueTransform("a", 9, dl4j.InvalidValueColumnCondition("a"))
    process = builder.filter(dl4j.StringColumnCondition("b", "Equal", " ?")).categoricalToInteger("b", "label")
    layer = dl4j.OutputLayer.Builder().nIn(2).nOut(2).build()
    conf = dl4j.NeuralNetConfiguration.Builder().list().layer(layer).build()
    model = compat.load(conf.toJson().encode(), prepare=process.removeColumns("n").build())
    (tmp_path / "raw.csv").write_text(text)
    assert functional.prepare(model, tmp_path / "raw.csv").inputs.tolist() == features


@pytest.mark.parametrize("labels", [["a", "b"], ["label", "a", "b", "a"]])
def test_labels_are_counted_against_the_rows_before_a_filter(labels):
    schema = dl4j.Schema.Builder().addColumnsDouble("x", "y").build()
    process = dl4j.TransformProcess.Builder(schema).filter(dl4j.DoubleColumnCondition("x", "LessThan", 0.0)).build()
    layer = dl4j.OutputLayer.Builder().nIn(2).nOut(2).activation("softmax").build()
    conf = dl4j.NeuralNetConfiguration.Builder().list().layer(layer).build()
    model = compat.load(conf.toJson().encode(), prepare=process, classes=["a", "b"])
    rows = {"x": [1.0, -1.0, 2.0], "y": [0.0, 0.0, 0.0]}
    assert functional.prepare(model, rows, ["b", "b", "a"]).labels.tolist() == [1, 0]
    with pytest.raises(ValueError, match=f"3 examples before any is left out, but {len(labels)} labels"):
        functional.prepare(model, rows, labels)


@pytest.mark.filterwarnings("ignore::functional.PreparationWarning")
def test_a_zip_keeps_the_classes_of_each_output_even_if_training_met_only_some(tmp_path):
    def saved(model):
        compat.save(model, tmp_path / "model.zip")
        return classes_of(compat.load(tmp_path / "model.zip"))

    layer = dl4j.OutputLayer.Builder().nIn(2).nOut(3).activation("softmax").build()
    single = dl4j.to_model(dl4j.NeuralNetConfiguration.Builder().list().layer(layer).build())
    assert saved(functional.fit(single, (np.eye(2), ["a", "b"]))[0]) == {"layer0": ("a", "b")}
    graph = dl4j.NeuralNetConfiguration.Builder().graphBuilder().addInputs("x").setOutputs("p", "q")
    second = dl4j.to_model(graph.addLayer("p", layer, "x").addLayer("q", layer, "x").build()).with_classes(
        list("abc"), "q"
    )
    assert saved(second) == {"q": ("a", "b", "c")}
    assert saved(second.with_classes([1, 2, 3], "p")) == {"p": ("1", "2", "3"), "q": ("a", "b", "c")}


def test_a_zip_holds_the_least_divisor_that_is_learnt_and_refuses_a_smaller(tmp_path):
    layer = dl4j.OutputLayer.Builder("MSE").nIn(1).nOut(1).activation("identity").build()
    model, x = dl4j.to_model(dl4j.NeuralNetConfiguration.Builder().list().layer(layer).build()), [[3e-6]]

    def scaled(divisor):
        return model.with_scaling({model.graph.inputs[0].name: functional.Scaling((0.0,), (divisor,), 1)})

    compat.save(scaled(1e-5), path := tmp_path / "model.zip")
    np.testing.assert_allclose(compat.load(path, normalize=True).predict(x), model.predict([[0.3]]), 1e-5)
    for divisor in (1e-6, -2.0):
        with pytest.raises(ValueError, match="DL4J has no normaliser"):
            compat.save(scaled(divisor), path)

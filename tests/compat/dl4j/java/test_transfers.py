"""Java that starts from the zoo, from a saved network or from one of its own."""

import io
import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import compat
from compat import ConversionError, ConversionWarning, dl4j
from compat.cli import main
from compat.dl4j.files.loading import configuration_of
from compat.dl4j.java import from_java, read_configuration
from compat.dl4j.lowering.parameters import FlatLayout
from tests.compat.dl4j.java.snippets import differences, network, program, widths
from tests.oracle.recordings import recording

pytestmark = pytest.mark.filterwarnings("ignore:the DL4J release")

SOURCE = """MultiLayerNetwork net = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1).list()
    .layer(new DenseLayer.Builder().nIn(2).nOut(4).build()).layer(new DenseLayer.Builder().nOut(5).build())
    .layer(new OutputLayer.Builder().nOut(3).build()).build()); net.init();"""
EDIT = """MultiLayerNetwork tuned = new TransferLearning.Builder(net)
    .fineTuneConfiguration(new FineTuneConfiguration.Builder().seed(2).updater(new Adam(0.01)).build())
    .setFeatureExtractor(0).nOutReplace(net.getnLayers() - 1, %s, WeightInit.XAVIER).build();"""
TUNES_VGG = "import org.deeplearning4j.zoo.model.VGG16;" + program(
    """ZooModel zoo = VGG16.builder().build();
    ComputationGraph vgg = (ComputationGraph) zoo.initPretrained(PretrainedType.IMAGENET);
    ComputationGraph tuned = new TransferLearning.GraphBuilder(vgg)
        .fineTuneConfiguration(new FineTuneConfiguration.Builder().updater(new Nesterovs(5e-5)).seed(1).build())
        .setFeatureExtractor("fc2").removeVertexKeepConnections("predictions")
        .addLayer("predictions", new OutputLayer.Builder().nIn(vgg.layerSize("fc2")).nOut(5).build(), "fc2").build();
    tuned.fit(flowers());"""
)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    return tmp_path


def frozen(conf):
    return [step.name for step in conf.declared_steps() if step.vertex.held_layer and step.vertex.held_layer.frozen]


@pytest.mark.parametrize(("name", "kept"), [("transferredStack", "layer1"), ("transferredGraph", "stem")])
def test_an_edit_gives_what_dl4j_s_gave(name, kept):
    case = recording("M2.1", name)
    model = compat.load(case.source, name=case.facts["transfer"], weights=case.files["source.zip"], version="M2.1")
    real = configuration_of(compat.load(case.files["model.zip"]))
    assert list(differences(configuration_of(model).to_json(), real.to_json())) == []
    jax.tree.map(np.testing.assert_array_equal, model.params[kept], compat.load(case.files["source.zip"]).params[kept])


def test_the_edited_network_is_the_one_meant_and_has_its_source_s_numbers():
    text = program(SOURCE + EDIT % 7)
    tuned, source = from_java(text), from_java(text, name="net")
    assert [each.params["layer2"]["w"].shape for each in (source, tuned)] == [(5, 3), (5, 7)]
    np.testing.assert_array_equal(tuned.params["layer1"]["w"], source.params["layer1"]["w"])
    assert frozen(configuration_of(tuned)) == ["layer0"]


def test_an_edit_asks_for_its_unknown_values_and_reports_its_mistakes():
    with pytest.raises(ConversionError, match=re.escape('{"data.classes()": ...}')):
        read_configuration(program(SOURCE + EDIT % "data.classes()"))
    with pytest.raises(ConversionError, match=r"line 8: .*there is no layer 9"):
        read_configuration(program(SOURCE + (EDIT % 7).replace("net.getnLayers() - 1", "9")))


@pytest.mark.parametrize(
    "opens",
    [
        'ModelSerializer.restoreMultiLayerNetwork("models/old.zip")',
        'MultiLayerNetwork.load(new File("models", "old" + ".zip"), true)',
        'ModelSerializer.restoreMultiLayerNetwork(new ClassPathResource("models/old.zip").getFile())',
    ],
)
def test_a_restored_file_is_found_or_asked_for(tmp_path, opens):
    (source := tmp_path / "Net.java").write_text(program(f"MultiLayerNetwork net = {opens};" + EDIT % 7))
    with pytest.raises(ConversionError, match=r"the file models/old\.zip, which is not here\. Give .* weights="):
        compat.load(source)
    old, saved = from_java(SOURCE, seed=9), io.BytesIO()
    compat.save(old, saved)
    given = compat.load(source, weights=saved.getvalue())
    (tmp_path / "models").mkdir()
    (tmp_path / "models/old.zip").write_bytes(saved.getvalue())
    for model in (given, compat.load(source)):
        np.testing.assert_array_equal(model.params["layer0"]["w"], old.params["layer0"]["w"])
        assert model.params["layer2"]["b"].shape == (7,)


def test_the_helper_freezes_in_place_and_gives_the_rest_by_name():
    text = program(f"{SOURCE} TransferLearningHelper h = new TransferLearningHelper(net, 1); h.unfrozenMLN().fit(x);")
    assert frozen(read_configuration(text)) == ["layer0", "layer1"]
    assert widths(text, name="unfrozenMLN") == [3]


@pytest.mark.parametrize(
    ("made", "size", "release"),
    [
        ("LeNet.builder().numClasses(3).build().init()", 1_252_573, "1.0.0-M2.1"),  # real DL4J's count
        ("LeNet.builder().numClasses(n).inputShape(new int[] {1, 28, 28}).build().conf()", 1_252_573, "1.0.0-M2.1"),
        ("new LeNet(n, 1, 1); zoo.setInputShape(new int[][] {{1, 28, 28}}); zoo.init()", 1_252_573, "0.9.1"),
    ],
)
def test_a_zoo_model(made, size, release):
    conf = read_configuration(program(f"var zoo = {made};", "static int n = 3;"))
    assert (FlatLayout(conf).size, conf.release.name) == (size, release)


def test_a_zoo_model_s_unknown_setting_is_asked_for():
    with pytest.raises(ConversionError, match=re.escape('{"labels.size()": ...}')):
        read_configuration("LeNet.builder().numClasses(labels.size()).build().init();")


def test_a_program_s_own_network_comes_before_one_from_the_zoo():
    text = f"Object features = LeNet.builder().numClasses(3).build().init(); Object head = {network(6)};"
    with pytest.warns(ConversionWarning, match="name='features' picks it"):
        assert widths(text) == [6]


def test_a_class_that_is_not_imported_from_the_zoo_is_not_the_zoo_s():
    with pytest.raises(ConversionError, match="builds no network"):
        read_configuration("import java.io.File;" + program("new LeNet(3, 1, 1).init();"))


def test_fine_tuning_takes_the_pretrained_file_from_the_cache(home):
    with pytest.raises(ConversionError, match=r"line 5: .*vgg16_dl4j_inference\.zip, which is not in"):
        from_java(TUNES_VGG)
    graph = dl4j.NeuralNetConfiguration.Builder().graphBuilder().addInputs("in").setOutputs("predictions")
    graph.addLayer("fc2", dl4j.DenseLayer(nIn=2, nOut=4), "in").addLayer(
        "predictions", dl4j.DenseLayer(nIn=4, nOut=5), "fc2"
    )
    (folder := home / ".deeplearning4j/models/vgg16").mkdir(parents=True)
    (small := dl4j.ComputationGraph(graph.build())).save(folder / "vgg16_dl4j_inference.zip")
    with pytest.warns(ConversionWarning, match="checksum"):
        model = from_java(TUNES_VGG)
    np.testing.assert_array_equal(model.params["fc2"]["w"], small.model.params["fc2"]["w"])


@pytest.mark.slow
@pytest.mark.promise
def test_summary_opens_a_program_that_fine_tunes_vgg16_without_the_file(home, capsys):
    (home / "Flowers.java").write_text(TUNES_VGG)
    assert not main(["summary", str(home / "Flowers.java"), "--json"])
    summary = json.loads(capsys.readouterr().out)
    assert summary["parameters"] == 138_357_544 - 4097 * (1000 - 5)  # the published count, with a smaller head
    assert any("vgg16_dl4j_inference.zip" in warning for warning in summary["warnings"])


TRANSFORM = """Schema schema = new Schema.Builder().addColumnString("id").addColumnsDouble("x%d", 1, 3)
    .addColumnCategorical("plan", Arrays.asList("gold", "basic")).addColumnString("when").build();
TransformProcess tp = new TransformProcess.Builder(schema).removeColumns("id").categoricalToOneHot("plan")
    .filter(new ConditionFilter(new DoubleColumnCondition("x1", ConditionOp.LessThan, 0)))
    .stringToTimeTransform("when", "YYYY-MM-dd", DateTimeZone.UTC)
    .transform(new DeriveColumnsFromTimeTransform.Builder("when")
        .addIntegerDerivedColumn("hour", DateTimeFieldType.hourOfDay()).build())
    .removeColumns("when").build();
LocalTransformExecutor.execute(rows, tp);"""


def test_a_transform_gives_its_number_of_columns():
    sized = f"Object conf = {network('tp.getFinalSchema().numColumns()')};"
    assert widths(TRANSFORM + sized) == [3 + 2 + 1]
    for unknown in (TRANSFORM.replace('"gold"', "names[0]"), TRANSFORM.replace(".removeColumns", ".reduce")):
        with pytest.raises(ConversionError, match=re.escape('{"tp.getFinalSchema().numColumns()": ...}')):
            read_configuration(unknown + sized)

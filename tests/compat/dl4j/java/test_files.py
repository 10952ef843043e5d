"""Java as people save and paste it, and damaged Java."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

import compat
import functional
from compat import ConversionError
from compat.common.sources import SourceFile
from compat.dl4j.java import from_java, read_configuration
from compat.dl4j.java.reading import read_network
from compat.dl4j.schema.records import FAMILIES
from tests.compat.dl4j.java.snippets import END, START, dense, network, program, widths

DIGITS = Path(__file__).parents[4] / "examples" / "DigitsCnn.java"
TINY = """new NeuralNetConfiguration.Builder().seed(1).list()
    .layer(new OutputLayer.Builder().name("NAME").nIn(2).nOut(3).build()).build();"""
MERGED = f"{'<' * 7} HEAD\nstatic int n = 8;\n{'=' * 7}\nstatic int n = 16;\n{'>' * 7} other"


def read(path, **options):
    return read_network(SourceFile.of(path).text(), path.name, path, options.get("values"), None, None).conf


def test_a_file_becomes_a_model():
    model = compat.load(DIGITS)
    assert model.num_params == (9 * 32 + 32) + (9 * 32 * 64 + 64) + (256 * 128 + 128) + (128 * 10 + 10)
    assert "1.0.0-M2.1" in str(model.origin)


def test_given_weights_are_used():
    model = from_java(TINY, weights=np.arange(9.0, dtype="float32"))
    scores = np.exp(np.array([0 + 1 + 6, 2 + 3 + 7, 4 + 5 + 8]))
    np.testing.assert_allclose(model.predict(np.ones((1, 2), "float32"))[0], scores / scores.sum(), rtol=1e-5)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", "输出"),
        ("utf-8-sig", "输出"),
        ("utf-16", "输出"),
        ("utf-16-be", "输出"),
        ("gbk", "输出层"),
        ("latin-1", "café"),
    ],
)
def test_encodings_and_line_ends(tmp_path, encoding, name, ending):
    path = tmp_path / "我的 网络.txt"
    path.write_bytes(f"// {name}\n{TINY.replace('NAME', name)}".replace("\n", ending).encode(encoding))
    assert compat.formats.format_of(SourceFile.of(path)).kind == "Java source"
    assert read(path).confs[0].layer.layerName == name


def test_prose_between_snippets():
    text = f"""Here's how I set it up (it doesn't converge):
```java
int\xa0n = 4;
{START}
```
and then the layers, for example

b
  .layer({dense("n")});
Finally I call build
{END}
Any ideas?"""
    assert widths(text) == [4]


def test_bare_methods_with_fields():
    assert widths(f"int n = 4;\nprivate int k = 2;\nObject make() {{ return {network('n * k')}; }}") == [8]


def test_sibling_files(tmp_path):
    files = {
        "app/Net.java": "package app; import app.util.Sizes; import static app.util.Sizes.twice;"
        "class Net extends Base {"
        f" Object make() {{ return {network('twice(Sizes.N) + extra + new Data().size()')}; }} }}",
        "app/Base.java": "package app; class Base { protected int extra = 1; }",
        "app/Data.java": "package app; class Data { int size() { return Files.lines(path).count(); } }",
        "app/util/Sizes.java": "package app.util; class Sizes { static final int N = 3;"
        "static int twice(int n) { return 2 * n; } }",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    with pytest.raises(ConversionError, match=re.escape('{"new Data().size()": ...}')):
        read(tmp_path / "app/Net.java")
    assert read(tmp_path / "app/Net.java", values={"new Data().size()": 10}).confs[0].layer.nOut == 17


def test_a_builder_class_is_completed_by_its_caller(tmp_path):
    (tmp_path / "Parts.java").write_text(
        f"class Parts {{ {START} void add(int n) {{ b.layer({dense('n')}); }} Object done() {{ return b.build(); }} }}"
    )
    (tmp_path / "Net.java").write_text(program("Parts p = new Parts(); p.add(3); p.add(4); p.done();"))
    assert [conf.layer.nOut for conf in read(tmp_path / "Net.java").confs] == [3, 4]
    with pytest.warns(compat.ConversionWarning, match="Net.java"):
        assert read(tmp_path / "Parts.java") == read(tmp_path / "Net.java")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("Empty.java", "", "empty"),
        ("Other.java", "class Other { int x; }", "builds no network"),
        ("Saved.java", "class Saved { Object net = ModelSerializer.restoreMultiLayerNetwork(f); }", "saved model"),
        ("Graph.java", "class Graph { SameDiff graph = SameDiff.create(); }", "a SameDiff graph"),
        ("Merged.java", program(f"{network('n')};", MERGED), "Merged.java, line 2: Git's conflict marks"),
        ("Twice.java", program(f"{network('n')};", "int n; static int n = ;"), "syntax error"),
        ("Half.java", program(START), "line 4: no network comes of this"),
        ("Cut.java", DIGITS.read_text()[:1900], "syntax error"),
        ("Net.groovy", "def conf = new NeuralNetConfiguration.Builder().list().build()", "println conf.toJson"),
        ("net.clj", "(def conf (.build (.list (NeuralNetConfiguration$Builder.))))", r"\(println \(.toJson conf"),
        ("Deep.java", network("(" * 3000 + "1" + ")" * 3000) + ";", "nested too deeply"),
        ("Huge.java", network(2_000_000_000) + ";", "beyond the limit"),
        ("Sizeless.java", TINY.replace(".nIn(2)", ""), "Sizeless.java, line 2: .*nIn is not set"),
    ],
    ids=lambda value: value[:14],
)
def test_bad_files(tmp_path, name, content, reason):
    (tmp_path / name).write_text(content)
    with pytest.raises(ConversionError, match=reason):
        compat.load(tmp_path / name)


SEED = program(
    f"""int[] sizes = {{3, 4}}; Map<Integer, Double> m = new HashMap<>(); m.put(0, 0.1); {START}
    for (int i = 0; i < sizes.length; i++) {{ if (i % 2 == 0 || flag()) b.layer(i, {dense("twice(sizes[i])")}); }}
    switch (Kind.A) {{ case A: b.tBPTTLength((int) Math.max(2, 3L)); break; default: return; }}
    try {{ Arrays.asList("a").forEach(s -> log.info(s + 1.5f)); }} finally {{ n++; }}
    {END} conf.getConf(0).getLayer().setLayerName(n > 0 ? "x" : "y"); new MultiLayerNetwork(conf).init();""",
    "enum Kind { A, B } static int n = 1; static int twice(int... x) { return 2 * x[0]; } "
    "static boolean flag() { return new Net().on; } boolean on = true;",
)


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize("count", [400, pytest.param(6000, marks=pytest.mark.slow)])
def test_mutated_source_gives_a_configuration_or_our_own_error(count):
    assert widths(SEED) == [6, 8]
    generator, tokens, refused = random.Random(count), re.findall(r"\w+|\s+|.", SEED), 0
    for _ in range(count):
        mutated = list(tokens)
        for _ in range(generator.randint(1, 3)):
            start, other = generator.randrange(len(mutated)), generator.choice([*tokens, "null", "this", '"'])
            mutated[start : start + generator.choice([0, 1, 1, 1, 4, 2000])] = generator.choice([[], [other]])
            mutated = mutated or [""]
        try:
            with compat.limits(iterations=300):
                read_configuration("".join(mutated))
        except ConversionError:
            refused += 1
    assert 0 < refused < count


# The user's own snippets

FREE_NAMES = {"vectorSize": 6, "cnnLayerFeatureMaps": 4, "globalPoolingType": "MAX", "dict.size()": 7}
FREE_NAMES |= {
    "LEARNING_RATE": 0.3,
    "RMS_DECAY": 0.95,
    "EMBEDDING_WIDTH": 4,
    "HIDDEN_LAYER_WIDTH": 5,
    "TBPTT_SIZE": 25,
}
COMPLETE = {
    "dl4j-graphs.txt": "testWriteCGModelInputStream testAddOutput testLSTMWithSubset "
    "testElementWiseVertexForwardSubtract "
    "testWithPreprocessorsCG buildCNNGraph createComputationGraph testSerializationCompGraph "
    + " ".join(f"testRnnTimeStep.{name}#{n}" for name in ("conf", "conf2") for n in (1, 2, 3)),
    "dl4j-gradient-checks.txt": "testGradientCnnFfRnn testPreTraining confBidirectional confForwards "
    "lossFunctionGradientCheckLossLayer#1 lossFunctionGradientCheckLossLayer#23 lossFunctionWeightedGradientCheck#32",
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize(("file", "name"), [(file, name) for file, names in COMPLETE.items() for name in names.split()])
def test_legacy_snippets_convert(shared, monkeypatch, file, name):
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "members", dict(family.members))
    compat.dl4j.register("DupPreProcessor", functional.layers.Rescale(1.0))
    assert compat.load(shared / "legacy" / file, name=name, values=FREE_NAMES).num_params > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["buildCNNGraph", "createComputationGraph"])
def test_legacy_text_models_train(shared, rng, name):
    model = compat.load(shared / "legacy" / "dl4j-graphs.txt", name=name, values=FREE_NAMES)
    words = rng.integers(7, size=(8, 5))
    hot = np.eye(7, dtype="float32")[words].transpose(0, 2, 1)
    data = (words[:, None].astype("float32"), hot), hot
    if name == "buildCNNGraph":
        data = rng.normal(size=(8, 1, 5, 6)).astype("float32"), words[:, 0] % 2
    losses = []
    for _ in range(60):
        model, loss = functional.train_step(model, functional.Batch(*data))
        losses.append(float(loss))
    assert losses[-1] < losses[0] / 2

"""The release comes from the project's build file."""

import re
import warnings

import numpy as np
import pytest

import compat
import functional
from compat.dl4j.java import read_configuration
from compat.dl4j.java.projects import project_of

NET = """public class Net { static MultiLayerConfiguration configure() {
    return new NeuralNetConfiguration.Builder().seed(1).%s.list()
        .layer(0, new OutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nIn(1).nOut(1).build())
        %s.build(); } }"""
ADAM = NET % ("updater(new Adam(0.1))", ".pretrain(false).backprop(true)")


def pom(version="", more="", artifact="deeplearning4j-core", wrapper="%s"):
    needed = f"<groupId>org.deeplearning4j</groupId><artifactId>{artifact}</artifactId>"
    listed = (
        f"<dependencies><dependency>{needed}{version and f'<version>{version}</version>'}</dependency></dependencies>"
    )
    return f'<project xmlns="http://maven.apache.org/POM/4.0.0">{more}{wrapper % listed}</project>'


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "app/src/main/java/Net.java"


PARENT = "<parent><artifactId>top</artifactId><version>0.8.0</version></parent>"
TOP = "<artifactId>top</artifactId>"
CORE = "org.deeplearning4j:deeplearning4j-core"
BUILDS = {
    "plain": {"app/pom.xml": pom("0.8.0")},
    "properties": {"app/pom.xml": pom("${a}", "<properties><a>${b}</a><b> 0.8.0 </b></properties>")},
    "the parent's property": {
        "app/pom.xml": pom("${a}", PARENT),
        "pom.xml": f"<project>{TOP}<properties><a>0.8.0</a></properties></project>",
    },
    "the child's property wins": {
        "app/pom.xml": f"<project>{PARENT}<properties><a>0.8.0</a></properties></project>",
        "pom.xml": pom("${a}", f"{TOP}<properties><a>0.9.1</a></properties>"),
    },
    "managed": {
        "app/pom.xml": pom("", PARENT),
        "pom.xml": pom("0.8.0", TOP, wrapper="<dependencyManagement>%s</dependencyManagement>"),
    },
    "the project's own version": {"app/pom.xml": pom("${project.version}", PARENT)},
    "spark": {"app/pom.xml": pom("0.8.0_spark_2", artifact="dl4j-spark_2.11")},
    "the nearest": {"app/build.gradle": f"compile '{CORE}:0.8.0'", "pom.xml": pom("0.9.1")},
    "further up": {"app/pom.xml": "<project/>", "pom.xml": pom("0.8.0")},
    "comments": {"app/build.gradle": f"// compile '{CORE}:0.9.1'\n/* '{CORE}:0.6.0' */ compile '{CORE}:0.8.0'"},
    "gradle's ext": {
        "app/build.gradle": f'compile "{CORE}:${{rootProject.ext.dl}}"',
        "build.gradle": "ext.dl = '0.8.0'",
    },
    "gradle's map": {
        "app/build.gradle": "def v = '0.8.0'\ncompile group: 'org.deeplearning4j', name: 'dl4j-x', version: v"
    },
    "gradle's sum": {"app/build.gradle": f"ext {{ v = '0.8.0' }}\ncompile '{CORE}:' + v"},
    "gradle.properties": {
        "app/build.gradle.kts": f'val dl4jVersion: String by project\nimplementation("{CORE}:$dl4jVersion")',
        "gradle.properties": "#dl4jVersion=0.9.1\ndl4jVersion=0.8.0",
    },
    "kotlin's arguments": {
        "app/build.gradle.kts": 'implementation("org.deeplearning4j", "deeplearning4j-nn", "0.8.0")'
    },
    "catalogue": {
        "app/build.gradle.kts": "implementation(libs.dl4j.core)",
        "gradle/libs.versions.toml": f'[versions]\ndl = "0.8.0"\n'
        f'[libraries]\ndl4j-core = {{module = "{CORE}", version.ref = "dl"}}',
    },
    "catalogued version": {
        "app/build.gradle.kts": f'implementation("{CORE}:${{libs.versions.dl.j.get()}}")',
        "gradle/libs.versions.toml": '[versions]\ndl-j = "0.8.0"',
    },
    "sbt": {
        "app/build.sbt": 'lazy val v = "0.8.0"\nlibraryDependencies += "org.deeplearning4j" % "deeplearning4j-nn" % v'
    },
    "sbt's project": {
        "build.sbt": "libraryDependencies ++= Libs.all",
        "project/Libs.scala": 'val all = Seq("org.deeplearning4j" %% "dl4j-spark" % vs("dl"))\n'
        'val vs = Map("dl" -> "0.8.0")',
    },
}


@pytest.mark.parametrize("files", BUILDS.values(), ids=BUILDS)
def test_the_build_file_names_the_release(tmp_path, files):
    assert project_of(written(tmp_path, files)).release.name == "0.8.0"


def test_another_repository_s_build_file_is_not_read(tmp_path):
    assert project_of(written(tmp_path, {"pom.xml": pom("0.8.0"), "app/.git/HEAD": ""})) is None


@pytest.mark.filterwarnings("error::compat.ConversionWarning")
def test_it_trains_as_the_project_s_release_does(tmp_path):
    """The weights are those of real 1.0.0-beta2, whose Adam steps are 32 times smaller than beta3's here."""
    source = written(tmp_path, {"app/pom.xml": pom("1.0.0-beta2"), "app/src/main/java/Net.java": ADAM})
    model, x = compat.load(source, weights=np.array([0.5, 0], "f")), np.arange(32, dtype="f")[:, None] / 32
    for _ in range(5):
        model, _ = functional.train_step(model, functional.Batch(x, 3 * x + 1))
    np.testing.assert_allclose(
        [model.params["layer0"][key].item() for key in "wb"], [0.5156223, 0.015622119], atol=1e-6
    )
    assert compat.load(source, version="beta3").origin.release == "1.0.0-beta3"


@pytest.mark.parametrize(
    ("build", "reason", "release"),
    [
        (pom("1.0.0-SNAPSHOT"), "pom.xml names 1.0.0-SNAPSHOT. It trains here as in 1.0.0-beta3", "1.0.0-beta3"),
        (pom("${far}"), "pom.xml names ${far}", "1.0.0-beta3"),
        (pom("1.0.0-M2"), "names DL4J 1.0.0-M2, but", "1.0.0-beta3"),
        ("<project><", "not well-formed", "1.0.0-beta3"),
    ],
    ids=["snapshot", "undefined", "newer than the calls", "damaged"],
)
def test_a_build_file_that_settles_nothing_is_named(tmp_path, build, reason, release):
    source = written(tmp_path, {"app/pom.xml": build, "app/src/main/java/Net.java": ADAM})
    with pytest.warns(compat.ConversionWarning) as caught:
        assert compat.load(source).origin.release == release
    assert any(reason in str(each.message) for each in caught)


@pytest.mark.parametrize(
    ("text", "rivals"),
    [
        (ADAM, "1.0.0-alpha to 1.0.0-beta2"),
        (NET % ("updater(new Adam(0.1))", ""), "1.0.0-alpha to 1.0.0-beta3"),
        (NET % ("updater(new Sgd(0.1)).l2(0.1)", ""), "1.0.0-alpha to 1.0.0-beta3"),
        (NET % ("updater(new Sgd(0.1))", ""), None),
        (NET % ("updater(new Adam(0.1)).dataType(DataType.FLOAT)", ""), None),
    ],
    ids=["adam before beta4", "adam", "penalty", "plain steps", "a call of beta4"],
)
def test_releases_that_would_train_differently_are_named(text, rivals):
    with warnings.catch_warnings(record=True, action="always") as caught:
        read_configuration(text)
    assert re.findall(r"; (.*) would train it differently", " ".join(str(x.message) for x in caught)) == [
        rivals
    ] * bool(rivals)

"""Kotlin and Scala. The JSON beside each file in idioms/ is what it prints, compiled, with DL4J M2.1."""

import gzip
import random
import re
from pathlib import Path

import pytest

import compat
from compat import ConversionError, ConversionWarning, dl4j
from compat.dl4j.java.reading import read_network
from tests.compat.dl4j.java.snippets import differences

IDIOMS = Path(__file__).parent / "idioms"
NEW = {"kt": "", "scala": "new "}


def read(text, suffix, path=None, **values):
    return read_network(text, f"Net.{suffix}", path, values, None, "M2.1").conf


def script(suffix, statements, width="n"):
    new = NEW[suffix]
    layer = f"{new}DenseLayer.Builder().nIn(2).nOut({width}).build()"
    body = f"{statements}\nval conf = {new}NeuralNetConfiguration.Builder().list().layer({layer}).build()"
    return f"fun main() {{\n{body}\n}}" if suffix == "kt" else f"object Net extends App {{\n{body}\n}}"


def width(suffix, statements, expression="n", **values):
    return read(script(suffix, statements, expression), suffix, **values).confs[0].layer.nOut


@pytest.mark.parametrize("suffix", NEW)
def test_the_idioms_give_what_the_compiled_program_gave(suffix):
    path = IDIOMS / f"Idioms.{suffix}"
    real = dl4j.MultiLayerConfiguration.fromJson(gzip.decompress(Path(f"{path}.json.gz").read_bytes()).decode(), "M2.1")
    assert list(differences(read(path.read_text(), suffix).to_json(), real.to_json())) == []


@pytest.mark.parametrize("suffix", NEW)
def test_a_file_becomes_a_model(tmp_path, suffix):
    (path := tmp_path / f"Net.{suffix}").write_text(script(suffix, "val n = 5").replace("\n", "\r\n"), "utf-8-sig")
    assert compat.load(path, version="M2.1").num_params == 2 * 5 + 5


@pytest.mark.parametrize(
    ("suffix", "statements", "key", "value"),
    [
        ("kt", "val n = data.inputColumns() + 1", "data.inputColumns()", 4),
        ("kt", "val n = args[0].toInt()", "args[0]", "5"),
        ("kt", "val (n, _) = load()", "n", 5),
        ("kt", "var n = 1\nfor (size in sizes) n += size", "sizes", [1, 3]),
        ("kt", "val n = if (flags.wide) 5 else 2", "flags.wide", True),
        ("scala", "val n = data.inputColumns + 1", "data.inputColumns", 4),
        ("scala", "val n = sizes.map(_ + 1).sum", "sizes", [1, 2]),
        ("scala", "val n = mode match { case 1 => 5; case _ => 2 }", "mode", 1),
    ],
)
def test_a_value_is_asked_for_as_it_is_written(suffix, statements, key, value):
    with pytest.raises(ConversionError, match=re.escape(f'values={{"{key}": ...}}')):
        width(suffix, statements)
    assert width(suffix, statements, **{key: value}) == 5


@pytest.mark.parametrize(
    ("suffix", "statements"),
    [
        ("kt", "var n = 1\nval grow = { n += 2 }\nrepeat(2) { grow() }"),
        ("kt", "var n = 1\nfun twice(f: () -> Unit) { for (i in 1..2) f() }\ntwice { n += 2 }"),
        ("kt", "val n = listOf<Int>(5)[0]"),
        ("kt", "var n = 0\nouter@ for (i in 1..9) { for (j in 1..9) { if (i + j > 6) break@outer; n++ } }"),
        ("kt", "/* a\n*/val n = try { 5 } catch (e: Exception) { 1 }"),
        ("kt", "val n = 5\nval odd = object : Runnable { override fun run() {} }\nrepeat(1_000_000) { fit() }"),
        ("scala", "var n = 1\nval grow = () => n += 2\nfor (_ <- 1 to 2) grow()"),
        ("scala", "def up(k: Int) = k + 1\nval n = List(1, 2).map(up).sum"),
        ("scala", "val sizes: Array[Double] = Array(1, 2)\nval n = (sizes(0) / sizes(1) * 10).toInt"),
        ("scala", "val n = 5\nval odd = new Runnable { def run() = () }\n(0 until 1000000).foreach(_ => fit())"),
    ],
)
def test_effects_are_followed_and_the_rest_is_passed_over(suffix, statements):
    assert width(suffix, statements) == 5


@pytest.mark.parametrize(
    ("suffix", "statements", "reason"),
    [
        (
            "kt",
            "var n = 1\nval odd = object : Runnable { override fun run() { n = 2 } }",
            "line 3: this object literal",
        ),
        ("kt", "val k = 1\nval n = 3 +* 4", "line 3: syntax error"),
        ("kt", "val n = 1.let { return@let 2 }", "line 2: this return"),
        ("scala", "val k = 1\nval n = List(1) match { case a :: rest => a }", "line 3: this match"),
        ("scala", "var n = 0\ndef both(f: => Unit) = { f; f }\nval k = both(n += 1)\nn = k", "line 3: .*by name"),
    ],
)
def test_anything_else_is_refused_with_its_line(suffix, statements, reason):
    with pytest.raises(ConversionError, match=f"Net.{suffix}, {reason}"):
        width(suffix, statements)


def test_a_default_serves_where_no_caller_is_at_hand():
    text = script("kt", "").replace("main()", "build(n: Int = 3)")
    with pytest.warns(ConversionWarning, match="n has its default"):
        assert read(text, "kt").confs[0].layer.nOut == 3
    assert read(text, "kt", n=4).confs[0].layer.nOut == 4


def test_other_files_in_any_language(tmp_path):
    files = {
        "kotlin/app/Net.kt": "package app\nimport app.util.*\n" + script("kt", "", "Wide.N + deep().twice() + Old.N"),
        "kotlin/app/util/sizes.kt": "package app.util\nobject Wide {\nconst val N = 100\n}\nfun deep(k: Int = 10) = k",
        "kotlin/app/extensions.kt": "package app\nfun Int.twice() = 2 * this",
        "java/app/Old.java": "package app; class Old { static final int N = 3; }",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert read(files["kotlin/app/Net.kt"], "kt", tmp_path / "kotlin/app/Net.kt").confs[0].layer.nOut == 123


@pytest.mark.parametrize("suffix", NEW)
def test_a_long_chain_needs_no_deep_stack(suffix):
    assert len(read(script(suffix, "val n = 1").replace(".list()", ".seed(1)" * 600 + ".list()"), suffix).confs) == 1


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize("count", [8, pytest.param(150, marks=pytest.mark.slow)])
@pytest.mark.parametrize("suffix", NEW)
def test_mutated_source_gives_a_configuration_or_our_own_error(suffix, count):
    tokens = re.findall(r"\w+|\s+|.", (IDIOMS / f"Idioms.{suffix}").read_text())
    generator, refused = random.Random(count), 0
    for _ in range(count):
        mutated = list(tokens)
        for _ in range(generator.randint(1, 3)):
            start, other = generator.randrange(len(mutated)), generator.choice([*tokens, "null", "this", '"'])
            mutated[start : start + generator.choice([0, 1, 1, 1, 4])] = generator.choice([[], [other]])
        try:
            with compat.limits(iterations=3000):
                read("".join(mutated), suffix)
        except ConversionError:
            refused += 1
    assert refused


def test_a_network_in_an_enum_s_constant():
    made = script("kt", "val n = 5").replace("fun main", "override fun make").removesuffix("\n}")
    text = f"enum class Kind {{\nDEEP {{\n{made}.let(::MultiLayerNetwork).apply {{ init() }}\n}}\n}};\n}}"
    assert read(text, "kt").confs[0].layer.nOut == 5


@pytest.mark.parametrize(
    ("suffix", "statements", "expected"),
    [
        ("kt", "val n = ((0..12 step 2) step 3).count()", 5),
        ("kt", "val n = ((12 downTo 0 step 2) step 3).count()", 5),
        ("scala", "val n = ((12 to 0 by -2) by -3).size", 5),
        ("kt", "val l = mutableListOf<IntArray>(); l += intArrayOf(3, 4, 5); val n = l.size", 1),
        ("kt", "var l = listOf(listOf(1)); l += listOf(3, 4); l += listOf(listOf(5), listOf(6)); val n = l.size", 4),
        ("kt", "val l = mutableListOf(1); l += listOf(3, 4); val n = l.size", 3),
        ("kt", "val l = mutableListOf(5, 1, 0); l.remove(0); l.remove(9); val n = l[0] + l.size", 7),
    ],
)
def test_ranges_and_lists_mean_what_they_do_in_their_language(suffix, statements, expected):
    assert width(suffix, statements) == expected

"""What cannot be known is asked for or refused, and what does not matter is left alone."""

import re

import pytest

import compat
from compat import ConversionError, ConversionWarning
from compat.dl4j import DenseLayer, register
from compat.dl4j.java import read_configuration
from compat.dl4j.schema.records import FAMILIES
from functional.layers import Rescale
from tests.compat.dl4j.java.snippets import END, START, dense, network, program, widths


def refusal(text, **options):
    with pytest.raises(ConversionError) as caught:
        read_configuration(text, **options)
    return str(caught.value)


def asked(text, **options):
    return list(eval(re.search("values=(.*)", refusal(text, **options))[1]))


def test_one_error_lists_every_missing_value():
    text = f"""Object make(int hidden, WorkspaceMode mode, int unused) {{
        DataSetIterator iter = new CharacterIterator(new File(path));
        int inputs = iter.inputColumns();
        return new NeuralNetConfiguration.Builder().trainingWorkspaceMode(mode).updater(new Adam(RATE)).list()
            .layer({dense("inputs * 2")}).layer({dense("hidden")}).layer({dense("dict.size()")}).build(); }}"""
    message = refusal(text)
    assert asked(text) == ["hidden", "iter.inputColumns()", "RATE", "dict.size()"]
    assert "iter.inputColumns()  (<java>, line 3)" in message
    assert "--set 'iter.inputColumns()=...'" in message
    values = {"hidden": 5, "RATE": 0.1, "dict.size()": 7}
    assert widths(text, values=values | {"iter.inputColumns( )": 3}) == [6, 5, 7]
    assert widths(text, values=values | {"inputs": 4}) == [8, 5, 7]


ASKED = {
    "int n = Integer.parseInt(args[0]);": ["args[0]"],
    "int n = 1; if (file.exists()) n = 2;": ["file.exists()"],
    "int n = 0; while (reader.hasNext()) n++;": ["n"],
    "int n = 0; for (int i = 0; i < count; i++) n++;": ["count"],
    "int a = in.nextInt(), c = in.nextInt(), n = a * c;": ["a", "c"],
    "int n = 0; for (int i = 0; i < 2; i++) n += table.get(i);": ["table.get(0)", "table.get(1)"],
    "Data train = load(), test = load(); int n = width(train) + width(test);": ["test.width()", "train.width()"],
    "int n = early(flag);": ["flag"],
    "int n = 1; switch (kind) { case 1: n = 2; break; default: }": ["kind"],
    "int n = 1; for (int i = 0; i < 3; i++) { if (stop) break; n++; }": ["stop"],
}


@pytest.mark.parametrize(("statements", "expected"), ASKED.items())
def test_what_is_asked_for(statements, expected):
    members = (
        "static int width(Data d) { return d.width(); } static int early(boolean x) { if (x) return 1; return 2; }"
    )
    assert asked(program(f"{statements} Object conf = {network('n')};", members)) == expected


def test_layer_sizes_are_given_as_one_list():
    loop = f"for (int i = 0; i < sizes.length; i++) b.layer({dense('sizes[i]')});"
    text = f"void make(int[] sizes) {{ {START} {loop} {END} }}"
    assert asked(text) == ["sizes"]
    assert widths(text, values={"sizes": [3, 4]}) == [3, 4]


def test_values_take_the_declared_type():
    built = network("(int) (x / 2 * 2)").replace(".nIn", ".activation(f).nIn")
    text = f"Object make(double x, Activation f) {{ return {built}; }}"
    conf = read_configuration(text, values={"x": 5, "f": "TANH"})
    assert (conf.confs[0].layer.nOut, conf.release.name) == (5, "1.0.0-M2.1")
    assert "x is declared as double" in refusal(text, values={"x": "five", "f": "TANH"})


def test_a_value_replaces_a_constant_only_if_nothing_asks_for_it():
    assert widths(f"class Net {{ int n = 0; Object make() {{ return {network('n')}; }} }}", values={"n": 4}) == [4]
    text = f"int two() {{ int n = 2; return n; }} Object make(int n) {{ return {network('n * two()')}; }}"
    assert widths(text, values={"n": 5}) == [10]
    with pytest.warns(ConversionWarning, match="does not mention width"):
        widths(network(3), values={"width": 5})


def test_a_field_that_other_code_may_have_set_is_asked_for():
    text = f"class Net {{ int n = 1; void grow() {{ n = 2; }} Object make() {{ return {network('n')}; }} }}"
    assert "it may be set by grow" in refusal(text)


def test_an_unknown_seed_gets_a_default_and_a_warning():
    text = network(3).replace(".list()", ".seed(System.currentTimeMillis()).list()")
    with pytest.warns(ConversionWarning, match="line 1: .* seed"):
        assert read_configuration(text).confs[0].seed == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "nearby",
    [
        "for (long i = 0; i < 1e12; i++) data[i] = Math.sin(i);",
        "while (true) { if (queue.isEmpty()) break; }",
        "double[][] table = new double[100000][100000]; int zero = 1 / 0; forever(1);",
        'if (!file.exists()) { log.error("none"); return; } if (args.length > 9) throw new Error();',
        'log.info("{}", b); System.out.println(b.toString() + sizes[7]);',
        'UIServer.getInstance().attach(storage -> { Files.delete(Paths.get("x")); });',
        "int broken = 3 +* ;",
    ],
)
def test_code_that_no_network_depends_on_is_harmless(nearby):
    statements = f"int[] sizes = {{3}}; {START}\n{nearby}\nb.layer({dense('sizes[0]')}); {END}"
    assert widths(program(statements, "static int forever(int n) { return forever(n + 1); }")) == [3]


@pytest.mark.parametrize(
    "wrapping",
    [
        "if (file.exists()) net = load(file); else {{ {} }}",
        "boolean saved = true; if (saved) net = load(file); else {{ {} }}",
        "try {{ net = load(file); }} catch (IOException e) {{ {} }}",
        "for (File each : folder.listFiles()) {{ {} }}",
        "button.onClick(event -> {{ {} }});",
        "new Thread(new Runnable() {{ public void run() {{ {} }} }}).start();",
    ],
)
def test_a_network_is_found_under_any_condition(wrapping):
    assert widths(program(wrapping.format(f"{START} b.layer({dense(3)}); {END}"))) == [3]


REFUSED = {
    "Tweaks.apply(b);": "apply may change the network",
    "new Tweaker(b).run();": "may change the network",
    "Tweaks.grow(sizes);": "grow may change the network",
    "holder.builder = b;": "cannot be followed",
    "b.frobnicate(3);": "no method 'frobnicate'",
    f"b.layer({dense(1)}) layer({dense(2)});": "syntax error",
    f"iff (true) b.layer({dense(1)});": "syntax error",
    "sizes[0] = 4 +;": "syntax error",
    f"b.layer({dense('sizes[1]')});": "index 1 is out of bounds",
    f"b.layer({dense('1 / 0')});": "division by zero",
    "b.layer(new DenseLayer.Builder().activation(Activation.RELUU).build());": "Activation has no RELUU",
    f"while (iter.hasNext()) b.layer({dense(1)});": "only the running program knew when it ends",
    f"items.forEach(each -> b.layer({dense(1)}));": "may change the network",
    f"while (true) b.layer({dense(1)});": "never ends",
    f"for (int i = 0; i < 1000000000; i++) b.layer({dense(1)});": "beyond the limit",
    'String s = "ab"; for (int i = 0; i < 99; i++) s += s; sizes[0] = s.length();': "longer than",
    "b.getGlobalConfiguration().draft();": "no method 'draft'",
    "b.__class__();": "no method '__class__'",
    "b.pass_options(null, null);": "no method 'pass_options'",
    "b.layer(new DenseLayer().lower());": "no method 'lower'",
}


@pytest.mark.parametrize(("statement", "reason"), REFUSED.items())
def test_refusals_give_the_line_and_its_text(statement, reason):
    message = refusal(f"int[] sizes = {{3}}; {START}\n{statement}\nb.layer({dense('sizes[0]')}); {END}")
    assert message.startswith("<java>, line 2: ")
    assert reason in message
    assert statement[:30] in message


def test_a_builder_changed_under_an_unknown_condition_needs_the_condition():
    text = f"{START} b.layer({dense(3)}); if (deep) b.layer({dense(4)}); {END}"
    assert asked(text) == ["deep"]
    assert [widths(text, values={"deep": deep}) for deep in (False, True)] == [[3], [3, 4]]


def test_a_configuration_handed_to_unknown_code():
    text = f"Object conf = {network(3)}; Tools.tune(conf);"
    with pytest.warns(ConversionWarning, match="tune"):
        assert widths(text) == [3]
    text += "new MultiLayerNetwork(conf).init();"
    assert "tune may change the network" in refusal(text)
    assert widths(text, values={"Tools.tune(conf)": None}) == [3]


def test_limits_on_calls_and_passes():
    assert re.search(
        "too deeply|beyond the limit", refusal(f"int f(int n) {{ return f(n + 1); }} void g() {{ {network('f(0)')}; }}")
    )
    text = f"int n = 0; while (n < 500) n++; {network('n')};"
    assert widths(text) == [500]
    with compat.limits(iterations=100):
        assert "beyond the limit of 100" in refusal(text)


def test_classes_that_touch_files_are_out_of_reach(tmp_path):
    target = tmp_path / "written.zip"
    text = f"""MultiLayerNetwork net = new MultiLayerNetwork({network(3)}); net.init();
        net.save("{target}"); ModelSerializer.writeModel(net, "{target}", true);"""
    assert widths(text) == [3]
    assert not target.exists()


def test_stand_ins(monkeypatch):
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "members", dict(family.members))
    text = f"class Halve extends BaseLayer {{}} {START} b.layer(new Halve()).inputPreProcessor(0, new Halve(x)); {END}"
    assert "compat.dl4j.register('Halve'" in refusal(text)
    register("Halve", Rescale(0.5))
    conf = read_configuration(text)
    assert [type(each).__name__ for each in (conf.confs[0].layer, conf.inputPreProcessors[0])] == ["Halve", "Halve"]


def test_choosing_among_several_networks():
    text = f"""class Nets {{
        Object small() {{ return {network(1)}; }}
        void pair() {{ Object left = {network(2)};
                       Object right = {network(3)}; }}
        void sweep() {{ for (int n = 4; n < 7; n++) {{ Object each = {network("n")}; }} }} }}"""
    assert re.findall(r"(\S+)  \(line (\d)", refusal(text)) == [
        ("small", "2"),
        ("left", "3"),
        ("right", "4"),
        ("sweep#1", "5"),
    ]
    names = {"small": 1, "pair.left": 2, "right": 3, 4: 3, "sweep#3": 6}
    assert {name: widths(text, name=name)[0] for name in names} == names
    assert widths(text, name="sweep", values={"n": 5}) == [5]
    with pytest.warns(ConversionWarning, match="3 different networks"):
        assert widths(text, name="sweep") == [4]
    assert "builds 2 networks" in refusal(text, name="pair")
    assert "no network called 'large'" in refusal(text, name="large")


def test_a_stand_in_declares_its_constructors(monkeypatch):
    monkeypatch.setattr(FAMILIES["layer"], "members", dict(FAMILIES["layer"].members))
    register("Mine", type("Mine", (DenseLayer,), {"signatures": ("nIn nOut activationFn", "width")}))
    layer = read_configuration(f"{START} b.layer(new Mine(4, 6, Activation.RELU)); {END}").confs[0].layer
    assert (layer.nIn, layer.nOut, type(layer.activationFn).__name__) == (4, 6, "ActivationReLU")
    assert "Mine has no field 'width'" in refusal(f"{START} b.layer(new Mine(4)); {END}")

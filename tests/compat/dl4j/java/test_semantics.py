"""Java's rules. The expected values follow from the Java Language Specification."""

import numpy as np
import pytest

from compat import ConversionError, ConversionWarning
from compat.dl4j import MapSchedule, RnnToCnnPreProcessor
from compat.dl4j.java import read_configuration
from tests.compat.dl4j.java.snippets import END, START, dense, network, program, widths

TEXTS = {
    "7 / 2": "3",
    "-7 / 2": "-3",
    "-7 % 3": "-1",
    "7 / 2.0": "3.5",
    "1 / 2 * 4.0": "0.0",
    "(int) 3.9 + (int) -3.9": "0",
    "(int) 1e20": "2147483647",
    "(byte) 200": "-56",
    "2147483647 + 1": "-2147483648",
    "2147483647 + 1L": "2147483648",
    "0x1F + 017 + 0b11 + 1_000": "1049",
    "1 << 33": "2",
    "-8 >>> 28": "15",
    "0.1f": "0.1",
    "(double) 0.1f": "0.10000000149011612",
    "1e-4": "1.0E-4",
    "12345678.0": "1.2345678E7",
    "100d": "100.0",
    '1 + 2 + "x" + 1 + 2': "3x12",
    "'a' + 1": "98",
    "(char) ('a' + 1)": "b",
    "true ? 1 : 2.0": "1.0",
    "3 > 2 && !(1 == 1.0)": "false",
    '"a\\tb\\u0041"': "a\tbA",
    "Math.round(-2.5) + Math.round(2.5)": "1",
    "Math.max(1, 2.0)": "2.0",
    "(int) Math.ceil(Math.sqrt(10)) * (int) Math.pow(2, 3)": "32",
    "Math.floorMod(-7, 3)": "2",
    'String.format("%s_%02d", "conv", 3)': "conv_03",
    'Integer.parseInt("12") + "4,5".split(",").length': "14",
    'new StringBuilder("a").append(1).toString()': "a1",
    "new int[][] {{1, 2}, {3}}[1][0] + new int[4].length": "7",
    "Arrays.asList(4, 5).get(1)": "5",
    "Activation.RELU": "RELU",
    "Adam.DEFAULT_ADAM_BETA2_VAR_DECAY": "0.999",
    "Nesterovs.DEFAULT_NESTEROV_MOMENTUM": "0.9",
    "org.nd4j.linalg.learning.config.RmsProp.DEFAULT_RMSPROP_RMSDECAY": "0.95",
}


@pytest.mark.parametrize(("expression", "expected"), TEXTS.items())
def test_expressions(expression, expected):
    text = f'{START} b.layer(new DenseLayer.Builder().name("" + ({expression})).nIn(1).nOut(1).build()); {END}'
    assert read_configuration(text).confs[0].layer.layerName == expected


def add(size):
    return f"b.layer({dense(size)});"


STATEMENTS = {
    f"int i = 0; b.layer(i++, {dense('i')}).layer(i++, {dense('++i')});": [1, 3],
    f"b.layer(0, {dense(3)}).layer(1, {dense(4)}).layer(0, {dense(5)});": [5, 4],
    f"int n = 10; n *= 0.55; n -= 1; {add('n')}": [4],
    f"double half = 5; {add('(int) (half / 2 * 2)')}": [5],
    f"for (int n = 16; n > 2; n /= 2) {add('n')}": [16, 8, 4],
    f"for (int n : new int[] {{3, 4, 5, 6}}) {{ if (n == 4) continue; if (n == 6) break; {add('n')} }}": [3, 5],
    f"int n = 1; do {{ {add('n')} }} while (++n < 3);": [1, 2],
    f"out: for (int i = 1; ; i++) for (int j = 1; j < 3; j++) {{ if (i == 2) break out; {add('i * 10 + j')} }}": [
        11,
        12,
    ],
    f"switch (2) {{ case 1: {add(1)} case 2: {add(2)} case 3: {add(3)} break; default: {add(4)} }}": [2, 3],
    f'int n = switch ("b") {{ case "a" -> 1; case "b" -> {{ yield 2; }} default -> 3; }}; {add("n")}': [2],
    f"int sum = 0; for (int i = 1; i <= 4; i++) sum += i; {add('sum')}": [10],
    f"int[] a = {{1, 2}}, c = a; for (int i = 0; i < 2; i++) c[i] *= 3; {add('a[1]')}": [6],
    f"int[] a = new int[2]; Arrays.fill(a, 7); {add('a[1]')}": [7],
    f"int[] a = {{1, 2}}, c = new int[2]; System.arraycopy(a, 1, c, 0, 1); {add('c[0]')}": [2],
    f"List<Integer> s = new ArrayList<>(); for (int i = 1; i < 3; i++) s.add(i); for (int n : s) {add('n')}": [1, 2],
    f"Map<Integer, Integer> m = new HashMap<>(); m.put(17, 5); m.put(2, 6); m.put(16, 7); "
    f"for (int n : m.values()) {add('n')}": [7, 5, 6],
    f"IntStream.range(1, 3).forEach(i -> b.layer({dense('i')}));": [1, 2],
    f"try (Reader r = open()) {{ {add(1)} }} catch (IOException e) {{ log(e); }} finally {{ {add(2)} }}": [1, 2],
    f"DenseLayer d = {dense(1)}; b.layer(d); d.setNOut(9);": [9],
}


@pytest.mark.parametrize(("statements", "expected"), STATEMENTS.items())
def test_statements(statements, expected):
    assert widths(program(f"{START}\n{statements}\n{END}")) == expected


MEMBERS = {
    "static final int A = 2, n = A * 3;": "n",
    "static int n; static { n = 6; }": "n",
    "static int n; static void setUp() { n = 6; }": "n",
    "static int f(int x) { return x <= 1 ? 1 : x * f(x - 1); }": "f(3)",
    "static int f(int x) { return 6; } static int f(double x) { return 1; }": "f(1) * f(1f)",
    "static int f(int... xs) { int s = 0; for (int x : xs) s += x; return s; }": "f(1, 2) + f() + f(new int[] {3})",
    "static double f() { return 3; }": "(int) (f() / 2 * 4)",
    "enum Size { SMALL(2), LARGE(6); final int n; Size(int n) { this.n = n; } }": 'Size.valueOf("LARGE").n',
    "static class C { int n = 1; C(int k) { n += k; } C() { this(5); } int get() { return n; } }": "new C().get()",
    "static class A { int f() { return 2; } int g() { return f(); } } "
    "static class B extends A { int f() { return 3 * super.f(); } }": "new B().g()",
    "record R(int n) {}": "new R(6).n()",
    "@Builder @Getter static class C { @Builder.Default int n = 1; }": "C.builder().n(6).build().getN()",
    "interface K { int N = 6; }": "K.N",
}


@pytest.mark.parametrize(("members", "size"), MEMBERS.items())
def test_members(members, size):
    assert widths(program(f"int size = {size};\nObject conf = {network('size')};", members)) == [6]


@pytest.mark.parametrize(
    "members",
    [
        "int n; Net() { n = 6; }",
        "int n = 1; Net() { this.n = 6; }",
        "int n; void setUp() { n = 6; }",
        "int n; Net(int n) { this.n = n; } static void run() { new Net(6).make(); }",
        "int n = 1; void grow() { n += 5; } void run() { grow(); make(); }",
    ],
)
def test_fields_are_found_wherever_they_are_set(members):
    assert widths(f"class Net {{ {members} Object make() {{ return {network('n')}; }} }}") == [6]


def test_helpers_share_a_builder_and_a_counter():
    members = f"static int i; static void add(ListBuilder to, int n) {{ to.layer(i++, {dense('n')}); }}"
    assert widths(program(f"{START} add(b, 3); add(b, 4); {END}", members)) == [3, 4]


def test_static_imports_and_qualified_names():
    conf = read_configuration("""
        import static org.nd4j.linalg.activations.Activation.*;
        import static java.lang.Math.max;
        import org.deeplearning4j.nn.conf.NeuralNetConfiguration.Builder;
        class LSTM { Object conf = new Builder().list().layer(new org.deeplearning4j.nn.conf.layers.LSTM.Builder()
            .nIn(1).nOut(max(2, 3)).activation(SOFTSIGN).build()).build(); }""")
    layer = conf.confs[0].layer
    assert (type(layer).__name__, layer.nOut, type(layer.activationFn).__name__) == ("LSTM", 3, "ActivationSoftSign")


def test_schedules_and_loss_weights():
    layer = read_configuration("""
        Map<Integer, Double> rates = new HashMap<Integer, Double>() {{ put(0, 0.5); }};
        rates.put(10, 0.25);
        INDArray weights = Nd4j.create(new double[] {1, 2}).mul(2);
        weights.putScalar(0, 3);
        new NeuralNetConfiguration.Builder().updater(new Sgd(new MapSchedule(ScheduleType.EPOCH, rates))).list()
            .layer(new OutputLayer.Builder(new LossMCXENT(weights)).nIn(2).nOut(2).build()).build()
    """).confs[0].layer  # fmt: skip
    assert layer.iUpdater.learningRateSchedule == MapSchedule("EPOCH", {0: 0.5, 10: 0.25})
    np.testing.assert_array_equal(np.ravel(layer.lossFn.weights), [3, 4])


def test_edits_after_build_count_until_the_network_is_used():
    conf = read_configuration(f"""{START} {add(3)} {END}
        conf.getInputPreProcessors().put(0, new RnnToCnnPreProcessor(1, 2, 1));
        MultiLayerNetwork net = new MultiLayerNetwork(conf);
        ((DenseLayer) net.getLayerWiseConfigurations().getConf(0).getLayer()).setNOut(4);
        net.init();
        ((DenseLayer) conf.getConf(0).getLayer()).setNOut(5);""")
    assert (conf.inputPreProcessors[0], conf.confs[0].layer.nOut) == (RnnToCnnPreProcessor(1, 2, 1), 4)


def test_the_old_api_sets_the_release():
    text = f"""Nd4j.setDataType(DataBuffer.Type.DOUBLE);
        ListBuilder b = new NeuralNetConfiguration.Builder().iterations(2).learningRate(0.5).updater(Updater.ADAM)
            .activation("relu").list(1); {add(3)} b.pretrain(false).backprop(true); {END}"""
    conf = read_configuration(text)
    assert (conf.release.name, conf.dataType, conf.confs[0].layer.iUpdater.learningRate) == ("0.9.1", "DOUBLE", 0.5)
    assert read_configuration(text, version="0.7.2").release.name == "0.7.2"


def test_the_zoo_s_darknet_block():
    conf = read_configuration("""
        GraphBuilder g = new NeuralNetConfiguration.Builder().graphBuilder().addInputs("input");
        DarknetHelper.addLayers(g, 1, 3, 3, 4, 2);
        DarknetHelper.addLayers(g, 2, 1, 4, 5, 0);
        g.setOutputs("activation_2").build();""")
    assert conf.vertexInputs["convolution2d_2"] == ["maxpooling2d_1"]
    assert len(conf.vertices) == 7


def test_a_long_chain_needs_no_deep_stack():
    text = f"new NeuralNetConfiguration.Builder(){'.l2(0.1)' * 3000}.list().layer({dense(3)}).build();"
    assert widths(text) == [3]


@pytest.mark.parametrize(
    ("settings", "lost"), [("l2(0.2)", "l1 and l2 have no effect"), ("updater(new Adam(0.02))", "default of 0.1")]
)
def test_what_the_old_api_drops_in_silence_gets_a_warning(settings, lost):
    with pytest.warns(ConversionWarning, match=f"line 1: .*{lost}"):
        read_configuration(network(3).replace(".list()", f'.activation("tanh").{settings}.list()'))
    assert read_configuration(network(3).replace(".list()", '.activation("TANH").list()')).release.name == "1.0.0-M2.1"


def test_a_builder_kept_in_a_field():
    text = f"""class Net {{ final NeuralNetConfiguration.Builder base = new NeuralNetConfiguration.Builder();
        Object make() {{ return base.list().layer({dense(3)}).build(); }} }}"""
    assert widths(text) == [3]


def test_the_network_s_weight_decay_is_inherited_as_each_release_does_it():
    def penalties(own, version):
        text = network(3).replace(".list()", ".weightDecay(0.1).list()").replace(".nIn", f"{own}.nIn")
        return [type(each).__name__ for each in read_configuration(text, version=version).confs[0].layer.regularization]

    with pytest.warns(ConversionWarning, match="applies twice"):
        assert penalties("", "M2.1") == ["WeightDecay", "WeightDecay"]
    assert penalties(".l1(0.2)", "M2.1") == ["L1Regularization", "WeightDecay"]
    assert penalties(".l1(0.2)", "beta7") == ["WeightDecay"]


def test_a_constant_is_reached_through_another():
    conf = read_configuration(network(3).replace(".list()", ".activation(Activation.TANH.SOFTSIGN).list()"))
    assert type(conf.confs[0].layer.activationFn).__name__ == "ActivationSoftSign"


@pytest.mark.parametrize("given", ["LARGE", "Size.LARGE"])
def test_the_program_s_own_enum_is_given_by_name(given):
    text = f"""enum Size {{ SMALL(2), LARGE(6); final int units; Size(int units) {{ this.units = units; }} }}
    static Object configure(Size size) {{ return {network("size.units + size.ordinal()")}; }}"""
    assert widths(text, values={"size": given}) == [7]
    with pytest.raises(ConversionError, match="Size has SMALL, LARGE"):
        widths(text, values={"size": "HUGE"})


def test_the_calls_of_0_4():
    settings = ".momentumAfter(Collections.singletonMap(3, 0.9)).updater(Updater.NESTEROVS).schedules(%s).list(1)"
    on, off = (read_configuration(network(3).replace(".list()", settings % flag)) for flag in ("true", "false"))
    assert on.release.name == "0.4-rc3.8"
    assert [bool(conf.confs[0].layer.iUpdater.momentumISchedule) for conf in (on, off)] == [True, False]
    with pytest.warns(ConversionWarning, match="constrainGradientToUnitNorm"):
        assert widths(network(3).replace(".list()", ".batchSize(9).constrainGradientToUnitNorm(true).list(1)")) == [3]


def test_convolution_layer_setup_replaces_n_in():
    layer = "new ConvolutionLayer.Builder(2, 2).nIn(1).nOut(4).build()"
    text = f"{START} b.layer({layer}).layer({layer}); new ConvolutionLayerSetup(b, 6, 6, 1); {END}"
    assert [each.layer.nIn for each in read_configuration(text, version="0.4.0").confs] == [1, 4]


def test_a_layer_s_rate_policy_has_no_effect():
    text = network(3).replace(".nIn(2)", ".learningRateDecayPolicy(LearningRatePolicy.Step).nIn(2)")
    with pytest.warns(ConversionWarning, match="only the network's counts"):
        assert read_configuration(text, version="0.9.1") == read_configuration(network(3), version="0.9.1")

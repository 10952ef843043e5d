"""Writes seeded random networks as Java, in the builder calls of a given release."""

from itertools import count
from random import Random

from tests.oracle.driver import since
from tests.oracle.sequences import draw_plans

EPSILON = 1e-2
"""Large enough that an adaptive updater does not magnify the rounding of a gradient near zero."""

# All but RRELU, which is random, and CUBE and SOFTMAX, which do not suit every hidden layer.
ACTIVATIONS = {
    "0.4-rc3.9": "identity tanh sigmoid relu leakyrelu softsign softplus hardtanh elu",
    "0.8.0": "hardsigmoid rationaltanh",
    "alpha": "rectifiedtanh selu swish",
    "beta7": "relu6 thresholdedrelu gelu mish",
}
LOSSES = {
    "0.4-rc3.9": "MCXENT NEGATIVELOGLIKELIHOOD MSE",
    "0.6.0": "L2 MEAN_ABSOLUTE_ERROR SQUARED_HINGE",
    "0.7.2": "XENT",  # misderived before
}
PACKAGES = {
    "0.4-rc3.9": "nn.api.OptimizationAlgorithm nn.conf.* nn.conf.graph.* nn.conf.graph.rnn.* nn.conf.layers.* "
    "nn.conf.preprocessor.* nn.weights.WeightInit .lossfunctions.LossFunctions.LossFunction",
    "0.9.1": "nn.conf.layers.misc.*",
    "alpha": "nn.conf.layers.recurrent.* nn.conf.layers.util.* .activations.Activation .learning.config.* .schedule.*",
}


def write_catalogue(release, networks):
    """The source of a class Catalogue with these networks as its cases."""
    packages = (name for first, names in PACKAGES.items() if since(release, first) for name in names.split())
    imports = [f"import org.{'nd4j.linalg' if name[0] == '.' else 'deeplearning4j.'}{name};" for name in packages]
    cases = ",\n".join(f"        {network.case}" for network in networks)
    methods = [f"    public static Object {network.name}() {{\n{network.body}\n    }}" for network in networks]
    listing = f"    static java.util.List<Case> cases() {{ return java.util.List.of(\n{cases});\n    }}"
    return "\n".join([*imports, "public class Catalogue {", listing, *methods, "}"])


def draw_networks(release, seed, train_every=1):
    """Networks without end, of which three in five read sequences."""
    random = Random(f"{release} {seed}")
    plans = draw_plans(random, release)
    for number in count():
        network = Network(release, random, f"random{seed}_{number}")
        if number % 5 < 3:
            network.sequences(next(plans))
        else:
            random.choice([network.vectors, network.images, network.images, network.branches])()
        network.is_trained &= number % train_every == 0
        yield network


class Network:
    """A chain of steps, each a layer or a vertex, with random activations, updaters and penalties."""

    plan, is_trained = None, True

    def __init__(self, release, random, name):
        self.release, self.random, self.name = release, random, name
        self.examples, self.is_graph = random.randint(3, 4), random.random() < 0.3
        self.steps, self.outputs, self.preprocessors, self.data = [], [], "", ""

    @property
    def case(self):
        stages = "brief()" if self.is_trained else "only(Recorder::inference)"
        return f'Case.of(Catalogue.class, "{self.name}"){self.data}.{stages}'

    @property
    def body(self):
        ends = self.outputs or [f"n{len(self.steps) - 1}"]
        start, end = (
            ('graphBuilder().addInputs("in")', f".setOutputs({quoted(ends)})") if self.is_graph else ("list()", "")
        )
        end += self.preprocessors
        end += "" if self.since("beta7") else ".pretrain(false).backprop(true)"
        return "\n            ".join([f"        return {self.settings}.{start}", *self.steps, f"{end}.build();"])

    def since(self, first):
        return since(self.release, first)

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def known(self, table):
        return self.pick(*(name for first, names in table.items() if self.since(first) for name in names.split()))

    def add(self, layer, preprocessor=None, sources=None):
        """Append a layer, which reads the step before unless it is given ``sources``."""
        index = len(self.steps)
        if self.is_graph:
            parts = [f'"n{index}"', layer, *filter(None, [preprocessor]), self.sources(sources)]
            self.steps.append(f".addLayer({', '.join(parts)})")
        else:
            self.steps.append(f".layer({index}, {layer})")
            self.preprocessors += f".inputPreProcessor({index}, {preprocessor})" if preprocessor else ""
        return f"n{index}"

    def vertex(self, vertex, sources=None):
        self.steps.append(f'.addVertex("n{len(self.steps)}", new {vertex}, {self.sources(sources)})')

    def sources(self, given):
        return quoted(given or [f"n{len(self.steps) - 1}" if self.steps else "in"])

    def start(self, *shape):
        self.data = f".input({', '.join(map(str, (self.examples, *shape)))})"
        self.settings = "new NeuralNetConfiguration.Builder().seed(1)" + self.updater() + self.penalties()
        if self.release in ("alpha", "beta2", "beta3"):  # they train a MaskZeroLayer only without workspaces
            self.settings += ".trainingWorkspaceMode(WorkspaceMode.NONE)"
        if self.chance(0.3):
            kind = self.pick("ClipL2PerLayer", "ClipL2PerParamType", "ClipElementWiseAbsoluteValue")
            self.settings += f".gradientNormalizationThreshold(0.3).gradientNormalization(GradientNormalization.{kind})"

    def updater(self):
        if not self.since("alpha"):
            kinds = ["SGD", "NESTEROVS).momentum(0.8", "ADAGRAD", "RMSPROP).rmsDecay(0.9", "ADADELTA).rho(0.9"]
            kind = self.pick(*kinds, *["ADAM).adamMeanDecay(0.8).adamVarDecay(0.95"] * self.since("0.4.0"))
            return (
                ".iterations(1).optimizationAlgo(OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT)"
                f".learningRate(0.02).updater(Updater.{kind})"
                + (f".epsilon({EPSILON})" if self.since("0.6.0") else "")
                + (".biasLearningRate(0.01)" if self.chance(0.2) and "ADADELTA" not in kind else "")
            )
        schedule = self.pick("Exponential({}, 0.8)", "Step({}, 0.5, 2)", "Inverse({}, 0.3, 1.5)")
        scheduled = "new " + schedule.format("ScheduleType.ITERATION, 0.02").replace("(", "Schedule(")
        kinds = [f"Sgd({scheduled})", f"Nesterovs({scheduled}, 0.8)", "Sgd(0.02)", "Nesterovs(0.01, 0.8)"]
        kinds += [f"AdaGrad(0.02, {EPSILON})", f"RmsProp(0.005, 0.9, {EPSILON})", "AdaDelta(0.9, 1e-5)"]
        moments = ("Adam", "Nadam", "AMSGrad")[: 2 + self.since("beta2")]
        kinds += [f"{kind}(0.01, 0.8, 0.9, {EPSILON})" for kind in moments]
        return f".updater(new {self.pick(*kinds)})" + (f".biasUpdater(new {self.pick(*kinds)})" * self.chance(0.2))

    def penalties(self):
        # They would move a FrozenLayerWithBackprop, and before a FrozenLayer each update is the next one's gradient.
        if self.plan and self.plan.frozen:
            return ""
        calls = ".l1(0.01)" * self.chance(0.2)
        if self.chance(0.3):
            calls += ".l2(0.05)" + ".l2Bias(0.02)" * (self.since("0.8.0") and self.chance(0.5))
        elif self.since("beta7") and self.chance(0.3):
            calls += f".weightDecay(0.02, {self.pick('true', 'false')})"
        return calls + ".regularization(true)" * (not self.since("alpha"))

    def layer(self, builder, inputs, outputs, activation=None, more=""):
        name = activation or self.known(ACTIVATIONS)
        chosen = f"Activation.{name.upper()}" if self.since("alpha") else f'"{name}"'
        return f"new {builder}{more}.nIn({inputs}).nOut({outputs}).activation({chosen}).build()"

    def dense(self, inputs, outputs):
        unbiased = ".hasBias(false)" * (self.since("alpha") and self.chance(0.2))
        return self.layer("DenseLayer.Builder()", inputs, outputs, more=unbiased)

    def batch_norm(self, size):
        logged = f".useLogStd({self.pick('true', 'false')})" * self.since("beta7")
        eps = f".eps({EPSILON})" * self.since("0.6.0")
        return f"new BatchNormalization.Builder(){logged}{eps}.nIn({size}).nOut({size}).build()"

    def output(self, inputs, kind="OutputLayer", more=""):
        loss = self.known(LOSSES)
        fixed = {"MCXENT": "softmax", "NEGATIVELOGLIKELIHOOD": "softmax", "XENT": "sigmoid"}
        activation = fixed.get(loss) or self.pick("identity", "tanh")
        if activation == "softmax" and not self.since("beta3") and self.chance(0.2):  # later builders refuse this
            activation = "sigmoid"
        return self.layer(f"{kind}.Builder(LossFunction.{loss})", inputs, self.pick(2, 3), activation, more)

    def vectors(self):
        self.start(width := self.random.randint(2, 5))
        for _ in range(self.random.randint(1, 3)):
            self.add(self.dense(width, width := self.random.randint(3, 5)))
            if self.since("0.6.0") and self.chance(0.25):
                self.add(self.batch_norm(width))
        self.add(self.output(width))
        self.data += ".labelMask(Case.LabelMask.EXAMPLES)" * self.chance(0.5)

    def branches(self):
        self.is_graph = True
        self.start(inputs := self.random.randint(2, 5))
        width = self.random.randint(3, 4)
        layers = [self.add(self.dense(inputs, width), sources=["in"]) for _ in range(2)]
        for _ in range(self.random.randint(1, 2)):
            op = self.pick(None, "Add", "Subtract", *(("Product", "Average") if self.since("alpha") else ()))
            join = f"ElementWiseVertex(ElementWiseVertex.Op.{op})" if op else "MergeVertex()"
            self.vertex(join, [layers[-1], self.pick(*layers[:-1])])
            layers.append(self.add(self.dense(width if op else 2 * width, width)))
        self.outputs = [self.add(self.output(width), sources=[name]) for name in (layers[-1], self.pick(*layers[:-1]))]

    def window(self, sizes, most, pads):
        """A window's three arguments, its further calls, and the sizes after it."""
        same = self.since("0.7.2") and self.chance(0.4)
        while True:
            axes = [(n, self.random.randint(1, most), self.pick(1, 2), self.pick(0, pads * (not same))) for n in sizes]
            if all(p < k <= n and (self.since("0.7.2") or (n + 2 * p - k) % s == 0) for n, k, s, p in axes):
                break
        arguments = ", ".join(f"new int[] {{{a}, {b}}}" for a, b in list(zip(*axes, strict=True))[1:])
        mode = f".convolutionMode(ConvolutionMode.{'Same' if same else 'Truncate'})" * self.since("0.7.2")
        return arguments, mode, [-(-n // s) if same else (n + 2 * p - k) // s + 1 for n, k, s, p in axes]

    def images(self):
        depth, sizes, channels = self.pick(1, 2), [self.random.randint(5, 7) for _ in range(2)], self.pick(2, 3)
        self.start(depth, *sizes)
        arguments, calls, sizes = self.window(sizes, 3, 1)
        kind = "ConvolutionLayer"
        if self.since("beta7") and self.chance(0.3):  # with a bias, DL4J penalises it in place of the last weights
            kind, multiplier = self.pick("SeparableConvolution2D", "DepthwiseConvolution2D"), self.pick(1, 2)
            calls += f".depthMultiplier({multiplier}).hasBias(false)"
            channels = depth * multiplier if kind == "DepthwiseConvolution2D" or depth == 1 else channels
            self.is_trained &= depth > 1 or kind == "DepthwiseConvolution2D"  # its gradient is another layer's
        self.add(self.layer(f"{kind}.Builder({arguments})", depth, channels, more=calls))
        if self.since("0.6.0") and self.chance(0.3):
            self.add(self.batch_norm(channels))
        if self.chance(0.7):
            arguments, calls, sizes = self.window(sizes, 2, self.chance(0.3))
            kind = f"SubsamplingLayer.PoolingType.{self.pick('MAX', 'AVG')}"
            self.add(f"new SubsamplingLayer.Builder({kind}, {arguments}){calls}.build()")
        if self.since("0.8.0") and self.chance(0.4):
            self.add("new GlobalPoolingLayer.Builder(PoolingType.AVG).build()")
        else:
            flatten = f"new CnnToFeedForwardPreProcessor({sizes[0]}, {sizes[1]}, {channels})"
            self.add(self.dense(sizes[0] * sizes[1] * channels, channels := 4), flatten)
        self.add(self.output(channels))

    def sequences(self, plan):
        self.plan, self.is_graph = plan, plan.kind == "graph"
        steps, width = self.random.randint(4, 6), self.pick(2, 3)
        self.start(*((steps, width) if plan.format == "NWC" else (width, steps)))
        self.pad(plan, steps)
        form = f"RNNFormat.{plan.format}" * self.since("beta7")
        formatted = f".dataFormat({form})" * bool(form)
        fold, unfold = (f"new {name}PreProcessor({form})" for name in ("RnnToFeedForward", "FeedForwardToRnn"))
        pending = None
        if plan.preprocessors == "before":
            self.add(self.dense(width, width := 3), fold)
            pending = unfold
        elif self.chance(0.3):  # something for the wrapped layer to pass a gradient to
            self.add(self.cell(self.pick("GravesLSTM", plan.cell), width, width := 3, form))
        layer, width = self.wrapped(plan, width, form)
        self.add(layer, pending)
        pending, has_time = None, "LastTimeStep" not in plan.wrappers
        if plan.preprocessors == "after":
            self.add(self.dense(width, width := 3), fold if has_time else None)
            pending = unfold if has_time else None
        elif has_time and self.is_graph and plan.format == "NCW" and self.chance(0.3):
            self.vertex('LastTimeStepVertex("in")')
            has_time = False
        pools_rightly = self.since("beta7") or not (pending and plan.mask)
        if has_time and self.since("0.8.0") and pools_rightly and plan.format == "NCW" and self.chance(0.4):
            self.add(f"new GlobalPoolingLayer.Builder(PoolingType.{self.pick('MAX', 'AVG', 'SUM')}).build()", pending)
            pending, has_time = None, False
        self.add(self.output(width, "RnnOutputLayer", formatted) if has_time else self.output(width), pending)
        if has_time and self.chance(0.3):
            self.data += ".labelMask(Case.LabelMask.NONE)"

    def pad(self, plan, steps):
        self.data += ".channelsLast()" * (plan.format == "NWC")
        rows = []
        for length in [steps, steps - 2, *(self.random.randint(1, steps) for _ in range(self.examples - 2))]:
            row = ["1"] * length + ["0"] * (steps - length)
            rows.append("".join({"left": row[::-1], "gaps": self.random.sample(row, steps)}.get(plan.mask, row)))
        if plan.mask:
            self.data += f".mask({quoted(rows)})" + ".zeroed()" * self.chance(0.5 + 0.3 * ("MaskZeroLayer" in plan))
        elif "MaskZeroLayer" in plan:
            self.data += f".zeroPadded({quoted(rows)})"

    def cell(self, kind, inputs, outputs, form):
        if kind == "TimeDistributed":
            return f"new TimeDistributed({self.dense(inputs, outputs)}, {form})"
        activation = self.pick("tanh", "softsign", "sigmoid", "elu")
        # Within Bidirectional(LastTimeStep(...)) it inherits none of the network's settings.
        own = ".weightInit(WeightInit.XAVIER).biasInit(0)" + self.updater() * self.since("alpha")
        return self.layer(f"{kind}.Builder()", inputs, outputs, activation, own + f".dataFormat({form})" * bool(form))

    def wrapped(self, plan, inputs, form):
        layer = self.cell(plan.cell, inputs, width := self.pick(2, 3), form)
        for wrapper in [*reversed(plan.wrappers), *filter(None, [plan.frozen])]:
            if wrapper == "Bidirectional":
                mode = self.pick("CONCAT", "CONCAT", "ADD", "MUL", "AVERAGE")
                layer, width = f"Bidirectional.Mode.{mode}, {layer}", width * (2 if mode == "CONCAT" else 1)
            layer = f"new {wrapper}({layer}{', 0' * (wrapper == 'MaskZeroLayer' and self.since('beta3'))})"
        return layer, width


def quoted(names):
    return ", ".join(f'"{name}"' for name in names)

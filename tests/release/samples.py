"""The models that `record.py` saves: ``name, model, batch``. Together they hold every class that a model can."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import optax

import compat
import functional
import zoo
from compat import dl4j
from compat.paddle import batch_of
from compat.paddle import v2 as paddle
from functional import Batch, Graph, Input, Node, Output, activations, initializers, layers, losses, optimizers
from functional.checkpoints.registry import find_class
from tests.oracle import judge
from tests.oracle.recordings import recording

DL4J = """
0.9.1/batchNorm 0.9.1/batchPreprocessors 0.9.1/boltzmannMachines 0.9.1/exponentialPolicy
0.9.1/pretrainedBoltzmannMachine 0.9.1/updaters beta3/graph beta3/truncated beta7/learnedAttention M2.1/centerLoss
M2.1/channelsLastImages M2.1/clippedActivations M2.1/convolutionModes M2.1/denseVariants M2.1/embeddedSequences
M2.1/embedding M2.1/encoderDecoder M2.1/flatVolumes M2.1/geluAndMish M2.1/imageVertices M2.1/labelledMaskZero
M2.1/layerNormRnn M2.1/locallyConnected1D M2.1/maskedStepwiseLayers M2.1/noise M2.1/penalisedArrays
M2.1/recurrentAttention M2.1/smoothActivations M2.1/spaceToBatch M2.1/transferredGraph M2.1/variationalAutoencoders
M2.1/vectorVertices M2.1/yolo
"""
TENSORFLOW = "adadelta adagrad centered clipped double momentum rmsprop"

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape).astype("float32")


@cache
def internal(name):
    return find_class(name, "")


def from_recordings():
    for name in DL4J.split():
        case = recording(*name.split("/"))
        model, batch = judge.load(case), judge.batch_of(case)
        if not batch.labels:
            batch = batch._replace(labels=np.asarray(model.predict(batch.inputs))[::-1], label_mask=None)
        yield f"dl4j_{case.name}", model, batch
    for name in TENSORFLOW.split():
        with np.load(Path(judge.__file__).parents[1] / f"compat/tensorflow/fixtures/{name}-tf1.npz") as run:
            weights = {key.removeprefix("initial/"): run[key] for key in run if key.startswith("initial/")}
            feed = {key.removeprefix("feed/"): run[key][0] for key in run if key.startswith("feed/")}
            yield f"tensorflow_{name}", compat.load(run["graph"].tobytes(), weights=weights), Batch(feed)


def dl4j_rarities():
    def make(name, *arguments, **options):
        return internal(f"compat.dl4j.{name}")(*arguments, **options)

    def dense():
        output = dl4j.OutputLayer.Builder(dl4j.LossFunction.MSE).nIn(3).nOut(2).activation(dl4j.Activation.TANH)
        builder = dl4j.NeuralNetConfiguration.Builder().optimizationAlgo(dl4j.OptimizationAlgorithm.CONJUGATE_GRADIENT)
        return dl4j.to_model(builder.list().layer(output.build()).build())

    scaler, data = dl4j.NormalizerStandardize(), dl4j.DataSet(normal(4, 3), normal(4, 2))
    scaler.fit(data)
    stored = internal("compat.dl4j.StoredNormalizer").of(scaler)
    yield "dl4j_line_search", dense().attach(stored), data.batch

    start = make("Initializer.RecordInitializer", dl4j.LogNormalDistribution(0.0, 0.5).snapshot())
    stack = {
        "dense": layers.Dense(3, weight_init=start),
        "leaky": make("Layer.RandomizedReLU", 0.1, 0.3),
        "relayout": make("Layer.Relayout", True),
        "permute": make("Layer.Rearrange", False, False, axes=(0, 2, 1)),
        "flat": layers.Flatten(),
        "machine": internal("functional.Layer.RBM")(4, make("Units.SoftmaxUnits")),
        "sample": make("Layer.BinomialSample"),
        "out": layers.Dense(2),
    }
    loss = make("Loss.ReportedAsMean", losses.SquaredError())
    graph = Graph.sequential(Input("x", (2, 3)), stack, loss=loss)
    gates = make("Slot.GateSlot", "W", "w", (3, 8))
    yield "dl4j_rare_layers", functional.init(graph).attach(gates), Batch(normal(4, 2, 3), normal(4, 2))

    graph = Graph.sequential(Input("x", (3,)), {"out": layers.Dense(2)}, loss=make("Loss.RefusedLoss", "no loss"))
    yield "dl4j_refused", functional.init(graph, procedure=make("Procedure.Refused", "no")), Batch(normal(4, 3))


def _paddle(name, costs, optimizer, columns, extra=()):
    """Each column is ``name: maker of one sample``."""
    model = paddle.trainer.SGD(costs, paddle.parameters.create([*costs, *extra]), optimizer, list(extra) or None).model
    samples = [{column: make(length) for column, make in columns.items()} for length in (3, 1, 2)]
    return name, model, batch_of(model, samples)


def paddle_models():
    layer, act, types, attr = paddle.layer, paddle.activation, paddle.data_type, paddle.attr
    a, b = (layer.data(name, types.dense_vector(3)) for name in "ab")
    label, image = (
        layer.data("label", types.integer_value(2)),
        layer.data("image", types.dense_vector(32), height=4, width=4),
    )
    tags = layer.data("tags", types.sparse_binary_vector(3))
    h = layer.fc(a, 3, act.STanh(), param_attr=attr.Param("h", l2_rate=0.1), layer_attr=attr.Extra(0.5))
    terms = [layer.dotmul_operator(h, b, scale=2), layer.trans_full_matrix_projection(h), layer.dotmul_projection(b)]
    mixed = layer.mixed(3, input=terms, act=act.Sigmoid(), bias_attr=True)
    picture = layer.img_cmrnorm(layer.batch_norm(layer.img_conv(image, 2, 2, num_channels=2)), 2)
    picture = layer.img_pool(picture, 3, pool_type=paddle.pooling.Avg(), padding=1, exclude_mode=False)
    parts = [mixed, layer.cos_sim(h, b), layer.repeat(h, 2), 2 * h + 1, layer.addto(h, act.Square()), picture]
    score, other = (layer.fc(parts, 1, act.Linear()) for _ in "ab")
    costs = [
        layer.classification_cost(layer.fc(parts, 2, act.Softmax()), label),
        layer.square_error_cost(h, b, coeff=0.5),
        layer.huber_regression_cost(h, b, delta=0.7),
        layer.multi_binary_label_cross_entropy_cost(mixed, tags),
        layer.rank_cost(score, other, label),
        layer.huber_classification_cost(score, label),
    ]
    columns = {"a": lambda n: normal(3), "b": lambda n: normal(3), "image": lambda n: normal(32)}
    columns |= {"label": lambda n: n % 2, "tags": lambda n: [n - 1]}
    average = paddle.optimizer.ModelAverage(average_window=0.5)
    optimizer = paddle.optimizer.Momentum(0.9, learning_rate=0.01, model_average=average)
    yield _paddle("paddle_rows", costs, optimizer, columns, [layer.max_id(h)])

    s, t = layer.data("s", types.dense_vector_sequence(12)), layer.data("t", types.integer_value_sequence(3))
    one = layer.data("one", types.dense_vector_sequence(2))

    def step(now):
        before = layer.memory("state", 4, boot_bias=attr.Param("boot"), boot_bias_active_type=act.Tanh())
        return layer.gru_step(now, before, name="state")

    parts = [
        layer.lstmemory(s, reverse=True),
        layer.grumemory(s),
        layer.recurrent(layer.fc(s, 2)),
        layer.recurrent_group(step, s),
        paddle.networks.lstmemory_group(s),
        layer.mixed(input=layer.context_projection(layer.fc(s, 2), 3)),
        layer.fc(s, 1, act.SequenceSoftmax()),
        layer.expand(layer.first_seq(s), s),
        layer.expand(layer.pooling(layer.seq_concat(s, s), paddle.pooling.SquareRootN()), s),
        layer.expand(one, s),
    ]
    scores = layer.fc(parts, 3, act.Linear())
    cost, decoded = layer.crf(scores, t, param_attr=attr.Param("w")), layer.crf_decoding(scores, 3, t, attr.Param("w"))
    paddle.evaluator.sum(decoded, "errors")
    columns = {"s": lambda n: normal(n, 12), "t": lambda n: [2, 0, 1][:n], "one": lambda n: normal(1, 2)}
    yield _paddle("paddle_sequences", [cost], paddle.optimizer.Momentum(learning_rate=0.01), columns, [decoded])

    encoded = layer.embedding(layer.data("source", types.integer_value_sequence(4)), 2, param_attr=attr.Param("words"))

    def decode(encoded, word):
        state = layer.memory("now", 2)
        gates = layer.fc([paddle.networks.simple_attention(encoded, encoded, state), word], 6)
        return layer.fc(layer.gru_step(gates, state, name="now"), 4, act.Softmax())

    inputs = [layer.StaticInput(encoded), layer.GeneratedInput(4, "words", 2)]
    search = layer.beam_search(decode, inputs, bos_id=0, eos_id=1, beam_size=2, max_length=3)
    model = paddle.inference.Inference(paddle.parameters.create(search), search).model
    model = model.attach(internal("compat.paddle.Result")("search", True))
    yield "paddle_search", model, batch_of(model, [([2, 3, 2],), ([3],)])


def zoo_models():
    texts = ["a cat sat", "a dog"]
    words = zoo.Vocabulary.fit(texts)
    model = zoo.init(2, vector_size=3, filters=2, widths=(2,))
    scaling = internal("functional.Scaling")((0.5,) * 3, (2.0,) * 3)
    preparation = internal("functional.Preparation")((("no", "yes"),), input_scalings=(scaling,))
    yield "zoo_text_cnn", model.attach(preparation), Batch(normal(2, 4, 3), np.array([0, 1]))
    model = zoo.init(8, architecture="seq2seq", vocab_size=8, embedding_size=2, hidden_size=2, attention=True)
    model = model.attach(words).attach(internal("zoo.Target")(words))
    ids = np.array([[4, 5, 6], [4, 7, 0]])
    yield "zoo_seq2seq", model, Batch((ids, ids), ids[::-1])


def functional_models():
    def kernel(name, *arguments, **options):
        return internal(f"functional.Layer.{name}")(*arguments, **options)

    rectified, gaussian = (internal(f"functional.Units.{name}Units")() for name in ("Rectified", "Gaussian"))
    limit = functional.regularizers.MaxNorm(0.8)
    nodes = (
        Node("a", layers.Dense(3, activations.GELU(), weight_init=initializers.HeNormal()), "x", constraints=(limit,)),
        Node("b", layers.Dense(3, weight_init=initializers.Orthogonal()), "a"),
        Node("c", layers.Dense(3, weight_init=initializers.XavierUniform()), "a"),
        Node("coder", kernel("AutoEncoder", 3), "b"),
        Node("machine", kernel("RBM", 3, rectified, gaussian), "c"),
        Node("own", kernel("OwnLoss", kernel("AutoEncoder", 2)), "coder"),
    )
    outputs = (
        Output("coder", loss=losses.AbsoluteError()),
        Output("machine", activations.Sigmoid(), losses.BinaryCrossEntropy()),
        Output("own", loss=losses.Minimize()),
    )
    schedules = functional.schedules
    optimizer = optimizers.Clipped(optimizers.SGD(schedules.Cosine(0.1, 10), 0.9))
    batch = Batch(normal(4, 3), {"coder": normal(4, 3), "machine": rng.random((4, 3), "float32")})
    yield "functional_rows", functional.init(Graph(Input("x", (3,)), nodes, outputs), optimizer=optimizer), batch

    graph = Graph.sequential(Input("x", (3,)), {"out": layers.Dense(2)}, loss=losses.SquaredError())
    batch = Batch(normal(4, 3), normal(4, 2))
    for optimizer in (optimizers.AdaDelta(), optimizers.RMSProp(schedules.Exponential(0.1, 0.5))):
        yield f"functional_{type(optimizer).__name__.lower()}", functional.init(graph, optimizer=optimizer), batch
    with tempfile.TemporaryDirectory() as folder:
        functional.save(functional.init(graph, optimizer=optax.adam(0.1)), folder)
        yield "functional_absent_optimizer", functional.load(folder), Batch(batch.inputs)

    # What the compiler makes of layers is never saved, but may be carried along like any other description.
    conv, pool = layers.Conv(2, (2, 2)), kernel("TunedPool", (2, 2))
    forms = (
        kernel("ConvPool", kernel("TunedConv", 2, (1, 1)), pool),
        kernel("ConvMax", (conv,)),
        kernel("TunedBidirectional", kernel("TunedLSTM", 2)),
        kernel("_LateGradient", kernel("TunedSimpleRNN", 2), 2),
        kernel("Narrowed", kernel("TunedDense", 2), "bfloat16"),
    )
    yield "functional_kernels", functional.init(graph).replace(attachments=forms), batch


SOURCES = (functional_models, zoo_models, paddle_models, dl4j_rarities, from_recordings)

"""Trains small graphs in real TensorFlow and records them in ``fixtures/``, so that the tests do not need it.

Run it once with TensorFlow 1.15, which has reference variables and ``Switch`` nodes, and once with TensorFlow 2,
for resource variables and today's spellings: ``python record.py``. It must therefore stay valid Python 3.7.
"""

from pathlib import Path

import numpy as np

STEPS = 5
CASES = {}
rng = tf = None


def case(build):
    """``build`` makes a graph and returns its loss, its training operation and the tensors to record."""
    CASES[build.__name__] = build
    return build


def variable(name, *shape):
    return tf.Variable(rng.normal(0, 0.5, shape).astype("float32"), name=name)


def regression():
    x, y = tf.placeholder(tf.float32, [None, 3], "x"), tf.placeholder(tf.float32, [None, 2], "y")
    prediction = tf.add(tf.matmul(x, variable("w", 3, 2)), variable("b", 2), name="prediction")
    return tf.reduce_mean(tf.square(prediction - y), name="loss")


def optimizer_case(name, make):
    def build():
        loss = regression()
        return loss, make().minimize(loss), []

    CASES[name] = build


optimizer_case("momentum", lambda: tf.train.MomentumOptimizer(0.1, 0.8))
optimizer_case("nesterov", lambda: tf.train.MomentumOptimizer(0.1, 0.8, use_nesterov=True))
optimizer_case("adam", lambda: tf.train.AdamOptimizer(0.1, 0.8, 0.9, 0.01))
optimizer_case("rmsprop", lambda: tf.train.RMSPropOptimizer(0.1, 0.8, 0.5, 0.01))
optimizer_case("centered", lambda: tf.train.RMSPropOptimizer(0.1, 0.8, 0.5, 0.01, centered=True))
optimizer_case("adagrad", lambda: tf.train.AdagradOptimizer(0.1, 0.3))
optimizer_case("adadelta", lambda: tf.train.AdadeltaOptimizer(0.7, 0.8, 0.01))


@case
def clipped():
    """Clipping by the global norm, a decaying rate, a penalty, and a loss whose last sums leave no gradient node."""
    step = tf.train.get_or_create_global_step()
    loss = tf.add(regression() + 0.1 * tf.nn.l2_loss(tf.trainable_variables()[0]), 2.0, name="total")
    rate = tf.train.exponential_decay(0.5, step, 2, 0.5, staircase=True)
    tf.summary.scalar("rate of descent", rate)
    with tf.name_scope("train"):
        gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, tf.trainable_variables()), 0.5)
        pairs = list(zip(gradients, tf.trainable_variables()))  # noqa: B905
        return loss, tf.train.GradientDescentOptimizer(rate).apply_gradients(pairs, step), []


@case
def piecewise():
    """A piecewise rate, gradients clipped by value, and a variable that is left out of training."""
    step, loss = tf.Variable(0, trainable=False, name="step"), regression()
    optimizer = tf.train.MomentumOptimizer(tf.train.piecewise_constant(step, [1, 3], [0.3, 0.1, 0.02]), 0.5)
    pairs = optimizer.compute_gradients(loss, tf.trainable_variables()[:1])
    return loss, optimizer.apply_gradients([(tf.clip_by_value(g, -0.3, 0.3), v) for g, v in pairs], step), []


@case
def convnet():
    """The MNIST tutorial in miniature, with random initialisers, dropout, summaries and a saver."""
    x, y = tf.placeholder(tf.float32, [None, 49], "x"), tf.placeholder(tf.int64, [None], "y")
    keep = tf.placeholder(tf.float32, name="keep_prob")
    kernel = tf.Variable(tf.truncated_normal([3, 3, 1, 4], stddev=0.1), name="kernel")
    h = tf.nn.conv2d(tf.reshape(x, [-1, 7, 7, 1]), kernel, [1, 1, 1, 1], "SAME") + tf.Variable(tf.fill([4], 0.1))
    h = tf.nn.max_pool(tf.nn.relu(h), [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    h = tf.identity(tf.nn.dropout(tf.reshape(h, [tf.shape(x)[0], 64]), keep), name="dropped")
    logits = tf.nn.xw_plus_b(h, tf.get_variable("dense/w", [64, 3]), tf.Variable(tf.zeros([3])), name="logits")
    loss = tf.losses.sparse_softmax_cross_entropy(y, logits)
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), y), tf.float32), name="hits")
    tf.summary.scalar("accuracy", accuracy)
    tf.summary.histogram("logits", logits)
    train = tf.train.AdamOptimizer(0.01).minimize(loss)
    tf.train.Saver()
    return loss, train, [accuracy, logits]


@case
def batch_norm():
    """``tf.layers``, with moving averages under a ``tf.cond`` that the training operation waits for."""
    x, y = tf.placeholder(tf.float32, [None, 4, 4, 2], "x"), tf.placeholder(tf.float32, [None, 1], "y")
    training = tf.placeholder(tf.bool, [], "training")
    h = tf.layers.batch_normalization(tf.layers.conv2d(x, 3, 2, use_bias=False), momentum=0.7, training=training)
    h = tf.layers.batch_normalization(tf.layers.dense(tf.layers.flatten(tf.nn.relu(h)), 4), training=training)
    logits = tf.layers.dense(tf.layers.dropout(h, 0.0, training=training), 1, name="out")
    loss = tf.losses.sigmoid_cross_entropy(y, logits)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        return loss, tf.train.GradientDescentOptimizer(0.1).minimize(loss), [logits]


@case
def embedding():
    """A table of vectors, which TensorFlow updates by other operations than dense variables."""
    x, y = tf.placeholder(tf.int32, [None, 2], "x"), tf.placeholder(tf.float32, [None, 3], "y")
    h = tf.reduce_max(tf.nn.embedding_lookup(variable("table", 6, 4), x), 1)
    p = tf.nn.softmax(tf.matmul(h, variable("w", 4, 3)), name="p")
    loss = -tf.reduce_sum(y * tf.log(p + 1e-10))
    return loss, tf.train.AdamOptimizer(0.1).minimize(loss), [p]


@case
def double():
    x, y = tf.placeholder(tf.float64, name="x"), tf.placeholder(tf.float64, name="y")
    loss = tf.square(tf.multiply(x, tf.Variable(np.float64(0.1), name="w"), name="prediction") - y)
    return loss, tf.train.AdamOptimizer(0.1).minimize(loss), []


@case
def operations():
    """Every further operation. Each has a variable of its own, so that the variable's change tests its gradient."""
    x, results = tf.placeholder(tf.float32, [None, 4], "x"), []
    ids = tf.placeholder(tf.int32, [None], "ids")
    kinks = np.array([[0.0, 6.0, -1.0, 1.0]], "float32")

    def add(name, function, *shape):
        source = tf.Variable(kinks, name="v_" + name) if shape == (0,) else variable("v_" + name, *shape or (4,))
        results.append(tf.identity(function(source if shape else source * x), name=name))

    for name in ["sigmoid", "tanh", "exp", "expm1", "sin", "cos", "erf", "negative", "floor", "ceil", "round", "sign"]:
        add(name, getattr(tf, name))
    for name in ["sqrt", "rsqrt", "log1p", "reciprocal"]:
        add(name, lambda h, name=name: getattr(tf, name)(h * h + 1))
    for name in ["softplus", "softsign", "log_softmax"]:
        add(name, getattr(tf.nn, name))
    for name in ["relu", "relu6", "leaky_relu", "elu", "selu"]:
        add(name, getattr(tf.nn, name), 0)
    for name in ["sum", "mean", "prod", "max", "min", "logsumexp"]:
        add(name, lambda h, name=name: getattr(tf, "reduce_" + name)(h, -1, keepdims=True))
    add("abs", tf.abs, 0)
    add("ties", lambda h: tf.maximum(h, 0.0) + 2 * tf.minimum(1.0, h) + 4 * tf.clip_by_value(h, -1, 1), 0)
    add("pow", lambda h: h**3 + 2.0**h + tf.squared_difference(h, x) + tf.div_no_nan(h, tf.floor(x)) + h % 0.3)
    add("whole", lambda h: h * tf.cast(tf.div(ids - 2, 2) + tf.reduce_mean(ids) + ids // 2, tf.float32)[:, None])
    add("select", lambda h: tf.where(ids > 0, h, -2 * h) + tf.where_v2((h <= 0) | ~(x >= 0) & (h < 1), h, 0.0))
    add("products", lambda h: tf.matmul(h, x, transpose_a=True) + tf.matmul(h[None], h[None], True)[0])
    add("tensordot", lambda h: tf.tensordot(h[:, :, None], h[:1], 1))
    add("moments", lambda h: tf.nn.batch_normalization(h, *tf.nn.moments(h, [0]), None, None, 1e-3))
    add("normalize", lambda h: tf.nn.l2_normalize(h, 1) + tf.norm(h) + tf.stop_gradient(h))
    add("slices", lambda h: h[..., None, 3:0:-2] + tf.slice(h, [0, 2], [-1, 2])[-1] + tf.squeeze(h[:1, 1:2]))
    add("pieces", lambda h: tf.concat(tf.split(h, [1, -1], 1)[::-1] + tf.split(h, 2, 1)[1:], 1))
    add("stacks", lambda h: tf.transpose(tf.stack(tf.unstack(h, axis=1)[::-1], 0)) + tf.add_n([h, x, tf.ones_like(h)]))
    add("pads", lambda h: tf.pad(h, [[0, 0], [1, 2]], constant_values=3) + tf.pad(h, [[0, 0], [2, 1]], "REFLECT"))
    add("tile", lambda h: tf.tile(tf.expand_dims(h, 1), [1, 2, 1]) / tf.cast(tf.size(h), tf.float32))
    add("gather", lambda h: tf.gather(h, ids, axis=1)[:, :4] + tf.one_hot(ids - 1, 4, 2.0, -1.0))
    add("top", lambda h: h * tf.cast(tf.nn.in_top_k(h, ids, 2), tf.float32)[:, None])
    add("ranks", lambda h: h[:, 0] * tf.cast(tf.argmin(h, 1, output_type=tf.int32) + tf.range(tf.shape(h)[0]), "float"))
    add("entropy", lambda h: tf.nn.softmax_cross_entropy_with_logits_v2(labels=h * h, logits=h))
    add(
        "losses", lambda h: tf.losses.huber_loss(x, h) + tf.losses.mean_squared_error(x, h) + tf.losses.hinge_loss(x, h)
    )
    image, kernel = (1, 5, 6, 2), rng.normal(size=(2, 3, 2, 2)).astype("float32")
    add("strided", lambda h: tf.nn.conv2d(h, kernel, [1, 2, 3, 1], "SAME"), *image)
    add("padded", lambda h: tf.nn.conv2d(h, kernel, [1] * 4, [[0, 0], [1, 2], [0, 1], [0, 0]]), *image)
    add("depthwise", lambda h: tf.nn.depthwise_conv2d(h, kernel, [1] * 4, "VALID"), *image)
    add("transposed", lambda h: tf.nn.conv2d_transpose(h, kernel, [1, 9, 12, 2], [1, 2, 2, 1]), *image)
    add("conv1d", lambda h: tf.nn.conv1d(h, kernel[0], 2, "SAME"), *image[1:])
    add("conv3d", lambda h: tf.nn.conv3d(h[None], kernel[None], [1] * 5, "SAME"), *image)
    add("average", lambda h: tf.nn.avg_pool(h, [1, 3, 3, 1], [1, 2, 2, 1], "SAME"), *image)
    add("tied_pool", lambda h: tf.nn.max_pool(h - tf.stop_gradient(h), [1, 2, 2, 1], [1, 2, 2, 1], "VALID"), *image)
    add("lrn", lambda h: tf.nn.lrn(h, 1, 2.0, 0.3, 0.75), 1, 2, 2, 5)
    add("bias", lambda h: tf.nn.bias_add(h, h[0, :, 0, 0], "NCHW"), *image)
    add("fused", lambda h: tf.nn.fused_batch_norm(h, [1.0, 2.0], [0.5, 0.0])[0], *image)
    loss = tf.add_n([tf.reduce_sum(tf.sin(result + 1)) for result in results], name="loss")
    return loss, tf.train.GradientDescentOptimizer(0.001).minimize(loss), results


def feed(placeholder):
    if placeholder.op.name in ("keep_prob", "training"):
        return np.ones((), placeholder.dtype.as_numpy_dtype)
    shape = [size or 6 for size in placeholder.shape.as_list()] if placeholder.shape.ndims else [6]
    values = rng.randint(0, 3, shape) if placeholder.dtype.is_integer else rng.normal(size=shape)
    return values.astype(placeholder.dtype.as_numpy_dtype)


def record(name, folder):
    loss, train, fetched = CASES[name]()
    graph, start = tf.get_default_graph(), tf.global_variables_initializer()
    inputs = [op.outputs[0] for op in graph.get_operations() if op.type == "Placeholder"]
    owners = [v.op.name for v in tf.trainable_variables()]
    slots = ("beta1_power", "beta2_power", *(owner + "/" for owner in owners))
    variables = [v for v in tf.global_variables() if not v.op.name.startswith(slots)]
    feeds = [{x: feed(x) for x in inputs} for _ in range(STEPS)]
    arrays = {"graph": np.frombuffer(graph.as_graph_def().SerializeToString(), "uint8"), "loss_name": loss.op.name}
    arrays.update({"feed/" + x.op.name: [step[x] for step in feeds] for x in inputs})
    with tf.Session() as session:
        session.run(start)
        arrays.update({"initial/" + v.op.name: session.run(v) for v in variables})
        arrays.update({"fetch/" + y.op.name: session.run(y, feeds[0]) for y in fetched})
        arrays["losses"] = []
        for step in feeds:  # apart, since an update may overwrite a variable that the loss has yet to read
            arrays["losses"].append(session.run(loss, step))
            session.run(train, step)
        arrays.update({"final/" + v.op.name: session.run(v) for v in variables})
    np.savez_compressed(str(folder / (name + "-tf" + tf.__version__[0])), **arrays)
    if name == "adagrad" and tf.__version__[0] == "1":
        tf.train.write_graph(graph, str(folder), "adagrad.pbtxt")
        tf.train.export_meta_graph(str(folder / "adagrad.meta"))


if __name__ == "__main__":
    import tensorflow.compat.v1 as tf

    tf.disable_eager_execution()
    tf.disable_control_flow_v2()
    for name in CASES:
        if name != "batch_norm" or tf.__version__[0] == "1":  # TensorFlow 2 no longer has tf.layers
            rng = np.random.RandomState(0)
            with tf.Graph().as_default():
                tf.set_random_seed(0)
                record(name, Path(__file__).parent / "fixtures")

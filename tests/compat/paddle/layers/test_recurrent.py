"""Recurrent layers, groups, generation and CRFs, against NumPy."""

import io

import numpy as np
import pytest

from compat import ConversionError, ConversionWarning
from compat.paddle import v2 as paddle
from compat.paddle.v2 import activation, attr, data_type, layer, networks
from tests.compat.paddle import formulas
from tests.compat.paddle.formulas import close, differences, infer_each, randomised, sigmoid, softmax, summed_gradients


def sequences(rng, width):
    return [rng.standard_normal((length, width)) for length in (4, 1, 3)]


@pytest.mark.parametrize(
    ("blocks", "build", "formula"),
    [
        (
            4,
            lambda x: layer.lstmemory(x, "r", reverse=True, act=activation.Sigmoid()),
            lambda x, w, b: formulas.lstm(x, w, b, reverse=True, act=sigmoid),
        ),
        (3, lambda x: layer.grumemory(x, name="r"), formulas.gru),
        (
            1,
            lambda x: layer.recurrent(x, name="r", reverse=True),
            lambda xs, w, b: formulas.scan(lambda x, h: (np.tanh(x + h @ w + b[0]),), xs, (np.zeros(2),), True),
        ),
    ],
    ids=["lstm", "gru", "simple"],
)
def test_recurrent_layers_and_their_gradients(rng, blocks, build, formula):
    y = build(layer.data("x", data_type.dense_vector_sequence(2 * blocks)))
    cost = layer.square_error_cost(y, layer.data("target", data_type.dense_vector_sequence(2)))
    (parameters, p), samples = (
        randomised(cost, rng),
        list(zip(sequences(rng, 2 * blocks), sequences(rng, 2), strict=True)),
    )

    def total():
        return sum(((formula(x, p["_r.w0"], p["_r.wbias"]) - target) ** 2).sum() for x, target in samples)

    event, gradients = summed_gradients(cost, parameters, samples)
    close(event.cost, total() / 3)
    close(gradients, differences(total, p))


def test_composite_networks_and_groups(rng):
    x = layer.data("x", data_type.dense_vector_sequence(4))
    row = layer.data("row", data_type.dense_vector(4))

    def step(now):
        before = layer.memory(None, 4, boot_bias=attr.Param("boot"), boot_bias_active_type=activation.Tanh())
        total = layer.addto([now, before, row], name="total")
        before.set_input(total)
        return total, layer.fc(total, 1, name="side", bias_attr=False)

    layers = [
        networks.bidirectional_lstm(x, 2, "bi"),
        networks.simple_gru(x, 2, "g", reverse=True),
        networks.lstmemory_group(x, name="l", param_attr=attr.Param("u"), lstm_bias_attr=attr.Param("peep")),
        *layer.recurrent_group(step, x, name="sums"),
    ]
    (parameters, p), xs, rows = randomised(layers, rng), sequences(rng, 4), rng.standard_normal((3, 4))

    def side(x, name):
        return formulas.lstm(x @ p[f"_lstm_transform_{name}.w0"], p[f"_{name}.w0"], p[f"_{name}.wbias"], "bw" in name)

    inner = "_g@g_recurrent_group"
    sums = np.vstack([np.tanh(p["boot"]) + (x + row).cumsum(0) for x, row in zip(xs, rows, strict=True)])
    expected = [
        [np.hstack([side(x, "bi_fw")[-1], side(x, "bi_bw")[0]]) for x in xs],
        np.vstack([formulas.gru(x @ p["_g_transform.w0"], p[f"{inner}.w0"], p[f"{inner}.wbias"], True) for x in xs]),
        np.vstack([formulas.lstm(x, p["u"], np.append(np.zeros(4), p["peep"])) for x in xs]),
        sums,
        np.tanh(sums @ p["_side@sums.w0"]),
    ]
    for actual, values in zip(infer_each(layers, parameters, list(zip(xs, rows, strict=True))), expected, strict=True):
        close(actual, values)


def test_a_memory_of_a_sequence_is_refused_in_the_releases_that_had_one():
    def running_total():
        def step(now):
            return layer.addto([now, layer.memory("total", 1, is_seq=True)], name="total")

        total = layer.recurrent_group(step, layer.data("x", data_type.dense_vector_sequence(1)))
        return paddle.infer(total, paddle.parameters.create(total), [([[1], [2]],)])

    with pytest.warns(ConversionWarning, match="is_seq=True has no effect"):
        close(running_total(), [[1], [3]])
    paddle.init(version="0.10")
    with pytest.raises(ConversionError, match="holds a sequence"):
        running_total()


WORDS = 4


def translator(**search):
    source = layer.data("source", data_type.integer_value_sequence(WORDS))
    encoded = layer.embedding(source, 2, param_attr=attr.Param("words"))
    boot = layer.first_seq(encoded)

    def step(encoded, word):
        state = layer.memory("state", 2, boot_layer=boot)
        context = networks.simple_attention(encoded, encoded, state, name="look")
        gates = layer.fc([context, word], 6, activation.Linear(), "gates", bias_attr=False)
        return layer.fc(layer.gru_step(gates, state, name="state"), WORDS, activation.Softmax(), "next")

    if search:
        inputs = [layer.StaticInput(encoded), layer.GeneratedInput(WORDS, "words", 2)]
        return layer.beam_search(step, inputs, bos_id=0, eos_id=1, name="d", **search)
    given, wanted = (layer.data(name, data_type.integer_value_sequence(WORDS)) for name in ("given", "wanted"))
    words = layer.embedding(given, 2, param_attr=attr.Param("words"))
    return layer.classification_cost(layer.recurrent_group(step, [layer.StaticInput(encoded), words], name="d"), wanted)


def next_words(p, source, given):
    """The log-probabilities that follow each of the words ``given``."""
    encoded = p["words"][source]
    state, rows = encoded[0], []
    for word in given:
        weights = softmax(np.tanh(state @ p["_look_transform@d.w0"] + encoded) @ p["_look_softmax@d.w0"][:, 0])
        gates = weights @ encoded @ p["_gates@d.w0"] + p["words"][word] @ p["_gates@d.w1"]
        state = formulas.gru_step(gates, state, p["_state@d.w0"], p["_state@d.wbias"])
        rows.append(np.log(softmax(state @ p["_next@d.w0"] + p["_next@d.wbias"][0])))
    return np.array(rows)


def test_an_attention_decoder_trains_with_a_shared_embedding(rng):
    cost = translator()
    parameters, p = randomised(cost, rng)
    samples = [([2, 3, 2], [0, 3], [3, 1]), ([3], [0, 2, 2, 3], [2, 2, 3, 1])]

    def total():
        return -sum(next_words(p, source, given)[range(len(given)), wanted].sum() for source, given, wanted in samples)

    event, gradients = summed_gradients(cost, parameters, samples)
    close(event.cost, total() / 2)
    close(gradients, differences(total, p))


def searched(p, source, width, longest):
    live, ended = [(0.0, [])], []
    while live:
        grown = []
        for score, path in live:
            gains = next_words(p, source, [0, *path])[-1]
            for word in np.argsort(-gains)[:width].tolist():
                (ended if word == 1 or len(path) + 1 == longest else grown).append((score + gains[word], [*path, word]))
        live = sorted(grown, reverse=True)[:width]
        ended = [path for path in ended if not live or path[0] >= live[-1][0]]
    return sorted(ended, reverse=True)[:width]


def test_beam_search(rng):
    generator = translator(beam_size=3, max_length=5)
    (parameters, p), sources = randomised(generator, rng, 1.0), [[2, 3, 2], [3]]
    paddle.topology.Topology(generator).serialize_for_inference(stream := io.BytesIO())
    inference = paddle.inference.Inference(parameters, fileobj=io.BytesIO(stream.getvalue()))
    scores, ids = inference.infer([(source,) for source in sources], field=["prob", "id"])
    expected = [searched(p, source, 3, 5) for source in sources]
    close(scores, [[score for score, _ in paths] for paths in expected])
    assert ids.tolist() == [x for paths in expected for _, path in paths for x in (len(path), *path, -1)]


def test_crf_cost_gradient_and_decoding(rng):
    x, tags = layer.data("x", data_type.dense_vector_sequence(2)), layer.data("t", data_type.integer_value_sequence(3))
    scores = layer.fc(x, 3, activation.Linear(), "s", bias_attr=False)
    cost = layer.crf(scores, tags, param_attr=attr.Param("w"))
    decoded = layer.crf_decoding(scores, 3, tags, attr.Param("w"))
    paddle.evaluator.sum(decoded, "errors")
    parameters, p = randomised(cost, rng, 1.0)
    samples = list(zip(sequences(rng, 2), [(0, 2, 1, 1), (2,), (1, 0, 0)], strict=True))

    def paths():
        return [(formulas.crf_scores(x @ p["_s.w0"], p["w"]), true) for x, true in samples]

    def total():
        return sum(np.log(np.exp(list(all_paths.values())).sum()) - all_paths[true] for all_paths, true in paths())

    best = np.concatenate([max(all_paths, key=all_paths.get) for all_paths, _ in paths()])
    assert paddle.infer(decoded, parameters, [sample[:1] for sample in samples], field="id").tolist() == best.tolist()
    event, gradients = summed_gradients(cost, parameters, samples, extra_layers=decoded)
    close(event.cost, total() / 3)
    close(gradients, differences(total, p))
    close(event.metrics, {"errors": (best != np.concatenate([true for _, true in samples])).mean()})

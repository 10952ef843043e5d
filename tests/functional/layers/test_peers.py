"""The newer general layers against Flax's, in value and in gradient."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen

from functional import Signal, Spec
from functional.core.layer import unprefixed
from functional.layers import (
    GRU,
    Bidirectional,
    FinalState,
    LayerNorm,
    LearnedPositions,
    MultiHeadAttention,
    Reshape,
    SinusoidalPositions,
    TransformerBlock,
)

X, MEMORY = (np.random.default_rng(n).normal(size=(2, n, 4)).astype("float32") for n in (5, 3))
MASK = np.array([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]], "float32")
KEY = np.zeros(2, "uint32")


def drawn(layer, *inputs):
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: layer.init(KEY, *(Spec(x.shape) for x in inputs)))
    return {name: rng.normal(0, 0.5, each.shape).astype("float32") for name, each in shapes.items()}


def agree(layer, peer, *others):
    """``layer`` is given NaN in its padding, and ``peer`` is not."""
    params, dirty = drawn(layer, X, *(x.value for x in others)), np.where(MASK[..., None], X, np.nan)

    def both(params):
        sides = (lambda p: layer(p, dirty, *others, mask=MASK)), peer
        return [(y, back(jnp.cos(y))) for y, back in (jax.vjp(side, params) for side in sides)]

    for ours, theirs in zip(*map(jax.tree.leaves, jax.jit(both)(params)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5, rtol=1e-5, equal_nan=False)


def flax_gru(params, reverse=False):
    (w, u, b) = (dict(zip("rzn", jnp.split(params[name], 3, -1), strict=True)) for name in "wub")
    cell = {f"i{g}": {"kernel": w[g], "bias": b[g]} for g in "rzn"} | {f"h{g}": {"kernel": u[g]} for g in "rzn"}
    cell["hn"]["bias"] = params["recurrent_b"]
    rnn = linen.RNN(linen.GRUCell(3), return_carry=True, reverse=reverse, keep_order=True)
    return rnn.apply({"params": {"cell": cell}}, X, seq_lengths=MASK.sum(1).astype(int))


def flax_attention(params, x, memory, allowed, heads=2):
    own = {}
    for name in ("query", "key", "value"):
        w, b = params[f"{name}/w"], params[f"{name}/b"]
        own[name] = {"kernel": w.reshape(len(w), heads, -1), "bias": b.reshape(heads, -1)}
    w, b = params["output/w"], params["output/b"]
    own["out"] = {"kernel": w.reshape(heads, -1, len(b)), "bias": b}
    module = linen.MultiHeadDotProductAttention(heads, qkv_features=len(w), out_features=len(b))
    return module.apply({"params": own}, x, memory, mask=allowed) * MASK[..., None]


def flax_norm(params, x):
    return linen.LayerNorm(1e-5).apply({"params": {"scale": params["scale"], "bias": params["offset"]}}, x)


def test_gru():
    agree(GRU(3), lambda params: flax_gru(params)[1] * MASK[..., None])


def test_gru_that_resets_first_follows_the_paper():
    layer = GRU(3, reset_after=False)
    params, h = drawn(layer, X), np.zeros((2, 3))
    (w_r, w_z, w_c), (u_r, u_z, u_c), (b_r, b_z, b_c) = (np.split(params[name], 3, -1) for name in "wub")
    for x in X.swapaxes(0, 1):
        r, z = (1 / (1 + np.exp(-a)) for a in (x @ w_r + h @ u_r + b_r, x @ w_z + h @ u_z + b_z))
        h = z * h + (1 - z) * np.tanh(x @ w_c + (r * h) @ u_c + b_c)
    np.testing.assert_allclose(jax.jit(FinalState(layer))(params, X), h, atol=1e-6)


@pytest.mark.parametrize(("mode", "join"), [("concat", np.hstack), ("add", sum)])
def test_both_final_states_have_read_the_whole_sequence(mode, join):
    layer = FinalState(Bidirectional(GRU(3), mode))
    params = drawn(layer, X)
    ends = [flax_gru(unprefixed(name, params), name == "backward")[0] for name in ("forward", "backward")]
    np.testing.assert_allclose(jax.jit(layer)(params, X, mask=MASK), join(ends), atol=1e-6)


def test_layer_norm():
    agree(LayerNorm(), lambda params: flax_norm(params, X) * MASK[..., None])


def test_attention_to_another_sequence():
    mask = np.array([[1, 0, 1], [1, 1, 1]], "float32")
    layer, memory = MultiHeadAttention(2, features=5, head_size=3), np.where(mask[..., None], MEMORY, np.nan)
    agree(layer, lambda params: flax_attention(params, X, MEMORY, mask[:, None, None]), Signal(memory, mask))


def test_a_causal_block_with_its_norms_first():
    """The other order is BERT's, which the zoo's tests compare with `transformers`."""

    def peer(params):
        normed, allowed = flax_norm(unprefixed("attention_norm", params), X), MASK[:, None, None] * np.tri(5)
        x = X + flax_attention(unprefixed("attention", params), normed, normed, allowed)
        hidden = flax_norm(unprefixed("output_norm", params), x) @ params["expand/w"] + params["expand/b"]
        return (x + linen.gelu(hidden, False) @ params["contract/w"] + params["contract/b"]) * MASK[..., None]

    agree(TransformerBlock(2, norm_first=True, causal=True), peer)


def test_padding_changes_no_draw_of_attention_dropout():
    layer = MultiHeadAttention(2, dropout=0.5)
    params, run = drawn(layer, X), jax.jit(layer)
    padded = run(params, X, mask=MASK, key=KEY)
    np.testing.assert_allclose(padded[1, :2], run(params, X[:, :2], key=KEY)[1], atol=1e-6)
    assert not np.allclose(padded, run(params, X, mask=MASK), atol=0.01)


def test_positions_count_only_unmasked_steps():
    t, i = np.arange(2)[:, None], np.arange(2)
    waves = np.stack([np.sin(t / 10_000 ** (2 * i / 4)), np.cos(t / 10_000 ** (2 * i / 4))], -1).reshape(2, 4)
    for layer, params in ((SinusoidalPositions(), {}), (LearnedPositions(5), {"w": np.resize(waves, (5, 4))})):
        y = jax.jit(layer)(params, X, mask=MASK[:, ::-1])[1]
        np.testing.assert_allclose(y, [*np.zeros((3, 4)), *(X[1, 3:] + waves)], atol=1e-6)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (LearnedPositions(4), "has 4 positions, which is fewer than the 5 steps"),
        (MultiHeadAttention(3), "3 heads do not divide 4 features"),
        (Reshape((10, 2)), "its mask does not fit the new shape"),
    ],
)
def test_refusals(layer, message):
    with pytest.raises(ValueError, match=message):
        jax.eval_shape(lambda: layer(drawn(layer, X), X, mask=MASK))

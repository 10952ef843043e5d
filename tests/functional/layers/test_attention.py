import numpy as np

from functional import Context, Signal
from functional.layers.attention import DotAttention


def attend(*inputs):
    return DotAttention(0.5).forward({}, {}, None, inputs, Context(2))[0].value


def test_attention_weighs_only_the_unmasked_steps(rng):
    query, keys, values = (rng.normal(size=shape).astype("float32") for shape in ((2, 4), (2, 3, 4), (2, 3, 5)))
    mask = np.array([[1, 1, 0], [0, 0, 0]], "float32")
    keys[mask == 0] = values[mask == 0] = np.nan
    weights = np.exp(keys[0, :2] @ query[0] / 2)
    weights /= weights.sum()
    np.testing.assert_allclose(attend(Signal(query), Signal(keys, mask)), [[*weights, 0], [0, 0, 0]], atol=1e-6)
    y = attend(Signal(query), Signal(keys, mask), Signal(values))
    np.testing.assert_allclose(y, [weights @ values[0, :2], np.zeros(5)], atol=1e-6)

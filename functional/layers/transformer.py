"""The block that a Transformer is a stack of."""

from dataclasses import KW_ONLY, dataclass

from functional.activations import GELU, Activation
from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params, derive_key, prefixed, unprefixed
from functional.core.signals import Signal, Spec, fill_padding
from functional.initializers import Initializer, XavierNormal
from functional.layers.attention import MultiHeadAttention
from functional.layers.dense import Dense
from functional.layers.noise import Dropout
from functional.layers.normalization import LayerNorm
from functional.schedules import Scalar


@dataclass(frozen=True)
class TransformerBlock(Layer):
    """Self-attention and then two dense layers, each with a shortcut: ``[batch, time, n] -> [batch, time, n]``.

    The parameters carry the names of the parts, as in ``attention/query/w`` and ``expand/b``::

        x = attention_norm(x + dropout(attention(x)))
        y = output_norm(x + dropout(contract(activation(expand(x)))))

    >>> import jax
    >>> from functional import Graph, Input, init
    >>> graph = Graph.sequential(Input("x", (None, 8)), {"block": TransformerBlock(heads=2)})
    >>> jax.eval_shape(lambda: init(graph)).params["block"]["expand/w"].shape
    (8, 32)

    Attributes:
        hidden: The size between the two dense layers; ``4 * n`` unless given.
        attention_dropout: That of the attention's weights.
        norm_first: Whether each norm is applied to its branch's input instead, which makes deep stacks easier to train.
        causal: Whether a step sees only the steps up to its own.
    """

    heads: int
    hidden: int | None = None
    activation: Activation = GELU()
    _: KW_ONLY
    dropout: Scalar = 0.0
    attention_dropout: Scalar = 0.0
    norm_first: bool = False
    causal: bool = False
    eps: float = 1e-5
    weight_init: Initializer = XavierNormal()

    streamable, multiplies_matrices = False, True

    def __post_init__(self) -> None:
        self.parts(self.heads)

    def parts(self, n: int) -> dict[str, Layer]:
        """The layers that it is made of, for ``n`` features."""
        draw = self.weight_init
        return {
            "attention": MultiHeadAttention(
                self.heads, causal=self.causal, dropout=self.attention_dropout, weight_init=draw
            ),
            "attention_dropout": Dropout(self.dropout),
            "attention_norm": LayerNorm(self.eps),
            "expand": Dense(self.hidden or 4 * n, self.activation, weight_init=draw, zero_masked=False),
            "contract": Dense(n, weight_init=draw),
            "output_dropout": Dropout(self.dropout),
            "output_norm": LayerNorm(self.eps),
        }

    def init(self, key: Key, x: Spec) -> Params:
        params: Params = {}
        for name, part in self.parts(x.features).items():
            given = Spec((None, self.hidden or 4 * x.features)) if name == "contract" else x
            params |= prefixed(name, part.init(derive_key(key, name), given))
        return params

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (x,) = inputs
        parts = self.parts(x.value.shape[-1])

        def through(y: Signal, *names: str) -> Signal:
            for name in names:
                y = parts[name].forward(unprefixed(name, params), {}, None, (y,), context.child(name))[0]
            return y

        def shortcut(y: Signal, norm: str, *branch: str) -> Signal:
            if self.norm_first:
                return Signal(fill_padding(y.value + through(y, norm, *branch).value, y.mask), y.mask)
            return through(Signal(y.value + through(y, *branch).value, y.mask), norm)

        x = shortcut(x, "attention_norm", "attention", "attention_dropout")
        return shortcut(x, "output_norm", "expand", "contract", "output_dropout"), statistics, carry

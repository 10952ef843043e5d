"""The layers, weights and tokeniser of a BERT or DistilBERT encoder."""

from typing import TYPE_CHECKING

from functional.activations import GELU, Activation, ReLU, Swish
from functional.layers import Embedding, LearnedPositions, TransformerBlock
from zoo.pretrained.files import Location, Pretrained, Weights

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_ACTIVATIONS: dict[str, Activation] = {"gelu": GELU(), "relu": ReLU(), "silu": Swish(), "swish": Swish()}
# What BERT and DistilBERT call each setting, and each part of a block.
_NAMES = {
    "width": ("hidden_size", "dim"),
    "depth": ("num_hidden_layers", "n_layers"),
    "heads": ("num_attention_heads", "n_heads"),
    "hidden": ("intermediate_size", "hidden_dim"),
    "activation": ("hidden_act", "activation"),
    "blocks": ("encoder.layer", "transformer.layer"),
}
_PARTS = {
    "attention/query": ("attention.self.query", "attention.q_lin"),
    "attention/key": ("attention.self.key", "attention.k_lin"),
    "attention/value": ("attention.self.value", "attention.v_lin"),
    "attention/output": ("attention.output.dense", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "expand": ("intermediate.dense", "ffn.lin1"),
    "contract": ("output.dense", "ffn.lin2"),
    "output_norm": ("output.LayerNorm", "output_layer_norm"),
}


class Bert(Pretrained):
    """An encoder, without the pooler or the head that it may have been saved with."""

    def __init__(self, location: Location) -> None:
        super().__init__(location, ("bert", "distilbert"))
        self.choice("position_embedding_type", "absolute", ["absolute"])
        self.choice("is_decoder", False, [False])
        self._names = {ours: theirs[self.kind == "distilbert"] for ours, theirs in (_NAMES | _PARTS).items()}
        self.depth: int = self.setting(self._names["depth"])
        self.embedding = Embedding(self.setting("vocab_size"), self.setting(self._names["width"]))
        self.positions = LearnedPositions(self.setting("max_position_embeddings"))

    def block(self, dropout: float) -> TransformerBlock:
        """Each of its blocks."""
        return TransformerBlock(
            self.setting(self._names["heads"]),
            self.setting(self._names["hidden"]),
            _ACTIVATIONS[self.choice(self._names["activation"], "gelu", _ACTIVATIONS)],
            dropout=dropout,
            attention_dropout=dropout,
            eps=self.config.get("layer_norm_eps", 1e-12) if self.kind == "bert" else 1e-12,
        )

    def params(self) -> dict[str, Weights]:
        """By node. Every token is of BERT's first segment, so that segment's vector is added to the positions."""
        segment = self["embeddings.token_type_embeddings.weight"][0] if self.kind == "bert" else 0
        params = {
            "embedding": {"w": self["embeddings.word_embeddings.weight"]},
            "positions": {"w": self["embeddings.position_embeddings.weight"] + segment},
            "embedding_norm": self.norm("embeddings.LayerNorm"),
        }
        for index in range(self.depth):
            block = params[f"block{index + 1}"] = {}
            for part in _PARTS:
                read = self.norm if part.endswith("norm") else self.dense
                arrays = read(f"{self._names['blocks']}.{index}.{self._names[part]}")
                block |= {f"{part}/{name}": array for name, array in arrays.items()}
        return params

    def tokenizer(self, max_length: int) -> tuple["Tokenizer", int]:
        """The tokeniser, set to cut texts at ``max_length`` ids, and the id of its padding."""
        from tokenizers import BertWordPieceTokenizer, Tokenizer, normalizers

        settings, whole, words = self.json("tokenizer_config.json"), "tokenizer.json", "vocab.txt"
        if not (self.folder / whole).exists():
            if not (self.folder / words).exists():
                raise self.error(f"has neither a {whole} nor a {words}")
            self._require_word_pieces(settings)
        try:
            if (self.folder / whole).exists():
                tokenizer = Tokenizer.from_file(str(self.folder / whole))
            else:
                tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(str(self.folder / words)).to_str())
        except Exception as error:  # the library raises no narrower kind
            raise self.error(f"has a damaged tokeniser: {error}") from error
        if isinstance(tokenizer.normalizer, normalizers.BertNormalizer):  # as in transformers, the settings prevail
            options = {"do_lower_case": "lowercase", "tokenize_chinese_chars": "handle_chinese_chars"}
            for name in settings.keys() & {*options, "strip_accents"}:
                setattr(tokenizer.normalizer, options.get(name, name), settings[name])
        if (size := tokenizer.get_vocab_size()) > self.embedding.vocabulary:
            raise self.error(f"has a tokeniser of {size} ids, but only {self.embedding.vocabulary} embeddings")
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(max_length, self.positions.length))
        names = settings.get("pad_token"), "[PAD]", "<pad>"
        known = (tokenizer.token_to_id(name) for name in names if isinstance(name, str))
        return tokenizer, next((found for found in known if found is not None), self.config.get("pad_token_id") or 0)

    def _require_word_pieces(self, settings: dict[str, object]) -> None:
        kind = settings.get("tokenizer_class") or self.config.get("tokenizer_class") or "BertTokenizer"
        if str(kind).removeprefix("Distil").removesuffix("Fast") != "BertTokenizer":
            raise self.error(f"cuts its text with a {kind}, for which it needs a tokenizer.json")

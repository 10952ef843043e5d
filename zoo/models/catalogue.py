"""The architectures by name."""

from dataclasses import fields
from difflib import get_close_matches
from typing import Any

import optax
from jax import Array

from functional import Model
from functional.optimizers import Optimizer
from zoo.models.base import Architecture, is_count
from zoo.models.bilstm import BiLSTM
from zoo.models.char_lstm import CharLSTM
from zoo.models.lenet import LeNet
from zoo.models.resnet50 import ResNet50
from zoo.models.seq2seq import Seq2Seq
from zoo.models.text_cnn import TextCNN
from zoo.models.transformer import Transformer
from zoo.models.vgg16 import VGG16

_ARCHITECTURES: dict[str, type[Architecture]] = {
    "text_cnn": TextCNN,
    "bilstm": BiLSTM,
    "seq2seq": Seq2Seq,
    "char_lstm": CharLSTM,
    "lenet": LeNet,
    "vgg16": VGG16,
    "resnet50": ResNet50,
    "transformer": Transformer,
}


def init(
    num_labels: int,
    seed: int | Array = 0,
    *,
    architecture: str = "text_cnn",
    optimizer: Optimizer | optax.GradientTransformation | None = None,
    **options: Any,
) -> Model:
    """A fresh model with an optimiser that suits it, ready to train.

    Args:
        num_labels: The number of classes or of regression targets; for ``seq2seq`` and ``char_lstm``, of ids to write.
        seed: An integer or a key. It may be traced, so ``jax.vmap`` over seeds makes an ensemble.
        architecture: ``text_cnn``, ``bilstm``, ``transformer``, ``seq2seq``, ``char_lstm``, ``lenet``, ``vgg16`` or
            ``resnet50``.
        optimizer: One of `functional.optimizers`, or any optax transformation, in place of the architecture's own.
        options: Those that `architectures` lists for it.
    """
    known = architectures()
    if architecture not in known:
        raise ValueError(f"there is no architecture {_choices(architecture, list(known))}")
    for name in options:
        if name not in known[architecture]:
            raise TypeError(f"{architecture} has no option {_choices(name, list(known[architecture]))}")
        if options.get("pretrained") is not None and name in _ARCHITECTURES[architecture].fixed_if_pretrained:
            raise ValueError(f"the pretrained model decides {name}: leave that option out")
    recipe = _ARCHITECTURES[architecture](**options)
    if not is_count(num_labels) or num_labels < recipe.fewest_labels:
        raise ValueError(f"num_labels must be a whole number of at least {recipe.fewest_labels}, not {num_labels!r}")
    model = recipe.build(int(num_labels), seed)
    return model if optimizer is None else model.with_optimizer(optimizer)


def architectures() -> dict[str, dict[str, Any]]:
    """Each architecture's options, with their defaults.

    >>> architectures()["lenet"]
    {'task': 'classification', 'input_shape': (28, 28, 1)}
    """
    return {name: {option.name: option.default for option in fields(kind)} for name, kind in _ARCHITECTURES.items()}


def _choices(wrong: object, names: list[str]) -> str:
    hint = "".join(f" (did you mean {name!r}?)" for name in get_close_matches(str(wrong).lower(), names, 1))
    return f"{wrong!r}{hint}; choose from {', '.join(names)}"

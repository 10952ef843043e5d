import doctest
import re

import pytest

from functional import Layer, layers

PUBLIC = [getattr(layers, name) for name in layers.__all__]
BASES = (layers.Pretrainable, layers.Recurrent)


@pytest.mark.parametrize("layer", [kind for kind in PUBLIC if issubclass(kind, Layer) and kind not in BASES])
def test_every_public_layer_gives_shapes_and_an_example(layer):
    """pytest runs the examples themselves as doctests."""
    examples = doctest.DocTestParser().get_examples(layer.__doc__)
    assert any(f"{layer.__name__}(" in example.source for example in examples)
    assert any(example.want for example in examples)
    assert re.search(r"\[(batch|\.\.\.)[^`]* -> |any shape|``\[batch", layer.__doc__, re.IGNORECASE)

"""Figures for whole sequences that a model writes, against those that it should have written."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from functional.data.batch import Batch
from functional.generation.decoding import Decoding, generate
from functional.model import Model

Ids = Sequence[int]
Pairs = Sequence[tuple[Ids, Ids]]
"""The actual sequence and the written one, for each example."""


def written_pairs(model: Model, batch: Batch) -> Iterator[tuple[Ids, Ids]]:
    """Each example's labels, without padding and the end id, and what the model writes greedily."""
    graph, decoding = model.graph, model.attachment(Decoding) or Decoding()
    (feedback,) = (port for port in graph.inputs if port.name == (decoding.feedback or graph.inputs[-1].name))
    output = graph.outputs[0]
    labels, mask = output.read(batch.labels[output.name], batch.label_mask.get(output.name))
    ids, fed = np.asarray(labels if labels.ndim == 2 else labels.argmax(-1)), batch.inputs[feedback.name]
    masks = mask, feedback.read(fed, batch.input_mask.get(feedback.name)).mask
    counted = np.all([ids != decoding.end_id, *(np.asarray(each) != 0 for each in masks if each is not None)], 0)
    sources, masks_of_sources = (
        {name: x for name, x in field.items() if name != feedback.name} for field in (batch.inputs, batch.input_mask)
    )
    longest = 2 << max(ids.shape[1] - 1, 31).bit_length()
    written = generate(model, sources, mask=masks_of_sources, max_length=longest)
    for actual, kept, row, length in zip(ids, counted, written.ids, written.lengths, strict=True):
        yield actual[kept].tolist(), row[:length].tolist()


def word_error(pairs: Pairs) -> float:
    """The fewest substitutions, insertions and deletions that mend the written sequences, for each actual token."""
    return sum(_edit_distance(*pair) for pair in pairs) / max(sum(len(actual) for actual, _ in pairs), 1)


def sequence_error(pairs: Pairs) -> float:
    """The share of sequences with any mistake."""
    return sum(actual != written for actual, written in pairs) / len(pairs)


def bleu(pairs: Pairs) -> float:
    """sacrebleu's corpus BLEU, from 0 to 100, over the model's own tokens."""
    from sacrebleu.metrics.bleu import BLEU

    actual, written = ([" ".join(map(str, ids)) for ids in side] for side in zip(*pairs, strict=True))
    return float(BLEU(tokenize="none").corpus_score(written, [actual]).score)


FIGURES: dict[str, Callable[[Pairs], float]] = {each.__name__: each for each in (word_error, sequence_error, bleu)}


def _edit_distance(actual: Ids, written: Ids) -> int:
    places = distances = np.arange(len(written) + 1)
    for token in actual:
        replaced_or_missing = np.minimum(distances[:-1] + np.not_equal(written, token), distances[1:] + 1)
        distances = np.minimum.accumulate(np.append(distances[0] + 1, replaced_or_missing) - places) + places
    return int(distances[-1])

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from functional.generation.search import beam_search, follow

END, STEPS = 0, 4


@pytest.fixture
def table(rng):
    """Log-probabilities of the next of three ids, by example and by the ids so far, read as a number in base 3."""
    return np.log(rng.dirichlet(np.ones(3) * 2, (6, 2 * 3**STEPS))).astype("float32")


def search(function, table, *arguments, **options):
    def step(state, ids):
        example, number = state[0], 3 * state[1] + ids
        return jnp.asarray(table)[example, number], (example, number)

    start = step((jnp.arange(6), jnp.zeros(6, "int32")), jnp.ones(6, "int32"))
    return jax.device_get(function(step, *start, *arguments, max_length=STEPS, end_id=END, **options))


def score(table, path):
    return sum(table[int("".join(map(str, (1, *path[:t]))), 3), token] for t, token in enumerate(path))


def found(paths, example):
    return [tuple(ids[:n]) for ids, n in zip(paths.ids[example].tolist(), paths.lengths[example], strict=True) if n]


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_wide_beam_ranks_every_sequence_as_enumeration_does(table, penalty):
    every = [(*head, END) for n in range(STEPS) for head in itertools.product((1, 2), repeat=n)]
    every += itertools.product((1, 2), repeat=STEPS)
    paths = search(beam_search, table, width=40, length_penalty=penalty)
    for example, own in enumerate(table):
        expected = sorted(every, key=lambda path, own=own: -score(own, path) / len(path) ** penalty)
        assert found(paths, example) == expected
        np.testing.assert_allclose(paths.scores[example, :31], [score(own, path) for path in expected], rtol=1e-5)
    assert (paths.scores[:, 31:] == -np.inf).all()


@pytest.mark.parametrize("drop_behind", [False, True])
def test_a_narrow_beam_equals_the_same_search_on_lists(table, drop_behind):
    paths = search(beam_search, table, width=2, drop_behind=drop_behind)
    for example, own in enumerate(table):

        def best(paths, own=own):
            return sorted(paths, key=lambda candidate: -score(own, candidate))[:2]

        live, ended = [()], []
        while live:
            grown = [child for parent in live for child in best([(*parent, token) for token in range(3)])]
            ended += [path for path in grown if path[-1] == END or len(path) == STEPS]
            live = best([path for path in grown if path not in ended])
            if drop_behind and live:
                ended = [path for path in ended if score(own, path) >= score(own, live[-1])]
        assert found(paths, example) == best(ended)


def test_a_beam_of_one_is_greedy(table):
    greedy = search(follow, table, lambda log_probs, time: log_probs.argmax(-1))
    assert len(set(greedy.lengths.ravel())) > 1
    jax.tree.map(np.testing.assert_array_equal, search(beam_search, table, width=1), greedy)

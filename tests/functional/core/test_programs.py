import numpy as np
import pytest

from functional.core import programs


@pytest.fixture
def counted(monkeypatch):
    monkeypatch.setattr(programs, "_MOST_NEW", 3)
    monkeypatch.setattr(programs, "_MOST", 12)
    traced = []
    return programs.bounded_jit(lambda x: traced.append(x.shape) or x), traced


def test_ever_new_shapes_keep_few_programs(counted):
    function, _ = counted
    for size in range(10):
        assert function(np.ones(size)).shape == (size,)
        assert function._cache_size() <= 3


def test_shapes_that_come_back_settle_down(counted):
    function, traced = counted
    for _ in range(3):
        traced.clear()
        for size in range(8):
            function(np.ones(size))
    assert traced == []


def test_programs_go_when_the_mappings_run_short(counted, monkeypatch):
    function, _ = counted
    function(np.ones(1))
    function(np.ones(2))
    monkeypatch.setattr(programs, "_MOST_MAPPINGS", -1)
    monkeypatch.setattr(
        programs, "_everywhere", [each for each in programs._everywhere if each._clear == function.clear_cache]
    )
    function(np.ones(3))
    assert function._cache_size() <= 1

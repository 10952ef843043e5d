import pytest

from tests.functional.tiny import run_python

TRAIN = """
import jax, functional
from tests.functional.kernels.test_native_calls import every_kernel
jax.monitoring.register_event_listener(lambda event, **_: print(event))
model, batch = every_kernel()  # compiles, before the cache is on
print(functional.cache_compilations(), float(functional.train_step(model, batch)[1]))
"""


@pytest.mark.slow
def test_a_second_process_compiles_no_train_step(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    first, second = run_python("-c", TRAIN), run_python("-c", TRAIN)
    assert "cache_misses" in first
    assert "cache_hits" in second
    assert first.splitlines()[-1] == second.splitlines()[-1]
    assert second.splitlines()[-1].startswith(f"{tmp_path}/.cache/dl4jax/compiled ")

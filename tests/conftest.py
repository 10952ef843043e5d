import os
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

# Seeded, and with no deadline, because the first example of a property compiles.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

# An empty name keeps the commands under test from caching their compilations in the user's home.
jax.config.update("jax_compilation_cache_dir", os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", ""))

# On a GPU the workers share its memory, and sums must have a fixed order for runs to be compared bit by bit.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_deterministic_ops=true")


@pytest.fixture(autouse=True)
def _quick_compilation(request):
    """Compiling is most of the quick suite's time. Slow tests run the optimised code that users get."""
    jax.config.update("jax_disable_most_optimizations", request.node.get_closest_marker("slow") is None)


@pytest.fixture(autouse=True, scope="module")
def _full_precision(request):
    """An accelerator rounds the factors of a product by default. Converted models must forbid that themselves."""
    converted = "oracle" in request.path.parts
    precision = None if converted or jax.default_backend() == "cpu" else "highest"
    jax.config.update("jax_default_matmul_precision", precision)


@pytest.fixture(scope="session")
def shared():
    """The folder of files that the real frameworks wrote. It lies beside the checkout, and is not part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference files in ../shared")
    return folder


@pytest.fixture
def live_dl4j(request):
    if not request.config.getoption("--live-dl4j"):
        pytest.skip("needs Java and Maven: run `make conformance`")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pytest_addoption(parser):
    parser.addoption("--live-dl4j", action="store_true", help="also run the tests that need Java and Maven")

from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

# Seeded, and with no deadline, because the first example of a property compiles.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of files that the real frameworks wrote. It lies beside the checkout, and is not part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference files in ../shared")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)

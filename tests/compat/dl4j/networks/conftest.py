import warnings

import pytest

from compat import ConversionWarning


@pytest.fixture(autouse=True)
def _expected_warnings():
    """Tests that are about a warning ask for it with ``pytest.warns``."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConversionWarning)
        yield

"""For tables of calls, whose rows are ``(method, arguments, expected)``."""

import numpy as np
import pytest


def by_name(rows):
    return pytest.mark.parametrize(("call", "arguments", "expected"), rows, ids=[row[0] for row in rows])


def assert_gives(subject, call, arguments, expected):
    """``call`` may be a chain, such as ``"getRocCurve.getX"``; the arguments go to its last method."""
    *getters, method = call.split(".")
    for getter in getters:
        subject = getattr(subject, getter)()
    actual = getattr(subject, method)(*arguments)
    if np.asarray(expected).dtype.kind in "fi":
        assert np.shape(actual) == np.shape(expected)
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-6)
    else:
        assert actual == expected

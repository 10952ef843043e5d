"""The Java of the oracle's cases gives, through the Python builders, what real DL4J built from it."""

import re

import pytest

from compat.dl4j.java.reading import read_network
from tests.compat.dl4j.java.snippets import differences
from tests.oracle.recordings import recordings

CASES = [case for case in recordings(having="configuration.json") if not case.name.startswith("random")]


_BROKEN_TYPE = "DL4J mistakes the pooled type, and adds a preprocessor with which it cannot run"
_UNREAD = "DL4J fills in a field that it never reads"
_EVERY_AXIS = "DL4J spells out the default, which is every spatial axis"
_FOLDED = "DL4J folds time into the batch for its batch normalisation, which gives the same statistics"
DIFFERENCES = {
    "0.9.1/sequences": (r"confs\.0\.layer\.@class", "0.9.1 writes the class's alias"),
    "M2.1/channelsLastConvolution1D": ("cnn2dDataFormat", _UNREAD),
    "M2.1/channelsLastVolumes": ("avgPoolIncludePadInDivisor", "3D pooling has no such field in DL4J"),
    "M2.1/volumes": ("avgPoolIncludePadInDivisor", "3D pooling has no such field in DL4J"),
    "M2.1/globalImagePooling": ("poolingDimensions", _EVERY_AXIS),
    "M2.1/uncollapsedPooling": ("poolingDimensions", _EVERY_AXIS),
    "M2.1/learnedAttention": (r"inputPreProcessors\.2", _BROKEN_TYPE),
    "M2.1/maskedConvolution1D": (r"inputPreProcessors\.4", _BROKEN_TYPE),
    "M2.1/penalisedArrays": (r"confs\.4\.layer\.nin", _UNREAD),
    "M2.1/repeatVector": (r"confs\.1\.layer\.nin", _UNREAD),
    "M2.1/rampSchedule": ("baseSchedule|numIter", "DL4J does not write a RampSchedule's fields"),
    "beta3/sequences": (r"inputPreProcessors\.[23]", _FOLDED),
    "beta7/sequenceBatchNorm": (r"inputPreProcessors\.[12]", _FOLDED),
}
"""The only fields that differ, by case, and why."""


@pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_source_gives_the_configuration_that_dl4j_built(case):
    ours = read_network(case.source.read_text(), case.source.name, case.source, None, case.name, case.release).conf
    real = type(ours).fromJson(case.files["configuration.json"].decode(), case.release)
    allowed, _ = DIFFERENCES.get(str(case), ("(?!)", ""))
    found = differences(ours.to_json(), real.to_json())
    assert [each for each in found if not re.search(f"({allowed})$", each[0])] == []

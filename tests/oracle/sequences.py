"""The choices that make up a random network over sequences, drawn so that every pair of them meets."""

from functools import cache
from itertools import combinations, product
from typing import NamedTuple

from tests.oracle.driver import since

WRAPPERS = (None, "Bidirectional", "LastTimeStep", "MaskZeroLayer")


class Plan(NamedTuple):
    """Each field lists its choices here, and holds one of them in a plan."""

    outer: tuple = WRAPPERS
    middle: tuple = WRAPPERS
    inner: tuple = WRAPPERS
    cell: tuple = ("LSTM", "GravesLSTM", "GravesBidirectionalLSTM", "SimpleRnn", "TimeDistributed")
    mask: tuple = (None, "left", "right", "gaps")
    format: tuple = ("NCW", "NWC")
    kind: tuple = ("list", "graph")
    frozen: tuple = (None, "FrozenLayer", "FrozenLayerWithBackprop")
    preprocessors: tuple = (None, "before", "after")
    """Where a dense layer stands, between the two preprocessors that fold and unfold time."""

    @property
    def wrappers(self):
        """From the outside in."""
        return [name for name in self[:3] if name]

    @property
    def pairs(self):
        return set(combinations(zip(self._fields, self, strict=True), 2))


FIRST_RELEASE = {
    "LSTM": "0.9.1",
    "FrozenLayer": "0.9.1",
    **dict.fromkeys(("SimpleRnn", "Bidirectional", "MaskZeroLayer"), "alpha"),
    **dict.fromkeys(("LastTimeStep", "FrozenLayerWithBackprop"), "beta2"),
    **dict.fromkeys(("TimeDistributed", "NWC"), "beta7"),
}


def is_possible(plan, release):
    """Whether the release has these classes, and can save them and predict with them."""
    wrappers = plan.wrappers
    if list(plan[3 - len(wrappers) : 3]) != wrappers:  # the same nesting as another plan's
        return False
    if not all(since(release, FIRST_RELEASE[choice]) for choice in plan if choice in FIRST_RELEASE):
        return False
    if wrappers.count("LastTimeStep") > 1:
        return False
    if "Bidirectional" in wrappers:  # it cannot be saved round anything else
        within = wrappers[wrappers.index("Bidirectional") + 1 :]
        if within not in ([], ["LastTimeStep"]) or plan.cell == "TimeDistributed":
            return False
    if plan.cell == "TimeDistributed" and "LastTimeStep" in wrappers:  # it asks the dense layer for its format
        return False
    round_wrapper = "MaskZeroLayer" in wrappers[:-1] or ("MaskZeroLayer" in wrappers and plan.cell == "TimeDistributed")
    return not (plan.format == "NWC" and round_wrapper)  # it then masks features in place of steps


@cache
def possible_plans(release):
    return [plan for plan in map(Plan._make, product(*Plan())) if is_possible(plan, release)]


def pairs_never_met(plans, release):
    """The pairs of choices that some possible plan has, and none of ``plans``."""
    wanted = set().union(*(plan.pairs for plan in possible_plans(release)))
    return wanted.difference(*(plan.pairs for plan in plans))


def draw_plans(random, release):
    """Plans without end. Each is the one of several that adds most new pairs."""
    met = set()
    while True:
        plan = max(random.choices(possible_plans(release), k=30), key=lambda plan: len(plan.pairs - met))
        met |= plan.pairs
        yield plan

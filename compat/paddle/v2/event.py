"""``paddle.v2.event``: what a trainer tells its ``event_handler``. A cost is the batch's total over its samples.

``event.gm.getLayerOutputs(names)`` gives what layers computed for the latest batch.
"""

from dataclasses import dataclass, field

from compat.paddle.v2.machine import Machine

__all__ = ["BeginIteration", "BeginPass", "EndForwardBackward", "EndIteration", "EndPass", "TestResult"]


@dataclass
class BeginPass:
    """A pass starts."""

    pass_id: int


@dataclass
class BeginIteration:
    """A batch starts."""

    pass_id: int
    batch_id: int


@dataclass
class EndForwardBackward:
    """The batch's gradients can be read, and the parameters have not changed yet."""

    pass_id: int
    batch_id: int
    gm: Machine | None = field(default=None, repr=False, compare=False)


@dataclass
class EndIteration:
    """The update is made. ``cost`` and ``metrics`` are the batch's, from before it."""

    pass_id: int
    batch_id: int
    cost: float
    metrics: dict[str, float]
    gm: Machine | None = field(default=None, repr=False, compare=False)


@dataclass
class EndPass:
    """A pass has ended. ``metrics`` cover all its batches."""

    pass_id: int
    metrics: dict[str, float]
    gm: Machine | None = field(default=None, repr=False, compare=False)


@dataclass
class TestResult:
    """What ``trainer.test`` returns."""

    cost: float
    metrics: dict[str, float]

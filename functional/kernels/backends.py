"""The table of back ends: which forms of the kernels, and which compiler options, each kind of device gets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from jax.extend.core import ClosedJaxpr

from functional.core.devices import platform
from functional.graph.execution import Nodes
from functional.kernels.cpu import canonical, rows, rules
from functional.kernels.cpu.native import adam
from functional.kernels.gpu import recurrence as gpu
from functional.kernels.rewriting import Rule, Twins, rewrite


@dataclass(frozen=True, eq=False)
class Backend:
    """One row of the table.

    Attributes:
        rules: What fuses nodes, in order.
        twins: The tuned class of each plain layer that has one.
        losses: Rearranges the arguments of ``data_loss``.
        steps: Gives the result of an optimiser's step again, from a faster computation.
        is_slow_in_a_loop: Whether a traced step must have a call of its own.
        data_share: How much of the device's free memory `fit` may keep the training data in.
    """

    name: str
    rules: tuple[Rule, ...] = ()
    twins: Twins = field(default_factory=dict)
    losses: Callable[..., rows.Scored] = lambda *scored: scored
    steps: Callable[..., adam.Trained] = lambda *arguments: arguments[-1]
    is_slow_in_a_loop: Callable[[ClosedJaxpr], bool] = lambda step: False
    compiler_options: Mapping[str, object] = field(default_factory=dict)
    data_share: float = 0

    @lru_cache(maxsize=256)  # noqa: B019
    def tune(self, nodes: Nodes, wanted: tuple[str, ...]) -> Nodes:
        """Nodes that compute the same ``wanted`` signals, faster."""
        return rewrite(nodes, wanted, self.rules, self.twins)


_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_copy_insertion_use_region_analysis": True,
    # Less scratch memory, whose pages each call may have to get afresh.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    # YNNPACK keeps sums and products. Convolutions go to Eigen, which is up to twice as fast on images.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE,LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
}
CPU = Backend(
    "CPU", rules.RULES, rules.TWINS, rows.losses_by_row, adam.retake_step, canonical.is_slow_in_a_loop, _CPU_OPTIONS
)
ACCELERATOR = Backend("accelerator", twins=gpu.TWINS, data_share=0.25)


def backend() -> Backend:
    """The row for where the model's arrays are."""
    return CPU if platform() == "cpu" else ACCELERATOR

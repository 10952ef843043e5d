import jax
import pytest


@pytest.fixture(autouse=True)
def _on_the_cpu(request):
    """The CPU's kernels are tested on the CPU, also where there is an accelerator."""
    with jax.default_device(None if "accelerator" in request.node.nodeid else "cpu"):
        yield

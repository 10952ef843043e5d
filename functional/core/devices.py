"""Where a computation will run. Code that is being traced cannot see that, so the entry points tell it."""

from contextlib import AbstractContextManager
from typing import Any

import jax

targeting = jax.make_user_context()
"""``with targeting("gpu"):`` traces for that platform. Compiled functions keep one trace for each."""


def platform() -> str:
    """The platform that is being traced for: ``"cpu"``, ``"gpu"`` or ``"tpu"``."""
    device = targeting.value or jax.default_device.value or jax.default_backend()
    return str(getattr(device, "platform", device))


def beside(*trees: Any) -> AbstractContextManager[None]:
    """`targeting` the device that the first array of ``trees`` is bound to, if any."""
    first = next(iter(jax.tree.leaves(trees)), None)
    bound = not isinstance(first, jax.core.Tracer) and isinstance(first, jax.Array) and first.committed
    found = next(iter(first.sharding.device_set)).platform if bound else platform()  # type: ignore[union-attr]
    return targeting(targeting.value if found == platform() else found)  # type: ignore[no-any-return]

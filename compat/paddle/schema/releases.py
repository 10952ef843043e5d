"""What differs between Paddle's releases."""

from dataclasses import dataclass

from compat.common.errors import ConversionError

LATEST = "0.11.0"


@dataclass(frozen=True)
class Release:
    """The defaults and formulas of one release."""

    cos_scale: float = 1.0
    step_state_activation: str = "tanh"
    mean_counts_padding: bool = False
    adam_follows_schedule: bool = True
    sequence_memories: bool = False


RELEASES = {
    "0.9.0": Release(5.0, "sigmoid", mean_counts_padding=True, adam_follows_schedule=False, sequence_memories=True),
    "0.10.0": Release(1.0, "sigmoid", mean_counts_padding=True, adam_follows_schedule=False, sequence_memories=True),
    LATEST: Release(),
}


def known_release(version: str) -> str:
    """``version`` as a key of `RELEASES`."""
    for release in RELEASES:
        if str(version).removeprefix("v") in (release, release.removesuffix(".0")):
            return release
    raise ConversionError(f"version must be one of Paddle's releases {', '.join(RELEASES)}, not {version!r}")

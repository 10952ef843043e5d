"""Where the modules of release 0.1.0 are now. Layers and procedures of users' own import them by their old paths."""

import sys

_MOVED = {
    ("functional", "functional.core"): "files gradients layer numerics signals static",
    ("functional", "functional.graph"): "ports shapes",
    ("functional", "functional.display"): "diagram summaries",
    ("functional", "functional.model"): "execution inference objective",
    ("functional.training", "functional.model"): "procedures step update",
    ("functional.kernels", "functional.kernels.cpu"): "conv_max convolution packing pooling recurrence rows",
}


def keep_old_paths() -> None:
    """Enter each of those modules, which are all loaded by now, under its old path as well."""
    for (old, new), names in _MOVED.items():
        for name in names.split():
            sys.modules[f"{old}.{name}"] = vars(sys.modules[old])[name] = sys.modules[f"{new}.{name}"]

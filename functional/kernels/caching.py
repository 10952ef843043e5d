"""Keeps compiled functions on disk, so that another process need not compile them again."""

from os import PathLike
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

_MOST_BYTES = 256 << 20  # JAX looks at every entry when it adds one
_FEWEST_SECONDS = 0.1  # of compiling, for a function to be kept


def cache_compilations(folder: str | PathLike[str] | None = None) -> Path | None:
    """Turn on JAX's compilation cache for this process, and return its folder. The command line does so by itself.

    Args:
        folder: ``~/.cache/dl4jax/compiled`` unless given, which then holds up to 256 MiB. But if JAX has been told a
            folder already, as by ``JAX_COMPILATION_CACHE_DIR``, nothing is changed; an empty name means no cache.
            What is in the folder gets run, so nobody else should be able to write to it.
    """
    if folder is None and (chosen := jax.config.values["jax_compilation_cache_dir"]) is not None:
        return Path(chosen) if chosen else None
    path = Path("~/.cache/dl4jax/compiled" if folder is None else folder).expanduser().absolute()
    path.mkdir(0o700, parents=True, exist_ok=True)
    if folder is None:
        jax.config.update("jax_compilation_cache_max_size", _MOST_BYTES)
    jax.config.update("jax_compilation_cache_dir", str(path))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", _FEWEST_SECONDS)
    compilation_cache.reset_cache()  # JAX looks at its settings only once, at the first compilation
    return path

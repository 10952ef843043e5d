"""``dl4jax info``."""

import platform
import re
import shutil
from collections import Counter
from importlib import metadata

from compat.cli.options import AsJson
from compat.cli.output import print_json

_LIBRARIES = ("dl4jax", "jax", "jaxlib", "optax", "flax", "orbax-checkpoint", "numpy")
_FOR_USERS = r"""([\w.-]+).*extra == ["'](?!dev|docs)([\w-]+)"""


def info(as_json: AsJson = False) -> None:
    """Show the versions, the devices, the kernels in use and the extras that are installed.

    \b
    Examples:
      dl4jax info
      dl4jax info --json
    """
    import jax

    from functional.kernels import backend
    from functional.kernels.cpu.native.library import Library, library

    found, devices = library(), Counter(f"{device.platform}: {device.device_kind}" for device in jax.devices())
    versions = {"python": platform.python_version()} | {name: _version(name) for name in _LIBRARIES}
    native, reason = (found.width.name, None) if isinstance(found, Library) else (None, found.reason)
    kernels = {"forms": backend().name, "native": native, "why_not_native": reason}
    extras, tools = _missing_by_extra(), {name: shutil.which(name) for name in ("java", "mvn")}
    cache = jax.config.values["jax_compilation_cache_dir"] or None
    if as_json:
        report = {"versions": versions, "system": platform.platform(), "devices": devices, "kernels": kernels}
        installed = {extra: not missing for extra, missing in extras.items()}
        print_json(report | {"compilation_cache": cache, "extras": installed, "tools": tools})
        return
    lines = {
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "System": platform.platform(),
        "Devices": ", ".join(f"{count} x {kind.removeprefix('cpu: ')}" for kind, count in devices.items()),
        "Kernel forms": backend().name,
        "Native CPU kernels": native or f"none, so a CPU runs the slower JAX forms: {reason}",
        "Compilation cache": cache or "off",
    }
    for extra, missing in extras.items():
        lines[f"Extra {extra}"] = (
            f"no {', '.join(missing)}: pip install '.[{extra}]' in a clone" if missing else "installed"
        )
    lines["For verify"] = ", ".join(path or f"no {name}" for name, path in tools.items())
    print(*(f"{title:20}{text}" for title, text in lines.items()), sep="\n")


def _missing_by_extra() -> dict[str, list[str]]:
    missing: dict[str, list[str]] = {}
    for requirement in metadata.requires("dl4jax") or ():
        if match := re.match(_FOR_USERS, requirement):
            missing.setdefault(match[2], []).extend([] if _version(match[1]) else [match[1]])
    return missing


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None

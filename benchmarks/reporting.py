"""Markdown for docs/internals/performance.md."""

import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

import jax

from benchmarks.installation import OURS
from functional.kernels.cpu.native.library import Library, library

NONE = "none"


def print_heading(module):
    """The command and the hardware, and a warning if something else is running."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    command = " ".join(["python -m", module, *sys.argv[1:]])
    machine = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores"
    machine += "".join(f", {device.device_kind}" for device in jax.devices()[:1] if device.platform != "cpu")
    found = library()
    kernels = found.width.name if isinstance(found, Library) else f"none ({found.reason})"
    versions = f"Python {platform.python_version()}, JAX {version('jax')}"
    print(f"`{command}` on {machine}; {versions}; native kernels: {kernels}.\n")
    if (load := os.getloadavg()[0]) > os.cpu_count() / 2:
        print(f"warning: the load average is {load:.1f}, and a busy machine gives false figures", file=sys.stderr)


def print_table(title, rows):
    """``rows`` is a list of ``{column: text}``."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([row.get(column, NONE) for column in columns] for row in rows)]
    print(title, "", *(f"| {' | '.join(map(str, line))} |" for line in lines), "", sep="\n", flush=True)


def lead(results, *rivals):
    """The fastest rival's time over ours, or ``None`` if either did not run."""
    times = [results[rival].median for rival in rivals if rival in results]
    return min(times) / results[OURS].median if times and OURS in results else None


def cost(result):
    """The first step and the peak memory."""
    return f"{result.first_step:.1f} s" + (f", {result.memory / 2**20:.0f} MiB" if result.memory else "")

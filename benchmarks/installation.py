"""Installs the peers under build/, apart from the project's own environment, and says how to start each."""

import dataclasses
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.workloads import LEARNING_RATE, WORKLOADS

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "peers"
JAVA = Path(__file__).parent / "peers" / "dl4j"
TORCH, KERAS = "2.13", "3.16"

OURS, PLAIN, GRAPHS = "dl4jax", "plain", "CUDA graphs"
FUNCTIONS = {
    OURS: ("ours", "train"),
    PLAIN: ("ours", "train_plain"),
    "PyTorch": ("pytorch", "train"),
    GRAPHS: ("pytorch", "train_as_a_graph"),
    "Keras": ("keras_jax", "train"),
    "Flax": ("flax_linen", "train"),
}
PEERS = {"cpu": (OURS, PLAIN, "PyTorch", "Keras", "Flax", "DL4J"), "gpu": (OURS, PLAIN, "PyTorch", GRAPHS)}


class NotInstalledError(Exception):
    """A peer cannot be installed on this machine."""


def command(peer, name, setting):
    """What starts ``peer`` on the workload ``name``, once it is installed."""
    if peer != "DL4J":
        return [*launcher(peer, setting.on_gpu), "-m", "benchmarks.worker", *FUNCTIONS[peer], name, *setting]
    workload = WORKLOADS[name]
    fields = dataclasses.asdict(workload) | {"rate": LEARNING_RATE}
    texts = {key: ",".join(map(str, value)) if isinstance(value, tuple) else value for key, value in fields.items()}
    return [*launcher(peer, setting.on_gpu), type(workload).__name__, *(f"{key}={text}" for key, text in texts.items())]


def environment(peer, setting):
    """The variables of a worker. It has no compilation cache, so that its first step is a first step."""
    variables = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    folders = [ROOT, BUILD / "keras"] if peer == "Keras" else [ROOT]
    variables |= {} if setting.on_gpu else {"JAX_PLATFORMS": "cpu"}
    return variables | {"PYTHONPATH": os.pathsep.join(map(str, folders)), "KERAS_BACKEND": "jax"}


@cache
def launcher(peer, on_gpu):
    """Installs ``peer`` if need be. Returns the start of its command."""
    if peer in ("PyTorch", GRAPHS):
        return [os.environ.get("TORCH_PYTHON") or _torch_python(on_gpu)]
    if peer == "DL4J":
        unchecked = [f"-Dorg.bytedeco.javacpp.{limit}=0" for limit in ("maxbytes", "maxphysicalbytes")]
        return ["java", *unchecked, "-cp", _java_classpath(), "Peer"]
    if peer == "Keras" and not (importlib.util.find_spec("keras") or (BUILD / "keras").exists()):
        packages = f"keras=={KERAS}.*", "h5py", "namex", "optree"  # JAX brings the rest of what Keras needs
        _run(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", BUILD / "keras", *packages)
    return [sys.executable]


def _torch_python(on_gpu):
    prefix = BUILD / ("torch-gpu" if on_gpu else "torch")
    python, stamp = prefix / "bin" / "python", prefix / "installed"
    if not stamp.exists():
        shutil.rmtree(prefix, ignore_errors=True)
        conda = shutil.which("micromamba") or shutil.which("conda")
        if conda and not on_gpu:  # its CPU build is a tenth of the wheel's size
            _run(conda, "create", "-qy", "-p", prefix, "-c", "conda-forge", f"pytorch-cpu={TORCH}", "numpy")
        else:
            _run(sys.executable, "-m", "venv", prefix)
            _run(python, "-m", "pip", "install", "--quiet", f"torch=={TORCH}.*", "numpy")
        stamp.touch()
    return str(python)


def _java_classpath():
    classes = BUILD / "dl4j"
    jars, source, compiled = classes / "classpath.txt", JAVA / "Peer.java", classes / "Peer.class"
    if not jars.exists():
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
        _run("mvn", "-q", "-B", "-f", JAVA / "pom.xml", f"-Dbuild={_native_build()}", f"-Dmdep.outputFile={jars}", goal)
    if not compiled.exists() or compiled.stat().st_mtime < source.stat().st_mtime:
        _run("javac", "-nowarn", "-proc:none", "-cp", jars.read_text(), "-d", classes, source)
    return f"{classes}{os.pathsep}{jars.read_text()}"


def _native_build():
    machine = platform.machine().replace("aarch64", "arm64")
    if platform.system() == "Darwin":
        return f"macosx-{machine}"
    return f"linux-{machine}" + ("-onednn-avx2" if "avx2" in Path("/proc/cpuinfo").read_text() else "")


def _run(*arguments):
    print("installing:", *arguments[:4], "...", file=sys.stderr)
    try:
        subprocess.run(list(map(str, arguments)), check=True, stdout=sys.stderr)
    except (OSError, subprocess.CalledProcessError) as error:
        raise NotInstalledError(str(error)) from error

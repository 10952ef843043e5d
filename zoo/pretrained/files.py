"""A pretrained model's files, from a folder or from the Hugging Face Hub."""

import json
import os
from collections.abc import Collection
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

import functional
from functional import Graph, Model
from functional.optimizers import Optimizer

Weights = dict[str, NDArray[np.float32]]
Location = str | os.PathLike[str]

_WANTED = ["*config.json", "tokenizer.json", "vocab.txt", "model.safetensors", "model-*.safetensors"]
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


class Pretrained:
    """The files of ``location``, a folder or a name on the Hub, which must hold one of the model types ``kinds``."""

    def __init__(self, location: Location, kinds: Collection[str]) -> None:
        if not isinstance(location, str | os.PathLike):
            raise TypeError(f"pretrained must be a folder or a name on the Hugging Face Hub, not {location!r}")
        if missing := [name for name in ("huggingface_hub", "safetensors", "tokenizers") if not find_spec(name)]:
            raise ImportError(f"pretrained models need {', '.join(missing)}: pip install '.[pretrained]' in a clone")
        self._location, self.folder = location, _folder(location, ["config.json"])
        if not (self.folder / "config.json").exists():
            raise self.error("has no config.json")
        self.config = self.json("config.json")
        self.kind = self.choice("model_type", None, kinds)
        self.folder = _folder(location, _WANTED)  # only now, since the weights of the wrong model may be huge

    def error(self, problem: str) -> ValueError:
        """An error that names the model."""
        return ValueError(f"the pretrained model {os.fspath(self._location)!r} {problem}")

    def json(self, name: str) -> dict[str, Any]:
        """The settings in a file; none if it is absent."""
        path = self.folder / name
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (TypeError, ValueError) as error:
            raise self.error(f"has a damaged {name}: {error}") from error

    def setting(self, name: str) -> Any:
        """A value that the config must have."""
        if name not in self.config:
            raise self.error(f"has no {name} in its config.json")
        return self.config[name]

    def choice(self, name: str, default: object, supported: Collection[object]) -> Any:
        """A value of the config, which must be one that we compute."""
        if (value := self.config.get(name, default)) not in list(supported):
            raise self.error(f"has {name}={value!r}; this architecture takes {' or '.join(map(repr, supported))}")
        return value

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name not in self._arrays:
            raise self.error(f"has no array {name!r}")
        return self._arrays[name].astype(np.float32, copy=False)

    def dense(self, name: str) -> Weights:
        """The parameters of a `Dense`."""
        return {"w": self[f"{name}.weight"].T, "b": self[f"{name}.bias"]}

    def norm(self, name: str) -> Weights:
        """The parameters of a `LayerNorm` or a `BatchNorm`."""
        return {"scale": self[f"{name}.weight"], "offset": self[f"{name}.bias"]}

    def model(
        self,
        graph: Graph,
        seed: int | Array,
        optimizer: Optimizer,
        params: dict[str, Weights],
        statistics: dict[str, Weights],
    ) -> Model:
        """A model with these arrays. Only the nodes that they leave out are drawn from ``seed``."""
        blank = jax.eval_shape(lambda: functional.init(graph))
        for expected, given in ((blank.params, params), (blank.statistics, statistics)):
            for node, arrays in given.items():
                for name, array in arrays.items():
                    if array.shape != (shape := expected[node][name].shape):
                        raise self.error(f"gives {node}/{name} the shape {array.shape}, but its config implies {shape}")
        fresh = jax.jit(lambda: {k: v for k, v in functional.init(graph, seed).params.items() if k not in params})()
        variables: Any = fresh | params, statistics
        return functional.init(graph, seed, optimizer=optimizer, variables=variables)

    @cached_property
    def _arrays(self) -> dict[str, NDArray[Any]]:
        """By the names that the bare model has for them: a model with a head adds a prefix."""
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        paths = list(self.folder.glob("model.safetensors")) or list(self.folder.glob("model-*.safetensors"))
        if not paths:
            raise self.error("has no model.safetensors. A pickle such as pytorch_model.bin is never read: convert it")
        try:
            stored = {name: array for path in paths for name, array in load_file(path).items()}
        except SafetensorError as error:
            raise self.error(f"has damaged weights: {error}") from error
        parts = {name: name.removeprefix(f"{self.kind}.").rpartition(".") for name in stored}
        return {f"{owner}.{_OLD_NAMES.get(last, last)}": stored[name] for name, (owner, _, last) in parts.items()}


def _folder(location: Location, files: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    if (path := Path(location).expanduser()).is_dir():
        return path
    if path.exists() or not isinstance(location, str):
        raise ValueError(f"pretrained={os.fspath(location)!r} is not a folder")
    try:
        return Path(snapshot_download(location, allow_patterns=files, ignore_patterns="*/*"))
    except (OSError, ValueError) as error:
        raise ValueError(f"{location!r} is not a folder, and the Hugging Face Hub did not give it: {error}") from error

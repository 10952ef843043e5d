"""Where the modules of release 0.1.0 are now. The Python source that it exported imports them by their old paths."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    ("compat", "compat.common"): "errors sources",
    ("compat.dl4j", "compat.dl4j.conf"): "configuration network_builders standins",
    ("compat.dl4j", "compat.dl4j.files"): "archives loading",
    ("compat.dl4j", "compat.dl4j.layers"): "preprocessors vertices",
    ("compat.dl4j", "compat.dl4j.lowering"): "line_search optimizer parameters procedures",
    (
        "compat.dl4j",
        "compat.dl4j.parts",
    ): "activations losses noise regularization schedules settings slots updaters weights",
    ("compat.dl4j", "compat.dl4j.schema"): "dialects enums javalike json_arrays records releases",
    ("compat.paddle", "compat.paddle.layers"): "evaluators",
    ("compat.paddle", "compat.paddle.files"): "parameter_files protostr",
    ("compat.paddle", "compat.paddle.lowering"): "feeding input_types storage",
    ("compat.paddle", "compat.paddle.parts"): "activations losses optimizer stages",
    ("compat.paddle", "compat.paddle.schema"): "data_types network releases",
    ("compat.paddle", "compat.paddle.scripts"): "configs jobs loading providers",
    ("compat.paddle.config", "compat.paddle.schema"): "attributes declaration draft",
    ("compat.paddle.legacy", "compat.paddle.python2"): "importing runtime source",
    ("compat.paddle.rules", "compat.paddle.update_rules"): "optimizer tracing",
}
"""The modules that went from one package to another under the same name."""

OLD_PATHS = {
    **{f"{old}.{name}": f"{new}.{name}" for (old, new), names in _MOVED.items() for name in names.split()},
    "compat.dl4j.arrays": "compat.common.nd4j_arrays",
    "compat.dl4j.building": "compat.dl4j.schema.builders",
    "compat.dl4j.inputs": "compat.dl4j.parts.input_types",
    "compat.dl4j.java.building": "compat.dl4j.java.dl4j_calls",
    "compat.dl4j.networks.holder": "compat.dl4j.networks.state",
    "compat.dl4j.wiring": "compat.dl4j.layers.graph_draft",
    "compat.dl4j.wrapping": "compat.dl4j.parts.outer_layers",
    "compat.foreign": "compat.common.file_kinds",
    "compat.limiting": "compat.common.limits",
    "compat.loading": "compat.formats",
    "compat.paddle.builder": "compat.paddle.parts.graph_draft",
    "compat.paddle.layers.described": "compat.paddle.layers.declared_only",
    "compat.paddle.legacy": "compat.paddle.python2",
    "compat.paddle.rules": "compat.paddle.update_rules",
    "compat.paddle.rules.surroundings": "compat.paddle.update_rules.captured_values",
}


class OldPaths(MetaPathFinder, Loader):
    """Answers the import of an old path with the module itself, so that no class exists twice."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in OLD_PATHS else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(OLD_PATHS[module.__name__])

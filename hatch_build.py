"""Compiles the native kernels when the package is built. If that cannot be done, the package is built without them."""

import runpy
import sysconfig
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeKernels(BuildHookInterface):
    def initialize(self, version, build_data):
        native = runpy.run_path(str(Path(self.root, "functional/kernels/cpu/native/build.py")))
        try:
            libraries = native["build"]()
        except (native["BuildError"], OSError) as error:
            self.app.display_warning(f"dl4jax will run without its native kernels: {error}")
            return
        if version != "editable":  # which finds them where they are
            build_data["artifacts"] += [path.relative_to(self.root).as_posix() for path in libraries]
            build_data["pure_python"] = False
            build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

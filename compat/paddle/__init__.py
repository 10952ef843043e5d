"""Paddle v1 and v2. `compat.load` reads configs; ``from compat.paddle import v2 as paddle`` is for notebooks."""

from compat.paddle import v2
from compat.paddle.lowering.feeding import batch_of
from compat.paddle.lowering.storage import averaged, parameters_of, with_parameters
from compat.paddle.scripts.configs import parse_config
from compat.paddle.scripts.jobs import open_job
from compat.paddle.scripts.runner import run_script

__all__ = ["averaged", "batch_of", "open_job", "parameters_of", "parse_config", "run_script", "v2", "with_parameters"]

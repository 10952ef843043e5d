"""Paddle v1 and v2. `compat.load` reads configs; ``from compat.paddle import v2 as paddle`` is for notebooks."""

from compat.paddle import v2
from compat.paddle.configs import parse_config
from compat.paddle.feeding import batch_of
from compat.paddle.jobs import open_job
from compat.paddle.scripts import run_script
from compat.paddle.storage import averaged, parameters_of, with_parameters

__all__ = ["averaged", "batch_of", "open_job", "parameters_of", "parse_config", "run_script", "v2", "with_parameters"]

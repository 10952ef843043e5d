"""Our own checkpoints, as one of the formats that `compat.load` reads."""

import functional
from compat.common.errors import ConversionError
from compat.common.sources import SourceFile
from functional.checkpoints.folder import is_checkpoint


def recognises(file: SourceFile) -> bool:
    return file.path is not None and is_checkpoint(file.path)


def load(file: SourceFile, *, best: bool = False) -> functional.Model:
    assert file.path is not None
    try:
        return functional.load(file.path, best=best)
    except functional.CheckpointError as error:
        raise ConversionError(str(error)) from error

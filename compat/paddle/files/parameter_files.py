"""Paddle's parameter files, in a v1 pass folder or a v2 tar. A file holds neither a name nor a shape."""

import gzip
import io
import re
import struct
import tarfile
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from compat.common.errors import ConversionError, located
from compat.common.limits import enforce
from compat.common.sources import SourceFile
from compat.paddle.files.messages import Message, message_type, parse_binary
from compat.paddle.lowering.storage import Values, shaped
from compat.paddle.schema.network import Parameter

_HEADER = struct.Struct("<iIQ")  # the format, the bytes per value, the number of values
_DECLARATION = ".protobuf"
_MODEL = re.compile(b"\n(\x02|\x0crecurrent_)nn")  # the first field of a description: its type
_DECLARED = (
    "name", "size", "learning_rate", "momentum", "initial_mean", "initial_std", "decay_rate", "decay_rate_l1", "dims",
    "is_static",
)  # fmt: skip

Stored = dict[str, tuple[Parameter | None, np.ndarray]]
"""Flat values by name, each with its declaration if the archive has one."""


def decode(data: bytes) -> np.ndarray:
    """The values in a parameter file, flat."""
    if data.startswith(b"version https://git-lfs"):
        raise ConversionError("it is a Git LFS pointer; fetch the file itself with `git lfs pull`")
    if len(data) < _HEADER.size:
        raise ConversionError(f"it is cut: {len(data)} bytes are less than a header")
    layout, width, count = _HEADER.unpack_from(data)
    if layout or width not in (4, 8):
        raise ConversionError(
            f"it is no parameter file of Paddle's plain layout (format {layout}, {width}-byte values)"
        )
    if (size := len(data) - _HEADER.size) != width * count:
        cause = "is cut" if size < width * count else "is too long"
        raise ConversionError(f"it {cause}: its header announces {count} values, and {size / width:g} follow")
    return np.frombuffer(data, f"<f{width}", offset=_HEADER.size).copy()


def encode(values: np.ndarray) -> bytes:
    """The inverse of `decode`, in single precision."""
    return _HEADER.pack(0, 4, values.size) + values.astype("<f4").tobytes()


def read_weights(weights: Any, wanted: Iterable[Parameter]) -> Values:
    """The parameters ``wanted``, from a pass folder, a tar or arrays by name. Any others there are ignored."""
    parameters = {parameter.name: parameter for parameter in wanted}
    if hasattr(weights, "keys") and hasattr(weights, "__getitem__"):
        held = list(weights.keys())
        _require(parameters, held)
        return {name: shaped(parameter, weights[name]) for name, parameter in parameters.items()}
    source = SourceFile.of(weights)
    with located(source.name):
        stored = _read_folder(source.path, parameters) if source.path and source.is_folder else read_tar(source.read())
        _require(parameters, list(stored))
        return {name: fitted(parameter, *stored[name]) for name, parameter in parameters.items()}


def fitted(parameter: Parameter, declared: Parameter | None, values: np.ndarray) -> np.ndarray:
    """``values``, which were saved as ``declared``, in the shape of the network's ``parameter``."""
    saved = declared.dims if declared else ()
    squeezed = {tuple(size for size in dims if size > 1) for dims in (saved, parameter.dims) if dims}
    if values.size != parameter.size or len(squeezed) > 1:
        raise ConversionError(
            f"parameter {parameter.name!r} holds {list(saved) or values.size} values, but the network needs"
            f" {list(parameter.shape)}; was the config edited after these were saved?"
        )
    return values.reshape(parameter.shape)


def _require(wanted: Iterable[str], held: list[str]) -> None:
    if missing := [name for name in wanted if name not in held]:
        others = f" and {len(missing) - 1} more are" if len(missing) > 1 else " is"
        raise ConversionError(f"parameter {missing[0]!r}{others} missing; there are {sorted(held)[:6]}")


def _read_folder(folder: Path, wanted: Mapping[str, Parameter]) -> Stored:
    entries = {entry.name: entry for entry in folder.iterdir()}
    passes = sorted(name for name in entries if name.startswith("pass-"))
    if passes and not entries.keys() & wanted.keys():
        raise ConversionError(f"it holds whole passes: choose one, such as {folder / passes[-1]}")
    _require(wanted, [name for name, entry in entries.items() if entry.is_file()])
    stored: Stored = {}
    for name in wanted:
        with located(f"parameter file {name!r}"):
            stored[name] = None, decode(SourceFile.of(entries[name]).read())
    return stored


def read_tar(data: bytes) -> Stored:
    """The parameters in a tar, which may be gzipped or be a packed pass folder. Nothing is extracted."""
    members = _members(_gunzipped(data) if data.startswith(b"\x1f\x8b") else data)
    declared = [name.removesuffix(_DECLARATION) for name in members if name.endswith(_DECLARATION)]
    stored: Stored = {}
    for name in dict.fromkeys([*declared, *(name for name in members if members[name].startswith(bytes(4)))]):
        with located(f"parameter file {name!r}"):
            if name not in members:
                raise ConversionError("it is declared, but its values are missing")
            values = decode(members[name])
            declaration = _parse_declaration(members[name + _DECLARATION]) if name in declared else None
            if declaration and declaration.size != values.size:
                raise ConversionError(f"it holds {values.size} values, but is declared with {declaration.size}")
            stored[declaration.name if declaration else name] = declaration, values
    if not stored:
        raise ConversionError("the tar holds no Paddle parameters")
    return stored


def _gunzipped(data: bytes) -> bytes:
    """The tar in ``data``. Its size is checked first, by a pass that keeps nothing."""
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while stream.read(1 << 20):
                enforce("unpacked_bytes", stream.tell(), "the unpacked size")
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise ConversionError(f"it is a cut or damaged gzip file: {error}") from error


def _members(data: bytes) -> dict[str, bytes]:
    members, end = dict[str, bytes](), 0
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            for member in archive:
                name, start = PurePosixPath(member.name).name, member.offset_data
                if member.size < 0 or start + member.size > len(data):
                    raise ConversionError(f"the tar is cut within {member.name!r}")
                end = start + member.size
                if member.isreg() and not name.startswith("._"):
                    if name in members:
                        raise ConversionError(f"the tar holds {name!r} twice: pack one pass at a time")
                    members[name] = data[start:end]
    except ConversionError:
        raise
    except (tarfile.TarError, ValueError, IndexError, OverflowError) as error:
        if not end:
            raise ConversionError("it is neither a pass folder nor a tar of parameters") from error
    if data[end:].strip(b"\0"):  # tarfile takes a damaged header for the end of the archive
        raise ConversionError(f"the tar is cut or damaged after {next(reversed(members), 'its start')!r}")
    return members


def write_tar(stream: IO[bytes], parameters: Iterable[Parameter], values: Values) -> None:
    """Write a v2 tar: for each parameter its values, and its declaration."""
    with tarfile.open(fileobj=stream, mode="w|") as archive:
        for parameter in parameters:
            message = message_type("Parameter")(**{name: getattr(parameter, name) for name in _DECLARED})
            for suffix, data in ("", encode(values[parameter.name])), (_DECLARATION, message.SerializeToString()):
                member = tarfile.TarInfo(parameter.name + suffix)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))


def write_folder(folder: Path, values: Values) -> None:
    """Write a v1 pass folder. No file in it changes until all are written, and other files stay."""
    if folder.exists() and not folder.is_dir():
        raise ConversionError(f"{folder} is a file: give a folder for a pass, or a name that ends in .tar")
    if unfit := [name for name in values if Path(name).name != name or name in ("", "..", "done")]:
        raise ConversionError(f"parameter {unfit[0]!r} cannot be the name of a file: save a .tar instead")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder if folder.exists() else folder.parent) as parent:
        (staged := Path(parent, "pass")).mkdir()
        for name, array in values.items():
            (staged / name).write_bytes(encode(array))
        (staged / "done").write_text("ok\n")
        if not folder.exists():
            staged.rename(folder)
            return
        for name in (*values, "done"):
            (staged / name).replace(folder / name)


def _parse_declaration(data: bytes) -> Parameter:
    given = parse_binary("Parameter", data)
    if not (isinstance(given.get("name", [None])[-1], str) and "size" in given):
        raise ConversionError("its declaration has no name or size")
    single = {name: given[name][-1] for name in _DECLARED if name in given and name != "dims"}
    return Parameter(dims=tuple(given.get("dims", ())), **single)


def split_merged(data: bytes) -> tuple[Message, bytes]:
    """A merged model's description, and the parameter files that follow it."""
    end = 8 + int.from_bytes(data[:8], "little")
    if end > len(data):
        raise ConversionError("the merged model is cut within its description")
    return parse_binary("Model" if _MODEL.match(data, 8) else "Trainer", data[8:end]), data[end:]


def is_merged(head: bytes) -> bool:
    """Whether a file that starts with ``head`` is a model that ``merge_v2_model`` or ``paddle merge_model`` wrote."""
    return head[4:8] == bytes(4) and bool(_MODEL.search(head, 8, 32))


def read_in_order(data: bytes, parameters: Iterable[Parameter]) -> Values:
    """The values of ``parameters``, whose files follow one another in ``data``."""
    stream, values = io.BytesIO(data), {}
    for parameter in parameters:
        with located(f"parameter {parameter.name!r}"):
            header = stream.read(_HEADER.size)
            _, width, count = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
            values[parameter.name] = fitted(
                parameter, None, decode(header + stream.read(min(width * count, len(data))))
            )
    if stream.read(1):
        raise ConversionError("the merged model holds more than its description declares")
    return values

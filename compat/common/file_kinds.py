"""Says what a file seems to be, when it is not a model that we read."""

import json
import re
import struct
import zipfile
from pathlib import PurePosixPath

from compat.common.errors import ConversionError
from compat.common.nd4j_arrays import is_array
from compat.common.sources import SourceFile
from functional.core.files import decode_text

_SUPPORTED = (
    "Models are read from DL4J zips, JSON and YAML, Java, Kotlin and Scala source, Paddle configs, "
    "TensorFlow 1 event files and GraphDefs, and dl4jax checkpoints"
)
_KERAS = "Import it in DL4J and save it with ModelSerializer, or open it in Keras 3, which runs on JAX"
_AS_DATA = "Give it as data, not as the model"
_AS_WEIGHTS = "Load the configuration, and give this file as its weights"
_UNPACK = "Unpack it first"
_AS_PREPARATION = "Give it beside the network, with prepare= (--prepare)"

Guess = tuple[str, str]  # what it is, and what to do

_SAMEDIFF = (
    "a SameDiff graph, which is made of operations and not of DL4J's layers",
    "If it was imported, convert the TensorFlow graph that it came from; otherwise rebuild it with functional's layers",
)
_FLUID = (
    "part of a model of Paddle Fluid or Paddle 2, which replaced the v1 and v2 APIs that are read here",
    "Today's Paddle runs it, and paddle2onnx converts it",
)
_VECTORS = ("word vectors, not a network", f"{_AS_PREPARATION}, or read it with zoo.read_vectors")

_PLACEHOLDERS: dict[bytes, Guess] = {
    rb"(\xef\xbb\xbf)?version https://git-lfs": ("a Git LFS pointer", "Fetch the file itself with `git lfs pull`"),
    rb"(\.\./)*(\.git)?/annex/objects/": ("a git-annex pointer", "Fetch the file itself with `git annex get`"),
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)": ("an HTML page", "Download the raw file, not the page about it"),
}
# No converter reads a file that starts in one of these ways.
_CERTAIN: dict[bytes, Guess] = {
    rb"\x89HDF\r\n": ("an HDF5 file, such as a Keras model", _KERAS),
    rb"\x80\x02\x8a\x0al\xfc\x9cF": ("a PyTorch pickle", _SUPPORTED),
    rb"\xac\xed\x00\x05": (
        "a Java-serialised object, which is never decoded",
        "Read it in Java, and save the network with ModelSerializer.writeModel",
    ),
    rb"\xca\xfe\xba\xbe": ("a compiled Java class", "Give its source file"),
    rb"\x00\x0aNORMALIZER": ("a saved DL4J normaliser", "Read it with NormalizerSerializer"),
    rb"[\x01-\x7f]\x00.(MIXED_DATA_TYPES|LONG_SHAPE|JAVACPP|DIRECT|HEAP)": ("a saved DL4J DataSet", _AS_DATA),
    rb"(\x00\x00\x00.){4}\x00.(MIXED_DATA_TYPES|LONG_SHAPE|JAVACPP)": ("a saved DL4J MultiDataSet", _AS_DATA),
    rb"\x00\x05\x16\x07\x00\x02": ("macOS's notes on a file", "Give the file whose name does not start with ._"),
}
# These are tried only once no converter has recognised the file.
_LIKELY: dict[bytes, Guess] = {
    rb"\x80[\x02-\x05]": ("a Python pickle, which is never opened", _SUPPORTED),
    rb"\x93NUMPY": ("a NumPy array", _AS_DATA),
    rb"\x00\x00\x08[\x01\x03]": ("an IDX data file, such as MNIST's", _AS_DATA),
    rb"\x00{4}\x04\x00{3}": ("a Paddle parameter file", "Load the config, and give the pass folder as its weights"),
    rb"\x1f\x8b": ("a gzip file", f"{_UNPACK}; or, if it holds Paddle parameters, give it as its config's weights"),
    rb".{257}ustar": ("a tar file", f"{_UNPACK}; or, if it holds Paddle parameters, give it as its config's weights"),
    rb"7z\xbc\xaf|Rar!|BZh[1-9]|\xfd7zXZ|\x28\xb5\x2f\xfd": ("a compressed archive other than a zip", _UNPACK),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("an image", _AS_DATA),
    rb"PAR1\x15": ("a Parquet table", _AS_DATA),
    rb"%PDF-": ("a PDF document", _SUPPORTED),
    rb"GGUF": ("a GGUF model", _SUPPORTED),
    rb".{4}TFL3": ("a TensorFlow Lite model", _SUPPORTED),
    rb".{4}\x00{4}\{\"": ("a safetensors file", _SUPPORTED),
    rb"\x08[\x03-\x0f][\x12\x3a]": ("an ONNX model", _SUPPORTED),
    rb"\n[\x80-\xff]{0,4}[\x00-\x7f]\x08\x00\x10\xff{9}\x01": _FLUID,  # a program's first block has the parent -1
    rb"\x00{16}.\x00{3}\x08[\x00-\x16]\x10|\{\"base_code\"": _FLUID,
    rb"SDNB": _SAMEDIFF,
    # A count and a size before the first word, or words that are each followed by at least four decimals.
    rb"(\xef\xbb\xbf)?(\d+ \d+( \d+)?\s*\n[^\s\d.-]\S* |((\S*[^\s\d]\S*)( -?\d\.\d[-\deE]*){4,} ?\r?\n){2})": _VECTORS,
    rb"\xba\x16\x4f\x2f": ("a fastText model", "Give the .vec file that fastText wrote beside it to zoo.read_vectors"),
    rb"\x00+\Z": ("nothing but zero bytes", "It may be a download or a copy that never finished"),
}
_BY_ENTRY: dict[str, Guess] = {
    "data.pkl": ("a PyTorch checkpoint", _SUPPORTED),
    "model.weights.h5": ("a Keras model", _KERAS),
    "saved_model.pb": ("a TensorFlow SavedModel", "Only TensorFlow 1 event files and GraphDefs are read"),
    "[Content_Types].xml": ("an Office document", "A workbook can be given as data"),
    "syn0.txt": _VECTORS,
    "__model__": _FLUID,
    "model.sdnb": _SAMEDIFF,
    "MANIFEST.MF": ("a Java archive", "Give the network's source file, or the model that it saved"),
}


def refuse_placeholder(file: SourceFile) -> None:
    """Raise a `ConversionError` for a file that is empty, or that only stands for the one meant."""
    if not file.is_folder and not file.head.strip(b" \t\r\n\xef\xbb\xbf\xff\xfe"):
        raise ConversionError(f"{file.name} is empty")
    if guess := _by_start(file, _PLACEHOLDERS):
        raise _error(file, guess)


def refuse_if_certain(file: SourceFile) -> None:
    """Raise a `ConversionError` for a file that is certainly neither a model nor its weights."""
    refuse_placeholder(file)
    if guess := _by_start(file, _CERTAIN) or _by_entries(_zip_entries(file)):
        raise _error(file, guess)


def refusal(file: SourceFile) -> ConversionError:
    """The error for a file that no converter recognises."""
    return _error(file, _guess(file))


def seems_to_be(file: SourceFile) -> str:
    """A phrase such as "a PDF document"."""
    return (_by_start(file, _CERTAIN) or _by_entries(_zip_entries(file)) or _guess(file))[0]


def _error(file: SourceFile, guess: Guess) -> ConversionError:
    return ConversionError(f"{file.name} seems to be {guess[0]}. {guess[1]}")


def _by_start(file: SourceFile, guesses: dict[bytes, Guess]) -> Guess | None:
    return next((guess for start, guess in guesses.items() if re.match(start, file.head, re.DOTALL)), None)


def _zip_entries(file: SourceFile) -> list[str]:
    if not file.head.startswith(b"PK"):
        return []
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        return []


def _by_entries(entries: list[str]) -> Guess | None:
    names = {PurePosixPath(entry).name for entry in entries}
    if "configuration.json" in names or any(name.endswith(".zip") for name in names):
        return None
    return next((guess for name, guess in _BY_ENTRY.items() if name in names), None)


def _guess(file: SourceFile) -> Guess:
    if file.is_folder and file.path is not None:
        names = sorted(entry.name for entry in file.path.iterdir())
        if any(name.endswith((".pdmodel", ".pdparams", ".pdiparams")) for name in names):
            return _FLUID
        return _by_entries(names) or (f"a folder with {_listed(names)}", _SUPPORTED)
    if file.head.startswith(b"PK"):
        entries = _zip_entries(file)
        if entries and all(entry.endswith(".npy") for entry in entries):
            return "NumPy arrays (.npz)", _AS_DATA
        return (f"a zip with {_listed(entries)}", _SUPPORTED) if entries else ("an empty or cut zip", "Copy it again")
    if is_array(file.head):
        return "a single ND4J array", _AS_WEIGHTS
    if file.name.endswith((".pdparams", ".pdiparams", ".pdopt")):  # these are pickles like any other
        return _FLUID
    return _by_start(file, _LIKELY) or (_SAMEDIFF if _is_flat_graph(file.head) else _guess_text(decode_text(file.head)))


def _is_flat_graph(head: bytes) -> bool:
    """A FlatBuffer has no signature, but SameDiff's root lists its variables, nodes, outputs and configuration."""
    try:
        (root,) = struct.unpack_from("<I", head)
        layout = root - struct.unpack_from("<i", head, root)[0]
        own_size, size, _, *offsets = struct.unpack_from("<7H", head, layout)
    except struct.error:
        return False
    return 4 <= layout < root < 256 and 14 <= own_size <= 40 and len({x for x in offsets if 4 <= x < size}) == 4


def _guess_text(text: str) -> Guess:
    lines = text.strip().splitlines() or [""]
    if re.search(r"[\0-\x08]", text[:1000]):
        return "binary data of an unknown kind", _SUPPORTED
    if re.search(r'(^|")(actionList|transformList)"?\s*:', text, re.MULTILINE):
        return "a DataVec transform process, not a network", _AS_PREPARATION
    if lines[0].startswith(("{", "[")):
        if "org.datavec.api.transform" in text or '"Schema"' in text:
            return "a DataVec schema, not a network", _AS_PREPARATION
        if '"class_name"' in text:
            return "a Keras configuration", _KERAS
        return ("a Jupyter notebook" if '"cell_type"' in text else "JSON that describes no network"), _SUPPORTED
    counts = ({line.count(mark) for line in lines[:5]} for mark in ",;\t")
    if len(lines) > 1 and not lines[0].endswith(";") and any(len(each) == 1 and 0 not in each for each in counts):
        return "a table", _AS_DATA
    return f"text that builds no network (it starts {json.dumps(lines[0][:60], ensure_ascii=False)})", _SUPPORTED


def _listed(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "") or "nothing in it"

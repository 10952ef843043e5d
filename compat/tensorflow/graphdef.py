"""Finds the GraphDef in a file, and reads its nodes as `Step` records."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from compat.common.errors import ConversionError, located
from compat.common.limits import enforce
from compat.common.sources import SourceFile
from compat.tensorflow.events import event_files, holds_events, parse, read_events
from compat.tensorflow.programs import Step
from compat.tensorflow.tensors import NUMERIC_TYPES, read_tensor, shortest, type_name
from functional.core.files import decode_text

# A GraphDef begins with a node, and a node with its name and its operation; each has a tag and a length before it.
_BINARY = re.compile(rb"\n[\x80-\xff]{0,4}[\x00-\x7f]\n[\x80-\xff]?[\x01-\x7f][\w./>-]+\x12[\x01-\x7f][A-Z_]\w")
# A MetaGraphDef begins with the definitions of the operations that it uses, after an optional version.
_META = re.compile(rb"\n[\x80-\xff]{0,4}[\x00-\x7f](\n.[ -~]*)?\x12[\x80-\xff]{0,4}[\x00-\x7f]\n.{1,2}\n.[A-Z]\w", re.S)
_TEXT = re.compile(r"(\s|#[^\n]*\n)*+node\s*:?\s*[{<]\s*(name|op)\s*:")
_IDLE_ATTRIBUTES = re.compile(
    r"_(?!gradient_op_type).*|T(?!$).*|[NU]|Index|SrcT|seed2?|use_(cudnn_on_gpu|locking)|grad_."
)
_META_GRAPH_FIELD = 2


def holds_graph(source: SourceFile) -> bool:
    """Whether ``source`` looks like a GraphDef, in binary or text, or like a MetaGraphDef."""
    return bool(_BINARY.match(source.head) or _META.match(source.head) or _TEXT.match(decode_text(source.head)))


def read_graph(source: SourceFile) -> tuple[dict[str, Step], dict[str, tuple[str, ...]]]:
    """The steps by name, and for each the names of those that must run before it.

    A node's further outputs, ``name:1`` and so on, are steps of their own if anything reads them.
    """
    nodes = _graph_def(source).node
    if not nodes:
        raise ConversionError("it holds no TensorFlow graph, only logged values: see compat.tensorflow.read_scalars")
    enforce("layers", len(nodes), "the number of nodes")
    steps: dict[str, Step] = {}
    controls = {}
    for node in nodes:
        if node.name in steps:
            raise ConversionError(f"two nodes are named {node.name!r}")
        with located(f"node {node.name!r}"):
            inputs = tuple(name.removesuffix(":0") for name in node.input if not name.startswith("^"))
            steps[node.name] = Step(node.name, node.op, inputs, _attributes(node))
        controls[node.name] = tuple(name[1:] for name in node.input if name.startswith("^"))
    for step in list(steps.values()):
        for name in (*step.inputs, *controls[step.name]):
            node, _, output = name.rpartition(":")
            if name not in steps and not (node in steps and re.fullmatch(r"[0-9]{1,6}", output)):
                raise ConversionError(f"node {step.name!r} reads {name!r}, which does not exist")
            if name not in steps:
                steps[name], controls[name] = replace(steps[node], name=name, output=int(output)), controls[node]
    return steps, controls


def _graph_def(source: SourceFile) -> Any:
    from tensorboardX.proto.graph_pb2 import GraphDef

    if holds_events(source):
        data = b""
        for file in event_files(source):
            for event in read_events(file):  # a graph that is logged again replaces the earlier one
                data = event.graph_def or _graph_in_meta_graph(event.meta_graph_def) or data
    elif _BINARY.match(source.head):
        data = source.read()
    elif _META.match(source.head):
        data = _graph_in_meta_graph(source.read())
    else:
        return _parse_text(source.text(), GraphDef())
    return parse(GraphDef, data, "the GraphDef")


def _graph_in_meta_graph(data: bytes) -> bytes:
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    fields = UnknownFieldSet(parse(Empty, data, "the MetaGraphDef"))
    found = (field.data for field in fields if field.field_number == _META_GRAPH_FIELD)
    return next((data for data in found if isinstance(data, bytes)), b"")


def _parse_text(text: str, graph: object) -> object:
    from google.protobuf import text_format
    from tensorboardX.proto.types_pb2 import DataType

    # Our copy of the schema predates some types, and lacks these parts of a graph, none of which holds a value.
    known = set(DataType.keys())
    text = re.sub(r"(?<=type: )DT_\w+", lambda found: found[0] if found[0] in known else "21", text)
    text = re.sub(r"(?ms)^(library|debug_info|(  )experimental_\w+) \{$.*?^(?(2)  )\}$", _blank_lines, text)
    try:
        return text_format.Parse(text, graph)
    except (text_format.ParseError, RecursionError) as error:
        raise ConversionError(f"it is not a valid GraphDef in text form: {str(error)[:200]}") from error


def _blank_lines(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _attributes(node: Any) -> tuple[tuple[str, Any], ...]:
    names = sorted(name for name in node.attr if not _IDLE_ATTRIBUTES.fullmatch(name))
    return tuple((name, _attribute(node.attr[name])) for name in names)


def _attribute(attribute: Any) -> object:
    kind = attribute.WhichOneof("value")
    if kind == "list":
        kinds = ("i", "f", "b", "s", "type", "shape")
        return tuple(_value(kind, item) for kind in kinds for item in getattr(attribute.list, kind))
    return None if kind in (None, "func", "placeholder") else _value(kind, getattr(attribute, kind))


def _value(kind: str, value: Any) -> Any:
    match kind:
        case "s":
            return value.decode(errors="replace")
        case "f" if math.isnan(value):
            raise ConversionError("one of its attributes is NaN")
        case "f":
            return shortest(np.float32(value))
        case "type":
            return type_name(value)
        case "shape":
            return None if value.unknown_rank else tuple(None if axis.size < 0 else axis.size for axis in value.dim)
        case "tensor" if type_name(value.dtype) not in NUMERIC_TYPES:
            texts = (*value.string_val, b"")  # a summary's tag is the only text that is ever read
            return texts[0].decode(errors="replace")
        case "tensor":
            return read_tensor(value)
    return value

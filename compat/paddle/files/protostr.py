"""Reads a network from the text form of Paddle's model description. A record's fields are read by their names."""

import codecs
import math
import re
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from compat.common.errors import ConversionError, located
from compat.common.limits import enforce
from compat.paddle.files.messages import Message
from compat.paddle.layers.generation import Generator
from compat.paddle.layers.groups import Gather, GroupLink, MemoryLink, RecurrentGroup
from compat.paddle.schema.network import RECORDS, Link, Network, Parameter, Record, Unsupported, unsupported

Kind = TypeVar("Kind")

_ITEM = re.compile(
    r"""(?:\s|\#[^\n]*+)*+ (?: (?P<close>\}) | (?P<end>\Z)
    | (?P<key>\w+) \s*+ (?: (?P<open>:?\s*+\{) | :\s*+ (?: "(?P<text>(?:[^"\\\n]|\\.)*+)" | (?P<word>[\w.+-]+) ) ) )""",
    re.VERBOSE,
)
_INPUT_SETTINGS = ("conv_conf", "pool_conf", "norm_conf", "image_conf", "block_expand_conf")


def parse(text: str) -> Message:
    """Protocol buffer text as nested dicts."""
    stack: list[Message] = [{}]
    position = 0
    while (item := _ITEM.match(text, position)) and item["end"] is None and not (item["close"] and len(stack) == 1):
        position = item.end()
        if item["close"]:
            stack.pop()
        elif item["open"]:
            stack[-1].setdefault(item["key"], []).append(inner := Message())
            stack.append(inner)
            enforce("nesting", len(stack), "the depth of nesting")
        else:
            stack[-1].setdefault(item["key"], []).append(_scalar(item["text"], item["word"]))
    if item is None or item["end"] is None or len(stack) > 1:
        rest = text[position:].lstrip()
        line = text.count("\n", 0, len(text) - len(rest)) + 1
        raise ConversionError(f"line {line}: " + (f"cannot read {rest[:30]!r}" if rest else "the file is cut"))
    return stack[0]


def _scalar(text: str | None, word: str) -> object:
    try:
        if text is not None:
            return codecs.escape_decode(re.sub(r"\\([^0-7abfnrtvx\\'\"])", r"\1", text).encode())[0].decode()
        if word in ("true", "false"):
            return word == "true"
        return int(word) if word.lstrip("-").isdigit() else float(word)
    except ValueError:
        raise ConversionError(f"cannot read the value {(text or word)[:30]!r}") from None


def read_network(description: str | Message) -> Network:
    """The network in a model description, or in a trainer's that wraps one."""
    model = parse(description) if isinstance(description, str) else description
    model = _get(model, "model_config", dict, model)
    layers = {_get(layer, "name", str): layer for layer in _all(model, "layers", dict)}
    enforce("layers", len(layers), "the number of layers")
    if len(layers) != len(model.get("layers", [])):
        raise ConversionError("two layers have the same name")
    groups = {_get(group, "name", str): group for group in _all(model, "sub_models", dict)}
    outputs = tuple(_all(model, "output_layer_names", str))
    if not outputs:
        raise ConversionError("it names no output layer; is the file cut?")
    if any("update_hooks" in parameter for parameter in _all(model, "parameters", dict)):
        raise unsupported("a parameter with update_hooks")
    return Network(
        layers=_records(
            _all(groups.pop("root"), "layer_names", str) if "root" in groups else [*layers], layers, groups
        ),
        parameters=tuple(_build(Parameter, parameter) for parameter in _all(model, "parameters", dict)),
        input_layer_names=tuple(_all(model, "input_layer_names", str)),
        output_layer_names=outputs,
    )


def _records(names: list[str], layers: dict[str, Message], groups: dict[str, Message]) -> tuple[Record, ...]:
    records: list[Record] = []
    gathered: dict[str, Link] = {}
    for name in names:
        with located(f"layer {name!r}"):
            if name not in layers:
                raise ConversionError("it is listed, but not described")
            if name in gathered:
                records.append(Gather(name=name, inputs=(gathered[name],)))
            elif (group := groups.pop(name.partition("@")[0], None) if _is_group(layers[name]) else None) is not None:
                records.append(record := _group(name, group, layers, groups))
                for link in record.out_links:
                    gathered[link.link_name] = Link(input_layer_name=name, input_layer_argument=link.layer_name)
            else:
                records.append(_record(layers[name]))
    return tuple(records)


def _is_group(layer: Message) -> bool:
    return bool(_get(layer, "type", str) == "recurrent_layer_group")


def _record(layer: Message) -> Record:
    for link in _all(layer, "inputs", dict)[:1]:
        for own in (own for key in _INPUT_SETTINGS for own in _all(link, key, dict)):
            layer = own | layer | {"norm_size": own.get("size", [])}
    return _build(RECORDS.get(_get(layer, "type", str), Unsupported), layer)


def _group(name: str, group: Message, layers: dict[str, Message], groups: dict[str, Message]) -> RecurrentGroup:
    rows = tuple(_build(GroupLink, link) for link in _all(group, "in_links", dict))
    memories = tuple(_build(MemoryLink, link) for link in _all(group, "memories", dict))
    sources = [link.layer_name for link in rows] + [link.boot_layer_name for link in memories if link.boot_layer_name]
    members, options = _all(group, "layer_names", str), Message()
    kind = Generator if "generator" in group else RecurrentGroup
    if "generator" in group:
        options = _get(group, "generator", dict)
        end = _get(options, "eos_layer_name", str)
        options = options | {"eos_id": layers.get(end, {}).get("eos_id", [])}
        members = [member for member in members if member != end]
        if not _get(options, "log_prob", bool, True):
            raise unsupported("a generator with log_prob: false")
    inputs = tuple(Link(input_layer_name=source) for source in dict.fromkeys(sources))
    inside = _records(members, layers, groups)
    return _build(kind, group | options, name=name, inputs=inputs, layers=inside, in_links=rows, memories=memories)


def _build(kind: type[Kind], message: Message, **known: Any) -> Kind:
    """A dataclass with the fields of ``message`` that it declares."""
    for name, (hint, required) in _declared(kind).items():  # type: ignore[arg-type]
        if name in known or not (message.get(name) or required):
            continue
        if get_origin(hint) is tuple:
            known[name] = tuple(_all(message, name, get_args(hint)[0]))
        else:
            plain = next(x for x in get_args(hint) if x is not NoneType) if isinstance(hint, UnionType) else hint
            known[name] = _get(message, name, plain)
    return kind(**known)


@cache
def _declared(kind: Any) -> dict[str, tuple[object, bool]]:
    hints = get_type_hints(kind)
    return {field.name: (hints[field.name], field.default is MISSING) for field in fields(kind)}


def _all(message: Message, name: str, kind: Any) -> list[Any]:
    values, plain = message.get(name, []), dict if is_dataclass(kind) else kind
    for value in values:
        number = type(value) in (int, float)
        if not (type(value) is plain or (number and plain is float)) or (number and not abs(value) < math.ldexp(1, 62)):
            raise ConversionError(f"the field {name!r} cannot be {value!r:.40}")
    return [kind(value) if plain is kind else _build(kind, value) for value in values]


def _get(message: Message, name: str, kind: Any, default: Any = MISSING) -> Any:
    values = _all(message, name, kind)
    if not values and default is MISSING:
        raise ConversionError(f"the field {name!r} is missing")
    return values[-1] if values else default

"""Configuration text: JSON or YAML, as any release wrote it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from compat.common.errors import ConversionError, warn
from compat.common.limits import enforce
from compat.dl4j.schema.releases import NEWEST, RELEASES, Release, release_of_keys


def parse(text: str) -> dict[str, Any]:
    """The object that JSON or YAML ``text`` holds."""
    text = re.sub(r"(?m)^[ \t]*//.*", "", text.removeprefix("\ufeff"))  # people annotate their JSON
    try:
        data = _parse_json(text) if text.lstrip().startswith(("{", "[")) else _parse_yaml(text)
    except json.JSONDecodeError as error:
        raise ConversionError(f"line {error.lineno}: the JSON is damaged or cut short: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise (
            error if isinstance(error, ConversionError) else ConversionError(f"the text cannot be read: {error}")
        ) from None
    if not isinstance(data, dict):
        raise ConversionError("this is not a DL4J configuration")
    return data


def writer_of(data: dict[str, Any]) -> Release:
    """The newest release that writes this dialect."""
    entries = list(all_entries(data))
    keys = {key for key, _ in entries}
    if keys & {"layerFactory", "weightShape"}:
        raise ConversionError("this was written before DL4J 0.4, when layers had no settings; it is not supported")
    wrapped = [value for key, value in entries if key == "layer" and isinstance(value, dict) and "@class" not in value]
    keys |= {f"layer.{key}" for layer in wrapped for body in layer.values() if isinstance(body, dict) for key in body}
    writer = NEWEST if "trainedAs" in data else release_of_keys(keys, bool(wrapped))
    if writer.pipeline == "beta3" and ("legacyBatchScaledL2", True) in entries:
        return RELEASES["1.0.0-beta3-legacy" + ("" if data.get("legacyBatchScaledL2") else "-score")]
    return writer


def to_yaml(data: dict[str, Any]) -> str:
    """YAML as Jackson writes it, with each class as a tag."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True

    def represent(dumper: Any, mapping: dict[str, Any]) -> Any:
        fields = {key: value for key, value in mapping.items() if key not in ("@class", "type")}
        return dumper.represent_mapping(mapping.get("@class", mapping.get("type", "tag:yaml.org,2002:map")), fields)

    Dumper.add_representer(dict, represent)
    return yaml.dump(json.loads(json.dumps(data)), Dumper=Dumper, sort_keys=False)


def _parse_json(text: str) -> object:
    data, end = json.JSONDecoder(strict=False).raw_decode(text, len(text) - len(text.lstrip()))
    if text[end:].strip():
        line = text.count("\n", 0, end) + 1
        warn(f"the JSON ends in line {line}; what follows is ignored, as it is by DL4J")
    return data


def _parse_yaml(text: str) -> object:
    import yaml

    class Loader(yaml.SafeLoader):
        def compose_node(self, parent: Any, index: Any) -> Any:
            if self.check_event(yaml.AliasEvent):  # DL4J writes none, and they can expand without bound
                raise ConversionError("YAML aliases are not supported")
            return super().compose_node(parent, index)

    def tagged(loader: Any, tag: str, node: Any) -> dict[str, Any]:
        fields = loader.construct_mapping(node, deep=True) if isinstance(node, yaml.MappingNode) else {}
        return {"@class": tag, **fields} if "." in tag else {tag: fields}

    Loader.add_multi_constructor("", tagged)
    Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[\d.]+[eE][-+]?\d+$"), list("-0123456789"))
    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise ConversionError(f"this is neither JSON nor YAML: {' '.join(str(error).split())}") from error


def all_entries(data: object, depth: int = 0) -> Iterator[tuple[Any, Any]]:
    """Every key with its value, at any depth."""
    enforce("nesting", depth, "the nesting of the configuration")
    if isinstance(data, dict):
        yield from data.items()
    for value in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        if isinstance(value, dict | list):
            yield from all_entries(value, depth + 1)

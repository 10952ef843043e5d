"""Configuration text: JSON or YAML, as any release wrote it."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from compat.dl4j.configuration import (
    ComputationGraphConfiguration,
    Document,
    MultiLayerConfiguration,
    NetworkConfiguration,
)
from compat.dl4j.releases import NEWEST, RELEASES, Release, release_named, release_of_keys
from compat.errors import ConversionError, warn
from compat.limiting import enforce

Kind = TypeVar("Kind", bound=Document)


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


def read_network(data: dict[str, Any], version: str | None = None) -> tuple[NetworkConfiguration, Release]:
    """`read_document` for whichever kind of network ``data`` is."""
    if "confs" not in data and "vertices" not in data:
        raise ConversionError("this is not a DL4J network: it has neither 'confs' nor 'vertices'")
    return read_document(MultiLayerConfiguration if "confs" in data else ComputationGraphConfiguration, data, version)


def read_document(kind: type[Kind], data: dict[str, Any], version: str | None = None) -> tuple[Kind, Release]:
    """The configuration, and the release in whose layout its parameters are stored.

    ``version`` chooses the arithmetic. It chooses the layout too, unless the dialect shows that it did not write this.
    """
    expected = next(name for name in ("confs", "vertices", "layer") if name in kind.fields)
    if expected not in data:
        raise ConversionError(f"this is not a {kind.__name__}: it has no {expected!r}")
    entries = list(_entries(data, 0))
    keys = {key for key, _ in entries}
    if keys & {"layerFactory", "weightShape"}:
        raise ConversionError("this was written before DL4J 0.4, when layers had no settings; it is not supported")
    wrapped = [value for key, value in entries if key == "layer" and isinstance(value, dict) and "@class" not in value]
    keys |= {f"layer.{key}" for layer in wrapped for body in layer.values() if isinstance(body, dict) for key in body}
    writer = NEWEST if "trainedAs" in data else release_of_keys(keys, bool(wrapped))
    if writer.dialect == "shared rate":
        warn("before 0.4-rc3.5 some updaters ignored their settings; training here follows 0.5.0's formulas")
    if writer.pipeline == "beta3" and ("legacyBatchScaledL2", True) in entries:
        writer = RELEASES["1.0.0-beta3-legacy" + ("" if data.get("legacyBatchScaledL2") else "-score")]
    document = kind.from_json(data)
    chosen = version or data.get("trainedAs")
    release = writer if chosen is None else release_named(chosen)
    document.settle(writer)
    if isinstance(document, NetworkConfiguration):
        document.trainedAs = release.name
    return document, release if version and release.dialect == writer.dialect and "trainedAs" not in data else writer


def to_yaml(data: dict[str, Any]) -> str:
    """YAML as Jackson writes it, with each class as a tag."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    def represent(dumper: Any, mapping: dict[str, Any]) -> Any:
        fields = {key: value for key, value in mapping.items() if key not in ("@class", "type")}
        return dumper.represent_mapping(mapping.get("@class", mapping.get("type", "tag:yaml.org,2002:map")), fields)

    Dumper.add_representer(dict, represent)
    return yaml.dump(json.loads(json.dumps(data)), Dumper=Dumper, sort_keys=False)


def _parse_json(text: str) -> Any:
    data, end = json.JSONDecoder(strict=False).raw_decode(text, len(text) - len(text.lstrip()))
    if text[end:].strip():
        line = text.count("\n", 0, end) + 1
        warn(f"the JSON ends in line {line}; what follows is ignored, as it is by DL4J")
    return data


def _parse_yaml(text: str) -> Any:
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


def _entries(data: Any, depth: int) -> Iterator[tuple[Any, Any]]:
    """Every key with its value, at any depth."""
    enforce("nesting", depth, "the nesting of the configuration")
    if isinstance(data, dict):
        yield from data.items()
    for value in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        if isinstance(value, dict | list):
            yield from _entries(value, depth + 1)

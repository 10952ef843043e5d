"""What the release offered is still offered. Adding a name, or an argument or field with a default, passes."""

import pytest

from functional.checkpoints.registry import find_class
from tests.release import surface
from tests.release.surface import released, resolve

# The release took any arguments for these, and then refused the layer.
ONCE_REFUSED = {f"compat.paddle:v2.layer.{name}" for name in ("block_expand", "ctc", "warp_ctc")}


def assert_none_break(part, breaks):
    """One test for a whole table, whose failure lists every break."""
    found = []
    for name, entry in released(part).items():
        try:
            found += [f"{name}: {problem}" for problem in breaks(name, entry)]
        except (AttributeError, ImportError, LookupError, ValueError) as error:
            found.append(f"{name}: {error}")
    assert not found, "\n".join(found)


def test_saved_classes_keep_their_names_fields_and_defaults():
    def breaks(name, entry):
        return surface.default_breaks(entry["fields"], surface.fields_of(find_class(name, entry["module"])))

    assert_none_break("classes", breaks)


def test_saved_classes_can_be_imported_from_where_exported_source_expects_them():
    def breaks(name, entry):
        if resolve(f"{entry['module']}:{name.rpartition('.')[2]}") is not find_class(name, entry["module"]):
            yield f"{entry['module']} gives another class"

    assert_none_break("classes", breaks)


def test_records_keep_their_fields_and_defaults():
    def breaks(path, defaults):
        return surface.default_breaks(defaults, surface.defaults_of(surface.record_class(path)))

    assert_none_break("records", breaks)


def test_public_names_keep_their_signatures():
    def breaks(path, entry):
        thing = resolve(path)
        if "signature" in entry and path not in ONCE_REFUSED:
            yield from surface.signature_breaks(entry["signature"], surface.parameters_of(thing))
        yield from (f"it is no {base}" for base in entry.get("bases", ()) if not issubclass(thing, resolve(base)))
        yield from (f"the field {name} is gone" for name in entry.get("fields", ()) if not thing.field_named(name))
        for kind, overloads in entry.get("overloads", {}).items():
            yield from (f"({x}) is not among its {kind}" for x in overloads if x not in getattr(thing, kind))
        if "builder" in entry:
            offered = dir(thing.Builder.__new__(thing.Builder))
            yield from (f"Builder.{name} is gone" for name in entry["builder"] if name not in offered)

    assert_none_break("api", breaks)


def test_commands_keep_their_flags():
    commands = surface.command_line()

    def breaks(command, flags):
        now = commands[command]
        for flag, was in flags.items():
            if flag not in now:
                yield f"{flag} is gone"
            elif now[flag]["switch"] != was["switch"] or not (was["required"] or now[flag] == was):
                yield f"{flag} was {was}, and is {now[flag]}"
        yield from (f"{flag} is new and required" for flag in now if flag not in flags and now[flag]["required"])

    assert_none_break("commands", breaks)


@pytest.mark.parametrize(
    ("new", "count"),
    [
        (lambda a, b=1, new=0, *, c=2, more=0: None, 0),
        (lambda a=0, b=1, c=2: None, 0),
        (lambda a, new=0, b=1, *, c=2: None, 1),
        (lambda a, *, b=1, c=2: None, 1),
        (lambda a, b=3, *, c=2: None, 1),
        (lambda a, b=1, *, d: None, 2),
    ],
)
def test_the_comparison_tells_an_addition_from_a_break(new, count):
    old = surface.parameters_of(lambda a, b=1, *, c=2: None)
    assert len(surface.signature_breaks(old, surface.parameters_of(new))) == count

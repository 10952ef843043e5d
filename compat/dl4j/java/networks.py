"""The networks that a file builds, and the choice of one by name."""

import re
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

from compat.common.errors import ConversionError, warn
from compat.dl4j.java.given import Given
from compat.dl4j.java.syntax import Node
from compat.dl4j.java.values import Causes, Why
from functional import Model

_MOST_LISTED = 40


class Standing(IntEnum):
    """Of the networks that answer to a name, those that stand first are meant."""

    OWN = auto()
    LOST = auto()
    """An edit of a saved network that is not at hand."""
    BORROWED = auto()
    """One of the zoo's, as it is."""
    SUPERSEDED = auto()
    """The source of an edit, or a part of a network."""


@dataclass(eq=False)
class Network:
    """One call of ``build()``, and what became of its configuration.

    Attributes:
        conf: The configuration. It follows the program's edits until it is `sealed`.
        site: The call.
        start: Where its builder was created.
        path: The calls that led there.
        names: Its class, and the methods on the way.
        aliases: The variables that it was stored in.
        passes: The variables of the loops around it, with their values.
        conditions: The unknown conditions under which it is built.
        causes: What keeps it from being known.
        notes: The warnings to give if it is chosen.
        handed_over: The configuration, its causes and the call, where it last went into code that cannot be followed.
        seed: The call that gave it a seed which is not known.
        calls: The builder methods that its program used, which show the release.
        basis: What its numbers come from, if they are not fresh.
        kept: For each layer that has the numbers of a layer of ``basis``, that one's name. By default, all have.
        lacks: The complaint about a pretrained file, where only its layers are known.
    """

    conf: Any
    site: Node
    start: Node
    path: tuple[Node | None, ...] = ()
    names: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    passes: dict[str, Any] = field(default_factory=dict)
    conditions: Causes = frozenset()
    causes: Causes = frozenset()
    notes: list[str] = field(default_factory=list)
    sealed: bool = False
    handed_over: tuple[Any, Causes, Node] | None = None
    is_single_layer: bool = False
    seed: Node | None = None
    calls: set[str] = field(default_factory=set)
    standing: Standing = Standing.OWN
    basis: "Network | Model | None" = None
    kept: dict[str, str] | None = None
    lacks: str | None = None

    @property
    def is_restored(self) -> bool:
        """Whether it goes back to a saved model."""
        return self.basis.is_restored if isinstance(self.basis, Network) else bool(self.basis is not None or self.lacks)

    @property
    def skipped(self) -> set[Node]:
        """The loops and methods that must be evaluated for its sake."""
        return {cause.node for cause in self.causes | self.conditions if cause.why is Why.SKIPPED}

    @property
    def lines(self) -> range:
        methods = ("method_declaration", "constructor_declaration")
        together = self.start.enclosing(*methods) is self.site.enclosing(*methods)
        return range(min(self.start.line, self.site.line) if together else self.site.line, self.site.last_line + 1)

    def same_as(self, other: "Network") -> bool:
        if self.start is not other.start or {x.text for x in self.causes} != {x.text for x in other.causes}:
            return False
        return (self.path, self.passes) == (other.path, other.passes) if self.causes else self._json == other._json

    @property
    def _json(self) -> object:
        if "json" not in vars(self):
            vars(self)["json"] = self.conf.to_json()
        return vars(self)["json"]

    def answers_to(self, name: str) -> bool:
        if name.isdecimal():
            return int(name) in self.lines or int(name) in (call.focus.line for call in self.path if call)
        return set(name.removesuffix("()").split(".")) <= {*self.names, *self.aliases}


def choose(source: str, found: list[Network], name: str | int | None, given: Given) -> Network:
    """The network called ``name``, or the only one. A value given for a loop's variable selects that pass."""
    everything = _distinct(found)
    wanted, _, ordinal = str("" if name is None else name).strip().partition("#")
    named = _called(wanted, found) if wanted else found
    pinned = {key: given.values[key] for network in named for key in network.passes.keys() & given.unused}
    matches = _distinct([x for x in named if all(x.passes.get(key, value) == value for key, value in pinned.items())])
    given.used |= pinned.keys()
    if not ordinal and matches:
        matches = _foremost(source, matches, everything)
    if ordinal:
        matches = matches[int(ordinal) - 1 :][:1] if re.fullmatch("[1-9][0-9]{0,8}", ordinal) else []
    if len(matches) == 1:
        return matches[0]
    if wanted and matches and all((x.site, x.path) == (matches[0].site, matches[0].path) for x in matches):
        warn(
            f"{matches[0].site.place}: a loop builds {len(matches)} different networks here, and this is the first. "
            f"name='{wanted}#2' picks the second"
        )
        return matches[0]
    problem = f"has no network called {name!r}" + (f" with {pinned}" if pinned else "")
    if matches:
        problem = f"builds {len(matches)} networks" + (f" called {name!r}" if wanted else "")
    rows = _listing(matches or everything, everything)
    raise ConversionError(
        "\n".join([f"{source} {problem}. Pick one with name=, or --name on the command line:", *rows])
    )


def _foremost(source: str, matches: list[Network], everything: list[Network]) -> list[Network]:
    best = min(network.standing for network in matches)
    first = [network for network in matches if network.standing == best]
    for other in (network for network in matches if best < network.standing < Standing.SUPERSEDED):
        first[0].notes.append(f"{source} has another network too: name={_best_name(other, everything)[0]!r} picks it")
    return first


def _called(name: str, networks: list[Network]) -> list[Network]:
    """Those that answer to ``name``. A method means what it builds itself, if anything, before what its callees do."""
    answering = [network for network in networks if network.answers_to(name)]
    return [network for network in answering if network.names[-1:] == [name] or name in network.aliases] or answering


def _distinct(networks: list[Network]) -> list[Network]:
    kept: dict[Node, list[Network]] = {}
    for network in networks:
        if not any(network.same_as(other) for other in kept.setdefault(network.start, [])):
            kept[network.start].append(network)
    chosen = {network for group in kept.values() for network in group}
    return [network for network in networks if network in chosen]


def _listing(networks: list[Network], everything: list[Network]) -> list[str]:
    groups: dict[Any, list[Network]] = {}
    for network in networks:
        groups.setdefault((network.site, network.path), []).append(network)
    rows = []
    for (first, *later), _ in zip(groups.values(), range(_MOST_LISTED), strict=False):
        name, rivals = _best_name(first, everything)
        if len(rivals) > 1:
            name += f"#{rivals.index(first) + 1}"
        lines = first.lines
        place = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]}-{lines[-1]}"
        where = "" if first.site.source is networks[0].site.source else f"{first.site.source.name}, "
        rows.append(
            f"  {name}  ({where}{place})" + f", and {len(later)} more from later passes of a loop" * bool(later)
        )
    return rows + [f"  and {len(groups) - _MOST_LISTED} more"] * (len(groups) > _MOST_LISTED)


def _best_name(network: Network, everything: list[Network]) -> tuple[str, list[Network]]:
    """The simplest of the names that the fewest networks share, and those networks."""
    owner, *methods = network.names or [""]
    simple = [*reversed(methods), *network.aliases]
    pairs = [
        f"{outer}.{inner}" for outer in (*reversed(methods), owner) for inner in simple if outer not in ("", inner)
    ]
    names = [name for name in (*simple, *pairs, owner, str(network.lines[0])) if name]
    options = [(name, _called(name, everything)) for name in names]
    options = [option for option in options if network in option[1]]
    return min(options, key=lambda option: len(option[1]))

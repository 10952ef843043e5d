"""From Java text to the configuration of one network."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from compat.common.errors import ConversionError, warn
from compat.dl4j.conf.configuration import MultiLayerConfiguration, NetworkConfiguration
from compat.dl4j.java.candidates import last_with, rivals
from compat.dl4j.java.declarations import Class, Method, Unit, Variable
from compat.dl4j.java.given import Given, request
from compat.dl4j.java.machine import Exhausted, Task
from compat.dl4j.java.members import Members
from compat.dl4j.java.networks import Network, choose
from compat.dl4j.java.programs import Program
from compat.dl4j.java.projects import Project, project_of
from compat.dl4j.java.values import Jump, Why, fault, syntax_fault
from compat.dl4j.schema.releases import release_named

_STARTS_ELSEWHERE = {
    rb"KerasModelImport": "It imports a Keras model: save that with ModelSerializer, or open it in Keras 3",
    rb"\bSameDiff\b": "It builds a SameDiff graph, which is not read: write it in JAX, or as a functional.Graph",
    rb"ModelSerializer|ModelGuesser|\.load\(": "It seems to start from a saved model: load that file instead",
}


def read_configuration(
    text: str, *, values: Mapping[str, object] | None = None, name: str | int | None = None, version: str | None = None
) -> NetworkConfiguration:
    """The configuration that Java source builds, with no parameters drawn. The options are those of `from_java`."""
    conf: NetworkConfiguration = read_network(text, "<java>", None, values, name, version).conf
    return conf


def read_network(
    text: str,
    source: str,
    path: Path | None,
    values: Mapping[str, object] | None,
    name: str | int | None,
    version: str | None,
    *,
    wants_seed: bool = True,
    weights: object = None,
) -> Network:
    """The chosen network of ``text``, which messages call ``source``. Its siblings are looked for beside ``path``."""
    if not isinstance(text, str):
        raise TypeError(f"expected Java source as a string, not {type(text).__name__}; compat.load reads files")
    program = Program(text, source, path)
    project = None if version or program.main.path is None else project_of(program.main.path)
    release = release_named(version) if version else project.release if project else None
    network, given = _chosen(Task(program, Given(values), release.name if release else None, weights), name)
    if project and release and (last := last_with(network.calls)).precedes(release.name):
        warn(f"{project.file} names DL4J {release.name}, but {source} has calls that ended with {last.name}")
        release, (network, given) = None, _chosen(Task(program, Given(values), None, weights), name)
    _refuse_unless_known(source, network, given)
    if release is None and not network.is_restored:
        _warn_of_rivals(source, text, network, project)
    if network.seed is not None and wants_seed:
        seed = network.conf.optimization.seed
        warn(f"{network.seed.place}: only the running program knew the seed, so it is {seed}; seed= gives another")
    for note in dict.fromkeys(network.notes):
        warn(note)
    if unused := {key for key in given.unused if key not in "".join(text.split())}:
        warn(f"{source} does not mention {', '.join(sorted(unused))}, so the value given for it is ignored")
    return network


def _chosen(task: Task, name: str | int | None) -> tuple[Network, Given]:
    given, unit = task.given, task.program.main
    try:
        found = _search(task, name)
        if unused := {key for key in given.unused if key.isidentifier()}:
            given.replacing = unused - {key for network in found for key in network.passes}
            found = _search(task, name) if given.replacing & _declared_names(unit) else found
    except Exhausted as error:
        raise ConversionError(str(error)) from None
    return choose(unit.text.name, found, name, given), given


def _warn_of_rivals(source: str, text: str, network: Network, project: Project | None) -> None:
    if others := rivals(network.conf, network.calls, text):
        reason = f"{project.file} names {' and '.join(project.versions)}" if project else "no build file names one"
        warn(
            f"the DL4J release of {source} is not settled: {reason}. It trains here as in {network.conf.release.name}; "
            f"{' and '.join(others)} would train it differently. version= settles it"
        )


def _declared_names(unit: Unit) -> set[str]:
    return {node.text for node in unit.text.root.walk() if node.type == "identifier"}


def _refuse_unless_known(source: str, network: Network, given: Given) -> None:
    faults = [cause for cause in network.causes if cause.why is not Why.MISSING]
    if faults:
        first = min(faults, key=lambda cause: (cause.node.source.name, cause.node.focus.start, cause.text))
        raise ConversionError(first.node.complaint(first.text))
    if network.causes:
        asked = {cause.text for cause in network.causes}
        slips = [key for key in sorted(given.unused) if difflib.get_close_matches(key, asked, 1, 0.8)]
        hint = f"\nNothing asks for {', '.join(slips)}: is it misspelt?" if slips else ""
        raise ConversionError(request(source, network.causes) + hint)


def _search(task: Task, name: str | int | None) -> list[Network]:
    """Every network that the file builds. Where ``name`` is a method that nothing calls, only that is run."""
    unit, found, stops = task.program.main, list[Network](), list[Jump]()
    task.steps = 0
    builders = [method for method in unit.methods if _builds(method)]
    named = [method for method in _uncalled(builders) if method.name == str(name).partition("#")[0]]
    for task.enters_dead_branches in (False, True):
        visited = set[Method]()
        for kind in unit.classes.values() if not named else ():
            found += _run(task, kind, visited, stops) if _builds_in_fields(kind) else []
        waiting = [method for method in named or builders if method not in visited]
        while waiting:  # callers first, so that they supply the arguments; then whatever they did not reach
            entries, visited = _uncalled(waiting), set[Method]()
            for entry in entries:
                found += _run(task, entry, visited, stops)
            waiting = [method for method in waiting if method not in visited and method not in entries]
        if found:
            return found + ([] if named else _unparsed(unit))
    task.enters_dead_branches = False
    for entry in _uncalled(unit.methods):  # the builder may come from a field or from a sibling file
        found += _run(task, entry, set(), stops) if entry not in builders else []
    is_started = not found and b"NeuralNetConfiguration" in unit.text.data and not unit.text.root.broken
    for user in task.program.users() if is_started else ():
        for entry in _uncalled(user.methods):
            for network in _run(task, entry, set(), stops):
                network.notes.append(
                    f"{unit.text.name} builds no whole network itself; this is what {user.text.name} builds with it"
                )
                found += [network] if network.start.source is unit.text else []
    if found := found or _unparsed(unit):
        return found
    raise ConversionError(_why_none(unit, builders, stops))


def _builds(method: Method) -> bool:
    return method.effects.builds or any(x.effects.builds for x in method.owner.unit.reached_by(method.effects.called))


def _builds_in_fields(kind: Class) -> bool:
    parts = [
        each.node if isinstance(each, Variable) else each for group in kind.initialisers.values() for each in group
    ]
    return any(kind.unit.effects(part).builds for part in parts)


def _uncalled(methods: list[Method]) -> list[Method]:
    callers = Counter(name for method in methods for name in method.effects.called)
    return [method for method in methods if callers[method.name] == (method.name in method.effects.called)] or methods[
        :1
    ]


def _run(task: Task, entry: Method | Class, visited: set[Method], stops: list[Jump]) -> list[Network]:
    """Run ``entry`` again and again, each time with the skipped code that its networks turned out to need."""
    while True:
        machine = Members(task, entry if isinstance(entry, Method) else None)
        try:
            if isinstance(entry, Method):
                machine.start(entry)
            else:
                machine.statics_of(entry)
                machine.detached_instance(entry)
        except Jump as jump:
            stops.append(jump)
        except (ConversionError, RecursionError) as error:
            message = "this is nested too deeply" if isinstance(error, RecursionError) else str(error)
            machine.add_network(MultiLayerConfiguration(), entry.node, fault(entry.node, message).causes)
        networks = machine.finish()
        needed = {node for network in networks for node in network.skipped} - task.needed
        if not needed:
            visited |= machine.visited
            return networks
        task.needed |= needed


def _unparsed(unit: Unit) -> list[Network]:
    """The networks in text that is too damaged to have been taken for a method."""
    errors = [node for kind in unit.classes.values() for node in kind.unparsed]
    loose = [(node, each) for node in errors for each in node.children if each.type != "method_declaration"]
    lost = {node for node, each in loose if "NeuralNetConfiguration" in each.text and each.type != "import_declaration"}
    return [Network(None, node, node, causes=syntax_fault(node).causes) for node in errors if node in lost]


def _why_none(unit: Unit, builders: list[Method], stops: list[Jump]) -> str:
    source, root = unit.text.name, unit.text.root
    if stops:
        return stops[0].node.complaint("the program stops here, before it has built a network")
    if root.broken and (builders or b"NeuralNetConfiguration" in unit.text.data):
        (cause,) = syntax_fault(root).causes
        return cause.node.complaint(cause.text)
    if damage := next((x for x in root.walk() if x.type == "unsupported" and x.text.startswith("syntax")), None):
        return damage.complaint(damage.text)
    if builders:
        start = next(
            (x for x in builders[0].node.walk() if x.type == "object_creation_expression" and unit.effects(x).builds),
            builders[0].node,
        )
        return start.complaint(
            "no network comes of this: its builder must be made here, and reach build() after list() or graphBuilder()"
        )
    hint = next((remedy for mark, remedy in _STARTS_ELSEWHERE.items() if re.search(mark, unit.text.data)), "")
    return f"{source} builds no network: it has no `new NeuralNetConfiguration.Builder()`{hint and f'. {hint}'}"

"""A model's graph as a picture, laid out here so that it needs no program such as Graphviz."""

from collections import defaultdict
from itertools import accumulate, pairwise
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from functional.core.static import describe
from functional.display.summaries import Row, summary_rows
from functional.graph import Graph

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from functional.model import Model

# In inches.
_LEVEL, _BOX_HEIGHT, _GAP, _LETTER, _MARGIN = 0.64, 0.40, 0.22, 0.072, 0.12
_MOST_PIXELS, _LONGEST_TEXT = 30_000, 48
_COLOURS = {"input": "#dff0d8", "trained": "#d9e8f7", "plain": "#f2f2f2", "output": "#fde8c8"}


class Spot(NamedTuple):
    """Where the node ``name`` stands, or where its signal passes a lower ``level`` on the way to a reader."""

    name: str
    level: int


def plot(model: "Model") -> "Figure":
    """The graph from top to bottom, each layer with its type, output shape and number of parameters.

    Inputs are green, outputs orange, and other layers blue if they have parameters that train. The figure shows in
    Jupyter, and has ``savefig``.
    """
    from functional.display.plotting import new_figure

    graph, rows = model.graph, {row.name: row for row in summary_rows(model)}
    texts = {name: _texts(graph, row) for name, row in rows.items()}
    widths = {name: _LETTER * max(1.2 * len(title), len(detail)) + 0.2 for name, (title, detail) in texts.items()}
    levels = _levels(graph)
    above = _links(graph, levels)
    across = _arrange(above, {spot: widths[spot.name] if levels[spot.name] == spot.level else 0 for spot in above})
    left = min(x - widths[spot.name] / 2 for spot, x in across.items()) - _MARGIN
    right = max(x + widths[spot.name] / 2 for spot, x in across.items()) + _MARGIN
    top, bottom = -_BOX_HEIGHT / 2 - _MARGIN, max(levels.values()) * _LEVEL + _BOX_HEIGHT / 2 + _MARGIN

    figure, (axes,) = new_figure(size=(right - left, bottom - top))
    figure.set_layout_engine("none")
    figure.set_dpi(min(100, _MOST_PIXELS / max(right - left, bottom - top)))
    axes.set(position=(0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    for spot, sources in above.items():
        is_node = levels[spot.name] == spot.level
        for place, source in enumerate(sorted(sources, key=across.__getitem__)):
            spread = ((place + 1) / (len(sources) + 1) - 0.5) * widths[spot.name] * 0.8
            _draw_link(axes, across[source], across[spot] + spread, spot.level, arrives=is_node)
        if is_node:
            colour = _COLOURS[_role(graph, rows[spot.name])]
            _draw_box(axes, across[spot], spot.level * _LEVEL, widths[spot.name], texts[spot.name], colour)
    return figure


def _texts(graph: Graph, row: Row) -> tuple[str, str]:
    after = [describe(port.activation).removesuffix("()") for port in graph.outputs if port.name == row.name]
    kind = " + ".join([row.kind, *(name for name in after if name != "Identity")])
    title = row.name if len(row.name) <= _LONGEST_TEXT else row.name[: _LONGEST_TEXT - 1] + "…"
    return " ".join(title.split()), " · ".join(filter(None, (kind, row.shape, row.parameters)))


def _role(graph: Graph, row: Row) -> str:
    if row.name not in graph:
        return "input"
    if any(port.name == row.name for port in graph.outputs):
        return "output"
    return "trained" if row.parameters and not graph[row.name].frozen else "plain"


def _levels(graph: Graph) -> dict[str, int]:
    """Every node below all that it reads, and a side branch as low as its readers let it be."""
    levels, readers = {port.name: 0 for port in graph.inputs}, defaultdict(list)
    for node in graph.nodes:
        levels[node.name] = 1 + max((levels[name] for name in node.inputs), default=-1)
        for name in node.inputs:
            readers[name].append(node.name)
    for name in reversed(levels):
        levels[name] = min((levels[reader] - 1 for reader in readers[name]), default=levels[name])
    return levels


def _links(graph: Graph, levels: dict[str, int]) -> dict[Spot, list[Spot]]:
    """What leads to each spot from the level above. A long edge has a spot on every level, so that it gets a lane."""
    above: dict[Spot, list[Spot]] = {Spot(name, level): [] for name, level in levels.items()}
    for node in graph.nodes:
        for name in node.inputs:
            lane = [Spot(name, level) for level in range(levels[name], levels[node.name])]
            above |= {lower: [upper] for upper, lower in pairwise(lane)}
            above[Spot(node.name, levels[node.name])].append(lane[-1])
    return above


def _arrange(above: dict[Spot, list[Spot]], widths: dict[Spot, float]) -> dict[Spot, float]:
    """Each spot's centre: near those that it is linked to, and clear of its neighbours."""
    below, levels = defaultdict(list), defaultdict(list)
    for spot, sources in above.items():
        levels[spot.level].append(spot)
        for source in sources:
            below[source].append(spot)
    across = dict.fromkeys(above, 0.0)
    for links in (above, below, above, below, above):
        for level in sorted(levels, reverse=links is below):
            wishes = {spot: fmean([across[other] for other in links[spot] or [spot]]) for spot in levels[level]}
            levels[level] = row = sorted(wishes, key=lambda spot: round(wishes[spot], 6))
            offsets = list(accumulate(((widths[a] + widths[b]) / 2 + _GAP for a, b in pairwise(row)), initial=0.0))
            shifts = _rising([wishes[spot] - offset for spot, offset in zip(row, offsets, strict=True)])
            across |= {spot: shift + offset for spot, shift, offset in zip(row, shifts, offsets, strict=True)}
    return across


def _rising(values: list[float]) -> list[float]:
    """The nearest sequence that never falls: neighbours that are out of order share their mean."""
    groups: list[list[float]] = []
    for value in values:
        groups.append([value])
        while len(groups) > 1 and fmean(groups[-2]) > fmean(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    return [fmean(group) for group in groups for _ in group]


def _draw_link(axes: "Axes", start: float, end: float, level: int, *, arrives: bool) -> None:
    from matplotlib.patches import PathPatch, Polygon
    from matplotlib.path import Path

    top, bottom = (level - 1) * _LEVEL + _BOX_HEIGHT / 2, level * _LEVEL - _BOX_HEIGHT / 2
    neck = bottom - 0.06 * arrives
    middle, last = (top + neck) / 2, bottom if arrives else bottom + _BOX_HEIGHT
    points = [(start, top), (start, middle), (end, middle), (end, neck), (end, last)]
    path = Path(points, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4, Path.LINETO])
    axes.add_artist(PathPatch(path, fill=False, edgecolor="#666666", linewidth=0.9))
    if arrives:
        axes.add_artist(Polygon([(end - 0.035, neck), (end + 0.035, neck), (end, bottom)], color="#666666", lw=0))


def _draw_box(axes: "Axes", x: float, y: float, width: float, texts: tuple[str, str], colour: str) -> None:
    from matplotlib.patches import FancyBboxPatch

    corner, style = (x - width / 2, y - _BOX_HEIGHT / 2), "round,pad=0,rounding_size=0.06"
    axes.add_artist(FancyBboxPatch(corner, width, _BOX_HEIGHT, boxstyle=style, fc=colour, ec="#888888", lw=0.7))
    axes.text(x, y - 0.08, texts[0], ha="center", va="center", size=9, weight="bold", color="black", parse_math=False)
    axes.text(x, y + 0.09, texts[1], ha="center", va="center", size=8, color="#333333", parse_math=False)

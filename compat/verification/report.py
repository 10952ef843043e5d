"""What a verification found, as a value, a table and a page."""

import html
import os
from dataclasses import dataclass
from typing import Literal

from functional.core.files import replacing
from functional.display.tables import format_table, html_table, in_a_notebook

Stage = Literal["features", "layer", "output", "update"]
Verdict = Literal["agrees", "differs", "documented", "not compared"]

_HEADINGS = ("Stage", "Name", "Result", "Difference", "Allowed", "Note")
_MOST_ROWS = 8
_COLOURS = {"agrees": "#1a7f37", "differs": "#cf222e", "documented": "#9a6700", "not compared": "#6e7781"}
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<style>body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse }} th, td {{ padding: .2em .8em; border-bottom: 1px solid #ddd }}</style></head>
<body><h1>{title}</h1>
{body}
<h2>Method</h2>
<p>The same examples went through both sides. For features, layers and outputs, the difference is the largest one
between two values, as a share of the array's largest value. For the update it is the distance between the two steps,
as a share of the step's length. More than the usual share is allowed only where rounding explains it: where this model
in double precision is that far from itself, or a file holds few digits.</p>
</body></html>
"""


@dataclass(frozen=True)
class Check:
    """One comparison. ``difference`` is relative to the size of the original's array, or of its step."""

    stage: Stage
    name: str
    verdict: Verdict
    difference: float | None = None
    allowed: float | None = None
    note: str = ""

    @property
    def cells(self) -> tuple[str, ...]:
        figures = ("" if figure is None else f"{figure:.1e}" for figure in (self.difference, self.allowed))
        return self.stage, self.name, self.verdict.replace("differs", "DIFFERS"), *figures, self.note


@dataclass(frozen=True)
class Verification:
    """The result of `compat.verify`.

    Attributes:
        source: The model's file.
        against: What it was compared with, and on which examples.
        checks: Every comparison, in the order in which data flows.
        changed_classes: How many predicted classes differ, and of how many; ``None`` if the model has no classes.
        obstacle: Why it could not tell, if so.
        notes: What the conversion assumed or changed, and what was left out of the comparison.
    """

    source: str
    against: str = ""
    checks: tuple[Check, ...] = ()
    changed_classes: tuple[int, int] | None = None
    obstacle: str = ""
    notes: tuple[str, ...] = ()

    @property
    def first_difference(self) -> Check | None:
        """The earliest comparison that failed."""
        return next((check for check in self.checks if check.verdict == "differs"), None)

    @property
    def status(self) -> int:
        """0 if the two agree, 1 if they differ, 2 if it could not tell."""
        return 1 if self.first_difference else 2 if self.obstacle else 0

    @property
    def ok(self) -> bool:
        """Whether the two agree, apart from documented differences in training."""
        return self.status == 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def conclusion(self) -> str:
        """The answer in one sentence."""
        if first := self.first_difference:
            place = {"features": "the features of input", "update": "the update of layer"}.get(first.stage, first.stage)
            return f"They differ, first in {place} {first.name!r}."
        if self.obstacle:
            return f"Could not tell: {self.obstacle}"
        verdicts = {check.verdict for check in self.checks}
        remarks = {"documented": "apart from a documented difference", "not compared": "as far as they were compared"}
        return ", ".join(["They agree", *(text for verdict, text in remarks.items() if verdict in verdicts)]) + "."

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write a page that stands alone, with every comparison."""
        page = _PAGE.format(title=html.escape(f"Verification of {self.source}"), body=self._html(self.checks))
        with replacing(path) as stream:
            stream.write(page.encode(errors="backslashreplace"))

    def __repr__(self) -> str:
        checks = self._brief()
        table = [format_table(_HEADINGS[:-1], [check.cells[:-1] for check in checks], 3), ""] if checks else []
        remarks = {check.note: f"{check.stage} {check.name}".strip() for check in reversed(checks) if check.note}
        table += [f"{place}: {note}" for note, place in reversed(remarks.items())]
        heading = [f"{self.source} against {self.against}", ""] if self.against else []
        return "\n".join([*heading, *table, *self._footer(checks), self.conclusion])

    def _repr_html_(self) -> str:
        return in_a_notebook(self._html(self._brief()))

    def _html(self, checks: tuple[Check, ...]) -> str:
        def style(column: int, text: str) -> str:
            return f"text-align: left; color: {_COLOURS.get(text.lower(), 'inherit') if column == 2 else 'inherit'}"

        lines = [f"<p><strong>{html.escape(self.conclusion)}</strong></p>"]
        lines += [f"<p>{html.escape(f'{self.source} against {self.against}')}</p>"] if self.against else []
        lines += [html_table(_HEADINGS, (check.cells for check in checks), style)] if checks else []
        return "\n".join([*lines, *(f"<p>{html.escape(line)}</p>" for line in self._footer(checks))])

    def _footer(self, shown: tuple[Check, ...]) -> list[str]:
        changed = ["Changed classes: {:,} of {:,}".format(*self.changed_classes)] if self.changed_classes else []
        return [*(f"Note: {note}" for note in self.notes if all(note != check.note for check in shown)), *changed]

    def _brief(self) -> tuple[Check, ...]:
        """A stage with many comparisons gets one row for each verdict: the worst that agrees, or else the first."""
        rows: list[Check] = []
        for stage in dict.fromkeys(check.stage for check in self.checks):
            checks = [check for check in self.checks if check.stage == stage]
            if len(checks) <= _MOST_ROWS:
                rows += checks
                continue
            for verdict in dict.fromkeys(check.verdict for check in checks):
                alike = [check for check in checks if check.verdict == verdict]
                shown = max(alike, key=lambda check: check.difference or 0) if verdict == "agrees" else alike[0]
                name = shown.name + (f" and {len(alike) - 1} more" if len(alike) > 1 else "")
                rows.append(Check(stage, name, verdict, shown.difference, shown.allowed, shown.note))
        return tuple(rows)

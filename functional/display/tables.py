"""Rows of text as a table, for a terminal or a page."""

import html
import io
from collections.abc import Callable, Iterable

Cells = tuple[str, ...]


def format_table(headings: Cells, rows: Iterable[Cells], text_columns: int = 1) -> str:
    """Plain text in columns: the first ``text_columns`` flush left, the figures after them flush right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rule = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"), ascii=True)  # a pipe or a log may not be UTF-8
    table = Table(box=rule, show_edge=False, pad_edge=False)
    for column, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if column < text_columns else "right")
    for row in rows:
        table.add_row(*map(Text, row))
    text = io.StringIO()
    Console(file=text, width=10_000, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def html_table(headings: Cells, rows: Iterable[Cells], style: Callable[[int, str], str]) -> str:
    """``style(column, text)`` gives a cell's CSS. The texts are escaped."""

    def line(tag: str, cells: Cells) -> str:
        items = (f'<{tag} style="{style(at, text)}">{html.escape(text)}</{tag}>' for at, text in enumerate(cells))
        return f"<tr>{''.join(items)}</tr>"

    body = "\n".join(line("td", cells) for cells in rows)
    return f"<table>\n<thead>{line('th', headings)}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"


def in_a_notebook(page: str) -> str:
    """Keeps MathJax from reading a name with dollar signs as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{page}\n</div>'

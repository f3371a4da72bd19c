"""Plain terminal output. rich would double the time that a report takes."""

from collections.abc import Iterable, Sequence

import click


def warn(problems: Iterable[str]) -> None:
    for problem in problems:
        click.echo(f"{click.style('Warning:', fg='yellow')} {inert(problem)}", err=True)


def inert(text: str) -> str:
    """Agents' text must not reach a terminal as control codes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def note(text: str) -> None:
    """Beside a result that a script may capture."""
    click.echo(text, err=True)


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], total: Sequence[str] = (), left: int = 1
) -> None:
    """The first `left` columns are text, and the rest figures."""
    table = [[inert(cell) for cell in row] for row in (header, *rows, *([total] if total else []))]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [
        "  ".join(
            [*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])]
        ).rstrip()
        for row in table
    ]
    lines[0] = click.style(lines[0], dim=True)
    if total:
        lines[-1] = click.style(lines[-1], bold=True)
    click.echo("\n".join(lines))

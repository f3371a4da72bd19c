"""Plain terminal output. rich would double the time that a report takes."""

from collections.abc import Iterable, Sequence

import click


def warn(problems: Iterable[str]) -> None:
    for problem in problems:
        click.echo(f"{click.style('Warning:', fg='yellow')} {inert(problem)}", err=True)


def inert(text: str) -> str:
    """Agents' text must not reach a terminal as control codes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], total: Sequence[str]) -> None:
    """Names on the left, figures on the right."""
    table = [[inert(cell) for cell in row] for row in (header, *rows, total)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    first, *body, last = (
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table
    )
    click.echo("\n".join([click.style(first, dim=True), *body, click.style(last, bold=True)]))

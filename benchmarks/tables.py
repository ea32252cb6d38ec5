"""Printing figures as Markdown tables, for the manual."""

from collections.abc import Iterable, Sequence

Row = Sequence[object]  # a cell is None where there is nothing to measure


def print_table(title: str, headings: Sequence[str], rows: Iterable[Row]) -> None:
    """Print each row as soon as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell_text, row))} |", flush=True)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        decimals = 0 if cell >= 20 else 1 if cell >= 2 else 2
        return f"{cell:,.{decimals}f}"
    return "" if cell is None else str(cell)

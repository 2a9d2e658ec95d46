"""Lines of a student's code, and their locations."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple


class SourceLocation(NamedTuple):
    """A script, or one cell of a notebook."""

    file: str
    cell_number: int = 0  # counted from 1
    label: str = ""  # replaces the default description

    def __str__(self) -> str:
        if self.label:
            return self.label
        return f"{self.file}, cell {self.cell_number}" if self.cell_number else self.file


class SourceLine(NamedTuple):
    location: SourceLocation
    number: int
    text: str

    @property
    def code(self) -> str:
        return self.text.strip()


def format_location(lines: Sequence[SourceLine]) -> str:
    """Return text such as "my_pca.py, lines 7, 11 to 16"."""
    groups = groupby(lines, key=lambda line: line.location)
    return "; ".join(f"{key}, {format_line_numbers(list(group))}" for key, group in groups)


def format_line_numbers(lines: Sequence[SourceLine]) -> str:
    runs: list[list[int]] = []
    for line in lines:
        if runs and line.number == runs[-1][-1] + 1:
            runs[-1].append(line.number)
        else:
            runs.append([line.number])
    text = ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"line {text}" if len(lines) == 1 else f"lines {text}"

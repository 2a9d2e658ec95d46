"""Splits a script or a notebook into cells of parsed Python."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pcalab.diagnosis.source_lines import SourceLine, SourceLocation
from pcalab.submission.errors import InvalidSubmissionError
from pcalab.submission.magics import iter_cell_magics, restore_colab_cells
from pcalab.submission.syntax import ParseResult, parse_source
from pcalab.text import decode_text, normalize_newlines, sanitize_text

type SourceByLocation = dict[SourceLocation, str]

MAX_QUOTED_CHARACTERS = 200
EXECUTING_MAGICS = ("time", "capture", "prun")
FILE_WRITING_MAGICS = ("writefile", "file")
# What reading JSON that is not a complete notebook raises.
NOTEBOOK_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True, eq=False)
class CodeCell:
    location: SourceLocation
    text: str
    parse_result: ParseResult

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def get_source_lines(self, numbers: Iterable[int]) -> tuple[SourceLine, ...]:
        """Numbers outside the cell, which student code can report, are ignored."""
        texts = {n: self.lines[n - 1] for n in numbers if 0 < n <= len(self.lines)}
        return tuple(
            SourceLine(self.location, number, sanitize_text(text[:MAX_QUOTED_CHARACTERS].rstrip()))
            for number, text in texts.items()
        )


def is_notebook(name: str, text: str) -> bool:
    return bool(re.match(r"\s*\{", text)) and (".ipynb" in name.lower() or '"cells"' in text)


def get_notebook_cells(notebook: Any) -> list[Any]:
    """Return the notebook's own list. Format 3 keeps it in a worksheet."""
    cells: list[Any] = notebook.get("worksheets", [notebook])[0]["cells"]
    return cells


def get_cell_source(cell: Any) -> str:
    return "".join(cell.get("source") or cell.get("input") or "")


def extract_code_cells(name: str, data: bytes) -> tuple[SourceByLocation, SourceByLocation]:
    """Return the code cells of the file `name`, and its other cells."""
    text = decode_text(data)
    if not is_notebook(name, text):
        return {SourceLocation(name): restore_colab_cells(normalize_newlines(text))}, {}
    code: SourceByLocation = {}
    markdown: SourceByLocation = {}
    try:
        for number, cell in enumerate(get_notebook_cells(json.loads(text)), 1):
            sources = code if cell["cell_type"] == "code" else markdown
            sources[SourceLocation(name, number)] = normalize_newlines(get_cell_source(cell))
    except NOTEBOOK_ERRORS as error:
        reason = f"{name} is not a whole notebook: it was cut off or damaged ({error})."
        raise InvalidSubmissionError("unreadable", reason) from error
    return code, markdown


def parse_cells(code: SourceByLocation) -> tuple[list[CodeCell], dict[str, SourceByLocation]]:
    """Return the parsed cells, and the code of each file that a `%%writefile` cell would write."""
    cells: list[CodeCell] = []
    written_files: dict[str, SourceByLocation] = {}
    pending = list(code.items())[::-1]
    while pending:
        location, text = pending.pop()
        cells.append(CodeCell(location, text, parse_source(text)))
        for line_number, magic, arguments, body in iter_cell_magics(cells[-1].parse_result.tree):
            suffix = f", line {line_number}" if line_number > 1 else ""
            body_location = location._replace(label=f"{location} (%%{magic}{suffix})")
            padded_body = "\n" * line_number + body
            if magic in EXECUTING_MAGICS and body_location.label.count("%%") < 4:
                pending.append((body_location, padded_body))
            elif magic in FILE_WRITING_MAGICS and (words := arguments.split()):
                name = words[-1].strip("'\"")
                existing = written_files.get(name, {}) if {"-a", "--append"} & set(words) else {}
                written_files[name] = {**existing, body_location: padded_body}
    return cells, written_files

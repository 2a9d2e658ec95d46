"""Writes the feedback into a copy of the student's own script or notebook.

Only comments are added, and no line moves. Those that an earlier return added are removed.
"""

import json
import re
from codecs import BOM_UTF8
from typing import Any

from pcalab.diagnosis.messages import Diagnosis
from pcalab.grading.result import GradingResult
from pcalab.reporting.plain_text import format_heading, format_returned_report
from pcalab.submission.cells import (
    NOTEBOOK_ERRORS,
    get_cell_source,
    get_notebook_cells,
    is_notebook,
)
from pcalab.text import STRING_OR_COMMENT_PATTERN, decode_with_encoding

POINTER_PREFIX = "  # <<< pcalab: "  # starts a comment at the end of a student's line
FEEDBACK_PREFIX = "#pcalab>"  # starts each line of the feedback in a script
POINTER_NOTE = "Cells are numbered as you handed them in. Each quoted line ends in `# <<<` below."
NEWLINE_PATTERN = re.compile(r"(\r\r?\n|\r|\n)")
POINTER_OR_TOKEN_PATTERN = re.compile(
    rf"{STRING_OR_COMMENT_PATTERN.pattern}|{POINTER_PREFIX}[^\r\n]*", re.DOTALL
)
FEEDBACK_CELL_PATTERN = re.compile(
    r"(`{3,})text\n(Your mark: |This was not marked).*\n\1(\n\nCells are numbered[^\n]*below\.)?",
    re.DOTALL,
)


def annotate_file(name: str, data: bytes, result: GradingResult) -> bytes:
    text, encoding = decode_with_encoding(data)
    feedback = format_returned_report(result)
    feedback = re.sub(rf"{POINTER_PREFIX}.*", "", feedback)  # from the lines that it quotes
    if is_notebook(name, text) or name.lower().endswith(".ipynb"):
        return _annotate_notebook(name, text, result.diagnoses, feedback).encode()
    pointers = {1: f"{format_heading(result)}. The feedback is at the end of this file."}
    code = _add_pointers(text, pointers | _create_pointers(result.diagnoses, name, 0))
    if FEEDBACK_PREFIX in text:
        code = code.rstrip("\r\n")
    newline = "\r\n" if "\r\n" in text else "\n"
    comments = [f"{FEEDBACK_PREFIX} {line}".rstrip() for line in feedback.splitlines()]
    if encoding in ("ascii", "utf_8"):
        encoding = "utf_8_sig" if data.startswith(BOM_UTF8) else "utf_8"
    # The same encoding restores the student's own bytes, even if it was guessed wrongly.
    return newline.join([code, "", *comments, ""]).encode(encoding, "replace")


def _annotate_notebook(name: str, text: str, diagnoses: list[Diagnosis], feedback: str) -> str:
    try:
        notebook = json.loads(text)
        cells = get_notebook_cells(notebook)
        for number, cell in enumerate(cells, 1):
            if cell["cell_type"] == "code":
                _annotate_cell(cell, _create_pointers(diagnoses, name, number))
        cells[:] = [cell for cell in cells if not _is_feedback_cell(cell)]
    except NOTEBOOK_ERRORS:
        cells = []
        notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
    fence = "`" * max((len(run) + 1 for run in re.findall("`{3,}", feedback)), default=3)
    source = f"{fence}text\n{feedback}\n{fence}"
    if any(diagnosis.lines for diagnosis in diagnoses):
        source += f"\n\n{POINTER_NOTE}"
    first_cell = {"cell_type": "markdown", "metadata": {}, "source": source}
    if any("id" in cell for cell in cells):
        first_cell["id"] = f"pcalab-feedback-{len(cells)}"
    cells.insert(0, first_cell)
    return json.dumps(notebook)


def _is_feedback_cell(cell: Any) -> bool:
    is_markdown = cell["cell_type"] == "markdown"
    return is_markdown and bool(FEEDBACK_CELL_PATTERN.fullmatch(get_cell_source(cell)))


def _annotate_cell(cell: Any, pointers: dict[int, str]) -> None:
    cell["outputs"] = []  # a class's images would make the zip too large to upload
    source = get_cell_source(cell)
    if (annotated_source := _add_pointers(source, pointers)) != source:
        cell["input" if "input" in cell else "source"] = annotated_source


def _create_pointers(diagnoses: list[Diagnosis], file: str, cell_number: int) -> dict[int, str]:
    """Return the text for the end of each faulty line, by line number."""
    pointers = {}
    for diagnosis in diagnoses:
        prefix = "Among these lines: " if len(diagnosis.lines) > 1 else ""
        for line in diagnosis.lines:
            if (line.location.file, line.location.cell_number) == (file, cell_number):
                pointers[line.number] = prefix + diagnosis.title
    return pointers


def _add_pointers(code: str, pointers: dict[int, str]) -> str:
    if POINTER_PREFIX in code or FEEDBACK_PREFIX in code:
        code = POINTER_OR_TOKEN_PATTERN.sub(_remove_own_comment, code)
    if not pointers:
        return code
    string_spans = [m.span() for m in STRING_OR_COMMENT_PATTERN.finditer(code) if m[0][0] != "#"]
    parts, offset = NEWLINE_PATTERN.split(code), 0  # lines alternate with their endings
    for index, part in enumerate(parts):
        offset += len(part)
        if index % 2 or (text := pointers.get(index // 2 + 1)) is None:
            continue
        is_in_string = any(start < offset < end for start, end in string_spans)
        if not (is_in_string or part.endswith("\\") or part.lstrip().startswith(("#!", "%", "!"))):
            parts[index] += POINTER_PREFIX + text
    return "".join(parts)


def _remove_own_comment(match: re.Match[str]) -> str:
    token = match[0]
    if token.startswith(("'", '"')):
        return token
    return "" if token.startswith(FEEDBACK_PREFIX) else token.partition(POINTER_PREFIX)[0]

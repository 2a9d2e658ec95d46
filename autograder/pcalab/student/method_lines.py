"""Finds the lines of a live class that belong to each step."""

import ast
import inspect
import linecache
from pathlib import Path
from typing import Any

from pcalab.diagnosis.source_lines import SourceLine, SourceLocation
from pcalab.diagnosis.steps import STEPS_BY_METHOD, Step

type LinesByStep = dict[Step | None, tuple[SourceLine, ...]]


def quote_line(cls: type, file: str, line_number: int) -> SourceLine:
    label = "your class's cell" if cls.__module__ == "__main__" else Path(file).name
    text = linecache.getline(file, line_number).rstrip()
    return SourceLine(SourceLocation(file, label=label), line_number, text)


def find_step_lines(cls: type, method: str) -> LinesByStep:
    """Return the lines that lead to each step's variable. None holds those after the last step."""
    try:
        function = inspect.unwrap(getattr(cls, method))
        source_lines, first_number = inspect.getsourcelines(function)
        block: Any = ast.parse("if True:\n " + " ".join(source_lines)).body[0]
        statements = block.body[0].body
    except (AttributeError, OSError, TypeError, SyntaxError):
        return {}
    lines_by_step: LinesByStep = {}
    pending: list[SourceLine] = []
    for statement in statements[1:] if ast.get_docstring(block.body[0]) else statements:
        for number in range(statement.lineno, statement.end_lineno + 1):
            pending.append(
                quote_line(cls, function.__code__.co_filename, first_number + number - 2)
            )
        nodes = list(ast.walk(statement))
        names = {ast.unparse(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)}
        if any(isinstance(node, ast.Return) for node in nodes):
            names.add("")
        if steps := [step for step in STEPS_BY_METHOD[method] if step.variable in names]:
            lines_by_step |= {step: (*lines_by_step.get(step, ()), *pending) for step in steps}
            pending = []
    return lines_by_step | {None: tuple(pending)}

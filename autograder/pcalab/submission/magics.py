"""Translates IPython's syntax to Python, keeping the line numbers."""

import ast
import re
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath

MAX_SCANNED_CHARACTERS = 2_000_000  # IPython scans the cell again for each magic
MAGIC_LINE_PATTERN = re.compile(r"^.*[%!?]|^[ \t]*[/,;]", re.M)
LINE_MAGIC_PATTERN = re.compile(
    r"get_ipython\(\)\.run_line_magic\('(time|run|pylab)', ('[^'\\]*'|\"[^\"\\]*\")\)$", re.M
)
COLAB_COMMENT_PATTERN = re.compile(
    r"^# Commented out IPython magic to ensure Python compatibility\.\n((?:#.*\n?)+)", re.M
)


def translate_ipython_syntax(text: str) -> str:
    magic_line_count = len(MAGIC_LINE_PATTERN.findall(text))
    is_indented_or_prompted = text.lstrip("\n").startswith((" ", "\t", ">", "In"))
    if (magic_line_count or is_indented_or_prompted) and magic_line_count * len(
        text
    ) <= MAX_SCANNED_CHARACTERS:
        from IPython.core.inputtransformer2 import TransformerManager  # slow to import

        blank_line_count = text[: len(text) - len(text.lstrip())].count("\n")  # IPython drops them
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                text = "\n" * blank_line_count + TransformerManager().transform_cell(text)
        except Exception:  # it fails in many ways on broken code, which is reported later
            return text
    return LINE_MAGIC_PATTERN.sub(_translate_line_magic, text)


def restore_colab_cells(script: str) -> str:
    """Colab's .py download comments out a whole cell that begins with a magic such as %%time."""

    def remove_comment_prefixes(match: re.Match[str]) -> str:
        if not re.match(r"# %%(time|capture|prun)\b", match[1]):
            return match[0]
        return "\n\n" + re.sub(r"(?m)^# ?", "", match[1].partition("\n")[2])

    return COLAB_COMMENT_PATTERN.sub(remove_comment_prefixes, script)


def iter_cell_magics(tree: ast.Module) -> Iterator[tuple[int, str, str, str]]:
    """Yield the line number, name, arguments and body of each cell magic in `tree`."""
    for node in tree.body:
        match node:
            case ast.Expr(
                ast.Call(
                    ast.Attribute(attr="run_cell_magic"),
                    [
                        ast.Constant(str(magic)),
                        ast.Constant(str(arguments)),
                        ast.Constant(str(body)),
                    ],
                )
            ):
                yield node.lineno, magic, arguments, body


def _translate_line_magic(match: re.Match[str]) -> str:
    magic, argument = match[1], match[2][1:-1]
    if magic == "time":
        return argument
    if magic == "pylab":
        return "import numpy as np, numpy, matplotlib.pyplot as plt; from numpy import *"
    module = PurePosixPath(argument.rpartition(" ")[2]).stem
    return f"from {module} import *" if module.isidentifier() else "pass"

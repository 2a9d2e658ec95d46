"""Removes every word that could identify a student from a diagnosis and the code around it."""

import builtins
import keyword
import re
from collections.abc import Sequence
from copy import replace
from functools import cache

import numpy as np

from pcalab.diagnosis.messages import Diagnosis
from pcalab.diagnosis.source_lines import SourceLine, SourceLocation

CONTEXT_LINE_COUNT = 2
COMMON_WORDS = """
    self np numpy scipy MyPCA PCA fit transform n_components components X_centered X_projected Vt
    Vh full_matrices axis keepdims rowvar ddof eigenvalues eigenvectors values vectors idx order
    data scores mu out
"""
# A string or a comment within one line.
LITERAL_PATTERN = re.compile(r'''""".*?("""|$)|\'\'\'.*?(\'\'\'|$)|".*?"|\'.*?\'|#.*''')


def add_context_lines(lines: Sequence[SourceLine], code: Sequence[SourceLine]) -> list[SourceLine]:
    """Return `lines` and the lines of `code` that are near them."""
    offsets = range(-CONTEXT_LINE_COUNT, CONTEXT_LINE_COUNT + 1)
    nearby = {(line.location, line.number + offset) for line in lines for offset in offsets}
    return sorted({*lines, *(line for line in code if (line.location, line.number) in nearby)})


def anonymize_diagnosis(
    diagnosis: Diagnosis, code: Sequence[SourceLine]
) -> tuple[Diagnosis, list[SourceLine]]:
    """Return the anonymous diagnosis, and its lines with their context."""
    aliases: dict[str, str] = {}

    def replace_word(match: re.Match[str]) -> str:
        word = match[0]
        is_short_number = re.fullmatch(r"\d{1,3}|\de", word)
        if len(word) == 1 or is_short_number or word.strip("_") in _load_vocabulary():
            return word
        return aliases.setdefault(word, f"name{len(aliases) + 1}")

    def replace_quoted_words(text: str) -> str:
        return re.sub(r"`[^`]*`", lambda match: re.sub(r"\w+", replace_word, match[0]), text)

    new_lines: dict[SourceLine, SourceLine] = {}
    for line in add_context_lines(diagnosis.lines, code):
        text = LITERAL_PATTERN.sub(lambda m: "" if m[0][0] == "#" else '"..."', line.text).rstrip()
        is_next_method = new_lines and line.code.startswith("def ") and line not in diagnosis.lines
        if text.strip() not in ("", '"..."') and not is_next_method:
            text = re.sub(r"\w+", replace_word, text)
            new_lines[line] = SourceLine(SourceLocation(""), len(new_lines) + 1, text)
    if example := diagnosis.counterexample:
        rows = {label: replace_quoted_words(value) for label, value in example.rows.items()}
        example = replace(example, caption=replace_quoted_words(example.caption), rows=rows)
    lines = tuple(new_lines[line] for line in diagnosis.lines if line in new_lines)
    anonymous = replace(
        diagnosis, observation="", lines=lines, error_line=None, counterexample=example
    )
    return anonymous, list(new_lines.values())


@cache
def _load_vocabulary() -> set[str]:
    names = [*keyword.kwlist, *dir(builtins), *dir(np), *dir(np.linalg), *dir(np.ndarray)]
    return {name.strip("_") for name in [*names, *dir(list), *COMMON_WORDS.split()]}

"""Formats a Diagnosis as plain text."""

from functools import lru_cache
from textwrap import fill, indent

from pcalab.diagnosis.messages import Diagnosis

TEXT_WIDTH = 96
MAX_QUOTED_LINES = 25


@lru_cache(maxsize=1024)  # a class's feedback repeats most paragraphs
def wrap_text(text: str, width: int = TEXT_WIDTH) -> str:
    return fill(text, width, break_on_hyphens=False, break_long_words=False)


def format_diagnosis(diagnosis: Diagnosis) -> str:
    lines = diagnosis.lines[-MAX_QUOTED_LINES:]
    parts = [f"{diagnosis.location}:"] if lines else []
    margin = min((len(line.text) - len(line.text.lstrip()) for line in lines), default=0)
    for line in lines:
        marker = "    <- raised here" if len(lines) > 1 and line == diagnosis.error_line else ""
        parts.append(f"  {line.number:>4}  {line.text[margin:]}{marker}")
    parts += map(wrap_text, diagnosis.paragraphs)
    if example := diagnosis.counterexample:
        parts += [f"{example.caption}:", indent(example.table, "  ")]
    return f"{diagnosis.title} [{diagnosis.id}]\n" + indent("\n".join(parts), "  ")

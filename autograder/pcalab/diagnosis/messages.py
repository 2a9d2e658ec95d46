"""The Diagnosis record, and the wording of diagnoses that no misconception explains."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

from pcalab.cases import Case
from pcalab.checks import PASSED, Check
from pcalab.diagnosis.exceptions import ExecutionError
from pcalab.diagnosis.source_lines import SourceLine, SourceLocation, format_location
from pcalab.names import ALLOWED_LIBRARIES

FATAL_ERROR_MESSAGES = {
    "timeout": "did not finish",
    "memory": "ran out of memory",
    "disk": "wrote too much to the disk",
    "crash": "crashed Python",
}
CAUSE_IDS_BY_CHECK = {
    "names": "naming",
    "input-untouched": "mutates-input",
    "integers": "integer-input",
    "second-fit": "stale-state",
    "ill-conditioned": "ill-conditioned",
}


@dataclass(frozen=True)
class Counterexample:
    caption: str
    rows: dict[str, str]

    @property
    def table(self) -> str:
        width = max(map(len, self.rows))
        row_break = "],\n" + " " * (width + 3) + "["
        return "\n".join(
            f"{label:<{width}}  {text.replace('], [', row_break) if len(text) > 50 else text}"
            for label, text in self.rows.items()
        )


@dataclass(frozen=True)
class Diagnosis:
    id: str
    title: str
    observation: str
    explanation: str
    hint: str
    lines: tuple[SourceLine, ...] = ()  # the fault is among them
    error_line: SourceLine | None = None  # the one that raised
    counterexample: Counterexample | None = None

    @property
    def location(self) -> str:
        return format_location(self.lines)

    @property
    def paragraphs(self) -> list[str]:
        observations = self.observation.split("\n")
        return [*observations, f"Why it matters: {self.explanation}", f"Hint: {self.hint}"]


@cache
def load_messages() -> dict[str, Any]:
    return tomllib.loads((files("pcalab.diagnosis") / "messages.toml").read_text("utf-8"))


def create_diagnosis(
    cause_id: str, observation: str, lines: tuple[SourceLine, ...] = ()
) -> Diagnosis:
    cause = load_messages()["cause"][cause_id]
    return Diagnosis(cause_id, cause["title"], observation, cause["why"], cause["hint"], lines)


def diagnose_error(
    error: ExecutionError,
    subject: str,
    lines: tuple[SourceLine, ...],
    error_line: SourceLine | None,
) -> Diagnosis:
    """`subject` begins the sentence, as in "On wide data, `fit`"."""
    observation = f"{subject} {FATAL_ERROR_MESSAGES.get(error.kind, f'raised {error.type_name}')}"
    observation += f": {error.message.strip()}" if error.message else "."
    if error_line and not (error.is_fatal and lines):
        lines = tuple(sorted({*lines, error_line}))
    if error.is_fatal:  # it is stopped at an arbitrary line
        error_line = None
    if error_line and error.type_name != "NameError":
        expression = error_line.code.partition(" = ")[2] or error_line.code
        names = dict.fromkeys(re.findall(r"(?<![\w.])(?:self\.)?\w+", expression))
        if facts := [f"`{n}` {error.variables[n]}" for n in names if n in error.variables]:
            observation += f"\nOn line {error_line.number}, {'; '.join(facts)}."
    diagnosis = replace(create_diagnosis(error.kind, observation, lines), error_line=error_line)
    for pattern, hint in load_messages()["error-hints"].items():
        if re.search(pattern, f"{error.type_name}: {error.message}"):
            return replace(diagnosis, hint=hint.format(libraries=", ".join(ALLOWED_LIBRARIES)))
    return diagnosis


def diagnose_syntax_error(error: SyntaxError, label: str) -> Diagnosis:
    text = (error.text or "").partition("\n")[0]
    line = SourceLine(SourceLocation("", label=label), error.lineno or 1, text)
    is_indentation = isinstance(error, IndentationError) or "outside function" in error.msg
    cause_id = "indentation" if is_indentation else "syntax-error"
    message = error.msg.replace("incomplete input", "the cell ends inside an unfinished statement")
    return create_diagnosis(cause_id, format_syntax_error(message), (line,))


def format_syntax_error(message: str) -> str:
    return f"Python cannot read this: {message}."


def get_cause_id(check: Check, create_estimator: Callable[[int], Any], case: Case) -> str:
    """Return the cause of a check that fails on `case` although every step is correct."""
    if "other_pca" in check.parameters:
        estimators = iter([create_estimator(case.k), SimpleNamespace(fit=lambda X: None)])
        if check.run(lambda k: next(estimators), case) is PASSED:
            return "shared-state"
    return CAUSE_IDS_BY_CHECK.get(check.id, "mismatch")

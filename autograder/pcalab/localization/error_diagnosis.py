"""Diagnoses an exception that a worker reported."""

from pcalab.diagnosis.exceptions import ExecutionError
from pcalab.diagnosis.messages import Diagnosis, diagnose_error
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.localization.class_source import ClassSource, resolve_last_frame


def diagnose_remote_error(
    source: ClassSource, error: ExecutionError, subject: str, lines: tuple[SourceLine, ...] = ()
) -> Diagnosis:
    error_line = resolve_last_frame(source.program, error.frames)
    return diagnose_failed_import(source, error) or diagnose_error(
        error, subject, lines, error_line
    )


def diagnose_failed_import(source: ClassSource, error: ExecutionError) -> Diagnosis | None:
    """Return a diagnosis of the failed import that caused `error`, if there is one."""
    if error.type_name != "NameError":
        return None
    lines: list[SourceLine] = []
    for statement in source.program.statements:
        if any(f"'{name}'" in error.message for name in statement.effects.binds):
            lines += statement.get_first_line(statement.node)
    for load_error in source.load_response.load_errors:
        line = resolve_last_frame(source.program, load_error.frames[:1])
        if load_error.type_name in ("ImportError", "ModuleNotFoundError") and line in lines:
            return diagnose_error(load_error, "The import", (), line)
    return None

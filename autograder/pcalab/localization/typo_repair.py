"""Proposes repairs for a faulty segment that change no mathematics."""

import re
from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass
from keyword import iskeyword

import numpy as np

from pcalab.comparison import is_close
from pcalab.diagnosis.messages import Diagnosis, create_diagnosis
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.diagnosis.steps import STEPS
from pcalab.localization.analysis import K_VARIABLE, ClassAnalysis
from pcalab.localization.class_source import resolve_last_frame
from pcalab.localization.error_diagnosis import diagnose_remote_error
from pcalab.localization.patching import PatchSet
from pcalab.localization.rewriting import (
    IMPORTS_BY_ALIAS,
    add_import,
    add_self_parameter,
    rename_identifier,
)
from pcalab.localization.step_faults import FaultySegment
from pcalab.names import CONSTRUCTOR, METHODS
from pcalab.submission.blanks import is_blank
from pcalab.submission.program import CandidateProgram
from pcalab.submission.similar_names import suggest_names
from pcalab.submission.statements import get_line_range
from pcalab.worker.protocol import NO_STATEMENT_INDEX

IDENTIFIER_PATTERN = re.compile(r"\.?[A-Za-z_]\w*(\.[A-Za-z_]\w*)*=?", re.ASCII)
TYPO_HINT = (
    "Python knows a name only as it was first written. A method reaches what is stored on the "
    "object through `self`."
)


@dataclass(frozen=True)
class Repair:
    patches: PatchSet
    diagnosis: Diagnosis
    is_certain: bool = False  # it applies whether or not the step is then verified


def iter_repairs(faulty: FaultySegment) -> Iterator[Repair]:
    patches, response = faulty.trace.session.patches, faulty.trace.response
    if faulty.error and faulty.error.is_fatal:
        return
    if faulty.error and response.missing_name in IMPORTS_BY_ALIAS:
        program, diagnosis = add_import(patches.analysis.source.program, response.missing_name)
        yield Repair(_replace_program(patches, program), diagnosis, is_certain=True)
    yield from _iter_assignment_repairs(faulty)
    yield from _iter_identifier_repairs(faulty)
    yield from _iter_constructor_repairs(faulty)
    if faulty.error and response.statement_index != NO_STATEMENT_INDEX:
        yield _skip_statement(faulty)
    elif faulty.error and faulty.error.type_name == "TypeError" and not faulty.error.frames:
        yield from _iter_signature_repairs(faulty)


def _replace_program(patches: PatchSet, program: CandidateProgram) -> PatchSet:
    source = replace(patches.analysis.source, program=program)
    return replace(patches, analysis=ClassAnalysis(source, patches.analysis.merged_steps))


def _iter_assignment_repairs(faulty: FaultySegment) -> Iterator[Repair]:
    """Rename a variable to the skeleton's name, if the method never assigns that name."""
    segment, patches = faulty.segment, faulty.trace.session.patches
    source = patches.analysis.source
    function = source.get_function(segment.method)
    if segment.setter or not segment.variable or not function:
        return
    statements = patches.analysis.statements[segment.method]
    setters = {name: statement for statement in statements for name in statement.writes}
    candidates = setters.keys() - {K_VARIABLE, *(step.variable for step in STEPS)}
    for name in suggest_names(segment.variable, sorted(candidates)):
        location, line_numbers = function.statement.cell.location, get_line_range(function.node)
        program = rename_identifier(source.program, location, line_numbers, name, segment.variable)
        is_unstored = "." in segment.variable and "." not in name
        observation = f"This sets `{name}`, where it should set `{segment.variable}`."
        cause_id = "not-stored" if is_unstored else "naming"
        diagnosis = create_diagnosis(cause_id, observation, setters[name].lines)
        yield Repair(_replace_program(patches, program), diagnosis)


def _iter_identifier_repairs(faulty: FaultySegment) -> Iterator[Repair]:
    """The error may be in a later segment, in a statement that was meant to complete this one."""
    patches, response = faulty.trace.session.patches, faulty.trace.response
    source, old, error = patches.analysis.source, response.missing_name, response.error
    line = resolve_last_frame(source.program, error.frames) if error else None
    if line is None or error is None or not _is_identifier(old):
        return
    subject = "The constructor" if response.is_constructor_error else f"`{faulty.segment.method}`"
    for new in filter(_is_identifier, response.suggestions):
        # A keyword argument may be on a later line than the call that raised.
        line_numbers = range(line.number, line.number + (8 if old.endswith("=") else 1))
        program = rename_identifier(source.program, line.location, line_numbers, old, new)
        raised = diagnose_remote_error(source, error, subject)
        note = f"The line works with `{new.strip('.=')}` in place of `{old.strip('.=')}`."
        observation = f"{raised.observation}\n{note}"
        diagnosis = replace(
            raised, title="A name is wrong", observation=observation, hint=TYPO_HINT
        )
        yield Repair(_replace_program(patches, program), diagnosis)


def _is_identifier(text: str) -> bool:
    """Return whether `text`, which comes from the worker, is safe to write into code."""
    if text in ("True", "False", "None"):
        return True
    has_keyword = any(map(iskeyword, text.rstrip("=").split(".")))
    return bool(IDENTIFIER_PATTERN.fullmatch(text)) and not has_keyword


def _iter_constructor_repairs(faulty: FaultySegment) -> Iterator[Repair]:
    trace, patches = faulty.trace, faulty.trace.session.patches
    if patches.forces_constructor:
        return
    analysis, repaired = patches.analysis, replace(patches, forces_constructor=True)
    function = analysis.source.get_function(CONSTRUCTOR)
    lines: tuple[SourceLine, ...] = function.header_lines if function else ()
    if faulty.error and trace.response.is_constructor_error:
        lines = () if faulty.error.frames else lines
        diagnosis = diagnose_remote_error(analysis.source, faulty.error, "The constructor", lines)
        yield Repair(repaired, diagnosis, is_certain=True)
        return
    k = trace.session.get_attribute(trace.history.find_last_fit(), "n_components")
    if not is_close(k, np.array(trace.case.k), 0):
        parameters = {parameter.arg for parameter in function.node.args.args} if function else set()
        statements = analysis.constructor_statements
        statements = [s for s in statements if K_VARIABLE in s.writes or s.reads & parameters]
        observation = f"After the constructor, `{K_VARIABLE}` is not the k that it was given."
        lines = tuple(line for statement in statements for line in statement.lines)
        yield Repair(repaired, create_diagnosis("not-stored", observation, lines))


def _iter_signature_repairs(faulty: FaultySegment) -> Iterator[Repair]:
    patches, method = faulty.trace.session.patches, faulty.segment.method
    source = patches.analysis.source
    function = source.get_function(method)
    if (
        not (function and faulty.error)
        or method not in METHODS
        or method in patches.inferred_methods
    ):
        return
    repaired = replace(patches, inferred_methods=patches.inferred_methods | {method})
    if "self" not in [parameter.arg for parameter in function.node.args.args]:
        repaired = _replace_program(repaired, add_self_parameter(source.program, function.node))
    observation = f"`{method}(X)` cannot be called: {faulty.error.message}"
    diagnosis = create_diagnosis("signature", observation, function.header_lines)
    yield Repair(repaired, diagnosis, is_certain=True)


def _skip_statement(faulty: FaultySegment) -> Repair:
    trace, method = faulty.trace, faulty.segment.method
    patches, index = trace.session.patches, trace.response.statement_index
    assert faulty.error
    subject = f"On {trace.case}, `{method}`"
    diagnosis = diagnose_remote_error(patches.analysis.source, faulty.error, subject)
    observation = f"{diagnosis.observation}\n`{method}` works without this statement."
    for statement in faulty.segment.statements:
        if statement.index == index and is_blank(statement.node):
            diagnosis = create_diagnosis("blank", "", statement.lines)
            observation = "This blank is left over, and it stops the method."
    skipped = patches.skipped | {(method, index)}
    return Repair(replace(patches, skipped=skipped), replace(diagnosis, observation=observation))

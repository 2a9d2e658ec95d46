"""Loads a class into a worker, and finds the names that it uses in place of the skeleton's."""

import ast
from copy import replace
from typing import NamedTuple

from pcalab.cases import Case
from pcalab.comparison import MISSING, NonArray, Value, contains_axes, get_row_layouts, is_close
from pcalab.diagnosis.messages import create_diagnosis
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.execution.client import WorkerClient
from pcalab.execution.session import EMPTY_HISTORY, Call, Session
from pcalab.localization.class_source import ClassSource, create_load_request
from pcalab.localization.error_diagnosis import diagnose_failed_import
from pcalab.localization.faults import Fault, FaultKind
from pcalab.localization.method_statements import analyze_method
from pcalab.localization.rewriting import IMPORTS_BY_ALIAS, add_import, remove_decorator
from pcalab.names import ATTRIBUTES, CLASS_NAME, METHODS
from pcalab.submission.program import CandidateProgram
from pcalab.submission.similar_names import find_similar_name

MAX_LOAD_REPAIRS = 4
MAX_ATTRIBUTES = 40


class Attribute(NamedTuple):
    name: str
    value: Value
    is_read: bool  # by transform


def load_class(
    program: CandidateProgram, client: WorkerClient, case: Case
) -> tuple[ClassSource, Session]:
    """Return the class with a session that runs it as written. `case` reveals its attributes."""
    for _ in range(MAX_LOAD_REPAIRS):
        load_request = create_load_request(program)
        source = ClassSource(program, client.load(load_request), {})
        repaired_program = _repair_definition(source)
        if repaired_program is None:
            break
        program = repaired_program
    aliases = {}
    for method in METHODS:
        name = find_similar_name(method, source.load_response.members)
        if name and name != method:
            aliases[method] = name
    source, session = replace(source, aliases=aliases), Session(client, load_request, aliases)
    if not source.load_response.error and (more := _find_attribute_aliases(source, session, case)):
        aliases = aliases | more
        source, session = replace(source, aliases=aliases), Session(client, load_request, aliases)
    return source, session


def _repair_definition(source: ClassSource) -> CandidateProgram | None:
    """Return a program that supplies the import, or drops the decorator, that the class lacks."""
    error = source.load_response.error
    if not error or error.type_name != "NameError":
        return None
    name = error.message.partition("'")[2].partition("'")[0]
    if name in IMPORTS_BY_ALIAS:
        program, diagnosis = add_import(source.program, name)
        return replace(program, repairs=(*program.repairs, diagnosis))
    diagnosis_or_none = diagnose_failed_import(source, error)
    program_or_none = remove_decorator(source.program, name)
    if not (diagnosis_or_none and program_or_none):
        return None
    return replace(program_or_none, repairs=(*source.program.repairs, diagnosis_or_none))


def _find_attribute_aliases(source: ClassSource, session: Session, case: Case) -> dict[str, str]:
    """Return the attribute that holds each result, if the class never uses the skeleton's."""
    history = EMPTY_HISTORY.extend(Call(case.k, "fit"), case.X_train)
    absent = [n for n in ATTRIBUTES if isinstance(session.get_attribute(history, n), NonArray)]
    if not absent:
        return {}
    fit, transform = analyze_method(source, "fit"), analyze_method(source, "transform")
    written = {name for statement in fit for name in statement.writes if name.startswith("self.")}
    read_by_transform = {name for statement in transform for name in statement.value_reads}
    used = written | {name for statement in fit + transform for name in statement.reads}
    candidates = sorted(name.removeprefix("self.") for name in written - {"self.n_components"})
    aliases: dict[str, str] = {}
    for attribute in absent:
        if f"self.{attribute}" in used or source.load_response.members.get(attribute):
            continue
        ranks = {}
        for name in candidates[:MAX_ATTRIBUTES]:
            value: Value = MISSING
            if not session.execute(history).error:
                read = history.extend(Call(case.k, "", attribute=name))
                value = session.get_attribute(read, name)
            is_read = f"self.{name}" in read_by_transform
            if name not in (*ATTRIBUTES, *aliases.values()):
                ranks[name] = _rank_attribute(
                    attribute, Attribute(name, value, is_read), source, case
                )
        best_name = max(ranks, key=ranks.__getitem__, default=None)
        if best_name and any(ranks[best_name]):
            aliases[attribute] = best_name
    return aliases


def _rank_attribute(
    attribute: str, candidate: Attribute, source: ClassSource, case: Case
) -> tuple[bool, ...]:
    """Return the evidence that `candidate` stands for `attribute`, with the strongest first."""
    name, value, is_read = candidate
    is_similar = find_similar_name(attribute, [name]) is not None
    is_subtracted = any(
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Sub)
        and getattr(node.right, "attr", "") == name
        for statement in source.program.statements
        for node in statement.nodes
    )
    if attribute == "mean":
        is_mean = not isinstance(value, NonArray) and is_close(value.ravel(), case.mean)
        return is_mean, is_similar, is_subtracted
    if value is MISSING:  # fit raised
        return is_similar, is_read and not is_subtracted
    if isinstance(value, NonArray) or value.ndim != 2:
        return (is_similar,)
    layouts = get_row_layouts(value, len(case.mean))
    has_axes = any(contains_axes(rows, case.components) for rows in layouts)
    return is_similar, is_read and (has_axes or case.k in value.shape), has_axes


def find_naming_faults(source: ClassSource) -> list[Fault]:
    program, renamed = source.program, dict(source.aliases)
    if program.class_name != CLASS_NAME:
        renamed = {CLASS_NAME: program.class_name} | renamed
    if not renamed:
        return []
    skeleton_name, name = next(iter(renamed.items()))
    lines: tuple[SourceLine, ...] = (program.class_line,)
    if function := source.get_function(skeleton_name):
        lines = function.header_lines
    elif skeleton_name in ATTRIBUTES:
        setters = [s for s in analyze_method(source, "fit") if f"self.{name}" in s.writes]
        lines = setters[0].lines[:1]
    clauses = [f"`{actual}` should be `{expected}`" for expected, actual in renamed.items()]
    return [Fault(FaultKind.TYPO, create_diagnosis("naming", f"{', and '.join(clauses)}.", lines))]

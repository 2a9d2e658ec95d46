"""Selects the lines to show for a faulty segment. They have to include the one that is wrong."""

import ast

from pcalab.diagnosis.source_lines import SourceLine
from pcalab.localization.analysis import ClassAnalysis
from pcalab.localization.call_trace import CallTrace
from pcalab.localization.captured_values import Progress, VerifiedValue, is_only_used_result
from pcalab.localization.method_statements import MethodStatement, get_statement_lines
from pcalab.localization.segments import Segment
from pcalab.names import OPTIONAL_METHODS

MAX_SEGMENT_STATEMENTS = 10  # a longer segment is reduced to what its result depends on


def find_suspect_statements(segment: Segment, trace: CallTrace) -> list[MethodStatement]:
    """Return the statements that can have caused the wrong value or the error of `segment`."""
    analysis, last = trace.analysis, segment.setter
    statements = [statement for statement in segment.statements if not _is_plain_print(statement)]
    last_run = [s for s in segment.statements if s.index == trace.last_statement_index]
    has_returned_early = last is not None and trace.last_statement_index < last.index
    if (trace.response.error or has_returned_early) and last_run and trace.last_segment is segment:
        [last] = last_run
        statements = [s for s in statements if s.index < last.index and last.writes] + last_run
    elif last is None:
        # Without an assignment, only a statement whose own result is unused can be meant as one.
        reads = {name for each in analysis.statements.values() for s in each for name in s.reads}
        unused = [s for s in segment.statements if not s.writes & reads]
        return [s for s in unused if not any("." in name or not name for name in s.writes)]
    if last is segment.setter and analysis.is_skeleton_line(segment):
        return [last]
    return analysis.find_dependencies(
        [last] if len(statements) > MAX_SEGMENT_STATEMENTS else statements
    )


def select_lines(
    statements: list[MethodStatement],
    segment: Segment,
    verified_values: list[VerifiedValue],
    analysis: ClassAnalysis,
) -> tuple[SourceLine, ...]:
    """Return the lines of `statements`, except those that produced a verified value."""
    statements = _exclude_verified_statements(statements, segment, verified_values, analysis)
    verified_names = {v.name for v in verified_values if v.progress <= Progress.COVARIANCE}
    lines: set[SourceLine] = set()
    for statement in statements:
        is_given = segment.method in OPTIONAL_METHODS and _is_variable_return(statement)
        if not (is_given and len(statements) > 1):
            lines.update(statement.lines)
        for name, helper_lines in statement.helper_lines.items():
            if f"{name}()" not in verified_names:
                lines.update(helper_lines)
    reads = {name for statement in statements for name in statement.reads}
    for constant in analysis.source.program.statements:
        if constant.is_literal_assignment and constant.effects.binds & reads:
            lines.update(get_statement_lines(constant.node, constant))
    if getter := analysis.source.get_function(segment.variable.removeprefix("self.")):
        lines.update(get_statement_lines(getter.node, getter.statement)[1:])
    return tuple(sorted(lines))


def _exclude_verified_statements(
    statements: list[MethodStatement],
    segment: Segment,
    verified_values: list[VerifiedValue],
    analysis: ClassAnalysis,
) -> list[MethodStatement]:
    values = [
        v for v in verified_values if v.name in v.statement.writes and v.statement in statements
    ]
    values = [value for value in values if value.statement is not segment.setter]
    furthest = max(values, key=lambda value: value.progress, default=None)
    if furthest is None:
        return statements
    verified = set(analysis.find_dependencies([furthest.statement]))
    # Later statements may expect axes in another layout or order, unless an SVD returned them.
    is_svd = furthest.progress is Progress.SORTED_AXES and furthest.statement.calls_decomposition
    has_fixed_form = furthest.progress < Progress.RESULT or is_svd
    if furthest.statement.helper_lines or not (
        has_fixed_form and is_only_used_result(furthest, statements)
    ):
        verified.remove(furthest.statement)
    return [statement for statement in statements if statement not in verified] or statements


def _is_variable_return(statement: MethodStatement) -> bool:
    match statement.node:
        case ast.Return(ast.Name() | ast.Attribute()):
            return True
    return False


def _is_plain_print(statement: MethodStatement) -> bool:
    return isinstance(statement.node, ast.Expr) and statement.called_names == {"print"}

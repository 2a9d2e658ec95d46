"""Recognizes a segment that makes no attempt at its steps: a blank, no code, or a placeholder."""

import ast

from pcalab.diagnosis.steps import CENTER, DECOMPOSE, MEAN, PROJECT, SELECT
from pcalab.localization.analysis import K_VARIABLE, ClassAnalysis
from pcalab.localization.method_statements import MethodStatement
from pcalab.localization.rewriting import IMPORTS_BY_ALIAS
from pcalab.localization.segments import Segment, get_step_variable
from pcalab.submission.blanks import is_blank
from pcalab.submission.statements import BUILTIN_NAMES


def find_blanks(segment: Segment, suspects: list[MethodStatement]) -> list[MethodStatement]:
    """Return the blanks that take the place of the segment's result, and not mere leftovers."""
    reads = {name for statement in suspects for name in statement.reads} | {segment.variable}
    blanks = [statement for statement in suspects if is_blank(statement.node)]
    if segment.setter is None:
        return blanks
    return [s for s in blanks if s.writes & reads or isinstance(s.node, ast.Raise)]


def is_placeholder(segment: Segment, analysis: ClassAnalysis) -> bool:
    """Return whether no statement of `segment` reads the values that its steps work on."""
    source = analysis.source
    function = source.get_function(segment.method)
    if function is None:
        return not source.has_member(segment.method)
    # Beside an assignment, a statement that writes nothing only prints or validates.
    statements = [s for s in segment.statements if s.writes or not segment.setter]
    statements = analysis.find_dependencies(statements)
    if any(statement.calls_decomposition for statement in statements):
        return False
    parameters = {parameter.arg for parameter in function.node.args.args}
    definitions = [s for s in source.program.statements if s.is_definition_or_import]
    non_inputs = {K_VARIABLE, "self", *BUILTIN_NAMES, *IMPORTS_BY_ALIAS}
    non_inputs.update(*(definition.effects.binds for definition in definitions))
    for statement in statements:
        if statement.method == segment.method:
            non_inputs |= statement.writes - statement.reads - parameters
    if PROJECT in segment.steps or segment.steps == (SELECT,):  # these need more than the rows
        non_inputs |= {CENTER.variable, get_step_variable(source, MEAN), *parameters}
    # A function that is not a library's may do anything, including a decomposition.
    called_names = {name for s in statements for name in s.called_names & s.reads}
    if segment.steps == (DECOMPOSE,) and called_names <= BUILTIN_NAMES:
        return not any(hasattr(s.node, "body") and s.writes for s in statements)
    reads = {name for statement in statements for name in statement.value_reads}
    return not (reads | called_names) - non_inputs

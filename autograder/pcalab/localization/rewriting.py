"""Returns modified copies of a program. Trees are never changed, because submissions share them."""

import ast
from collections.abc import Callable
from copy import copy, deepcopy, replace

from pcalab.diagnosis.messages import Diagnosis, create_diagnosis
from pcalab.diagnosis.source_lines import SourceLocation
from pcalab.submission.cells import CodeCell
from pcalab.submission.name_effects import get_variable
from pcalab.submission.program import CandidateProgram
from pcalab.submission.statements import TopLevelStatement, get_line_range, split_statements
from pcalab.submission.syntax import parse_source

IMPORTS_BY_ALIAS = {
    "np": "import numpy as np",
    "numpy": "import numpy",
    "scipy": "import scipy.linalg",
    "pd": "import pandas as pd",
}


def add_import(program: CandidateProgram, alias: str) -> tuple[CandidateProgram, Diagnosis]:
    code = IMPORTS_BY_ALIAS[alias]
    statements = split_statements([CodeCell(SourceLocation(""), code, parse_source(code))])
    modules = {name: [*statements, *module] for name, module in program.modules.items()}
    binders = [statement for statement in program.statements if alias in statement.effects.binds]
    lines = binders[-1].get_first_line(binders[-1].node) if binders else ()
    observation = f"The class uses `{alias}`, but `{code}` is missing or misspelled."
    return replace(program, modules=modules), create_diagnosis("missing-import", observation, lines)


def replace_functions(
    program: CandidateProgram, functions: dict[ast.stmt, ast.stmt]
) -> CandidateProgram:
    nodes = {s: _replace_descendants(s.node, functions) for s in program.statements}
    return program.replace_nodes({s: node for s, node in nodes.items() if node is not s.node})


def _replace_descendants(node: ast.stmt, replacements: dict[ast.stmt, ast.stmt]) -> ast.stmt:
    if node in replacements:
        return replacements[node]
    result = node
    for field in ("body", "orelse"):
        children = getattr(node, field, [])
        new_children = [_replace_descendants(child, replacements) for child in children]
        if new_children != children:
            result = copy(result)
            setattr(result, field, new_children)
    return result


def add_self_parameter(program: CandidateProgram, function: ast.FunctionDef) -> CandidateProgram:
    parameters = [ast.copy_location(ast.arg("self"), function), *function.args.args]
    new_function = replace(function, args=replace(function.args, args=parameters))
    return replace_functions(program, {function: new_function})


def remove_decorator(program: CandidateProgram, name: str) -> CandidateProgram | None:
    """Return `program` without the decorators that start with `name`, or None if it has none."""
    replacements: dict[ast.stmt, ast.stmt] = {}
    for node in (node for statement in program.statements for node in statement.nodes):
        if isinstance(node, ast.FunctionDef):
            kept = [d for d in node.decorator_list if get_variable(getattr(d, "func", d)) != name]
            if kept != node.decorator_list:
                replacements[node] = replace(node, decorator_list=kept)
    return replace_functions(program, replacements) if replacements else None


def rename_identifier(
    program: CandidateProgram, location: SourceLocation, line_numbers: range, old: str, new: str
) -> CandidateProgram:
    """Replace `old` with `new` on some lines. Each is a name, an ".attribute" or a "keyword="."""

    def is_selected(node: ast.stmt | ast.expr | ast.keyword) -> bool:
        return any(number in line_numbers for number in get_line_range(node))

    nodes: dict[TopLevelStatement, ast.stmt] = {}
    for statement in program.statements:
        if statement.cell.location == location and is_selected(statement.node):
            renamer = _IdentifierRenamer(old, new, is_selected)
            nodes[statement] = renamer.visit(deepcopy(statement.node))
    return program.replace_nodes(nodes)


class _IdentifierRenamer(ast.NodeTransformer):
    def __init__(
        self, old: str, new: str, is_selected: Callable[[ast.expr | ast.keyword], bool]
    ) -> None:
        self._old, self._new, self._is_selected = old, new, is_selected

    def visit_keyword(self, node: ast.keyword) -> ast.AST:
        if f"{node.arg}=" == self._old and self._is_selected(node):
            node.arg = self._new.strip(".=")
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_match = node.id == self._old and self._is_selected(node)
        return self._create_expression(node) if is_match else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        is_match = self._old in (f".{node.attr}", ast.unparse(node)) and self._is_selected(node)
        if is_match and self._new.startswith("."):
            node.attr = self._new.strip(".=")
        elif is_match:
            return self._create_expression(node)
        return node

    def _create_expression(self, node: ast.Name | ast.Attribute) -> ast.expr:
        expression = ast.parse(self._new.strip(".="), mode="eval").body
        for child in ast.walk(expression):
            ast.copy_location(child, node)
        if isinstance(expression, ast.Name | ast.Attribute):
            expression.ctx = node.ctx
        elif not isinstance(node.ctx, ast.Load):  # a constant cannot be assigned
            return node
        return expression

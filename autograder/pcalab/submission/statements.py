"""Splits cells into top-level statements, and compiles them."""

import ast
import builtins
import warnings
from collections.abc import Iterator
from copy import copy, replace
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType

from pcalab.diagnosis.messages import format_syntax_error
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.submission.cells import CodeCell
from pcalab.submission.errors import InvalidSubmissionError
from pcalab.submission.name_effects import (
    DEFINITION_TYPES,
    IMPORT_TYPES,
    NameEffects,
    analyze_function,
    analyze_names,
)
from pcalab.submission.syntax import RecoveredSyntaxError

BUILTIN_NAMES = set(vars(builtins))
COMPOUND_TYPES = (ast.If, ast.Try, ast.With)


@dataclass(frozen=True, eq=False)
class TopLevelStatement:
    cell: CodeCell
    node: ast.stmt
    effects: NameEffects
    is_under_main_guard: bool = False
    unused_methods: frozenset[str] = frozenset()  # of a class: those that no code mentions

    @property
    def is_definition_or_import(self) -> bool:
        return isinstance(self.node, (*DEFINITION_TYPES, *IMPORT_TYPES))

    @property
    def is_literal_assignment(self) -> bool:
        return isinstance(self.node, ast.Assign | ast.AnnAssign) and not self.effects.reads

    @cached_property
    def written_names(self) -> set[str]:
        """The imports inside an `if` or a `try` are left out, because they are also statements."""
        if not isinstance(self.node, COMPOUND_TYPES):
            return self.effects.writes
        return self.effects.writes - _find_imported_names(self.node)

    @cached_property
    def text(self) -> str:
        return "\n".join(self.cell.lines[self.node.lineno - 1 : self.node.end_lineno])

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @property
    def syntax_errors(self) -> list[RecoveredSyntaxError]:
        line_range = get_line_range(self.node)
        return [e for e in self.cell.parse_result.errors if e.line_numbers[0] in line_range]

    def get_first_line(self, node: ast.stmt | ast.expr) -> tuple[SourceLine, ...]:
        return self.cell.get_source_lines([node.lineno])

    @cached_property
    def code(self) -> CodeType:
        node = self.node
        if isinstance(node, ast.ClassDef) and self.unused_methods:
            node = copy(node)
            node.body = [_suppress_errors(member, self.unused_methods) for member in node.body]
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.Module([node])
                return compile(module, str(self.cell.location), "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:  # the few that the parser accepts
            line_number = getattr(error, "lineno", None) or node.lineno
            message = getattr(error, "msg", str(error))
            raise create_syntax_error(self.cell, line_number, message) from error

    def replace_node(self, node: ast.stmt) -> TopLevelStatement:
        return replace(self, node=node)


def get_line_range(node: ast.stmt | ast.expr | ast.keyword) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def create_syntax_error(cell: CodeCell, line_number: int, message: str) -> InvalidSubmissionError:
    lines = cell.get_source_lines([line_number])
    return InvalidSubmissionError("syntax-error", format_syntax_error(message), lines)


def _suppress_errors(node: ast.stmt, unused_methods: frozenset[str]) -> ast.stmt:
    """An unused method's decorator or default value may need a library that is not allowed."""
    if not isinstance(node, ast.FunctionDef) or node.name not in unused_methods:
        return node
    guarded = ast.Try([node], [ast.ExceptHandler(body=[ast.Pass()])])
    return ast.fix_missing_locations(ast.copy_location(guarded, node))


def split_statements(cells: list[CodeCell]) -> list[TopLevelStatement]:
    """Return the statements of `cells`, without imports that repeat the one in effect."""
    statements = []
    imports_by_name: dict[str, str] = {}
    for cell in cells:
        for node, effects, is_guarded, import_text in _split_module(cell.parse_result.tree):
            is_repeat = all(imports_by_name.get(name) == import_text for name in effects.binds)
            if not (import_text and is_repeat):
                statements.append(TopLevelStatement(cell, node, effects, is_guarded))
            imports_by_name |= dict.fromkeys(effects.binds, import_text)
    return statements


@lru_cache(maxsize=256)  # submissions share the trees of the handout's cells
def _split_module(tree: ast.Module) -> list[tuple[ast.stmt, NameEffects, bool, str]]:
    entries = []
    for top_node in tree.body:
        match top_node:
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
                nodes, is_guarded = top_node.body, True
            case _:
                nodes, is_guarded = [top_node], False
        for node in nodes:
            _remove_unused_imports(node)
            for single_import in _iter_single_imports(node):
                text = "" if is_guarded else ast.unparse(single_import)
                entries.append((single_import, analyze_names(single_import), is_guarded, text))
            if not isinstance(node, IMPORT_TYPES):
                entries.append((node, analyze_names(node), is_guarded, ""))
    return entries


@lru_cache(maxsize=256)
def _find_imported_names(node: ast.stmt) -> set[str]:
    return analyze_names(*_iter_single_imports(node)).binds


def _iter_single_imports(node: ast.AST) -> Iterator[ast.stmt]:
    """Yield one import for each name, also from `try` and `if`, so that each fails alone."""
    if isinstance(node, IMPORT_TYPES):
        module = getattr(node, "module", None)  # a relative import becomes an absolute one
        for alias in node.names:
            single = ast.ImportFrom(module, [alias], level=0) if module else ast.Import([alias])
            yield ast.copy_location(single, node)
    elif not isinstance(node, DEFINITION_TYPES):
        # Fallbacks come first, so that the preferred import replaces them if it succeeds.
        for block in ("handlers", "orelse", "body", "finalbody"):
            for child in getattr(node, block, []):
                yield from _iter_single_imports(child)


def _remove_unused_imports(node: ast.stmt) -> None:
    """In a function, importing a library that is not allowed would raise even if it is unused."""
    if isinstance(node, ast.ClassDef):
        for member in node.body:
            _remove_unused_imports(member)
    elif isinstance(node, ast.FunctionDef) and any(isinstance(s, IMPORT_TYPES) for s in node.body):
        effects = analyze_names(*node.body)
        used_names = effects.reads | effects.deferred_reads | analyze_function(node).binds
        body: list[ast.stmt] = []
        for statement in node.body:
            if isinstance(statement, IMPORT_TYPES):
                imports = _iter_single_imports(statement)
                body += [single for single in imports if analyze_names(single).binds & used_names]
            else:
                body.append(statement)
        node.body = body or node.body

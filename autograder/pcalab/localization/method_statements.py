"""The top-level statements of a method, each with the effects of the helpers that it calls."""

import ast
from dataclasses import dataclass

from pcalab.diagnosis.source_lines import SourceLine
from pcalab.localization.class_source import ClassSource, FunctionSource
from pcalab.submission.name_effects import NameEffects, analyze_function, analyze_names
from pcalab.submission.statements import TopLevelStatement, get_line_range

RETURN_VARIABLE = ""  # what a return statement writes


@dataclass(frozen=True, eq=False)
class MethodStatement:
    method: str
    index: int
    node: ast.stmt
    lines: tuple[SourceLine, ...]
    helper_lines: dict[str, tuple[SourceLine, ...]]  # by the helper's name
    writes: set[str]
    reads: set[str]
    value_reads: set[str]
    called_names: set[str]

    @property
    def calls_decomposition(self) -> bool:
        names = [name.lower() for name in self.called_names]
        return any("svd" in name or name.startswith(("eig", "qr", "schur")) for name in names)


def analyze_method(source: ClassSource, method: str) -> list[MethodStatement]:
    """Return the statements of `method` up to its first `return`, without string literals."""
    function = source.get_function(method)
    if function is None:
        return []
    statements = []
    for index, node in enumerate(function.node.body):
        if _is_string_literal(node):
            continue
        effects = analyze_names(node, self_names=_get_self_names(source, function))
        helper_lines = _add_helper_effects(effects, source, function)
        writes = _mangle_variables(effects.writes, source) - {RETURN_VARIABLE}
        if isinstance(node, ast.Return) or _has_nested_return(node):
            writes.add(RETURN_VARIABLE)
        statements.append(
            MethodStatement(
                method,
                index,
                node,
                get_statement_lines(node, function.statement),
                helper_lines,
                writes,
                _mangle_variables(effects.reads | effects.deferred_reads, source),
                _mangle_variables(effects.value_reads, source),
                effects.called_names,
            )
        )
        if isinstance(node, ast.Return):
            break
    return statements


def _add_helper_effects(
    effects: NameEffects, source: ClassSource, caller: FunctionSource
) -> dict[str, tuple[SourceLine, ...]]:
    """Extend `effects` with those of every function that it reaches, and return their lines."""
    helper_lines: dict[str, tuple[SourceLine, ...]] = {}
    pending = [function for function in source.functions if function.node is not caller.node]
    while helper := next((f for f in pending if _is_reached(f, effects, source)), None):
        pending.remove(helper)
        called = analyze_function(helper.node, _get_self_names(source, helper))
        effects.mutates |= called.writes
        effects.reads |= called.reads
        effects.value_reads |= called.value_reads
        effects.called_names |= called.called_names
        lines = get_statement_lines(helper.node, helper.statement)
        is_header_relevant = helper.node.args.defaults or len(lines) == 1
        helper_lines[helper.node.name] = lines if is_header_relevant else lines[1:]
    return helper_lines


def _is_reached(function: FunctionSource, effects: NameEffects, source: ClassSource) -> bool:
    name = function.node.name
    if function.node is not function.statement.node:
        class_name = getattr(function.statement.node, "name", source.program.class_name)
        is_in_other_class = class_name != source.program.class_name and class_name in effects.reads
        return is_in_other_class or f"self.{name}" in effects.reads
    is_in_helper_module = function.statement.cell.location.file in source.program.helper_files
    return name in effects.reads or (is_in_helper_module and name in effects.called_names)


def _get_self_names(source: ClassSource, function: FunctionSource) -> set[str]:
    """A method may call its instance something else. With one parameter, `self` was forgotten."""
    names, parameters = {"self", source.program.class_name}, function.node.args.args
    is_plain_method = function.node.col_offset > 0 and not function.node.decorator_list
    if is_plain_method and len(parameters) > 1:
        names.add(parameters[0].arg)
    return names


def _mangle_variables(variables: set[str], source: ClassSource) -> set[str]:
    private = {name for name in variables if name.startswith("self.__")}
    mangled = {f"self.{source.mangle_private_name(name.removeprefix('self.'))}" for name in private}
    return variables - private | mangled


def _has_nested_return(node: ast.stmt) -> bool:
    is_compound = hasattr(node, "body") and not isinstance(node, ast.FunctionDef)
    return is_compound and any(isinstance(child, ast.Return) for child in ast.walk(node))


def get_statement_lines(node: ast.stmt, statement: TopLevelStatement) -> tuple[SourceLine, ...]:
    """Return the lines of `node` that hold code, including all those that a stub replaced."""
    numbers = set(get_line_range(node))
    for child in getattr(node, "body", []):
        if _is_string_literal(child) and child.lineno > node.lineno:
            numbers -= set(get_line_range(child))
    for error in statement.syntax_errors:
        if error.line_numbers[0] in numbers and not error.is_indentation:
            numbers.update(error.line_numbers)
    lines = statement.cell.get_source_lines(sorted(numbers))
    return tuple(line for line in lines if line.code and not line.code.startswith("#"))


def _is_string_literal(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())):
            return True
    return False

"""Repairs wrong indentation that still parses: dedented lines, and methods outside the class."""

import ast
from collections.abc import Iterator

from pcalab.names import CALLED_METHODS, OPTIONAL_METHODS
from pcalab.submission.name_effects import DEFINITION_TYPES, analyze_names


def indent_dedented_lines(tree: ast.Module) -> list[range]:
    """Move statements that use `self` or `return` into the method above. Returns their lines."""
    line_ranges = []
    for cls in [node for node in tree.body if isinstance(node, ast.ClassDef)]:
        methods = [member for member in cls.body if isinstance(member, ast.FunctionDef)]
        for method in methods:
            line_ranges += _move_following_statements(cls.body, method, method)
        if methods and cls.body[-1] is methods[-1]:
            line_ranges += _move_following_statements(tree.body, cls, methods[-1])
            cls.end_lineno = max(cls.end_lineno or 0, methods[-1].end_lineno or 0)
    return line_ranges


def _move_following_statements(
    block: list[ast.stmt], anchor: ast.stmt, method: ast.FunctionDef
) -> list[range]:
    start = end = block.index(anchor) + 1
    if isinstance(method.body[-1], ast.Return):
        return []
    for index in range(start, len(block)):
        if isinstance(block[index], DEFINITION_TYPES):
            break
        effects = analyze_names(block[index])
        if isinstance(block[index], ast.Return) or "self" in effects.reads - effects.binds:
            end = index + 1
    moved, block[start:end] = block[start:end], []
    if not moved:
        return []
    method.body += moved
    method.end_lineno, method.end_col_offset = moved[-1].end_lineno, moved[-1].end_col_offset
    return [range(moved[0].lineno, (method.end_lineno or 0) + 1)]


def iter_misplaced_methods(cls: ast.ClassDef, root: ast.stmt) -> Iterator[ast.FunctionDef]:
    """Yield the functions in `root` that take `self`, and that `cls` needs but does not define."""
    defined_names = {member.name for member in cls.body if isinstance(member, ast.FunctionDef)}
    nodes = ast.walk(root) if root is cls else [root]
    for node in nodes:
        match node:
            case ast.FunctionDef(name, ast.arguments(args=[ast.arg("self"), *_])):
                is_required = name in CALLED_METHODS and name not in OPTIONAL_METHODS
                if name in defined_names:
                    continue
                if is_required or f"self.{name}(" in ast.unparse(cls):
                    yield node

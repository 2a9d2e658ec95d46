"""Distinguishes the skeleton's blanks from a student's code."""

import ast


def has_code(function: ast.FunctionDef | ast.Lambda) -> bool:
    return isinstance(function, ast.Lambda) or not all(map(_is_trivial, function.body))


def is_blank(node: ast.stmt) -> bool:
    match node:
        case ast.Assign() | ast.AnnAssign() | ast.Return() | ast.Expr():
            value = node.value
            elements = value.elts if isinstance(value, ast.Tuple) and value.elts else [value]
            return all(isinstance(item, ast.Constant) and item.value is ... for item in elements)
        case ast.Raise(exc=ast.Name(name) | ast.Call(ast.Name(name))):
            return name == "NotImplementedError"
    return isinstance(node, ast.Pass)


def _is_trivial(node: ast.stmt) -> bool:
    match node:
        case ast.Return(None | ast.Name() | ast.Constant()):
            return True
        case ast.Expr(ast.Constant()) | ast.Assign(value=ast.Constant(None)):
            return True
    return is_blank(node)

"""Computes which top-level statements a class depends on."""

import ast
from collections.abc import Collection
from copy import replace

from pcalab.names import ATTRIBUTES, CALLED_METHODS
from pcalab.submission.errors import InvalidSubmissionError
from pcalab.submission.name_effects import (
    DEFINITION_TYPES,
    IMPORT_TYPES,
    analyze_names,
    get_variable,
)
from pcalab.submission.similar_names import find_similar_name
from pcalab.submission.statements import BUILTIN_NAMES, COMPOUND_TYPES, TopLevelStatement

MAX_STATEMENTS = 300
NAMESPACE_FUNCTIONS = {"globals", "eval"}  # they can read any global
GLOBAL_STATE_FUNCTIONS = {"setrecursionlimit", "exec", "globals", "locals", "vars"}


def compute_backward_slice(
    names: set[str],
    statements: list[TopLevelStatement],
    required: Collection[TopLevelStatement] = (),
) -> list[TopLevelStatement]:
    """Return the `statements` that visibly define `names`, and `required` with its inputs."""
    # A function looks a global up at each call, so every binding of such a name is kept.
    deferred_names: set[str] = set()
    writers = [(s, s.written_names) for s in reversed(statements)]
    while True:
        live_names, kept, deferred_count = set(names), [], len(deferred_names)
        for statement, written in writers:
            is_needed = written & live_names or written & deferred_names or "*" in written
            if not (is_needed or statement in required):
                continue
            if isinstance(statement.node, (*DEFINITION_TYPES, ast.Assign)):
                live_names -= statement.effects.binds
            live_names |= statement.effects.reads
            deferred_names |= statement.effects.deferred_reads - (names & statement.effects.binds)
            kept.append(statement)
            if len(kept) > MAX_STATEMENTS:
                reason = f"The class depends on more than the limit of {MAX_STATEMENTS} statements."
                raise InvalidSubmissionError("unreadable", reason)
        if len(deferred_names) == deferred_count:
            return kept[::-1]


def compute_conservative_slice(
    class_name: str, names: set[str], statements: list[TopLevelStatement]
) -> list[TopLevelStatement]:
    """Also keep each statement that could affect the class in a way that is not visible.

    That is any statement that binds, passes on or calls an object that the class depends on.
    """
    required: set[TopLevelStatement] = set()
    while True:
        kept = compute_backward_slice(names, statements, required)
        imports = [s for s in kept if isinstance(s.node, IMPORT_TYPES)]
        imported_names = {name for statement in imports for name in statement.effects.binds}
        object_names = {name for s in kept for name in s.effects.binds | s.effects.deferred_reads}
        object_names -= imported_names | BUILTIN_NAMES
        definitions = [s for s in kept if isinstance(s.node, DEFINITION_TYPES)]
        impure = [s for s in definitions if s in required or len(s.effects.writes) > 1]
        impure_names = {name for s in impure for name in s.effects.binds} - {class_name}
        uses_reflection = any(s.effects.called_names & NAMESPACE_FUNCTIONS for s in definitions)
        count = len(required)
        for statement in statements:
            effects = statement.effects
            has_call_effect = isinstance(statement.node, (ast.Expr, *DEFINITION_TYPES))
            if (
                effects.references & object_names
                or (has_call_effect and effects.reads & (object_names - {class_name}))
                or (isinstance(statement.node, COMPOUND_TYPES) and effects.binds & imported_names)
                or (effects.reads | effects.deferred_reads) & impure_names
                or (
                    uses_reflection
                    and (statement.is_definition_or_import or statement.is_literal_assignment)
                )
                or (effects.called_names & GLOBAL_STATE_FUNCTIONS and not effects.binds)
            ):
                required.add(statement)
        if len(required) == count:
            return kept


def exclude_unused_methods(
    definition: TopLevelStatement, statements: list[TopLevelStatement]
) -> TopLevelStatement:
    """Return `definition` without the dependencies of unused methods, such as `plot`."""
    node = definition.node
    if not isinstance(node, ast.ClassDef):
        return definition
    methods = {member.name: member for member in node.body if isinstance(member, ast.FunctionDef)}
    unused = {name for name in methods if not name.endswith("__")} - {*CALLED_METHODS, *ATTRIBUTES}
    if not unused:
        return definition
    unused -= {find_similar_name(name, methods) for name in (*CALLED_METHODS, *ATTRIBUTES)}
    for statement in statements:
        if isinstance(statement.node, DEFINITION_TYPES) or node.name in statement.effects.mutates:
            unused -= _collect_mentioned_words(statement)
    # A base class, a decorator or getattr may call a method that no code mentions.
    skipped = [name for name in unused if name[0] != "_" and not methods[name].decorator_list]
    if node.bases or "getattr" in definition.effects.called_names:
        skipped = []
    effects = analyze_names(node, skipped_functions=skipped)
    return replace(definition, effects=effects, unused_methods=frozenset(unused))


def _collect_mentioned_words(statement: TopLevelStatement) -> set[str]:
    words = set()
    for node in statement.nodes:
        match node:
            case ast.Name(word) | ast.Constant(str(word)):
                words.add(word)
            case ast.Attribute(owner, word) if get_variable(owner) not in ("plt", "ax"):
                words.add(word)
    return words

"""Lists the programs that a submission can be read as, with the likeliest first."""

import ast
import re
from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass
from itertools import islice

from pcalab.diagnosis.messages import create_diagnosis
from pcalab.names import CLASS_NAME, CONSTRUCTOR, METHODS
from pcalab.submission.blanks import has_code
from pcalab.submission.cells import CodeCell
from pcalab.submission.errors import InvalidSubmissionError
from pcalab.submission.files import SOURCE_SUFFIX_PATTERN
from pcalab.submission.indentation import iter_misplaced_methods
from pcalab.submission.name_effects import IMPORT_TYPES, analyze_names
from pcalab.submission.program import MAIN_MODULE, CandidateProgram, add_helper_modules
from pcalab.submission.similar_names import find_similar_name, suggest_names
from pcalab.submission.slicing import (
    compute_backward_slice,
    compute_conservative_slice,
    exclude_unused_methods,
)
from pcalab.submission.source_files import PCA_CLASS_PATTERN, Submission
from pcalab.submission.statements import (
    BUILTIN_NAMES,
    TopLevelStatement,
    create_syntax_error,
    split_statements,
)

MAX_CANDIDATES = 24
MAX_DEFINITIONS = 16
MAX_LISTED_FILES = 5
DOCUMENT_PREFIXES = ("%pdf", "<!doctype", "<html", "{\\rtf")


@dataclass(frozen=True, eq=False)
class ClassDefinition:
    """A statement that binds the class's name."""

    file: str
    name: str
    statement: TopLevelStatement
    file_statements: list[TopLevelStatement]

    @property
    def is_skeleton(self) -> bool:
        methods = [node for node in self.statement.nodes if isinstance(node, ast.FunctionDef)]
        return bool(methods) and not any(has_code(m) for m in methods if m.name != CONSTRUCTOR)

    @property
    def rank(self) -> tuple[bool, ...]:
        is_class = isinstance(self.statement.node, ast.ClassDef)
        has_source_suffix = bool(SOURCE_SUFFIX_PATTERN.search(self.file))
        return not self.is_skeleton, is_class, self.name == CLASS_NAME, has_source_suffix


def find_definitions(submission: Submission) -> list[ClassDefinition]:
    definitions = []
    for file in submission.find_class_files():
        statements = split_statements(submission.get_cells(file))
        for statement in reversed(statements):
            for name in _find_class_names(statement):
                definitions.append(ClassDefinition(file, name, statement, statements))
    # A class that merely has `fit` may be a scaler, so it counts only if none is named after PCA.
    definitions = [d for d in definitions if "pca" in d.name.lower()] or definitions
    return sorted(definitions, key=lambda definition: definition.rank, reverse=True)


def count_distinct_attempts(definitions: list[ClassDefinition]) -> int:
    attempts = [d for d in definitions if isinstance(d.statement.node, ast.ClassDef)]
    texts = {d.statement.text: d.statement.node for d in attempts if not d.is_skeleton}
    return len({ast.dump(node) for node in texts.values()}) if len(texts) > 1 else len(texts)


def iter_candidate_programs(
    submission: Submission, definitions: list[ClassDefinition]
) -> Iterator[CandidateProgram]:
    """Yield at least one program, or raise InvalidSubmissionError."""
    errors: list[InvalidSubmissionError] = []
    skeleton, has_attempt = None, False
    for program in islice(_iter_distinct_programs(submission, definitions, errors), MAX_CANDIDATES):
        if program.is_attempted:
            has_attempt = True
            yield program
        elif skeleton is None:
            skeleton = program
    if has_attempt:
        return
    errors += _iter_unreadable_attempts(submission, has_skeleton=skeleton is not None)
    if errors:
        raise errors[0]
    if skeleton is None:
        files = ", ".join(list(submission.code)[:MAX_LISTED_FILES])
        location = files or "what was handed in: it has no .py or .ipynb file"
        raise InvalidSubmissionError("no-class", f"No class {CLASS_NAME} is defined in {location}.")
    yield skeleton


def _iter_distinct_programs(
    submission: Submission, definitions: list[ClassDefinition], errors: list[InvalidSubmissionError]
) -> Iterator[CandidateProgram]:
    copies_by_text: dict[tuple[str, str, str], list[ClassDefinition]] = {}
    for definition in definitions:
        key = definition.file, definition.name, definition.statement.text
        copies_by_text.setdefault(key, []).append(definition)
    fingerprints = set()
    for copies in list(copies_by_text.values())[:MAX_DEFINITIONS]:
        # Of identical copies, the first and the last can see different globals.
        for definition in dict.fromkeys([copies[0], copies[-1]]):
            try:
                for program in _iter_programs(definition):
                    program = add_helper_modules(program, submission)
                    if program.fingerprint not in fingerprints:
                        fingerprints.add(program.fingerprint)
                        for statement in program.statements:
                            _ = statement.code  # raises for code that does not compile
                        yield program
            except InvalidSubmissionError as error:
                errors.append(error)


def _iter_programs(definition: ClassDefinition) -> Iterator[CandidateProgram]:
    """Yield `definition` with each set of globals that it may have been written for."""
    name, statements = definition.name, definition.file_statements
    class_statement = exclude_unused_methods(definition.statement, statements)
    index = statements.index(definition.statement)
    above = [*statements[:index], class_statement]
    below = [s for s in statements[index + 1 :] if name not in s.effects.binds]
    without_demo = _exclude_demo_code(above, below)
    # Typo repair may need NumPy and misspelled helpers, although the class does not name them.
    names = {name, "np", *_suggest_helper_names(class_statement, without_demo)}

    def create_program(kept: list[TopLevelStatement]) -> CandidateProgram:
        return CandidateProgram(definition.file, name, class_statement, {MAIN_MODULE: kept})

    yield create_program(compute_backward_slice(names, without_demo))
    bound_names = {bound for statement in above for bound in statement.effects.binds}
    late_imports = [
        s for s in below if isinstance(s.node, IMPORT_TYPES) and not s.effects.binds & bound_names
    ]
    yield create_program(compute_backward_slice(names, above + late_imports))
    yield create_program(compute_backward_slice(names, above + below))
    if attachments := _attach_misplaced_methods(class_statement, without_demo):
        program = create_program(compute_backward_slice(names, without_demo + attachments))
        observation = "This method is not indented directly inside the class."
        lines = [statement.get_first_line(statement.node) for statement in attachments[::2]]
        repairs = tuple(create_diagnosis("indentation", observation, line) for line in lines)
        yield replace(program, repairs=repairs)
    yield create_program(compute_conservative_slice(name, names, without_demo))


def _attach_misplaced_methods(
    class_statement: TopLevelStatement, statements: list[TopLevelStatement]
) -> list[TopLevelStatement]:
    """Return each such method's definition, followed by its assignment to the class."""
    cls, attachments = class_statement.node, []
    if not isinstance(cls, ast.ClassDef):
        return []
    for statement in statements:
        for function in iter_misplaced_methods(cls, statement.node):
            assignment = ast.parse(f"{cls.name}.{function.name} = {function.name}").body[0]
            for node in ast.walk(assignment):
                ast.copy_location(node, function)
            for node in (function, assignment):
                attachments.append(TopLevelStatement(statement.cell, node, analyze_names(node)))
    return attachments


def _exclude_demo_code(
    above: list[TopLevelStatement], below: list[TopLevelStatement]
) -> list[TopLevelStatement]:
    """Leave out the statements that rebind a name which the class, last in `above`, may use."""
    kept, definition_names = [], set(BUILTIN_NAMES)
    for statement in above:
        if statement is above[-1] or statement.is_definition_or_import:
            definition_names |= statement.effects.binds
            kept.append(statement)
            continue
        may_select_import = isinstance(statement.node, ast.If | ast.Try)
        if may_select_import or not statement.effects.binds & definition_names:
            kept.append(statement)
    bound_names = BUILTIN_NAMES.union(*(statement.effects.binds for statement in kept))
    for statement in below:
        if statement.is_definition_or_import or not statement.effects.binds & bound_names:
            bound_names |= statement.effects.binds
            kept.append(statement)
    return kept


def _suggest_helper_names(
    class_statement: TopLevelStatement, statements: list[TopLevelStatement]
) -> list[str]:
    """Return the functions that the class may have misspelled, which typo repair needs."""
    bound_names = BUILTIN_NAMES.union(*(statement.effects.binds for statement in statements))
    functions = [s.node.name for s in statements if isinstance(s.node, ast.FunctionDef)]
    undefined_names = class_statement.effects.deferred_reads - bound_names
    return [match for name in undefined_names for match in suggest_names(name, functions)]


def _find_class_names(statement: TopLevelStatement) -> list[str]:
    if CLASS_NAME in statement.effects.binds:
        return [CLASS_NAME]
    may_nest_class = not statement.is_definition_or_import and "class" in statement.text
    nodes = statement.nodes if may_nest_class else [statement.node]
    return [node.name for node in nodes if isinstance(node, ast.ClassDef) and _is_pca_class(node)]


def _is_pca_class(node: ast.ClassDef) -> bool:
    if node.name.lower().replace("_", "") == CLASS_NAME.lower():
        return True
    methods = [member.name for member in node.body if isinstance(member, ast.FunctionDef)]
    is_test = node.name.lower().startswith("test")
    return not is_test and any(find_similar_name(method, methods) for method in METHODS)


def _iter_unreadable_attempts(
    submission: Submission, has_skeleton: bool
) -> Iterator[InvalidSubmissionError]:
    """Yield the reasons why an attempt may have been submitted although none was found."""
    for file in filter(SOURCE_SUFFIX_PATTERN.search, submission.find_class_files()):
        for cell in submission.get_cells(file):
            yield from _iter_unreachable_classes(cell)
    for file, reason in submission.unread_files.items():
        if not has_skeleton or re.search(r"\.(py|ipynb|zip)$", file, re.I):
            yield InvalidSubmissionError("unreadable", reason)
    for location, text in submission.markdown.items():
        if PCA_CLASS_PATTERN.search(text) and re.search(r"\bdef\s+fit\b", text):
            reason = f"The class is in {location}, a text (Markdown) cell. Make it a code cell."
            yield InvalidSubmissionError("no-class", reason)
    for file, code in submission.code.items():
        text = "".join(code.values()).lstrip()
        is_document = "\0" in text or text.lower().startswith(DOCUMENT_PREFIXES)
        if is_document and not has_skeleton:
            reason = f"{file} is neither Python code nor a notebook."
            yield InvalidSubmissionError("unreadable", reason)


def _iter_unreachable_classes(cell: CodeCell) -> Iterator[InvalidSubmissionError]:
    for block in cell.parse_result.unparsable_blocks:
        if PCA_CLASS_PATTERN.search(block.text):
            yield create_syntax_error(cell, block.line_number, block.message)
    for function in cell.parse_result.tree.body:
        if not isinstance(function, ast.FunctionDef):
            continue
        for node in ast.walk(function):
            if isinstance(node, ast.ClassDef) and _is_pca_class(node):
                reason = (
                    f"The class is inside the function `{function.name}`, so it cannot be "
                    "imported. Hand in a .py or .ipynb file that has it at the top level."
                )
                yield InvalidSubmissionError(
                    "no-class", reason, cell.get_source_lines([node.lineno])
                )

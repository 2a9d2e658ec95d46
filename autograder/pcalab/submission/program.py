"""One candidate for grading: a class, with the statements and helper modules that it needs."""

import ast
import re
from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass
from functools import cached_property

from pcalab.diagnosis.messages import Diagnosis, create_diagnosis, format_syntax_error
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.names import CONSTRUCTOR, LIBRARY_MODULES, is_allowed_module
from pcalab.submission.blanks import has_code
from pcalab.submission.slicing import compute_backward_slice
from pcalab.submission.source_files import Submission
from pcalab.submission.statements import TopLevelStatement, split_statements

MAIN_MODULE = "submission"
MODULE_NAME_PATTERN = re.compile(r"[A-Za-z_]\w{0,50}(\.\w{1,50}){0,5}")


@dataclass(frozen=True, eq=False)
class CandidateProgram:
    file: str
    class_name: str
    definition: TopLevelStatement
    modules: dict[str, list[TopLevelStatement]]
    helper_files: frozenset[str] = frozenset()
    repairs: tuple[Diagnosis, ...] = ()  # made so that the class could be defined at all

    @property
    def class_line(self) -> SourceLine:
        return self.definition.get_first_line(self.definition.node)[0]

    @cached_property
    def statements(self) -> list[TopLevelStatement]:
        return [statement for module in self.modules.values() for statement in module]

    @cached_property
    def definition_errors(self) -> list[Diagnosis]:
        """The faults that prevent Python from defining the class as it is written."""
        diagnoses = [*self.repairs]
        for statement in self.statements:
            for error in statement.syntax_errors:
                cause_id = "indentation" if error.is_indentation else "syntax-error"
                lines = statement.cell.get_source_lines(error.line_numbers)
                observation = format_syntax_error(error.message)
                diagnoses.append(create_diagnosis(cause_id, observation, lines))
        return list({diagnosis.lines: diagnosis for diagnosis in diagnoses}.values())

    @cached_property
    def is_attempted(self) -> bool:
        if any(name.startswith("sklearn.decomposition") for name in self.preloaded_modules):
            return True
        nodes = (node for statement in self.statements for node in statement.nodes)
        functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda))
        return any(has_code(f) for f in functions if getattr(f, "name", "") != CONSTRUCTOR)

    @cached_property
    def preloaded_modules(self) -> tuple[str, ...]:
        """The libraries to import before the time limit applies."""
        names = set()
        for name in _iter_imported_modules(self.statements):
            parts = name.split(".")
            if parts[0] in LIBRARY_MODULES - {"numpy"} or parts[:2] == ["pcalab", "data"]:
                names.add(".".join(parts[:2]))  # a third part may be a function
        if "scipy" in names:
            names.add("scipy.linalg")
        if any(re.search("random|rng|svds|eigsh", s.text) for s in self.statements):
            names.add("numpy.random")
        return tuple(sorted(names))

    @property
    def fingerprint(self) -> tuple[object, ...]:
        return (self.class_name, *(statement.text for statement in self.statements))

    def replace_nodes(self, nodes: dict[TopLevelStatement, ast.stmt]) -> CandidateProgram:
        """Return a copy in which each key of `nodes` has a new syntax tree."""
        replacements = {old: old.replace_node(node) for old, node in nodes.items()}
        modules = {
            name: [replacements.get(statement, statement) for statement in statements]
            for name, statements in self.modules.items()
        }
        return replace(self, modules=modules)


def add_helper_modules(program: CandidateProgram, submission: Submission) -> CandidateProgram:
    """Each helper module keeps the definitions that the other code mentions."""
    while True:
        modules, files = dict(program.modules), set()
        for module in _iter_imported_modules(program.statements):
            if is_allowed_module(module) or module == MAIN_MODULE:
                continue
            if file := submission.find_module_file(module, program.file):
                statements = split_statements(submission.get_cells(file))
                statements = [s for s in statements if not s.is_under_main_guard]
                names = _collect_importable_names(program.statements)
                modules = {package: [] for package in _list_packages(module)} | modules
                modules[module] = compute_backward_slice(names, statements)
                files.add(file)
        extended = replace(program, modules=modules, helper_files=frozenset(files))
        if len(extended.statements) <= len(program.statements):
            return extended if files else program
        program = extended


def _list_packages(module: str) -> list[str]:
    """Return ["a", "a.b"] for "a.b"."""
    parts = module.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _collect_importable_names(statements: list[TopLevelStatement]) -> set[str]:
    names: set[str] = set()
    for statement in statements:
        names |= statement.effects.reads | statement.effects.deferred_reads
        for node in statement.nodes:
            match node:
                case ast.Attribute(attr=name) | ast.alias(name) | ast.Constant(str(name)):
                    names.add(name)
    return names


def _iter_imported_modules(statements: list[TopLevelStatement]) -> Iterator[str]:
    for statement in statements:
        if "import" not in statement.text and isinstance(statement.node, ast.ClassDef):
            continue
        for node in statement.nodes:
            match node:
                case ast.Import(aliases):
                    for alias in aliases:
                        yield from _list_packages(alias.name)
                case ast.ImportFrom(str(module), aliases):
                    yield module
                    yield from (f"{module}.{alias.name}" for alias in aliases if alias.name != "*")
                case ast.Constant(str(text)) if "import" in statement.text:  # for importlib
                    if MODULE_NAME_PATTERN.fullmatch(text):
                        yield text

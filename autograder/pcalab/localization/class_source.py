"""The source code of a loaded class: which function implements each method."""

import ast
import marshal
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from pcalab.diagnosis.exceptions import StackFrame
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.submission.blanks import has_code
from pcalab.submission.program import MAIN_MODULE, CandidateProgram
from pcalab.submission.statements import TopLevelStatement
from pcalab.worker.protocol import LoadRequest, Response

_class_ids: Iterator[int] = count()


class FunctionSource(NamedTuple):
    node: ast.FunctionDef
    statement: TopLevelStatement  # the one that contains it

    @property
    def start(self) -> StackFrame:
        first_node = next(iter(self.node.decorator_list), self.node)
        return StackFrame(str(self.statement.cell.location), first_node.lineno)

    @property
    def header_lines(self) -> tuple[SourceLine, ...]:
        return self.statement.get_first_line(self.node)


@dataclass(frozen=True, eq=False)
class ClassSource:
    program: CandidateProgram
    load_response: Response
    aliases: dict[str, str]  # by the skeleton's name, the different one that the class uses

    @cached_property
    def functions(self) -> list[FunctionSource]:
        return [
            FunctionSource(node, statement)
            for statement in dict.fromkeys(self.program.statements)
            for node in statement.nodes
            if isinstance(node, ast.FunctionDef)
        ]

    def get_name(self, skeleton_name: str) -> str:
        return self.aliases.get(skeleton_name, skeleton_name)

    def has_member(self, skeleton_name: str) -> bool:
        return self.get_name(skeleton_name) in self.load_response.members

    def get_function(self, method: str) -> FunctionSource | None:
        if not self.has_member(method):
            return None
        name = self.get_name(method)
        start = self.load_response.members[name]
        function = next((f for f in self.functions if f.start == start), None)
        if function and (function.node.name == name or function.node is function.statement.node):
            return function
        # A decorator's wrapper hides the function that has the method's name.
        return next((f for f in reversed(self.functions) if f.node.name == name), None)

    def is_untouched(self, method: str) -> bool:
        function = self.get_function(method)
        return not has_code(function.node) if function else not self.has_member(method)

    def mangle_private_name(self, attribute: str) -> str:
        if attribute.startswith("__") and not attribute.endswith("__"):
            return f"_{self.program.class_name.lstrip('_')}{attribute}"
        return attribute


def resolve_last_frame(
    program: CandidateProgram, frames: tuple[StackFrame, ...]
) -> SourceLine | None:
    """Return the line of the innermost of `frames` that is in `program`."""
    cells = {str(statement.cell.location): statement.cell for statement in program.statements}
    for file, line_number in reversed(frames):
        lines = cells[file].get_source_lines([line_number]) if file in cells else ()
        if lines and lines[0].code:
            return lines[0]
    return None


def create_load_request(program: CandidateProgram) -> LoadRequest:
    modules = {
        name: [marshal.dumps(statement.code) for statement in statements]
        for name, statements in program.modules.items()
    }
    return LoadRequest(next(_class_ids), MAIN_MODULE, program.class_name, modules)

"""The static analysis of a class: its statements, its segments and their dependencies."""

import ast
from copy import copy
from functools import cached_property

from pcalab.diagnosis.steps import DECOMPOSE, STEPS_BY_METHOD, Step
from pcalab.localization.class_source import ClassSource
from pcalab.localization.method_statements import MethodStatement, analyze_method
from pcalab.localization.segments import Segment, split_into_segments
from pcalab.names import CONSTRUCTOR

K_VARIABLE = "self.n_components"


class ClassAnalysis:
    def __init__(self, source: ClassSource, merged_steps: frozenset[Step] = frozenset()) -> None:
        self.source, self.merged_steps = source, merged_steps
        self.statements = {method: analyze_method(source, method) for method in STEPS_BY_METHOD}
        self.segments = {
            method: split_into_segments(source, method, statements, merged_steps)
            for method, statements in self.statements.items()
        }
        segments = [segment for segments in self.segments.values() for segment in segments]
        self.segments_by_step = {step: segment for segment in segments for step in segment.steps}
        self._checked_writes = {(s.setter, target) for s in segments for target in s.targets}
        self._ignored_statements: set[MethodStatement] = set()

    def ignore_statements(self, statements: set[MethodStatement]) -> ClassAnalysis:
        """Return a copy in which nothing depends on `statements`."""
        analysis = copy(self)
        analysis._ignored_statements = statements
        return analysis

    def find_parameter_writers(self, method: str) -> list[MethodStatement]:
        """Return the statements like `X = np.array(X)`. A helper may have been meant to do more."""
        function = self.source.get_function(method)
        if function is None or len(function.node.args.args) < 2:
            return []
        names = {function.node.args.args[1].arg}
        return [s for s in self.statements[method] if s.writes == names and not s.helper_lines]

    @cached_property
    def constructor_statements(self) -> list[MethodStatement]:
        return analyze_method(self.source, CONSTRUCTOR)

    def find_dependencies(self, statements: list[MethodStatement]) -> list[MethodStatement]:
        """Return `statements` and their backward slice, which stops at the checkpoints."""
        dependencies = [s for s in statements if s not in self._ignored_statements]
        seen = {*statements, *self._ignored_statements}
        for reader in dependencies:  # the list grows during the loop
            for variable in sorted(reader.reads):
                for writer in self._find_writers(variable, reader):
                    if (writer, variable) in self._checked_writes:
                        break
                    if writer not in seen:
                        seen.add(writer)
                        dependencies.append(writer)
                    is_assignment = isinstance(writer.node, ast.Assign | ast.AnnAssign)
                    if is_assignment and writer.index < reader.index:
                        break
        return dependencies

    def _find_writers(self, variable: str, reader: MethodStatement) -> list[MethodStatement]:
        """Return the statements that may have set `variable` for `reader`, the latest first."""
        candidates = self.statements.get(reader.method) or self.constructor_statements
        is_attribute = variable.startswith("self.")
        # An attribute outlives the call, so outside fit even a later statement may write it.
        if not is_attribute or reader.method in ("fit", CONSTRUCTOR):
            candidates = [statement for statement in candidates if statement.index < reader.index]
        elif reader.method != "fit":
            candidates = self.statements["fit"] + candidates
        writers = [statement for statement in reversed(candidates) if variable in statement.writes]
        if is_attribute and not writers and variable != K_VARIABLE and reader.method != CONSTRUCTOR:
            initializers = [s for s in self.constructor_statements if variable in s.writes]
            return [s for s in initializers if not ast.unparse(s.node).endswith("= None")]
        return writers

    def is_skeleton_line(self, segment: Segment) -> bool:
        """Return whether one statement does one step. For the SVD, it has to assign three names."""
        setter = segment.setter
        if len(segment.steps) != 1 or not setter or setter.helper_lines:
            return False
        match setter.node:
            case ast.Assign([ast.Tuple([_, _, _])]):
                pass
            case _ if segment.step is DECOMPOSE or hasattr(setter.node, "body"):
                return False
        return self.find_dependencies([setter]) == [setter]

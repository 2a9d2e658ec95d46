"""Reads one call of an instrumented method: its checkpoints, and which were correct."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pcalab.cases import Case
from pcalab.comparison import MISSING, Array, Value, is_close
from pcalab.diagnosis.steps import MEAN, SELECT, Step, find_incorrect_steps, get_arguments
from pcalab.execution.session import EMPTY_HISTORY, Call, History
from pcalab.localization.analysis import ClassAnalysis
from pcalab.localization.patching import PatchedSession
from pcalab.localization.segments import Segment
from pcalab.worker.protocol import NO_STATEMENT_INDEX, Response


@dataclass(frozen=True)
class CallTrace:
    session: PatchedSession
    history: History
    case: Case  # with this call's rows as X_test
    signs: Array | float = 1

    @property
    def method(self) -> str:
        return self.history.call.method

    @property
    def response(self) -> Response:
        return self.session.execute(self.history)

    @property
    def segments(self) -> list[Segment]:
        return self.session.patches.analysis.segments[self.method]

    @cached_property
    def analysis(self) -> ClassAnalysis:
        """Ignores the statements after which the data parameter still held this call's input."""
        analysis, argument = self.session.patches.analysis, self.history.get_argument()
        conversions = set()
        for statement in analysis.find_parameter_writers(self.method):
            value = self._get_captured_value(statement.index + 1, *statement.writes)
            if value is not None and is_close(value, argument, tolerance=0):
                conversions.add(statement)
        return analysis.ignore_statements(conversions)

    @cached_property
    def last_statement_index(self) -> int:
        """A worker that died reports nothing, so the call is repeated with more and more of it."""
        error, index = self.response.error, self.response.statement_index
        if not (error and error.is_fatal and index == NO_STATEMENT_INDEX):
            return index
        indexes = [
            statement.index for statement in self.session.patches.analysis.statements[self.method]
        ]
        for position, index in enumerate(indexes[:-1]):
            later = {(self.method, later_index) for later_index in indexes[position + 1 :]}
            session = self.session.replace_patches(skipped=self.session.patches.skipped | later)
            partial_error = session.execute(self.history).error
            if partial_error and partial_error.is_fatal:
                return index
        return indexes[-1] if indexes else NO_STATEMENT_INDEX

    @property
    def last_segment(self) -> Segment:
        """The segment in which the call raised or returned."""
        for segment in reversed(self.segments):
            if any(s.index == self.last_statement_index for s in segment.statements):
                return segment
        return next(segment for segment in reversed(self.segments) if segment.steps)

    def get_value(self, segment: Segment) -> Value | None:
        """Return the class's own value at the checkpoint, or None if the call did not get there."""
        response = self.response
        is_final = not response.error and segment.step not in self.session.patches.overridden_steps
        if is_final and segment.step in (MEAN, SELECT):
            return self.session.get_attribute(self.history, segment.variable.removeprefix("self."))
        if is_final and not segment.variable:
            return response.result.value if response.result else MISSING
        return self._get_captured_value(segment.end, segment.variable)

    def _get_captured_value(self, statement_index: int, variable: str) -> Value | None:
        for captured in self.response.captured:
            if (captured.statement_index, captured.name) == (statement_index, variable):
                return captured.value.value
        return None

    def find_faulty_segment(self) -> Segment | None:
        """Return the first segment that is incorrect and not overridden, or that ends the call."""
        patches, response = self.session.patches, self.response
        values: dict[Step, Value] = {}
        incorrect_steps = []
        for segment in self.segments:
            if segment.step and (value := self.get_value(segment)) is not None:
                values[segment.step] = value
            # A value that is computed from an override verifies no step before that override.
            if segment.step in patches.overridden_steps or segment is self.segments[-1]:
                incorrect_steps += find_incorrect_steps(values, self.case, self.signs)
                values = {}
        for step in incorrect_steps:
            if step not in patches.overridden_steps:
                segment = patches.analysis.segments_by_step[step]
                has_returned_early = NO_STATEMENT_INDEX < response.statement_index < segment.end
                if has_returned_early and self.last_segment.end < segment.end:
                    return self.last_segment
                return segment
        return self.last_segment if response.error else None


def iter_traces(
    session: PatchedSession,
    case: Case,
    methods: Iterable[str],
    prefix: History = EMPTY_HISTORY,
    dtype: type = float,
) -> Iterator[CallTrace]:
    """Yield fit on `case`, and then `methods`, in the order that the checks call them."""
    fit_history = prefix.extend(Call(case.k, "fit"), case.X_train.astype(dtype))
    yield CallTrace(session, fit_history, case)
    signs = None
    for method in methods:
        history = fit_history
        signs = session.get_signs(fit_history) if signs is None else signs
        for batch in case.batches if method == "transform" else [case]:
            arguments: list[Array] = [X.astype(dtype) for X in get_arguments(method, batch, signs)]
            history = history.extend(Call(case.k, method), *arguments)
            yield CallTrace(session, history, batch, signs)

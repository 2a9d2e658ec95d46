"""Grades one candidate program: on the public cases and, if it is the best, on the hidden ones."""

import math
from copy import replace
from functools import cache, cached_property

from pcalab.cases import CaseSet
from pcalab.checks import PASSED, RESULT_CHECK_IDS, CheckOutcome, Status
from pcalab.diagnosis.messages import Diagnosis, create_diagnosis
from pcalab.execution.client import WorkerClient
from pcalab.execution.remote_checks import CHECKS, create_runner
from pcalab.grading import evidence
from pcalab.grading.check_results import create_hidden_verdicts, create_public_verdicts
from pcalab.grading.config import GradingConfig
from pcalab.grading.result import CheckResult, GradingResult, ResultStatus, Verdict
from pcalab.localization.check_faults import find_check_faults
from pcalab.localization.class_source import resolve_last_frame
from pcalab.localization.error_diagnosis import diagnose_remote_error
from pcalab.localization.faults import Fault, FaultKind
from pcalab.localization.loading import find_naming_faults, load_class
from pcalab.localization.localizer import (
    Localization,
    Localizer,
    find_failing_methods,
    start_localization,
)
from pcalab.localization.sklearn_use import find_sklearn_use
from pcalab.names import METHODS
from pcalab.scoring import ROBUSTNESS_CHECK_IDS, compute_hidden_points
from pcalab.submission.blanks import is_blank
from pcalab.submission.program import CandidateProgram


class CandidateGrader:
    def __init__(self, program: CandidateProgram, client: WorkerClient, config: GradingConfig):
        self.client, self._config = client, config
        self._public_cases = config.public_data.cases
        self._source, self._session = load_class(program, client, self._public_cases.typical[0])
        self.program = self._source.program
        self._scored_ids = [check_id for check_id in CHECKS if config.points[check_id]]
        self._localization: Localization | None = None
        self.failed_case_names: set[str] = set()

    def is_correct_on_typical_cases(self) -> bool:
        runner = create_runner(self._session, self._public_cases)
        return all(runner.is_passing(RESULT_CHECK_IDS, case) for case in self._public_cases.typical)

    @cached_property
    def public_result(self) -> GradingResult:
        """It is complete before the class receives a hidden input, so it can reveal none."""
        result = self._grade_public_cases()
        return replace(result, file=self.program.file, code=evidence.list_code(self.program))

    def _grade_public_cases(self) -> GradingResult:
        source, config, cases = self._source, self._config, self._public_cases
        if error := source.load_response.error:
            diagnosis = diagnose_remote_error(source, error, f"`class {self.program.class_name}`")
            return create_zero_result("not-gradable", "blocked", diagnosis, config)
        if all(map(source.is_untouched, METHODS)):
            return create_zero_result("graded", "not-attempted", self._diagnose_untouched(), config)
        outcomes = create_runner(self._session, cases).run(list(CHECKS))
        faults = find_naming_faults(source) + self._find_faults(outcomes, cases)
        if diagnosis_or_none := self._diagnose_sklearn_use(cases):
            return create_zero_result("graded", "failed", diagnosis_or_none, config)
        faults = _add_definition_errors(faults, self.program)
        faults.sort(key=_get_reading_order)
        verdicts = create_public_verdicts(outcomes, faults, self.program, config)
        checks = [CheckResult(i, CHECKS[i].title, config.points[i], verdicts[i]) for i in CHECKS]
        if not faults:
            return GradingResult("graded", checks)
        stdout = evidence.get_stdout(self._session, cases)
        fitted_axes = evidence.get_incorrect_axes(self._session, cases)
        return GradingResult("graded", checks, faults, stdout=stdout, fitted_axes=fitted_axes)

    def _find_faults(self, outcomes: dict[str, CheckOutcome], cases: CaseSet) -> list[Fault]:
        """Return the faults that `cases` show in addition to those that are already known."""
        failing = {
            i: outcomes[i] for i in self._scored_ids if outcomes.get(i, PASSED) is not PASSED
        }
        if not failing:
            return []
        state = self._localization or start_localization(self._source, self._session)
        known_count = len(state.faults)
        if methods := find_failing_methods(self._source, failing):
            localizer = Localizer(self._session, cases, methods, self._config.public_data)
            state = localizer.localize_faults(state)
        self._localization = state
        failed_cases = [outcome.case for outcome in failing.values() if outcome.case]
        failed_cases += [override.faulty.trace.case for override in state.overrides]
        self.failed_case_names.update(case.name for case in failed_cases)
        if any(fault.kind is FaultKind.MISSING for fault in state.faults):
            failing = {
                i: outcome for i, outcome in failing.items() if i not in ROBUSTNESS_CHECK_IDS
            }
        return [
            *state.faults[known_count:],
            *find_check_faults(failing, self._session, state, cases),
        ]

    def grade_hidden_cases(self) -> GradingResult:
        result, config, cases = self.public_result, self._config, self._config.hidden_cases
        if any(fault.kind is FaultKind.DISQUALIFYING for fault in result.faults):
            return result
        if self._localization and self._localization.faults and config.follow_through:
            # The patched class has met every kind of data, so only other numbers are left to try.
            cases = _select_typical_cases(cases)
        # A check that is already lost has no points for the hidden cases to decide.
        open_ids = [check.id for check in result.scored_checks if check.score]
        outcomes = create_runner(self._session, cases).run(self._scored_ids)
        public_ids = {f.check_ids[0] for f in result.faults if f.kind is FaultKind.CHECK}
        unexplained = {i: outcome for i, outcome in outcomes.items() if i not in public_ids}
        public_lines = {line for fault in result.faults for line in fault.diagnosis.lines}
        faults = [
            _redact_fault(fault)
            for fault in self._find_faults(unexplained, cases)
            if fault.kind is not FaultKind.CHECK
            or not public_lines.intersection(fault.diagnosis.lines)
        ]
        if diagnosis := self._diagnose_sklearn_use(cases):
            faults = [Fault(FaultKind.DISQUALIFYING, diagnosis, is_hidden=True)]
            outcomes = dict.fromkeys(outcomes, CheckOutcome("failed"))
        points = {
            i: compute_hidden_points(config.points[i]) if i in open_ids else 0 for i in outcomes
        }
        verdicts = create_hidden_verdicts(outcomes, faults, points, config.follow_through)
        checks = [replace(check, hidden=verdicts.get(check.id)) for check in result.checks]
        return replace(result, checks=checks, faults=[*result.faults, *faults])

    def _diagnose_sklearn_use(self, cases: CaseSet) -> Diagnosis | None:
        """The patched sessions count too, because an earlier line may raise as it is written."""
        sessions = [self._session]
        if state := self._localization:
            sessions += [*(o.faulty.trace.session for o in state.overrides), state.session]
        for session in sessions:
            if frames := find_sklearn_use(session, cases.by_parameter["case"]):
                line = resolve_last_frame(self.program, frames)
                observation = "Your results are made from those of scikit-learn's decomposition."
                return create_diagnosis("uses-sklearn", observation, (line,) if line else ())
        return None

    def _diagnose_untouched(self) -> Diagnosis:
        if not any(map(self._source.has_member, METHODS)):
            return create_diagnosis(
                "blank", "No `fit` or `transform` is indented inside the class."
            )
        fit = self._source.get_function("fit")
        blanks = list(filter(is_blank, fit.node.body)) if fit else []
        lines = fit.statement.get_first_line(blanks[0]) if fit and blanks else ()
        return create_diagnosis("blank", "Neither `fit` nor `transform` is filled in.", lines)


def create_zero_result(
    result_status: ResultStatus, status: Status, diagnosis: Diagnosis, config: GradingConfig
) -> GradingResult:
    reason = f"{'Failed' if status == 'failed' else 'Not checked'}. {diagnosis.title}"
    checks = []
    for check_id, check in CHECKS.items():
        points = config.points[check_id]
        verdict = Verdict(status, f"{reason}.", reason, points, diagnosis)
        hidden = Verdict(status, f"{reason}.", reason) if points else None
        checks.append(CheckResult(check_id, check.title, points, verdict, hidden))
    return GradingResult(result_status, checks, [Fault(FaultKind.DISQUALIFYING, diagnosis)])


@cache
def _select_typical_cases(cases: CaseSet) -> CaseSet:
    return replace(cases, special=[], earlier=cases.earlier[:1])


def _add_definition_errors(faults: list[Fault], program: CandidateProgram) -> list[Fault]:
    """Add the syntax errors as typos, and drop each typo that another fault already reports."""
    errors = program.definition_errors
    error_lines = {line for error in errors if error.id == "syntax-error" for line in error.lines}
    others = [fault for fault in faults if fault.kind is not FaultKind.TYPO]
    typos = [Fault(FaultKind.TYPO, error, check_ids=RESULT_CHECK_IDS) for error in errors]
    for fault in faults:
        if fault.kind is FaultKind.TYPO and not error_lines.intersection(fault.diagnosis.lines):
            typos.append(fault)

    def is_reported(typo: Diagnosis) -> bool:
        for fault in others:
            lines = fault.diagnosis.lines
            is_same_error = (
                fault.diagnosis.error_line and fault.diagnosis.error_line == typo.error_line
            )
            has_same_lines = lines and set(lines) == set(typo.lines) and typo.id != "indentation"
            if is_same_error or has_same_lines or (typo.error_line and typo.error_line in lines):
                return True
        return False

    return [typo for typo in typos if not is_reported(typo.diagnosis)] + others


def _get_reading_order(fault: Fault) -> tuple[bool, float]:
    lines = fault.diagnosis.lines
    is_in_transform = any(step.method != "fit" for step in fault.steps)
    line_number = lines[-1].number if lines else math.inf if is_in_transform else 0
    return fault.kind is FaultKind.CHECK, line_number


def _redact_fault(fault: Fault) -> Fault:
    """Keep no number or text that student code could have copied from a hidden case."""
    observation = "This is right on the public cases, but goes wrong on a hidden one."
    diagnosis = replace(
        create_diagnosis("mismatch", observation, fault.diagnosis.lines),
        title="A hidden case shows a mistake",
        hint="The class has to work for any data, not only for the public cases.",
    )
    return replace(fault, diagnosis=diagnosis, is_hidden=True)

"""What a result shows besides its diagnoses: the code, its output, and the axes that it found."""

from pcalab.cases import CaseSet
from pcalab.checks import RESULT_CHECK_IDS
from pcalab.comparison import Value
from pcalab.diagnosis.source_lines import SourceLine
from pcalab.execution.remote_checks import create_runner
from pcalab.execution.session import EMPTY_HISTORY, Call, Session
from pcalab.submission.name_effects import IMPORT_TYPES
from pcalab.submission.program import CandidateProgram
from pcalab.submission.statements import get_line_range

MAX_CODE_LINES = 300
MAX_STDOUT_LINES = 12


def list_code(program: CandidateProgram) -> list[SourceLine]:
    lines: list[SourceLine] = []
    for statement in program.statements:
        if statement.syntax_errors or not isinstance(statement.node, IMPORT_TYPES):
            lines += statement.cell.get_source_lines(get_line_range(statement.node))
    return list(dict.fromkeys(lines))[:MAX_CODE_LINES]


def get_stdout(session: Session, cases: CaseSet) -> str:
    """Return what the class printed on the first case that it fails, with the tiny cases first."""
    runner, candidates = create_runner(session, cases), [*cases.tiny, *cases.typical]
    case = next(
        (c for c in candidates if not runner.is_passing(RESULT_CHECK_IDS, c)), candidates[0]
    )
    history = EMPTY_HISTORY.extend(Call(case.k, "fit"), case.X_train)
    text = session.execute(history).stdout
    if not session.execute(history).error:
        text += session.execute(history.extend(Call(case.k, "transform"), case.X_train)).stdout
    return "\n".join(text.splitlines()[:MAX_STDOUT_LINES])


def get_incorrect_axes(session: Session, cases: CaseSet) -> tuple[Value, Value] | None:
    case, runner = cases.cloud[0], create_runner(session, cases)
    if runner.is_passing(["mean", "agrees-with-sklearn", "orthonormal"], case):
        return None
    history = EMPTY_HISTORY.extend(Call(case.k, "fit"), case.X_train)
    return session.get_attribute(history, "mean"), session.get_attribute(history, "components")

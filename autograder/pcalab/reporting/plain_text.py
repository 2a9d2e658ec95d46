"""Renders a GradingResult as plain text, for the terminal, Gradescope and returned files."""

from textwrap import indent

from pcalab.diagnosis.formatting import TEXT_WIDTH, format_diagnosis, wrap_text
from pcalab.grading.result import GradingResult, Override
from pcalab.text import format_points

OVERRIDE_TITLE = "Your instructor's decision"
GRADER_ERROR_MESSAGE = (
    "The grader failed on this submission. This is not a mark: please tell your instructor."
)


def format_report(result: GradingResult, includes_table: bool = True) -> str:
    if result.status == "grader-error":
        return GRADER_ERROR_MESSAGE
    heading = [f"Checked: {result.file}"] if result.file else []
    sections = ["\n".join([*heading, *map(wrap_text, result.notes)])]
    sections += map(format_diagnosis, result.diagnoses)
    if result.stdout:
        sections.append(f"Your code printed:\n{indent(result.stdout, '  ')}")
    if includes_table and result.status == "graded":
        sections.append(format_table(result))
    if advice := [indent(wrap_text(text), "  ") for text in list_advice(result)]:
        sections.append("\n".join(["Going further (no points)", *advice]))
    return "\n\n".join(filter(None, [*sections, format_total(result)]))


def format_returned_report(result: GradingResult) -> str:
    return f"{format_heading(result)}\n\n{format_report(result)}"


def format_heading(result: GradingResult) -> str:
    if result.status != "graded":
        return "This was not marked"
    return f"Your mark: {format_score(result.score, result.max_score)}"


def format_total(result: GradingResult) -> str:
    if result.status == "not-gradable":
        return "Not gradable."
    label = "Score" if result.includes_hidden_cases else "Score, unless a hidden case shows more"
    return f"{label}: {format_score(result.score, result.max_score)}"


def format_table(result: GradingResult) -> str:
    """Return a row for each check and for an override. A reason other than a pass is below it."""
    lines = []
    rows = list_table_rows(result)
    title_width = max(len(title) for title, _, _ in rows)
    points_width = max(len(points) for _, points, _ in rows)
    for title, points, reason in rows:
        line = f"{title:<{title_width}}  {points:>{points_width}}"
        if reason == "Passed":
            lines.append(f"{line}  {reason}")
        else:
            lines += [line, indent(wrap_text(f"{reason.rstrip('.')}.", TEXT_WIDTH - 4), "    ")]
    return "\n".join(lines)


def list_table_rows(result: GradingResult) -> list[tuple[str, str, str]]:
    """Return the title, the points and the reason of each row."""
    rows = [
        (check.title, format_score(check.score, check.max_score), check.verdict.reason)
        for check in result.scored_checks
    ]
    if override := result.override:
        rows.append((OVERRIDE_TITLE, format_adjustment(override), override.reason))
    return rows


def format_adjustment(override: Override) -> str:
    sign = "+" if override.adjustment > 0 else ""
    return sign + format_points(override.adjustment)


def list_advice(result: GradingResult) -> list[str]:
    """Return a note for each check without points that could be run."""
    notes = []
    for check in result.checks:
        if not check.max_score and check.public.status in ("passed", "advice"):
            notes.append(f"{check.title}: {check.public.message or 'passed.'}")
    return notes


def format_score(score: float, max_score: float) -> str:
    return f"{format_points(score)} of {format_points(max_score)}"

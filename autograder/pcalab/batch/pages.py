"""Renders the HTML pages: each student's feedback, the report and the slides."""

from collections import Counter
from statistics import mean, median

from pcalab.batch.class_result import ClassResult
from pcalab.batch.common_errors import CommonError
from pcalab.batch.student_results import StudentResult, to_search_key
from pcalab.execution.remote_checks import CHECKS
from pcalab.grading.rubric import Rubric
from pcalab.reporting import plain_text
from pcalab.reporting.anonymization import add_context_lines
from pcalab.student.axes_picture import render_axes_picture
from pcalab.student.rendering import create_environment
from pcalab.text import format_points

TEMPLATES = create_environment("pcalab.batch")
TEMPLATES.filters |= {"points": format_points, "search_key": to_search_key}
TEMPLATES.globals |= {"add_context_lines": add_context_lines, "plain_text": plain_text}


def render_feedback_page(item: StudentResult, rubric: Rubric, has_gradebook: bool) -> str:
    result, picture = item.scaled_result or item.result, ""
    if result.fitted_axes:
        picture = render_axes_picture(*result.fitted_axes, rubric.config.public_data.cases.cloud[0])
    return TEMPLATES.get_template("feedback.html").render(
        item=item, result=result, picture=picture, title=rubric.title, has_gradebook=has_gradebook
    )


def render_report(batch: ClassResult, errors: list[CommonError]) -> str:
    results, rubric = [item.result for item in batch.graded_results], batch.rubric
    scores = [result.score for result in results]
    decile_counts = Counter(int(round(10 * score / rubric.max_score, 6)) for score in scores)
    checks = [check for result in results for check in result.checks]
    pass_counts = Counter(check.id for check in checks if check.verdict.status == "passed")
    return TEMPLATES.get_template("report.html").render(
        batch=batch,
        errors=errors,
        averages=(round(mean(scores), 2), round(median(scores), 2)) if scores else None,
        bins=[(f"{10 * i}+" if i < 10 else "100", decile_counts[i]) for i in range(11)],
        pass_counts=[(CHECKS[i].title, pass_counts[i]) for i in CHECKS if rubric.points[i]],
    )


def render_slides(batch: ClassResult, errors: list[CommonError]) -> str:
    template = TEMPLATES.get_template("lecture.html")
    return template.render(errors=errors, graded_count=len(batch.graded_results))

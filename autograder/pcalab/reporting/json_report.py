"""Renders a GradingResult as the JSON of `pcalab check --json`."""

from typing import Any

from pcalab.diagnosis.messages import Diagnosis
from pcalab.diagnosis.source_lines import format_location
from pcalab.grading.result import CheckResult, GradingResult, round_points


def to_json(result: GradingResult) -> dict[str, Any]:
    has_score = result.status != "grader-error"
    return {
        "status": result.status,
        "score": result.score if has_score else None,
        "max_score": result.max_score,
        "file": result.file,
        "notes": list(result.notes),
        "receipt": _list_deductions(result) if has_score else [],
        "checks": [_convert_check(check, has_score) for check in result.checks],
        "diagnoses": list(map(_convert_diagnosis, result.diagnoses)),
    }


def _list_deductions(result: GradingResult) -> list[dict[str, Any]]:
    points: dict[tuple[str, tuple[int, ...]], float] = {}
    for check in result.checks:
        if check.verdict.lost_points:
            diagnosis = check.verdict.diagnosis
            lines = tuple(line.number for line in diagnosis.lines) if diagnosis else ()
            key = diagnosis.title if diagnosis else check.title, lines
            points[key] = round_points(points.get(key, 0) + check.verdict.lost_points)
    return [{"reason": key[0], "lines": list(key[1]), "points": points[key]} for key in points]


def _convert_check(check: CheckResult, has_score: bool) -> dict[str, Any]:
    halves = {}
    diagnosis = check.verdict.diagnosis
    for name, (score, max_score) in check.halves.items():
        verdict = check.public if name == "public" else check.hidden
        if verdict and has_score:
            location = diagnosis.location if diagnosis and score < max_score else ""
            reason = "passed" if verdict.status == "passed" else "follow-through"
            if score < max_score:
                reason = "paid" if location else "failed"
            halves[name] = {"score": score, "reason": reason, "paid_for": location or None}
    return {
        "id": check.id,
        "status": check.verdict.status,
        "message": check.verdict.message,
        "reason": check.verdict.reason,
        "score": check.score if has_score else None,
        "max_score": check.max_score,
        "public": check.public.status,
        "hidden": check.hidden.status if check.hidden else None,
        "halves": halves,
    }


def _convert_diagnosis(diagnosis: Diagnosis) -> dict[str, Any]:
    paragraphs, lines = diagnosis.paragraphs, diagnosis.lines
    if example := diagnosis.counterexample:
        paragraphs += [f"{example.caption}:", example.table]
    return {
        "id": diagnosis.id,
        "message": "\n".join(paragraphs),
        "code": "\n".join(line.code for line in lines) or None,
        "where": format_location([diagnosis.error_line] if diagnosis.error_line else lines) or None,
        "lines": [line.number for line in lines],
    }

"""Converts a result to a gradebook's scale, so that its rows add up to the uploaded mark."""

from copy import replace

from pcalab.grading.result import GradingResult, allocate_points, round_points


def scale_score(result: GradingResult, maximum: float) -> float:
    return round(result.score / result.max_score * maximum, 2)


def scale_result(result: GradingResult, maximum: float) -> GradingResult:
    """Earned and lost points are rounded separately, so a passed check keeps all of its points."""
    if maximum == result.max_score and result.score == round(result.score, 2):
        return result
    factor = maximum / result.max_score
    check_total = scale_score(replace(result, override=None), maximum)
    earned = allocate_points([check.score * factor for check in result.checks], check_total)
    lost = [check.verdict.lost_points * factor for check in result.checks]
    lost = allocate_points(lost, maximum - check_total)
    checks = []
    for check, earned_points, lost_points in zip(result.checks, earned, lost, strict=True):
        verdict = replace(check.verdict, lost_points=lost_points)
        if check.verdict is check.hidden:
            check = replace(check, hidden=verdict)
        else:
            check = replace(check, public=verdict)
        checks.append(replace(check, max_score=round_points(earned_points + lost_points)))
    if override := result.override:
        adjustment = round_points(scale_score(result, maximum) - check_total)
        override = replace(override, adjustment=adjustment)
    return replace(result, checks=checks, override=override)

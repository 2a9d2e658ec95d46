"""The review list, and the grouping of common errors."""

import re

import pytest
from helpers import (
    CONFIG,
    PLAIN,
    SAMPLES,
    SKELETON,
    edit_steps,
    grade_files,
    run_grade,
    slow,
    write_files,
)

from pcalab.batch.common_errors import find_common_errors
from pcalab.batch.review import ReviewReason, build_review_list
from pcalab.batch.student_results import StudentResult
from pcalab.grading.rubric import Rubric
from pcalab.lms.students import Student

LONG_ROW_COUNT = len(CONFIG.hidden_cases.special[-1].X_train)
PLUS_ONE = edit_steps(returns="return X_projected + 1")
SAMPLES_BY_REASON = {
    ReviewReason.NOT_GRADABLE: "print(1)",
    ReviewReason.UNTOUCHED: SKELETON,
    ReviewReason.FATAL_ERROR: edit_steps("import os", returns="os._exit(0) ; return X_projected"),
    ReviewReason.UNCHECKED_STEP: edit_steps(mean="X = X * 2 ; self.mean = X.mean(0) + 1", center="X_centered = X ** 2"),
    ReviewReason.HIDDEN_FAULT: edit_steps(mean=f"self.mean = X.mean(0) + (len(X) == {LONG_ROW_COUNT})"),
    ReviewReason.UNRECOGNIZED_CAUSE: PLUS_ONE,
    ReviewReason.SEVERAL_ATTEMPTS: f"{PLUS_ONE}\n{PLAIN}",
    ReviewReason.USES_SKLEARN: (SAMPLES / "wraps_sklearn.py").read_text(),
}  # fmt: skip


def create_results(*sources):
    students = [Student(str(index), "", False, [], "") for index in range(len(sources))]
    return [
        StudentResult(s, grade_files(code), s.id) for s, code in zip(students, sources, strict=True)
    ]


@pytest.mark.parametrize("reason", SAMPLES_BY_REASON, ids=lambda reason: reason.name)
def test_each_kind_of_result_is_listed_with_its_reason(reason):
    groups = build_review_list(create_results(SAMPLES_BY_REASON[reason]), Rubric())
    assert groups[0].reason is reason


def test_a_class_with_only_recognized_mistakes_has_an_empty_list():
    misconception, typo = (
        edit_steps(mean="self.mean = X.mean()"),
        edit_steps(returns="return X_projectd"),
    )
    results = create_results(
        PLAIN, misconception, typo, f"{SKELETON}\n{PLAIN}", edit_steps(svd="U, s, Vt = ...")
    )
    assert build_review_list(results, Rubric()) == []


def test_results_that_share_a_line_are_one_group_and_one_slide():
    same_line = edit_steps("\n# Mine", returns="return X_projected+1  # why not")
    results = create_results(edit_steps(returns="return X_projected + 2"), PLUS_ONE, same_line)
    assert [group.students for group in build_review_list(results, Rubric())] == [
        results[1:],
        results[:1],
    ]
    errors = find_common_errors(results)
    assert [(error.students, error.is_recognized) for error in errors] == [
        (results[1:], False),
        (results[:1], False),
    ]


@slow
@pytest.mark.parametrize("expression", ["X.mean(1)", "X.mean(0) + 1"])
def test_a_slide_holds_no_word_that_could_identify_a_student(expression, tmp_path):
    line = (
        f"marta = {expression} + 0 * 20271234  # Kowalski ; print('Marta') ; self.kowalski = marta"
    )
    code = (
        edit_steps(mean=line)
        .replace("MyPCA", "MartaKowalskiPCA")
        .replace("self.mean", "self.kowalski")
    )
    run_grade(write_files(tmp_path / "in", {"a.py": code}), "--out", tmp_path / "out")
    slides = (tmp_path / "out" / "lecture.html").read_text("utf-8")
    assert expression in slides
    assert not re.search("(?i)marta|kowalski|20271234", slides)

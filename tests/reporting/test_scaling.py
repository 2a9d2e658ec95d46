"""A result on a gradebook's scale adds up to the uploaded mark."""

from dataclasses import replace
from functools import cache

import pytest
from helpers import PLAIN, SKELETON, edit_steps, grade_files
from hypothesis import given
from hypothesis import strategies as st

from pcalab.grading.result import Override
from pcalab.reporting.scaling import scale_result

CLASSES = [PLAIN, SKELETON, edit_steps(mean="self.mean = X.mean()", returns="return X")]
grade_once = cache(grade_files)


@given(st.sampled_from(CLASSES), st.integers(100, 50_000), st.none() | st.integers(0, 1000))
def test_the_rows_add_up_to_the_mark(code, hundredths, override_tenths):
    result, maximum = grade_once(code), hundredths / 100
    if override_tenths is not None:
        result = replace(result, override=Override(override_tenths / 10 - result.score, "Why"))
    scaled = scale_result(result, maximum)
    assert scaled.score == pytest.approx(round(result.score / 100 * maximum, 2))
    assert scaled.max_score == pytest.approx(maximum)
    for check, original in zip(scaled.checks, result.checks, strict=True):
        assert check.score == round(check.score, 2)
        assert check.score == pytest.approx(original.score * maximum / 100, abs=0.0101)
        assert (check.score == check.max_score) == (original.score == original.max_score)

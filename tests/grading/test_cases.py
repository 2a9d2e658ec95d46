"""Stored expected values are combined with computed ones, so neither may depend on LAPACK."""

import sys

import numpy as np
from helpers import CONFIG, ROOT, read_rows, run_pcalab, run_process, slow

from pcalab.comparison import TOLERANCE

GRADE_WITH_OTHER_SIGNS = """
import sys
import numpy as np

def flip_signs(*arguments, svd=np.linalg.svd, **keywords):
    U, s, Vt = svd(*arguments, **keywords)
    U[:, 0] *= -1
    Vt[0] *= -1
    return U, s, Vt

np.linalg.svd = flip_signs
from pcalab.cli import run_arguments
sys.exit(run_arguments(sys.argv[1:]))
"""


@slow
def test_marks_and_causes_do_not_depend_on_the_signs_of_the_graders_svd(tmp_path):
    arguments = "grade", ROOT / "solutions" / "samples", "--unconfined", "--out"
    run_pcalab(*arguments, tmp_path / "plain")
    run_process(sys.executable, "-c", GRADE_WITH_OTHER_SIGNS, *arguments, tmp_path / "flipped")
    assert read_rows(tmp_path / "flipped") == read_rows(tmp_path / "plain")


def test_rounding_cannot_change_which_entry_decides_a_stored_components_sign():
    cases = CONFIG.public_data.cases
    for case in [*cases.by_parameter["case"], *cases.earlier, cases.ill_conditioned]:
        margins = case.components.max(axis=1) + case.components.min(axis=1)
        assert np.all(margins > TOLERANCE), case

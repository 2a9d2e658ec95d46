# Generated. The checks themselves are in test_my_pca.py.
from otter.test_files import test_case

import pcalab.student.local_run as checks

OK_FORMAT = False
name = "habits"


@test_case(name="The caller's arrays are left untouched", points=3.0)
def check_input_untouched(env):
    checks.assert_check_passes("input-untouched", env)


@test_case(name="Integer input works", points=3.0)
def check_integers(env):
    checks.assert_check_passes("integers", env)


@test_case(name="A second fit starts afresh", points=2.0)
def check_second_fit(env):
    checks.assert_check_passes("second-fit", env)

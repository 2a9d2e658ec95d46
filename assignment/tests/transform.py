# Generated. The checks themselves are in test_my_pca.py.
from otter.test_files import test_case

import pcalab.student.local_run as checks

OK_FORMAT = False
name = "transform"


@test_case(name="Scores have shape (n, k)", points=6.0)
def check_scores_shape(env):
    checks.assert_check_passes("scores-shape", env)


@test_case(name="Scores are right on the training rows", points=10.0)
def check_transform_training(env):
    checks.assert_check_passes("transform-training", env)


@test_case(name="Scores are right on new rows", points=10.0)
def check_transform_new(env):
    checks.assert_check_passes("transform-new", env)

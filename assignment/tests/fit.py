# Generated. The checks themselves are in test_my_pca.py.
from otter.test_files import test_case

import pcalab.student.local_run as checks

OK_FORMAT = False
name = "fit"


@test_case(name="The class has the skeleton's names", points=4.0)
def check_names(env):
    checks.assert_check_passes("names", env)


@test_case(name="Components have shape (k, d)", points=6.0)
def check_components_shape(env):
    checks.assert_check_passes("components-shape", env)


@test_case(name="The mean is each column's average", points=10.0)
def check_mean(env):
    checks.assert_check_passes("mean", env)


@test_case(name="Components are orthonormal", points=12.0)
def check_orthonormal(env):
    checks.assert_check_passes("orthonormal", env)


@test_case(name="Components are scikit-learn's, up to sign", points=20.0)
def check_agrees_with_sklearn(env):
    checks.assert_check_passes("agrees-with-sklearn", env)


@test_case(name="The reconstruction error is the least possible", points=14.0)
def check_reconstruction(env):
    checks.assert_check_passes("reconstruction", env)

"""Provides the fixtures, and ends the run with feedback. There is nothing to edit here."""

import pytest

from pcalab.startup import configure_interpreter, import_shallowly

configure_interpreter()
import_shallowly("numpy.testing", "pdb")


def pytest_configure(config: pytest.Config) -> None:
    import test_my_pca

    from pcalab.checks import discover_checks
    from pcalab.student.pytest_plugin import PCAPlugin

    config.pluginmanager.register(PCAPlugin(discover_checks(test_my_pca)))

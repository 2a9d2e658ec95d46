"""An autograded PCA exercise. See docs/architecture.md."""

__version__ = "4.0.0"

"""The data sets that ship with the package."""

from importlib.resources import files

import numpy as np

from pcalab.comparison import Array

TABLES: dict[str, str] = {}  # CSV text by name. A worker receives these from the grader


def load(name: str) -> Array:
    """Return the features of "cloud", "iris", "wine" or "digits", with one row per sample."""
    header, *rows = read_tables()[name].splitlines()
    columns = [index for index, title in enumerate(header.split(",")) if title != "label"]
    return np.loadtxt(rows, delimiter=",", usecols=columns)


def load_labels(name: str) -> Array:
    """Return the class of each sample of "iris", "wine" or "digits"."""
    return np.loadtxt(read_tables()[name].splitlines()[1:], delimiter=",", usecols=-1, dtype=int)


def read_tables() -> dict[str, str]:
    if not TABLES:
        for path in files("pcalab.datasets").iterdir():
            if path.name.endswith(".csv"):
                TABLES[path.name.removesuffix(".csv")] = path.read_text()
    return TABLES

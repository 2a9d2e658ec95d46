"""Generates the benchmark's classes: executed notebooks, each with its own class and cells."""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcalab.grading.rubric import Rubric
from pcalab.release.generate import generate_solution

REFERENCE = generate_solution(Rubric())
STYLES_DIRECTORY = Path(__file__).parents[2] / "tests" / "styles"
MISTAKES = [
    ("axis=0", "axis=1"),
    ("svd(X_centered", "svd(X"),
    ("Vt[: self", "Vt.T[: self"),
    ("components.T", "components"),
    ("X_centered @", "X @"),
    ("X - self.mean", "X - X.mean(0)"),
    ("return X_projected", "return X_projected + 1"),
]
FREE_FORM_MISTAKES = [("axis=0", "axis=1"), (" - ", " + "), (".T", ""), ("[::-1]", "")]


@dataclass(frozen=True)
class ClassSpecification:
    size: int = 300
    wrong_fraction: float = 0.5
    has_libraries: bool = False  # a tenth import a library, and a tenth define three classes
    has_loops: bool = False
    has_distinct_values: bool = False  # no two submissions return the same bytes
    is_free_form: bool = False
    extra_statement_count: int = 0
    output_megabytes: int = 0


def write_class(directory: Path, notebook_json: bytes, spec: ClassSpecification) -> list[str]:
    """Write a Canvas download, and return the source of each class."""
    directory.mkdir()
    sources, generator = [], random.Random(spec.size)
    for index in range(spec.size):
        sources.append(_generate_source(index, spec, generator))
        notebook = json.loads(notebook_json)
        cells = notebook["cells"]
        next(c for c in cells if "class MyPCA" in "".join(c["source"]))["source"] = sources[-1]
        scratch = [f"import matplotlib.pyplot as plt\nplt.plot(load('iris')[:{index}, 0]);"]
        if index % 4 < 2:
            scratch.append(f"%matplotlib inline\nnp.linalg.svd(np.eye({index % 9 + 1}))  # {index}")
        if spec.has_libraries and index % 10 == 5:
            scratch += [REFERENCE.replace(*mistake) for mistake in generator.sample(MISTAKES, 2)]
        cells += [create_code_cell(f"s{n}", source) for n, source in enumerate(scratch)]
        image = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 2**20}}
        cells[-1]["outputs"] = [image] * spec.output_megabytes
        name = f"student{index}_{10000 + index}_{500000 + index}_pca.ipynb"
        (directory / name).write_text(json.dumps(notebook))
    return sources


def _generate_source(index: int, spec: ClassSpecification, generator: random.Random) -> str:
    code, mistakes = REFERENCE, MISTAKES
    if spec.is_free_form:
        code = generator.choice(sorted(STYLES_DIRECTORY.glob("*.py"))).read_text() + f"# {index}\n"
        mistakes = [mistake for mistake in FREE_FORM_MISTAKES if mistake[0] in code]
    if index % 2 < 2 * spec.wrong_fraction:
        code = code.replace(*generator.choice(mistakes))
    if spec.has_libraries and index % 20 == 0:
        code = "import scipy.linalg\n" + code.replace("np.linalg", "scipy.linalg")
    elif spec.has_libraries and index % 10 == 0:
        code = code.replace("MyPCA:", "MyPCA(BaseEstimator):")
        code = f"from sklearn.base import BaseEstimator\n{code}"
    statements = [f"n_{n} = len(X) + {n}" for n in range(spec.extra_statement_count)]
    if spec.has_loops and index % 50 == 7:
        statements.append("while X.size: pass")
    if spec.has_distinct_values:
        statements.append(f"X = X * (1 + {index}e-12)")
    inserted = "".join(f"        {statement}\n" for statement in statements)
    code = code.replace("        # 1. Store", f"{inserted}        # 1. Store")
    return code.replace("X_centered", f"centered_{index}")


def create_code_cell(cell_id: str, source: str) -> dict[str, Any]:
    fields: dict[str, Any] = {"metadata": {}, "outputs": [], "execution_count": None}
    return {"cell_type": "code", "id": cell_id, "source": source, **fields}
